/* Fills a listing. As in `ubound patch`, the outermost loop that can have a twin takes the loops
 * inside it along, so their references are shown with the roles that they have in that nest. */
#include "runner/report/listing.h"

#include <math.h>

#include "patcher/text/fragments.h"
#include "patcher/twin/nest_finder.h"
#include "patcher/twin/patchability.h"
#include "ubound/array_names.h"
#include "ubound/selection.h"
#include "ubound/target.h"
#include "ubound/threads.h"

typedef struct {
    UbListing *listing;
    UbImage *image, *own_image;
    GStringChunk *strings;
    struct Part *part; /* that it is filling */
    const UbSource *source;
    UbCallees *callees;
} Lister;

/* Of the listing, for some routines in a row. */
typedef struct Part {
    GArray *loops;
    GPtrArray *incomplete;
    GArray *fragments; /* uint64_t: the starts of routines that were read as a part of another */
    int function_count;
} Part;

typedef struct {
    UbListing *listing;    /* with a Lister for each thread, which has an image of its own */
    const GArray *indices; /* of the routines */
    Part *parts;
} Work;

enum { ROUTINES_IN_PART = 64, PARTS_FOR_THREAD = 16 };

/* Takes over the text. */
static const char *keep(const Lister *lister, char *text) {
    const char *kept = text ? g_string_chunk_insert_const(lister->strings, text) : NULL;
    g_free(text);
    return kept;
}

static UbListedPlace place_of(const Lister *lister, const UbInstruction *instruction) {
    const UbStatement *statement =
        lister->source ? ub_source_statement_at(lister->source, instruction->address) : NULL;
    return (UbListedPlace){ub_image_listed_address(lister->image, instruction->address),
                           statement ? statement->line : 0};
}

/* The user's own words, prefixes included; NULL if it came from a macro or from data. */
static char *written_text(const Lister *lister, const UbInstruction *instruction) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint64_t at = instruction->address; at < ub_instruction_end(instruction);) {
        const UbStatement *statement = ub_source_statement_at(lister->source, at);
        if (!statement || statement->kind != UB_STATEMENT_INSTRUCTION)
            return NULL;
        g_string_append_printf(text, " %.*s", (int)(statement->end - statement->start),
                               ub_source_text(lister->source) + statement->start);
        at = statement->range.end;
    }
    return g_strdelimit(g_strdup(text->str), "\t", ' ');
}

static char *text_of(const Lister *lister, const UbInstruction *instruction) {
    char *written = lister->source ? written_text(lister, instruction) : NULL;
    return g_strstrip(written ? written : ub_target->instruction_text(instruction));
}

static char *variable_of(const Lister *lister, const UbInstruction *instruction) {
    if (!ub_has_trait(instruction, UB_TRAIT_PC_RELATIVE))
        return NULL;
    const UbSymbol *object =
        ub_image_object_at(lister->image, (uint64_t)instruction->memory.displacement);
    if (object)
        return ub_demangle(object->name);
    for (uint64_t at = instruction->address; at < ub_instruction_end(instruction); at++) {
        const UbRelocation *relocation = ub_image_relocation_at(lister->image, at);
        if (relocation && relocation->symbol)
            return ub_demangle(relocation->symbol);
    }
    return NULL;
}

static const char *access_of(const UbInstruction *instruction) {
    if (ub_has_trait(instruction, UB_TRAIT_PREFETCHES))
        return "prefetch";
    if (ub_has_trait(instruction, UB_TRAIT_STORES))
        return ub_has_trait(instruction, UB_TRAIT_LOADS) ? "update" : "store";
    return ub_has_trait(instruction, UB_TRAIT_LOADS) ? "load" : "other";
}

/* A nest's function may have copies of its callees, and then other numbers. */
static const UbLoop *own_loop_at(const UbNest *nest, int instruction) {
    return ub_function_loop_at(nest->own_function,
                               ub_whole_instruction(nest->function, instruction)->address);
}

static UbListedReference describe_reference(const Lister *lister, const UbNest *nest,
                                            const UbReference *reference) {
    const UbInstruction *instruction =
        ub_written_instruction(nest->function, reference->instruction);
    UbListedReference listed = {
        .place = place_of(lister, instruction),
        .text = keep(lister, text_of(lister, instruction)),
        .variable = keep(lister, variable_of(lister, instruction)),
        .array = reference->role == UB_ROLE_SCALAR
                     ? NULL
                     : keep(lister, ub_array_name(nest->own_function,
                                                  ub_function_instruction_at(
                                                      nest->own_function, instruction->address))),
        .access = access_of(instruction),
        .width = ub_least_width(instruction),
        .role = reference->role,
        .pin_reason = reference->role == UB_ROLE_PINNED ? ub_pin_reason(reference->pin) : NULL,
        .stride_kind = reference->stride_kind,
        .stride = reference->stride,
        .stride_loop =
            reference->loop
                ? own_loop_at(nest, nest->function->blocks[reference->loop->header].last)->number
                : 0,
        .is_fed = reference->feeder != UB_NONE,
    };
    if (listed.is_fed) {
        const UbReference *feeder = &nest->references[reference->feeder];
        listed.feeder =
            place_of(lister, ub_written_instruction(nest->function, feeder->instruction));
        listed.distance = reference->distance;
    }
    return listed;
}

