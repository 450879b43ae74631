#include "runner/why/dataflow.h"

#include "ubound/balance.h"
#include "ubound/target.h"

enum { LOAD = 5, FLOAT = 3, PRODUCT = 4, DIVISION = 14, DIVIDER_BUSY = 5, STORED_WORDS = 4096 };

/* No processor looks further ahead, so chains that are further apart do not overlap. */
enum { SLICE = 256 };

/* A store is taken to reach the cache within this many instructions, or this many more stores. */
enum { PENDING_INSTRUCTIONS = 64, PENDING_STORES = 16 };

typedef struct {
    int ready;
    int in_vectors;  /* the cycles of its longest chain that are steps in vector registers */
    int in_products; /* of those */
} Value;

typedef struct {
    Value registers[UB_REGISTER_COUNT];
    struct {
        uint64_t word;
        Value value;
    } stored[STORED_WORDS];
    Value longest, retired[SLICE];
    int executed;
    uint64_t last_kept; /* where the longest chain's value was last stored */
    int kept_values;
    struct {
        UbRange bytes;
        int time;
    } pending[PENDING_STORES];
    int stores;
} Flow;

static int latency(const UbInstruction *instruction) {
    if (ub_has_trait(instruction, UB_TRAIT_FLOAT_DIVIDES | UB_TRAIT_DIVIDES))
        return DIVISION;
    if (ub_has_trait(instruction, UB_TRAIT_SCALES) ||
        instruction->operation.kind == UB_OPERATION_MULTIPLY)
        return PRODUCT;
    if (ub_has_trait(instruction, UB_TRAIT_FLOAT))
        return FLOAT;
    bool only_moves =
        instruction->operation.kind == UB_OPERATION_COPY
            ? instruction->operation.left.kind != UB_OPERAND_ADDRESS
            : instruction->access_width && !(instruction->reads && instruction->writes);
    return !only_moves;
}

static Value later(Value one, Value other) {
    return other.ready > one.ready ? other : one;
}

static Value latest(const Flow *flow, UbRegisters registers) {
    Value value = {0};
    for (registers &= ~ub_register_bit(ub_target->stack_pointer); registers;)
        value = later(value, flow->registers[ub_take_register(&registers)]);
    return value;
}

static void execute(Flow *flow, const UbInstruction *instruction, const UbAccess *access) {
    UbRegisters address = ub_address_registers(&instruction->memory);
    uint64_t word = access ? access->address / sizeof(uint32_t) : 0;
    Value value = latest(flow, instruction->reads | instruction->keeps | (access ? 0 : address));
    if (access && access->logged->loads) {
        Value loaded = latest(flow, address);
        if (flow->stored[word % STORED_WORDS].word == word)
            loaded = later(loaded, flow->stored[word % STORED_WORDS].value);
        loaded.ready += LOAD;
        value = later(value, loaded);
    }
    Value *slice_opens = &flow->retired[flow->executed++ % SLICE];
    value = later(value, *slice_opens);
    value.ready += latency(instruction);
    value.in_vectors += instruction->vector_width ? latency(instruction) : 0;
    value.in_products += ub_has_trait(instruction, UB_TRAIT_SCALES) ? latency(instruction) : 0;
    for (UbRegisters left = instruction->writes; left;)
        flow->registers[ub_take_register(&left)] = value;
    if (access && access->logged->stores) {
        flow->stored[word % STORED_WORDS].word = word;
        flow->stored[word % STORED_WORDS].value = value;
        flow->kept_values += value.ready >= flow->longest.ready && word != flow->last_kept;
        flow->last_kept = value.ready >= flow->longest.ready ? word : flow->last_kept;
    }
    if (value.ready >= flow->longest.ready)
        flow->longest = value;
    *slice_opens = flow->longest;
}

/* A load gets its value from the last store that it overlaps, but only if that holds all of it. */
static bool fails_forwarding(Flow *flow, const UbAccess *access) {
    UbRange bytes = {access->address, access->address + access->size};
    bool fails = false;
    for (int age = 1; access->logged->loads && !access->logged->prefetches &&
                      age <= MIN(flow->stores, PENDING_STORES);
         age++) {
        int index = (flow->stores - age) % PENDING_STORES;
        UbRange stored = flow->pending[index].bytes;
        if (stored.start >= bytes.end || bytes.start >= stored.end)
            continue;
        fails = flow->executed - flow->pending[index].time <= PENDING_INSTRUCTIONS &&
                (bytes.start < stored.start || bytes.end > stored.end);
        break;
    }
    if (access->logged->stores) {
        flow->pending[flow->stores % PENDING_STORES].bytes = bytes;
        flow->pending[flow->stores++ % PENDING_STORES].time = flow->executed;
    }
    return fails;
}

static void count(UbDataflow *sum, const UbInstruction *instruction) {
    int operations = ub_float_operations(instruction);
    sum->instructions++;
    sum->float_operations += operations;
    sum->vector_operations += operations > 1 ? operations : 0;
    sum->calls += instruction->flow == UB_FLOW_CALL;
    sum->divider_cycles +=
        ub_has_trait(instruction, UB_TRAIT_FLOAT_DIVIDES | UB_TRAIT_DIVIDES) ? DIVIDER_BUSY : 0;
}

void ub_add_dataflow(UbDataflow *sum, const UbLoopTrace *trace) {
    g_autofree Flow *flow = g_new0(Flow, 1);
    g_autoptr(GArray) accesses = g_array_new(false, false, sizeof(UbAccess));
    for (int s = ub_arrival(trace, 0)->step; s < ub_arrival(trace, trace->iterations)->step; s++) {
        const UbStep *step = ub_step(trace->recording, s);
        ub_list_accesses(trace->recording, step, accesses);
        const UbAccess *next = (const UbAccess *)accesses->data, *end = next + accesses->len;
        for (int i = 0; i < step->piece->instruction_count; i++) {
            const UbInstruction *instruction = &step->piece->instructions[i];
            const UbAccess *access = NULL;
            while (next < end && next->logged->site == instruction->address)
                access = next++;
            execute(flow, instruction, access);
            sum->forwarding_stalls +=
                access && fails_forwarding(flow, access) && trace->is_inside[s];
            if (trace->is_inside[s])
                count(sum, instruction);
        }
    }
    sum->chain_cycles += flow->longest.ready;
    /* It is a recurrence if every link is stored to a place of its own, or if it both multiplies
     * and adds. */
    int in_sums = flow->longest.in_vectors - flow->longest.in_products;
    if (flow->kept_values <= trace->iterations / 4 &&
        MIN(in_sums, flow->longest.in_products) <= flow->longest.in_vectors / 4)
        sum->reduction_cycles += flow->longest.in_vectors;
}
