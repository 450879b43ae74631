#include "runner/sandbox/recorder.h"

#include "ubound/balance.h"
#include "ubound/target.h"

enum { LONGEST_PIECE = 48, WORDS_BEFORE_ADDRESSES = 2, LARGEST_TRANSLATION = 1 << 14 };

enum { LONGEST_PIECE_BYTES = LONGEST_PIECE * 16 };

/* Each return to ubound for a new piece is slow, so its neighbours in a loop come with it. */
enum { PIECES_AHEAD = 8 };

static const UbTranslationCells cells = {GUEST_SCRATCH, GUEST_LOG, GUEST_DISPATCHER};

/* One address of each loaded image that pieces were taken from. */
typedef struct {
    uint64_t address;
    UbCodePlace place;
} Origin;

struct UbRecorder {
    UbSandbox *sandbox;
    UbGuestMemory *memory;
    UbCodeMap *map;
    pid_t pid, tid;
    GPtrArray *pieces;
    GHashTable *translated; /* their addresses */
    size_t translation_bytes;
    GArray *origins;
    UbRecording recording;
    size_t read_words;
};

static void free_piece(void *piece) {
    g_array_unref(((UbPiece *)piece)->accesses);
    g_free(((UbPiece *)piece)->instructions);
    g_free(piece);
}

UbRecorder *ub_recorder_new(UbSandbox *sandbox, UbCodeMap *map, pid_t pid) {
    UbRecorder *recorder = g_new(UbRecorder, 1);
    *recorder = (UbRecorder){sandbox,
                             ub_sandbox_memory(sandbox),
                             map,
                             pid,
                             .pieces = g_ptr_array_new_with_free_func(free_piece),
                             .origins = g_array_new(false, false, sizeof(Origin)),
                             .translated = g_hash_table_new(NULL, NULL),
                             .recording.steps = g_array_new(false, false, sizeof(UbStep))};
    return recorder;
}

void ub_recorder_free(UbRecorder *recorder) {
    if (!recorder)
        return;
    g_ptr_array_unref(recorder->pieces);
    g_hash_table_unref(recorder->translated);
    g_array_unref(recorder->origins);
    g_array_unref(recorder->recording.steps);
    g_free(recorder);
}

static bool has_room(const UbRecorder *recorder, guint share) {
    return recorder->pieces->len < UB_GUEST_PIECES * share / 4 &&
           recorder->translation_bytes + LARGEST_TRANSLATION <
               sizeof recorder->memory->translations * share / 4;
}

static void note_origin(UbRecorder *recorder, Origin origin) {
    for (guint i = 0; i < recorder->origins->len; i++) {
        const Origin *known = &g_array_index(recorder->origins, Origin, i);
        if (known->place.image == origin.place.image &&
            known->address - known->place.address == origin.address - origin.place.address)
            return;
    }
    g_array_append_val(recorder->origins, origin);
}

static bool are_origins_mapped(const UbRecorder *recorder) {
    for (guint i = 0; i < recorder->origins->len; i++) {
        const Origin *origin = &g_array_index(recorder->origins, Origin, i);
        UbCodePlace now =
            ub_code_map_locate(recorder->map, recorder->pid, recorder->tid, origin->address);
        if (now.image != origin->place.image || now.address != origin->place.address)
            return false;
    }
    return true;
}

static void drop_stale_pieces(UbRecorder *recorder) {
    if (has_room(recorder, 3) && are_origins_mapped(recorder))
        return;
    g_ptr_array_set_size(recorder->pieces, 0);
    g_array_set_size(recorder->origins, 0);
    g_hash_table_remove_all(recorder->translated);
    memset(recorder->memory->table, 0, sizeof recorder->memory->table);
    recorder->translation_bytes = 0;
}

