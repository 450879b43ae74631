#include "runner/report/machine.h"

#include <math.h>

#include "runner/machine/facilities.h"
#include "runner/machine/machine.h"
#include "runner/report/terminal.h"
#include "runner/result/machine_json.h"
#include "runner/result/output.h"

#define GIGA 1e9

json_t *ub_machine_report_json(const UbMachineReport *report) {
    json_t *facilities = json_object();
    for (guint i = 0; i < report->facilities->len; i++) {
        const UbFacility *facility = &g_array_index(report->facilities, UbFacility, i);
        json_object_set_new(facilities, facility->name,
                            json_pack("{sb so}", "works", !facility->remedy, "remedy",
                                      ub_json_text(facility->remedy)));
    }
    json_t *json = ub_figures_to_json(&report->machine);
    json_object_update_new(json,
                           json_pack("{so sb so}", "processor", ub_json_text(report->processor),
                                     "cached", report->was_cached, "facilities", facilities));
    return json;
}

static char *describe_size(const UbMachineLevel *level) {
    if (isnan(level->bytes))
        return g_strdup("");
    bool is_large = level->bytes >= 1 << 20;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%.4g %s", ldexp(level->bytes, is_large ? -20 : -10),
                    is_large ? "MiB" : "KiB");
    if (level->ways > 0)
        g_string_append_printf(text, ", %d-way", level->ways);
    return g_string_free(text, false);
}

static void append_levels(GString *out, const UbMachine *machine) {
    g_string_append_printf(out, "\n%-8s %-17s %22s %12s\n", "LEVEL", "SIZE", "LATENCY", "READS");
    for (UbLevel index = 0; index < UB_LEVEL_COUNT; index++) {
        const UbMachineLevel *level = &machine->levels[index];
        if (isnan(level->latency_seconds))
            continue;
        g_autofree char *size = describe_size(level);
        g_string_append_printf(out, "%-8s %-17s %6.1f ns %5.0f cycles %7.1f GB/s\n",
                               ub_machine_level_name(index), size, level->latency_seconds * GIGA,
                               level->latency_seconds * machine->hertz,
                               level->bytes_per_second / GIGA);
    }
}

static void append_peaks(GString *out, const UbMachine *machine) {
    g_string_append(out, "\nVECTOR   PEAK ON DOUBLES (a fused multiply-add is one operation)\n");
    for (int width = 0; width < UB_VECTOR_WIDTHS; width++) {
        double peak = machine->operations_per_second[width];
        if (!isnan(peak))
            g_string_append_printf(out, "%2d bytes %5.1f G operations/s %5.1f a cycle\n",
                                   ub_vector_bytes(width), peak / GIGA, peak / machine->hertz);
    }
    g_string_append_printf(out,
                           "\nMachine balance %.2f: memory delivers one double for every %.1f "
                           "operations at the peak rate.\n\n",
                           machine->balance, 1 / machine->balance);
}

static void append_facility(GString *out, const UbFacility *facility) {
    g_autofree char *lead =
        g_strdup_printf("%-11s %-8s ", facility->name, facility->remedy ? "missing" : "works");
    ub_append_wrapped(out, lead, facility->purpose);
    if (facility->remedy) {
        g_autofree char *blanks = g_strnfill(strlen(lead), ' ');
        ub_append_wrapped(out, blanks, facility->remedy);
    }
}

void ub_machine_report_print(const UbMachineReport *report, FILE *stream) {
    const UbMachine *machine = &report->machine;
    g_autofree char *processor = ub_printable(report->processor);
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "%s    one core, %.2f GHz, %d-byte lines\n", processor,
                    machine->hertz / GIGA, machine->line_bytes);
    if (report->was_cached)
        g_string_append(out, "The figures are cached; --refresh measures them again.\n");
    append_levels(out, machine);
    append_peaks(out, machine);
    for (guint i = 0; i < report->facilities->len; i++)
        append_facility(out, &g_array_index(report->facilities, UbFacility, i));
    fputs(out->str, stream);
}
