#include "runner/sandbox/pieces.h"

#include "runner/trace/memory.h"
#include "ubound/backports.h"
#include "ubound/balance.h"
#include "ubound/target.h"

enum { LONGEST_PIECE = 48, LARGEST_TRANSLATION = 1 << 14 };
enum { LONGEST_PIECE_BYTES = LONGEST_PIECE * UB_LONGEST_INSTRUCTION };

/* In the guest's table: a slot that is not free, and matches no address. */
enum { REMOVED = 1 };

static const UbTranslationCells cells = {GUEST_SCRATCH, GUEST_LOG, GUEST_DISPATCHER};

/* A piece's place, which stands for all pieces of that image at that bias. */
typedef struct {
    uint64_t address;
    UbCodePlace place;
} Origin;

struct UbPieces {
    UbSandbox *sandbox;
    UbGuestMemory *memory;
    UbCodeMap *map;
    pid_t pid, tid;
    GPtrArray *all;         /* by number; those that were split stay */
    GTree *by_address;      /* the others */
    GHashTable *starts;     /* the addresses at which a piece has to start */
    GHashTable *unwindable; /* by routine: 1 or 2 for no and yes */
    GArray *origins;
    uint8_t *vdso; /* a copy, once a piece needs it */
    size_t translation_bytes;
    int splits;
};

static void free_piece(void *piece) {
    g_array_unref(((UbPiece *)piece)->accesses);
    g_free(((UbPiece *)piece)->instructions);
    g_free(piece);
}

static int by_start(const void *one, const void *other) {
    uint64_t a = ((const UbPiece *)one)->range.start, b = ((const UbPiece *)other)->range.start;
    return (a > b) - (a < b);
}

UbPieces *ub_pieces_new(UbSandbox *sandbox, UbCodeMap *map, pid_t pid) {
    UbPieces *pieces = g_new(UbPieces, 1);
    *pieces = (UbPieces){sandbox,
                         ub_sandbox_memory(sandbox),
                         map,
                         pid,
                         .all = g_ptr_array_new_with_free_func(free_piece),
                         .by_address = g_tree_new(by_start),
                         .starts = g_hash_table_new(NULL, NULL),
                         .unwindable = g_hash_table_new(NULL, NULL),
                         .origins = g_array_new(false, false, sizeof(Origin))};
    return pieces;
}

void ub_pieces_free(UbPieces *pieces) {
    g_ptr_array_unref(pieces->all);
    g_tree_unref(pieces->by_address);
    g_hash_table_unref(pieces->starts);
    g_hash_table_unref(pieces->unwindable);
    g_array_unref(pieces->origins);
    g_free(pieces->vdso);
    g_free(pieces);
}

static bool has_room(const UbPieces *pieces, guint quarters) {
    return pieces->all->len < UB_GUEST_PIECES * quarters / 4 &&
           pieces->translation_bytes + LARGEST_TRANSLATION <
               sizeof pieces->memory->translations * quarters / 4;
}

static void note_origin(UbPieces *pieces, Origin origin) {
    for (guint i = 0; i < pieces->origins->len; i++) {
        const Origin *known = &g_array_index(pieces->origins, Origin, i);
        if (known->place.image == origin.place.image &&
            known->address - known->place.address == origin.address - origin.place.address)
            return;
    }
    g_array_append_val(pieces->origins, origin);
}

static bool are_origins_mapped(const UbPieces *pieces) {
    for (guint i = 0; i < pieces->origins->len; i++) {
        const Origin *origin = &g_array_index(pieces->origins, Origin, i);
        UbCodePlace now =
            ub_code_map_locate(pieces->map, pieces->pid, pieces->tid, origin->address);
        if (now.image != origin->place.image || now.address != origin->place.address)
            return false;
    }
    return true;
}

void ub_pieces_check(UbPieces *pieces, pid_t tid) {
    pieces->tid = tid;
    if (has_room(pieces, 3) && are_origins_mapped(pieces))
        return;
    if (!are_origins_mapped(pieces))
        ub_sandbox_distrust_code(pieces->sandbox);
    g_tree_unref(pieces->by_address);
    pieces->by_address = g_tree_new(by_start);
    g_ptr_array_set_size(pieces->all, 0);
    g_array_set_size(pieces->origins, 0);
    g_hash_table_remove_all(pieces->starts);
    memset(pieces->memory->table, 0, sizeof pieces->memory->table);
    pieces->translation_bytes = 0;
}

