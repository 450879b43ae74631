/* Splits assembly text into the pieces that matter: those that may emit bytes, and those that
 * change how or where later ones do. It reads no file and runs nothing. */
#ifndef PATCHER_TEXT_SPLIT_H
#define PATCHER_TEXT_SPLIT_H

#include "ubound/source.h"

typedef enum {
    UB_PIECE_INSTRUCTION = UB_STATEMENT_INSTRUCTION,
    UB_PIECE_EXPANSION = UB_STATEMENT_EXPANSION,
    UB_PIECE_DATA = UB_STATEMENT_DATA,
    UB_PIECE_PADDING = UB_STATEMENT_PADDING,
    /* Those from here on emit nothing. */
    UB_PIECE_MODE,
    UB_PIECE_FRAME_NOTE, /* a .cfi directive amid a function's code, which nothing here reads */
    UB_PIECE_ARCHITECTURE,
    UB_PIECE_EXTENSION, /* of the architecture */
    UB_PIECE_SECTION,
    UB_PIECE_NAMED_SECTION, /* .text and the like */
    UB_PIECE_SUBSECTION,
    UB_PIECE_PUSH_SECTION,
    UB_PIECE_POP_SECTION,
    UB_PIECE_PREVIOUS_SECTION,
    UB_PIECE_NARROW_CODE, /* .code16 or .code32 */
    UB_PIECE_END          /* .end, or an empty piece where the text ends */
} UbPieceKind;

/* The modes that a piece leaves in force. Zero leaves one as it was. */
typedef struct {
    enum { UB_DIALECT_ATT = 1, UB_DIALECT_INTEL, UB_DIALECT_INTEL_PREFIXED } dialect;
    enum { UB_UNWIND_OFF = 1, UB_UNWIND_ON } unwind;
} UbModes;

/* Fewer pieces than this follow on in a row, so that threads can share the rows. */
enum { UB_LONGEST_ROW = 1024 };

typedef struct {
    UbPieceKind kind;
    int line;
    size_t start, end;
    UbModes modes;
    /* It starts where the one before ends, whose size is that of one instruction, follows from its
     * alignment, or is 0. The same goes for the piece after it. */
    bool follows_on;
    uint8_t alignment, most_padding; /* of a .p2align that is followed on */
} UbPiece;

/* Hears from time to time that the pieces which start before `settled` will not change. */
typedef struct {
    void (*hear)(void *context, const GArray *pieces, size_t settled);
    void *context;
} UbSplitListener;

/* Maps the lower-case name of a macro, or the quoted file name of an .include, to its UbModes. */
GHashTable *ub_expansions_new(void);

/* UbPiece, in the order of the text and ending in UB_PIECE_END. Data in debug sections is left
 * out. Macros that the text defines are added to `expansions`. The listener may be NULL. The
 * caller frees the result. */
GArray *ub_split(const char *text, GHashTable *expansions, const UbSplitListener *listener);

void ub_modes_update(UbModes *modes, UbModes change);

#endif
