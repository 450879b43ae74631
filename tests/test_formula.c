/* Parsing and evaluating complexity formulas. */
#include <math.h>

#include "runner/fit/formula.h"
#include "tests/support/support.h"

static const double at[] = {8, 2, 5}, constants[UB_MOST_CONSTANTS] = {3, 0.5, 2};

static UbFormula *parse(const char *text, GError **error) {
    g_autoptr(GPtrArray) axes = g_ptr_array_new();
    g_ptr_array_add(axes, "n");
    g_ptr_array_add(axes, "p");
    g_ptr_array_add(axes, "block-size");
    return ub_formula_parse(text, axes, error);
}

static void test_values(void) {
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"c0 + c1*n^2", 35},
        {" c0+c1 * N ** 2\t", 35},
        {"c0 - n - p", -7},
        {"c0*n/p/p", 6},
        {"c0*p^3^2", 1536},
        {"-p^2*c0", -12},
        {"c0*p^-1", 1.5},
        {"(c0 + 1)*(n - .5e1)", 12},
        {"a*n*log2(n)/p + b", 36.5},
        {"k1*block-size-p", 13},
        {"c0*min(n, p) + max(n, p) + pow(p, 4)", 30},
        {"c0*sqrt(n*p) + cbrt(n) + log10(100) + ln(exp(1)) + ceil(1.5) + floor(1.5)", 20},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(UbFormula) formula = parse(cases[i].text, &error);
        g_assert_no_error(error);
        ub_assert_near(ub_formula_value(formula, at, constants), cases[i].value, 1e-9);
    }
}

static void test_slopes(void) {
    g_autoptr(UbFormula) formula =
        parse("c0*n^c1/(c2 + p) - sqrt(c0)*log(c2*n) + exp(-c1)*cbrt(c2) + log2(c0)^c2 + "
              "log10(c1) + max(c0, c2)",
              NULL);
    for (int i = 0; i < ub_formula_constant_count(formula); i++) {
        double moved[UB_MOST_CONSTANTS], step = 1e-7;
        memcpy(moved, constants, sizeof moved);
        moved[i] += step;
        double rise =
            ub_formula_value(formula, at, moved) - ub_formula_value(formula, at, constants);
        ub_assert_near(ub_formula_slope(formula, at, constants, i), rise / step, 1e-4);
    }
}

static void test_linear_constants(void) {
    static const struct {
        const char *text;
        UbConstantSet linear;
    } cases[] = {{"c0 + c1*n - c2/p", 7},
                 {"c0 + c1*n^c2", 3},
                 {"c0*(n + c1)", 1},
                 {"n/c0", 0},
                 {"log(c0*n)*c1", 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(UbFormula) formula = parse(cases[i].text, NULL);
        g_assert_cmpuint(ub_formula_linear_constants(formula), ==, cases[i].linear);
    }
}

static void assert_refused(const char *text, const char *cause) {
    g_autoptr(GError) error = NULL;
    g_assert_null(parse(text, &error));
    g_assert_error(error, UB_ERROR, UB_ERROR_INPUT);
    ub_assert_contains(error->message, cause);
}

static void test_errors(void) {
    static const char *const cases[][2] = {
        {"", "at the end of the formula: expected a number"},
        {"c0 + * n", "column 6 of the formula, at '* n'"},
        {"c0 + c1*m^3", "'m' is neither an axis (n, p, block-size)"},
        {"c0 + c1*b", "'b' is neither"},
        {"c0*n2", "'n2' is neither"},
        {"c0*size", "'size' is neither"},
        {"c0*lg(n)", "there is no function 'lg'"},
        {"c0*log n", "expected '(' after log"},
        {"c0*(n + 1", "expected an operator or ')'"},
        {"c0*n)", "no '(' matches"},
        {"c0*2n", "column 5 of the formula, at 'n': expected an operator"},
        {"c0*min(n)", "or ','"},
        {"c0*1e999", "not a finite number"},
        {"n^3", "try 'c0*(n^3)'"},
        {"c0+c1+c2+c3+c4+c5+c6+c7+c8", "more than 8 constants"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static char *nested(int depth) {
    g_autofree char *opening = g_strnfill(depth, '('), *closing = g_strnfill(depth, ')');
    return g_strconcat(opening, "c0", closing, NULL);
}

static void test_limits(void) {
    g_autofree char *deepest = nested(UB_FORMULA_DEPTH), *too_deep = nested(UB_FORMULA_DEPTH + 1);
    g_autofree char *too_long = g_strdup_printf("%*s", UB_FORMULA_LENGTH + 1, "c0");
    g_autoptr(UbFormula) deep = parse(deepest, NULL), longest = parse(too_long + 1, NULL);
    g_assert_true(deep && longest);
    assert_refused(too_deep, "nested more than 32 deep");
    assert_refused(too_long, "longer than 1000 bytes");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/formula/values", test_values);
    g_test_add_func("/formula/slopes", test_slopes);
    g_test_add_func("/formula/linear-constants", test_linear_constants);
    g_test_add_func("/formula/errors", test_errors);
    g_test_add_func("/formula/limits", test_limits);
    return g_test_run();
}
