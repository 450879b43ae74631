/* Gives every value and every address a linear form.
 *
 * Unoptimised code loads a pointer or works out a product again for each use, so equal loads and
 * equal products are made one atom. A round may show that a loaded address is also stored to, or
 * that a loop leaves a spilled value as it was; the next round builds on that. */
#include "patcher/flow/values.h"

#include "ubound/backports.h"

enum { MAX_ROUNDS = 5, ASKED_HASHES = 1021 };

static const UbForm no_form = {.too_long = true};

/* What makes two loaded values, or two products, the same atom. */
typedef struct {
    UbValueKind kind;
    int nest; /* the outermost loop's number */
    const UbLoop *varies_in;
    UbForm form; /* the address, or the two atoms of a product as constant and factor */
} AtomKey;

static guint hash_key(gconstpointer data) {
    const AtomKey *key = data;
    return (ub_form_hash(&key->form) * 31 + (guint)key->form.constant) * 31 + (guint)key->nest;
}

static gboolean equal_keys(gconstpointer a, gconstpointer b) {
    const AtomKey *x = a, *y = b;
    return x->kind == y->kind && x->nest == y->nest && x->varies_in == y->varies_in &&
           ub_forms_equal(&x->form, &y->form);
}

static int intern_atom(UbValues *values, const AtomKey *key, int instruction) {
    gpointer found = NULL;
    if (g_hash_table_lookup_extended(values->atoms, key, NULL, &found))
        return GPOINTER_TO_INT(found);
    int atom = ub_add_value(values, key->kind, UB_NONE, UB_NONE, instruction);
    ub_value(values, atom)->varies_in = key->varies_in;
    g_hash_table_insert(values->atoms, ub_memdup(key, sizeof *key), GINT_TO_POINTER(atom));
    return atom;
}

static const UbLoop *deeper(const UbLoop *a, const UbLoop *b) {
    return !a || (b && b->depth > a->depth) ? b : a;
}

static const UbLoop *common_loop(const UbLoop *loop, const UbLoop *other) {
    while (loop && !ub_loop_contains(loop, other))
        loop = loop->parent;
    return loop;
}

const UbLoop *ub_varying_loop(const UbValues *values, const UbForm *form, const UbLoop *loop) {
    const UbLoop *found = form->too_long ? loop : NULL;
    for (int i = 0; i < form->count; i++) {
        const UbValue *atom = ub_value(values, form->atoms[i]);
        found = deeper(found, common_loop(loop, atom->varies_in));
    }
    return found;
}

bool ub_form_varies(const UbValues *values, const UbForm *form, const UbLoop *loop) {
    return ub_varying_loop(values, form, loop) == loop;
}

/* Fails for atoms of loops side by side: no one loop could say where their product varies. */
static UbForm multiply_atoms(UbValues *values, int a, int b) {
    const UbLoop *first = ub_value(values, a)->varies_in, *second = ub_value(values, b)->varies_in;
    if (first && second && !ub_loop_contains(first, second) && !ub_loop_contains(second, first))
        return no_form;
    AtomKey key = {UB_VALUE_PRODUCT, 0, deeper(first, second), ub_form_of_atom(MIN(a, b))};
    key.form.constant = MAX(a, b);
    int product = intern_atom(values, &key, UB_NONE);
    UbIndices *inputs = &ub_value(values, product)->inputs;
    if (inputs->count == 0) {
        ub_append_index(inputs, a);
        ub_append_index(inputs, b);
    }
    return ub_form_of_atom(product);
}

UbForm ub_multiply_forms(UbValues *values, const UbForm *a, const UbForm *b) {
    if (a->too_long || b->too_long || a->count * b->count > UB_FORM_TERMS)
        return no_form;
    UbForm product = {0}, terms_of_a = *a;
    terms_of_a.constant = 0;
    ub_form_add(&product, b, a->constant);
    ub_form_add(&product, &terms_of_a, b->constant);
    for (int i = 0; i < a->count; i++)
        for (int j = 0; j < b->count; j++) {
            UbForm term = multiply_atoms(values, a->atoms[i], b->atoms[j]);
            ub_form_add(&product, &term, ub_wrapping_product(a->factors[i], b->factors[j]));
        }
    return product;
}

static void add_register(const UbValues *values, int instruction, UbRegister reg, int scale,
                         UbForm *sum) {
    if (reg != UB_NO_REGISTER)
        ub_form_add(sum, &ub_value(values, ub_value_read(values, instruction, reg))->form, scale);
}

