#include "ubound/twin.h"

const UbVariant ub_variants[] = {
    {.name = "l1", .summary = "array accesses become scalar references, which hit the L1 cache"},
    {.name = "reg",
     .summary = "array accesses become register references, where an instruction has such a form",
     .prefers_registers = true},
    {0},
};

const UbVariant *ub_variant_named(const char *name, GError **error) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (const UbVariant *variant = ub_variants; variant->name; variant++) {
        if (g_str_equal(variant->name, name))
            return variant;
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", variant->name);
    }
    ub_fail(error, UB_ERROR_INPUT, "unknown variant '%s'; there are %s", name, known->str);
    return NULL;
}
