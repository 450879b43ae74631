/* All that ubound itself does to assembly text before an assembler sees it. */
#include "patcher/text/foreign.h"
#include "patcher/text/markers.h"
#include "patcher/text/reading.h"
#include "patcher/text/scan.h"
#include "patcher/text/sections.h"
#include "tests/fuzz/fuzzer.h"

static void follow_pieces(const GString *text, const GArray *pieces) {
    g_autoptr(GStringChunk) strings = g_string_chunk_new(text->len + 1);
    g_autoptr(UbSectionTracker) tracker = ub_section_tracker_new(strings);
    size_t passed = 0;
    for (guint i = 0; i < pieces->len; i++) {
        const UbPiece *piece = &g_array_index(pieces, UbPiece, i);
        g_assert_true(passed <= piece->start && piece->start <= piece->end &&
                      piece->end <= text->len);
        passed = piece->end;
        ub_section_tracker_follow(tracker, text->str, piece);
        g_assert_nonnull(ub_section_tracker_directive(tracker, ".text"));
    }
    g_assert_cmpint(g_array_index(pieces, UbPiece, pieces->len - 1).kind, ==, UB_PIECE_END);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GString) bytes = g_string_new_len((const char *)data, (gssize)size);
    ub_check_is_text("input.s", bytes, NULL);
    ub_normalize_text(bytes);
    g_autoptr(GString) text = ub_without_nuls(bytes);
    g_autoptr(GHashTable) expansions = ub_expansions_new();
    g_autoptr(GArray) pieces = ub_split(text->str, expansions, NULL);
    follow_pieces(text, pieces);
    ub_check_is_64_bit("input.s", text->str, pieces, NULL);
    ub_foreign_text_complaint(text->str);
    g_array_unref(ub_find_marked_regions(text->str));
    return 0;
}
