#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* Appends the digest (heap/assembly.h) of an assembly's file. With a `build_id`, another build is refused. The error
 * is a clause about the file, such as "it is not an assembly". */
bool assembly_read(struct cursor file, const uint8_t *build_id, struct buffer *digest, struct error *error);
