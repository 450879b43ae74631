#include "runner/symbols/loaded_image.h"

#include <string.h>

#include "runner/trace/memory.h"
#include "ubound/code.h"
#include "ubound/target.h"

enum { CHUNK = 16384 };

static bool read_process(const UbLoadedImage *loaded, uint64_t address, void *bytes, size_t size) {
    return ub_peek(loaded->tid, address + loaded->bias, bytes, size);
}

/* A hook is a jump to code that comes from no file. Returns the end of one that covers the
 * address, or 0. */
static uint64_t end_of_hook(const UbLoadedImage *loaded, uint64_t address) {
    size_t size = (size_t)UB_LONGEST_HOOK;
    for (uint64_t start = address + 1 - size; start <= address; start++) {
        uint8_t bytes[UB_LONGEST_HOOK];
        UbInstruction jump;
        if (!read_process(loaded, start, bytes, size))
            continue;
        ub_target_decode(bytes, size, start + loaded->bias, &jump);
        const UbMapping *target =
            jump.flow == UB_FLOW_JUMP && jump.size >= UB_HOOK_SIZE && start + jump.size > address
                ? ub_mapping_at(loaded->mappings, jump.target)
                : NULL;
        if (target && target->is_executable && !*target->name)
            return start + jump.size;
    }
    return 0;
}

bool ub_has_loaded_bytes(const UbLoadedImage *loaded, UbRange range) {
    uint8_t found[CHUNK];
    for (uint64_t at = range.start; at < range.end;) {
        size_t size = MIN(range.end - at, sizeof found), same = 0;
        const uint8_t *expected = ub_image_bytes(loaded->image, at, size);
        if (!expected || !read_process(loaded, at, found, size))
            return false;
        if (memcmp(found, expected, size) == 0) {
            at += size;
            continue;
        }
        while (found[same] == expected[same])
            same++;
        at = end_of_hook(loaded, at + same);
        if (!at)
            return false;
    }
    return true;
}

bool ub_has_loaded_code(const UbLoadedImage *loaded, UbRange range) {
    const GArray *sections = ub_image_sections(loaded->image);
    bool has_any = false;
    for (guint i = 0; i < sections->len; i++) {
        const UbSection *section = &g_array_index(sections, UbSection, i);
        UbRange part = {MAX(section->range.start + loaded->bias, range.start) - loaded->bias,
                        MIN(section->range.end + loaded->bias, range.end) - loaded->bias};
        if (!section->executable || (int64_t)(part.end - part.start) <= 0)
            continue;
        if (!ub_has_loaded_bytes(loaded, part))
            return false;
        has_any = true;
    }
    return has_any;
}

bool ub_has_loaded_image(const UbLoadedImage *loaded) {
    UbRange id = ub_image_build_id(loaded->image);
    if (id.end)
        return ub_has_loaded_bytes(loaded, id);
    const GArray *sections = ub_image_sections(loaded->image);
    for (guint i = 0; i < sections->len; i++) {
        const UbSection *section = &g_array_index(sections, UbSection, i);
        bool is_compared = section->executable || g_str_has_prefix(section->name, ".rodata");
        if (is_compared && section->bytes && !ub_has_loaded_bytes(loaded, section->range))
            return false;
    }
    return true;
}
