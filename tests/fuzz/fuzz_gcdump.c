/* A .gcdump file, through to the analysis and export of its graph. */
#include "proto/file_kind.h"
#include "proto/gcdump_import.h"
#include "tests/fuzz/target.h"

void fuzz(struct cursor input)
{
    struct gcdump_file file = {0};
    struct type_table types = {0};
    struct buffer image = {0}, encoded = {0};
    struct gcdump_totals totals;
    struct error error;
    if (file_kind_of(input, &error) == FILE_GCDUMP && gcdump_file_parse(input, &file, &error) &&
        gcdump_import(&file, image_append, &image, &types, &totals, &error)) {
        type_table_encode(&types, &encoded);
        image_append(&image, CHUNK_TYPES, encoded.items, encoded.count);
        use_image(&image);
    }
    ARRAY_FREE(&encoded);
    ARRAY_FREE(&image);
    type_table_free(&types);
    gcdump_file_free(&file);
}
