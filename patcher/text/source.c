/* Marks pieces of the text with labels, assembles it, and follows the pieces whose marks
 * came through. So the assembler, not we, decides what conditionals and macros do. */
#include "ubound/source.h"

#include <string.h>

#include "patcher/object/marks.h"
#include "patcher/object/sorted.h"
#include "patcher/text/assembler.h"
#include "patcher/text/foreign.h"
#include "patcher/text/linker.h"
#include "patcher/text/marking.h"
#include "patcher/text/reading.h"
#include "patcher/text/sections.h"
#include "ubound/heap.h"
#include "ubound/target.h"
#include "ubound/threads.h"

enum { SPARE_CODE_MIB = 2 };

typedef struct {
    uint64_t address;
    UbStatement *statement;
} Start;

struct UbSource {
    char *path, *folder;
    GString *bytes, *text;
    size_t end;
    UbImage *image;
    UbStatement *statements;
    guint statement_count;
    GArray *starts; /* Start, by address; a search in these misses the cache less */
    GStringChunk *strings;
    GArray *pieces;
    guint first_mark;
    int index; /* among the files */
    UbMemoryFile object;
    GHashTable *owners; /* only among several files: the index of the file, plus 1, by UbSection */
};

/* GNU as does not know this directive, which ends clang's output. */
static bool needs_clang(const char *text) {
    return strstr(text, "\t.addrsig") != NULL;
}

static bool was_written_by_llvm(const char *text) {
    return needs_clang(text) || strstr(text, " -- Begin function") ||
           strstr(text, "\"rustc version ");
}

static void prepare_thread(void *source, int thread, G_GNUC_UNUSED int part) {
    size_t heap_for_byte = thread == 0 ? 16 : 8;
    ub_target->prepare();
    ub_touch_heap(heap_for_byte * ((const UbSource *)source)->text->len);
}

static UbAssemblyOutcome try_assembler(UbSource *source, UbAssembler assembler, GArray *marks,
                                       GError **error) {
    UbAssemblyOptions options = {assembler, source->text->len, source->path, source->folder,
                                 &source->object};
    g_autoptr(UbAssembly) assembly = ub_assembly_start(&options, error);
    if (!assembly)
        return UB_ASSEMBLER_MISSING;
    UbMarker marker = {assembly, source->text, source->first_mark};
    if (!source->pieces)
        source->pieces = ub_split_with_includes(source->text->str, source->folder,
                                                &(UbSplitListener){ub_feed_with_marks, &marker});
    ub_feed_with_marks(&marker, source->pieces, SIZE_MAX);

    /* These take no time by the clock, while the assembler is at work. */
    if (!ub_check_is_64_bit(source->path, source->text->str, source->pieces, error))
        return UB_ASSEMBLER_FAILED;
    g_array_set_size(g_array_set_size(marks, source->first_mark),
                     source->first_mark + source->pieces->len);
    g_clear_pointer(&source->image, ub_image_free);
    int threads = ub_threads_for((int)source->pieces->len, UB_PIECES_FOR_THREAD);
    prepare_thread(source, 0, 0); /* first, so that its core is then free for the others */
    ub_share_parts(threads, threads, prepare_thread, source);
    return ub_assembly_finish(assembly, marks, &source->image, error);
}

/* Tries the likelier assembler, then the other. If both refuse, the one that the text was written
 * for is heard. */
static bool assemble(UbSource *source, GArray *marks, GError **error) {
    const char *text = source->text->str;
    UbAssembler first = needs_clang(text) ? UB_CLANG : UB_GNU_AS;
    g_autoptr(GError) cause = NULL;
    UbAssemblyOutcome outcome = try_assembler(source, first, marks, &cause);
    if (outcome == UB_ASSEMBLER_REJECTED || outcome == UB_ASSEMBLER_MISSING) {
        g_autoptr(GError) second_cause = NULL;
        UbAssemblyOutcome second =
            try_assembler(source, first == UB_CLANG ? UB_GNU_AS : UB_CLANG, marks, &second_cause);
        if (second == UB_ASSEMBLED)
            return true;
        const char *complaint = ub_foreign_text_complaint(text);
        if (complaint)
            return ub_fail(error, UB_ERROR_INPUT, "%s %s", source->path, complaint);
        if ((first == UB_GNU_AS && was_written_by_llvm(text)) ||
            (outcome == UB_ASSEMBLER_MISSING && second == UB_ASSEMBLER_FAILED)) {
            g_propagate_error(error, g_steal_pointer(&second_cause));
            return false;
        }
    }
    if (outcome != UB_ASSEMBLED)
        g_propagate_error(error, g_steal_pointer(&cause));
    return outcome == UB_ASSEMBLED;
}

/* The analysis needs memory for every instruction, and a short .rept or .skip can make millions. */
static bool check_code_size(const UbSource *source, GError **error) {
    const GArray *routines = ub_image_routines(source->image);
    uint64_t size = 0;
    for (unsigned i = 0; i < routines->len; i++) {
        const UbRoutine *routine = &g_array_index(routines, UbRoutine, i);
        size += routine->body.end - routine->body.start + routine->cold.end - routine->cold.start;
    }
    size_t limit_mib = SPARE_CODE_MIB + (source->text->len >> 20);
    return size <= limit_mib << 20 ||
           ub_fail(error, UB_ERROR_INPUT, "%s: assembling it passed the code limit of %zu MiB",
                   source->path, limit_mib);
}

