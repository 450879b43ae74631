/* A listing for people: a heading for each loop, indented by its depth, and a row a reference. */
#include <inttypes.h>
#include <math.h>

#include "runner/report/listing.h"
#include "runner/report/terminal.h"

enum { DEEPEST_INDENT = 8, NAME_COLUMNS = 70, PLACE_COLUMNS = 9 };

static int indent_of(const UbListedLoop *loop) {
    return 2 * MIN(loop->depth - 1, DEEPEST_INDENT);
}

static void append_indented(GString *out, int indent, const char *text) {
    g_autofree char *lead = g_strnfill((size_t)indent, ' ');
    ub_append_wrapped(out, lead, text);
}

static char *place_text(UbListedPlace place) {
    return place.assembly_line > 0 ? g_strdup_printf("line %d", place.assembly_line)
                                   : g_strdup_printf("0x%" PRIx64, place.address);
}

static char *stride_text(const UbListedReference *reference) {
    static const char *const words[] = {
        [UB_STRIDE_NONE] = "",
        [UB_STRIDE_FIXED] = "fixed stride",
        [UB_STRIDE_INDIRECT] = "indirect",
        [UB_STRIDE_IRREGULAR] = "irregular",
    };
    return reference->stride_kind == UB_STRIDE_CONSTANT
               ? g_strdup_printf("stride %" PRId64, reference->stride)
               : g_strdup(words[reference->stride_kind]);
}

static void append_notes(GString *out, int indent, const UbListedLoop *loop,
                         const UbListedReference *reference) {
    if (reference->stride_loop != 0 && reference->stride_loop != loop->number)
        g_string_append_printf(out, "%*smoves only with loop %d\n", indent, "",
                               reference->stride_loop);
    if (reference->is_fed) {
        g_autofree char *place = place_text(reference->feeder);
        g_string_append_printf(out, "%*sloads what %s stored ", indent, "", place);
        if (reference->distance == 0)
            g_string_append(out, "in the same iteration\n");
        else
            g_string_append_printf(out, "%d iteration%s before\n", reference->distance,
                                   reference->distance == 1 ? "" : "s");
    }
    if (reference->pin_reason)
        g_string_append_printf(out, "%*sstays: %s\n", indent, "", reference->pin_reason);
}

static void append_reference(GString *out, const UbListedLoop *loop,
                             const UbListedReference *reference) {
    int indent = indent_of(loop) + 2;
    g_autofree char *place = place_text(reference->place);
    g_autofree char *stride = stride_text(reference);
    g_autofree char *lead =
        g_strdup_printf("%*s%-*s %-6s %-6s %2d B  %-12s  ", indent, "", PLACE_COLUMNS, place,
                        ub_role_name(reference->role), reference->access, reference->width, stride);
    bool is_in_text = reference->variable && strstr(reference->text, reference->variable);
    const char *name = reference->array ? reference->array
                       : is_in_text     ? NULL
                                        : reference->variable;
    g_autofree char *text = g_strconcat(reference->text, name ? " # " : NULL, name, NULL);
    ub_append_wrapped(out, lead, text);
    append_notes(out, indent + PLACE_COLUMNS + 1, loop, reference);
}

G_GNUC_PRINTF(3, 4)
static void append_remark(GString *out, const UbListedLoop *loop, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    append_indented(out, indent_of(loop) + 2, text);
}

static void append_balance(GString *out, const UbListedLoop *loop, double machine_balance) {
    const UbBalance *balance = &loop->balance;
    g_autofree char *machine = isnan(machine_balance)
                                   ? g_strdup("")
                                   : g_strdup_printf("; this machine's is %.2g", machine_balance);
    if (!isnan(balance->balance))
        append_remark(out, loop,
                      "balance %.3g: %.0f element%s for %.0f floating-point operation%s%s",
                      balance->balance, balance->elements, balance->elements == 1 ? "" : "s",
                      balance->operations, balance->operations == 1 ? "" : "s", machine);
    if (balance->reusable_loads > 0)
        append_remark(out, loop, "scalar replacement would remove %d load%s",
                      balance->reusable_loads, balance->reusable_loads == 1 ? "" : "s");
    if (balance->jam_factor > 1)
        append_remark(
            out, loop,
            "unroll-and-jam of loop %d by %d would give balance %.3g; check that it is legal",
            loop->parent, balance->jam_factor, balance->balance_after_jam);
}

