#include "formats/read/stat/run_builder.h"

#include <inttypes.h>

#include "formats/read/known_names.h"
#include "formats/read/stat/header_footer.h"
#include "formats/read/stat/title.h"
#include "libtrace/model/event_name.h"

#define LOSS_CUT_METRICS "printed_metrics_without_decimals"

// How far a count that perf printed may be from the true one, if it has decimals.
static const double rounding = 0.01;

void pmu_stat_runs_deinit(struct pmu_stat_runs *runs)
{
    pmu_count_builder_deinit(&runs->series);
    pmu_count_builder_deinit(&runs->block);
    pmu_list_deinit(&runs->echoed);
    pmu_list_deinit(&runs->title);
    pmu_list_deinit(&runs->labels);
    pmu_buffer_deinit(&runs->core_type);
}

static struct pmu_error *send(struct pmu_stat_runs *runs, struct pmu_count_builder *builder)
{
    if (!builder->run)
        return NULL;
    pmu_run_add_loss(builder->run, PMU_LOSS_SUMMARY, 0, runs->summary_rows);
    pmu_run_add_loss(builder->run, LOSS_CUT_METRICS, 0, runs->cut_metrics);
    runs->summary_rows = runs->cut_metrics = 0;
    return pmu_count_builder_end(builder);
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
        if (listed->is_printed && block->last_event)
            continue;
        const struct pmu_log_event_state *whole = &block->states.at[i];
        const struct pmu_log_event_state *parts = same_event_in(series, block, *listed);
        if (!parts)
            return false;
        struct pmu_parsed_count first = pmu_count_builder_get(block, whole->first_count);
        double slack = listed->unit ? rounding * (double)(parts->count + whole->count) : 0;
        if (!listed->is_printed && first.count.running_pct >= 100 &&
            !pmu_span_is(first.unit, "ns") &&
            fabs(whole->total - parts->total) > slack + whole->total * 1e-12)
            return false;
    }
    return true;
}

// ---- Runs that perf did not mark ----

static bool is_named_as_start(const struct pmu_stat_runs *runs, struct pmu_span name)
{
    PMU_AUTO_FREE char *word = pmu_span_copy(name);
    return pmu_list_has(&runs->options->run_starts, word);
}

static struct pmu_span first_name(const struct pmu_count_builder *builder)
{
    return pmu_strings_get(&builder->run->catalog.strings, builder->events.at[0].name);
}

static bool is_known_as_one(const struct pmu_stat_runs *runs,
                            const struct pmu_count_builder *builder)
{
    return runs->is_marked || is_named_as_start(runs, pmu_span_of(PMU_NO_RUN_STARTS)) ||
           is_named_as_start(runs, first_name(builder));
}

static struct pmu_error *refuse(const struct pmu_stat_runs *runs,
                                const struct pmu_count_builder *builder, const char *doubt)
{
    return pmu_fail("line %" PRIu64 ": the log does not show where its runs end, and %s; give "
                    "--run-starts " PMU_NO_RUN_STARTS " if it is one run, or else the first event "
                    "of each, as in --run-starts %.*s; perf stat -o FILE --append marks its runs",
                    runs->first_line, doubt, PMU_SPAN_ARGS(first_name(builder)));
}

// A run that is shorter than -I's interval leaves one row, which looks like one more interval of
// the run before. A true series has two equal steps, or a round first one.
static void note_step(struct pmu_stat_runs *runs, uint64_t step)
{
    const uint64_t round_ns = 50000000, latency_ns = 2000000 + step / 1000;
    const double jitter_ns = fmax(0.01 * (double)step, fmin(0.1 * (double)step, 1e6));
    if (!runs->series.intervals)
        runs->keeps_pace = step >= round_ns && step % round_ns <= latency_ns;
    else
        runs->keeps_pace |= fabs((double)step - (double)runs->step) <= jitter_ns;
    runs->step = step;
}

static struct pmu_error *send_series(struct pmu_stat_runs *runs)
{
    if (runs->series.intervals > 1 && !runs->keeps_pace && !is_known_as_one(runs, &runs->series))
        return refuse(runs, &runs->series, "its times are too uneven for one series");
    return send(runs, &runs->series);
}

// Compares how long the events at the block's first place were enabled. Returns the longest time
// over the shortest, less what the rounding of shares and `slack_ns` explain, or NAN.
// Uncore events and those of one core type have times of their own, unlike perf's generic events.
static double ratio_of_times(const struct pmu_count_builder *block, bool only_generic,
                             double slack_ns)
{
    double longest = NAN, shortest = NAN;
    pmu_each (count, &block->held) {
        const char *name = pmu_text(&block->run->catalog, block->events.at[count->event].name);
        bool is_generic = pmu_is_known_event(pmu_span_of(name)) && !strpbrk(name, "/._[");
        if (!count->running || count->running_pct < 1 || strstr(name, "_time") ||
            (only_generic && (!is_generic || count->running_pct < 25)) ||
            count->cpu != block->held.at[0].cpu || count->place != block->held.at[0].place)
            continue;
        double error = count->running_pct < 100 ? 0.005 : 0;
        longest = fmax(longest, (double)count->running * 100 / (count->running_pct + error));
        shortest = fmin(shortest, (double)count->running * 100 / (count->running_pct - error));
    }
    return longest / (shortest + slack_ns);
}

