/* An ELF file as the analysis sees it: bytes at addresses, routines, symbols and source lines.
 *
 * Addresses are those of the file, before any load bias. A relocatable object is made to look
 * linked: its sections get addresses far apart and below 2 GiB, each undefined, common or
 * thread-local symbol and each GOT entry gets an address of its own, and relocations are applied.
 * Every pointer that an image returns is borrowed and lives as long as the image.
 *
 * An image shows one version of its file, whatever happens to that later. A large file is read as
 * it is needed, and what was not read before it changed is missing. So even a lookup in a const
 * image may add to it: only one thread at a time may use an image. */
#ifndef UBOUND_IMAGE_H
#define UBOUND_IMAGE_H

#include <stdint.h>
#include <sys/stat.h>

#include "ubound/error.h"

typedef struct UbImage UbImage;

typedef struct {
    uint64_t start, end;
} UbRange;

typedef struct {
    const char *name;
    UbRange range;
    /* NULL where the file holds none, as for .bss. In a linked file, only those that
     * ub_image_bytes has given are sure to be there. */
    const uint8_t *bytes;
    bool executable;
    bool constant; /* never written once the program runs: code, .rodata, .data.rel.ro, .got */
} UbSection;

typedef struct {
    const char *name;
    uint64_t address, size;
} UbSymbol;

/* The extent of one function. */
typedef struct {
    const char *name; /* the linkage name, or sub_ADDRESS where there is no symbol */
    UbRange body;
    UbRange cold; /* the NAME.cold part; empty where there is none */
    /* Unnamed, and its unwind table starts inside a frame: the cold part of another routine. */
    bool is_fragment;
} UbRoutine;

/* A relocation of an object file, in the terms in which assembly text would write it. */
typedef struct {
    const char *symbol;   /* never a section's own symbol; NULL if no label can stand for it */
    const char *modifier; /* such as "@GOTPCREL" or ":lo12:"; "" for none */
    /* As in ELF, a PC-relative one counts from the field: text adds the distance from there to
     * the end of the instruction. A field that is the whole instruction is not marked so. */
    int64_t addend;
    bool pc_relative;
    bool is_local; /* the symbol, to its file */
} UbRelocation;

typedef struct {
    const char *file;     /* NULL without line information */
    const char *function; /* the innermost function, inlined or not; NULL if unknown */
    int line;
} UbSourcePlace;

/* Where the files are that an image names. Either may be NULL. */
typedef struct {
    const char *root;              /* of a process that sees other files than ubound does */
    const char *const *source_map; /* OLD=NEW, for folders that have moved; ends with NULL */
} UbSurroundings;

/* Makes ub_target that of the file, if it has one. Only files of ub_target can be opened. */
void ub_select_target_of_elf(const char *path);

/* Fails with UB_ERROR_INPUT, naming the path and the cause. */
UbImage *ub_image_open(const char *path, GError **error);
/* The same, but the image and its messages go by `name`. */
UbImage *ub_image_open_as(const char *path, const char *name, const UbSurroundings *surroundings,
                          GError **error);
void ub_image_free(UbImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UbImage, ub_image_free)

/* Another image of the same file, for another thread; NULL if the file has changed. */
UbImage *ub_image_reopen(const UbImage *image);

/* From now on several threads may analyse an object file's code. Its debug information is still for
 * one at a time. */
void ub_image_prepare_for_threads(UbImage *image);

/* For the analysis to keep what it has found out about an address. */
GHashTable *ub_image_findings(UbImage *image);

const char *ub_image_path(const UbImage *image);

/* Whether the file with that status is known to have the image's content, without reading it. */
bool ub_image_is_of_file(const UbImage *image, const struct stat *status);

/* Whether a newly opened image has the same content. If so, it can only be freed: `image` has
 * taken over its file, and is no longer outdated. */
bool ub_image_merge(UbImage *image, UbImage *opened);

/* Whether something was missing because the file had changed. */
bool ub_image_is_outdated(const UbImage *image);

/* NULL unless they lie in one section and can be read. */
const uint8_t *ub_image_bytes(const UbImage *image, uint64_t address, uint64_t size);

/* Whether all of its code can be read, as its analysis requires. */
bool ub_image_has_code(const UbImage *image, const UbRoutine *routine);

