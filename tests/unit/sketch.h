/* Graphs built by hand, for the tests of the analysis. */
#pragma once

#include "heap/flow_graph.h"
#include "heap/graph.h"

/* A zeroed sketch is empty. */
struct sketch {
    struct graph graph; /* whole after sketch_finish; free it with graph_free */
    ARRAY(uint32_t) types, sizes;
    ARRAY(struct arc) references;
};

uint32_t sketch_object(struct sketch *sketch, const char *type, uint32_t size);
void sketch_refer(struct sketch *sketch, uint32_t from, uint32_t to);
void sketch_root(struct sketch *sketch, uint32_t object, enum root_kind kind, const char *name);
/* Each returns a new object that is referred to by `parent`, or by a static. */
uint32_t sketch_child(struct sketch *sketch, uint32_t parent, const char *type, uint32_t size);
uint32_t sketch_static(struct sketch *sketch, const char *name, const char *type, uint32_t size);
struct graph *sketch_finish(struct sketch *sketch);