const UbRecording *ub_recorder_start(UbRecorder *recorder, pid_t tid, const UbThreadState *state,
                                     GError **error) {
    if (!ub_sandbox_load(recorder->sandbox, tid, state, error))
        return NULL;
    recorder->recording =
        (UbRecording){g_array_set_size(recorder->recording.steps, 0),
                      .thread_base = ub_thread_register(state, ub_target.thread_base)};
    recorder->tid = tid;
    drop_stale_pieces(recorder);
    recorder->read_words = 0;
    *ub_guest_cell(recorder->memory, GUEST_LOG) = (uint64_t)recorder->memory->log;
    return &recorder->recording;
}

static const UbLoop *loop_at(const UbFunction *function, uint64_t address, bool *is_header) {
    int instruction = function ? ub_function_instruction_at(function, address) : UB_NONE;
    const UbLoop *loop = instruction == UB_NONE ? NULL : ub_function_loop_at(function, address);
    *is_header = loop && function->blocks[loop->header].first == instruction;
    return loop;
}

/* The file's code is read, not the process's, which has ubound's hooks in it. */
static const char *decode_piece(UbCodePlace place, UbPiece *piece, UbInstruction *instructions) {
    const UbSection *section = place.image ? ub_image_section_at(place.image, place.address) : NULL;
    if (!section || !section->bytes)
        return "runs code that comes from no file";
    uint64_t size = MIN(section->range.end - place.address, LONGEST_PIECE_BYTES);
    const uint8_t *bytes = ub_image_bytes(place.image, place.address, size);
    if (!bytes)
        return "runs code whose file has changed";
    piece->loop = loop_at(piece->function, place.address, &piece->starts_iteration);
    for (uint64_t at = place.address; piece->instruction_count < LONGEST_PIECE;) {
        UbInstruction *next = &instructions[piece->instruction_count];
        ub_target_decode(bytes + (at - place.address), place.address + size - at, piece->range.end,
                         next);
        if (ub_untranslatable(next))
            return piece->instruction_count > 0 ? NULL : ub_untranslatable(next);
        piece->instruction_count++;
        piece->float_operations += ub_float_operations(next);
        piece->range.end += next->size;
        at += next->size;
        bool is_header = false;
        if (next->flow != UB_FLOW_NEXT || loop_at(piece->function, at, &is_header) != piece->loop ||
            is_header || at >= section->range.end)
            break;
    }
    return NULL;
}

static void publish(UbRecorder *recorder, UbPiece *piece, const GByteArray *bytes) {
    UbGuestMemory *memory = recorder->memory;
    uint8_t *code =
        memcpy(memory->translations + recorder->translation_bytes, bytes->data, bytes->len);
    recorder->translation_bytes += bytes->len;
    uint64_t slot = ub_guest_hash(piece->range.start);
    while (memory->table[slot].address && slot + 2 < G_N_ELEMENTS(memory->table))
        slot++;
    memory->table[slot] =
        (UbGuestPiece){piece->range.start, (uint64_t)code, recorder->pieces->len,
                       (uint64_t)(WORDS_BEFORE_ADDRESSES + piece->words) * sizeof(uint64_t)};
    g_ptr_array_add(recorder->pieces, piece);
    g_hash_table_add(recorder->translated, GSIZE_TO_POINTER(piece->range.start));
}

