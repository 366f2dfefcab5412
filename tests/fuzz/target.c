#include "tests/fuzz/target.h"

#include "base/json.h"
#include "base/text.h"
#include "heap/analysis.h"
#include "heap/names.h"
#include "proto/gcdump_export.h"

static bool ignore_bytes(void *context, const void *bytes, size_t size)
{
    (void)context, (void)bytes, (void)size;
    return true;
}

void use_image(const struct buffer *image)
{
    struct cursor bytes = cursor_over(image->items, image->count);
    struct graph graph = {0};
    struct error error;
    if (graph_load(bytes, GRAPH_SIZES | GRAPH_EDGES | GRAPH_ADDRESSES, &graph, &error)) {
        struct analysis analysis = {0};
        struct names *names = names_apply(bytes, &graph);
        analysis_run(&graph, names, &analysis);
        gcdump_export(&graph, &(struct gcdump_origin){0}, ignore_bytes, NULL, &error);
        analysis_free(&analysis);
        names_free(names);
    }
    graph_free(&graph);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT(readability-non-const-parameter): libFuzzer's signature */
{
    (void)argc, (void)argv;
    json_init();
    text_init();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz(cursor_over(bytes, size));
    return 0;
}
