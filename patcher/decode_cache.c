/* Most instructions of a program are like another, byte for byte, and LLVM is slow to decode one.
 * No instruction is the start of another, so equal bytes settle it. */
#include <string.h>

#include "ubound/target.h"

enum { ENTRY_BITS = 13, SHORT_KEY = 3, LONG_KEY = 6, LONGEST = 15 };

typedef struct {
    const UbTarget *target;
    UbInstruction instruction;
    uint8_t bytes[LONGEST];
} Entry;

static Entry *entry_for(const uint8_t *bytes, size_t length) {
    static const uint64_t multiplier = 0x9e3779b97f4a7c15;
    static GPrivate of_thread = G_PRIVATE_INIT(g_free);
    Entry *entries = g_private_get(&of_thread);
    if (!entries)
        g_private_set(&of_thread, entries = g_new0(Entry, 1 << ENTRY_BITS));
    uint64_t key = length;
    for (size_t i = 0; i < length; i++)
        key = key << 8 | bytes[i];
    return &entries[key * multiplier >> (64 - ENTRY_BITS)];
}

static bool recall(const Entry *entry, const uint8_t *bytes, size_t size, uint64_t address,
                   UbInstruction *out) {
    const UbInstruction *known = &entry->instruction;
    if (entry->target != ub_target || known->size > size ||
        memcmp(entry->bytes, bytes, known->size) != 0)
        return false;
    *out = *known;
    out->address = address;
    out->bytes = bytes;
    return true;
}

void ub_target_decode(const uint8_t *bytes, size_t size, uint64_t address, UbInstruction *out) {
    Entry *short_entry = entry_for(bytes, MIN(size, SHORT_KEY));
    if (recall(short_entry, bytes, size, address, out))
        return;
    Entry *long_entry = entry_for(bytes, MIN(size, LONG_KEY));
    if (recall(long_entry, bytes, size, address, out))
        return;
    ub_target->decode(bytes, size, address, out);
    /* What depends on its address seldom repeats. */
    if (out->flow != UB_FLOW_NEXT || out->hazard || ub_has_trait(out, UB_TRAIT_PC_RELATIVE) ||
        out->size > LONGEST)
        return;
    Entry *entry = out->size <= SHORT_KEY + 1 ? short_entry : long_entry;
    entry->target = ub_target;
    entry->instruction = *out;
    memcpy(entry->bytes, bytes, out->size);
}
