#include "patcher/twin/nest_finder.h"

#include "patcher/twin/inlining.h"

/* Of a loop with its callees, and of all callees of a function's loops. */
enum { LARGEST_NEST = 10000, MOST_COPIED = 100000 };

/* The arrays are by a loop's number. */
struct UbNestFinder {
    UbCallees *callees;
    const UbFunction *function;
    char **obstacles;
    bool *has_calls;
    int *headers; /* NULL until a nest needs `inlined` */
    UbFunction *inlined;
};

static void note_call(UbNestFinder *finder, const UbLoop *loop, const UbInstruction *call,
                      int *sizes) {
    g_autofree char *obstacle =
        finder->obstacles[loop->number] ? NULL : ub_obstacle_to_call(finder->callees, call);
    const UbCallee *callee =
        finder->obstacles[loop->number] ? NULL : ub_callee_of(finder->callees, call);
    int size = callee ? callee->size : 0;
    sizes[0] += size;
    for (; loop; loop = loop->parent) {
        sizes[loop->number] += size;
        finder->has_calls[loop->number] = true;
        bool is_large = sizes[loop->number] > LARGEST_NEST || sizes[0] > MOST_COPIED;
        if (!finder->obstacles[loop->number] && (obstacle || is_large))
            finder->obstacles[loop->number] =
                g_strdup(obstacle ? obstacle : "calls more code than a twin may hold");
    }
}

UbNestFinder *ub_nest_finder_new(UbCallees *callees, const UbFunction *function) {
    UbNestFinder *finder = g_new(UbNestFinder, 1);
    *finder = (UbNestFinder){callees, function, g_new0(char *, function->loop_count + 1),
                             .has_calls = g_new0(bool, function->loop_count + 1)};
    g_autofree int *sizes = g_new0(int, function->loop_count + 1);
    for (int i = 0; function->loop_count > 0 && i < function->instruction_count; i++) {
        const UbLoop *loop = function->blocks[function->block_of[i]].loop;
        if (loop && function->instructions[i].flow == UB_FLOW_CALL)
            note_call(finder, loop, &function->instructions[i], sizes);
    }
    return finder;
}

void ub_nest_finder_free(UbNestFinder *finder) {
    if (!finder)
        return;
    for (int number = 0; number <= finder->function->loop_count; number++)
        g_free(finder->obstacles[number]);
    g_free(finder->obstacles);
    g_free(finder->has_calls);
    g_free(finder->headers);
    ub_function_free(finder->inlined);
    g_free(finder);
}

/* Once for all loops of the function. */
static const UbLoop *loop_with_callees(UbNestFinder *finder, const UbLoop *loop) {
    int count = finder->function->loop_count;
    if (!finder->headers) {
        g_autofree bool *is_open = g_new0(bool, count + 1);
        for (int number = 1; number <= count; number++)
            is_open[number] = !finder->obstacles[number];
        finder->headers = g_new(int, count + 1);
        finder->inlined =
            ub_inline_callees(finder->callees, finder->function, is_open, finder->headers);
    }
    int header = finder->inlined ? finder->headers[loop->number] : UB_NONE;
    const UbLoop *found = header == UB_NONE ? NULL : finder->inlined->blocks[header].loop;
    return found && found->header == header ? found : NULL;
}

UbNest *ub_find_nest(UbNestFinder *finder, const UbLoop *loop, UbMode mode) {
    const char *obstacle = finder->obstacles[loop->number];
    const UbLoop *whole = mode == UB_MODE_BESIDE && finder->has_calls[loop->number] && !obstacle
                              ? loop_with_callees(finder, loop)
                              : NULL;
    UbNest *nest = whole ? ub_nest_analyze(finder->inlined, whole, mode)
                         : ub_nest_analyze(finder->function, loop, mode);
    nest->own_function = finder->function;
    nest->own_loop = loop;
    if (obstacle) {
        g_free(nest->refusal);
        nest->refusal = g_strdup(obstacle);
    }
    return nest;
}
