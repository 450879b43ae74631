/* The functions that were inlined at an address, and which of them the user wrote. */
#include <dwarf.h>
#include <string.h>

#include "patcher/object/lines.h"

bool ub_is_library_source(const char *file) {
    static const char *const parts[] = {"/include/c++/",   "/usr/include/",   "/lib/gcc/",
                                        "/lib/clang/",     "/site-packages/", "/dist-packages/",
                                        "/usr/lib/python", "/usr/src/rustc-", "/.cargo/registry/"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (strstr(file, parts[i]))
            return true;
    return g_str_has_prefix(file, "/rustc/") || g_str_has_prefix(file, "<frozen ");
}

static bool returns_plain_pointer(Dwarf_Die *function) {
    Dwarf_Die type;
    return ub_debug_type_of(function, &type) && dwarf_tag(&type) == DW_TAG_pointer_type &&
           (!ub_debug_type_of(&type, &type) || dwarf_tag(&type) == DW_TAG_base_type);
}

GArray *ub_image_frames(UbImage *image, uint64_t address) {
    g_autoptr(GArray) found = ub_debug_frames_at(image, address);
    GArray *frames = g_array_new(false, false, sizeof(UbSourceFrame));
    for (guint i = 0; i < found->len; i++) {
        UbDebugFrame *at = &g_array_index(found, UbDebugFrame, i);
        UbSourceFrame frame = {at->place, ub_debug_text(image, &at->die, DW_AT_linkage_name),
                               returns_plain_pointer(&at->die)};
        g_array_append_val(frames, frame);
    }
    if (frames->len == 0)
        g_array_append_val(frames, ((UbSourceFrame){.place = ub_image_line(image, address)}));
    return frames;
}

guint ub_written_frame(const GArray *frames) {
    for (guint i = 0; i < frames->len && g_array_index(frames, UbSourceFrame, i).place.file; i++)
        if (!ub_is_library_source(g_array_index(frames, UbSourceFrame, i).place.file))
            return i;
    return 0;
}

UbSourcePlace ub_image_place(UbImage *image, uint64_t address) {
    g_autoptr(GArray) frames = ub_image_frames(image, address);
    return g_array_index(frames, UbSourceFrame, ub_written_frame(frames)).place;
}