static void find_address(const UbValues *values, const UbAddress *memory, int index,
                         UbForm *address) {
    address->constant = memory->displacement;
    address->count = 0;
    address->too_long = false;
    add_register(values, index, memory->base, 1, address);
    add_register(values, index, memory->index, memory->scale, address);
    add_register(values, index, memory->segment, 1, address);
}

UbForm ub_operand_form(const UbValues *values, int instruction, const UbOperand *operand) {
    if (operand->kind == UB_OPERAND_CONSTANT)
        return ub_form_of_constant(operand->constant);
    if (operand->kind == UB_OPERAND_ADDRESS)
        return values->facts[instruction].address;
    int value = ub_operand_value(values, instruction, operand);
    return value == UB_NONE ? no_form : ub_value(values, value)->form;
}

typedef struct {
    UbValues *values;
    GHashTable
        *stored; /* AtomKey of an address in a nest, to the innermost loops that store there */
    bool was_asked[ASKED_HASHES]; /* in this round, whether an address of that hash is stored to */
    bool learnt;                  /* something that calls for another round */
} Round;

static const GPtrArray *loops_that_store(Round *round, const AtomKey *key) {
    round->was_asked[hash_key(key) % ASKED_HASHES] = true;
    return g_hash_table_lookup(round->stored, key);
}

static AtomKey address_key(const UbValues *values, int instruction) {
    const UbLoop *nest = ub_loop_of(values->function, instruction);
    while (nest && nest->parent)
        nest = nest->parent;
    return (AtomKey){UB_VALUE_LOADED, nest ? nest->number : 0, NULL,
                     values->facts[instruction].address};
}

static void note_store(Round *round, int instruction) {
    AtomKey key = address_key(round->values, instruction);
    if (key.form.too_long)
        return;
    GPtrArray *loops = g_hash_table_lookup(round->stored, &key);
    if (!loops) {
        loops = g_ptr_array_new();
        g_hash_table_insert(round->stored, ub_memdup(&key, sizeof key), loops);
    }
    const UbLoop *loop = ub_loop_of(round->values->function, instruction);
    if (!g_ptr_array_find(loops, loop, NULL)) {
        g_ptr_array_add(loops, (gpointer)loop);
        round->learnt |= round->was_asked[hash_key(&key) % ASKED_HASHES];
    }
}

static UbForm source_form(Round *round, int index, const UbOperand *operand) {
    UbValues *values = round->values;
    if (operand->kind != UB_OPERAND_MEMORY || values->facts[index].is_in_frame)
        return ub_operand_form(values, index, operand);
    AtomKey key = address_key(values, index);
    if (key.form.too_long || loops_that_store(round, &key))
        return no_form;
    key.varies_in = ub_varying_loop(values, &key.form, ub_loop_of(values->function, index));
    return ub_form_of_atom(intern_atom(values, &key, index));
}

static UbForm result_form(Round *round, int index) {
    enum { LARGEST_UNROLLING = 16 };
    const UbOperation *operation = &round->values->function->instructions[index].operation;
    if (operation->width < sizeof(uint32_t) || operation->result.kind == UB_OPERAND_NONE)
        return no_form;
    UbForm left = source_form(round, index, &operation->left);
    if (operation->kind == UB_OPERATION_COPY)
        return left;
    UbForm right = source_form(round, index, &operation->right);
    if (operation->kind == UB_OPERATION_MULTIPLY) {
        left = ub_multiply_forms(round->values, &left, &right);
        right = operation->addend.kind ? source_form(round, index, &operation->addend)
                                       : ub_form_of_constant(0);
    }
    if (operation->kind == UB_OPERATION_SET_BITS &&
        (!ub_form_is_constant(&right) || (uint64_t)right.constant >= LARGEST_UNROLLING ||
         left.count == 0))
        return no_form;
    ub_form_add(&left, &right, operation->kind == UB_OPERATION_SUBTRACT ? -1 : 1);
    return left;
}

