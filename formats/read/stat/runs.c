#include "formats/read/stat/runs.h"

#include "formats/read/stat/split.h"
#include "formats/read/vocabulary.h"

#define LOSS_CUT_METRICS "printed_metrics_without_decimals"

// How far a count that perf printed may be from the true one, if it has decimals.
static const double rounding = 0.01;

void pmu_stat_runs_deinit(struct pmu_stat_runs *runs)
{
    pmu_ledger_deinit(&runs->series);
    pmu_ledger_deinit(&runs->block);
    pmu_buffer_deinit(&runs->place);
}

static struct pmu_error *send(struct pmu_stat_runs *runs, struct pmu_ledger *ledger)
{
    if (!ledger->run)
        return NULL;
    pmu_run_add_loss(ledger->run, PMU_LOSS_SUMMARY, 0, runs->summary_rows);
    pmu_run_add_loss(ledger->run, LOSS_CUT_METRICS, 0, runs->cut_metrics);
    runs->summary_rows = runs->cut_metrics = 0;
    runs->sent += !pmu_ledger_is_empty(ledger) || pmu_run_fact(ledger->run, PMU_FACT_ELAPSED);
    return pmu_ledger_end(ledger, runs->sink);
}

static const struct pmu_listing_state *
namesake_in(struct pmu_ledger *series, const struct pmu_ledger *block, struct pmu_listing listing)
{
    pmu_id *texts[] = {&listing.name, &listing.unit, &listing.pmu};
    for (size_t i = 0; i < PMU_COUNT_OF(texts); i++)
        *texts[i] =
            pmu_intern_text(&series->run->catalog, pmu_text(&block->run->catalog, *texts[i]));
    uint32_t position = pmu_set_find(&series->listings, &listing);
    return position == PMU_NOT_FOUND ? NULL : &series->states.at[position];
}

// Whether the block's counts are the totals of the series. Scaled counts and times need not be.
static bool is_summary(struct pmu_ledger *series, const struct pmu_ledger *block)
{
    for (size_t i = 0; i < block->listings.count; i++) {
        const struct pmu_listing *listing = &block->listings.at[i];
        if (listing->is_printed)
            continue;
        const struct pmu_listing_state *whole = &block->states.at[i];
        const struct pmu_listing_state *parts = namesake_in(series, block, *listing);
        if (!parts)
            return false;
        struct pmu_reading first = pmu_ledger_reading(block, whole->first_count);
        double slack = listing->unit ? rounding * (double)(parts->count + whole->count) : 0;
        if (first.count.running_pct >= 100 && !pmu_span_is(first.unit, "ns") &&
            fabs(whole->total - parts->total) > slack + whole->total * 1e-12)
            return false;
    }
    return true;
}

static struct pmu_error *send_unframed(struct pmu_stat_runs *runs)
{
    PMU_AUTO(pmu_stat_split_deinit) struct pmu_stat_split split = {0};
    pmu_stat_split_find(&split, &runs->block);
    if (split.is_doubtful)
        pmu_run_warn(runs->block.run,
                     "the rows seem to be of several runs, but do not show where each begins, so "
                     "runs may be mixed; write the log with perf stat -o FILE --append");
    if (!split.starts.count)
        return send(runs, &runs->block);
    PMU_AUTO(pmu_ledger_deinit) struct pmu_ledger part = {0};
    for (size_t i = 0, next = 0; i < runs->block.held.count; i++) {
        struct pmu_reading reading = pmu_ledger_reading(&runs->block, i);
        if (next < split.starts.count && i == split.starts.at[next]) {
            PMU_TRY(send(runs, &part));
            next++;
        }
        if (!part.run)
            pmu_ledger_describe_as(&part, runs->block.run);
        PMU_TRY(pmu_ledger_add(&part, runs->sink, &reading));
    }
    pmu_ledger_deinit(&runs->block);
    return send(runs, &part);
}

