/* Code that counts in the running program, for the one thread whose stack lies in a given range.
 *
 * A jump to it replaces a single instruction, its site. It holds no call and changes nothing that
 * the program reads, so the program runs on with it whatever becomes of ubound. */
#ifndef UBOUND_PROBE_H
#define UBOUND_PROBE_H

#include "ubound/counting.h"

/* Absolute addresses. */
typedef struct {
    int cells;       /* UbCountCells */
    int stack_range; /* UbRange */
} UbProbeData;

typedef struct {
    UbCode *code;
    int entry;
    const UbInstruction *instructions; /* that the origins of its ops refer to; borrowed */
    int site;
    UbCounting counting;
    int idle_copy; /* the offset at which the code for all other threads starts */
} UbProbe;

/* Whether a detour can start at that one of these instructions, and count there. Each is sure to
 * run after the one before. */
bool ub_is_detour_site(const UbInstruction *instructions, int count, int site);

/* Counts how often the site is run. Where `counted` is a later, repeated string instruction, it
 * counts the elements of that. */
UbProbe *ub_detour_new(const UbInstruction *instructions, int site, int counted, UbProbeData data);

/* Whether the nest can run in a copy: it makes no calls, and has one way in. */
bool ub_can_copy_nest(const UbFunction *function, const UbLoop *loop);

/* The instructions at which each iteration could be counted, or a copy entered; the best first. For
 * a string instruction, those from which a detour can lead over it. The caller owns the array. */
GArray *ub_list_sites(const UbFunction *function, const UbLoop *loop);

/* Counts the loop's iterations in a copy of its nest, which costs little for each. May be NULL. */
UbProbe *ub_nest_probe_new(const UbFunction *function, const UbLoop *loop, int site,
                           bool may_use_induction, UbProbeData data);

/* The first instructions of the function at that address, which a jump would cover, and a jump
 * back. With `at_system_call` they are those just before its first system call, and so beyond the
 * bytes that other libraries patch. NULL unless the function could be called there, and nothing in
 * it leads between them. */
UbCode *ub_move_entry(UbImage *image, uint64_t entry, bool at_system_call, UbRange *covered);

void ub_probe_free(UbProbe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbProbe, ub_probe_free)

/* The address in the image from which the original code can take over at that op. */
uint64_t ub_probe_resume_address(const UbProbe *probe, const UbOp *op);

#endif