// The number of counts in a list of events that comes over and over, as when a loop appends to one
// file. SIZE_MAX if no event comes again, and 0 if some do but not as a whole list.
static size_t find_period(const struct pmu_count_builder *block)
{
    PMU_AUTO_VEC(const struct pmu_count *) list = {0};
    size_t repeats = 0;
    pmu_each (count, &block->held) {
        const struct pmu_log_event *event = &block->events.at[count->event];
        if (event->is_printed)
            continue;
        if (!list.count || (!repeats && !event->repeat)) {
            pmu_vec_push(&list, count);
            continue;
        }
        const struct pmu_count *model = list.at[repeats++ % list.count];
        if (block->events.at[model->event].name != event->name || model->cpu != count->cpu ||
            model->place != count->place)
            return 0;
    }
    // Only after the whole list has come twice may its last turn be cut short.
    return !repeats ? SIZE_MAX : repeats >= list.count ? list.count : 0;
}

static struct pmu_error *send_part(struct pmu_stat_runs *runs)
{
    const double greatest_ratio = 1.25, skew_ns = 1e6; // counters are switched on one by one
    return ratio_of_times(&runs->block, true, skew_ns) > greatest_ratio
               ? refuse(runs, &runs->block, "its events were counted for different times")
               : send(runs, &runs->block);
}

static struct pmu_error *send_unframed(struct pmu_stat_runs *runs)
{
    struct pmu_count_builder *block = &runs->block;
    size_t period = find_period(block);
    // Text has a header before each run. Only the groups of one run have the very same time.
    if (!period && runs->dialect != PMU_STAT_TEXT && !(ratio_of_times(block, false, 0) <= 1))
        return refuse(runs, block, "an event comes again, in another group or another run");
    PMU_AUTO_COUNT_BUILDER all = *block;
    *block = (struct pmu_count_builder){all.sink, all.runs_sent};
    pmu_count_builder_describe_as(block, all.run);
    for (size_t i = 0, counts = 0; i < all.held.count; i++) {
        struct pmu_parsed_count parsed = pmu_count_builder_get(&all, i);
        if (!parsed.is_printed && period && counts++ == period) {
            PMU_TRY(send_part(runs));
            pmu_count_builder_describe_as(block, all.run);
            counts = 1;
        }
        pmu_count_builder_add(block, &parsed);
    }
    return send_part(runs);
}

// ---- Where a run begins and ends ----

void pmu_stat_runs_begin_block(struct pmu_stat_runs *runs)
{
    pmu_each (line, &runs->echoed)
        pmu_stat_keep_title_line(&runs->title, pmu_span_of(*line));
    pmu_list_deinit(&runs->echoed);
}

// A script's echo comes before the workload's output, so it is the first line. A log may open with
// other text: its first run's title is no further up than the second's. An outer loop echoes only
// before the first of its runs, so a run's lines replace just as many of the last run's.
static void give_title(struct pmu_stat_runs *runs, struct pmu_count_builder *builder)
{
    size_t lines = runs->title.count, next = pmu_stat_has_sent(runs) ? 0 : runs->echoed.count;
    for (size_t i = 0; i < lines && runs->labels.count; i++)
        free(runs->labels.at[--runs->labels.count]);
    if (lines)
        runs->title_label = runs->labels.count + (next && next < lines ? lines - next : 0);
    pmu_each (line, &runs->title)
        pmu_list_add(&runs->labels, pmu_span_of(*line));
    pmu_stat_set_title(pmu_count_builder_run(builder), &runs->labels, runs->title_label);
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
        runs->keeps_pace = true;
        pmu_count_builder_deinit(&runs->block);
    }
    PMU_TRY(send_series(runs));
    if (runs->block.run)
        give_title(runs, &runs->block);
    pmu_list_deinit(&runs->title);
    if (is_framed || pmu_count_builder_is_empty(&runs->block) ||
        is_known_as_one(runs, &runs->block))
        return send(runs, &runs->block);
    return send_unframed(runs);
}

struct pmu_error *pmu_stat_runs_end(struct pmu_stat_runs *runs)
{
    PMU_TRY(pmu_stat_runs_end_block(runs));
    return send_series(runs);
}

