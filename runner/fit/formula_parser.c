/* Parses a formula by recursive descent:
 *
 *     sum     = product {("+" | "-") product}
 *     product = signed {("*" | "/") signed}
 *     signed  = ("+" | "-") signed | atom [("^" | "**") signed]
 *     atom    = number | axis | constant | function "(" sum ["," sum] ")" | "(" sum ")"
 *
 * Few names may be constants, so that a mistyped axis is an error and does not get fitted. */
#include <math.h>

#include "runner/fit/formula_steps.h"

enum { SHOWN_BYTES = 16 };

typedef struct {
    UbFormula *formula;
    const GPtrArray *axes;
    const char *next;
    int depth;
    GError **error;
} Parser;

static bool parse_sum(Parser *parser);
static bool parse_signed(Parser *parser);

G_GNUC_PRINTF(2, 3) static bool fail(const Parser *parser, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!*parser->next)
        return ub_fail(parser->error, UB_ERROR_INPUT, "at the end of the formula: %s", cause);
    return ub_fail(parser->error, UB_ERROR_INPUT, "column %td of the formula, at '%.*s': %s",
                   parser->next - parser->formula->text + 1, SHOWN_BYTES, parser->next, cause);
}

static void skip_blanks(Parser *parser) {
    while (g_ascii_isspace(*parser->next))
        parser->next++;
}

static bool take(Parser *parser, const char *symbol) {
    skip_blanks(parser);
    bool is_there = g_str_has_prefix(parser->next, symbol);
    parser->next += is_there ? strlen(symbol) : 0;
    return is_there;
}

static bool expect(Parser *parser, const char *symbol) {
    return take(parser, symbol) || fail(parser, "expected an operator or '%s'", symbol);
}

static bool emit(Parser *parser, UbFormulaStep step) {
    g_array_append_val(parser->formula->steps, step);
    return true;
}

/* The first operand has just been parsed. */
static bool parse_second(Parser *parser, UbTermKind kind, bool (*parse)(Parser *)) {
    int left = (int)parser->formula->steps->len - 1;
    return parse(parser) && emit(parser, (UbFormulaStep){kind, .left = left});
}

static bool is_in_name(char character) {
    return g_ascii_isalnum(character) || character == '_';
}

/* The longest that the text starts with, or -1. An axis may have a name such as block-size. */
static int find_axis(const GPtrArray *axes, const char *text) {
    int found = -1;
    size_t longest = 0;
    for (guint i = 0; i < axes->len; i++) {
        size_t length = strlen(axes->pdata[i]);
        if (length > longest && g_ascii_strncasecmp(text, axes->pdata[i], length) == 0 &&
            !is_in_name(text[length])) {
            found = (int)i;
            longest = length;
        }
    }
    return found;
}

/* Not n2 where n is an axis, and not b beside c0. */
static bool may_be_constant(const Parser *parser, const char *name) {
    const GPtrArray *known = parser->formula->constants;
    bool is_numbered = name[1] != '\0';
    if (known->len > 0 && is_numbered != (strlen(known->pdata[0]) > 1))
        return false;
    if (!is_numbered)
        return strchr("abcd", name[0]);
    return g_ascii_isalpha(name[0]) && name[1 + strspn(name + 1, "0123456789")] == '\0' &&
           (name[0] == 'c' || find_axis(parser->axes, (char[]){name[0], '\0'}) < 0);
}

static bool fail_on_name(const Parser *parser, const char *name) {
    g_autoptr(GString) axes = g_string_new(NULL);
    for (guint i = 0; i < parser->axes->len; i++)
        g_string_append_printf(axes, "%s%s", i ? ", " : "", (char *)parser->axes->pdata[i]);
    return fail(parser, "'%s' is neither an axis (%s) nor a constant (c0, c1, ...)", name,
                axes->len ? axes->str : "there is none");
}

static bool parse_constant(Parser *parser, const char *name) {
    GPtrArray *known = parser->formula->constants;
    guint index = known->len;
    if (!may_be_constant(parser, name))
        return fail_on_name(parser, name);
    if (!g_ptr_array_find_with_equal_func(known, name, g_str_equal, &index)) {
        if (known->len == UB_MOST_CONSTANTS)
            return fail(parser, "more than %d constants", UB_MOST_CONSTANTS);
        g_ptr_array_add(known, g_strdup(name));
    }
    parser->next += strlen(name);
    return emit(parser, (UbFormulaStep){UB_TERM_CONSTANT, .index = (int)index});
}

