#include "libtrace/aggregate/histogram.h"

#include <math.h>

uint64_t pmu_histogram_value_of_rank(const struct pmu_histogram *histogram, uint64_t rank)
{
    size_t at = 0;
    for (; at + 1 < histogram->count && histogram->at[at].count < rank; at++)
        rank -= histogram->at[at].count;
    return histogram->at[at].value;
}

uint64_t pmu_histogram_quantile(const struct pmu_histogram *histogram, unsigned percent)
{
    uint64_t total = histogram->total;
    uint64_t rank = total / 100 * percent + (total % 100 * percent + 99) / 100;
    return pmu_histogram_value_of_rank(histogram, rank);
}

double pmu_histogram_mean(const struct pmu_histogram *histogram)
{
    double sum = 0;
    pmu_each (bin, histogram)
        sum += (double)bin->value * (double)bin->count;
    return histogram->total ? sum / (double)histogram->total : NAN;
}
