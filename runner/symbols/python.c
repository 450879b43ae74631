/* The offsets are those of CPython 3.11's headers for 64-bit Linux, which hold for all its
 * releases. Whatever is read may be changing, so nothing is trusted beyond its length. */
#include "runner/symbols/python.h"

#include <string.h>

#include "runner/trace/memory.h"
#include "ubound/target.h"

enum { KNOWN_VERSION = 0x030b, VERSION_SHIFT = 16, MINOR_BITS = 8 };

enum {
    RUNTIME_INTERPRETERS = 40,
    INTERPRETER_NEXT = 0,
    INTERPRETER_THREADS = 16,
    THREAD_NEXT = 8,
    THREAD_CFRAME = 56,
    THREAD_ID = 152,
    CFRAME_FRAME = 8,
    FRAME_CODE = 32,
    FRAME_PREVIOUS = 48,
    FRAME_INSTRUCTION = 56,
    CODE_FIRST_LINE = 72,
    CODE_FILE = 112,
    CODE_NAME = 120,
    CODE_LINE_TABLE = 136,
    CODE_INSTRUCTIONS = 184,
    OBJECT_LENGTH = 16,
    BYTES_DATA = 32,
    STRING_STATE = 32,
    ASCII_DATA = 48,
    UNICODE_DATA = 72
};

enum { MOST_THREADS = 4096, LONGEST_STRING = 4096, LONGEST_TABLE = 1 << 22, MOST_CODES = 1 << 14 };

typedef struct {
    uint64_t name_address, table_address;
    const char *name, *file;
    int first_line;
    size_t table_size;
    uint8_t table[];
} Code;

struct UbPython {
    const UbImage *image;
    uint64_t runtime;
    unsigned version;    /* 0 before 3.11, which has no symbol for it */
    GHashTable *threads; /* the address of the state that each had last, by its POSIX id */
    GHashTable *codes;   /* Code, by address */
};

bool ub_runs_python_code(UbCodePlace place) {
    const UbRoutine *routine = place.image ? ub_image_routine_at(place.image, place.address) : NULL;
    return routine && g_str_equal(routine->name, "_PyEval_EvalFrameDefault");
}

