#include "runner/run/sites.h"

#include <math.h>

#include "runner/run/anchors.h"
#include "runner/run/choices.h"
#include "runner/run/scopes.h"
#include "ubound/backports.h"
#include "ubound/target.h"

enum { SITES_PER_WINDOW = 4 };

/* Loops need numbers too. */
enum { MOST_ANCHORS = UB_MAX_PROBES * 2 / 3 };

typedef struct {
    const UbPiece *piece;
    double runs;
    uint32_t sections;
    bool is_foreign; /* another scope runs it too */
} Piece;

static int anchor_in(const UbLive *live, const UbPiece *piece) {
    for (int number = 0; number < (int)live->anchors->len; number++) {
        uint64_t address = ub_log_anchor(live->log, number)->address + piece->bias;
        if (address >= piece->range.start && address < piece->range.end &&
            ub_live_anchor(live, number)->image == piece->image &&
            !ub_live_anchor(live, number)->is_retired)
            return number;
    }
    return UB_NONE;
}

/* A new scope takes over the sites in the code that it has taken. */
static bool claim_anchor(UbLive *live, int scope, const Piece *piece) {
    int number = anchor_in(live, piece->piece);
    UbAnchor *anchor = number == UB_NONE ? NULL : ub_log_anchor(live->log, number);
    if (anchor && anchor->scope < scope && !anchor->counts_iterations && !piece->is_foreign) {
        anchor->scope = scope;
        g_array_append_val(ub_live_scope(live, scope)->anchors, number);
    }
    bool is_own = anchor && anchor->scope == scope;
    if (is_own && !anchor->counts_iterations)
        ub_live_anchor(live, number)->runs += piece->runs;
    return is_own;
}

/* The piece's instructions, and some that are sure to follow them. */
static GArray *list_path(const UbPiece *piece) {
    enum { MOST_ADDED = 8, LONGEST_INSTRUCTION = 15 };
    GArray *path = g_array_new(false, false, sizeof(UbInstruction));
    g_array_append_vals(path, piece->instructions, (guint)piece->instruction_count);
    UbInstruction last = *ub_piece_end(piece);
    for (int i = 0; i < MOST_ADDED && piece->image; i++) {
        bool is_direct = last.flow == UB_FLOW_CALL || last.flow == UB_FLOW_JUMP;
        uint64_t next = last.flow == UB_FLOW_NEXT ? ub_instruction_end(&last)
                        : is_direct               ? last.target
                                                  : 0;
        const uint8_t *bytes =
            next ? ub_image_bytes(piece->image, next - piece->bias, LONGEST_INSTRUCTION) : NULL;
        if (!bytes)
            break;
        ub_target_decode(bytes, LONGEST_INSTRUCTION, next, &last);
        g_array_append_val(path, last);
    }
    return path;
}

/* One that the hook replaces whole leaves the probe free to lie anywhere. */
static int find_site(const UbPiece *piece) {
    g_autoptr(GArray) path = list_path(piece);
    int best = UB_NONE, longest = 0;
    for (int i = 0; i < piece->instruction_count && piece->image; i++) {
        int size = MIN(piece->instructions[i].size, UB_HOOK_SIZE);
        if (size > longest && ub_is_detour_site((UbInstruction *)path->data, (int)path->len, i)) {
            best = i;
            longest = size;
        }
    }
    return best;
}

static GArray *sum_by_piece(int scope, const UbParts *parts) {
    GArray *pieces = g_array_new(false, true, sizeof(Piece));
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < parts->parts->len; i++) {
        const UbPart *part = &g_array_index(parts->parts, UbPart, i);
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, parts->pieces->pdata[i]));
        if (!position) {
            position = g_array_append_val(pieces, ((Piece){.piece = parts->pieces->pdata[i]}))->len;
            g_hash_table_insert(positions, parts->pieces->pdata[i], GUINT_TO_POINTER(position));
        }
        Piece *piece = &g_array_index(pieces, Piece, position - 1);
        bool is_own = g_array_index(parts->owners, int, i) == scope;
        piece->runs += part->runs;
        piece->is_foreign |= !is_own;
        piece->sections |= is_own ? g_array_index(parts->sections, uint32_t, i) : 0;
    }
    return pieces;
}

