#include "patcher/text/markers.h"

#include <string.h>

#include "ubound/image.h"

static bool starts_comment(const char *text, const char *word) {
    while (word > text && (word[-1] == ' ' || word[-1] == '\t'))
        word--;
    return word > text && word[-1] == '#';
}

GArray *ub_find_marked_regions(const char *text) {
    static const char *const markers[][2] = {{"LLVM-MCA-BEGIN", "LLVM-MCA-END"},
                                             {"OSACA-BEGIN", "OSACA-END"}};
    GArray *regions = g_array_new(false, false, sizeof(UbRange));
    for (size_t m = 0; m < G_N_ELEMENTS(markers); m++)
        for (const char *at = text; (at = strstr(at, markers[m][0])); at++) {
            if (!starts_comment(text, at))
                continue;
            const char *end = strstr(at, markers[m][1]);
            UbRange region = {(uint64_t)(at - text), end ? (uint64_t)(end - text) : UINT64_MAX};
            g_array_append_val(regions, region);
            if (!end)
                break;
            at = end;
        }
    return regions;
}

bool ub_is_marked(const GArray *regions, size_t offset) {
    for (guint i = 0; i < regions->len; i++)
        if (offset >= g_array_index(regions, UbRange, i).start &&
            offset < g_array_index(regions, UbRange, i).end)
            return true;
    return false;
}