static bool parse_call(Parser *parser, int index) {
    const UbFormulaFunction *function = &ub_formula_functions[index];
    parser->next += strlen(function->name);
    if (!take(parser, "("))
        return fail(parser, "expected '(' after %s", function->name);
    if (!parse_sum(parser))
        return false;
    if (function->kind == UB_TERM_CALL)
        return expect(parser, ")") && emit(parser, (UbFormulaStep){UB_TERM_CALL, .index = index});
    return expect(parser, ",") && parse_second(parser, function->kind, parse_sum) &&
           expect(parser, ")");
}

static bool parse_name(Parser *parser) {
    size_t length = 0;
    while (is_in_name(parser->next[length]))
        length++;
    g_autofree char *name = g_strndup(parser->next, length);
    bool is_called = parser->next[length + strspn(parser->next + length, " ")] == '(';
    int axis = find_axis(parser->axes, parser->next);
    for (int i = 0; ub_formula_functions[i].name && (is_called || axis < 0); i++)
        if (g_ascii_strcasecmp(name, ub_formula_functions[i].name) == 0)
            return parse_call(parser, i);
    if (axis >= 0) {
        parser->next += strlen(parser->axes->pdata[axis]);
        return emit(parser, (UbFormulaStep){UB_TERM_VARIABLE, .index = axis});
    }
    if (length == 0)
        return fail(parser, "expected a number, a name or '('");
    if (is_called && !may_be_constant(parser, name))
        return fail(parser, "there is no function '%s'", name);
    return parse_constant(parser, name);
}

static bool parse_number(Parser *parser) {
    char *end;
    double number = g_ascii_strtod(parser->next, &end);
    if (end == parser->next || !isfinite(number))
        return fail(parser, "not a finite number");
    parser->next = end;
    return emit(parser, (UbFormulaStep){UB_TERM_NUMBER, .number = number});
}

static bool parse_atom(Parser *parser) {
    if (take(parser, "("))
        return parse_sum(parser) && expect(parser, ")");
    bool is_number = g_ascii_isdigit(*parser->next) || *parser->next == '.';
    return is_number ? parse_number(parser) : parse_name(parser);
}

static bool parse_power(Parser *parser) {
    if (!parse_atom(parser))
        return false;
    bool is_raised = take(parser, "^") || take(parser, "**");
    return !is_raised || parse_second(parser, UB_TERM_POWER, parse_signed);
}

/* All recursion passes through here. */
static bool parse_signed(Parser *parser) {
    if (parser->depth++ > UB_FORMULA_DEPTH)
        return fail(parser, "nested more than %d deep", UB_FORMULA_DEPTH);
    bool is_parsed;
    if (take(parser, "-"))
        is_parsed = parse_signed(parser) && emit(parser, (UbFormulaStep){.kind = UB_TERM_NEGATE});
    else
        is_parsed = take(parser, "+") ? parse_signed(parser) : parse_power(parser);
    parser->depth--;
    return is_parsed;
}

static bool parse_product(Parser *parser) {
    bool is_parsed = parse_signed(parser);
    while (is_parsed && (take(parser, "*") || take(parser, "/")))
        is_parsed = parse_second(
            parser, parser->next[-1] == '*' ? UB_TERM_MULTIPLY : UB_TERM_DIVIDE, parse_signed);
    return is_parsed;
}

static bool parse_sum(Parser *parser) {
    bool is_parsed = parse_product(parser);
    while (is_parsed && (take(parser, "+") || take(parser, "-")))
        is_parsed = parse_second(parser, parser->next[-1] == '+' ? UB_TERM_ADD : UB_TERM_SUBTRACT,
                                 parse_product);
    return is_parsed;
}

static bool parse_whole(Parser *parser) {
    if (strlen(parser->next) > UB_FORMULA_LENGTH)
        return ub_fail(parser->error, UB_ERROR_INPUT, "the formula is longer than %d bytes",
                       UB_FORMULA_LENGTH);
    if (!parse_sum(parser))
        return false;
    if (*parser->next)
        return fail(parser, *parser->next == ')' ? "no '(' matches" : "expected an operator");
    return parser->formula->constants->len > 0 ||
           ub_fail(parser->error, UB_ERROR_INPUT,
                   "the formula has no constant to fit; try 'c0*(%s)'", parser->formula->text);
}

UbFormula *ub_formula_parse(const char *text, const GPtrArray *axes, GError **error) {
    g_autoptr(UbFormula) formula = g_new(UbFormula, 1);
    *formula = (UbFormula){g_strdup(text), g_array_new(false, false, sizeof(UbFormulaStep)),
                           g_ptr_array_new_with_free_func(g_free)};
    Parser parser = {formula, axes, formula->text, 0, error};
    return parse_whole(&parser) ? g_steal_pointer(&formula) : NULL;
}
