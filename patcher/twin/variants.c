#include "ubound/twin.h"

const UbVariant ub_variants[] = {
    {.name = "l1",
     .summary = "array accesses become scalar references, which hit the L1 cache",
     .is_bound = true},
    {.name = "reg",
     .summary = "array accesses become register references, where an instruction has such a form",
     .is_bound = true,
     .prefers_registers = true},
    {.name = "mem",
     .summary = "memory accesses only; those with a stride keep their misses",
     .action = {[UB_CLASS_FLOAT] = UB_DROP_OPERATION,
                [UB_CLASS_FLOAT_DIVISION] = UB_DROP_OPERATION,
                [UB_CLASS_INTEGER_DIVISION] = UB_DROP_OPERATION},
     .keeps_misses = true},
    {.name = "no-div",
     .summary = "as l1, without divisions and roots",
     .action = {[UB_CLASS_FLOAT_DIVISION] = UB_DROP_OPERATION,
                [UB_CLASS_INTEGER_DIVISION] = UB_DROP_OPERATION}},
    {.name = "no-reduction",
     .summary = "as l1, without the chains from one iteration to the next",
     .breaks_chains = true},
    {.name = "control",
     .summary = "only the instructions that steer the loop",
     .action = {[UB_CLASS_OTHER] = UB_DROP,
                [UB_CLASS_FLOAT] = UB_DROP,
                [UB_CLASS_FLOAT_DIVISION] = UB_DROP,
                [UB_CLASS_INTEGER_DIVISION] = UB_DROP}},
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
