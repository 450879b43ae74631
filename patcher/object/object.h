/* The inside of an image, shared by the files that build it.
 *
 * libbfd reads sections, and an object file's symbols and relocations. libelf, which libdw needs
 * anyway, reads in place what may be huge, and supplies what bfd.h keeps private: symbol sizes,
 * segments and the relocations of a static executable. Both see only our copy of the file. libelf
 * does not know which parts of that have been read, so its callers see to it. */
#ifndef PATCHER_OBJECT_OBJECT_H
#define PATCHER_OBJECT_OBJECT_H

#define PACKAGE "ubound" /* bfd.h insists */
#include <bfd.h>
#include <gelf.h>

#include "patcher/object/file_copy.h"
#include "patcher/object/sorted.h"
#include "patcher/object/unwind_table.h"
#include "ubound/target.h"

typedef struct {
    UbFileCopy *copy;
    const UbElfConventions *conventions;
    bfd *bfd;
    Elf *elf;
} UbElfFile;

/* A defined symbol, with what is needed only to find routines. */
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
    UbRoutine *routine;
} UbRoutinePart;

typedef struct {
    UbRange range;
    bool starts_inside_frame;
    uint64_t address; /* of its FDE */
} UbUnwindEntry;

/* A CIE or an FDE, with its length field. */
typedef struct {
    uint64_t address, size;
    const uint8_t *bytes;
} UbUnwindRecord;

/* The table of .eh_frame_hdr, or where there is none, every entry by address. */
typedef struct {
    const uint8_t *table;
    uint64_t base;
    unsigned count;
    GArray *entries; /* UbUnwindEntry */
} UbUnwindIndex;

typedef struct {
    const UbElfFile *file;
    const Elf64_Sym *entries;
    uint32_t count;
    const char *names; /* ends with a null character */
    size_t names_size;
    GArray *unit_starts; /* uint64_t: the numbers of the symbols that name source files */
} UbSymbolTable;

typedef struct {
    uint64_t address;
    const Elf64_Rela *relocation;
    size_t table; /* the section with its symbol */
} UbGotEntry;

typedef struct UbSymbolIndex UbSymbolIndex;
typedef struct UbDebugInfo UbDebugInfo;

typedef struct {
    const UbElfFile *main; /* NULL until first used */
    UbElfFile *inflated;   /* the same, if it is a copy */
    UbElfFile *shared;     /* what dwz moved to a file for several programs */
    UbElfFile *package;    /* of split units */
} UbDebugFiles;

struct UbImage {
    char *path;
    char *root;       /* see UbSurroundings; "" for ubound's own */
    GStrv source_map; /* may be NULL */
    UbElfFile *file;
    UbElfFile *debug_file; /* NULL unless the file lacks something that a separate one has */
    bool has_sought_debug_file;
    UbDebugFiles debug_files;
    const char *missing_debug_file;
    GHashTable *sources; /* UbFileCopy, by the path under the root; NULL until first used */
    bool relocatable;
    GStringChunk *strings;
    asymbol **table; /* libbfd's symbols, of a relocatable file only */
    long table_size;

    UbSymbolTable symbol_table;
    UbSymbolIndex *symbol_index; /* NULL until first used */
    UbUnwindIndex unwind_index;  /* empty until first used */
    GPtrArray *found_routines;   /* arrays of the UbRoutine that were looked up one by one */

    /* Each is sorted by address. In a linked file, the first four are NULL until first used. */
    GArray *symbols;     /* UbSymbol */
    GArray *objects;     /* UbSymbol */
    GArray *routines;    /* UbRoutine */
    GArray *parts;       /* UbRoutinePart, of `routines` */
    GArray *found_parts; /* UbRoutinePart, of `found_routines` */
    GArray *sections;    /* UbSection */
    GArray *relocations; /* UbPlacedRelocation */
    GArray *externals;   /* UbSymbol: an object's undefined symbols */
    GArray *got_names;   /* UbSymbol: an object's GOT entries */
    GArray *got_entries; /* UbGotEntry: a linked file's; NULL until first used */

    uint64_t got_address; /* of an object's made-up GOT, which has an entry for every symbol */
    uint64_t *got;
    GHashTable *findings;
    UbDebugInfo *debug_info;     /* NULL until first used */
    UbUnwindTable *debug_frames; /* likewise */
};

