/* The flow of data inside one nest, small enough to walk many times. */
#include "patcher/nest/passes.h"

#include "ubound/backports.h"
#include "ubound/growing.h"

static int compare_order(gconstpointer a, gconstpointer b, gpointer blocks) {
    return ((const UbBlock *)blocks)[*(const int *)a].order -
           ((const UbBlock *)blocks)[*(const int *)b].order;
}

static int *first_node_of(const UbNest *nest, int block) {
    return &nest->graph->first_node[block - nest->loop->blocks.items[0]];
}

void ub_list_nodes(UbNest *nest) {
    const UbFunction *function = nest->function;
    const UbIndices *blocks = &nest->loop->blocks;
    g_autofree int *ordered = ub_memdup(blocks->items, sizeof(int) * (size_t)blocks->count);
    g_qsort_with_data(ordered, blocks->count, sizeof(int), compare_order, function->blocks);
    UbDataGraph *graph = nest->graph = g_new0(UbDataGraph, 1);
    graph->first_node = g_new(int, blocks->items[blocks->count - 1] - blocks->items[0] + 1);
    int count = 0;
    for (int i = 0; i < blocks->count; i++) {
        const UbBlock *block = &function->blocks[ordered[i]];
        *first_node_of(nest, ordered[i]) = count;
        count += function->values->phis[ordered[i]].count + block->last - block->first + 1;
    }
    graph->nodes = g_new(UbNode, count);
    for (int i = 0; i < blocks->count; i++) {
        int b = ordered[i];
        const UbIndices *phis = &function->values->phis[b];
        for (int p = 0; p < phis->count; p++)
            graph->nodes[graph->node_count++] = (UbNode){UB_NONE, phis->items[p], b, UB_NONE};
        for (int at = function->blocks[b].first; at <= function->blocks[b].last; at++)
            graph->nodes[graph->node_count++] = (UbNode){at, UB_NONE, b, UB_NONE};
    }
}

int ub_node_of_instruction(const UbNest *nest, int instruction) {
    const UbFunction *function = nest->function;
    int b = function->block_of[instruction];
    if (!ub_loop_holds_block(function, nest->loop, b))
        return UB_NONE;
    return *first_node_of(nest, b) + function->values->phis[b].count + instruction -
           function->blocks[b].first;
}

int ub_node_of_value(const UbNest *nest, int index) {
    const UbValue *value = ub_value(nest->function->values, index);
    if (!ub_loop_holds_block(nest->function, nest->loop, value->block))
        return UB_NONE;
    if (value->kind == UB_VALUE_RESULT)
        return ub_node_of_instruction(nest, value->instruction);
    int node = *first_node_of(nest, value->block);
    while (nest->graph->nodes[node].phi != index)
        node++;
    return node;
}

static void add_edge(UbNest *nest, int from, UbEdgeKind kind) {
    UbDataGraph *graph = nest->graph;
    graph->edges = ub_with_room(graph->edges, graph->edge_count, sizeof(UbEdge), 128);
    graph->edges[graph->edge_count++] = (UbEdge){from, kind};
}

/* A write to a register's lowest byte keeps the rest, which only a wider read depends on. */
static void add_value_edges(UbNest *nest, int index, UbEdgeKind kind, bool is_narrow) {
    const UbValues *values = nest->function->values;
    for (int from = 0; index != UB_NONE && (from = ub_node_of_value(nest, index)) != UB_NONE;) {
        add_edge(nest, from, kind);
        const UbValue *value = ub_value(values, index);
        const UbInstruction *producer = ub_node_instruction(nest, &nest->graph->nodes[from]);
        bool keeps = producer && value->location < UB_REGISTER_COUNT &&
                     (producer->keeps & ub_register_bit((UbRegister)value->location));
        index = keeps && !is_narrow ? ub_value_read(values, value->instruction, value->location)
                                    : UB_NONE;
    }
}

