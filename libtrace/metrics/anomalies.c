#include "libtrace/metrics/anomalies.h"

#include <math.h>

#include "libtrace/base/vec.h"

enum {
    FEWEST_USUAL_VALUES = 3,
    LEAST_FREEDOM_OF_TREND = 3,
    MOST_OUTLIERS = 20, // more are a part of the distribution
};

// ---- Outliers ----

// The greatest power of ten, up to 1, that all values are multiples of; 0 if they are not rounded.
static double resolution_of(struct pmu_sorted values)
{
    for (int decimals = 0; decimals <= 6; decimals++) {
        double scale = pow(10, decimals);
        bool fits = true;
        pmu_each (value, &values)
            fits &= fabs(*value * scale - round(*value * scale)) <= 1e-12 * fabs(*value * scale);
        if (fits)
            return 1 / scale;
    }
    return 0;
}

// The probability that one more value like the others would lie as far from them as `suspect`.
static double chance_of(double suspect, const double *others, size_t count, double least_deviation)
{
    double n = (double)count, mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        mean += others[i] / n;
    for (size_t i = 0; i < count; i++)
        squares += pow(others[i] - mean, 2);
    double distance = fabs(suspect - mean) / sqrt(1 + 1 / n);
    if (distance == 0)
        return 1;
    return fmax(pmu_student_tails(distance / sqrt(squares / (n - 1)), n - 1),
                pmu_student_tails(distance / least_deviation, INFINITY));
}

// Outliers can hide each other. So, as in Rosner's test, up to a quarter of the values are set
// aside one by one, the furthest from the median first, and each is judged against those that are
// left.
struct pmu_bounds pmu_bounds_of_usual_values(struct pmu_sorted values, double least_noise,
                                             double risk)
{
    size_t first = 0, end = values.count;
    struct pmu_bounds usual = {values.at[first], values.at[end - 1]};
    // Times have a long tail upwards, and the logarithms of small values one downwards. So an
    // outlier must be one on both scales.
    bool has_logarithms = usual.lo > 0;
    PMU_AUTO_FREE double *logarithms = pmu_alloc(values.count, sizeof(*logarithms));
    for (size_t i = 0; i < values.count && has_logarithms; i++)
        logarithms[i] = log(values.at[i]);
    const double *scaled = has_logarithms ? logarithms : values.at;
    double median = values.at[end / 2], middle = scaled[end / 2];
    double least_deviation = fmax(resolution_of(values) / 2, least_noise * fabs(median));

    size_t suspects = PMU_MIN(values.count / 4, (size_t)MOST_OUTLIERS);
    double choices = 1; // of so many suspects among the values
    for (size_t i = 1; i <= suspects && end - first > FEWEST_USUAL_VALUES; i++) {
        bool is_low = middle - scaled[first] > scaled[end - 1] - middle;
        size_t suspect = is_low ? first++ : --end, left = end - first;
        choices *= (double)(values.count + 1 - i) / (double)i;
        double chance = chance_of(values.at[suspect], values.at + first, left, least_deviation);
        if (has_logarithms)
            chance = fmax(chance, chance_of(logarithms[suspect], logarithms + first, left,
                                            least_deviation / median));
        if (chance * choices * (double)suspects < risk)
            usual = (struct pmu_bounds){values.at[first], values.at[end - 1]};
    }
    return usual;
}

// ---- Drift ----

struct pmu_trend_point pmu_trend_add(struct pmu_trend *trend, const struct pmu_trend_point *points,
                                     size_t count)
{
    struct pmu_trend_point mean = {0};
    for (size_t i = 0; i < count; i++) {
        mean.order += points[i].order / (double)count;
        mean.value += points[i].value / (double)count;
    }
    for (size_t i = 0; i < count; i++) {
        double order = points[i].order - mean.order, value = points[i].value - mean.value;
        trend->order_squares += order * order;
        trend->value_squares += value * value;
        trend->products += order * value;
    }
    trend->freedom += (double)count - 1;
    return mean;
}

double pmu_trend_slope(const struct pmu_trend *trend, double risk)
{
    double freedom = trend->freedom - 1;
    if (freedom < LEAST_FREEDOM_OF_TREND || trend->products == 0)
        return 0;
    double slope = trend->products / trend->order_squares;
    double unexplained = fmax(0, trend->value_squares - slope * trend->products);
    double error = sqrt(unexplained / freedom / trend->order_squares);
    return pmu_student_tails(fabs(slope) / error, freedom) < risk ? slope : 0;
}