const UbPiece *ub_piece_numbered(const UbPieces *pieces, uint64_t number) {
    return number < pieces->all->len ? pieces->all->pdata[number] : NULL;
}

int ub_pieces_splits(const UbPieces *pieces) {
    return pieces->splits;
}

static UbGuestPiece *slot_of(const UbPieces *pieces, uint64_t address) {
    UbGuestPiece *table = pieces->memory->table;
    uint64_t slot = ub_guest_hash(address);
    while (table[slot].address && table[slot].address != address &&
           slot + 2 < G_N_ELEMENTS(pieces->memory->table))
        slot++;
    return &table[slot];
}

static int side_of_address(const void *piece, const void *address) {
    UbRange range = ((const UbPiece *)piece)->range;
    return (*(const uint64_t *)address >= range.end) - (*(const uint64_t *)address < range.start);
}

static void note_start(UbPieces *pieces, uint64_t address) {
    if (!g_hash_table_add(pieces->starts, GSIZE_TO_POINTER(address)))
        return;
    const UbPiece *holder = g_tree_search(pieces->by_address, side_of_address, &address);
    if (!holder)
        return;
    slot_of(pieces, holder->range.start)->address = REMOVED;
    g_tree_remove(pieces->by_address, holder);
    pieces->splits++;
}

static void find_loop(UbPiece *piece, const UbFunction *function) {
    uint64_t address = piece->range.start - piece->bias;
    int instruction = function ? ub_function_instruction_at(function, address) : UB_NONE;
    piece->function = function;
    piece->loop = instruction == UB_NONE ? NULL : ub_function_loop_at(function, address);
    piece->starts_iteration =
        piece->loop && function->blocks[piece->loop->header].first == instruction;
}

static void note_headers(UbPieces *pieces, const UbFunction *function, uint64_t bias) {
    for (int i = 0; i < function->loop_count; i++)
        note_start(
            pieces,
            function->instructions[function->blocks[function->loops[i].header].first].address +
                bias);
}

void ub_pieces_learn(UbPieces *pieces, const UbFunction *function, uint64_t bias) {
    note_headers(pieces, function, bias);
    for (guint i = 0; i < pieces->all->len; i++)
        if (((UbPiece *)pieces->all->pdata[i])->routine == function->routine)
            find_loop(pieces->all->pdata[i], function);
}

/* The file's code is read, not the process's, which has ubound's hooks in it. */
static const uint8_t *find_bytes(UbPieces *pieces, const UbPiece *piece, uint64_t *size) {
    uint64_t address = piece->range.start - piece->bias;
    const UbSection *section = piece->image ? ub_image_section_at(piece->image, address) : NULL;
    if (section) {
        *size = MIN(section->range.end - address, LONGEST_PIECE_BYTES);
        return ub_image_bytes(piece->image, address, *size);
    }
    const UbMapping *mapping =
        ub_mapping_at(ub_sandbox_mappings(pieces->sandbox), piece->range.start);
    if (!mapping || !g_str_equal(mapping->name, "[vdso]"))
        return NULL;
    size_t whole = mapping->range.end - mapping->range.start;
    if (!pieces->vdso)
        ub_peek(pieces->tid, mapping->range.start, pieces->vdso = g_malloc0(whole), whole);
    *size = mapping->range.end - piece->range.start;
    return pieces->vdso + (piece->range.start - mapping->range.start);
}

