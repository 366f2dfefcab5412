/* Samples in Prometheus's text format. They are gathered in a JSON object, {family: {labels: value}}, so that no
 * series stands twice whatever names a target chose. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

#define LONGEST_LABEL_VALUE 200

/* `earlier` with name="value" added. The value is made printable, cut to LONGEST_LABEL_VALUE bytes and escaped. */
char *labels_with(const char *earlier, const char *name, const char *value) ALLOCATES;
/* Adds to the series, which starts at 0. `family` is a name of page.c's table, without the prefix. */
void page_add(json_t *page, const char *family, const char *labels, double value);
void page_render(const json_t *page, struct buffer *text);
