#include "tests/support/seeds.h"

#include <glib.h>

static unsigned setting(const char *name, unsigned otherwise) {
    const char *text = g_getenv(name);
    guint64 value = otherwise;
    g_autoptr(GError) error = NULL;
    if (text)
        g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &value, &error);
    g_assert_no_error(error);
    return (unsigned)value;
}

UbTestSeeds ub_test_seeds(unsigned default_count) {
    unsigned first = setting("UBOUND_PROPERTY_SEED", 1);
    return (UbTestSeeds){first, first + setting("UBOUND_PROPERTY_COUNT", default_count)};
}
