#include "runner/run/faults.h"

#include <sys/syscall.h>

#include "runner/trace/proc.h"
#include "ubound/target.h"

static uint64_t value_of(const UbThreadState *state, UbRegister reg) {
    return reg == UB_NO_REGISTER ? 0 : ub_thread_register(state, reg);
}

/* The thread stands at the instruction that faulted. 0 if that shows no address. */
static uint64_t find_address(const UbThreadState *state, UbCodePlace place) {
    const uint8_t *bytes =
        place.image ? ub_image_bytes(place.image, place.address, UB_LONGEST_INSTRUCTION) : NULL;
    UbInstruction instruction = {0};
    if (bytes)
        ub_target_decode(bytes, UB_LONGEST_INSTRUCTION, ub_thread_pc(state), &instruction);
    if (instruction.hazard == UB_HAZARD_STRING)
        return value_of(state, ub_target->string_destination);
    if (!instruction.access_width || ub_has_trait(&instruction, UB_TRAIT_GATHERS))
        return 0;
    const UbAddress *memory = &instruction.memory;
    return value_of(state, memory->segment) + value_of(state, memory->base) +
           value_of(state, memory->index) * memory->scale + (uint64_t)memory->displacement;
}

static bool changes_mappings(long call) {
    return call == SYS_munmap || call == SYS_brk || call == SYS_madvise || call == SYS_mmap ||
           call == SYS_mremap;
}

static bool is_by_malloc(const UbStack *stack, const char *callee) {
    static const char *const direct[] = {"munmap", "mmap", "mmap64",  "madvise",
                                         "mremap", "sbrk", "syscall", NULL};
    return stack->places[0].image &&
           ub_kind_of_file(ub_image_path(stack->places[0].image)) == UB_CODE_SYSTEM &&
           !(callee && g_strv_contains(direct, callee));
}

/* A first touch takes the resident memory to a new peak. One that does not makes up for a page that
 * was given back. */
void ub_examine_kernel_sample(UbProcess *process, pid_t tid, const UbThreadState *state,
                              const UbStack *stack, const char *callee, UbLogSample *sample) {
    if (sample->use == UB_USE_CALL) {
        sample->is_refault =
            process->has_refaulted && changes_mappings(ub_thread_system_call(state));
        sample->is_by_malloc = is_by_malloc(stack, callee);
        return;
    }
    long resident = ub_proc_memory_size(tid).resident;
    sample->is_refault = resident > 0 && resident <= process->most_resident;
    process->most_resident = MAX(process->most_resident, resident);
    process->has_refaulted |= sample->is_refault;
    sample->allocation =
        ub_allocation_at(process->allocations, find_address(state, stack->places[0])).site;
}