/* A piece ends at the next mark, unless it left its section. */
static uint64_t end_of_piece(const uint64_t *marks, unsigned count, unsigned index,
                             const UbSection *section) {
    uint64_t start = marks[index];
    for (unsigned i = index + 1; i < count; i++) {
        uint64_t next = marks[i];
        if (next != UB_MARK_NOT_ASSEMBLED)
            return next >= start && next <= section->range.end ? next : section->range.end;
    }
    return section->range.end;
}

static const char *follow_architecture(UbSource *source, const UbPiece *piece, const char *before) {
    if (piece->kind != UB_PIECE_ARCHITECTURE && piece->kind != UB_PIECE_EXTENSION)
        return before;
    g_autofree char *line = g_strdup_printf("\t%.*s\n", (int)(piece->end - piece->start),
                                            source->text->str + piece->start);
    if (piece->kind == UB_PIECE_ARCHITECTURE || !before)
        return g_string_chunk_insert_const(source->strings, line);
    g_autofree char *lines = g_strconcat(before, strstr(before, line) ? "" : line, NULL);
    return g_string_chunk_insert_const(source->strings, lines);
}

static void list_statements(UbSource *source, const GArray *all_marks) {
    const GArray *pieces = source->pieces;
    const uint64_t *marks = &g_array_index(all_marks, uint64_t, source->first_mark);
    source->statements = g_renew(UbStatement, source->statements, pieces->len);
    source->statement_count = 0;
    const UbSection *section = NULL;
    g_autoptr(UbSectionTracker) tracker = ub_section_tracker_new(source->strings);
    UbModes modes = {UB_DIALECT_ATT, UB_UNWIND_OFF};
    const char *architecture = NULL;
    source->end = g_array_index(pieces, UbPiece, pieces->len - 1).start;
    for (unsigned i = 0; i < pieces->len; i++) {
        const UbPiece *piece = &g_array_index(pieces, UbPiece, i);
        uint64_t address = marks[i];
        if (address == UB_MARK_NOT_ASSEMBLED)
            continue;
        if (!piece->follows_on || !section || address >= section->range.end)
            section = ub_image_section_at(source->image, address);
        if (section && piece->kind < UB_PIECE_MODE) {
            UbStatement *statement = &source->statements[source->statement_count];
            *statement = (UbStatement){
                .kind = (UbStatementKind)piece->kind,
                .start = piece->start,
                .end = piece->end,
                .line = piece->line,
                .syntax = modes.dialect == UB_DIALECT_ATT ? UB_SYNTAX_ATT : UB_SYNTAX_INTEL,
                .prefixed_intel = modes.dialect == UB_DIALECT_INTEL_PREFIXED,
                .has_unwind_info = modes.unwind == UB_UNWIND_ON,
                .section = ub_section_tracker_directive(tracker, section->name),
                .architecture = architecture,
                .range = {address, end_of_piece(marks, pieces->len, i, section)},
            };
            source->statement_count += statement->range.end > address;
        }
        if (piece->kind == UB_PIECE_END)
            source->end = piece->start;
        ub_modes_update(&modes, piece->modes);
        architecture = follow_architecture(source, piece, architecture);
        ub_section_tracker_follow(tracker, source->text->str, piece);
    }
}

static void index_statements(UbSource *source) {
    guint count = source->statement_count;
    g_clear_pointer(&source->starts, g_array_unref);
    source->starts = g_array_set_size(g_array_new(false, false, sizeof(Start)), count);
    Start *starts = (Start *)source->starts->data;
    for (guint i = 0; i < count; i++)
        starts[i] = (Start){source->statements[i].range.start, &source->statements[i]};
    ub_sort_by_address(source->starts, UB_BY_FIRST_FIELD);
    /* A macro that left its section was given all the rest of it. */
    for (guint i = 1; i < count; i++)
        starts[i - 1].statement->range.end =
            MIN(starts[i - 1].statement->range.end, starts[i].address);
}

static void find_statements(UbSource *source, const GArray *marks) {
    list_statements(source, marks);
    index_statements(source);
}

static bool fill_in_marks(const UbSource *source, GArray *marks) {
    return ub_fill_in_marks(source->image, source->pieces,
                            &g_array_index(marks, uint64_t, source->first_mark));
}

static bool read_bytes(UbSource *source, GArray *marks, GError **error) {
    source->text = ub_without_nuls(source->bytes);
    if (!assemble(source, marks, error))
        return false;
    if (fill_in_marks(source, marks))
        return true;
    for (guint i = 0; i < source->pieces->len; i++)
        g_array_index(source->pieces, UbPiece, i).follows_on = false;
    return assemble(source, marks, error);
}

