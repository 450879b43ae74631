#include "ubound/call_frame.h"

#include "ubound/backports.h"

UbCallFrame *ub_call_frame_new(const char *function, const char *file, int line, bool is_own) {
    UbCallFrame frame = {g_strdup(function), g_strdup(file), line, is_own};
    return ub_memdup(&frame, sizeof frame);
}

UbCallFrame *ub_call_frame_copy(const UbCallFrame *frame) {
    return frame ? ub_call_frame_new(frame->function, frame->file, frame->line, frame->is_own)
                 : NULL;
}

void ub_call_frame_free(UbCallFrame *frame) {
    if (!frame)
        return;
    g_free(frame->function);
    g_free(frame->file);
    g_free(frame);
}

bool ub_are_same_frames(const UbCallFrame *one, const UbCallFrame *other) {
    if (!one || !other)
        return one == other;
    return one->line == other->line && g_strcmp0(one->function, other->function) == 0 &&
           g_strcmp0(one->file, other->file) == 0;
}

GPtrArray *ub_call_path_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)ub_call_frame_free);
}

bool ub_are_same_paths(const GPtrArray *one, const GPtrArray *other) {
    for (guint i = 0; one->len == other->len && i < one->len; i++)
        if (!ub_are_same_frames(one->pdata[i], other->pdata[i]))
            return false;
    return one->len == other->len;
}

char *ub_format_frame_place(const UbCallFrame *frame) {
    if (!frame->file)
        return g_strdup(frame->function ? frame->function : "?");
    g_autofree char *file = g_path_get_basename(frame->file);
    return frame->line > 0 ? g_strdup_printf("%s:%d", file, frame->line) : g_steal_pointer(&file);
}
