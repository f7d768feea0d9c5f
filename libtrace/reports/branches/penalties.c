#include "libtrace/reports/branches/penalties.h"

static int compare_timings(const void *left, const void *right)
{
    const struct pmu_timing *a = left, *b = right;
    return a->entry != b->entry ? PMU_COMPARE(a->entry, b->entry)
                                : PMU_COMPARE(a->cycles, b->cycles);
}

static struct pmu_penalty penalty_of(const struct pmu_histogram *hit,
                                     const struct pmu_histogram *miss)
{
    double difference =
        (double)pmu_histogram_quantile(miss, 50) - (double)pmu_histogram_quantile(hit, 50);
    return (struct pmu_penalty){difference * (double)miss->total, miss->total};
}

struct pmu_penalty *pmu_penalties_of(const struct pmu_flow *flow)
{
    struct pmu_penalty *penalties = pmu_alloc(flow->transfers.count, sizeof(*penalties));
    PMU_AUTO_VEC(struct pmu_timing) timings = {0};
    PMU_AUTO_HISTOGRAM hit = {0};
    PMU_AUTO_HISTOGRAM miss = {0};
    pmu_each (range, &flow->ranges) {
        timings.count = 0;
        for (uint32_t at = range->first_timing; at; at = flow->timings.at[at].next)
            if (flow->timings.at[at].entry_outcome)
                pmu_vec_push(&timings, flow->timings.at[at]);
        pmu_vec_sort(&timings, compare_timings);
        pmu_each (timing, &timings) {
            pmu_histogram_add(timing->entry_outcome == PMU_BRANCH_PREDICTED ? &hit : &miss,
                              timing->cycles, timing->count);
            if (timing + 1 < timings.at + timings.count && timing[1].entry == timing->entry)
                continue;
            if (hit.total && miss.total)
                pmu_penalty_add(&penalties[timing->entry], penalty_of(&hit, &miss));
            pmu_histogram_clear(&hit);
            pmu_histogram_clear(&miss);
        }
    }
    return penalties;
}
