/* ubound loops: lists the loops of a file without running it. */
#include <math.h>

#include "runner/cli/cli.h"
#include "runner/cli/result_files.h"
#include "runner/machine/machine.h"
#include "runner/report/listing.h"
#include "runner/report/terminal.h"
#include "ubound/heap.h"

typedef struct {
    UbResultFiles files;
    char *function;
    GStrv source_map;
} Options;

static bool show(UbImage *image, const UbSource *source, const Options *options, GError **error) {
    UbMachine machine;
    double machine_balance = ub_machine_cached(&machine) ? machine.balance : NAN;
    g_autoptr(UbListing) listing =
        ub_listing_new(image, source, options->function, machine_balance);
    if (ub_listing_is_outdated(listing))
        return ub_fail(error, UB_ERROR_INPUT, "%s changed while it was being read", listing->path);
    if (options->function && listing->function_count == 0)
        return ub_fail(error, UB_ERROR_INPUT, "%s has no function named '%s'", listing->path,
                       options->function);
    json_auto_t *json = options->files.json ? ub_listing_json(listing) : NULL;
    bool is_written = ub_write_json_file(&options->files, json, error);
    ub_listing_print(listing, ub_stream_beside(&options->files));
    if (listing->missing_label) {
        g_autoptr(GString) note = g_string_new(NULL);
        ub_append_wrapped(note, "", listing->missing_label);
        fputs(note->str, ub_stream_beside(&options->files));
    }
    const char *missing = ub_image_missing_debug_file(image);
    g_autofree char *name = missing ? ub_printable(missing) : NULL;
    if (name)
        fprintf(ub_stream_beside(&options->files), "Debug information was not found: %s\n", name);
    return is_written;
}

static bool list_file(const char *path, Options *options, GError **error) {
    const UbInputs inputs = {.paths = (const char *const[]){path, NULL}};
    if (!ub_check_source_map(options->source_map, error) ||
        !ub_check_result_files(&options->files, &inputs, error))
        return false;
    if (ub_source_is_text(path)) {
        g_autoptr(UbSource) source = ub_source_open(path, error);
        return source && show(ub_source_image(source), source, options, error);
    }
    ub_select_target_of_elf(path);
    const UbSurroundings surroundings = {NULL, (const char *const *)options->source_map};
    g_autoptr(UbImage) image = ub_image_open_as(path, path, &surroundings, error);
    return image && show(image, NULL, options, error);
}

bool ub_command_loops(int argc, char **argv, G_GNUC_UNUSED int *status, GError **error) {
    Options options = {0};
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_FILENAME, &options.files.json,
         "Also write the listing as JSON; - is standard output", "FILE"},
        {"function", 0, 0, G_OPTION_ARG_FILENAME, &options.function,
         "List only the loops of this function", "NAME"},
        ub_source_map_option(&options.source_map),
        {0},
    };
    const UbUsage usage = {
        .operands = "FILE",
        .summary = "Lists the loops of an assembly file, object file, executable or library,\n"
                   "with the role of each memory reference. Runs nothing.",
        .details = "Roles:\n"
                   "  array   its address changes between iterations; a twin redirects it\n"
                   "  scalar  a fixed address or a stack slot\n"
                   "  pinned  an array load that has to stay, which makes the bound partial\n",
        .options = entries,
        .required = 1,
    };
    UbOperands operands;
    ub_reserve_heap();
    bool listed = ub_parse_options(&usage, argc, argv, &operands, error) &&
                  list_file(operands.items[0], &options, error);
    ub_result_files_clear(&options.files);
    g_strfreev(options.source_map);
    g_free(options.function);
    return listed;
}
