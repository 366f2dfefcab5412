/* The PE container of an assembly, IL-only or ReadyToRun (ECMA-335 II.25). */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

struct pe_image {
    struct cursor file, sections, debug_directory, metadata;
};

/* The image borrows the file's bytes. */
bool pe_image_open(struct cursor file, struct pe_image *image, struct error *error);

/* Whether one of its CodeView records has this GUID and age (BUILD_ID_SIZE bytes). Zeros ask whether it has none. */
bool pe_image_has_build_id(const struct pe_image *image, const uint8_t *build_id);
