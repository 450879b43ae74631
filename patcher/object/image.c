/* Builds an image, step by step, and answers questions about its sections. */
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

void ub_image_drop_pages(const UbImage *image) {
    if (!image->relocatable)
        ub_elf_file_drop_pages(image->file);
    if (image->debug_file)
        ub_elf_file_drop_pages(image->debug_file);
}

static bool build(UbImage *image, GArray *marks, GError **error) {
    image->relocatable = !(image->file->bfd->flags & (EXEC_P | DYNAMIC));
    if (!check_not_only_lto(image, error) || !ub_read_symbol_table(image, error))
        return false;
    if (image->relocatable)
        ub_lay_out_object(image);
    list_sections(image);
    if (!check_no_overlap(image, error))
        return false;
    g_autoptr(GArray) definitions = ub_define_symbols(image, marks);
    if (image->relocatable && !ub_relocate_loaded_sections(image, definitions, error))
        return false;
    ub_find_routines(image, definitions);
    ub_image_drop_pages(image);
    return true;
}

UbImage *ub_image_open_marked(const char *path, const char *name, GArray *marks, GError **error) {
    g_autoptr(UbImage) image = g_new0(UbImage, 1);
    image->path = g_strdup(name);
    image->strings = g_string_chunk_new(4096);
    image->sections = g_array_new(false, false, sizeof(UbSection));
    image->symbols = g_array_new(false, false, sizeof(UbSymbol));
    image->objects = g_array_new(false, false, sizeof(UbSymbol));
    image->routines = g_array_new(false, false, sizeof(UbRoutine));
    image->parts = g_array_new(false, false, sizeof(UbRoutinePart));
    image->relocations = g_array_new(false, false, sizeof(UbPlacedRelocation));
    image->externals = g_array_new(false, false, sizeof(UbSymbol));
    image->file = ub_elf_file_open(path, name, error);
    return image->file && build(image, marks, error) ? g_steal_pointer(&image) : NULL;
}

UbImage *ub_image_open(const char *path, GError **error) {
    return ub_image_open_marked(path, path, NULL, error);
}

void ub_image_free(UbImage *image) {
    if (!image)
        return;
    ub_debug_info_free(image->debug_info);
    g_free(image->got);
    g_clear_pointer(&image->got_names, g_array_unref);
    g_array_unref(image->externals);
    g_array_unref(image->relocations);
    g_array_unref(image->parts);
    g_array_unref(image->routines);
    g_array_unref(image->objects);
    g_array_unref(image->symbols);
    g_array_unref(image->sections);
    g_free(image->table);
    g_string_chunk_free(image->strings);
    ub_elf_file_free(image->debug_file);
    ub_elf_file_free(image->file);
    g_free(image->path);
    g_free(image);
}

const char *ub_image_path(const UbImage *image) {
    return image->path;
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
