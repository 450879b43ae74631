/* Most instructions of a program are like another, byte for byte, and LLVM is slow to decode one.
 * No instruction is the start of another, so equal bytes settle it. */
#include <string.h>

#include "patcher/recent.h"
#include "ubound/target.h"

enum { ENTRY_BITS = 12, SHORT_KEY = 3, LONG_KEY = 6, LONGEST = 15 };

/* Apart from the instructions, so that a search stays in the processor's cache. */
typedef struct {
    uint8_t size, bytes[LONGEST];
} Key;

typedef struct {
    const UbTarget *target;
    Key keys[1 << ENTRY_BITS];
    UbInstruction instructions[1 << ENTRY_BITS];
} Table;

static Table *table_of_thread(void) {
    static _Thread_local Table *table;
    if (!table)
        table = ub_new_thread_table(sizeof *table);
    if (table->target != ub_target)
        memset(table->keys, 0, sizeof table->keys);
    table->target = ub_target;
    return table;
}

/* The first byte is the lowest. */
static uint64_t first_bytes(const uint8_t *bytes, size_t size) {
    uint64_t word = 0;
    if (size >= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        return GUINT64_FROM_LE(word);
    }
    for (size_t i = 0; i < size; i++)
        word |= (uint64_t)bytes[i] << 8 * i;
    return word;
}

static size_t entry_for(uint64_t word, int length) {
    uint64_t start = word & ((UINT64_C(1) << 8 * length) - 1);
    return ub_entry_of_hash(ub_add_to_hash((uint64_t)length, start), ENTRY_BITS);
}

static bool matches(const Key *key, const uint8_t *bytes, size_t size) {
    return key->size > 0 && key->size <= size && key->bytes[0] == bytes[0] &&
           memcmp(key->bytes, bytes, key->size) == 0;
}

static bool jumps(const UbInstruction *instruction) {
    return instruction->flow == UB_FLOW_BRANCH || instruction->flow == UB_FLOW_JUMP;
}

void ub_target_decode(const uint8_t *bytes, size_t size, uint64_t address, UbInstruction *out) {
    uint64_t word = first_bytes(bytes, size);
    Table *table = table_of_thread();
    size_t short_entry = entry_for(word, SHORT_KEY), long_entry = entry_for(word, LONG_KEY);
    bool is_short = matches(&table->keys[short_entry], bytes, size);
    if (is_short || matches(&table->keys[long_entry], bytes, size)) {
        const UbInstruction *known = &table->instructions[is_short ? short_entry : long_entry];
        *out = *known;
        out->target += jumps(known) ? address - known->address : 0;
        out->address = address;
        out->bytes = bytes;
        return;
    }
    ub_target->decode(bytes, size, address, out);
    /* Calls and what is relative to its address seldom repeat. */
    if ((out->flow != UB_FLOW_NEXT && !jumps(out)) || out->hazard ||
        ub_has_trait(out, UB_TRAIT_PC_RELATIVE) || out->size > LONGEST)
        return;
    size_t entry = out->size <= SHORT_KEY + 1 ? short_entry : long_entry;
    table->instructions[entry] = *out;
    table->keys[entry].size = out->size;
    memcpy(table->keys[entry].bytes, bytes, out->size);
}
