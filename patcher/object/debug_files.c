/* Finds the files that hold an image's debug information, as its process would and as ubound does.
 */
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <string.h>
#include <unistd.h>

#include "patcher/object/object.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

typedef struct {
    const void *bytes;
    ssize_t size; /* not above 0 if there is none */
} BuildId;

/* Under the image's root, and then under ours. Without an id any file will do. */
static UbElfFile *open_with_id(const UbImage *image, const char *path, BuildId id) {
    for (const char *root = image->root; root; root = *root ? "" : NULL) {
        g_autofree char *rooted = g_strconcat(g_path_is_absolute(path) ? root : "", path, NULL);
        UbElfFile *file = ub_elf_file_open(rooted, path, NULL);
        const void *found;
        if (file && (id.size <= 0 || (dwelf_elf_gnu_build_id(file->elf, &found) == id.size &&
                                      memcmp(found, id.bytes, (size_t)id.size) == 0)))
            return file;
        ub_elf_file_free(file);
    }
    return NULL;
}

UbElfFile *ub_open_related_file(const UbImage *image, const char *path) {
    return ub_elf_file_inflate(open_with_id(image, path, (BuildId){0}));
}

static UbElfFile *open_installed(const UbImage *image, BuildId id) {
    g_autoptr(GString) path = g_string_new(SYSTEM_FOLDER "/.build-id/");
    for (ssize_t i = 0; i < id.size; i++)
        g_string_append_printf(path, i == 0 ? "%02x/" : "%02x", ((const uint8_t *)id.bytes)[i]);
    return id.size > 1 ? open_with_id(image, g_string_append(path, ".debug")->str, id) : NULL;
}

/* libdw is not told the build id, with which it would ask the servers in DEBUGINFOD_URLS while the
 * program runs. A checksum of 0 is not checked. */
static char *follow_link(const UbImage *image, const char *root, const char *link, GElf_Word sum) {
    g_autofree char *folders = g_strconcat(":.debug:", root, SYSTEM_FOLDER, NULL);
    g_autofree char *path = g_strconcat(root, image->path, NULL);
    const Dwfl_Callbacks callbacks = {.debuginfo_path = &folders};
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_module(session, path, 0, 1);
    char *found = NULL;
    int descriptor =
        module ? dwfl_standard_find_debuginfo(module, NULL, path, 0, path, link, sum, &found) : -1;
    dwfl_end(session);
    if (descriptor >= 0)
        close(descriptor);
    return found;
}

void ub_note_missing_debug_file(UbImage *image, const char *name) {
    if (!image->missing_debug_file)
        image->missing_debug_file = g_string_chunk_insert(image->strings, name);
}

void ub_find_debug_file(UbImage *image) {
    if (image->has_sought_debug_file || image->relocatable)
        return;
    image->has_sought_debug_file = true;
    BuildId id = {0};
    id.size = dwelf_elf_gnu_build_id(image->file->elf, &id.bytes);
    image->debug_file = open_installed(image, id);
    GElf_Word sum = 0;
    const char *link = ub_elf_file_data(image->file, ".gnu_debuglink")
                           ? dwelf_elf_gnu_debuglink(image->file->elf, &sum)
                           : NULL;
    for (const char *root = image->root; root && link && !image->debug_file;
         root = *root ? "" : NULL) {
        /* The checksum takes long for a large file, so it only leads past a stale one. */
        g_autofree char *first = follow_link(image, root, link, id.size > 0 ? 0 : sum);
        image->debug_file = first ? open_with_id(image, first, id) : NULL;
        g_autofree char *checked =
            first && !image->debug_file ? follow_link(image, root, link, sum) : NULL;
        image->debug_file = checked ? open_with_id(image, checked, id) : image->debug_file;
    }
    if (link && !image->debug_file && !ub_elf_file_section(image->file, ".debug_info"))
        ub_note_missing_debug_file(image, link);
}

/* The section holds a path, and then the build id. */
static UbElfFile *open_shared_file(UbImage *image, const UbElfFile *referrer) {
    const Elf_Data *link = ub_elf_file_data(referrer, ".gnu_debugaltlink");
    const char *name = link ? link->d_buf : NULL;
    const char *end = name ? memchr(name, '\0', link->d_size) : NULL;
    if (!end)
        return NULL;
    BuildId id = {end + 1, name + link->d_size - (end + 1)};
    const char *path = bfd_get_filename(referrer->bfd);
    /* A relative name starts where the file lies, to which a build id is only a link. */
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *folder = g_path_get_dirname(real ? real : path);
    g_autofree char *beside = g_build_filename(g_path_is_absolute(name) ? "" : folder, name, NULL);
    UbElfFile *file = open_installed(image, id);
    file = file ? file : open_with_id(image, beside, id);
    if (!file)
        ub_note_missing_debug_file(image, name);
    return ub_elf_file_inflate(file);
}

const UbDebugFiles *ub_debug_files_of(UbImage *image) {
    UbDebugFiles *files = &image->debug_files;
    if (files->main)
        return files;
    bool is_inside = ub_elf_file_section(image->file, ".debug_info");
    if (!is_inside)
        ub_find_debug_file(image);
    const UbElfFile *found = is_inside || !image->debug_file ? image->file : image->debug_file;
    files->inflated = ub_elf_file_without_zstd(found);
    files->main = files->inflated ? files->inflated : found;
    files->shared = open_shared_file(image, found);
    g_autofree char *real = *image->root ? NULL : realpath(image->path, NULL);
    g_autofree char *package = g_strconcat(real ? real : image->path, ".dwp", NULL);
    files->package = ub_open_related_file(image, package);
    return files;
}

void ub_debug_files_clear(UbDebugFiles *files) {
    ub_elf_file_free(files->package);
    ub_elf_file_free(files->shared);
    ub_elf_file_free(files->inflated);
}

const char *ub_image_missing_debug_file(const UbImage *image) {
    return image->missing_debug_file;
}
