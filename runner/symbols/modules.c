#include "runner/symbols/modules.h"

#include <string.h>

#include "patcher/object/file_copy.h"
#include "runner/symbols/image_store.h"
#include "runner/symbols/loaded_image.h"
#include "runner/symbols/mapped_file.h"

/* A build id is checked at every use. Its file is too at this interval, as a status can take long
 * on a network, and only a file that was edited after linking keeps its id. */
enum { FILE_CHECK_INTERVAL = G_USEC_PER_SEC / 10 };

enum { COMPARED_AROUND_PC = 2048 };

typedef struct {
    UbModule module;
    uint64_t checked_in; /* that series of lookups; 0 until it has been identified */
    int64_t file_checked_at;
    UbRange build_id;
    char *link; /* what /proc/PID/map_files called it; may be NULL */
    char *path; /* that led to its file; NULL if none did */
    struct stat status;
    bool has_telling_status; /* every later write changes it */
    bool was_outdated;       /* its image, even after it was identified */
    bool is_by_headers;      /* the mapping does not say which part of which file it holds */
} Entry;

struct UbModules {
    GPtrArray *store;
    const char *const *source_map;
    GArray *all_mappings;
    GArray *mappings;   /* the executable ones */
    GPtrArray *entries; /* one for each of them */
    pid_t tid;
    uint64_t series;
};

static void free_entry(void *record) {
    Entry *entry = record;
    if (!entry)
        return;
    g_free(entry->link);
    g_free(entry->path);
    g_free(entry);
}

UbModules *ub_modules_new(GPtrArray *store, const char *const *source_map) {
    UbModules *modules = g_new(UbModules, 1);
    *modules =
        (UbModules){store, source_map, .mappings = g_array_new(false, false, sizeof(UbMapping)),
                    .entries = g_ptr_array_new_with_free_func(free_entry)};
    return modules;
}

void ub_modules_free(UbModules *modules) {
    if (!modules)
        return;
    g_clear_pointer(&modules->all_mappings, g_array_unref);
    g_array_unref(modules->mappings);
    g_ptr_array_unref(modules->entries);
    g_free(modules);
}

void ub_modules_begin(UbModules *modules, pid_t tid) {
    modules->tid = tid;
    modules->series++;
}

static Entry **slot_at(const UbModules *modules, uint64_t address) {
    const UbMapping *mapping = ub_mapping_at(modules->mappings, address);
    return mapping
               ? (Entry **)&modules->entries->pdata[mapping - (UbMapping *)modules->mappings->data]
               : NULL;
}

static void read_mappings(UbModules *modules) {
    g_clear_pointer(&modules->all_mappings, g_array_unref);
    const GArray *all = modules->all_mappings = ub_read_mappings(modules->tid);
    GArray *mappings = g_array_new(false, false, sizeof(UbMapping));
    GPtrArray *entries = g_ptr_array_new_with_free_func(free_entry);
    for (guint i = 0; i < all->len; i++) {
        const UbMapping *mapping = &g_array_index(all, UbMapping, i);
        if (!mapping->is_executable)
            continue;
        Entry **former = slot_at(modules, mapping->range.start);
        bool stays = former && *former && ub_is_same_mapping(&(*former)->module.mapping, mapping);
        Entry *entry = stays ? g_steal_pointer(former) : g_new0(Entry, 1);
        entry->module.mapping = *mapping;
        g_array_append_val(mappings, *mapping);
        g_ptr_array_add(entries, entry);
    }
    g_array_unref(modules->mappings);
    g_ptr_array_unref(modules->entries);
    modules->mappings = mappings;
    modules->entries = entries;
}

static UbLoadedImage as_loaded(const UbModules *modules, const UbModule *module) {
    return (UbLoadedImage){module->image, module->bias, modules->tid, modules->mappings};
}

