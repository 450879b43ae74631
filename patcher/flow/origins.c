/* Traces an address back to the arguments, globals, calls and loaded pointers it comes from. */
#include "patcher/flow/steering.h"

/* An index can move an address a little below its array; a[i - 1] does. */
enum { INDEX_SLACK = 64, PAGE_BITS = 12, MAX_VISITS = 256 };

typedef struct {
    const UbValues *values;
    UbIndices *origins;
    UbIndices atoms; /* met so far */
} Search;

static void add_origin(Search *search, guint kind, guint number) {
    int origin = (int)((number * 4 + kind) & G_MAXINT);
    if (!ub_has_index(search->origins, origin))
        ub_append_index(search->origins, origin);
}

enum { FROM_VALUE, FROM_GLOBAL, FROM_MEMORY };

static void add_global(Search *search, uint64_t address) {
    UbImage *image = search->values->function->image;
    const UbSymbol *object = ub_image_object_at(image, address);
    if (object)
        add_origin(search, FROM_GLOBAL, (guint)object->address);
    else if (address >> (PAGE_BITS + 4) && address <= G_MAXINT)
        add_origin(search, FROM_GLOBAL, (guint)(address >> PAGE_BITS));
}

/* A pointer is never scaled, so only terms with a factor of one can be it. */
static void add_terms(Search *search, const UbForm *form) {
    add_global(search, (uint64_t)form->constant);
    if (form->count > 0)
        add_global(search, (uint64_t)form->constant + INDEX_SLACK);
    for (int i = 0; i < form->count; i++)
        if (form->factors[i] == 1 && !ub_has_index(&search->atoms, form->atoms[i]))
            ub_append_index(&search->atoms, form->atoms[i]);
}

static void visit_result(Search *search, int atom) {
    const UbValues *values = search->values;
    int at = ub_value(values, atom)->instruction;
    const UbInstruction *instruction = &values->function->instructions[at];
    const UbFacts *facts = &values->facts[at];
    if (instruction->flow == UB_FLOW_CALL) {
        add_origin(search, FROM_VALUE, (guint)atom);
    } else if (ub_has_trait(instruction, UB_TRAIT_LOADS) && !facts->is_in_frame) {
        /* Pointers from one array of pointers are one origin, whatever the index. */
        UbForm source = facts->address;
        bool is_indexed =
            source.count > 1 || ub_varying_loop(values, &source, ub_loop_of(values->function, at));
        if (is_indexed)
            add_terms(search, &source);
        else
            add_origin(search, FROM_MEMORY, ub_form_hash(&source) * 31 + (guint)source.constant);
    } else {
        for (int i = 0; i < facts->use_count; i++)
            add_terms(search, &ub_value(values, ub_use(values, at, i)->value)->form);
    }
}

void ub_find_origins(const UbValues *values, int instruction, UbIndices *origins) {
    Search search = {values, origins, {0}};
    add_terms(&search, &values->facts[instruction].address);
    for (int i = 0; i < MIN(search.atoms.count, MAX_VISITS); i++) {
        int atom = search.atoms.items[i];
        const UbValue *value = ub_value(values, atom);
        if (value->kind == UB_VALUE_ENTRY)
            add_origin(&search, FROM_VALUE, (guint)atom);
        else if (value->kind == UB_VALUE_PHI)
            for (int p = 0; p < value->inputs.count; p++)
                add_terms(&search, &ub_value(values, value->inputs.items[p])->form);
        else if (value->kind != UB_VALUE_PRODUCT)
            visit_result(&search, atom);
    }
    g_free(search.atoms.items);
}
