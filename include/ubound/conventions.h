/* How a target's ELF files and assembly text are written. Both are parts of its UbTarget. */
#ifndef UBOUND_CONVENTIONS_H
#define UBOUND_CONVENTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { UB_TO_SYMBOL, UB_TO_GOT_ENTRY, UB_TO_GOT } UbRelocationTarget;

typedef enum { UB_FROM_ZERO, UB_FROM_FIELD, UB_FROM_GOT, UB_FROM_PAGE } UbRelocationOrigin;

/* A field stands for target + addend - origin. */
typedef struct UbRelocationRule UbRelocationRule;
struct UbRelocationRule {
    const char *modifier; /* as assembly text writes it beside the symbol */
    int size;
    UbRelocationOrigin origin;
    UbRelocationTarget target;
    /* For a field that is some bits of an instruction: gives the instruction with the value. */
    uint32_t (*insert)(const UbRelocationRule *rule, uint32_t instruction, uint64_t value);
    int shift, bits; /* of the value, for that function */
};

typedef struct {
    int machine;
    const char *bfd_target;
    /* The distances from a PC-relative field to the place that the processor counts from, likeliest
     * first and ending in 0. An addend falls short of what the text says by one of them. */
    const int *field_to_end;
    int first_field;          /* the earliest byte of an instruction at which one can start */
    uint64_t room_for_gaps;   /* between the sections of an object, all within a call's reach */
    bool has_mapping_symbols; /* $x and $d, which name nothing */
    /* NULL for a type that is not known to fill a field of an object's code or data. */
    const UbRelocationRule *(*relocation_rule)(unsigned type);
    /* Finds the GOT entry that a PLT stub jumps through. */
    bool (*stub_got_entry)(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *entry);
} UbElfConventions;

enum { UB_MARKER_SIZE = 8 };

typedef struct {
    const char *typical_line; /* a pattern, from its first non-blank, that no other target's fits */
    const char *comment;      /* starts one anywhere in a line */
    const char *gnu_option, *clang_option; /* make that assembler take every instruction */
    const char *syntax_directives[2];      /* whole lines, by UbSyntax */
    const char *call_suffix;               /* after the name of a library's function */
    bool modifier_leads;                   /* or else it follows its symbol */
    /* Assemblers choose the size of a branch, so lines can be added anywhere. Only then does a
     * twin stand in its loop's own lines, where these hide the return address and show it again. */
    bool sizes_branches;
    const char *unwinding_stops, *unwinding_resumes;
    /* The code that analysers take for the ends of a region. */
    uint8_t start_marker[UB_MARKER_SIZE], end_marker[UB_MARKER_SIZE];
} UbTextConventions;

#endif