/* Makes it the module's image, if the process has it there. */
static bool try_image(const UbModules *modules, Entry *entry, UbImage *image) {
    UbModule module = {entry->module.mapping, image, entry->module.bias};
    UbRange range = module.mapping.range;
    uint64_t address = range.start - module.bias;
    if (!entry->is_by_headers &&
        !ub_image_address_of_code(image, module.mapping.offset, range.end - range.start, &address))
        return false;
    module.bias = range.start - address;
    /* A process sees the present content of the very file that it has mapped. */
    bool is_mapped_file = entry->path && entry->status.st_ino == module.mapping.inode &&
                          ub_image_is_of_file(image, &entry->status);
    UbLoadedImage loaded = as_loaded(modules, &module);
    entry->build_id = ub_image_build_id(image);
    if (((!is_mapped_file || entry->build_id.end) && !ub_has_loaded_image(&loaded)) ||
        (entry->is_by_headers && !ub_has_loaded_code(&loaded, range)))
        return false;
    entry->module = module;
    return true;
}

/* Takes the image, which may be NULL. */
static bool try_new_image(const UbModules *modules, Entry *entry, UbImage *image) {
    g_autoptr(UbImage) opened = image;
    if (!opened || !try_image(modules, entry, opened))
        return false;
    entry->module.image = ub_image_store_add(modules->store, g_steal_pointer(&opened));
    return true;
}

static bool try_file(const UbModules *modules, Entry *entry, const char *path, const char *name) {
    struct stat status;
    if (!path || stat(path, &status) != 0)
        return false;
    UbImage *known = ub_image_store_find(modules->store, &status);
    if (known)
        return try_image(modules, entry, known);
    g_autofree char *former_name = ub_name_before_removal(name);
    g_autofree char *root = ub_foreign_root(modules->tid);
    const UbSurroundings surroundings = {root, modules->source_map};
    return try_new_image(modules, entry, ub_image_open_as(path, former_name, &surroundings, NULL));
}

static bool try_known_images(const UbModules *modules, Entry *entry) {
    for (guint i = 0; i < modules->store->len; i++)
        if (try_image(modules, entry, modules->store->pdata[i]))
            return true;
    return false;
}

/* Where the file has gone, the same content may have been seen before, or stand in its place. */
static bool identify_by_name(const UbModules *modules, Entry *entry) {
    const UbMapping *mapping = &entry->module.mapping;
    entry->link = ub_mapped_file_name(modules->tid, mapping);
    entry->path = ub_find_mapped_file(modules->tid, mapping, &entry->status);
    entry->has_telling_status = entry->path && !ub_is_file_time_current(&entry->status);
    g_autofree char *name = ub_name_before_removal(mapping->name);
    g_autofree char *in_place = g_strdup_printf("/proc/%d/root%s", modules->tid, name);
    return try_file(modules, entry, entry->path, mapping->name) ||
           try_known_images(modules, entry) ||
           (g_strcmp0(in_place, entry->path) != 0 && try_file(modules, entry, in_place, name));
}

/* The last that has a file, since data is remapped less often than code. */
static const UbMapping *find_file_mapping(const UbModules *modules, UbRange extent) {
    const UbMapping *found = NULL;
    for (guint i = 0; i < modules->all_mappings->len; i++) {
        const UbMapping *mapping = &g_array_index(modules->all_mappings, UbMapping, i);
        if (mapping->range.start >= extent.start && mapping->range.start < extent.end &&
            g_path_is_absolute(mapping->name) && !(found && g_str_has_suffix(mapping->name, ")")))
            found = mapping;
    }
    return found;
}

/* For code that was copied onto other pages, as onto huge ones, and for a file that nothing opens.
 */
static void identify_by_headers(const UbModules *modules, Entry *entry) {
    UbLoadedElf elf;
    const UbMapping *own = &entry->module.mapping;
    if (!ub_find_loaded_elf(modules->tid, modules->all_mappings, own, &elf))
        return;
    entry->is_by_headers = true;
    entry->module.bias = elf.bias;
    const UbMapping *other = find_file_mapping(modules, elf.extent);
    struct stat status;
    g_autofree char *path = other ? ub_find_mapped_file(modules->tid, other, &status) : NULL;
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", modules->tid);
    g_autofree char *program_name = g_file_read_link(program, NULL);
    if (try_known_images(modules, entry) || (path && try_file(modules, entry, path, other->name)) ||
        (program_name && try_file(modules, entry, program, program_name)) || !other ||
        other->inode != own->inode)
        return;
    g_autofree char *name = ub_name_before_removal(own->name);
    g_autofree char *root = ub_foreign_root(modules->tid);
    const UbSurroundings surroundings = {root, modules->source_map};
    try_new_image(modules, entry, ub_image_of_loaded_elf(&elf, name, &surroundings));
}

