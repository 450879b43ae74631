#include "runner/sandbox/recorder.h"

#include "ubound/target.h"

/* Prefetches copy no page, since they never fault. So many are copied for them afterwards. */
enum { MOST_PREFETCHED_PAGES = 256 };

struct UbRecorder {
    UbSandbox *sandbox;
    UbGuestMemory *memory;
    UbPieces *pieces;
    UbRecording recording;
    int wanted_steps;
    int splits; /* of the pieces, when the recording began */
    bool has_ended;
    size_t read_words;
};

UbRecorder *ub_recorder_new(UbSandbox *sandbox, UbCodeMap *map, pid_t pid) {
    UbRecorder *recorder = g_new(UbRecorder, 1);
    *recorder = (UbRecorder){sandbox, ub_sandbox_memory(sandbox), ub_pieces_new(sandbox, map, pid),
                             .recording.steps = g_array_new(false, false, sizeof(UbStep))};
    return recorder;
}

void ub_recorder_free(UbRecorder *recorder) {
    if (!recorder)
        return;
    ub_pieces_free(recorder->pieces);
    g_array_unref(recorder->recording.steps);
    g_free(recorder);
}

static void begin_again(UbRecorder *recorder) {
    UbRecording *recording = &recorder->recording;
    *recording =
        (UbRecording){g_array_set_size(recording->steps, 0), .thread_base = recording->thread_base};
    recorder->splits = ub_pieces_splits(recorder->pieces);
    recorder->has_ended = false;
    recorder->read_words = 0;
    *ub_guest_cell(recorder->memory, GUEST_LOG) = (uint64_t)recorder->memory->log;
    ub_sandbox_rewind(recorder->sandbox);
}

const UbRecording *ub_recorder_start(UbRecorder *recorder, pid_t tid, const UbThreadState *state,
                                     int steps) {
    recorder->recording.thread_base = ub_thread_register(state, ub_target->thread_base);
    recorder->wanted_steps = steps;
    ub_pieces_check(recorder->pieces, tid);
    begin_again(recorder);
    return &recorder->recording;
}

void ub_recorder_learn(UbRecorder *recorder, const UbFunction *function, uint64_t bias) {
    ub_pieces_learn(recorder->pieces, function, bias);
}

static void read_log(UbRecorder *recorder) {
    const uint64_t *log = recorder->memory->log;
    size_t end = (*ub_guest_cell(recorder->memory, GUEST_LOG) - (uint64_t)log) / sizeof *log;
    end = MIN(end, G_N_ELEMENTS(recorder->memory->log));
    for (const UbPiece *piece;
         recorder->read_words < end &&
         (piece = ub_piece_numbered(recorder->pieces, log[recorder->read_words]));) {
        const uint64_t *words = log + recorder->read_words;
        UbStep step = {piece, words[1], words + UB_WORDS_BEFORE_ADDRESSES};
        recorder->read_words += UB_WORDS_BEFORE_ADDRESSES + (size_t)piece->words;
        if (recorder->read_words <= end)
            g_array_append_val(recorder->recording.steps, step);
    }
}

/* Up to the next piece that has no translation yet. */
static void run_on(UbRecorder *recorder) {
    UbGuestMemory *memory = recorder->memory;
    UbRecording *recording = &recorder->recording;
    g_autoptr(GError) error = NULL;
    ub_sandbox_run(recorder->sandbox, ub_guest_address(memory, ub_guest_follow),
                   (guint)recorder->wanted_steps - recording->steps->len, GUEST_OUT_OF_BUDGET);
    recorder->has_ended = ub_sandbox_execute(recorder->sandbox, &error);
    read_log(recorder);
    recording->met_denormals = ub_guest_met_denormals(*ub_guest_cell(memory, GUEST_FLOAT_STATUS));
    if (recorder->has_ended)
        return;
    if (ub_sandbox_is_alive(recorder->sandbox) &&
        *ub_guest_cell(memory, GUEST_ENDING) == GUEST_UNTRANSLATED) {
        recording->obstacle = ub_pieces_add(recorder->pieces, *ub_guest_cell(memory, GUEST_PC));
    } else {
        recording->ran_out = ub_sandbox_ran_out(recorder->sandbox);
        recording->obstacle = recording->ran_out ? UB_REASON_NONE : (UbReason)error->code;
        /* The last step is not whole. */
        g_array_set_size(recording->steps, MAX(recording->steps->len, 1) - 1);
    }
    recorder->has_ended = recording->obstacle || recording->ran_out;
}

bool ub_recorder_advance(UbRecorder *recorder, int64_t deadline) {
    for (;;) {
        if (recorder->has_ended && recorder->splits == ub_pieces_splits(recorder->pieces))
            return true;
        if (recorder->has_ended)
            begin_again(recorder);
        run_on(recorder);
        if (!recorder->has_ended && g_get_monotonic_time() >= deadline)
            return false;
    }
}

void ub_recorder_truncate(UbRecorder *recorder, int steps) {
    g_array_set_size(recorder->recording.steps, MIN((guint)steps, recorder->recording.steps->len));
}

typedef struct {
    GHashTable *seen;
    GArray *list;
    uint64_t unit, last;
} Addresses;

