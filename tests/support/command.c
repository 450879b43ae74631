#include "tests/support/command.h"

const UbTestRun *ub_test_run_joined(UbTestFolder *folder, const char *const head[],
                                    const char *const tail[]) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)head);
    g_strv_builder_addv(builder, (const char **)tail);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    return ub_test_run_ok(folder, (const char *const *)words);
}
