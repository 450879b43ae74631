/* What the object reader has to know about a processor's ELF conventions. */
#ifndef PATCHER_OBJECT_MACHINE_H
#define PATCHER_OBJECT_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { UB_TO_SYMBOL, UB_TO_GOT_ENTRY, UB_TO_GOT } UbRelocationTarget;

/* A field holds target + addend, less its own address where libbfd calls it PC-relative. */
typedef struct {
    const char *modifier; /* as assembly text writes it after the symbol */
    UbRelocationTarget target;
    bool from_got; /* less the address of the GOT */
} UbRelocationRule;

typedef struct {
    int elf_machine;
    const char *bfd_target;
    /* The distances from a PC-relative field to the end of its instruction, likeliest first and
     * ending in 0. An addend falls short of what the text says by one of them. */
    const int *field_to_end;
    /* NULL for a type that fills no field of an object's code or data. */
    const UbRelocationRule *(*relocation_rule)(unsigned type);
    /* Finds the GOT entry that a PLT stub jumps through. */
    bool (*stub_got_entry)(const uint8_t *bytes, size_t size, uint64_t address, uint64_t *entry);
} UbElfMachine;

extern const UbElfMachine ub_x86_elf_machine;

#endif
