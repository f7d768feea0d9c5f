#include "tools/rec/overhead.h"

#include <inttypes.h>

// Percentages of the unsampled time.
#define TOLERABLE_COST 5.0
#define AIMED_COST 4.0

static double cost_of(uint64_t sampled, uint64_t unsampled)
{
    return 100 * ((double)sampled / (double)unsampled - 1);
}

void pmu_rec_overhead_add(struct pmu_rec_overhead *overhead, struct pmu_run *run,
                          const struct pmu_outcome *sampled, const struct pmu_outcome *unsampled)
{
    overhead->pairs++;
    overhead->sampled += sampled->elapsed;
    overhead->unsampled += unsampled->elapsed;
    pmu_run_set_fact(run, "unsampled_elapsed", "%.9f",
                     (double)unsampled->elapsed / PMU_NANOSECONDS_PER_SECOND);
    pmu_run_set_fact(run, "overhead_pct", "%.2f", cost_of(sampled->elapsed, unsampled->elapsed));
}

// Rounds up to two significant digits.
static double round_period(double period)
{
    double step = fmax(1, pow(10, floor(log10(period)) - 1));
    return ceil(period / step) * step;
}

char *pmu_rec_overhead_text(const struct pmu_rec_overhead *overhead, double period)
{
    double cost = cost_of(overhead->sampled, overhead->unsampled);
    double to_mean_seconds = 1.0 / PMU_NANOSECONDS_PER_SECOND / (double)overhead->pairs;
    PMU_AUTO_BUFFER text = {0};
    pmu_putf(&text, "overhead %.1f%%: %.4f s sampled, %.4f s unsampled", cost,
             (double)overhead->sampled * to_mean_seconds,
             (double)overhead->unsampled * to_mean_seconds);
    if (overhead->pairs > 1)
        pmu_putf(&text, " (means of %" PRIu64 " runs)", overhead->pairs);
    else
        pmu_put(&text, " (one run of each; -r evens out noise)");
    // The cost is taken to go with the number of samples.
    if (cost > TOLERABLE_COST && period > 0)
        pmu_putf(&text, "; a period of -c %.0f should bring it under %.0f%%",
                 round_period(period * cost / AIMED_COST), TOLERABLE_COST);
    else if (cost > TOLERABLE_COST)
        pmu_putf(&text, "; periods %.1f times as long should bring it under %.0f%%",
                 cost / AIMED_COST, TOLERABLE_COST);
    return pmu_span_copy(pmu_buffer_span(&text));
}
