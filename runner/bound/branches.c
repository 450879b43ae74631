#include "runner/bound/branches.h"

#include <glib.h>
#include <stdbool.h>

enum { TABLE_BITS = 15, BRANCHES_PER_NEGLIGIBLE_CHANGE = 200 };

/* A branch that repeats itself, as at the end of a tight loop, takes one place in a pattern. Short
 * patterns serve a run that has no room for long ones. */
enum { LONG_PATTERN = 32, SHORT_PATTERN = 8 };

/* A run starts anywhere in a branch's repeats, so its first places belong to no pattern. */
enum { INCOMPLETE_PLACES = 2 };

static const uint64_t golden_ratio = 0x9e3779b97f4a7c15;

typedef struct {
    uint32_t tag, to;
} Entry;

struct UbBranchHistory {
    Entry by_address[1 << TABLE_BITS], by_pattern[1 << TABLE_BITS];
};

UbBranchHistory *ub_branch_history_new(void) {
    return g_new0(UbBranchHistory, 1);
}

void ub_branch_history_free(UbBranchHistory *history) {
    g_free(history);
}

static uint64_t mix(uint64_t value) {
    value *= golden_ratio;
    return (value ^ value >> 32) * golden_ratio;
}

static Entry *entry_of(Entry *table, uint64_t hash) {
    return &table[hash >> (64 - TABLE_BITS)];
}

static bool is_repeat_at(const UbBranch *branches, int i) {
    return i > 0 && branches[i].from == branches[i - 1].from &&
           branches[i].to == branches[i - 1].to;
}

static int choose_pattern_length(const UbBranch *branches, int count) {
    int places = 0;
    for (int i = 0; i < count; i++)
        places += !is_repeat_at(branches, i);
    return places >= 2 * LONG_PATTERN ? LONG_PATTERN : SHORT_PATTERN;
}

double ub_branch_novelty(UbBranchHistory *history, const UbBranch *branches, int count) {
    int pattern_length = choose_pattern_length(branches, count);
    uint64_t pattern = 0, repeats = 0;
    int length = 0, changes = 0, surprises = 0;
    for (int i = 0; i < count; i++) {
        uint32_t to = (uint32_t)branches[i].to;
        uint64_t own = mix(branches[i].from), hash = mix(own + mix(pattern) + repeats);
        Entry *last = entry_of(history->by_address, own);
        Entry *known = entry_of(history->by_pattern, hash);
        bool is_known = known->tag == (uint32_t)hash;
        bool has_changed = last->tag == (uint32_t)own && last->to != to;
        if (length >= pattern_length + INCOMPLETE_PLACES) {
            changes += has_changed;
            surprises += is_known ? known->to != to : has_changed;
            if (is_known || has_changed)
                *known = (Entry){(uint32_t)hash, to};
        }
        *last = (Entry){(uint32_t)own, to};
        bool is_repeat = is_repeat_at(branches, i);
        if (!is_repeat)
            pattern = (pattern << 64 / pattern_length) + mix(own + to) + repeats;
        length += !is_repeat;
        repeats = is_repeat ? repeats + 1 : 0;
    }
    if (changes == 0 || changes * BRANCHES_PER_NEGLIGIBLE_CHANGE < count)
        return 0;
    return MIN((double)surprises / changes, 1);
}
