/* The line of the statement that a loop was written as. */
#include "patcher/flow/flow.h"
#include "patcher/object/do_statements.h"

/* The test that ends a loop carries the line of its `for` or `while`; one on a back edge is best.
 */
uint64_t ub_loop_address(const UbFunction *function, const UbLoop *loop) {
    if (loop->string)
        return loop->string->address;
    int best = loop->header, best_rank = 0;
    for (int i = 0; i < loop->blocks.count; i++) {
        int b = loop->blocks.items[i];
        const UbBlock *block = &function->blocks[b];
        bool exits = false;
        for (int s = 0; s < block->successors.count; s++) {
            int to = block->successors.items[s];
            exits |=
                !ub_loop_holds_block(function, loop, to) && !function->blocks[to].never_returns;
        }
        int rank = 4 * exits + 2 * ub_has_index(&loop->latches, b) + (b == loop->header);
        if (block->loop == loop && rank > best_rank) {
            best = b;
            best_rank = rank;
        }
    }
    return ub_whole_instruction(function, function->blocks[best].last)->address;
}

/* The tests that gfortran makes up often have the line of a statement inside the loop, or that of
 * an inner loop. Returns the line of the loop's DO, or 0. */
static int find_do(const UbFunction *function, const UbLoop *loop, char *const *source,
                   const char *file) {
    UbSourcePlace place = ub_image_line(function->image, ub_loop_address(function, loop));
    if (g_strcmp0(place.file, file) != 0)
        return 0;
    int line = ub_do_of_statement(source, place.line);
    for (int inner = loop->number; inner < loop->last_descendant; inner++) {
        const UbLoop *child = &function->loops[inner];
        int of_child = child->parent == loop ? find_do(function, child, source, file) : 0;
        if (of_child && ub_do_holds_line(source, of_child, place.line)) {
            int around = ub_do_around(source, of_child);
            return around ? around : of_child;
        }
    }
    return line;
}

static UbSourcePlace at_statement(const UbFunction *function, const UbLoop *loop,
                                  UbSourcePlace place) {
    enum { LONGEST_BODY = 500 }; /* lines */
    if (!place.file || loop->string || !ub_is_fortran_source(place.file))
        return place;
    g_auto(GStrv) source = ub_image_source_lines(function->image, ub_loop_address(function, loop),
                                                 place.file, 1, place.line + LONGEST_BODY);
    int line = source ? find_do(function, loop, source, place.file) : 0;
    place.line = line ? line : place.line;
    return place;
}

UbSourcePlace ub_loop_place(const UbFunction *function, const UbLoop *loop) {
    return at_statement(function, loop,
                        ub_written_place(function->image, ub_loop_address(function, loop)));
}

UbSourcePlace ub_loop_line(const UbFunction *function, const UbLoop *loop) {
    UbSourcePlace place = ub_image_line(function->image, ub_loop_address(function, loop));
    return place.file && ub_is_library_source(place.file) ? ub_loop_place(function, loop)
                                                          : at_statement(function, loop, place);
}
