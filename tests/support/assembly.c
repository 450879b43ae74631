#include "tests/support/assembly.h"

UbSource *ub_test_open_source(const char *path) {
    g_autoptr(GError) error = NULL;
    UbSource *source = ub_source_open(path, &error);
    g_assert_no_error(error);
    return source;
}

GPtrArray *ub_test_statements(const UbSource *source) {
    GPtrArray *statements = g_ptr_array_new();
    const GArray *routines = ub_image_routines(ub_source_image(source));
    for (unsigned i = 0; i < routines->len; i++) {
        UbRange body = g_array_index(routines, UbRoutine, i).body;
        for (uint64_t at = body.start; at < body.end;) {
            const UbStatement *statement = ub_source_statement_at(source, at);
            g_assert_nonnull(statement);
            g_ptr_array_add(statements, (void *)statement);
            at = statement->range.end;
        }
    }
    return statements;
}