static UbSiteView view_of(UbLive *live, const Piece *piece, double instructions) {
    const void *key = piece->piece->instructions[0].bytes;
    UbSiteView *view = g_hash_table_lookup(live->site_views, key);
    if (!view)
        g_hash_table_insert(live->site_views, (void *)key,
                            view = ub_memdup(&(UbSiteView){.spacing = INFINITY}, sizeof *view));
    view->spacing = piece->is_foreign ? 0 : fmin(view->spacing, instructions / piece->runs);
    view->windows++;
    int site = view->windows == 1 ? find_site(piece->piece) : UB_NONE;
    view->is_roomy |= site != UB_NONE && piece->piece->instructions[site].size >= UB_HOOK_SIZE;
    view->sections = piece->sections;
    return *view;
}

static bool try_site(UbLive *live, int scope, const UbPiece *piece) {
    int index = find_site(piece);
    if (index == UB_NONE || ub_obstacle_in_image(piece->image))
        return false;
    UbInstruction site;
    ub_target_decode(piece->instructions[index].bytes, piece->instructions[index].size,
                     piece->instructions[index].address - piece->bias, &site);
    ub_anchor_site(live, scope, (UbLogRoutine){piece->image, piece->routine}, &site);
    return true;
}

static void add_sites(UbLive *live, int scope, const UbParts *parts, const GArray *pieces) {
    g_autofree UbSiteView *views = g_new0(UbSiteView, pieces->len + 1);
    uint32_t own = 0, covered = 0;
    for (guint i = 0; i < pieces->len; i++) {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        views[i] = view_of(live, piece, parts->instructions);
        own |= piece->sections;
        covered |= claim_anchor(live, scope, piece) ? piece->sections : 0;
    }
    const GArray *anchors = ub_live_scope(live, scope)->anchors;
    for (guint i = 0; i < anchors->len; i++) {
        UbLiveAnchor *anchor = ub_live_anchor(live, g_array_index(anchors, int, i));
        anchor->instructions += anchor->place.loop ? 0 : parts->instructions;
    }
    for (int added = 0; added < SITES_PER_WINDOW && live->anchors->len < MOST_ANCHORS &&
                        4 * __builtin_popcount(covered) < 3 * __builtin_popcount(own);) {
        int best = ub_choose_site(views, (int)pieces->len, own & ~covered, parts->stop_spacing);
        if (best < 0)
            return;
        const UbPiece *piece = g_array_index(pieces, Piece, best).piece;
        if (try_site(live, scope, piece)) {
            covered |= views[best].sections;
            added++;
        }
        /* If it finds no room, the next window should try another. */
        ((UbSiteView *)g_hash_table_lookup(live->site_views, piece->instructions[0].bytes))
            ->spacing = 0;
        views[best].spacing = 0;
    }
}

static void retire_crowded_sites(UbLive *live, int scope, const UbParts *parts,
                                 const GArray *pieces) {
    for (guint i = 0; i < pieces->len; i++) {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        int number = piece->sections && piece->runs * UB_CLOSEST_SPACING > parts->instructions
                         ? anchor_in(live, piece->piece)
                         : UB_NONE;
        if (number != UB_NONE && !ub_live_anchor(live, number)->place.loop &&
            ub_log_anchor(live->log, number)->scope != scope)
            ub_retire_anchor(live, number);
    }
}

void ub_revise_sites(UbLive *live, int scope, const UbParts *parts, bool needs_sites) {
    g_autoptr(GArray) pieces = sum_by_piece(scope, parts);
    if (needs_sites)
        add_sites(live, scope, parts, pieces);
    retire_crowded_sites(live, scope, parts, pieces);
}
