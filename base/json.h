/* Short forms for Jansson. An absent or mistyped member reads as zero, false or NULL. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

/* Makes Jansson allocate with xmalloc, so that none of its constructors fails. Call it first in main. */
void json_init(void);

/* A string made safe by text_printable, or null for NULL. */
json_t *json_text(const char *text);

/* Appends it as text. Reals get 15 digits, which show none of their rounding. */
void json_put(struct buffer *output, const json_t *json, size_t flags);

static inline int64_t json_int_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline double json_number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline bool json_bool_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static inline const char *json_string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static inline const char *json_string_or(const json_t *object, const char *key, const char *otherwise)
{
    const char *text = json_string_at(object, key);
    return text ? text : otherwise;
}

/* Present and not null. */
static inline bool json_has(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    return member && !json_is_null(member);
}

static inline void json_set_int(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_integer(value));
}

static inline void json_set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_text(text));
}
