/* Turns an assembly's type signatures (ECMA-335 II.23.2) into the shapes of its digest. */
#pragma once

#include "base/array.h"
#include "base/index_map.h"
#include "heap/assembly.h"
#include "proto/metadata.h"

struct signature_reader {
    struct metadata *metadata;
    const struct definition *types; /* with their ids */
    ARRAY(struct shape) shapes;
    struct index_map known; /* shapes by their source, so that each is read once */
    size_t bytes_left;      /* overlapping blobs could otherwise make a small file cost without end */
};

/* The shape of a field's type, or NO_INDEX for a number or pointer, which holds no reference. */
uint32_t shape_of_field(struct signature_reader *reader, uint32_t field_row);
/* The shape of a base class or an interface. */
uint32_t shape_of_type(struct signature_reader *reader, struct metadata_row type);

/* The type_name_id of a TypeDef or TypeRef, else 0. */
uint64_t id_of_type(struct signature_reader *reader, struct metadata_row type);
