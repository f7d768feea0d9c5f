#include "formats/read/stat/run_builder.h"

#include "formats/read/known_names.h"
#include "formats/read/stat/split.h"

#define LOSS_CUT_METRICS "printed_metrics_without_decimals"

// How far a count that perf printed may be from the true one, if it has decimals.
static const double rounding = 0.01;

void pmu_stat_runs_deinit(struct pmu_stat_runs *runs)
{
    pmu_count_builder_deinit(&runs->series);
    pmu_count_builder_deinit(&runs->block);
    pmu_buffer_deinit(&runs->place);
}

static struct pmu_error *send(struct pmu_stat_runs *runs, struct pmu_count_builder *builder)
{
    if (!builder->run)
        return NULL;
    pmu_run_add_loss(builder->run, PMU_LOSS_SUMMARY, 0, runs->summary_rows);
    pmu_run_add_loss(builder->run, LOSS_CUT_METRICS, 0, runs->cut_metrics);
    runs->summary_rows = runs->cut_metrics = 0;
    runs->sent +=
        !pmu_count_builder_is_empty(builder) || pmu_run_fact(builder->run, PMU_FACT_ELAPSED);
    return pmu_count_builder_end(builder, runs->sink);
}

static const struct pmu_log_event_state *same_event_in(struct pmu_count_builder *series,
                                                       const struct pmu_count_builder *block,
                                                       struct pmu_log_event listed)
{
    pmu_id *texts[] = {&listed.name, &listed.unit, &listed.pmu};
    for (size_t i = 0; i < PMU_COUNT_OF(texts); i++)
        *texts[i] =
            pmu_intern_text(&series->run->catalog, pmu_text(&block->run->catalog, *texts[i]));
    uint32_t position = pmu_set_find(&series->events, &listed);
    return position == PMU_NOT_FOUND ? NULL : &series->states.at[position];
}

// Whether the block's counts are the totals of the series. Scaled counts and times need not be.
static bool is_summary(struct pmu_count_builder *series, const struct pmu_count_builder *block)
{
    for (size_t i = 0; i < block->events.count; i++) {
        const struct pmu_log_event *listed = &block->events.at[i];
        if (listed->is_printed)
            continue;
        const struct pmu_log_event_state *whole = &block->states.at[i];
        const struct pmu_log_event_state *parts = same_event_in(series, block, *listed);
        if (!parts)
            return false;
        struct pmu_parsed_count first = pmu_count_builder_get(block, whole->first_count);
        double slack = listed->unit ? rounding * (double)(parts->count + whole->count) : 0;
        if (first.count.running_pct >= 100 && !pmu_span_is(first.unit, "ns") &&
            fabs(whole->total - parts->total) > slack + whole->total * 1e-12)
            return false;
    }
    return true;
}

static struct pmu_error *send_unframed(struct pmu_stat_runs *runs)
{
    PMU_AUTO_FREE struct pmu_stat_split split = {0};
    pmu_stat_split_find(&split, &runs->block);
    if (split.is_doubtful)
        pmu_run_warn(runs->block.run,
                     "the rows seem to be of several runs, but do not show where each begins, so "
                     "runs may be mixed; write the log with perf stat -o FILE --append");
    if (!split.starts.count)
        return send(runs, &runs->block);
    PMU_AUTO(pmu_count_builder_deinit) struct pmu_count_builder part = {0};
    for (size_t i = 0, next = 0; i < runs->block.held.count; i++) {
        struct pmu_parsed_count parsed = pmu_count_builder_get(&runs->block, i);
        if (next < split.starts.count && i == split.starts.at[next]) {
            PMU_TRY(send(runs, &part));
            next++;
        }
        if (!part.run)
            pmu_count_builder_describe_as(&part, runs->block.run);
        PMU_TRY(pmu_count_builder_add(&part, runs->sink, &parsed));
    }
    pmu_count_builder_deinit(&runs->block);
    return send(runs, &part);
}

