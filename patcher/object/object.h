/* The inside of an image, shared by the files that build it.
 *
 * libbfd reads sections, and an object file's symbols and relocations. libelf, which libdw needs
 * anyway, reads in place what may be huge, and supplies what bfd.h keeps private: symbol sizes,
 * segments and the relocations of a static executable. */
#ifndef PATCHER_OBJECT_OBJECT_H
#define PATCHER_OBJECT_OBJECT_H

#define PACKAGE "ubound" /* bfd.h insists */
#include <bfd.h>
#include <gelf.h>

#include "patcher/object/machine.h"
#include "patcher/object/sorted.h"

typedef struct {
    GMappedFile *mapping; /* private, so that relocating it leaves the file alone */
    const UbElfMachine *machine;
    bfd *bfd;
    Elf *elf;
} UbElfFile;

/* A defined symbol, with what is needed only while the image is built. */
typedef struct {
    UbSymbol symbol;
    flagword flags; /* BSF_* */
    unsigned unit;  /* which source file a local symbol came from */
} UbDefinition;

typedef struct {
    uint64_t address;
    UbRelocation relocation;
} UbPlacedRelocation;

typedef struct {
    UbRange range;
    unsigned routine;
} UbRoutinePart;

typedef struct {
    UbRange range;
    bool starts_inside_frame;
} UbUnwindEntry;

typedef struct UbDebugInfo UbDebugInfo;

struct UbImage {
    char *path;
    UbElfFile *file;
    UbElfFile *debug_file; /* NULL unless the file lacks something that one by its build id has */
    bool relocatable;
    GStringChunk *strings;
    asymbol **table; /* libbfd's symbols, of a relocatable file only */
    long table_size;

    /* Each is sorted by address. */
    GArray *sections;    /* UbSection */
    GArray *symbols;     /* UbSymbol */
    GArray *objects;     /* UbSymbol */
    GArray *routines;    /* UbRoutine */
    GArray *parts;       /* UbRoutinePart */
    GArray *relocations; /* UbPlacedRelocation */
    GArray *externals;   /* UbSymbol: an object's undefined symbols */
    GArray *got_names;   /* UbSymbol: GOT entries; in a linked file, NULL until first used */

    uint64_t got_address; /* of an object's made-up GOT, which has an entry for every symbol */
    uint64_t *got;
    UbDebugInfo *debug_info; /* NULL until first used */
};

/* elf_file.c */
UbElfFile *ub_elf_file_open(const char *path, const char *name, GError **error);
UbElfFile *ub_elf_file_open_debug(const UbElfFile *file);
void ub_elf_file_free(UbElfFile *file);
uint8_t *ub_elf_file_bytes(const UbElfFile *file, const asection *section);
Elf_Scn *ub_elf_file_section(const UbElfFile *file, const char *name);
/* Gives back the memory of the pages read so far. Not for a file that was relocated. */
void ub_elf_file_drop_pages(const UbElfFile *file);
/* What its compressed sections would take. */
uint64_t ub_elf_file_inflated_bytes(const UbElfFile *file);
bool ub_fail_corrupt(GError **error, const char *name, const char *detail);

/* image.c: as ub_elf_file_drop_pages, for those of its files that allow it. */
void ub_image_drop_pages(const UbImage *image);

/* layout.c */
void ub_lay_out_object(UbImage *image);
uint64_t ub_symbol_address(const asymbol *symbol);

/* symbols.c */
bool ub_read_symbol_table(UbImage *image, GError **error);
/* UbDefinition, by address. The caller frees it. `marks` may be NULL. */
GArray *ub_define_symbols(UbImage *image, GArray *marks);
const char *ub_unversioned_name(UbImage *image, const char *name);

/* relocate.c */
bool ub_relocate_loaded_sections(UbImage *image, const GArray *definitions, GError **error);
void ub_relocate_debug_sections(UbImage *image);

/* unwind.c: UbUnwindEntry. The caller frees it. */
GArray *ub_read_unwind_entries(const UbImage *image);

/* routines.c */
void ub_find_routines(UbImage *image, const GArray *definitions);

/* linkage.c */
bool ub_section_holds_stubs(const UbSection *section);

/* lines.c */
void ub_debug_info_free(UbDebugInfo *info);

#endif
