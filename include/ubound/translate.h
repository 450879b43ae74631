/* Copies of straight pieces of code that do the same work, and log each address that they touch.
 *
 * A dispatcher runs between the pieces. It is entered with the next address in the target's
 * `repeat_count` register, whose own value is then in the first scratch cell. Before it starts a
 * piece it moves the log pointer past the piece's words. */
#ifndef UBOUND_TRANSLATE_H
#define UBOUND_TRANSLATE_H

#include "ubound/code.h"
#include "ubound/reason.h"

/* Offsets from the thread's counter base. */
typedef struct {
    int scratch; /* two words */
    int log;
    int dispatcher;
} UbTranslationCells;

typedef enum {
    UB_LOGGED_ADDRESS, /* one word */
    UB_LOGGED_GATHER,  /* the address without its index, then the vector of indices */
    UB_LOGGED_STRING   /* the source, the destination and the count */
} UbLoggedKind;

typedef struct {
    UbLoggedKind kind;
    uint64_t site; /* the instruction's address */
    int word;      /* the first of its words in the piece's */
    int width;     /* of one element */
    int lanes, index_width, scale;
    bool loads, stores, repeats;
    bool prefetches;      /* which loads, but never faults */
    bool is_thread_local; /* the thread's base address has to be added */
} UbLoggedAccess;

typedef struct {
    GByteArray *bytes; /* run at any address */
    GArray *accesses;  /* UbLoggedAccess */
    int words;
} UbTranslation;

/* Why the instruction cannot be in a piece, if it cannot. */
UbReason ub_untranslatable(const UbInstruction *instruction);

/* Only the last instruction may jump. They are decoded at their addresses in the process. */
UbTranslation ub_translate(const UbInstruction *instructions, int count,
                           const UbTranslationCells *cells);

/* Fills in all but the site and the word; false if it is no string instruction. */
bool ub_describe_string(const UbInstruction *instruction, UbLoggedAccess *access);

#endif
