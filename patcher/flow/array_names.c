/* Follows an address back, through the pointers loaded on its way, to something that has a name. */
#include "ubound/array_names.h"

#include <string.h>

#include "patcher/flow/bases.h"
#include "patcher/object/variables.h"

/* Each question to the debug information walks the function's variables. */
enum { MOST_QUESTIONS = 64 };

/* The frame does not show where one array ends, so offsets this close count as one. */
enum { LOCAL_ARRAY_REACH = 512 };

typedef struct {
    const UbValues *values;
    int reference;
    int questions;
} Search;

/* A sum that is too long for a form still has a base register. */
static UbBases bases_of_access(const UbValues *values, int instruction) {
    const UbForm *address = &values->facts[instruction].address;
    UbRegister base = values->function->instructions[instruction].memory.base;
    if (address->too_long && base != UB_NO_REGISTER)
        address = &ub_value(values, ub_value_read(values, instruction, base))->form;
    return ub_find_bases(values, address);
}

static bool is_frame(const UbValues *values, int atom) {
    return ub_value(values, atom)->location == ub_target->stack_pointer;
}

static guint mix(guint hash, uint64_t more) {
    return (hash ^ (guint)more ^ (guint)(more >> 32)) * 0x9e3779b1U + 1;
}

static uint64_t local_start(const UbValues *values, const UbBases *access) {
    uint64_t lead = 0;
    for (int i = 0; i < values->function->instruction_count; i++) {
        if (!values->function->instructions[i].access_width || values->facts[i].is_in_frame)
            continue;
        UbBases other = bases_of_access(values, i);
        uint64_t distance = (uint64_t)access->offset - (uint64_t)other.offset;
        if (other.count > 0 && other.atoms[0] == access->atoms[0] && distance < LOCAL_ARRAY_REACH)
            lead = MAX(lead, distance);
    }
    return (uint64_t)access->offset - lead;
}

static guint number_of(const UbValues *values, int instruction, int depth) {
    UbBases bases = bases_of_access(values, instruction);
    const UbSymbol *global = ub_global_of(values->function->image, &bases);
    int loader = bases.count > 0 ? ub_loader_of(values, bases.atoms[0]) : UB_NONE;
    guint number;
    if (bases.count == 0)
        number = global ? mix(1, global->address) : depth > 0 ? 0 : mix(2, (uint64_t)instruction);
    else if (is_frame(values, bases.atoms[0]))
        number = mix(mix(3, bases.subtracted), local_start(values, &bases));
    else if (loader != UB_NONE && depth < UB_LONGEST_PATH)
        number = number_of(values, loader, depth + 1);
    else
        number = mix(4, (uint64_t)bases.atoms[0]);
    /* Members are told apart by their offsets, but the rows of one table are one array. */
    const UbForm *address = &values->facts[instruction].address;
    bool is_row = ub_varying_loop(values, address, ub_loop_of(values->function, instruction)) ||
                  bases.has_index;
    return depth == 0 ? number : mix(number, is_row ? 0 : (uint64_t)bases.offset);
}

int ub_array_number(const UbFunction *function, int instruction) {
    ub_function_recall_values(function);
    return (int)(number_of(function->values, instruction, 0) & G_MAXINT);
}

static char *ask(Search *search, UbRootKind kind, UbRegister reg, int instruction,
                 const UbAccessPath *path) {
    const UbFunction *function = search->values->function;
    UbPathRoot root = {kind, function->instructions[instruction].address, .reg = reg};
    /* Unlike the entry block, that of the reference starts with the frame complete. */
    const UbFrameState *frame = &search->values->frames[function->block_of[search->reference]];
    int base =
        kind == UB_ROOT_REALIGNED_FRAME ? frame->registers[ub_target->stack_pointer].base : 0;
    for (int r = 0; r < UB_FRAME_REGISTERS; r++) {
        root.frame_registers |=
            frame->registers[r].base == base ? ub_register_bit((UbRegister)r) : 0;
        root.frame_offsets[r] = frame->registers[r].offset;
    }
    return search->questions++ < MOST_QUESTIONS ? ub_variable_name(function->image, &root, path)
                                                : NULL;
}

/* The path must have room. */
static UbAccessPath through_pointer(const UbAccessPath *path) {
    UbAccessPath longer = {.count = path->count + 1};
    memcpy(longer.offsets + 1, path->offsets, (size_t)path->count * sizeof path->offsets[0]);
    return longer;
}