/* On the first line, so that the others keep their numbers. */
static bool read_as_intel(UbSource *source, GArray *marks) {
    if (!ub_lacks_intel_directive(source->text->str))
        return false;
    g_string_free(source->text, true);
    g_clear_pointer(&source->pieces, g_array_unref);
    g_string_prepend(source->bytes, ".intel_syntax noprefix; ");
    return read_bytes(source, marks, NULL);
}

static bool select_target(const UbSource *source, GError **error) {
    const UbTarget *target = ub_target_of_text(source->bytes);
    if (source->first_mark == 0)
        ub_target = target ? target : &ub_x86_64;
    return !target || target == ub_target ||
           ub_fail(error, UB_ERROR_INPUT, "%s is %s assembly, but the first file is for %s",
                   source->path, target->name, ub_target->name);
}

/* Adds its marks to those of earlier files. */
static UbSource *open_source(const char *path, GArray *marks, GError **error) {
    g_autoptr(UbSource) source = g_new0(UbSource, 1);
    bool is_piped = ub_is_standard_input(path);
    source->path = g_strdup(is_piped ? "standard input" : path);
    source->folder = is_piped ? g_strdup(".") : g_path_get_dirname(path);
    source->strings = g_string_chunk_new(4096);
    source->first_mark = marks->len;
    source->object.descriptor = -1;
    source->bytes =
        is_piped ? ub_read_standard_input(source->path, error) : ub_read_assembly(path, error);
    if (!source->bytes || !select_target(source, error))
        return NULL;
    g_autoptr(GError) cause = NULL;
    if (!read_bytes(source, marks, &cause) && !read_as_intel(source, marks)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    if (!check_code_size(source, error))
        return NULL;
    find_statements(source, marks);
    return g_steal_pointer(&source);
}

UbSource *ub_source_open(const char *path, GError **error) {
    g_autoptr(GArray) marks = g_array_new(false, true, sizeof(uint64_t));
    return open_source(path, marks, error);
}

static bool join_others(const GPtrArray *sources, const GPtrArray *objects, guint index,
                        GArray *marks, GError **error) {
    UbSource *source = sources->pdata[index];
    memset(marks->data, 0, marks->len * sizeof(uint64_t));
    ub_image_free(source->image);
    source->image = ub_link_objects(objects, index, source->path, marks, error);
    if (!source->image)
        return false;
    fill_in_marks(source, marks);
    find_statements(source, marks);
    source->index = (int)index;
    source->owners = g_hash_table_new(NULL, NULL);
    for (guint other = 0; other < sources->len; other++) {
        const UbSource *owner = sources->pdata[other];
        for (guint i = owner->first_mark; i < owner->first_mark + owner->pieces->len; i++)
            g_hash_table_insert(
                source->owners,
                (void *)ub_image_section_at(source->image, g_array_index(marks, uint64_t, i)),
                GUINT_TO_POINTER(other + 1));
    }
    g_hash_table_remove(source->owners, NULL);
    return true;
}

GPtrArray *ub_sources_open(const char *const *paths, GError **error) {
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func((GDestroyNotify)ub_source_free);
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    g_autoptr(GArray) marks = g_array_new(false, true, sizeof(uint64_t));
    for (; *paths; paths++) {
        UbSource *source = open_source(*paths, marks, error);
        if (!source)
            return NULL;
        g_ptr_array_add(sources, source);
        g_ptr_array_add(objects, &source->object);
    }
    for (guint i = 0; sources->len > 1 && i < sources->len; i++)
        if (!join_others(sources, objects, i, marks, error))
            return NULL;
    return g_steal_pointer(&sources);
}

int ub_source_owner(const UbSource *source, uint64_t address) {
    return source->owners ? GPOINTER_TO_INT(g_hash_table_lookup(
                                source->owners, ub_image_section_at(source->image, address))) -
                                1
                          : 0;
}

bool ub_source_has_code(const UbSource *source, uint64_t address) {
    return ub_source_owner(source, address) == source->index;
}

void ub_source_free(UbSource *source) {
    if (!source)
        return;
    ub_image_free(source->image);
    g_string_chunk_free(source->strings);
    g_clear_pointer(&source->starts, g_array_unref);
    g_free(source->statements);
    if (source->bytes)
        g_string_free(source->bytes, true);
    if (source->text)
        g_string_free(source->text, true);
    g_clear_pointer(&source->pieces, g_array_unref);
    ub_memory_file_close(&source->object);
    g_clear_pointer(&source->owners, g_hash_table_unref);
    g_free(source->folder);
    g_free(source->path);
    g_free(source);
}

const char *ub_source_path(const UbSource *source) {
    return source->path;
}

const char *ub_source_text(const UbSource *source) {
    return source->text->str;
}

const GString *ub_source_bytes(const UbSource *source) {
    return source->bytes;
}

UbImage *ub_source_image(const UbSource *source) {
    return source->image;
}

size_t ub_source_end(const UbSource *source) {
    return source->end;
}

const UbStatement *ub_source_statement_at(const UbSource *source, uint64_t address) {
    const Start *start = ub_last_up_to(source->starts, UB_BY_FIRST_FIELD, address);
    return start && address < start->statement->range.end ? start->statement : NULL;
}
