/* What the fuzz targets share. Each is a file fuzz_NAME.c, with inputs of our own making in corpus/NAME.tar.xz. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

/* Each target defines this. It aborts where a promise is broken. */
void fuzz(struct cursor input);

/* Loads an image, and if it is sound, analyses and exports its graph. */
void use_image(const struct buffer *image);

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
