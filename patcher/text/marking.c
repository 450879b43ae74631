#include "patcher/text/marking.h"

#include "patcher/append.h"
#include "patcher/object/marks.h"
#include "ubound/target.h"
#include "ubound/threads.h"

/* Frame notes are left out, since they would take a tenth of the assembler's time. */
void ub_feed_with_marks(void *context, const GArray *pieces, size_t settled) {
    UbMarker *marker = context;
    const GString *text = marker->text;
    size_t end = MIN(settled, text->len);
    g_autoptr(GString) marked = g_string_sized_new(end - marker->copied);
    for (; marker->next_piece < pieces->len; marker->next_piece++) {
        const UbPiece *piece = &g_array_index(pieces, UbPiece, marker->next_piece);
        if (piece->start >= settled)
            break;
        if (piece->follows_on && piece->kind != UB_PIECE_FRAME_NOTE)
            continue;
        ub_append_bytes(marked, text->str + marker->copied, piece->start - marker->copied);
        marker->copied = piece->kind == UB_PIECE_FRAME_NOTE ? piece->end : piece->start;
        if (piece->follows_on)
            continue;
        /* The last line may be a comment without a line end. */
        ub_append_numbered(marked, piece->start == text->len ? "\n" UB_MARK_PREFIX : UB_MARK_PREFIX,
                           marker->first_mark + marker->next_piece, 10);
        ub_append(marked, ": ");
    }
    ub_append_bytes(marked, text->str + marker->copied, end - marker->copied);
    marker->copied = end;
    ub_assembly_feed(marker->assembly, marked, settled == SIZE_MAX);
}

typedef struct {
    const UbImage *image;
    const GArray *pieces;
    uint64_t *marks;
    int has_failed; /* atomic */
} Filling;

/* Passes one instruction, if it is of that kind. */
static bool pass_instruction(const UbSection *section, bool does_nothing, uint64_t *address) {
    if (!section->bytes || *address >= section->range.end)
        return false;
    UbInstruction instruction;
    ub_target_decode(section->bytes + (*address - section->range.start),
                     section->range.end - *address, *address, &instruction);
    *address += instruction.size;
    return instruction.hazard != UB_HAZARD_UNDECODED &&
           ub_has_trait(&instruction, UB_TRAIT_NO_OPERATION) == does_nothing;
}

/* Padding must be all nops, and a statement none. Otherwise padding would make up for a statement
 * that gives two instructions, or nothing. */
static bool pass_piece(const UbPiece *piece, const UbSection *section, uint64_t *address) {
    if (piece->kind != UB_PIECE_PADDING)
        return piece->kind != UB_PIECE_INSTRUCTION || pass_instruction(section, false, address);
    uint64_t size = (section->range.start - *address) & (piece->alignment - 1U);
    uint64_t end = *address + (size <= piece->most_padding ? size : 0);
    while (*address < end)
        if (!pass_instruction(section, true, address))
            return false;
    return *address == end;
}

/* From a piece with a mark to the next such. */
static bool fill_in_row(const Filling *filling, guint first) {
    const UbPiece *pieces = (const UbPiece *)filling->pieces->data;
    uint64_t address = filling->marks[first];
    const UbSection *section = ub_image_section_at(filling->image, address);
    for (guint i = first;; filling->marks[i] = address) {
        if (section && !pass_piece(&pieces[i], section, &address))
            return false;
        if (!pieces[++i].follows_on)
            return filling->marks[i] == address;
    }
}

static void fill_in_part(void *context, G_GNUC_UNUSED int thread, int part) {
    Filling *filling = context;
    const UbPiece *pieces = (const UbPiece *)filling->pieces->data;
    guint first = (guint)part * UB_PIECES_FOR_THREAD;
    for (guint i = first; i < first + UB_PIECES_FOR_THREAD && i + 1 < filling->pieces->len; i++)
        if (!pieces[i].follows_on && pieces[i + 1].follows_on && !fill_in_row(filling, i))
            g_atomic_int_set(&filling->has_failed, true);
}

bool ub_fill_in_marks(const UbImage *image, const GArray *pieces, uint64_t *marks) {
    Filling filling = {image, pieces, marks};
    ub_share_parts((int)pieces->len / UB_PIECES_FOR_THREAD + 1,
                   ub_threads_for((int)pieces->len, UB_PIECES_FOR_THREAD), fill_in_part, &filling);
    return !filling.has_failed;
}
