#include "runner/try/outputs.h"

#include <string.h>

/* Of each stream. Any further lines count as one. */
enum { MOST_LINES = 1 << 16, STATUS = UB_OUTPUT_STREAMS * MOST_LINES, PARTS };

static const char *const stream_names[UB_OUTPUT_STREAMS] = {"standard output", "standard error"};

struct UbDeviation {
    bool differs[PARTS];
};

struct UbOutputs {
    uint64_t digests[PARTS]; /* 0 for a line that is not there */
    UbDeviation variation;
};

static void digest_stream(int file, uint64_t *lines) {
    static const uint64_t prime = 0x100000001b3;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(file, false, NULL);
    size_t size = mapped ? g_mapped_file_get_length(mapped) : 0;
    const uint8_t *bytes = size ? (const uint8_t *)g_mapped_file_get_contents(mapped) : NULL;
    for (size_t i = 0, line = 0; i < size; i++) {
        lines[line] = (lines[line] + bytes[i] + 1) * prime;
        line += bytes[i] == '\n' && line + 1 < MOST_LINES;
    }
}

UbOutputs *ub_outputs_new(const UbTimedProgram *program, int wait_status) {
    UbOutputs *outputs = g_new0(UbOutputs, 1);
    for (size_t i = 0; i < UB_OUTPUT_STREAMS; i++)
        digest_stream(program->outputs[i], outputs->digests + i * MOST_LINES);
    outputs->digests[STATUS] = (uint64_t)wait_status;
    return outputs;
}

void ub_outputs_free(UbOutputs *outputs) {
    g_free(outputs);
}

UbDeviation *ub_deviation_new(void) {
    return g_new0(UbDeviation, 1);
}

void ub_deviation_free(UbDeviation *deviation) {
    g_free(deviation);
}

void ub_note_changed(const UbOutputs *outputs, const UbTimedProgram *program, int wait_status,
                     UbDeviation *deviation) {
    g_autofree UbOutputs *own = ub_outputs_new(program, wait_status);
    for (int i = 0; i < PARTS; i++)
        deviation->differs[i] |= own->digests[i] != outputs->digests[i];
}

void ub_note_original(UbOutputs *outputs, const UbTimedProgram *program, int wait_status) {
    ub_note_changed(outputs, program, wait_status, &outputs->variation);
}

static char *name_part(int part) {
    return part == STATUS ? g_strdup("its exit status")
                          : g_strdup_printf("line %d of its %s", part % MOST_LINES + 1,
                                            stream_names[part / MOST_LINES]);
}

char *ub_describe_deviation(const UbOutputs *outputs, const UbDeviation *deviation) {
    for (int i = 0; i < PARTS; i++) {
        int part = (i + STATUS) % PARTS;
        if (deviation->differs[part] && !outputs->variation.differs[part])
            return name_part(part);
    }
    return NULL;
}

char *ub_describe_variation(const UbOutputs *outputs) {
    int count = 0, first = 0;
    for (int i = 0; i < PARTS; i++)
        if (outputs->variation.differs[i] && count++ == 0)
            first = i;
    g_autofree char *name = count > 0 ? name_part(first) : NULL;
    return count > 1 ? g_strdup_printf("%s and %d more", name, count - 1) : g_steal_pointer(&name);
}