static UbListedLoop describe_loop(const Lister *lister, const UbFunction *function,
                                  const UbLoop *loop) {
    UbListedLoop listed = {
        .symbol = function->routine->name,
        .function = keep(lister, ub_demangle(function->routine->name)),
        .number = loop->number,
        .depth = loop->depth,
        .parent = loop->parent ? loop->parent->number : 0,
        .header = place_of(lister, &function->instructions[function->blocks[loop->header].first]),
        .source = ub_loop_place(function, loop),
        .instruction_count = loop->instruction_count,
        .balance = {.balance = NAN, .jam_factor = 1, .balance_after_jam = NAN},
        .references = g_array_new(false, false, sizeof(UbListedReference)),
    };
    if (ub_loop_is_innermost(loop))
        listed.balance = ub_loop_balance(function, loop, lister->listing->machine_balance);
    if (!listed.source.file && listed.header.assembly_line > 0) {
        listed.source.file = lister->listing->path;
        listed.source.line = listed.header.assembly_line;
    }
    return listed;
}

/* `listed` starts with the nest's own loop, and goes on to the one numbered `last`. */
static void add_references(const Lister *lister, const UbNest *nest, UbListedLoop *listed,
                           int last) {
    for (int b = 0; b < nest->loop->blocks.count; b++) {
        const UbBlock *block = &nest->function->blocks[nest->loop->blocks.items[b]];
        for (int i = block->first; i <= block->last; i++) {
            const UbReference *reference = ub_nest_reference(nest, i);
            const UbLoop *loop =
                reference && ub_written_instruction(nest->function, i)->access_width
                    ? own_loop_at(nest, i)
                    : NULL;
            if (!loop || loop->number > last)
                continue;
            UbListedReference described = describe_reference(lister, nest, reference);
            g_array_append_val(listed[loop->number - listed->number].references, described);
        }
    }
}

/* Lists the loop and, unless it is refused, those inside it. Returns the last one's number. */
static int list_nest(const Lister *lister, UbNestFinder *finder, const UbFunction *function,
                     const UbLoop *loop) {
    char *reason = NULL;
    g_autoptr(UbNest) nest = ub_find_nest(finder, loop, UB_MODE_BESIDE);
    UbPatchability patchability = ub_twin_patchability(nest, &reason);
    const char *kept_reason = keep(lister, reason);
    bool has_twin = patchability == UB_PATCH_TWIN;
    bool partial = has_twin && ub_nest_first_pinned(nest);
    int last = patchability == UB_PATCH_REFUSED ? loop->number : loop->last_descendant;
    GArray *loops = lister->part->loops;
    unsigned first = loops->len;
    for (int i = 0; i <= last - loop->number; i++) {
        UbListedLoop listed = describe_loop(lister, function, loop + i);
        listed.patchability = patchability;
        listed.reason = kept_reason;
        listed.twin = has_twin ? loop->number : 0;
        listed.partial = partial;
        g_array_append_val(loops, listed);
    }
    add_references(lister, nest, &g_array_index(loops, UbListedLoop, first), last);
    return last;
}

static void list_routine(const Lister *lister, const UbRoutine *routine) {
    if (!ub_image_has_code(lister->image, routine))
        return;
    g_autoptr(UbFunction) function = ub_function_analyze(lister->image, routine);
    lister->part->function_count++;
    if (lister->source && !lister->listing->missing_label)
        lister->listing->missing_label = ub_describe_missing_label(lister->source, function);
    g_autoptr(UbNestFinder) finder = ub_nest_finder_new(lister->callees, function);
    for (int next = 0; next < function->loop_count;)
        next = list_nest(lister, finder, function, &function->loops[next]);
    if (function->has_unknown_jump)
        g_ptr_array_add(lister->part->incomplete, (char *)keep(lister, ub_demangle(routine->name)));
    for (int i = 0; i < function->instruction_count; i++) {
        uint64_t address = function->instructions[i].address;
        const UbRoutine *other = address < routine->body.start || address >= routine->body.end
                                     ? ub_image_routine_at(lister->image, address)
                                     : NULL;
        if (other && other->body.start == address)
            g_array_append_val(lister->part->fragments, address);
    }
}