static char *patchability_text(const UbListedLoop *loop) {
    if (loop->patchability == UB_PATCH_REFUSED)
        return g_strconcat("cannot be patched: ", loop->reason, NULL);
    if (loop->patchability == UB_PATCH_NO_ARRAYS)
        return g_strconcat("needs no twin: ", loop->reason, NULL);
    if (loop->twin != loop->number)
        return g_strdup_printf("in the twin of loop %d", loop->twin);
    return g_strdup(loop->partial ? "gets a partial twin" : "gets a twin");
}

static void append_heading(GString *out, const UbListedLoop *loop) {
    g_autofree char *name = ub_fit_text(loop->function, NAME_COLUMNS);
    g_autoptr(GString) heading = g_string_new(NULL);
    g_string_printf(heading, "%s:%d  ", name, loop->number);
    if (loop->source.file) {
        g_autofree char *file = ub_fit_text(loop->source.file, NAME_COLUMNS);
        g_string_append_printf(heading, "%s:%d", file, loop->source.line);
    } else {
        g_string_append_printf(heading, "0x%" PRIx64, loop->header.address);
    }
    if (loop->source.function && !strstr(loop->function, loop->source.function)) {
        g_autofree char *inlined = ub_fit_text(loop->source.function, NAME_COLUMNS);
        g_string_append_printf(heading, " in %s", inlined);
    }
    if (loop->depth - 1 > DEEPEST_INDENT)
        g_string_append_printf(heading, ", depth %d", loop->depth);
    g_string_append_printf(heading, ", %d instruction%s", loop->instruction_count,
                           loop->instruction_count == 1 ? "" : "s");
    g_autofree char *patchability = patchability_text(loop);
    int indent = indent_of(loop);
    bool fits = indent + heading->len + strlen(", ") + strlen(patchability) <= UB_TERMINAL_COLUMNS;
    if (fits)
        g_string_append_printf(heading, ", %s", patchability);
    append_indented(out, indent, heading->str);
    if (!fits)
        append_indented(out, indent + 2, patchability);
}

static void append_totals(GString *out, const UbListing *listing) {
    for (unsigned i = 0; i < listing->incomplete->len; i++) {
        g_autofree char *name = ub_fit_text(listing->incomplete->pdata[i], NAME_COLUMNS);
        g_autofree char *note =
            g_strdup_printf("%s has a jump whose targets are unknown; loops may be missing", name);
        ub_append_wrapped(out, "note: ", note);
    }
    int counts[UB_PATCH_REFUSED + 1] = {0};
    for (unsigned i = 0; i < listing->loops->len; i++)
        counts[g_array_index(listing->loops, UbListedLoop, i).patchability]++;
    g_string_append_printf(out, "%u loop%s in %d function%s", listing->loops->len,
                           listing->loops->len == 1 ? "" : "s", listing->function_count,
                           listing->function_count == 1 ? "" : "s");
    if (listing->loops->len > 0)
        g_string_append_printf(
            out, ": %d with a twin, %d without arrays, %d that cannot be patched",
            counts[UB_PATCH_TWIN], counts[UB_PATCH_NO_ARRAYS], counts[UB_PATCH_REFUSED]);
    g_string_append_c(out, '\n');
}

void ub_listing_print(const UbListing *listing, FILE *stream) {
    g_autoptr(GString) out = g_string_new(NULL);
    for (unsigned i = 0; i < listing->loops->len; i++) {
        const UbListedLoop *loop = &g_array_index(listing->loops, UbListedLoop, i);
        append_heading(out, loop);
        for (unsigned r = 0; r < loop->references->len; r++)
            append_reference(out, loop, &g_array_index(loop->references, UbListedReference, r));
        append_balance(out, loop, listing->machine_balance);
        if (i + 1 == listing->loops->len || loop[1].depth == 1)
            g_string_append_c(out, '\n');
    }
    append_totals(out, listing);
    fputs(out->str, stream);
}