static void identify(const UbModules *modules, Entry *entry) {
    UbMapping mapping = entry->module.mapping;
    g_free(entry->link);
    g_free(entry->path);
    *entry = (Entry){{mapping, NULL, 0}, .file_checked_at = g_get_monotonic_time()};
    if (!g_path_is_absolute(mapping.name) || !identify_by_name(modules, entry))
        identify_by_headers(modules, entry);
    if (!entry->module.image)
        entry->build_id = (UbRange){0};
    entry->was_outdated = entry->module.image && ub_image_is_outdated(entry->module.image);
}

static bool has_same_code_around(const UbModules *modules, const UbModule *module, uint64_t pc) {
    uint64_t address = pc - module->bias;
    const UbSection *section = ub_image_section_at(module->image, address);
    UbLoadedImage loaded = as_loaded(modules, module);
    return !section || !section->executable ||
           ub_has_loaded_bytes(
               &loaded, (UbRange){address - MIN(address - section->range.start, COMPARED_AROUND_PC),
                                  MIN(address + COMPARED_AROUND_PC, section->range.end)});
}

static bool has_same_file(const UbModules *modules, const Entry *entry) {
    g_autofree char *link = ub_mapped_file_name(modules->tid, &entry->module.mapping);
    struct stat status;
    return g_strcmp0(link, entry->link) == 0 &&
           (!entry->path || (entry->has_telling_status && stat(entry->path, &status) == 0 &&
                             ub_is_same_file_version(&status, &entry->status)));
}

static bool is_unchanged(const UbModules *modules, Entry *entry, uint64_t pc) {
    const UbModule *module = &entry->module;
    int64_t now = g_get_monotonic_time();
    bool is_due = now - entry->file_checked_at >= FILE_CHECK_INTERVAL;
    if (entry->is_by_headers && module->image)
        return has_same_code_around(modules, module, pc);
    if (!g_path_is_absolute(module->mapping.name))
        return !is_due || *module->mapping.name == '[';
    /* The image may have lost another copy of this module's file. */
    if (module->image && ub_image_is_outdated(module->image) && !entry->was_outdated)
        return false;
    if (entry->build_id.end) {
        UbLoadedImage loaded = as_loaded(modules, module);
        if (!ub_has_loaded_bytes(&loaded, entry->build_id))
            return false;
        if (!is_due)
            return true;
    } else if (!entry->path || !entry->link) {
        /* Nothing tells this file from the next of its name. */
        if (module->image ? !has_same_code_around(modules, module, pc) : is_due)
            return false;
    }
    if (is_due)
        entry->file_checked_at = now;
    return has_same_file(modules, entry);
}

static bool is_valid(const UbModules *modules, Entry *entry, uint64_t pc) {
    return entry->checked_in == modules->series ||
           (entry->checked_in > 0 && is_unchanged(modules, entry, pc));
}

const UbModule *ub_module_at(UbModules *modules, uint64_t pc) {
    Entry **slot = slot_at(modules, pc);
    if (!slot || !is_valid(modules, *slot, pc)) {
        read_mappings(modules);
        slot = slot_at(modules, pc);
        if (!slot)
            return NULL;
        identify(modules, *slot);
    }
    (*slot)->checked_in = modules->series;
    return &(*slot)->module;
}

GArray *ub_modules_open_all(UbModules *modules) {
    GArray *opened = g_array_new(false, false, sizeof(UbModule));
    read_mappings(modules);
    for (guint i = 0; i < modules->entries->len; i++) {
        Entry *entry = modules->entries->pdata[i];
        if (!is_valid(modules, entry, entry->module.mapping.range.start))
            identify(modules, entry);
        entry->checked_in = modules->series;
        g_array_append_vals(opened, &entry->module, entry->module.image != NULL);
    }
    return opened;
}