struct pmu_error *pmu_stat_runs_end_block(struct pmu_stat_runs *runs)
{
    bool is_framed = runs->is_framed;
    runs->is_framed = false;
    if (!is_framed && pmu_ledger_is_empty(&runs->block))
        return NULL;
    if (!pmu_ledger_is_empty(&runs->series) && is_summary(&runs->series, &runs->block)) {
        pmu_ledger_describe_as(&runs->series, pmu_ledger_run(&runs->block));
        runs->summary_rows += runs->block.held.count;
        pmu_ledger_deinit(&runs->block);
    }
    PMU_TRY(send(runs, &runs->series));
    return is_framed ? send(runs, &runs->block) : send_unframed(runs);
}

struct pmu_error *pmu_stat_runs_end(struct pmu_stat_runs *runs)
{
    PMU_TRY(pmu_stat_runs_end_block(runs));
    return send(runs, &runs->series);
}

static struct pmu_error *end_run_before(struct pmu_stat_runs *runs, const struct pmu_reading *next)
{
    if (next->count.parts & PMU_COUNT_HAS_TIME) {
        bool starts_again = next->count.time < runs->series.time;
        runs->follows_start |= starts_again;
        if (starts_again || !pmu_ledger_is_empty(&runs->block))
            return pmu_stat_runs_end(runs);
    } else if (runs->follows_gap && !runs->is_framed && next->name.size &&
               pmu_ledger_has(&runs->block, next)) {
        return pmu_stat_runs_end_block(runs);
    }
    return NULL;
}

static struct pmu_span place_of(struct pmu_stat_runs *runs, const struct pmu_stat_row *row)
{
    if (!row->cgroup.size || !row->reading.place.size)
        return row->cgroup.size ? row->cgroup : row->reading.place;
    runs->place.count = 0;
    pmu_putf(&runs->place, "%.*s %.*s", PMU_SPAN_ARGS(row->reading.place),
             PMU_SPAN_ARGS(row->cgroup));
    return pmu_buffer_span(&runs->place);
}

static void describe(struct pmu_run *run, const struct pmu_reading *first, const char *source)
{
    pmu_run_set_fact(run, PMU_FACT_SOURCE, "%s", source);
    if (first->count.cpu != PMU_ABSENT || pmu_stat_is_aggregate(first->place))
        pmu_run_set_fact(run, PMU_FACT_SYSTEM_WIDE, "1");
}

struct pmu_error *pmu_stat_runs_add(struct pmu_stat_runs *runs, const struct pmu_stat_row *row,
                                    const char *source)
{
    struct pmu_reading reading = row->reading;
    if (row->is_summary && !pmu_ledger_is_empty(&runs->series)) {
        runs->summary_rows += (reading.name.size > 0) + row->metric_count;
        return NULL;
    }
    reading.place = place_of(runs, row);
    PMU_TRY(end_run_before(runs, &reading));
    runs->follows_gap = false;
    runs->cut_metrics += row->has_cut_metric;
    struct pmu_ledger *ledger =
        reading.count.parts & PMU_COUNT_HAS_TIME ? &runs->series : &runs->block;
    if (pmu_ledger_is_empty(ledger)) {
        describe(pmu_ledger_run(ledger), &row->reading, source);
        ledger->is_from_start = runs->follows_start;
    }
    runs->follows_start = false;
    if (reading.name.size || row->heading.size)
        runs->core_type = pmu_core_type_in(reading.name.size ? reading.name : row->heading);
    if (reading.name.size)
        PMU_TRY(pmu_ledger_add(ledger, runs->sink, &reading));
    reading.is_printed = true;
    reading.pmu = runs->core_type;
    reading.count.parts &= PMU_COUNT_HAS_TIME | PMU_COUNT_HAS_RUNNING_PCT;
    reading.count.running = 0;
    reading.count.spread_pct = 0;
    for (const struct pmu_stat_metric *metric = row->metrics;
         metric < row->metrics + row->metric_count; metric++) {
        reading.name = metric->name;
        reading.unit = metric->unit;
        reading.count.value = metric->value;
        reading.count.status = metric->status;
        PMU_TRY(pmu_ledger_add(ledger, runs->sink, &reading));
    }
    return NULL;
}
