#include "runner/account/missing_files.h"

/* Nearly every program spends a little time in system libraries without theirs. */
static const double notable_share = 0.1;

static bool is_hot(const UbImage *image, const UbResult *result) {
    double own = 0, all = 0;
    for (guint i = 0; i < result->loops->len; i++) {
        const UbLoopResult *entry = result->loops->pdata[i];
        own += g_strcmp0(entry->object, ub_image_path(image)) == 0 ? entry->seconds : 0;
        all += entry->seconds;
    }
    return own > notable_share * all;
}

void ub_warn_of_missing_files(const GPtrArray *images, UbResult *result) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < images->len; i++) {
        const char *missing = ub_image_missing_debug_file(images->pdata[i]);
        g_autofree char *name = g_path_get_basename(ub_image_path(images->pdata[i]));
        if (missing && is_hot(images->pdata[i], result))
            g_string_append_printf(list, "%s%s, for %s", list->len ? "; " : "", missing, name);
    }
    if (list->len > 0)
        ub_result_warn(result, "debug information was not found: %s", list->str);
}
