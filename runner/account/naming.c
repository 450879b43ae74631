#include "runner/account/naming.h"

UbLoopResult *ub_add_named_loop(UbResult *result, UbLoopPlace place) {
    UbLoopResult *entry = ub_result_add_loop(result);
    UbSourcePlace source = ub_loop_place(place.function, place.loop);
    entry->id = ub_loop_id(place.function, place.loop);
    entry->function = ub_demangle(place.function->routine->name);
    entry->source_function = source.function ? ub_demangle(source.function) : NULL;
    entry->is_parallel_region = ub_is_outlined(place.function->routine);
    entry->object = g_strdup(ub_image_path(place.function->image));
    entry->file = g_strdup(source.file);
    entry->line = source.line;
    return entry;
}