static void link_instruction(UbNest *nest, const UbNode *node) {
    const UbValues *values = nest->function->values;
    const UbInstruction *instruction = ub_node_instruction(nest, node);
    UbRegisters in_address =
        instruction->access_width ? ub_address_registers(&instruction->memory) : 0;
    UbRegisters in_data =
        instruction->reads | (ub_address_registers(&instruction->memory) & ~in_address);
    if (ub_has_trait(instruction, UB_TRAIT_CALLS))
        in_data |= ub_target->arguments;
    for (int i = 0; i < values->facts[node->instruction].use_count; i++) {
        const UbUse *use = ub_use(values, node->instruction, i);
        UbRegisters bit =
            use->location < UB_REGISTER_COUNT ? ub_register_bit((UbRegister)use->location) : 0;
        if (bit & in_address)
            add_value_edges(nest, use->value, UB_EDGE_ADDRESS, false);
        if (!bit || (bit & in_data))
            add_value_edges(nest, use->value, UB_EDGE_DATA, bit & instruction->narrow_reads);
    }
}

static void link_memory(UbNest *nest, const UbReference *load) {
    if (load->feeder != UB_NONE)
        add_edge(nest, ub_node_of_instruction(nest, nest->references[load->feeder].instruction),
                 UB_EDGE_ARRAY);
    const UbScalar *scalar = load->scalar == UB_NONE ? NULL : &nest->scalars[load->scalar];
    for (int r = 0;
         scalar && scalar->is_stored && !scalar->is_in_frame && r < nest->reference_count; r++)
        if (nest->references[r].scalar == load->scalar && ub_stores(nest, &nest->references[r]))
            add_edge(nest, ub_node_of_instruction(nest, nest->references[r].instruction),
                     UB_EDGE_SCALAR);
}

void ub_link_nodes(UbNest *nest) {
    UbDataGraph *graph = nest->graph;
    for (int n = 0; n < graph->node_count; n++) {
        UbNode *node = &graph->nodes[n];
        const UbReference *reference = ub_node_reference(nest, node);
        node->first_edge = graph->edge_count;
        if (node->phi == UB_NONE)
            link_instruction(nest, node);
        for (int i = 0;
             node->phi != UB_NONE && i < ub_value(nest->function->values, node->phi)->inputs.count;
             i++)
            add_value_edges(nest, ub_value(nest->function->values, node->phi)->inputs.items[i],
                            UB_EDGE_DATA, false);
        if (reference && ub_loads(nest, reference))
            link_memory(nest, reference);
        node->edge_count = graph->edge_count - node->first_edge;
    }
}

void ub_add_inputs(const UbNest *nest, int node, unsigned kinds, UbIndices *nodes) {
    const UbDataGraph *graph = nest->graph;
    for (int e = 0; e < graph->nodes[node].edge_count; e++)
        if (ub_edge(graph, &graph->nodes[node], e)->kind & kinds)
            ub_append_index(nodes, ub_edge(graph, &graph->nodes[node], e)->from);
}

void ub_add_sources(const UbNest *nest, UbIndices *nodes, unsigned kinds) {
    UbDataGraph *graph = nest->graph;
    unsigned walk = ++graph->walk_count;
    for (int i = 0; i < nodes->count; i++)
        graph->nodes[nodes->items[i]].visit = walk;
    for (int i = 0; i < nodes->count; i++) {
        const UbNode *node = &graph->nodes[nodes->items[i]];
        for (int e = 0; e < node->edge_count; e++) {
            const UbEdge *edge = ub_edge(graph, node, e);
            if (!(edge->kind & kinds) || graph->nodes[edge->from].visit == walk)
                continue;
            graph->nodes[edge->from].visit = walk;
            ub_append_index(nodes, edge->from);
        }
    }
}

void ub_spread_levels(const UbNest *nest, uint8_t *levels, unsigned kinds) {
    const UbDataGraph *graph = nest->graph;
    for (bool changed = true; changed;) {
        changed = false;
        for (int n = 0; n < graph->node_count; n++)
            for (int e = 0; e < graph->nodes[n].edge_count; e++) {
                const UbEdge *edge = ub_edge(graph, &graph->nodes[n], e);
                if ((edge->kind & kinds) && levels[edge->from] > levels[n]) {
                    levels[n] = levels[edge->from];
                    changed = true;
                }
            }
    }
}