/* elf_file.c */
UbElfFile *ub_elf_file_open(const char *path, const char *name, GError **error);
void ub_elf_file_free(UbElfFile *file);
uint8_t *ub_elf_file_bytes(const UbElfFile *file, const asection *section);
Elf_Scn *ub_elf_file_section(const UbElfFile *file, const char *name);
const char *ub_elf_file_section_name(const UbElfFile *file, Elf_Scn *section);
/* These make bytes present, as ub_file_copy_read does. Bytes outside the copy need no reading. */
bool ub_elf_file_read(const UbElfFile *file, const void *bytes, uint64_t size);
bool ub_elf_file_read_section(const UbElfFile *file, Elf_Scn *section);
bool ub_elf_file_read_all(const UbElfFile *file);
bool ub_fail_corrupt(GError **error, const char *name, const char *detail);

/* compressed.c. libdw inflates sections whole, so their sum has a limit. */
enum { UB_MOST_INFLATED_BYTES = 96 << 20 };
uint64_t ub_elf_file_inflated_bytes(const UbElfFile *file);
/* Read and inflated; NULL if there is none. */
const Elf_Data *ub_elf_file_data(const UbElfFile *file, const char *name);
const Elf_Data *ub_elf_section_data(const UbElfFile *file, Elf_Scn *section);
/* A copy whose sections libelf can read; NULL if the file needs none, or it cannot be made. */
UbElfFile *ub_elf_file_without_zstd(const UbElfFile *file);
/* Gives that copy and frees the file, or else gives the file. Accepts NULL. */
UbElfFile *ub_elf_file_inflate(UbElfFile *file);

/* debug_files.c */
void ub_find_debug_file(UbImage *image);
const UbDebugFiles *ub_debug_files_of(UbImage *image);
void ub_debug_files_clear(UbDebugFiles *files);
/* By a path that the image's process or ubound would open. May give NULL. */
UbElfFile *ub_open_related_file(const UbImage *image, const char *path);
void ub_note_missing_debug_file(UbImage *image, const char *name);

/* source_lines.c. Where a file is now that the compiler named so in its directory, which may be
 * NULL, as may `is_mapped`. The caller frees it. */
char *ub_locate_source(const UbImage *image, const char *directory, const char *file,
                       bool *is_mapped);

/* layout.c */
void ub_lay_out_object(UbImage *image);
uint64_t ub_symbol_address(const asymbol *symbol);

/* symbols.c */
bool ub_read_symbol_table(UbImage *image, GError **error);
/* UbDefinition, by address. The caller frees it. `marks` may be NULL. */
GArray *ub_define_symbols(UbImage *image, GArray *marks);
/* Appends the symbol with that number, if it is defined at an address. */
void ub_add_definition(UbImage *image, uint32_t number, GArray *marks, GArray *definitions);
/* UbSymbol, by address. */
const GArray *ub_data_objects(const UbImage *image);
const char *ub_unversioned_name(UbImage *image, const char *name);

/* symbol_index.c */
UbSymbolIndex *ub_symbol_index_new(const UbSymbolTable *table);
void ub_symbol_index_free(UbSymbolIndex *index);
uint64_t ub_largest_code_symbol(const UbImage *image);
/* UbDefinition, by address. The range is not empty. The caller frees the array. */
GArray *ub_code_symbols_in(UbImage *image, UbRange range);
/* Appends the hot and cold parts that go by the name of this one, if any is cold. */
void ub_add_split_namesakes(UbImage *image, const char *name, GArray *definitions);

/* relocate.c */
bool ub_relocate_loaded_sections(UbImage *image, const GArray *definitions, GError **error);
void ub_relocate_debug_sections(UbImage *image);

/* unwind.c. Both arrays are of UbUnwindEntry, and the caller frees them. */
GArray *ub_read_unwind_entries(const UbImage *image);
GArray *ub_unwind_entries_in(UbImage *image, UbRange range);
/* These are about the last entry that starts at or below the address. The start is 0 if none does.
 */
uint64_t ub_unwind_start_up_to(UbImage *image, uint64_t address);
bool ub_unwind_records_up_to(UbImage *image, uint64_t address, UbUnwindRecord *cie,
                             UbUnwindRecord *fde);

/* routines.c */
void ub_find_routines(UbImage *image, const GArray *definitions);
/* UbRoutine, by address, with cold parts still on their own. The caller frees it. */
GArray *ub_divide_code(UbImage *image, const GArray *definitions, const GArray *unwind_entries);
/* Returns the UbRoutinePart of the routines that remain. The caller frees it. */
GArray *ub_join_cold_parts(GArray *routines, const GArray *definitions);
/* That of NAME, for NAME.cold and NAME.cold.N; otherwise the whole. */
size_t ub_hot_name_length(const char *name, size_t length);

/* linkage.c */
bool ub_section_holds_stubs(const UbSection *section);

/* lines.c */
void ub_debug_info_free(UbDebugInfo *info);

#endif