UbPython *ub_python_new(UbImage *image, uint64_t bias) {
    uint64_t version = 0;
    uint64_t address = ub_image_symbol_address(image, "Py_Version");
    const uint8_t *bytes = address ? ub_image_bytes(image, address, sizeof version) : NULL;
    if (bytes)
        memcpy(&version, bytes, sizeof version);
    UbPython *python = g_new(UbPython, 1);
    *python = (UbPython){image, ub_image_symbol_address(image, "_PyRuntime") + bias,
                         (unsigned)(version >> VERSION_SHIFT), g_hash_table_new(NULL, NULL),
                         g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return python;
}

void ub_python_free(UbPython *python) {
    if (!python)
        return;
    g_hash_table_unref(python->threads);
    g_hash_table_unref(python->codes);
    g_free(python);
}

const UbImage *ub_python_image(const UbPython *python) {
    return python->image;
}

char *ub_python_obstacle(const UbPython *python) {
    if (python->version == KNOWN_VERSION)
        return NULL;
    g_autofree char *name = python->version
                                ? g_strdup_printf("Python %u.%u", python->version >> MINOR_BITS,
                                                  python->version & UINT8_MAX)
                                : g_strdup("this older Python");
    return g_strdup_printf("call paths have only the C frames of %s; ubound reads those of 3.11",
                           name);
}

static uint64_t word_in(const uint8_t *record, int offset) {
    uint64_t word;
    memcpy(&word, record + offset, sizeof word);
    return word;
}

static uint64_t word_at(pid_t tid, uint64_t address) {
    uint64_t word = 0;
    return ub_peek(tid, address, &word, sizeof word) ? word : 0;
}

static uint64_t find_thread(const UbPython *python, pid_t tid, uint64_t id) {
    int left = MOST_THREADS;
    for (uint64_t interpreter = word_at(tid, python->runtime + RUNTIME_INTERPRETERS);
         interpreter && left-- > 0; interpreter = word_at(tid, interpreter + INTERPRETER_NEXT))
        for (uint64_t thread = word_at(tid, interpreter + INTERPRETER_THREADS);
             thread && left-- > 0; thread = word_at(tid, thread + THREAD_NEXT))
            if (word_at(tid, thread + THREAD_ID) == id)
                return thread;
    return 0;
}

/* A thread's POSIX id is its base address. */
static uint64_t find_cframe(UbPython *python, pid_t tid, uint64_t id) {
    uint8_t record[THREAD_ID + sizeof id];
    uint64_t thread = GPOINTER_TO_SIZE(g_hash_table_lookup(python->threads, GSIZE_TO_POINTER(id)));
    if (ub_peek(tid, thread, record, sizeof record) && word_in(record, THREAD_ID) == id)
        return word_in(record, THREAD_CFRAME);
    thread = find_thread(python, tid, id);
    g_hash_table_insert(python->threads, GSIZE_TO_POINTER(id), GSIZE_TO_POINTER(thread));
    return word_at(tid, thread + THREAD_CFRAME);
}

void ub_python_read_stack(UbPython *python, pid_t tid, const UbThreadState *state,
                          UbPythonStack *stack) {
    stack->count = 0;
    if (python->version != KNOWN_VERSION)
        return;
    uint64_t cframe = find_cframe(python, tid, ub_thread_register(state, ub_target->thread_base));
    uint8_t record[FRAME_INSTRUCTION + sizeof cframe];
    for (uint64_t frame = word_at(tid, cframe + CFRAME_FRAME);
         frame && stack->count < UB_MAX_FRAMES && ub_peek(tid, frame, record, sizeof record);
         frame = word_in(record, FRAME_PREVIOUS)) {
        stack->frames[stack->count].code = word_in(record, FRAME_CODE);
        stack->frames[stack->count++].instruction = word_in(record, FRAME_INSTRUCTION);
    }
}

static const char *read_string(pid_t tid, uint64_t address) {
    enum { KIND_SHIFT = 2, KIND_MASK = 7, IS_ASCII = 1 << 6 };
    uint8_t header[ASCII_DATA];
    if (!ub_peek(tid, address, header, sizeof header))
        return NULL;
    size_t length = word_in(header, OBJECT_LENGTH);
    size_t width = header[STRING_STATE] >> KIND_SHIFT & KIND_MASK;
    if (length > LONGEST_STRING || width > sizeof(gunichar))
        return NULL;
    g_autofree uint8_t *data = g_malloc0(length * width + 1);
    g_autoptr(GString) text = g_string_new(NULL);
    ub_peek(tid, address + (header[STRING_STATE] & IS_ASCII ? ASCII_DATA : UNICODE_DATA), data,
            length * width);
    for (size_t i = 0; i < length; i++) {
        gunichar character = 0;
        memcpy(&character, data + i * width, width);
        g_string_append_unichar(text, character);
    }
    return g_intern_string(text->str);
}

/* Another code object may have taken the address of one that was freed. */
static const Code *read_code(UbPython *python, pid_t tid, uint64_t address) {
    uint8_t header[CODE_INSTRUCTIONS];
    if (!ub_peek(tid, address, header, sizeof header))
        return NULL;
    uint64_t name = word_in(header, CODE_NAME), table = word_in(header, CODE_LINE_TABLE);
    Code *code = g_hash_table_lookup(python->codes, GSIZE_TO_POINTER(address));
    if (code && code->name_address == name && code->table_address == table)
        return code;
    if (g_hash_table_size(python->codes) == MOST_CODES)
        g_hash_table_remove_all(python->codes);
    size_t size = MIN(word_at(tid, table + OBJECT_LENGTH), (uint64_t)LONGEST_TABLE);
    code = g_malloc0(sizeof *code + size);
    *code = (Code){name,
                   table,
                   read_string(tid, name),
                   read_string(tid, word_in(header, CODE_FILE)),
                   (int32_t)word_in(header, CODE_FIRST_LINE),
                   size};
    ub_peek(tid, table + BYTES_DATA, code->table, size);
    g_hash_table_insert(python->codes, GSIZE_TO_POINTER(address), code);
    return code;
}

static int64_t signed_number_at(const Code *code, size_t at) {
    enum { BITS = 6, GOES_ON = 1 << BITS, MOST_BITS = 30 };
    uint64_t value = 0;
    for (int shift = 0; at < code->table_size && shift <= MOST_BITS; shift += BITS, at++) {
        value |= (uint64_t)(code->table[at] & (GOES_ON - 1)) << shift;
        if (!(code->table[at] & GOES_ON))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* The format is in CPython's Objects/locations.md. Only an entry's first byte has its top bit. */
static int line_of(const Code *code, int64_t instruction) {
    enum { STARTS_ENTRY = 0x80, FORM_SHIFT = 3, FORM_MASK = 15, LENGTH_MASK = 7 };
    enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14 };
    int64_t line = code->first_line;
    for (size_t at = 0; at < code->table_size && instruction >= 0; at++) {
        int first = code->table[at], form = first >> FORM_SHIFT & FORM_MASK;
        if (!(first & STARTS_ENTRY))
            continue;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += signed_number_at(code, at + 1);
        else if (form >= ONE_LINE && form < NO_COLUMNS)
            line += form - ONE_LINE;
        instruction -= (first & LENGTH_MASK) + 1;
    }
    return (int)CLAMP(line, 0, G_MAXINT);
}

UbSourcePlace ub_python_place(UbPython *python, pid_t tid, const UbPythonStack *stack, int frame) {
    uint64_t address = stack->frames[frame].code;
    const Code *code = read_code(python, tid, address);
    int64_t offset = (int64_t)(stack->frames[frame].instruction - address - CODE_INSTRUCTIONS);
    return code ? (UbSourcePlace){code->file, code->name,
                                  line_of(code, offset / (int64_t)sizeof(uint16_t))}
                : (UbSourcePlace){0};
}
