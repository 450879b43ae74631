/* An assembly file, tied to the code that it assembles to.
 *
 * Instructions are never parsed. The text is split into statements, a copy with labels before
 * some is assembled, and the labels and the instructions' sizes tell which bytes came from which.
 */
#ifndef UBOUND_SOURCE_H
#define UBOUND_SOURCE_H

#include "ubound/image.h"

typedef struct UbSource UbSource;

typedef enum { UB_SYNTAX_ATT, UB_SYNTAX_INTEL } UbSyntax;

typedef enum {
    UB_STATEMENT_INSTRUCTION, /* one instruction, or a prefix that stands alone */
    UB_STATEMENT_EXPANSION,   /* a macro's use, an .include, or a whole .rept, .irp or .irpc */
    UB_STATEMENT_DATA,        /* .byte, .long and the like */
    UB_STATEMENT_PADDING      /* .p2align and the like */
} UbStatementKind;

/* A statement that may emit bytes into a loaded section. */
typedef struct {
    UbStatementKind kind;
    size_t start, end; /* in the text; without its labels, separator, comment or outer blanks */
    int line;          /* physical, from 1 */
    UbSyntax syntax;
    bool prefixed_intel;      /* .intel_syntax without noprefix; edits see to that */
    bool has_unwind_info;     /* lies between .cfi_startproc and .cfi_endproc */
    const char *section;      /* a directive that selects its section again, group included */
    const char *architecture; /* the lines that chose its instruction set, or NULL */
    UbRange range;            /* its bytes in the image */
} UbStatement;

/* "-", or its name under /dev. */
bool ub_is_standard_input(const char *path);

/* Whether the file should be read as assembly text rather than as ELF, by its content. */
bool ub_source_is_text(const char *path);

/* Reads and assembles the file, and makes ub_target that of its text.
 * Fails with UB_ERROR_INPUT and one line that names the cause. */
UbSource *ub_source_open(const char *path, GError **error);
void ub_source_free(UbSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbSource, ub_source_free)

/* UbSource, for files of one program. The image of each has the others' code too, but only its own
 * has statements. The caller owns the array. */
GPtrArray *ub_sources_open(const char *const *paths, GError **error);

/* The index of the one among those that has the address, or -1. */
int ub_source_owner(const UbSource *source, uint64_t address);

/* Whether the address is of this file, and not of one of the others. */
bool ub_source_has_code(const UbSource *source, uint64_t address);

/* These four are borrowed. The text has a blank where the bytes have a NUL in a comment. */
const char *ub_source_path(const UbSource *source);
const char *ub_source_text(const UbSource *source);
const GString *ub_source_bytes(const UbSource *source);
UbImage *ub_source_image(const UbSource *source);

/* The offset in the text at which the assembler stops reading: an .end, or the end. */
size_t ub_source_end(const UbSource *source);

/* The statement that emitted the byte at the address, or NULL. */
const UbStatement *ub_source_statement_at(const UbSource *source, uint64_t address);

#endif
