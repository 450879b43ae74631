#include "runner/run/parts.h"

#include "runner/bound/first_level.h"

enum { SECTION_INSTRUCTIONS = 1500, MOST_SECTIONS = 32, SEEN_LINES = 4096 };

typedef struct {
    UbLog *log;
    int scope, last_owner;
    UbParts result;
    GHashTable *part_of; /* from 1, by the numbers of caller and piece */
    GArray *callers;     /* int: the frames of the calls that the recording has made */
    int outermost;       /* the caller beyond those */
    GArray *accesses;
    uint64_t seen_lines[SEEN_LINES];
} Lister;

/* A sample would find no caller where the code has no unwind table. */
static int visible_caller(const Lister *lister, const UbPiece *piece) {
    const GArray *callers = lister->callers;
    if (!piece->can_unwind)
        return UB_NONE;
    return callers->len > 0 ? g_array_index(callers, int, callers->len - 1) : lister->outermost;
}

static int frame_in(Lister *lister, const UbPiece *piece, uint64_t address) {
    int routine =
        piece->image ? ub_log_add_routine(lister->log, (UbLogRoutine){piece->image, piece->routine})
                     : UB_NONE;
    return ub_log_add_frame(
        lister->log, (UbLogFrame){visible_caller(lister, piece), routine, address - piece->bias});
}

static void count_lines(Lister *lister, const UbRecording *recording, const UbStep *step) {
    ub_list_accesses(recording, step, lister->accesses);
    for (guint i = 0; i < lister->accesses->len; i++) {
        uint64_t line = g_array_index(lister->accesses, UbAccess, i).address / UB_LINE;
        uint64_t *seen = &lister->seen_lines[(line * 0x9e3779b97f4a7c15 >> 32) % SEEN_LINES];
        lister->result.lines += *seen != line;
        *seen = line;
    }
}

static void add_step(Lister *lister, const UbPiece *piece) {
    UbParts *result = &lister->result;
    void *key = GSIZE_TO_POINTER((gsize)(visible_caller(lister, piece) + 1) * UB_GUEST_PIECES +
                                 (gsize)piece->number);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(lister->part_of, key));
    if (!number) {
        UbPart part = {frame_in(lister, piece, piece->range.start),
                       .bytes = (int)(piece->range.end - piece->range.start)};
        number = g_array_append_val(result->parts, part)->len;
        int owner = ub_owner_of(lister->log, part.frame, NULL);
        g_array_append_val(result->owners, owner);
        g_ptr_array_add(result->pieces, (void *)piece);
        g_array_set_size(result->sections, number);
        g_hash_table_insert(lister->part_of, key, GUINT_TO_POINTER(number));
    }
    UbPart *part = &g_array_index(result->parts, UbPart, number - 1);
    int owner = g_array_index(result->owners, int, number - 1);
    result->turns += owner == lister->scope && lister->last_owner != owner;
    lister->last_owner = owner;
    part->runs++;
    part->instructions += piece->instruction_count;
    g_array_index(result->sections, uint32_t, number - 1) |=
        1U << MIN((int)result->instructions / SECTION_INSTRUCTIONS, MOST_SECTIONS - 1);
    result->instructions += piece->instruction_count;
}

static void follow_calls(Lister *lister, const UbPiece *piece) {
    UbFlow flow = ub_piece_end(piece)->flow;
    if (flow == UB_FLOW_CALL) {
        int frame = frame_in(lister, piece, piece->range.end - 1);
        g_array_append_val(lister->callers, frame);
    } else if (flow == UB_FLOW_RETURN && lister->callers->len > 0) {
        g_array_set_size(lister->callers, lister->callers->len - 1);
    } else if (flow == UB_FLOW_RETURN && lister->outermost != UB_NONE) {
        lister->outermost = ub_log_frame(lister->log, lister->outermost)->caller;
    }
}

/* Whole iterations give an exact rate of them, unless that leaves out a longer one. */
static UbRange choose_steps(const UbLoopTrace *trace) {
    const UbArrival *first = ub_arrival(trace, 0), *last = ub_arrival(trace, trace->iterations);
    int longest = 0;
    for (int i = 0; i < trace->iterations; i++)
        longest = MAX(longest, ub_arrival(trace, i)->inside);
    return (UbRange){trace->lead_in > longest ? 0 : (uint64_t)first->step,
                     last->inside > longest ? trace->recording->steps->len : (uint64_t)last->step};
}

UbParts ub_list_parts(UbLog *log, const UbLoopTrace *trace, int frame, int scope) {
    g_autoptr(GHashTable) part_of = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) callers = g_array_new(false, false, sizeof(int));
    g_autoptr(GArray) accesses = g_array_new(false, false, sizeof(UbAccess));
    Lister lister = {log,
                     scope,
                     scope,
                     {g_array_new(false, false, sizeof(UbPart)), g_ptr_array_new(),
                      g_array_new(false, false, sizeof(int)),
                      g_array_new(false, true, sizeof(uint32_t)),
                      .is_own = g_new0(bool, trace->recording->steps->len + 1)},
                     part_of,
                     callers,
                     ub_log_frame(log, frame)->caller,
                     .accesses = accesses};
    UbRange steps = choose_steps(trace);
    for (int i = 0; i < (int)steps.end; i++) {
        const UbStep *step = ub_step(trace->recording, i);
        if (i >= (int)steps.start && !trace->is_in_runtime[i] && !step->piece->is_of_runtime) {
            add_step(&lister, step->piece);
            lister.result.is_own[i] = lister.last_owner == scope;
            count_lines(&lister, trace->recording, step);
        }
        follow_calls(&lister, step->piece);
    }
    return lister.result;
}

void ub_parts_clear(UbParts *parts) {
    g_clear_pointer(&parts->parts, g_array_unref);
    g_clear_pointer(&parts->pieces, g_ptr_array_unref);
    g_clear_pointer(&parts->owners, g_array_unref);
    g_clear_pointer(&parts->sections, g_array_unref);
    g_clear_pointer(&parts->is_own, g_free);
}
