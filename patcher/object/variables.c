/* Finds the DWARF variable at which a path starts, and follows the path through its type. */
#include "patcher/object/variables.h"

#include <dwarf.h>
#include <string.h>

#include "patcher/object/lines.h"

enum { DEEPEST_SCOPE = 64, DEEPEST_MEMBER = 32 };

typedef struct {
    const UbPathRoot *root;
    const UbAccessPath *path;
    bool has_frame_base;
    int64_t frame_base;
} Search;

/* An object in memory, with the last name that led to it. */
typedef struct {
    const char *name;
    Dwarf_Die type;
} Datum;

static uint64_t size_of(Dwarf_Die *type) {
    Dwarf_Word size;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

static bool is_pointer(Dwarf_Die *type) {
    int tag = dwarf_tag(type);
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type;
}

static bool is_record(Dwarf_Die *type) {
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

/* Libraries and compilers name their own things with an underscore or a dot. */
static const char *users_name(Dwarf_Die *die) {
    const char *name = dwarf_diename(die);
    return name && name[0] != '_' && !strchr(name, '.') && strcmp(name, "this") != 0 ? name : NULL;
}

static bool enter_member(Datum *datum, int64_t *offset) {
    Dwarf_Die member, type;
    for (int end = dwarf_child(&datum->type, &member); !end;
         end = dwarf_siblingof(&member, &member)) {
        Dwarf_Attribute attribute;
        Dwarf_Word start;
        Dwarf_Attribute *place = dwarf_attr(&member, DW_AT_data_member_location, &attribute);
        if (dwarf_formudata(place, &start) != 0 || !ub_debug_type_of(&member, &type))
            continue;
        /* An empty base class has a size of 1, and shares its place with what follows. */
        uint64_t size = size_of(&type), inside = (uint64_t)*offset - start;
        bool is_open = size == 0 && dwarf_tag(&type) == DW_TAG_array_type;
        if (is_open ? inside != 0 : size <= 1 || inside >= size)
            continue;
        *offset = (int64_t)inside;
        *datum = (Datum){users_name(&member) ? users_name(&member) : datum->name, type};
        return true;
    }
    return false;
}

static Datum innermost_member(Datum datum, int64_t offset) {
    for (int depth = 0; depth < DEEPEST_MEMBER && is_record(&datum.type); depth++)
        if (!enter_member(&datum, &offset))
            break;
    return datum;
}

/* `offset` stands for the path's own at `step`. */
static const char *follow(Datum datum, int64_t offset, const UbAccessPath *path, int step) {
    for (; step + 1 < path->count; offset = path->offsets[++step]) {
        datum = innermost_member(datum, offset);
        /* An array of pointers, or Fortran's descriptor of an array. */
        if (dwarf_tag(&datum.type) == DW_TAG_array_type)
            return datum.name;
        if (!is_pointer(&datum.type))
            return NULL;
        if (!ub_debug_type_of(&datum.type, &datum.type))
            return step + 2 == path->count ? datum.name : NULL;
    }
    /* In an array of structures, a member that is no array is only a part of an element. */
    Datum member = innermost_member(datum, offset);
    return dwarf_tag(&member.type) == DW_TAG_array_type ? member.name : datum.name;
}

static const char *follow_pointer(Datum pointer, const UbAccessPath *path, int step) {
    if (!is_pointer(&pointer.type) && !is_record(&pointer.type))
        return NULL;
    /* A structure in registers, such as a span or a vector, is named as a whole. */
    if (is_record(&pointer.type) || !ub_debug_type_of(&pointer.type, &pointer.type))
        return step + 1 == path->count ? pointer.name : NULL;
    return follow(pointer, path->offsets[step], path, step);
}

static UbRegister register_of(const Dwarf_Op *op, unsigned first_atom) {
    return ub_target->debug_register(op->atom - first_atom);
}

/* The variable is at `start`, as moved and followed by the remaining operations. */
static const char *name_in_memory(const UbAccessPath *path, Datum datum, uint64_t start,
                                  const Dwarf_Op *ops, size_t count) {
    for (; count > 0 && ops->atom == DW_OP_plus_uconst; count--)
        start += ops++->number;
    uint64_t inside = (uint64_t)path->offsets[0] - start;
    if (count == 1 && ops->atom == DW_OP_deref)
        return inside == 0 && path->count > 1 ? follow(datum, path->offsets[1], path, 1) : NULL;
    return count == 0 && inside < MAX(size_of(&datum.type), 1)
               ? follow(datum, (int64_t)inside, path, 0)
               : NULL;
}

static const char *name_in_register(const Search *search, Datum datum, const Dwarf_Op *ops,
                                    size_t count) {
    const UbAccessPath *path = search->path;
    UbRegister reg = search->root->reg;
    /* An array that is passed by reference may have no size, and its subscripts start anywhere. */
    bool is_passed = count == 1 && ops->number == 0 && dwarf_tag(&datum.type) == DW_TAG_array_type;
    if (register_of(ops, DW_OP_breg0) == reg)
        return is_passed ? follow(datum, path->offsets[0], path, 0)
                         : name_in_memory(path, datum, ops->number, ops + 1, count - 1);
    for (size_t i = 0; i < count; i++)
        if (register_of(&ops[i], DW_OP_reg0) == reg)
            return follow_pointer(datum, path, 0);
    return NULL;
}

static bool frame_offset_of(const UbPathRoot *root, UbRegister reg, int64_t *offset) {
    if (!(root->frame_registers & ub_register_bit(reg)))
        return false;
    *offset = root->frame_offsets[reg];
    return true;
}

static bool start_in_memory(const Search *search, Dwarf_Attribute *location, const Dwarf_Op *op,
                            uint64_t *start) {
    if (search->root->kind == UB_ROOT_ZERO) {
        Dwarf_Attribute address;
        *start = op->number;
        return op->atom == DW_OP_addr ||
               (op->atom == DW_OP_addrx && dwarf_getlocation_attr(location, op, &address) == 0 &&
                dwarf_formaddr(&address, start) == 0);
    }
    int64_t base = search->frame_base;
    bool is_known = op->atom == DW_OP_fbreg
                        ? search->has_frame_base
                        : frame_offset_of(search->root, register_of(op, DW_OP_breg0), &base);
    *start = (uint64_t)base + op->number;
    return is_known;
}

static const char *name_of_variable(const Search *search, Dwarf_Die *variable) {
    Dwarf_Attribute location;
    Dwarf_Op *ops;
    size_t count;
    Datum datum;
    if (dwarf_getlocation_addr(dwarf_attr(variable, DW_AT_location, &location),
                               search->root->code_address, &ops, &count, 1) != 1 ||
        count == 0 || !ub_debug_type_of(variable, &datum.type))
        return NULL;
    datum.name = users_name(variable);
    if (search->root->kind == UB_ROOT_REGISTER)
        return name_in_register(search, datum, ops, count);
    uint64_t start;
    return start_in_memory(search, &location, ops, &start)
               ? name_in_memory(search->path, datum, start, ops + 1, count - 1)
               : NULL;
}

static bool is_worth_entering(const Search *search, Dwarf_Die *die) {
    int tag = dwarf_tag(die);
    if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
        return search->root->kind == UB_ROOT_ZERO ||
               dwarf_haspc(die, search->root->code_address) == 1;
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_common_block;
}

static const char *search_scope(const Search *search, Dwarf_Die *scope, int depth) {
    const char *name = NULL;
    Dwarf_Die die;
    for (int end = dwarf_child(scope, &die); !end && !name; end = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) == DW_TAG_variable || dwarf_tag(&die) == DW_TAG_formal_parameter)
            name = name_of_variable(search, &die);
        else if (depth < DEEPEST_SCOPE && is_worth_entering(search, &die))
            name = search_scope(search, &die, depth + 1);
    }
    return name;
}

static bool find_frame_base(Dwarf_Die *function, const UbPathRoot *root, int64_t *base) {
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_getlocation_addr(dwarf_attr(function, DW_AT_frame_base, &attribute),
                               root->code_address, &ops, &count, 1) != 1 ||
        count != 1)
        return false;
    *base = ub_target->call_pushes;
    return (ops->atom == DW_OP_call_frame_cfa && root->kind == UB_ROOT_FRAME) ||
           frame_offset_of(root, register_of(ops, DW_OP_reg0), base);
}

char *ub_variable_name(UbImage *image, const UbPathRoot *root, const UbAccessPath *path) {
    Dwarf_Die function, unit;
    if (!ub_debug_function_at(image, root->code_address, &function))
        return NULL;
    Search search = {.root = root, .path = path};
    search.has_frame_base = find_frame_base(&function, root, &search.frame_base);
    const char *name = search_scope(&search, &function, 0);
    if (!name && root->kind == UB_ROOT_ZERO && dwarf_diecu(&function, &unit, NULL, NULL))
        name = search_scope(&search, &unit, 0);
    return name ? g_utf8_make_valid(name, -1) : NULL;
}
