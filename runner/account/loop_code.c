#include "runner/account/loop_code.h"

#include <inttypes.h>

#include "ubound/target.h"
#include "ubound/twin.h"

enum { MOST_LINES = 40, MOST_INSTRUCTIONS = 300, LINES_AROUND = 1 };

static GArray *list_instructions(UbLoopPlace place) {
    const UbFunction *function = place.function;
    GArray *list = g_array_new(false, false, sizeof(int));
    if (place.loop->string)
        g_array_append_vals(list, &(int){(int)(place.loop->string - function->instructions)}, 1);
    for (int b = 0; b < place.loop->blocks.count; b++) {
        const UbBlock *block = &function->blocks[place.loop->blocks.items[b]];
        for (int i = block->first; i <= block->last; i++)
            if (!ub_has_trait(&function->instructions[i], UB_TRAIT_NO_OPERATION))
                g_array_append_val(list, i);
    }
    return list;
}

/* Code from further away in the file was inlined. */
static void add_source(const UbFunction *function, const GArray *instructions,
                       UbLoopResult *entry) {
    uint64_t address = 0;
    int last = entry->line;
    for (guint i = 0; i < instructions->len; i++) {
        address = function->instructions[g_array_index(instructions, int, i)].address;
        UbSourcePlace place = ub_image_line(function->image, address);
        if (g_strcmp0(place.file, entry->file) == 0 && place.line - entry->line < MOST_LINES)
            last = MAX(last, place.line);
    }
    int first = MAX(entry->line - LINES_AROUND, 1);
    entry->code.source =
        ub_image_source_lines(function->image, address, entry->file, first, last + LINES_AROUND);
    entry->code.first_line = entry->code.source ? first : 0;
}

static char *format_row(const UbFunction *function, int index, const char *replacement) {
    const UbInstruction *instruction = &function->instructions[index];
    if (replacement && !*replacement)
        return g_strdup("");
    g_autofree char *own = g_strdelimit(ub_target->instruction_text(instruction), "\t", ' ');
    const char *callee =
        instruction->flow == UB_FLOW_CALL ? ub_callee_name(function->image, instruction) : NULL;
    g_autofree char *name = callee ? ub_demangle(callee) : NULL;
    return g_strdup_printf("%" PRIx64 ":  %s%s%s", instruction->address,
                           replacement ? replacement : own, name ? "  # " : "", name ? name : "");
}

/* Of the original where there is no twin. */
static GStrv format_rows(const UbFunction *function, const GArray *instructions,
                         const UbTwin *twin) {
    guint count = MIN(instructions->len, MOST_INSTRUCTIONS);
    GStrv rows = g_new0(char *, count + 2);
    for (guint i = 0; i < count; i++) {
        int index = g_array_index(instructions, int, i);
        g_autofree char *replacement = twin ? ub_twin_replacement_text(twin, index) : NULL;
        rows[i] = format_row(function, index, replacement);
    }
    if (count < instructions->len)
        rows[count] = g_strdup_printf("and %u more", instructions->len - count);
    return rows;
}

static GStrv format_twin(UbLoopPlace place, const GArray *instructions, const char *variant) {
    g_autoptr(UbNest) nest = ub_nest_analyze(place.function, place.loop, UB_MODE_APART);
    UbCounting counting = ub_choose_counting(place.function, place.loop, 0, true);
    UbTwinOptions options = {ub_variant_named(variant, NULL), .counting = &counting};
    g_autoptr(UbTwin) twin =
        options.variant && !nest->refusal ? ub_twin_build(nest, &options, NULL) : NULL;
    return twin ? format_rows(place.function, instructions, twin) : NULL;
}

void ub_describe_code(UbLoopPlace place, UbLoopResult *entry) {
    g_autoptr(GArray) instructions = list_instructions(place);
    entry->code.original = format_rows(place.function, instructions, NULL);
    if (entry->file)
        add_source(place.function, instructions, entry);
    if (entry->method == UB_METHOD_TWIN && entry->variant && !place.loop->string)
        entry->code.patched = format_twin(place, instructions, entry->variant);
}