static char *name_in_location(Search *search, int location, int instruction,
                              const UbAccessPath *path) {
    if (location < UB_REGISTER_COUNT)
        return ask(search, UB_ROOT_REGISTER, (UbRegister)location, instruction, path);
    UbFramePlace place = ub_cell(search->values, location - UB_REGISTER_COUNT)->place;
    if (place.base != 0 || path->count == UB_LONGEST_PATH)
        return NULL;
    UbAccessPath longer = through_pointer(path);
    longer.offsets[0] = place.offset;
    return ask(search, UB_ROOT_FRAME, UB_NO_REGISTER, instruction, &longer);
}

/* Pairs of an instruction and the location from which it reads just that atom. */
static const UbIndices *list_readers(UbValues *values, int atom) {
    static const UbIndices none = {0};
    if (!values->readers) {
        values->reader_count = (int)values->values->len;
        values->readers = g_new0(UbIndices, values->reader_count);
        for (int i = 0; i < values->function->instruction_count; i++)
            for (int u = 0; u < values->facts[i].use_count; u++) {
                const UbUse *use = ub_use(values, i, u);
                const UbForm *form = &ub_value(values, use->value)->form;
                if (form->count != 1 || form->too_long || form->constant != 0 ||
                    form->factors[0] != 1)
                    continue;
                ub_append_index(&values->readers[form->atoms[0]], i);
                ub_append_index(&values->readers[form->atoms[0]], use->location);
            }
    }
    return atom < values->reader_count ? &values->readers[atom] : &none;
}

/* A variable that holds the pointer: at the function's entry, or wherever the pointer is read. */
static char *name_of_holder(Search *search, int atom, const UbAccessPath *path) {
    const UbValues *values = search->values;
    const UbValue *pointer = ub_value(values, atom);
    char *name = pointer->kind == UB_VALUE_ENTRY
                     ? name_in_location(search, pointer->location, 0, path)
                     : NULL;
    const UbIndices *readers = list_readers((UbValues *)values, atom);
    for (int i = 0; i < readers->count && !name && search->questions < MOST_QUESTIONS; i += 2)
        name = name_in_location(search, readers->items[i + 1], readers->items[i], path);
    return name;
}

static char *name_of_global(Search *search, const UbBases *bases, UbAccessPath path) {
    UbImage *image = search->values->function->image;
    const UbSymbol *object = ub_global_of(image, bases);
    const char *symbol = object ? object->name : NULL;
    if (!object && path.count > 1)
        symbol = ub_image_pointee_name(image, (uint64_t)bases->offset);
    if (object)
        path.offsets[0] = MAX(bases->offset, (int64_t)object->address);
    char *name =
        object ? ask(search, UB_ROOT_ZERO, UB_NO_REGISTER, search->reference, &path) : NULL;
    return name || !symbol ? name : ub_variable_of_symbol(symbol);
}

/* `path` leads on from what the instruction accesses; its first offset is filled in here. */
static char *name_of_access(Search *search, int instruction, UbAccessPath path) {
    const UbValues *values = search->values;
    UbBases bases = bases_of_access(values, instruction);
    path.offsets[0] = bases.offset;
    char *name = NULL;
    for (int i = 0; i < bases.count && !name; i++) {
        bool is_entry = ub_value(values, bases.atoms[i])->kind == UB_VALUE_ENTRY;
        UbRootKind frame = is_entry ? UB_ROOT_FRAME : UB_ROOT_REALIGNED_FRAME;
        if (is_frame(values, bases.atoms[i]))
            return bases.subtracted ? NULL : ask(search, frame, UB_NO_REGISTER, instruction, &path);
        int loader = ub_loader_of(values, bases.atoms[i]);
        if (loader != UB_NONE && path.count < UB_LONGEST_PATH)
            name = name_of_access(search, loader, through_pointer(&path));
        if (!name)
            name = name_of_holder(search, bases.atoms[i], &path);
    }
    /* Beside a pointer, a displacement may look like a global's address by chance. */
    return bases.count > 0 ? name : name_of_global(search, &bases, path);
}

char *ub_array_name(const UbFunction *function, int instruction) {
    ub_function_recall_values(function);
    const UbInstruction *access = &function->instructions[instruction];
    const UbAccessPath direct = {.count = 1};
    Search search = {function->values, instruction, 0};
    char *name = name_of_access(&search, instruction, direct);
    search.questions = 0;
    if (!name && access->memory.base != UB_NO_REGISTER)
        name = ask(&search, UB_ROOT_REGISTER, access->memory.base, instruction, &direct);
    if (!name)
        name = ub_subscripted_name(function->image, access->address,
                                   ub_has_trait(access, UB_TRAIT_STORES));
    return name;
}
