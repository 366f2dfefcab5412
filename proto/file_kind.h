/* Recognises a user's file by its first bytes, whatever its name. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

#define FILE_KIND_PREFIX 64 /* how many bytes to offer, if the file has them */

enum file_kind {
    FILE_OTHER,
    FILE_GCDUMP,
    FILE_NETTRACE
};

/* For FILE_OTHER, `error` says what the file is and what to do about it. */
enum file_kind file_kind_of(struct cursor start, struct error *error);