static UbReason decode_piece(UbPieces *pieces, UbPiece *piece, UbInstruction *instructions) {
    uint64_t size = 0;
    const uint8_t *bytes = find_bytes(pieces, piece, &size);
    if (!bytes)
        return piece->image ? UB_REASON_CHANGED_CODE : UB_REASON_GENERATED_CODE;
    for (uint64_t done = 0; piece->instruction_count < LONGEST_PIECE && done < size;) {
        UbInstruction *next = &instructions[piece->instruction_count];
        ub_target_decode(bytes + done, size - done, piece->range.end, next);
        if (ub_untranslatable(next))
            return piece->instruction_count > 0 ? UB_REASON_NONE : ub_untranslatable(next);
        piece->instruction_count++;
        piece->float_operations += ub_float_operations(next);
        piece->bypasses_cache |= ub_has_trait(next, UB_TRAIT_BYPASSES_CACHE);
        piece->range.end += next->size;
        done += next->size;
        if (next->flow != UB_FLOW_NEXT ||
            g_hash_table_contains(pieces->starts, GSIZE_TO_POINTER(piece->range.end)))
            break;
    }
    return UB_REASON_NONE;
}

static bool can_unwind(UbPieces *pieces, const UbPiece *piece) {
    if (!piece->image)
        return true;
    int known = GPOINTER_TO_INT(g_hash_table_lookup(pieces->unwindable, piece->routine));
    if (!known || !piece->routine)
        known = 1 + ub_can_unwind(piece->image, piece->range.start - piece->bias);
    g_hash_table_insert(pieces->unwindable, (void *)piece->routine, GINT_TO_POINTER(known));
    return known > 1;
}

static void describe_piece(UbPieces *pieces, UbPiece *piece) {
    UbCodeKind kind = ub_code_map_kind(
        pieces->map, (UbCodePlace){piece->image, piece->range.start - piece->bias});
    piece->is_of_runtime = kind == UB_CODE_THREADS || kind == UB_CODE_MESSAGES;
    piece->can_unwind = can_unwind(pieces, piece);
    if (ub_piece_end(piece)->flow == UB_FLOW_CALL)
        piece->callee =
            ub_callee_at((UbCodePlace){piece->image, piece->range.end - 1 - piece->bias});
    piece->call_kind = ub_kind_of_call(piece->callee);
}

static void publish(UbPieces *pieces, UbPiece *piece) {
    UbTranslation translation = ub_translate(piece->instructions, piece->instruction_count, &cells);
    uint8_t *code = memcpy(pieces->memory->translations + pieces->translation_bytes,
                           translation.bytes->data, translation.bytes->len);
    pieces->translation_bytes += translation.bytes->len;
    g_byte_array_unref(translation.bytes);
    piece->accesses = translation.accesses;
    piece->words = translation.words;
    piece->number = (int)pieces->all->len;
    *slot_of(pieces, piece->range.start) =
        (UbGuestPiece){piece->range.start, (uint64_t)code, pieces->all->len,
                       (uint64_t)(UB_WORDS_BEFORE_ADDRESSES + piece->words) * sizeof(uint64_t)};
    g_ptr_array_add(pieces->all, piece);
    g_tree_insert(pieces->by_address, piece, piece);
}

UbReason ub_pieces_add(UbPieces *pieces, uint64_t address) {
    /* The program's code can write anywhere in the sandbox. */
    if (g_tree_lookup(pieces->by_address, &(UbPiece){.range.start = address}))
        return UB_REASON_COPY_FAULTS;
    if (!has_room(pieces, 4))
        return UB_REASON_TOO_MUCH_DATA;
    UbCodePlace place = ub_code_map_locate(pieces->map, pieces->pid, pieces->tid, address);
    UbPiece piece = {{address, address},
                     address - place.address,
                     place.image,
                     .routine =
                         place.image ? ub_image_routine_at(place.image, place.address) : NULL};
    const UbFunction *function = ub_code_map_known_function(pieces->map, piece.routine);
    note_start(pieces, address);
    if (function)
        note_headers(pieces, function, piece.bias);
    find_loop(&piece, function);
    UbInstruction instructions[LONGEST_PIECE];
    UbReason obstacle = decode_piece(pieces, &piece, instructions);
    if (obstacle)
        return obstacle;
    if (place.image)
        note_origin(pieces, (Origin){address, place});
    piece.instructions =
        ub_memdup(instructions, (size_t)piece.instruction_count * sizeof *instructions);
    describe_piece(pieces, &piece);
    publish(pieces, ub_memdup(&piece, sizeof piece));
    return UB_REASON_NONE;
}
