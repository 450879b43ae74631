/* Routines that a compiler makes from OpenMP constructs.
 *
 * gcc, and clang from version 17 on, put the parent's name in front. Older clang has only
 * ".omp_outlined.", so there the parent is the nearby routine that takes its address. */
#include <string.h>

#include "patcher/object/sorted.h"
#include "ubound/function.h"
#include "ubound/target.h"

enum { FARTHEST_NEIGHBOUR = 32, DEEPEST_NESTING = 4 };

static const char *find_mark(const char *name) {
    const char *of_gcc = strstr(name, "._omp_fn");
    return of_gcc ? of_gcc : strstr(name, ".omp_");
}

bool ub_is_outlined(const UbRoutine *routine) {
    return find_mark(routine->name) != NULL;
}

static bool refers_to(const UbInstruction *instruction, uint64_t address) {
    const UbOperand *source = &instruction->operation.left;
    return instruction->target == address ||
           (uint64_t)instruction->memory.displacement == address ||
           (source->kind == UB_OPERAND_CONSTANT && (uint64_t)source->constant == address);
}

/* 0 if there is none. */
static uint64_t find_reference(const UbImage *image, const UbRoutine *in, uint64_t address) {
    const uint8_t *bytes = ub_image_bytes(image, in->body.start, in->body.end - in->body.start);
    uint64_t end = bytes ? in->body.end : 0;
    UbInstruction instruction;
    for (uint64_t at = in->body.start; at < end; at += instruction.size) {
        ub_target_decode(bytes + (at - in->body.start), end - at, at, &instruction);
        if (refers_to(&instruction, address))
            return at;
    }
    return 0;
}

/* A parent mostly comes just before its regions. */
static uint64_t find_user(const UbImage *image, const UbRoutine *routine) {
    const GArray *routines = ub_image_routines(image);
    long own = (long)ub_count_up_to(routines, offsetof(UbRoutine, body), routine->body.start) - 1;
    uint64_t user = 0;
    for (long step = 2; !user && step < 2L * FARTHEST_NEIGHBOUR; step++) {
        long other = own + (step % 2 ? step / 2 : -step / 2);
        if (other >= 0 && other < routines->len)
            user = find_reference(image, &g_array_index(routines, UbRoutine, other),
                                  routine->body.start);
    }
    return user;
}

const char *ub_parent_of_region(UbImage *image, const UbRoutine *routine) {
    for (int depth = 0; routine && depth < DEEPEST_NESTING; depth++) {
        const char *mark = find_mark(routine->name);
        if (mark != routine->name) {
            g_autofree char *name = mark ? g_strndup(routine->name, (size_t)(mark - routine->name))
                                         : g_strdup(routine->name);
            return g_intern_string(name);
        }
        uint64_t user = find_user(image, routine);
        const char *inlined = user ? ub_image_place(image, user).function : NULL;
        if (inlined && !find_mark(inlined))
            return g_intern_string(inlined);
        routine = user ? ub_image_routine_at(image, user) : NULL;
    }
    return NULL;
}

UbSourcePlace ub_written_place(UbImage *image, uint64_t address) {
    UbSourcePlace place = ub_image_place(image, address);
    const UbRoutine *routine = ub_image_routine_at(image, address);
    if (routine && ub_is_outlined(routine) && (!place.function || find_mark(place.function)))
        place.function = ub_parent_of_region(image, routine);
    return place;
}
