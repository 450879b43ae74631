#include "patcher/text/markers.h"

#include <string.h>

#include "ubound/target.h"

static bool starts_comment(const char *text, const char *word) {
    while (word > text && (word[-1] == ' ' || word[-1] == '\t'))
        word--;
    return word > text && (word[-1] == '#' || word[-1] == '/');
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

/* The offset of the statement that starts the next one from `*address` on, or UINT64_MAX. */
static uint64_t find_marker(const UbSource *source, const UbSection *section, const uint8_t *marker,
                            uint64_t *address) {
    const uint8_t *found = memmem(section->bytes + (*address - section->range.start),
                                  section->range.end - *address, marker, UB_MARKER_SIZE);
    *address =
        found ? section->range.start + (uint64_t)(found - section->bytes) : section->range.end;
    const UbStatement *statement = found ? ub_source_statement_at(source, *address) : NULL;
    return statement ? statement->start : UINT64_MAX;
}

void ub_add_byte_markers(const UbSource *source, GArray *regions) {
    const GArray *sections = ub_image_sections(ub_source_image(source));
    for (guint i = 0; i < sections->len; i++) {
        const UbSection *section = &g_array_index(sections, UbSection, i);
        for (uint64_t at = section->range.start; section->executable && at < section->range.end;) {
            UbRange region = {.start =
                                  find_marker(source, section, ub_target->text->start_marker, &at)};
            region.end = find_marker(source, section, ub_target->text->end_marker, &at);
            g_array_append_vals(regions, &region, region.start != UINT64_MAX);
        }
    }
}

bool ub_is_marked(const GArray *regions, size_t offset) {
    for (guint i = 0; i < regions->len; i++)
        if (offset >= g_array_index(regions, UbRange, i).start &&
            offset < g_array_index(regions, UbRange, i).end)
            return true;
    return false;
}