static const UbLoop *loop_that_changes_inputs(Round *round, int index) {
    const UbValues *values = round->values;
    const UbInstruction *instruction = &values->function->instructions[index];
    const UbLoop *loop = ub_loop_of(values->function, index), *found = NULL;
    if (!loop || instruction->hazard || instruction->flow == UB_FLOW_CALL)
        return loop;
    for (int i = 0; i < values->facts[index].use_count; i++) {
        const UbForm *input = &ub_value(values, ub_use(values, index, i)->value)->form;
        found = deeper(found, ub_varying_loop(values, input, loop));
    }
    if (found == loop || !ub_has_trait(instruction, UB_TRAIT_LOADS) ||
        values->facts[index].is_in_frame)
        return found;
    AtomKey key = address_key(values, index);
    const GPtrArray *storing = loops_that_store(round, &key);
    for (guint i = 0; storing && i < storing->len; i++)
        found = deeper(found, common_loop(loop, storing->pdata[i]));
    return found;
}

static void visit_instruction(Round *round, int index) {
    UbValues *values = round->values;
    const UbInstruction *instruction = &values->function->instructions[index];
    UbFacts *facts = &values->facts[index];
    find_address(values, &instruction->memory, index, &facts->address);
    if (ub_has_trait(instruction, UB_TRAIT_STORES) && !facts->is_in_frame)
        note_store(round, index);
    if (facts->result_count == 0)
        return;
    const UbOperand *result = &instruction->operation.result;
    int location =
        result->kind == UB_OPERAND_REGISTER ? result->reg : UB_REGISTER_COUNT + facts->first_cell;
    UbForm form = result_form(round, index);
    const UbLoop *varies_in = loop_that_changes_inputs(round, index);
    for (int v = facts->first_result; v < facts->first_result + facts->result_count; v++) {
        UbValue *value = ub_value(values, v);
        value->varies_in = varies_in;
        value->form = value->location == location && !form.too_long ? form : ub_form_of_atom(v);
    }
}

UbForm ub_phi_form(const UbValues *values, int index, bool from_inside) {
    const UbValue *phi = ub_value(values, index);
    const UbBlock *blocks = values->function->blocks;
    const UbIndices *predecessors = &blocks[phi->block].predecessors;
    const UbForm *agreed = NULL;
    for (int i = 0; i < phi->inputs.count; i++) {
        bool is_back_edge = i < predecessors->count &&
                            blocks[predecessors->items[i]].order >= blocks[phi->block].order;
        const UbForm *form = &ub_value(values, phi->inputs.items[i])->form;
        if (is_back_edge != from_inside)
            continue;
        if (agreed && !ub_forms_equal(agreed, form))
            return no_form;
        agreed = form;
    }
    return agreed ? *agreed : no_form;
}

static bool is_header(const UbFunction *function, int block) {
    return function->blocks[block].loop && function->blocks[block].loop->header == block;
}

static void visit_phi(UbValues *values, int index) {
    UbValue *phi = ub_value(values, index);
    const UbLoop *loop = values->function->blocks[phi->block].loop;
    bool carries = is_header(values->function, phi->block) && !phi->passes_through;
    UbForm form = carries ? no_form : ub_phi_form(values, index, false);
    phi->form = form.too_long ? ub_form_of_atom(index) : form;
    phi->varies_in = phi->passes_through ? loop->parent : loop;
}

static void find_idle_phis(Round *round) {
    const UbFunction *function = round->values->function;
    for (int l = 0; l < function->loop_count; l++) {
        const UbIndices *phis = &round->values->phis[function->loops[l].header];
        for (int i = 0; !function->loops[l].has_side_entry && i < phis->count; i++) {
            UbValue *phi = ub_value(round->values, phis->items[i]);
            UbForm carried = ub_phi_form(round->values, phis->items[i], true);
            if (!phi->passes_through && ub_forms_equal(&carried, &phi->form))
                phi->passes_through = round->learnt = true;
        }
    }
}

void ub_compute_forms(UbValues *values) {
    const UbFunction *function = values->function;
    values->atoms = g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
    g_autoptr(GHashTable) stored =
        g_hash_table_new_full(hash_key, equal_keys, g_free, (GDestroyNotify)g_ptr_array_unref);
    Round round = {values, stored, .learnt = true};
    for (int count = 0; round.learnt && count < MAX_ROUNDS; count++) {
        round = (Round){values, stored};
        for (int i = 0; i < function->order.count; i++) {
            int b = function->order.items[i];
            for (int p = 0; p < values->phis[b].count; p++)
                visit_phi(values, values->phis[b].items[p]);
            for (int at = function->blocks[b].first; at <= function->blocks[b].last; at++)
                visit_instruction(&round, at);
        }
        find_idle_phis(&round);
    }
}
