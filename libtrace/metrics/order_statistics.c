#include "libtrace/metrics/order_statistics.h"

#include <math.h>

#include "libtrace/base/vec.h"

enum {
    MOST_EXACT_PAIRS = 2500 // with more, the Mann-Whitney statistic is taken to be normal
};

int pmu_compare_reals(const void *left, const void *right)
{
    return PMU_COMPARE(*(const double *)left, *(const double *)right);
}

static double log_of_choices(double count, double chosen)
{
    return lgamma(count + 1) - lgamma(chosen + 1) - lgamma(count - chosen + 1);
}

// ---- The median ----

// Each value lies below the true median with probability 1/2. Returns the greatest rank, from 1,
// whose value is unlikely enough to lie above it, or 0. `risk` gets that probability.
static size_t rank_of_bound(size_t count, double confidence, double *risk)
{
    *risk = 0;
    for (size_t rank = 0;; rank++) {
        double more = exp(log_of_choices((double)count, (double)rank) - (double)count * M_LN2);
        if (*risk + more > (1 - confidence) / 2)
            return rank;
        *risk += more;
    }
}

size_t pmu_fewest_for_median(double confidence)
{
    size_t count = 1;
    for (double risk; !rank_of_bound(count, confidence, &risk);)
        count++;
    return count;
}

struct pmu_estimate pmu_median_of(struct pmu_sorted values, double confidence)
{
    struct pmu_estimate median = pmu_no_estimate;
    median.value = (values.at[(values.count - 1) / 2] + values.at[values.count / 2]) / 2;
    double risk;
    size_t rank = rank_of_bound(values.count, confidence, &risk);
    if (!rank)
        return median;
    median.interval = (struct pmu_bounds){values.at[rank - 1], values.at[values.count - rank]};
    // The standard error of Price and Bonett, in logarithms where they exist.
    double width = median.interval.lo > 0
                       ? median.value * log(median.interval.hi / median.interval.lo)
                       : median.interval.hi - median.interval.lo;
    median.variance = pow(width / (2 * pmu_student_t(1 - 2 * risk, INFINITY)), 2);
    median.freedom = (double)values.count - 1;
    return median;
}

// ---- The ratio of two sets of values ----

// Like rank_of_bound(), among the ratios of all pairs of a value from each set.
static size_t rank_among_pairs(size_t fewer, size_t more, double confidence)
{
    size_t pairs = fewer * more;
    if (pairs > MOST_EXACT_PAIRS) {
        double deviation = sqrt((double)pairs * (double)(fewer + more + 1) / 12);
        double margin = pmu_student_t(confidence, INFINITY) * deviation;
        return (size_t)fmax(0, (double)pairs / 2 + 0.5 - margin);
    }
    // orders[u] is the number of orders of all values in which the one set wins u pairs. These are
    // the coefficients of the product of (1 - q^(more + i)) / (1 - q^i), for i from 1 to `fewer`.
    size_t half = pairs / 2;
    PMU_AUTO_FREE double *orders = pmu_alloc(half + 1, sizeof(*orders));
    orders[0] = 1;
    for (size_t i = 1; i <= fewer; i++) {
        for (size_t u = half; u >= more + i; u--)
            orders[u] -= orders[u - more - i];
        for (size_t u = i; u <= half; u++)
            orders[u] += orders[u - i];
    }
    double all = exp(log_of_choices((double)(fewer + more), (double)fewer));
    double allowed = all * (1 - confidence) / 2 * (1 + PMU_ROUNDING);
    size_t rank = 0;
    while (rank <= half && orders[rank] <= allowed)
        allowed -= orders[rank++];
    return rank;
}

// Two zeros are a tie like any other.
static double ratio_of(double top, double bottom)
{
    return top == bottom ? 1 : fabs(top / bottom);
}

static size_t count_ratios_up_to(struct pmu_sorted top, struct pmu_sorted bottom, double limit)
{
    size_t count = 0, within = 0;
    pmu_each (divisor, &bottom) {
        while (within < top.count && ratio_of(top.at[within], *divisor) <= limit)
            within++;
        count += within;
    }
    return count;
}

// The pairs may be too many to list. Doubles that are not negative are in the order of their bits,
// so a binary search over those finds the ratio exactly.
static double ratio_of_rank(struct pmu_sorted top, struct pmu_sorted bottom, size_t rank)
{
    union {
        double real;
        uint64_t bits;
    } low = {0}, high = {INFINITY}, middle;
    while (low.bits < high.bits) {
        middle.bits = low.bits + (high.bits - low.bits) / 2;
        if (count_ratios_up_to(top, bottom, middle.real) >= rank)
            high = middle;
        else
            low.bits = middle.bits + 1;
    }
    return low.real;
}

struct pmu_bounds pmu_bounds_of_scale(struct pmu_sorted top, struct pmu_sorted bottom,
                                      double confidence)
{
    size_t rank = rank_among_pairs(PMU_MIN(top.count, bottom.count),
                                   PMU_MAX(top.count, bottom.count), confidence);
    if (!rank)
        return pmu_no_bounds;
    return (struct pmu_bounds){ratio_of_rank(top, bottom, rank),
                               ratio_of_rank(top, bottom, top.count * bottom.count + 1 - rank)};
}
