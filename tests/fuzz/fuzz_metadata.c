/* An assembly's file, and the digest that is stored of it. */
#include "heap/assembly.h"
#include "proto/assembly_reader.h"
#include "tests/fuzz/target.h"

void fuzz(struct cursor input)
{
    struct buffer made = {0};
    struct digest digest;
    digest_open(input, &digest);
    if (assembly_read(input, NULL, &made, &(struct error){0}))
        digest_open(cursor_over(made.items, made.count), &digest);
    ARRAY_FREE(&made);
}
