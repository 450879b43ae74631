#include "runner/symbols/frames.h"

#include <string.h>

#include "ubound/array_names.h"

bool ub_is_library_image(const UbImage *image) {
    const char *path = ub_image_path(image);
    return g_str_has_prefix(path, "/usr/lib") || g_str_has_prefix(path, "/lib") ||
           g_str_has_prefix(path, "/usr/bin/") || ub_is_library_source(path) ||
           ub_kind_of_file(path) != UB_CODE_PROGRAM;
}

/* Looking up a line of the C library means unpacking much debug information. */
static GArray *list_source_frames(UbCodePlace place) {
    if (ub_kind_of_file(ub_image_path(place.image)) != UB_CODE_SYSTEM)
        return ub_image_frames(place.image, place.address);
    return g_array_set_size(g_array_new(false, true, sizeof(UbSourceFrame)), 1);
}

/* A symbol has the class or module in it, and the debug information's name lacks what the compiler
 * has added. */
static char *name_of(UbCodePlace place, const UbSourceFrame *frame, bool is_inlined) {
    const UbRoutine *routine = is_inlined ? NULL : ub_image_routine_at(place.image, place.address);
    const char *symbol = routine ? routine->name : frame->linkage_name;
    const char *plain = frame->place.function;
    if (routine && ub_is_outlined(routine))
        plain = symbol = ub_parent_of_region(place.image, routine);
    g_autofree char *readable = symbol ? ub_demangle(symbol) : NULL;
    if (readable && (!plain || !g_str_equal(readable, symbol)))
        return g_steal_pointer(&readable);
    return plain ? g_utf8_make_valid(plain, -1) : g_path_get_basename(ub_image_path(place.image));
}

static UbCallFrame *new_frame(UbCodePlace place, const GArray *frames, guint index) {
    const UbSourceFrame *frame = &g_array_index(frames, UbSourceFrame, index);
    const char *file = frame->place.file;
    g_autofree char *name = name_of(place, frame, index + 1 < frames->len);
    return ub_call_frame_new(name, file, frame->place.line,
                             file && !ub_is_library_source(file) &&
                                 !ub_is_library_image(place.image));
}

void ub_append_frame(GPtrArray *path, UbCallFrame *frame) {
    const UbCallFrame *last = path->len > 0 ? path->pdata[path->len - 1] : NULL;
    if (last && g_strcmp0(last->function, frame->function) == 0)
        g_ptr_array_set_size(path, (int)path->len - 1);
    g_ptr_array_add(path, frame);
}

void ub_append_frames(GPtrArray *path, UbCodePlace place) {
    g_autoptr(GArray) frames = list_source_frames(place);
    for (guint i = frames->len; i-- > 0;)
        ub_append_frame(path, new_frame(place, frames, i));
}

void ub_append_inlining_frames(GPtrArray *path, UbCodePlace place) {
    g_autoptr(GArray) frames = list_source_frames(place);
    for (guint i = frames->len - 1; i > ub_written_frame(frames); i--)
        ub_append_frame(path, new_frame(place, frames, i));
}

/* Such as xmalloc: its own line is the same for every array. */
static bool only_allocates(const UbSourceFrame *frame) {
    return frame->returns_plain_pointer && frame->place.function &&
           g_regex_match_simple("alloc", frame->place.function, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

UbCallFrame *ub_describe_allocation(const UbAllocationSite *site, char **name) {
    UbCallFrame *found = NULL;
    *name = NULL;
    for (int i = 0; site && i < site->count; i++) {
        UbCodePlace place = site->calls[i];
        if (!place.image || ub_is_library_image(place.image))
            continue;
        g_autoptr(GArray) frames = list_source_frames(place);
        for (guint f = 0; f < frames->len; f++) {
            const UbSourceFrame *frame = &g_array_index(frames, UbSourceFrame, f);
            if (!frame->place.file || ub_is_library_source(frame->place.file))
                continue;
            ub_call_frame_free(found);
            found = new_frame(place, frames, f);
            if (only_allocates(frame))
                continue;
            *name = ub_allocated_name(place.image, place.address, frame->place);
            return found;
        }
    }
    return found;
}
