#include "runner/cli/vectoriser.h"

#include <stdlib.h>
#include <string.h>

#include "runner/judge/toolchain.h"

enum { DECIMAL = 10, LONGEST_BODY = 40 /* lines */ };

/* Compiling again takes time, which a colder loop is not worth. */
static const double least_share = 0.05;

/* gcc names the loop and then, in the next message, the statement at fault. clang names either. */
char *ub_find_remark(const char *messages, const char *file, int line) {
    g_autoptr(GRegex) regex = g_regex_new("^(.+?):(\\d+):\\d+: (missed|remark): +(?:(?:loop )?not "
                                          "vectorized: +)?(.*?)\\.?(?: \\[-R.*)?$",
                                          G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autofree char *wanted = g_path_get_basename(file);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *nearest = NULL;
    long least_distance = LONGEST_BODY;
    bool follows_loop = false;
    for (g_regex_match(regex, messages, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        enum { PATH = 1, LINE, KIND, TEXT };
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        g_autofree char *name = g_path_get_basename(parts[PATH]);
        long distance = g_str_equal(name, wanted) ? strtol(parts[LINE], NULL, DECIMAL) - line : -1;
        bool names_loop = g_str_equal(parts[TEXT], "couldn't vectorize loop");
        if (follows_loop && !names_loop)
            return g_strdup(parts[TEXT]);
        follows_loop = names_loop && distance == 0;
        if (g_str_equal(parts[KIND], "remark") && distance >= 0 && distance < least_distance) {
            g_free(nearest);
            nearest = g_strdup(parts[TEXT]);
            least_distance = distance;
        }
    }
    return g_steal_pointer(&nearest);
}

void ub_ask_vectoriser(const UbBuild *build, UbResult *result) {
    g_autoptr(GHashTable) by_flag = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *loop = result->loops->pdata[i];
        bool is_asked = loop->diagnosis && loop->file && !loop->is_in_library &&
                        ub_is_scalar(loop) &&
                        loop->seconds >= least_share * result->programs[UB_ORIGINAL].cpu_seconds;
        const char *flag = is_asked ? ub_vectoriser_flag(loop) : NULL;
        if (!flag)
            continue;
        if (!g_hash_table_contains(by_flag, flag))
            g_hash_table_insert(by_flag, (void *)flag, ub_build_remarks(build, flag));
        loop->diagnosis->vectoriser_remark =
            ub_find_remark(g_hash_table_lookup(by_flag, flag), loop->file, loop->line);
    }
}
