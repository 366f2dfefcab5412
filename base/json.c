#include "base/json.h"

#include "base/text.h"

void json_init(void)
{
    json_set_alloc_funcs(xmalloc, free);
    json_object_seed(0); /* reads /dev/urandom, which a sandboxed process cannot do later */
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    char *printable = text_printable(text);
    json_t *string = json_string_nocheck(printable);
    free(printable);
    return string;
}

static int append_text(const char *text, size_t size, void *output)
{
    buffer_put(output, text, size);
    return 0;
}

void json_put(struct buffer *output, const json_t *json, size_t flags)
{
    json_dump_callback(json, append_text, output, flags | JSON_REAL_PRECISION(15));
}
