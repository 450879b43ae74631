/* Recordings are short and some time apart, so two meet in a line only if that is in steady use.
 * Threads that sweep one large array rarely do. They are found by the ranges that they cover: with
 * bytes of every line to themselves, or with atomic updates. */
#include "runner/why/sharing.h"

#include <math.h>

#include "runner/why/footprint.h"
#include "ubound/array_names.h"
#include "ubound/backports.h"

enum { KEPT_FOOTPRINTS = 16, FEWEST_MEETINGS = 2, MOST_REACHES = 64 };

/* Less is a boundary between two threads' blocks, or the end of a phase. */
static const double least_share_of_accesses = 0.002, least_share_of_recordings = 0.2;

struct UbFootprints {
    struct {
        UbSharer thread;
        UbFootprint *footprint;
    } kept[KEPT_FOOTPRINTS];
    int next;
};

/* What one thread has touched through one instruction, in all recordings. */
typedef struct {
    UbSharer thread;
    UbRange lines;
    uint64_t used;
} Reach;

typedef struct {
    UbLineUse first; /* of its lines; `used` and `written` sum those of all */
    UbLineUse rival; /* another thread's use of a line that they share */
    GArray *reaches;
    double accesses, shared_accesses, truly_shared_accesses;
    int meetings, last_meeting; /* recordings in which it shared a line */
} Site;

struct UbSharing {
    GHashTable *sites; /* by instruction */
    double accesses;
    int recordings;
};

UbFootprints *ub_footprints_new(void) {
    return g_new0(UbFootprints, 1);
}

void ub_footprints_free(UbFootprints *footprints) {
    for (int i = 0; i < KEPT_FOOTPRINTS; i++)
        ub_footprint_free(footprints->kept[i].footprint);
    g_free(footprints);
}

static void free_site(void *site) {
    g_array_unref(((Site *)site)->reaches);
    g_free(site);
}

UbSharing *ub_sharing_new(void) {
    UbSharing *sharing = g_new0(UbSharing, 1);
    sharing->sites = g_hash_table_new_full(NULL, NULL, NULL, free_site);
    return sharing;
}

void ub_sharing_free(UbSharing *sharing) {
    g_hash_table_unref(sharing->sites);
    g_free(sharing);
}

static Site *site_of(UbSharing *sharing, const UbLineUse *line) {
    UbInstruction *key = &line->use.function->instructions[line->use.instruction];
    Site *site = g_hash_table_lookup(sharing->sites, key);
    if (!site) {
        Site made = {*line, .reaches = g_array_new(false, false, sizeof(Reach))};
        g_hash_table_insert(sharing->sites, key, site = ub_memdup(&made, sizeof made));
    }
    return site;
}

static void extend_reach(Site *site, UbSharer thread, uint64_t address, uint64_t used) {
    for (guint i = 0; i < site->reaches->len; i++) {
        Reach *reach = &g_array_index(site->reaches, Reach, i);
        if (reach->thread.pid != thread.pid || reach->thread.seat != thread.seat)
            continue;
        reach->lines = (UbRange){MIN(reach->lines.start, address), MAX(reach->lines.end, address)};
        reach->used |= used;
        return;
    }
    if (site->reaches->len < MOST_REACHES)
        g_array_append_val(site->reaches, ((Reach){thread, {address, address}, used}));
}

static bool are_rivals(UbSharer one, UbSharer other) {
    return one.pid == other.pid && one.seat != other.seat;
}

/* A line near both threads' stack pointers is of a stack that one has inherited from the other. */
static UbSharingKind compare_uses(const UbLineUse *own, const UbLineUse *other) {
    if (!other || !(own->written | other->written) || (own->is_near_stack && other->is_near_stack))
        return UB_SHARING_NONE;
    return (own->written & other->used) | (own->used & other->written) ? UB_SHARING_TRUE
                                                                       : UB_SHARING_FALSE;
}

static UbSharingKind find_rival(const UbFootprints *footprints, UbSharer thread, void *address,
                                const UbLineUse *line, UbLineUse *rival) {
    UbSharingKind worst = UB_SHARING_NONE;
    for (int i = 0; i < KEPT_FOOTPRINTS && footprints->kept[i].footprint; i++) {
        const UbLineUse *other =
            are_rivals(thread, footprints->kept[i].thread)
                ? g_hash_table_lookup(footprints->kept[i].footprint->lines, address)
                : NULL;
        UbSharingKind kind = compare_uses(line, other);
        if (other && kind > worst) {
            worst = kind;
            *rival = *other;
        }
    }
    return worst;
}

static void note_line(UbSharing *sharing, const UbFootprints *footprints, UbSharer thread,
                      void *address, const UbLineUse *line) {
    Site *site = site_of(sharing, line);
    site->first.used |= line->used;
    site->first.written |= line->written;
    site->accesses += line->accesses;
    extend_reach(site, thread, GPOINTER_TO_SIZE(address), line->used);
    UbSharingKind kind = find_rival(footprints, thread, address, line, &site->rival);
    if (kind == UB_SHARING_NONE)
        return;
    site->shared_accesses += line->accesses;
    site->truly_shared_accesses += kind == UB_SHARING_TRUE ? line->accesses : 0;
    site->meetings += site->last_meeting != sharing->recordings;
    site->last_meeting = sharing->recordings;
}

