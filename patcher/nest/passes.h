/* The passes that make a UbNest, and the graph of data flow that they share. */
#ifndef PATCHER_NEST_PASSES_H
#define PATCHER_NEST_PASSES_H

#include "patcher/flow/values.h"
#include "ubound/nest.h"

typedef enum {
    UB_EDGE_DATA = 1 << 0,
    UB_EDGE_ADDRESS = 1 << 1,
    UB_EDGE_SCALAR = 1 << 2, /* from a store to a load of the same scalar outside the frame */
    UB_EDGE_ARRAY = 1 << 3   /* from an array store to the load that it feeds */
} UbEdgeKind;

typedef struct {
    int from;
    UbEdgeKind kind;
} UbEdge;

/* An instruction of the nest, or a phi. */
typedef struct {
    int instruction, phi; /* one is UB_NONE */
    int block;
    int reference; /* or UB_NONE */
    int first_edge, edge_count;
    bool steers;
    bool is_needed_later; /* its value steers code after a replaced nest */
    unsigned visit;       /* the last walk that met it */
} UbNode;

struct UbDataGraph {
    UbNode *nodes; /* each after those that dominate it */
    int node_count;
    int *first_node; /* by block, from the loop's first to its last */
    UbEdge *edges;   /* into the nodes in turn */
    int edge_count;
    unsigned walk_count;
};

void ub_list_nodes(UbNest *nest);
void ub_classify_references(UbNest *nest);
void ub_find_dependences(UbNest *nest);
void ub_link_nodes(UbNest *nest);
void ub_pin_steering_loads(UbNest *nest);

bool ub_check_shape(UbNest *nest, GError **error);
bool ub_check_references(UbNest *nest, GError **error);
bool ub_check_safety(UbNest *nest, GError **error);
bool ub_check_later_code(UbNest *nest, GError **error);

/* UB_NONE for what lies outside the nest. */
int ub_node_of_instruction(const UbNest *nest, int instruction);
int ub_node_of_value(const UbNest *nest, int index);

static inline const UbEdge *ub_edge(const UbDataGraph *graph, const UbNode *node, int index) {
    return &graph->edges[node->first_edge + index];
}

/* Adds to `nodes` every node from which edges of these kinds lead to one of them. */
void ub_add_sources(const UbNest *nest, UbIndices *nodes, unsigned kinds);

/* Adds the nodes that feed `node` directly by edges of these kinds. */
void ub_add_inputs(const UbNest *nest, int node, unsigned kinds, UbIndices *nodes);

/* Raises each node's level to the highest of those that feed it by edges of these kinds. */
void ub_spread_levels(const UbNest *nest, uint8_t *levels, unsigned kinds);

/* Whether the block runs in the nest's first iteration, whatever the data. */
bool ub_surely_runs(const UbNest *nest, int block);

/* Whether the block runs once in every iteration of each loop around it. */
bool ub_is_steady(const UbNest *nest, int block);

/* Adds to the prologue what leads to the reference's first address. False if that address may be
 * invalid or cannot be worked out ahead. */
bool ub_plan_first_value(UbNest *nest, UbReference *reference);

bool ub_may_point_into_frame(const UbValues *values, const UbForm *form);

/* Whether the scalar's place seems to be the destination of a call of memcpy or its kin. */
bool ub_may_be_copied_over(const UbNest *nest, const UbReference *load);

/* Where an address lies in a scalar. */
int ub_offset_in_scalar(const UbNest *nest, const UbReference *reference);

/* Whether the twin works on a private copy of the scalar. */
bool ub_is_private(const UbNest *nest, const UbScalar *scalar);

/* Whether the block ends in a check that may branch to an error path. */
bool ub_is_guard(const UbNest *nest, int block);

/* Fails with UB_ERROR_REFUSED: "REASON (`INSTRUCTION`)". */
bool ub_refuse_at(const UbNest *nest, int instruction, const char *reason, GError **error);

static inline const UbInstruction *ub_node_instruction(const UbNest *nest, const UbNode *node) {
    return node->instruction == UB_NONE ? NULL : &nest->function->instructions[node->instruction];
}

static inline UbReference *ub_node_reference(const UbNest *nest, const UbNode *node) {
    return node->reference == UB_NONE ? NULL : &nest->references[node->reference];
}

static inline bool ub_loads(const UbNest *nest, const UbReference *reference) {
    return ub_has_trait(ub_reference_instruction(nest, reference), UB_TRAIT_LOADS);
}

static inline bool ub_stores(const UbNest *nest, const UbReference *reference) {
    return ub_has_trait(ub_reference_instruction(nest, reference), UB_TRAIT_STORES);
}

static inline bool ub_is_array_load(const UbNest *nest, const UbReference *reference) {
    return reference && reference->role == UB_ROLE_ARRAY && ub_loads(nest, reference);
}

static inline const UbFacts *ub_reference_facts(const UbNest *nest, const UbReference *reference) {
    return &nest->function->values->facts[reference->instruction];
}

#endif
