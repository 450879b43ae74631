/* Builds an image, step by step, and answers questions about its sections. */
#include <elfutils/libdwelf.h>
#include <string.h>

#include "patcher/object/marks.h"
#include "patcher/object/object.h"

static bool is_constant(const asection *section) {
    return (section->flags & SEC_READONLY) || g_str_has_prefix(section->name, ".data.rel.ro") ||
           strcmp(section->name, ".got") == 0;
}

static void list_sections(UbImage *image) {
    for (const asection *section = image->file->bfd->sections; section; section = section->next) {
        const uint8_t *bytes = ub_elf_file_bytes(image->file, section);
        /* A linker lets .tbss overlap what follows it. */
        bool overlaps = !image->relocatable && (section->flags & SEC_THREAD_LOCAL) && !bytes;
        if (!(section->flags & SEC_ALLOC) || overlaps ||
            section->vma + section->size <= section->vma)
            continue;
        UbSection loaded = {
            .name = section->name,
            .range = {section->vma, section->vma + section->size},
            .bytes = bytes,
            .executable = bytes && (section->flags & SEC_CODE),
            .constant = is_constant(section),
        };
        g_array_append_val(image->sections, loaded);
    }
    ub_sort_by_address(image->sections, UB_BY_SECTION);
}

static bool check_no_overlap(const UbImage *image, GError **error) {
    for (unsigned i = 1; i < image->sections->len; i++) {
        const UbSection *section = &g_array_index(image->sections, UbSection, i);
        if (section->range.start < section[-1].range.end)
            return ub_fail_corrupt(error, image->path, "its sections overlap");
    }
    return true;
}

static bool check_not_only_lto(const UbImage *image, GError **error) {
    bool has_lto = false;
    for (const asection *section = image->file->bfd->sections; section; section = section->next) {
        if ((section->flags & SEC_CODE) && section->size > 0)
            return true;
        has_lto = has_lto || g_str_has_prefix(section->name, ".gnu.lto_");
    }
    return !has_lto || ub_fail(error, UB_ERROR_INPUT,
                               "%s was compiled with -flto and holds no machine code; compile "
                               "with -fno-lto, or give the linked program",
                               image->path);
}

static bool build(UbImage *image, GArray *marks, GError **error) {
    image->relocatable = !(image->file->bfd->flags & (EXEC_P | DYNAMIC));
    /* Its debug sections are relocated in place. */
    if (image->relocatable)
        image->file = ub_elf_file_inflate(image->file);
    if (!check_not_only_lto(image, error) || !ub_read_symbol_table(image, error))
        return false;
    if (image->relocatable)
        ub_lay_out_object(image);
    list_sections(image);
    if (!check_no_overlap(image, error))
        return false;
    if (!image->relocatable)
        return !ub_image_is_outdated(image) ||
               ub_fail(error, UB_ERROR_INPUT, "%s changed while it was being read", image->path);
    g_autoptr(GArray) definitions = ub_define_symbols(image, marks);
    if (!ub_relocate_loaded_sections(image, definitions, error))
        return false;
    ub_find_routines(image, definitions);
    return true;
}

static UbImage *open_image(const char *path, const char *name, const UbSurroundings *surroundings,
                           GArray *marks, GError **error) {
    g_autoptr(UbImage) image = g_new0(UbImage, 1);
    image->path = g_strdup(name);
    image->root = g_strdup(surroundings->root ? surroundings->root : "");
    image->source_map = g_strdupv((char **)surroundings->source_map);
    image->strings = g_string_chunk_new(4096);
    image->sections = g_array_new(false, false, sizeof(UbSection));
    image->found_routines = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    image->found_parts = g_array_new(false, false, sizeof(UbRoutinePart));
    image->relocations = g_array_new(false, false, sizeof(UbPlacedRelocation));
    image->externals = g_array_new(false, false, sizeof(UbSymbol));
    image->findings = g_hash_table_new(NULL, NULL);
    image->file = ub_elf_file_open(path, name, error);
    if (!image->file || !build(image, marks, error))
        return NULL;
    /* Another root may go with its process. */
    if (*image->root)
        ub_debug_files_of(image);
    return g_steal_pointer(&image);
}

UbImage *ub_image_open_marked(const char *path, const char *name, GArray *marks, GError **error) {
    return open_image(path, name, &(UbSurroundings){0}, marks, error);
}

UbImage *ub_image_open(const char *path, GError **error) {
    return ub_image_open_marked(path, path, NULL, error);
}

UbImage *ub_image_open_as(const char *path, const char *name, const UbSurroundings *surroundings,
                          GError **error) {
    return open_image(path, name, surroundings, NULL, error);
}

