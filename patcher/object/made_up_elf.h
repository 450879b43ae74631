/* ELF files that exist only because a library reads nothing else. */
#ifndef PATCHER_OBJECT_MADE_UP_ELF_H
#define PATCHER_OBJECT_MADE_UP_ELF_H

#include <elf.h>

#include "ubound/error.h"

typedef struct {
    const char *name;
    Elf64_Shdr header; /* without its name; the type may be left out */
    const void *bytes; /* NULL if the header's offset leads to them */
} UbMadeUpSection;

/* A header alone. The caller owns it. */
GByteArray *ub_start_elf(int machine);

/* Appends the sections, whose numbers start at 1, in place of any that the file had. */
void ub_finish_elf(GByteArray *file, const UbMadeUpSection *sections, unsigned count);

#endif