// `next` is the first count or metric of a row.
static struct pmu_error *end_run_before(struct pmu_stat_runs *runs,
                                        const struct pmu_parsed_count *next)
{
    struct pmu_count_builder *block = &runs->block;
    if (next->count.parts & PMU_COUNT_HAS_TIME) {
        runs->is_marked &= !runs->follows_mark || next->count.time < runs->series.time;
        bool starts_again = next->count.time < runs->series.time ||
                            (next->count.time > runs->series.time && runs->series.intervals &&
                             !runs->is_marked && is_named_as_start(runs, next->name));
        runs->follows_start |= starts_again;
        return starts_again || !pmu_count_builder_is_empty(block) ? pmu_stat_runs_end(runs) : NULL;
    }
    if (runs->is_framed || pmu_count_builder_is_empty(block))
        return NULL;
    struct pmu_parsed_count first = pmu_count_builder_get(block, 0);
    bool comes_again = pmu_count_builder_has(block, next), ends = false;
    if (next->is_printed) {
        ends = comes_again && !block->last_event; // a line of --metric-only
    } else if (comes_again ||
               (first.count.cpu == next->count.cpu && pmu_span_equal(first.place, next->place))) {
        // perf prints a run's rows all at once, but people write between pasted rows of text.
        bool is_set_off = (runs->follows_gap && comes_again) ||
                          (runs->echoed.count && runs->dialect != PMU_STAT_TEXT);
        ends = (is_set_off && !is_named_as_start(runs, pmu_span_of(PMU_NO_RUN_STARTS))) ||
               (!runs->is_marked && is_named_as_start(runs, next->name));
    }
    return ends ? pmu_stat_runs_end_block(runs) : NULL;
}

static void begin(struct pmu_stat_runs *runs, const struct pmu_parsed_count *first,
                  uint64_t line_number)
{
    static const char *const kinds[] = {PMU_STAT_KIND, PMU_STAT_CSV_KIND, PMU_STAT_JSON_KIND};
    bool has_time = first->count.parts & PMU_COUNT_HAS_TIME;
    struct pmu_count_builder *builder = has_time ? &runs->series : &runs->block;
    pmu_run_set_fact(pmu_count_builder_run(builder), PMU_FACT_SOURCE, "%s", kinds[runs->dialect]);
    if (first->count.cpu != PMU_ABSENT || pmu_stat_is_aggregate(first->place))
        pmu_run_set_fact(builder->run, PMU_FACT_SYSTEM_WIDE, "1");
    builder->is_from_start = runs->follows_start || is_named_as_start(runs, first->name);
    if (pmu_count_builder_is_empty(&runs->series)) {
        runs->first_line = line_number;
        runs->is_marked = runs->follows_mark || (has_time && runs->dialect == PMU_STAT_TEXT);
    }
    pmu_stat_runs_begin_block(runs);
    if (has_time)
        give_title(runs, builder);
}

// The row's metric as a count at the row's time and place.
static struct pmu_parsed_count count_of_metric(struct pmu_parsed_count row, struct pmu_span core,
                                               const struct pmu_stat_metric *metric)
{
    struct pmu_parsed_count parsed = {
        row.count, metric->name, metric->unit, row.place, metric->set.size ? metric->set : core,
        true};
    parsed.count.parts &= PMU_COUNT_HAS_TIME | PMU_COUNT_HAS_RUNNING_PCT;
    parsed.count.running = 0;
    parsed.count.spread_pct = 0;
    parsed.count.value = metric->value;
    parsed.count.status = metric->status;
    return parsed;
}

struct pmu_error *pmu_stat_runs_add(struct pmu_stat_runs *runs, const struct pmu_stat_row *row,
                                    uint64_t line_number)
{
    struct pmu_parsed_count parsed = row->parsed;
    if (row->is_summary && !pmu_count_builder_is_empty(&runs->series)) {
        runs->summary_rows += (parsed.name.size > 0) + row->metric_count;
        return NULL;
    }
    PMU_AUTO_BUFFER place = {0};
    if (row->cgroup.size) {
        pmu_putf(&place, "%.*s%s%.*s", PMU_SPAN_ARGS(parsed.place), parsed.place.size ? " " : "",
                 PMU_SPAN_ARGS(row->cgroup));
        parsed.place = pmu_buffer_span(&place);
    }
    if (parsed.name.size || row->heading.size) {
        runs->core_type.count = 0;
        pmu_put_span(&runs->core_type,
                     pmu_core_type_in(parsed.name.size ? parsed.name : row->heading));
    }
    struct pmu_span core_type = pmu_buffer_span(&runs->core_type);
    runs->cut_metrics += row->has_cut_metric;
    if (!parsed.name.size && !row->metric_count)
        return NULL;
    struct pmu_parsed_count first =
        parsed.name.size ? parsed : count_of_metric(parsed, core_type, row->metrics);
    PMU_TRY(end_run_before(runs, &first));
    bool has_time = parsed.count.parts & PMU_COUNT_HAS_TIME;
    struct pmu_count_builder *builder = has_time ? &runs->series : &runs->block;
    if (pmu_count_builder_is_empty(builder))
        begin(runs, &row->parsed, line_number);
    if (has_time && parsed.count.time != builder->time)
        note_step(runs, parsed.count.time - builder->time);
    if (has_time)
        pmu_list_deinit(&runs->title);
    pmu_list_deinit(&runs->echoed);
    runs->follows_gap = runs->follows_start = runs->follows_mark = false;
    PMU_TRY(pmu_count_builder_make_room(builder, parsed.count.time));
    if (parsed.name.size)
        pmu_count_builder_add(builder, &parsed);
    for (size_t i = 0; i < row->metric_count; i++) {
        struct pmu_parsed_count metric = count_of_metric(parsed, core_type, &row->metrics[i]);
        pmu_count_builder_add(builder, &metric);
    }
    return NULL;
}