void ub_image_free(UbImage *image) {
    if (!image)
        return;
    ub_debug_info_free(image->debug_info);
    if (image->debug_frames)
        ub_unwind_table_clear(image->debug_frames);
    g_free(image->debug_frames);
    g_hash_table_unref(image->findings);
    g_free(image->got);
    g_clear_pointer(&image->got_entries, g_array_unref);
    g_clear_pointer(&image->got_names, g_array_unref);
    g_array_unref(image->externals);
    g_array_unref(image->relocations);
    g_array_unref(image->found_parts);
    g_ptr_array_unref(image->found_routines);
    g_clear_pointer(&image->parts, g_array_unref);
    g_clear_pointer(&image->routines, g_array_unref);
    g_clear_pointer(&image->objects, g_array_unref);
    g_clear_pointer(&image->symbols, g_array_unref);
    g_clear_pointer(&image->unwind_index.entries, g_array_unref);
    g_clear_pointer(&image->symbol_table.unit_starts, g_array_unref);
    ub_symbol_index_free(image->symbol_index);
    g_array_unref(image->sections);
    g_free(image->table);
    g_string_chunk_free(image->strings);
    ub_debug_files_clear(&image->debug_files);
    ub_elf_file_free(image->debug_file);
    ub_elf_file_free(image->file);
    g_clear_pointer(&image->sources, g_hash_table_unref);
    g_strfreev(image->source_map);
    g_free(image->root);
    g_free(image->path);
    g_free(image);
}

UbImage *ub_image_reopen(const UbImage *image) {
    const UbSurroundings surroundings = {image->root, (const char *const *)image->source_map};
    g_autoptr(UbImage) other = ub_image_open_as(image->path, image->path, &surroundings, NULL);
    struct stat status;
    return other && stat(image->path, &status) == 0 && ub_image_is_of_file(image, &status) &&
                   ub_image_is_of_file(other, &status)
               ? g_steal_pointer(&other)
               : NULL;
}

void ub_image_prepare_for_threads(UbImage *image) {
    ub_elf_file_read_all(image->file);
    ub_data_objects(image);
}

GHashTable *ub_image_findings(UbImage *image) {
    return image->findings;
}

const char *ub_image_path(const UbImage *image) {
    return image->path;
}

bool ub_image_is_of_file(const UbImage *image, const struct stat *status) {
    return ub_file_copy_is_of(image->file->copy, status);
}

bool ub_image_merge(UbImage *image, UbImage *opened) {
    /* A build id has been read, and speaks for the rest. */
    return ub_file_copy_merge(image->file->copy, opened->file->copy,
                              ub_image_build_id(image).end == 0);
}

bool ub_image_is_outdated(const UbImage *image) {
    return ub_file_copy_is_outdated(image->file->copy);
}

const uint8_t *ub_image_bytes(const UbImage *image, uint64_t address, uint64_t size) {
    const UbSection *section = ub_image_section_at(image, address);
    if (!section || !section->bytes || size > section->range.end - address)
        return NULL;
    const uint8_t *bytes = section->bytes + (address - section->range.start);
    return ub_elf_file_read(image->file, bytes, size) ? bytes : NULL;
}

bool ub_image_has_code(const UbImage *image, const UbRoutine *routine) {
    UbRange body = routine->body, cold = routine->cold;
    return ub_image_bytes(image, body.start, body.end - body.start) &&
           (!cold.end || ub_image_bytes(image, cold.start, cold.end - cold.start));
}

UbRange ub_image_build_id(const UbImage *image) {
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(image->file->elf, &id);
    uint64_t address;
    if (size > 0 &&
        ub_image_address_of_offset(
            image, (uintptr_t)id - (uintptr_t)ub_file_copy_bytes(image->file->copy), &address) &&
        ub_image_bytes(image, address, (uint64_t)size))
        return (UbRange){address, address + (uint64_t)size};
    return (UbRange){0};
}

const GArray *ub_image_sections(const UbImage *image) {
    return image->sections;
}

const UbSection *ub_image_section_at(const UbImage *image, uint64_t address) {
    return ub_find_range(image->sections, UB_BY_SECTION, address);
}

bool ub_image_has_section(const UbImage *image, const char *name) {
    return bfd_get_section_by_name(image->file->bfd, name) != NULL;
}

uint64_t ub_image_listed_address(const UbImage *image, uint64_t address) {
    const UbSection *section = image->relocatable ? ub_image_section_at(image, address) : NULL;
    return section ? address - section->range.start : address;
}

bool ub_image_address_of_offset(const UbImage *image, uint64_t offset, uint64_t *address) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(image->file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset >= segment.p_offset &&
            offset - segment.p_offset < segment.p_filesz) {
            *address = segment.p_vaddr + (offset - segment.p_offset);
            return true;
        }
    }
    return false;
}

bool ub_image_address_of_code(const UbImage *image, uint64_t offset, uint64_t size,
                              uint64_t *address) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(image->file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
            offset < segment.p_offset + segment.p_filesz && segment.p_offset < offset + size) {
            *address = segment.p_vaddr + (offset - segment.p_offset);
            return true;
        }
    }
    return false;
}