struct pmu_error *pmu_stat_runs_end_block(struct pmu_stat_runs *runs)
{
    bool is_framed = runs->is_framed;
    runs->is_framed = false;
    if (!is_framed && pmu_count_builder_is_empty(&runs->block))
        return NULL;
    if (!pmu_count_builder_is_empty(&runs->series) && is_summary(&runs->series, &runs->block)) {
        pmu_count_builder_describe_as(&runs->series, pmu_count_builder_run(&runs->block));
        runs->summary_rows += runs->block.held.count;
        pmu_count_builder_deinit(&runs->block);
    }
    PMU_TRY(send(runs, &runs->series));
    return is_framed ? send(runs, &runs->block) : send_unframed(runs);
}

struct pmu_error *pmu_stat_runs_end(struct pmu_stat_runs *runs)
{
    PMU_TRY(pmu_stat_runs_end_block(runs));
    return send(runs, &runs->series);
}

static struct pmu_error *end_run_before(struct pmu_stat_runs *runs,
                                        const struct pmu_parsed_count *next)
{
    if (next->count.parts & PMU_COUNT_HAS_TIME) {
        bool starts_again = next->count.time < runs->series.time;
        runs->follows_start |= starts_again;
        if (starts_again || !pmu_count_builder_is_empty(&runs->block))
            return pmu_stat_runs_end(runs);
    } else if (runs->follows_gap && !runs->is_framed && next->name.size &&
               pmu_count_builder_has(&runs->block, next)) {
        return pmu_stat_runs_end_block(runs);
    }
    return NULL;
}

static struct pmu_span place_of(struct pmu_stat_runs *runs, const struct pmu_stat_row *row)
{
    if (!row->cgroup.size || !row->parsed.place.size)
        return row->cgroup.size ? row->cgroup : row->parsed.place;
    runs->place.count = 0;
    pmu_putf(&runs->place, "%.*s %.*s", PMU_SPAN_ARGS(row->parsed.place),
             PMU_SPAN_ARGS(row->cgroup));
    return pmu_buffer_span(&runs->place);
}

static void describe(struct pmu_run *run, const struct pmu_parsed_count *first, const char *source)
{
    pmu_run_set_fact(run, PMU_FACT_SOURCE, "%s", source);
    if (first->count.cpu != PMU_ABSENT || pmu_stat_is_aggregate(first->place))
        pmu_run_set_fact(run, PMU_FACT_SYSTEM_WIDE, "1");
}

struct pmu_error *pmu_stat_runs_add(struct pmu_stat_runs *runs, const struct pmu_stat_row *row,
                                    const char *source)
{
    struct pmu_parsed_count parsed = row->parsed;
    if (row->is_summary && !pmu_count_builder_is_empty(&runs->series)) {
        runs->summary_rows += (parsed.name.size > 0) + row->metric_count;
        return NULL;
    }
    parsed.place = place_of(runs, row);
    PMU_TRY(end_run_before(runs, &parsed));
    runs->follows_gap = false;
    runs->cut_metrics += row->has_cut_metric;
    struct pmu_count_builder *builder =
        parsed.count.parts & PMU_COUNT_HAS_TIME ? &runs->series : &runs->block;
    if (pmu_count_builder_is_empty(builder)) {
        describe(pmu_count_builder_run(builder), &row->parsed, source);
        builder->is_from_start = runs->follows_start;
    }
    runs->follows_start = false;
    if (parsed.name.size || row->heading.size)
        runs->core_type = pmu_core_type_in(parsed.name.size ? parsed.name : row->heading);
    if (parsed.name.size)
        PMU_TRY(pmu_count_builder_add(builder, runs->sink, &parsed));
    parsed.is_printed = true;
    parsed.pmu = runs->core_type;
    parsed.count.parts &= PMU_COUNT_HAS_TIME | PMU_COUNT_HAS_RUNNING_PCT;
    parsed.count.running = 0;
    parsed.count.spread_pct = 0;
    for (const struct pmu_stat_metric *metric = row->metrics;
         metric < row->metrics + row->metric_count; metric++) {
        parsed.name = metric->name;
        parsed.unit = metric->unit;
        parsed.count.value = metric->value;
        parsed.count.status = metric->status;
        PMU_TRY(pmu_count_builder_add(builder, runs->sink, &parsed));
    }
    return NULL;
}
