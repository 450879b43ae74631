#include "runner/why/transfers.h"

#include "runner/symbols/runtime_names.h"
#include "ubound/target.h"

enum { CALLS_PER_RECORDING = 8, FEW_ELEMENTS = 8, FEW_BYTES = 64 };

/* Where gfortran's array descriptor has its number of dimensions, since version 8. */
enum { DESCRIPTOR_RANK = 28 };

/* Positions count the integer arguments from 1; 0 is for none. */
typedef struct {
    const char *pattern;
    int target, first_rank;
    int count, few; /* without a count or a descriptor, it moves one element */
    int descriptor;
} Signature;

/* From the OpenSHMEM specification, and gfortran's manual of the coarray interface. The first that
 * matches holds. A floating-point value travels in another register than the integers. */
static const Signature signatures[] = {
    {"^_gfortran_caf_(get|send)$", .target = 3, .first_rank = 1, .descriptor = 4},
    {"^shmem_(.*_)?(g|atomic_(fetch|inc|fetch_inc)|f?inc|fetch)$", .target = 2},
    {"^shmem_(float|double|longdouble)_(p|(atomic_)?(set|swap))$", .target = 2},
    {"^shmem_.*_(compare_swap|cswap)$", .target = 4},
    {"^shmem_.*_(p|f?add|atomic_(fetch_)?(and|or|xor)|set|swap)$", .target = 3},
    {"^shmem_(put|get)mem(_nbi)?$", .target = 4, .count = 3, .few = FEW_BYTES},
    {"^shmem_(.*_)?(put|get)[0-9]*(_nbi)?$", .target = 4, .count = 3, .few = FEW_ELEMENTS},
    {"^shmem_(.*_)?i(put|get)[0-9]*$", .target = 6, .count = 5, .few = FEW_ELEMENTS},
};

/* A context comes before the other arguments. */
static bool find_signature(const char *name, Signature *signature) {
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        if (!g_regex_match_simple(signatures[i].pattern, name, G_REGEX_RAW, 0))
            continue;
        int shift = g_str_has_prefix(name, "shmem_ctx_");
        *signature = signatures[i];
        signature->target += shift;
        signature->count += signature->count ? shift : 0;
        return signature->target <= UB_ARGUMENT_REGISTERS &&
               !(shift && signature->count == 0 &&
                 (strstr(name, "float") || strstr(name, "double")));
    }
    return false;
}

static uint64_t argument(const UbSnapshot *snapshot, int position) {
    return ub_sandbox_register(snapshot->sandbox, ub_target->argument_order[position - 1]);
}

static bool moves_little(const UbSnapshot *snapshot, const Signature *signature) {
    if (signature->count)
        return argument(snapshot, signature->count) <= (uint64_t)signature->few;
    if (!signature->descriptor)
        return true;
    const uint8_t *dimensions = ub_sandbox_read(
        snapshot->sandbox, argument(snapshot, signature->descriptor) + DESCRIPTOR_RANK, 1);
    return ub_sandbox_execute(snapshot->sandbox, NULL) && *dimensions == 0;
}

static void inspect(UbTransfers *transfers, const UbSnapshot *snapshot, int step, int own_rank) {
    Signature signature;
    if (!find_signature(ub_step(snapshot->recording, step)->piece->callee, &signature))
        return;
    ub_recorder_seek(snapshot->recorder, step + 1);
    if (!ub_sandbox_execute(snapshot->sandbox, NULL))
        return;
    bool is_local = (int)argument(snapshot, signature.target) == own_rank + signature.first_rank;
    transfers->calls++;
    transfers->local += is_local;
    transfers->small += !is_local && moves_little(snapshot, &signature);
}

void ub_inspect_transfers(UbTransfers *transfers, const UbSnapshot *snapshot, int own_rank) {
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(int));
    for (int step = 0; step < (int)snapshot->recording->steps->len; step++)
        if (ub_step(snapshot->recording, step)->piece->call_kind == UB_CALL_ACCESS)
            g_array_append_val(calls, step);
    /* At random, since a regular choice could fall in step with the data's distribution. */
    for (int i = 0;
         i < CALLS_PER_RECORDING && calls->len > 0 && ub_sandbox_is_alive(snapshot->sandbox); i++) {
        guint chosen = (guint)g_random_int_range(0, (int)calls->len);
        inspect(transfers, snapshot, g_array_index(calls, int, chosen), own_rank);
        g_array_remove_index_fast(calls, chosen);
    }
}