/* Returns the obstacle, if there is one. */
static const char *translate(UbRecorder *recorder, uint64_t address, GArray *neighbours) {
    if (!has_room(recorder, 4))
        return "runs through too much code";
    UbCodePlace place = ub_code_map_locate(recorder->map, recorder->pid, recorder->tid, address);
    UbPiece piece = {{address, address},
                     address - place.address,
                     .function = ub_code_map_function(recorder->map, place)};
    UbInstruction instructions[LONGEST_PIECE];
    const char *obstacle = decode_piece(place, &piece, instructions);
    if (obstacle)
        return obstacle;
    note_origin(recorder, (Origin){address, place});
    UbTranslation translation = ub_translate(instructions, piece.instruction_count, &cells);
    piece.accesses = translation.accesses;
    piece.instructions =
        g_memdup2(instructions, (size_t)piece.instruction_count * sizeof *instructions);
    piece.words = translation.words;
    const UbInstruction *last = &instructions[piece.instruction_count - 1];
    if (last->flow == UB_FLOW_CALL)
        piece.callee = ub_code_map_callee(recorder->map,
                                          (UbCodePlace){place.image, last->address - piece.bias});
    UbCodeKind kind = ub_code_map_kind(recorder->map, place);
    piece.is_of_runtime = kind == UB_CODE_THREADS || kind == UB_CODE_MESSAGES;
    piece.call_kind = ub_kind_of_call(piece.callee);
    publish(recorder, g_memdup2(&piece, sizeof piece), translation.bytes);
    g_byte_array_unref(translation.bytes);

    uint64_t successors[] = {piece.range.end, last->target};
    for (size_t i = 0; piece.loop && i < G_N_ELEMENTS(successors); i++)
        if (ub_function_loop_at(piece.function, successors[i] - piece.bias))
            g_array_append_val(neighbours, successors[i]);
    return NULL;
}

static const char *translate_from(UbRecorder *recorder, uint64_t address) {
    if (g_hash_table_contains(recorder->translated, GSIZE_TO_POINTER(address)))
        return "its copy overwrites ubound's sandbox";
    g_autoptr(GArray) neighbours = g_array_new(false, false, sizeof(uint64_t));
    const char *obstacle = translate(recorder, address, neighbours);
    for (guint i = 0, made = 0; i < neighbours->len && made < PIECES_AHEAD; i++) {
        uint64_t next = g_array_index(neighbours, uint64_t, i);
        if (!g_hash_table_contains(recorder->translated, GSIZE_TO_POINTER(next)))
            made += !translate(recorder, next, neighbours);
    }
    return obstacle;
}

static void read_log(UbRecorder *recorder) {
    const uint64_t *log = recorder->memory->log;
    size_t end = (*ub_guest_cell(recorder->memory, GUEST_LOG) - (uint64_t)log) / sizeof *log;
    end = MIN(end, G_N_ELEMENTS(recorder->memory->log));
    while (recorder->read_words < end && log[recorder->read_words] < recorder->pieces->len) {
        const uint64_t *words = log + recorder->read_words;
        UbStep step = {recorder->pieces->pdata[words[0]], words[1], words + WORDS_BEFORE_ADDRESSES};
        recorder->read_words += WORDS_BEFORE_ADDRESSES + (size_t)step.piece->words;
        if (recorder->read_words <= end)
            g_array_append_val(recorder->recording.steps, step);
    }
}

void ub_recorder_extend(UbRecorder *recorder, int steps, int pages) {
    UbGuestMemory *memory = recorder->memory;
    UbRecording *recording = &recorder->recording;
    *ub_guest_cell(memory, GUEST_PAGE_LIMIT) = (uint64_t)pages;
    while (!recording->obstacle && (int)recording->steps->len < steps &&
           ub_guest_page_count(memory) < pages) {
        g_autoptr(GError) error = NULL;
        ub_sandbox_run(recorder->sandbox, ub_guest_address(memory, ub_guest_follow),
                       (guint)steps - recording->steps->len, GUEST_OUT_OF_BUDGET);
        bool is_done = ub_sandbox_execute(recorder->sandbox, &error);
        read_log(recorder);
        if (is_done)
            break;
        if (ub_sandbox_is_alive(recorder->sandbox) &&
            *ub_guest_cell(memory, GUEST_ENDING) == GUEST_UNTRANSLATED) {
            recording->obstacle =
                g_intern_string(translate_from(recorder, *ub_guest_cell(memory, GUEST_PC)));
        } else {
            recording->obstacle = g_intern_string(error->message);
            g_array_set_size(recording->steps,
                             MAX(recording->steps->len, 1) - 1); /* it is not whole */
        }
    }
    recording->met_denormals = ub_guest_met_denormals(*ub_guest_cell(memory, GUEST_FLOAT_STATUS));
    *ub_guest_cell(memory, GUEST_PAGE_LIMIT) = GUEST_POOL_PAGES;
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
