/* A twin's symbol is ubound.twin.VARIANT.LOOP.INSTRUCTIONS.FORM.PIECE.FUNCTION. FORM is b (beside)
 * or r (replaces), then c (complete) or p (partial). A byte that an assembler might not take in a
 * name is written as in a URI, with $ for %. */
#include <stdlib.h>
#include <string.h>

#include "ubound/twin_symbol.h"

#define PREFIX "ubound.twin."

enum { VARIANT, LOOP, INSTRUCTIONS, FORM, PIECE, FUNCTION, FIELD_COUNT };

static void append_escaped(GString *out, const char *text) {
    for (; *text; text++)
        if (g_ascii_isalnum(*text) || *text == '_' || *text == '.')
            g_string_append_c(out, *text);
        else
            g_string_append_printf(out, "$%02x", (unsigned char)*text);
}

static const char *unescaped(char *field) {
    g_autofree char *text = g_uri_unescape_string(g_strdelimit(field, "$", '%'), NULL);
    return g_intern_string(text);
}

char *ub_twin_symbol_name(const UbTwinSymbol *symbol, int piece) {
    GString *name = g_string_new(PREFIX);
    append_escaped(name, symbol->variant);
    g_string_append_printf(name, ".%d.%d.%c%c.%d.", symbol->loop_number, symbol->instruction_count,
                           symbol->replaces ? 'r' : 'b', symbol->partial ? 'p' : 'c', piece);
    append_escaped(name, symbol->function);
    return g_string_free(name, false);
}

static bool read_count(const char *field, int *count) {
    guint64 number = 0;
    bool is_count = g_ascii_string_to_unsigned(field, 10, 1, G_MAXINT, &number, NULL);
    *count = (int)number;
    return is_count;
}

bool ub_twin_symbol_parse(const char *name, UbTwinSymbol *symbol) {
    if (!g_str_has_prefix(name, PREFIX))
        return false;
    g_auto(GStrv) fields = g_strsplit(name + strlen(PREFIX), ".", FIELD_COUNT);
    if (g_strv_length(fields) != FIELD_COUNT || strlen(fields[FORM]) != 2)
        return false;
    *symbol = (UbTwinSymbol){.function = unescaped(fields[FUNCTION]),
                             .variant = unescaped(fields[VARIANT]),
                             .replaces = fields[FORM][0] == 'r',
                             .partial = fields[FORM][1] == 'p'};
    return symbol->function && symbol->variant && read_count(fields[LOOP], &symbol->loop_number) &&
           read_count(fields[INSTRUCTIONS], &symbol->instruction_count);
}