static Addresses new_addresses(uint64_t unit) {
    return (Addresses){g_hash_table_new(NULL, NULL), g_array_new(false, false, sizeof(uint64_t)),
                       unit, 0};
}

static void clear_addresses(Addresses *addresses) {
    g_hash_table_unref(addresses->seen);
    g_array_unref(addresses->list);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Addresses, clear_addresses)

static void add_addresses(Addresses *addresses, uint64_t start, uint64_t size) {
    for (uint64_t at = start & -addresses->unit;
         at < start + size && addresses->list->len <= UB_GUEST_DIRTY_LINES; at += addresses->unit) {
        if (at != addresses->last && g_hash_table_add(addresses->seen, GSIZE_TO_POINTER(at)))
            g_array_append_val(addresses->list, at);
        addresses->last = at;
    }
}

void ub_recorder_prepare_replays(UbRecorder *recorder) {
    const UbRecording *recording = &recorder->recording;
    g_auto(Addresses) written = new_addresses((uint64_t)ub_target->line_size),
                      code = new_addresses(UB_PAGE), prefetched = new_addresses(UB_PAGE),
                      data = new_addresses(UB_PAGE);
    g_autoptr(GArray) accesses = g_array_new(false, false, sizeof(UbAccess));
    UbRange stack = {UINT64_MAX, 0};
    for (int i = 0; i < (int)recording->steps->len; i++) {
        const UbStep *step = ub_step(recording, i);
        stack =
            (UbRange){MIN(stack.start, step->stack_pointer), MAX(stack.end, step->stack_pointer)};
        add_addresses(&code, step->piece->range.start,
                      step->piece->range.end - step->piece->range.start);
        ub_list_accesses(recording, step, accesses);
        for (guint a = 0; a < accesses->len; a++) {
            const UbAccess *access = &g_array_index(accesses, UbAccess, a);
            add_addresses(&data, access->address, 1);
            if (access->logged->stores || access->logged->prefetches)
                add_addresses(access->logged->stores ? &written : &prefetched, access->address,
                              access->size);
        }
        if (prefetched.list->len >= MOST_PREFETCHED_PAGES)
            ub_recorder_truncate(recorder, i);
    }
    /* Pushes are not logged. */
    uint64_t lowest = stack.start - 2 * (uint64_t)ub_target->red_zone;
    add_addresses(&written, lowest, stack.end - lowest);
    add_addresses(&data, stack.start, stack.end + 1 - stack.start);
    for (guint i = 0; i < data.list->len; i++)
        ub_sandbox_note_use(recorder->sandbox, g_array_index(data.list, uint64_t, i));
    ub_sandbox_fetch(recorder->sandbox, (uint64_t *)code.list->data, (int)code.list->len);
    ub_sandbox_fetch(recorder->sandbox, (uint64_t *)prefetched.list->data,
                     (int)prefetched.list->len);
    ub_sandbox_limit_writes(recorder->sandbox, (uint64_t *)written.list->data,
                            (int)written.list->len);
    ub_sandbox_execute(recorder->sandbox, NULL);
}

void ub_recorder_seek(UbRecorder *recorder, int step) {
    uint64_t log = (uint64_t)recorder->memory->log;
    ub_sandbox_rewind(recorder->sandbox);
    ub_sandbox_write(recorder->sandbox, (uint64_t)ub_guest_cell(recorder->memory, GUEST_LOG), &log,
                     sizeof log);
    ub_sandbox_run(recorder->sandbox, ub_guest_address(recorder->memory, ub_guest_follow),
                   (uint64_t)step, GUEST_OUT_OF_BUDGET);
}

static void add_access(GArray *accesses, uint64_t address, uint64_t size,
                       const UbLoggedAccess *logged) {
    g_array_append_val(accesses, ((UbAccess){address, size, logged}));
}

static int64_t gather_index(const UbLoggedAccess *logged, const uint64_t *vector, int lane) {
    if (logged->index_width == sizeof(int64_t))
        return (int64_t)vector[lane];
    return (int32_t)(vector[lane / 2] >> (lane % 2 * 32));
}

void ub_list_accesses(const UbRecording *recording, const UbStep *step, GArray *accesses) {
    g_array_set_size(accesses, 0);
    for (guint i = 0; i < step->piece->accesses->len; i++) {
        const UbLoggedAccess *logged = &g_array_index(step->piece->accesses, UbLoggedAccess, i);
        const uint64_t *words = step->words + logged->word;
        uint64_t base = words[0] + (logged->is_thread_local ? recording->thread_base : 0);
        uint64_t width = (uint64_t)logged->width;
        if (logged->kind == UB_LOGGED_ADDRESS)
            add_access(accesses, base, width, logged);
        for (int lane = 0; logged->kind == UB_LOGGED_GATHER && lane < logged->lanes; lane++)
            add_access(accesses,
                       base + (uint64_t)gather_index(logged, words + 1, lane) *
                                  (uint64_t)logged->scale,
                       width, logged);
        if (logged->kind != UB_LOGGED_STRING)
            continue;
        uint64_t size = width * (logged->repeats ? words[2] : 1);
        if (logged->loads)
            add_access(accesses, words[0], size, logged);
        add_access(accesses, words[1], size, logged);
    }
}
