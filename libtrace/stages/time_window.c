#include "libtrace/stages/time_window.h"

#include "libtrace/model/waits.h"

static uint64_t start_of(const struct pmu_run *run)
{
    uint64_t start = 0;
    pmu_run_fact_u64(run, PMU_FACT_START_TIME, &start);
    return start;
}

// When a wait began, in nanoseconds from the start of the run. It ended at `end`.
static uint64_t start_of_wait(const struct pmu_batch *batch, size_t row, uint64_t end)
{
    return end - PMU_MIN(end, batch->period[row]);
}

void pmu_window_select(struct pmu_window_cut *cut, const struct pmu_run *run,
                       const struct pmu_batch *batch, bool *keep)
{
    struct pmu_time_window window = cut->window;
    uint64_t start = start_of(run);
    cut->has_samples = true;
    for (size_t row = 0; pmu_batch_has(batch, PMU_FIELD_TIME) && row < batch->count; row++) {
        uint64_t since = batch->time[row] - PMU_MIN(start, batch->time[row]);
        bool is_within = window.from <= since && since < window.to;
        if (pmu_is_wait(batch, row)) {
            is_within = window.from < since && start_of_wait(batch, row, since) < window.to;
            cut->has_waits = true;
        }
        keep[row] &= is_within;
        cut->has_rows |= is_within;
    }
}

void pmu_window_cut_waits(const struct pmu_window_cut *cut, const struct pmu_run *run,
                          struct pmu_batch *batch)
{
    uint64_t start = start_of(run);
    for (size_t row = 0; row < batch->count; row++) {
        if (!pmu_is_wait(batch, row))
            continue;
        uint64_t since = batch->time[row] - PMU_MIN(start, batch->time[row]);
        uint64_t end = PMU_MIN(since, cut->window.to);
        batch->period[row] = end - PMU_MAX(start_of_wait(batch, row, since), cut->window.from);
        batch->time[row] = start + end;
    }
}

bool pmu_window_holds_interval(struct pmu_window_cut *cut, uint64_t end)
{
    cut->last_interval = PMU_MAX(cut->last_interval, end);
    if (end > cut->window.to)
        return false;
    bool is_within = end > cut->window.from;
    uint64_t *last = is_within ? &cut->last_within : &cut->last_before;
    *last = PMU_MAX(*last, end);
    cut->has_rows |= is_within;
    return is_within;
}

bool pmu_window_holds_run(const struct pmu_window_cut *cut, const struct pmu_run *run)
{
    double start = 0, elapsed = 0;
    pmu_run_fact_real(run, PMU_FACT_WINDOW_START, &start);
    return (double)cut->window.from / 1e9 <= start &&
           (cut->window.to == UINT64_MAX || (pmu_run_fact_real(run, PMU_FACT_ELAPSED, &elapsed) &&
                                             start + elapsed <= (double)cut->window.to / 1e9));
}

// Intervals of counts are never cut, so their slices adjoin even if an empty one is left out.
void pmu_window_fit_slice(const struct pmu_window_cut *cut, struct pmu_slice *slice)
{
    if (!cut->last_interval || cut->has_samples)
        return;
    slice->from = cut->last_before < cut->last_interval ? cut->last_before : UINT64_MAX;
    slice->to =
        cut->window.to < cut->last_interval ? PMU_MAX(slice->from, cut->last_within) : UINT64_MAX;
}

void pmu_window_shorten_run(const struct pmu_window_cut *cut, struct pmu_run *run)
{
    for (const struct pmu_usage_fact *fact = pmu_usage_facts; fact->key; fact++)
        if (pmu_run_fact(run, fact->key))
            pmu_run_set_fact(run, fact->key, "%s", "");
    double from = (double)cut->window.from / 1e9, to = (double)cut->window.to / 1e9, elapsed;
    double earlier_cut = 0;
    pmu_run_fact_real(run, PMU_FACT_WINDOW_START, &earlier_cut);
    bool is_timed = pmu_run_fact_real(run, PMU_FACT_ELAPSED, &elapsed);
    if (cut->last_within || (cut->last_interval && !cut->has_samples)) {
        from = (double)cut->last_before / 1e9;
        to = (double)cut->last_within / 1e9;
        is_timed = true;
    } else if (is_timed) {
        to = PMU_MIN(to, earlier_cut + elapsed);
    }
    from = PMU_MAX(from, earlier_cut);
    if (is_timed || from > earlier_cut)
        pmu_run_set_fact(run, PMU_FACT_WINDOW_START, "%.9f", from);
    if (is_timed)
        pmu_run_set_fact(run, PMU_FACT_ELAPSED, "%.9f", PMU_MAX(to - from, 0));
}
