/* A program's code as the sandbox has run it: in straight pieces, each with a translation that logs
 * its addresses. Pieces do not overlap, so one is split when control first enters its middle. */
#ifndef UBOUND_PIECES_H
#define UBOUND_PIECES_H

#include "runner/sandbox/sandbox.h"
#include "runner/symbols/code_map.h"
#include "ubound/translate.h"

/* In the log, each run of a piece has its number and the stack pointer before its own words. */
enum { UB_WORDS_BEFORE_ADDRESSES = 2 };

typedef struct {
    UbRange range; /* in the process */
    uint64_t bias;
    UbImage *image;              /* NULL in the vDSO */
    const UbRoutine *routine;    /* may be NULL */
    UbInstruction *instructions; /* decoded at their addresses in the process */
    int instruction_count, float_operations;
    int number; /* below UB_GUEST_PIECES */

    /* Once its function has been analysed. It lies in one loop or in none. */
    const UbFunction *function;
    const UbLoop *loop;
    bool starts_iteration;

    const char *callee;   /* of the call that ends it; NULL if there is none, or it is not known */
    UbCallKind call_kind; /* by that name alone */
    bool is_of_runtime, can_unwind, bypasses_cache;
    GArray *accesses; /* UbLoggedAccess */
    int words;
} UbPiece;

static inline const UbInstruction *ub_piece_end(const UbPiece *piece) {
    return &piece->instructions[piece->instruction_count - 1];
}

typedef struct UbPieces UbPieces;

/* Both must outlive it. */
UbPieces *ub_pieces_new(UbSandbox *sandbox, UbCodeMap *map, pid_t pid);
void ub_pieces_free(UbPieces *pieces);

/* Before each recording: drops all if code has been unloaded. `tid` is a living thread. */
void ub_pieces_check(UbPieces *pieces, pid_t tid);

/* Makes the piece that starts there, or says why not. */
UbReason ub_pieces_add(UbPieces *pieces, uint64_t address);

/* Tells the pieces of an analysed function their loops, and makes each header start one. */
void ub_pieces_learn(UbPieces *pieces, const UbFunction *function, uint64_t bias);

/* NULL for a number that none has. */
const UbPiece *ub_piece_numbered(const UbPieces *pieces, uint64_t number);

/* Grows whenever a piece is split, which outdates a recording that holds it. */
int ub_pieces_splits(const UbPieces *pieces);

#endif