static void fill_part(void *context, int thread, int number) {
    const Work *work = context;
    Lister *lister = work->listing->listers->pdata[thread];
    const GArray *routines = ub_image_routines(lister->image);
    lister->part = &work->parts[number];
    *lister->part = (Part){g_array_new(false, false, sizeof(UbListedLoop)), g_ptr_array_new(),
                           g_array_new(false, false, sizeof(uint64_t)), 0};
    guint first = (guint)number * ROUTINES_IN_PART;
    for (guint i = first; i < MIN(first + ROUTINES_IN_PART, work->indices->len); i++)
        list_routine(lister,
                     &g_array_index(routines, UbRoutine, g_array_index(work->indices, guint, i)));
}

static void take_part(UbListing *listing, const Part *part, GHashTable *shown_fragments) {
    g_array_append_vals(listing->loops, part->loops->data, part->loops->len);
    for (guint i = 0; i < part->incomplete->len; i++)
        g_ptr_array_add(listing->incomplete, part->incomplete->pdata[i]);
    for (guint i = 0; i < part->fragments->len; i++)
        g_hash_table_add(shown_fragments,
                         GSIZE_TO_POINTER(g_array_index(part->fragments, uint64_t, i)));
    listing->function_count += part->function_count;
    g_array_unref(part->loops);
    g_ptr_array_unref(part->incomplete);
    g_array_unref(part->fragments);
}

static void add_lister(UbListing *listing, UbImage *image, const UbSource *source,
                       bool owns_image) {
    Lister *lister = g_new(Lister, 1);
    *lister = (Lister){listing,
                       .image = image,
                       .own_image = owns_image ? image : NULL,
                       .strings = g_string_chunk_new(4096),
                       .source = source,
                       .callees = ub_callees_new(image)};
    g_ptr_array_add(listing->listers, lister);
}

static void add_listers(UbListing *listing, int part_count) {
    const Lister *first = listing->listers->pdata[0];
    guint wanted = first->source ? 1 : (guint)ub_threads_for(part_count, PARTS_FOR_THREAD);
    for (UbImage *image;
         listing->listers->len < wanted && (image = ub_image_reopen(first->image));) {
        if (ub_image_routines(image)->len != ub_image_routines(first->image)->len) {
            ub_image_free(image);
            return;
        }
        add_lister(listing, image, NULL, true);
    }
}

static void list_routines(UbListing *listing, const char *only, bool fragments,
                          GHashTable *shown_fragments) {
    const GArray *routines = ub_image_routines(((const Lister *)listing->listers->pdata[0])->image);
    g_autoptr(GArray) indices = g_array_new(false, false, sizeof(guint));
    for (guint i = 0; i < routines->len; i++) {
        const UbRoutine *routine = &g_array_index(routines, UbRoutine, i);
        if (routine->is_fragment == fragments && (!only || ub_names_routine(only, routine)) &&
            !(fragments &&
              g_hash_table_contains(shown_fragments, GSIZE_TO_POINTER(routine->body.start))))
            g_array_append_val(indices, i);
    }
    int count = (int)(indices->len + ROUTINES_IN_PART - 1) / ROUTINES_IN_PART;
    g_autofree Part *parts = g_new0(Part, count + 1);
    add_listers(listing, count);
    ub_share_parts(count, (int)listing->listers->len, fill_part, &(Work){listing, indices, parts});
    for (int i = 0; i < count; i++)
        take_part(listing, &parts[i], shown_fragments);
}

static void clear_loop(void *loop) {
    g_array_unref(((UbListedLoop *)loop)->references);
}

static void free_lister(void *data) {
    Lister *lister = data;
    ub_callees_free(lister->callees);
    ub_image_free(lister->own_image);
    g_string_chunk_free(lister->strings);
    g_free(lister);
}

UbListing *ub_listing_new(UbImage *image, const UbSource *source, const char *only,
                          double machine_balance) {
    UbListing *listing = g_new0(UbListing, 1);
    listing->machine_balance = machine_balance;
    listing->path = ub_image_path(image);
    listing->loops = g_array_new(false, false, sizeof(UbListedLoop));
    g_array_set_clear_func(listing->loops, clear_loop);
    listing->incomplete = g_ptr_array_new();
    listing->listers = g_ptr_array_new_with_free_func(free_lister);
    add_lister(listing, image, source, false);
    g_autoptr(GHashTable) shown_fragments = g_hash_table_new(NULL, NULL);
    list_routines(listing, only, false, shown_fragments);
    list_routines(listing, only, true, shown_fragments);
    return listing;
}

bool ub_listing_is_outdated(const UbListing *listing) {
    for (guint i = 0; i < listing->listers->len; i++)
        if (ub_image_is_outdated(((const Lister *)listing->listers->pdata[i])->image))
            return true;
    return false;
}

void ub_listing_free(UbListing *listing) {
    if (!listing)
        return;
    g_array_unref(listing->loops);
    g_ptr_array_unref(listing->incomplete);
    g_ptr_array_unref(listing->listers);
    g_free(listing->missing_label);
    g_free(listing);
}
