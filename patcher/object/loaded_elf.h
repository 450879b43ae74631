/* An ELF file as a process has loaded it, for when the file itself is out of reach. */
#ifndef PATCHER_OBJECT_LOADED_ELF_H
#define PATCHER_OBJECT_LOADED_ELF_H

#include <elf.h>

#include "ubound/image.h"

enum { UB_MOST_SEGMENTS = 32 };

typedef struct {
    bool (*read)(int process, uint64_t address, void *bytes, size_t size);
    int process;
    uint64_t bias;
    UbRange extent; /* in the process */
    Elf64_Ehdr header;
    Elf64_Phdr segments[UB_MOST_SEGMENTS];
} UbLoadedElf;

/* Fills in all but the first two fields, if a file starts at the address. */
bool ub_read_loaded_elf(UbLoadedElf *elf, uint64_t address);

/* Whether some of that range of the process is in a segment of code. */
bool ub_loaded_elf_has_code(const UbLoadedElf *elf, UbRange range);

/* The image has the code, constants, unwind tables, exported names and build id. NULL on failure.
 */
UbImage *ub_image_of_loaded_elf(const UbLoadedElf *elf, const char *name,
                                const UbSurroundings *surroundings);

#endif
