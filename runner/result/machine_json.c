#include "runner/result/machine_json.h"

#include <glib.h>
#include <math.h>

enum { FORMAT = 1, MOST_LINE_BYTES = 4096 };

const char *ub_machine_level_name(UbLevel level) {
    static const char *const names[UB_LEVEL_COUNT] = {"L1", "L2", "L3", "memory"};
    return names[level];
}

static json_t *figure_json(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *count_json(double value) {
    return value > 0 ? json_integer((json_int_t)value) : json_null();
}

static json_t *level_json(const UbMachineLevel *level, const char *name) {
    return json_pack("{ss so so so so}", "name", name, "bytes", count_json(level->bytes), "ways",
                     count_json(level->ways), "latency_seconds",
                     figure_json(level->latency_seconds), "bytes_per_second",
                     figure_json(level->bytes_per_second));
}

json_t *ub_figures_to_json(const UbMachine *machine) {
    json_t *levels = json_array(), *peaks = json_array();
    for (UbLevel level = 0; level < UB_LEVEL_COUNT; level++)
        json_array_append_new(levels,
                              level_json(&machine->levels[level], ub_machine_level_name(level)));
    for (int width = 0; width < UB_VECTOR_WIDTHS; width++)
        json_array_append_new(peaks, json_pack("{si so}", "vector_bytes", ub_vector_bytes(width),
                                               "operations_per_second",
                                               figure_json(machine->operations_per_second[width])));
    return json_pack("{si so si so so so}", "format", FORMAT, "hertz", figure_json(machine->hertz),
                     "line_bytes", machine->line_bytes, "levels", levels, "peaks", peaks, "balance",
                     figure_json(machine->balance));
}

/* A positive number, or null for NAN. */
static bool read_figure(const json_t *object, const char *key, double *figure) {
    const json_t *value = json_object_get(object, key);
    *figure = json_is_null(value) ? NAN : json_number_value(value);
    return isnan(*figure) || *figure > 0;
}

static bool read_level(const json_t *json, bool is_memory, UbMachineLevel *level) {
    double ways;
    if (!read_figure(json, "bytes", &level->bytes) || !read_figure(json, "ways", &ways) ||
        !read_figure(json, "latency_seconds", &level->latency_seconds) ||
        !read_figure(json, "bytes_per_second", &level->bytes_per_second) || ways > G_MAXINT)
        return false;
    level->ways = isnan(ways) ? 0 : (int)ways;
    bool exists = is_memory || !isnan(level->bytes);
    return !exists || (!isnan(level->latency_seconds) && !isnan(level->bytes_per_second));
}

bool ub_figures_from_json(json_t *json, UbMachine *machine) {
    UbMachine read = {0};
    json_t *levels, *peaks;
    int format;
    if (json_unpack(json, "{si sF si so so sF}", "format", &format, "hertz", &read.hertz,
                    "line_bytes", &read.line_bytes, "levels", &levels, "peaks", &peaks, "balance",
                    &read.balance) != 0)
        return false;
    bool is_sound = format == FORMAT && read.hertz > 0 && read.balance > 0 && read.line_bytes > 0 &&
                    read.line_bytes <= MOST_LINE_BYTES;
    for (UbLevel level = 0; is_sound && level < UB_LEVEL_COUNT; level++)
        is_sound = read_level(json_array_get(levels, level), level == UB_LEVEL_MEMORY,
                              &read.levels[level]);
    for (int width = 0; is_sound && width < UB_VECTOR_WIDTHS; width++)
        is_sound = read_figure(json_array_get(peaks, width), "operations_per_second",
                               &read.operations_per_second[width]);
    if (is_sound)
        *machine = read;
    return is_sound;
}
