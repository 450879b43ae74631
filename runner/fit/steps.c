/* Each size starts as a plateau of its own. The most alike neighbours merge until only steps are
 * left that noise does not explain. Less proof is asked of a rise where the data fills a cache. */
#include "runner/fit/steps.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

typedef struct {
    double factor;     /* the smallest step */
    double deviations; /* of the step, in standard errors */
} Proof;

static const Proof at_a_cache = {1.1, 2.8}, elsewhere = {1.2, 4.5};
/* A step is expected within the first factor of a cache's size, and named within the second: a
 * cache that others share holds less than its size. */
static const double expected_within = 2, named_within = 4;
/* The median distance between two draws from a normal distribution, in standard deviations. */
static const double median_distance = 0.954;
/* Among a few differences most may be steps, so they cannot show more noise than this. */
enum { ENOUGH_DIFFERENCES = 5 };
static const double most_doubtful_noise = 0.08;
/* Unless the witness moves too, the machine's speed changed and not the cost of the misses. */
static const double least_confirmation = 1.05;

/* Of logarithms. */
typedef struct {
    double sum, weight;
} Mean;

typedef struct {
    double from, to;
    Mean cost, witness; /* one is the headroom, the other the time of an iteration */
} Plateau;

static double mean_of(Mean mean) {
    return mean.sum / mean.weight;
}

static Mean combine(Mean a, Mean b) {
    return (Mean){a.sum + b.sum, a.weight + b.weight};
}

static Mean observe(double value, double error) {
    return value > 0 ? (Mean){log(value) / (error * error), 1 / (error * error)} : (Mean){0, 0};
}

static Plateau *plateau_at(const GArray *plateaus, guint index) {
    return &g_array_index(plateaus, Plateau, index);
}

UbBoundary ub_boundary_between(double below, double above, double factor) {
    double size = below > 0 ? sqrt(below) * sqrt(above) : (below + above) / 2;
    return (UbBoundary){below, above, size, factor, UB_LEVEL_MEMORY};
}

static UbBoundary boundary_before(const Plateau *upper) {
    const Plateau *lower = upper - 1;
    return ub_boundary_between(lower->to, upper->from,
                               exp(mean_of(upper->cost) - mean_of(lower->cost)));
}

static GArray *one_for_each_size(UbData costs, UbData witnesses) {
    GArray *plateaus = g_array_new(false, false, sizeof(Plateau));
    for (int i = 0, t = 0; i < costs.count; i++) {
        const UbDatum *cost = &costs.items[i];
        if (i == 0 || cost->size > cost[-1].size)
            g_array_append_vals(plateaus, &(Plateau){.from = cost->size, .to = cost->size}, 1);
        Plateau *last = plateau_at(plateaus, plateaus->len - 1);
        last->cost = combine(last->cost, observe(cost->value, cost->error));
        for (; t < witnesses.count && witnesses.items[t].size <= cost->size; t++)
            if (witnesses.items[t].size == cost->size)
                last->witness = combine(
                    last->witness, observe(witnesses.items[t].value, witnesses.items[t].error));
    }
    return plateaus;
}

static bool is_expected(const UbGrowth *growth, UbBoundary boundary) {
    return ub_cache_near(growth, boundary.size, expected_within) != UB_LEVEL_MEMORY;
}

/* From the differences between neighbours, away from the caches. */
static double estimate_noise(const GArray *plateaus, const UbGrowth *growth) {
    g_autofree double *distances = g_new(double, plateaus->len);
    size_t count = 0;
    for (guint i = 1; i < plateaus->len; i++) {
        UbBoundary boundary = boundary_before(plateau_at(plateaus, i));
        if (!is_expected(growth, boundary) || boundary.factor < 1)
            distances[count++] = fabs(log(boundary.factor));
    }
    double noise = count ? gsl_stats_median(distances, 1, count) / median_distance : 0;
    return count < ENOUGH_DIFFERENCES ? fmin(noise, most_doubtful_noise) : noise;
}

static void allow_for_noise(const GArray *plateaus, double noise) {
    for (guint i = 0; i < plateaus->len; i++) {
        Mean *cost = &plateau_at(plateaus, i)->cost;
        *cost = observe(exp(mean_of(*cost)), fmax(1 / sqrt(cost->weight), noise));
    }
}

static double deviations_before(const Plateau *upper) {
    const Plateau *lower = upper - 1;
    return fabs(mean_of(upper->cost) - mean_of(lower->cost)) /
           sqrt(1 / upper->cost.weight + 1 / lower->cost.weight);
}

