#include "runner/compare/distances.h"

#include <math.h>

#include "patcher/nest/passes.h"

/* As far as a twin follows a dependence, and one more for where in its iteration a sample falls. */
enum { NEAR_ITERATIONS = 17, MOST_GRANULES = 16 };

static const double tolerable_share = 0.1;

typedef struct {
    UbNest *nest;
    int samples, doubtful;
} Record;

struct UbDistances {
    GHashTable *by_loop;
};

static void free_record(void *record) {
    ub_nest_free(((Record *)record)->nest);
    g_free(record);
}

UbDistances *ub_distances_new(void) {
    UbDistances *distances = g_new(UbDistances, 1);
    distances->by_loop = g_hash_table_new_full(NULL, NULL, NULL, free_record);
    return distances;
}

void ub_distances_free(UbDistances *distances) {
    if (distances)
        g_hash_table_unref(distances->by_loop);
    g_free(distances);
}

/* The one register that is no general one stands for the length of a vector. */
static double value_of(const uint64_t *registers, UbRegister reg) {
    if (reg == UB_NO_REGISTER)
        return 0;
    return ub_register_bit(reg) & ub_target->general ? (double)(int64_t)registers[reg]
                                                     : MOST_GRANULES;
}

/* How far the instruction moves the register; NAN if it gives it another value. */
static double move_of(const UbNest *nest, const UbInstruction *at, UbRegister reg,
                      const uint64_t *registers) {
    const UbOperation *operation = &at->operation;
    if (operation->left.kind == UB_OPERAND_ADDRESS)
        return at->memory.base != reg || (nest->writes & ub_register_bit(at->memory.index))
                   ? NAN
                   : fabs((double)at->memory.displacement +
                          at->memory.scale * value_of(registers, at->memory.index));
    bool is_sum = operation->kind == UB_OPERATION_ADD || operation->kind == UB_OPERATION_SUBTRACT;
    if (!is_sum || operation->left.kind != UB_OPERAND_REGISTER || operation->left.reg != reg)
        return NAN;
    if (operation->right.kind == UB_OPERAND_CONSTANT)
        return fabs((double)operation->right.constant);
    bool is_fixed = operation->right.kind == UB_OPERAND_REGISTER &&
                    !(nest->writes & ub_register_bit(operation->right.reg));
    return is_fixed ? fabs(value_of(registers, operation->right.reg)) : NAN;
}

/* In one iteration of the loop's own instructions. */
static double step_of(const UbNest *nest, UbRegister reg, const uint64_t *registers, int *writers) {
    double step = 0;
    *writers = 0;
    for (int n = 0; n < nest->graph->node_count; n++) {
        const UbInstruction *at = ub_node_instruction(nest, &nest->graph->nodes[n]);
        if (!at || !(at->writes & ub_register_bit(reg)))
            continue;
        step += move_of(nest, at, reg, registers);
        ++*writers;
    }
    return step;
}

/* The registers show an address of this iteration or the last, if each only steps or is set once.
 * Otherwise the stride is NAN. */
static double locate(const UbNest *nest, const UbReference *reference, const uint64_t *registers,
                     double *stride) {
    const UbInstruction *at = ub_reference_instruction(nest, reference);
    int writers[2];
    double steps[] = {step_of(nest, at->memory.base, registers, &writers[0]),
                      step_of(nest, at->memory.index, registers, &writers[1])};
    bool is_shown = (writers[0] == 1 || !isnan(steps[0])) && (writers[1] == 1 || !isnan(steps[1]));
    *stride = !is_shown || reference->stride_kind >= UB_STRIDE_INDIRECT ? NAN
              : reference->stride_kind == UB_STRIDE_CONSTANT
                  ? fabs((double)reference->stride)
                  : steps[0] + abs(at->memory.scale) * steps[1];
    return value_of(registers, at->memory.base) +
           at->memory.scale * value_of(registers, at->memory.index) +
           (double)at->memory.displacement;
}

static bool may_meet(const UbNest *nest, const UbReference *load, const UbReference *store,
                     const uint64_t *registers) {
    bool text_shows_it = load->stride_kind < UB_STRIDE_INDIRECT &&
                         ub_forms_differ_by_constant(&ub_reference_facts(nest, load)->address,
                                                     &ub_reference_facts(nest, store)->address);
    if (text_shows_it || load->feeder == store - nest->references)
        return false;
    double strides[2];
    double distance =
        locate(nest, load, registers, &strides[0]) - locate(nest, store, registers, &strides[1]);
    return !(fabs(distance) > NEAR_ITERATIONS * (strides[0] + strides[1]) / 2 +
                                  ub_reference_instruction(nest, store)->access_width);
}

static bool may_hide_dependence(const UbNest *nest, const uint64_t *registers) {
    if (nest->traits & UB_TRAIT_CALLS)
        return true;
    const UbReference *end = nest->references + nest->reference_count;
    for (const UbReference *store = nest->references; store < end; store++)
        for (const UbReference *load = nest->references;
             store->role == UB_ROLE_ARRAY && ub_stores(nest, store) && load < end; load++)
            if (load->role != UB_ROLE_SCALAR && ub_loads(nest, load) &&
                may_meet(nest, load, store, registers))
                return true;
    return false;
}

void ub_note_distances(UbDistances *distances, UbLoopPlace place, const uint64_t *registers) {
    Record *record = g_hash_table_lookup(distances->by_loop, place.loop);
    if (!record) {
        record = g_new0(Record, 1);
        record->nest = ub_nest_analyze(place.function, place.loop, UB_MODE_BESIDE);
        g_hash_table_insert(distances->by_loop, (void *)place.loop, record);
    }
    ub_function_recall_values(place.function);
    record->samples++;
    record->doubtful += !registers || may_hide_dependence(record->nest, registers);
}

bool ub_are_distances_far(const UbDistances *distances, UbLoopPlace place) {
    int samples = 0, doubtful = 0;
    for (int number = place.loop->number; number <= place.loop->last_descendant; number++) {
        const Record *record =
            g_hash_table_lookup(distances->by_loop, &place.function->loops[number - 1]);
        samples += record ? record->samples : 0;
        doubtful += record ? record->doubtful : 0;
    }
    return doubtful < tolerable_share * samples;
}
