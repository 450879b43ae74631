/* A term is a product with one factor from a table for each variable. The search changes one factor
 * at a time, and a more intricate formula has to earn its place by a much smaller error. */
#include "runner/fit/suggest.h"

#include <gsl/gsl_fit.h>
#include <math.h>

#include "ubound/backports.h"

typedef struct {
    const char *pattern; /* @ stands for the variable */
    double power;
    int logarithms;
    bool is_exponential;
    double intricacy;
} Factor;

static const Factor factors[] = {
    {"", 0, 0, false, 0},
    {"*@", 1, 0, false, 1},
    {"*@^2", 2, 0, false, 1},
    {"*@^3", 3, 0, false, 1},
    {"/@", -1, 0, false, 2},
    {"*@^4", 4, 0, false, 1.5},
    {"*log(@)", 0, 1, false, 2},
    {"*@*log(@)", 1, 1, false, 2},
    {"*@^2*log(@)", 2, 1, false, 2.5},
    {"*@^3*log(@)", 3, 1, false, 3},
    {"*@*log(@)^2", 1, 2, false, 3},
    {"*sqrt(@)", 0.5, 0, false, 2.5},
    {"*@^1.5", 1.5, 0, false, 2.5},
    {"*@^2.5", 2.5, 0, false, 3},
    {"*@^5", 5, 0, false, 2.5},
    {"/sqrt(@)", -0.5, 0, false, 2.5},
    {"*2^@", 0, 0, true, 2},
    {"*@*2^@", 1, 0, true, 2.5},
};

enum { FACTOR_COUNT = G_N_ELEMENTS(factors), MOST_VARIABLES = 8, ROUNDS = 3 };
/* Each unit of intricacy must divide the squared error by this. */
static const double price = 1.6;
static const double constant_intricacy = 1, second_term_intricacy = 4;

typedef struct {
    guint8 factors[MOST_VARIABLES];
} Term;

typedef struct {
    Term major, minor;
    bool has_minor;
    double score;
} Shape;

typedef struct {
    UbData data;
    const guint *axes; /* of each variable */
    int variables;
    double *table; /* each factor of each variable at each point */
    double *x, *y, *weights;
} Search;

static double *factor_values(const Search *search, int variable, int factor) {
    return search->table + ((size_t)variable * FACTOR_COUNT + factor) * search->data.count;
}

static void fill_table(const Search *search) {
    for (int variable = 0; variable < search->variables; variable++)
        for (int i = 0; i < search->data.count; i++) {
            double x = search->data.items[i].at[search->axes[variable]];
            for (int f = 0; f < FACTOR_COUNT; f++)
                factor_values(search, variable, f)[i] = pow(x, factors[f].power) *
                                                        pow(log(x), factors[f].logarithms) *
                                                        (factors[f].is_exponential ? exp2(x) : 1);
        }
}

static double term_value(const Search *search, const Term *term, int point) {
    double value = 1;
    for (int variable = 0; variable < search->variables; variable++)
        value *= factor_values(search, variable, term->factors[variable])[point];
    return value;
}

static double term_intricacy(const Term *term) {
    double sum = 0;
    for (int variable = 0; variable < MOST_VARIABLES; variable++)
        sum += factors[term->factors[variable]].intricacy;
    return sum;
}

static double shape_intricacy(const Shape *shape) {
    double major = term_intricacy(&shape->major), minor = term_intricacy(&shape->minor);
    if (!shape->has_minor)
        return major;
    return major + (minor > 0 ? second_term_intricacy : constant_intricacy);
}

/* Divided by its minor term, a shape is a straight line. Neither term may take time away. */
static double least_squares(const Search *search, const Shape *shape) {
    int count = search->data.count;
    for (int i = 0; i < count; i++) {
        double minor = shape->has_minor ? term_value(search, &shape->minor, i) : 1;
        search->x[i] = term_value(search, &shape->major, i) / minor;
        search->y[i] = search->data.items[i].value / minor;
        search->weights[i] = ub_datum_weight(&search->data.items[i]) * minor * minor;
    }
    double offset = 1, slope, covariance[3], squares;
    if (shape->has_minor)
        gsl_fit_wlinear(search->x, 1, search->weights, 1, search->y, 1, count, &offset, &slope,
                        &covariance[0], &covariance[1], &covariance[2], &squares);
    else
        gsl_fit_wmul(search->x, 1, search->weights, 1, search->y, 1, count, &slope, covariance,
                     &squares);
    return offset > 0 && slope > 0 ? squares : INFINITY;
}

static void try_shape(const Search *search, Shape shape, Shape *best) {
    int freedom = search->data.count - 1 - shape.has_minor;
    if (freedom < 1)
        return;
    /* The 1 keeps a lucky fit from counting for more than the data's errors allow. */
    shape.score =
        (least_squares(search, &shape) / freedom + 1) * pow(price, shape_intricacy(&shape));
    if (shape.score < best->score)
        *best = shape;
}

static void vary_factor(const Search *search, int variable, Shape *best) {
    const Shape start = *best;
    for (int factor = 0; factor < FACTOR_COUNT; factor++) {
        Term major = start.major;
        major.factors[variable] = factor;
        try_shape(search, (Shape){.major = major}, best);
        try_shape(search, (Shape){major, .has_minor = true}, best);
        try_shape(search, (Shape){start.major, major, .has_minor = true}, best);
        if (!start.has_minor)
            continue;
        Term minor = start.minor;
        minor.factors[variable] = factor;
        try_shape(search, (Shape){major, start.minor, .has_minor = true}, best);
        try_shape(search, (Shape){start.major, minor, .has_minor = true}, best);
        try_shape(search, (Shape){major, minor, .has_minor = true}, best);
    }
}

static Shape find_shape(const Search *search) {
    Shape best = {.score = INFINITY};
    try_shape(search, best, &best);
    for (int round = 0; round < ROUNDS; round++) {
        double before = best.score;
        for (int variable = 0; variable < search->variables; variable++)
            vary_factor(search, variable, &best);
        if (best.score == before)
            break;
    }
    return best;
}

static void append_term(GString *out, const Search *search, const Term *term,
                        const GPtrArray *axes) {
    g_string_append(out, out->len ? " + c1" : "c0");
    for (const char *sign = "*/"; *sign; sign++)
        for (int variable = 0; variable < search->variables; variable++) {
            const char *pattern = factors[term->factors[variable]].pattern;
            if (pattern[0] != *sign)
                continue;
            g_autoptr(GString) factor = g_string_new(pattern);
            ub_string_replace(factor, "@", axes->pdata[search->axes[variable]], 0);
            g_string_append(out, factor->str);
        }
}

UbFormula *ub_suggest_formula(UbData data, const GPtrArray *axes, const GArray *variables) {
    if (data.count < 2)
        return NULL;
    int count = MIN((int)variables->len, MOST_VARIABLES);
    size_t cells = (size_t)data.count * count * FACTOR_COUNT;
    g_autofree double *table = g_new(double, cells);
    g_autofree double *x = g_new(double, data.count), *y = g_new(double, data.count);
    g_autofree double *weights = g_new(double, data.count);
    const Search search = {data, (const guint *)variables->data, count, table, x, y, weights};
    fill_table(&search);
    Shape shape = find_shape(&search);
    g_autoptr(GString) text = g_string_new(NULL);
    if (shape.has_minor)
        append_term(text, &search, &shape.minor, axes);
    append_term(text, &search, &shape.major, axes);
    return ub_formula_parse(text->str, axes, NULL);
}