void ub_sharing_observe(UbSharing *sharing, UbFootprints *footprints, UbSharer thread,
                        const UbLoopTrace *trace) {
    UbFootprint *footprint = ub_footprint_new(trace);
    sharing->recordings++;
    sharing->accesses += footprint->accesses;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, footprint->lines);
    for (void *address, *line; g_hash_table_iter_next(&iterator, &address, &line);)
        if (((const UbLineUse *)line)->use.function)
            note_line(sharing, footprints, thread, address, line);
    int oldest = footprints->next;
    ub_footprint_free(footprints->kept[oldest].footprint);
    footprints->kept[oldest].thread = thread;
    footprints->kept[oldest].footprint = footprint;
    footprints->next = (oldest + 1) % KEPT_FOOTPRINTS;
}

static bool overlap_mostly(UbRange one, UbRange other) {
    uint64_t start = MAX(one.start, other.start), end = MIN(one.end, other.end);
    return start < end && end - start > MIN(one.end - one.start, other.end - other.start) / 2;
}

static UbSharingKind sharing_by_reach(const Site *site) {
    for (guint i = 0; site->first.written && !site->first.is_near_stack && i < site->reaches->len;
         i++)
        for (guint j = 0; j < i; j++) {
            const Reach *one = &g_array_index(site->reaches, Reach, i),
                        *other = &g_array_index(site->reaches, Reach, j);
            if (!are_rivals(one->thread, other->thread) ||
                !overlap_mostly(one->lines, other->lines))
                continue;
            if (!(one->used & other->used))
                return UB_SHARING_FALSE;
            if (site->first.is_atomic)
                return UB_SHARING_TRUE;
        }
    return UB_SHARING_NONE;
}

static UbSharingKind sharing_of(const UbSharing *sharing, const Site *site) {
    double least = least_share_of_accesses * sharing->accesses;
    if (site->shared_accesses >= least &&
        site->meetings >= fmax(FEWEST_MEETINGS, least_share_of_recordings * sharing->recordings))
        return 2 * site->truly_shared_accesses > site->shared_accesses ? UB_SHARING_TRUE
                                                                       : UB_SHARING_FALSE;
    return site->accesses >= least ? sharing_by_reach(site) : UB_SHARING_NONE;
}

/* NULL if it has none. */
static char *name_of(const UbLineUse *line) {
    if (line->runtime_call)
        return g_strdup(line->runtime_call);
    const UbFunction *function = line->use.function;
    char *name = function ? ub_array_name(function, line->use.instruction) : NULL;
    const UbSymbol *symbol =
        function && !name ? ub_image_object_at(function->image, line->image_address) : NULL;
    return symbol ? ub_variable_of_symbol(symbol->name) : name;
}

static UbArrayResult *entry_for(const Site *site, UbDiagnosis *diagnosis) {
    const UbFunction *function = site->first.use.function;
    const UbInstruction *instruction = &function->instructions[site->first.use.instruction];
    UbSourcePlace place = ub_image_place(function->image, instruction->address);
    g_autofree char *name = name_of(&site->first);
    for (guint i = 0; i < diagnosis->arrays->len; i++) {
        UbArrayResult *array = diagnosis->arrays->pdata[i];
        if (name ? g_strcmp0(array->name, name) == 0 : array->line == place.line && place.line > 0)
            return array;
    }
    UbArrayResult *array = ub_diagnosis_add_array(diagnosis);
    array->name =
        name ? g_steal_pointer(&name)
             : g_strdup_printf("the data at %s+0x%" G_GINT64_MODIFIER "x", function->routine->name,
                               instruction->address - function->routine->body.start);
    array->file = g_strdup(place.file);
    array->line = place.line;
    array->is_stored = site->first.written != 0;
    array->is_loaded = site->first.is_loaded;
    array->element_bytes = instruction->access_width;
    array->stride = array->new_lines = 0;
    array->footprint = UB_LINE;
    return array;
}

void ub_describe_sharing(const UbSharing *sharing, UbDiagnosis *diagnosis) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, sharing->sites);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const Site *site = value;
        UbSharingKind kind = sharing_of(sharing, site);
        if (kind == UB_SHARING_NONE)
            continue;
        UbArrayResult *array = entry_for(site, diagnosis);
        g_autofree char *other = name_of(&site->rival);
        array->sharing = MAX(array->sharing, kind);
        array->is_of_runtime = site->first.runtime_call != NULL;
        array->is_atomic |= site->first.is_atomic;
        if (!array->shares_lines_with && g_strcmp0(other, array->name) != 0)
            array->shares_lines_with = g_steal_pointer(&other);
    }
}