/* Where the build id is loaded; empty if there is none. */
UbRange ub_image_build_id(const UbImage *image);

/* UbSection, by address: those that are loaded. */
const GArray *ub_image_sections(const UbImage *image);

/* The loaded section that holds the address, or NULL. */
const UbSection *ub_image_section_at(const UbImage *image, uint64_t address);

/* Whether the file has a section of that name, loaded or not. */
bool ub_image_has_section(const UbImage *image, const char *name);

/* The address as objdump shows it: in an object file, the offset in its section. */
uint64_t ub_image_listed_address(const UbImage *image, uint64_t address);

/* The address at which the byte at a file offset is loaded; for reading /proc/PID/maps. */
bool ub_image_address_of_offset(const UbImage *image, uint64_t offset, uint64_t *address);

/* The same for the start of a mapping of code, which may begin ahead of its segment. */
bool ub_image_address_of_code(const UbImage *image, uint64_t offset, uint64_t size,
                              uint64_t *address);

/* UbRoutine, by address. Aliases of one address are one routine. PLT stubs are not routines.
 * Slow for a large file. A routine that was looked up before the first call is here as a copy. */
const GArray *ub_image_routines(const UbImage *image);

/* The routine whose body or cold part holds the address, or NULL. */
const UbRoutine *ub_image_routine_at(const UbImage *image, uint64_t address);

/* UbSymbol, by address: every defined symbol, local labels included. Slow for a large file. */
const GArray *ub_image_symbols(const UbImage *image);

/* The address of a defined symbol of a linked file, or 0. */
uint64_t ub_image_symbol_address(const UbImage *image, const char *name);

bool ub_image_defines(const UbImage *image, const char *name);

/* Whether it defines the symbol or needs it from another file. */
bool ub_image_mentions(const UbImage *image, const char *name);

/* The data object whose extent holds the address, or NULL. */
const UbSymbol *ub_image_object_at(const UbImage *image, uint64_t address);

/* The linkage name of what a call to the address reaches: a routine, a PLT stub's target or an
 * undefined symbol. NULL if unknown. */
const char *ub_image_callee_name(UbImage *image, uint64_t address);

/* The linkage name of what the GOT entry at the address points to, or NULL. */
const char *ub_image_pointee_name(UbImage *image, uint64_t address);

/* The relocation whose field starts at the address. Always NULL in a linked file. */
const UbRelocation *ub_image_relocation_at(const UbImage *image, uint64_t address);

/* Reads debug information on first use, from the file or a separate one. The line alone is
 * cheap; the function is looked up only by ub_image_place, which also gives the caller's place
 * for code that was inlined from a library. */
UbSourcePlace ub_image_line(UbImage *image, uint64_t address);
UbSourcePlace ub_image_place(UbImage *image, uint64_t address);

/* Whether a source file is the system's, the compiler's or an installed package's. */
bool ub_is_library_source(const char *file);

/* By its suffix. */
bool ub_is_fortran_source(const char *file);

typedef struct {
    UbSourcePlace place;
    const char *linkage_name;   /* NULL where it has only its plain one */
    bool returns_plain_pointer; /* to void or to numbers */
} UbSourceFrame;

/* UbSourceFrame: the function at the address and each that it was inlined into, innermost first.
 * There is at least one. The caller owns the array. */
GArray *ub_image_frames(UbImage *image, uint64_t address);

/* The index of the one that ub_image_place gives. */
guint ub_written_frame(const GArray *frames);

/* The first that the lookups so far have needed and not found, as the image names it; or NULL. */
const char *ub_image_missing_debug_file(const UbImage *image);

/* Reads now what the address has in files under another root, which may go with its process. */
void ub_image_keep_files(UbImage *image, uint64_t address);

/* Lines of a file that the debug information at the address names, from `first` up to `last` or to
 * its end. NULL if there are none, or the file has changed since the image was built. */
GStrv ub_image_source_lines(UbImage *image, uint64_t address, const char *file, int first,
                            int last);

/* A C++, Rust or Fortran name as it was written, without parameters; any other name as it is. Valid
 * UTF-8. The caller frees it, as it does those lines. */
char *ub_demangle(const char *name);

/* Likewise, and without what a compiler adds to make it unique. */
char *ub_variable_of_symbol(const char *symbol);

#endif