static bool is_step(const Plateau *upper, const UbGrowth *growth) {
    UbBoundary boundary = boundary_before(upper);
    bool rises = boundary.factor > 1;
    double witness_step = mean_of(upper->witness) - mean_of(upper[-1].witness);
    if ((rises ? witness_step : -witness_step) < log(least_confirmation) ||
        fabs(log(boundary.factor)) < log(at_a_cache.factor))
        return false;
    const Proof *proof = rises && is_expected(growth, boundary) ? &at_a_cache : &elsewhere;
    return fabs(log(boundary.factor)) >= log(proof->factor) &&
           deviations_before(upper) >= proof->deviations;
}

static bool merge_most_alike(GArray *plateaus, const UbGrowth *growth) {
    guint chosen = 0;
    double least = INFINITY;
    for (guint i = 1; i < plateaus->len; i++) {
        double deviations = deviations_before(plateau_at(plateaus, i));
        if (deviations < least && !is_step(plateau_at(plateaus, i), growth)) {
            least = deviations;
            chosen = i;
        }
    }
    if (chosen == 0)
        return false;
    Plateau *upper = plateau_at(plateaus, chosen), *lower = upper - 1;
    *lower = (Plateau){lower->from, upper->to, combine(lower->cost, upper->cost),
                       combine(lower->witness, upper->witness)};
    g_array_remove_index(plateaus, chosen);
    return true;
}

/* A rise that the next size takes back, as from conflicts at a power of two, is no cache's. */
static bool lasts(const GArray *plateaus, guint index) {
    const Plateau *plateau = plateau_at(plateaus, index);
    double before = mean_of(plateau[-1].cost), rise = mean_of(plateau->cost) - before;
    return rise > 0 && (index + 1 == plateaus->len || mean_of(plateau[1].cost) - before > rise / 2);
}

static GArray *find_steps(const UbGrowth *growth, const GArray *costs, const GArray *witnesses) {
    g_autoptr(GArray) plateaus = one_for_each_size(ub_data_of(costs), ub_data_of(witnesses));
    allow_for_noise(plateaus, estimate_noise(plateaus, growth));
    while (merge_most_alike(plateaus, growth))
        continue;
    GArray *boundaries = g_array_new(false, false, sizeof(UbBoundary));
    for (guint i = 1; i < plateaus->len; i++) {
        UbBoundary boundary = boundary_before(plateau_at(plateaus, i));
        if (lasts(plateaus, i))
            boundary.cache = ub_cache_near(growth, boundary.size, named_within);
        g_array_append_val(boundaries, boundary);
    }
    return boundaries;
}

void ub_add_boundary(GArray *boundaries, UbBoundary boundary) {
    guint place = 0;
    for (guint i = 0; i < boundaries->len; i++) {
        const UbBoundary *other = &g_array_index(boundaries, UbBoundary, i);
        if (other->below < boundary.above && boundary.below < other->above)
            return;
        place += other->size < boundary.size;
    }
    g_array_insert_val(boundaries, place, boundary);
}

/* Data may leave a cache gradually, so a step far from its size does not stand for one at it. */
static bool shows_more(const GArray *boundaries, UbBoundary boundary, const UbGrowth *growth) {
    for (guint i = 0; i < boundaries->len; i++) {
        UbBoundary known = g_array_index(boundaries, UbBoundary, i);
        if (known.cache == boundary.cache &&
            (is_expected(growth, known) || !is_expected(growth, boundary)))
            return false;
    }
    return boundary.cache != UB_LEVEL_MEMORY;
}

/* The headroom is the steadier on a busy machine, but in short runs its bound is noisy. So the time
 * of an iteration may show a cache that the headroom only hints at. */
GArray *ub_find_steps(const UbGrowth *growth, bool iterations_compare) {
    g_autoptr(GArray) headrooms = ub_track_data(growth->track, UB_MEASURE_HEADROOM);
    g_autoptr(GArray) times = ub_track_data(growth->track, UB_MEASURE_ITERATION_SECONDS);
    if (!iterations_compare)
        g_array_set_size(times, 0);
    if (2 * headrooms->len < times->len)
        return find_steps(growth, times, headrooms);
    GArray *boundaries = find_steps(growth, headrooms, times);
    g_autoptr(GArray) others = find_steps(growth, times, headrooms);
    for (guint i = 0; i < others->len; i++) {
        UbBoundary other = g_array_index(others, UbBoundary, i);
        if (shows_more(boundaries, other, growth))
            ub_add_boundary(boundaries, other);
    }
    return boundaries;
}
