#include "libtrace/stages/filter.h"

#include "libtrace/aggregate/conditions.h"
#include "libtrace/aggregate/slices.h"
#include "libtrace/model/names.h"
#include "libtrace/model/waits.h"
#include "libtrace/stages/filter_table.h"
#include "libtrace/stream/samples.h"
#include "libtrace/tracepoints/fields.h"

// The verdict on an id is reached once.
enum verdict {
    UNDECIDED,
    KEEP,
    DROP
};
typedef PMU_VEC(uint8_t) verdict_vec;

struct filter_run {
    enum verdict verdict; // it begins downstream only once it is to be kept
    verdict_vec events, threads, locations;
    uint64_t samples_dropped, counts_dropped;
    uint64_t samples, counts, checksum; // of all that came, under --time
    bool has_samples, has_timed_waits;
    bool has_sample_conditions; // some --where is on its samples, and not on a tag
    uint64_t last_interval;     // its end, or 0
    uint64_t last_interval_before, last_interval_within; // of the time window
    PMU_VEC(struct pmu_count) totals; // of the whole run, until its length is known
};

struct filter {
    struct pmu_sink sink;
    struct pmu_conditions conditions;
    struct pmu_time_window time;
    struct pmu_notes *notes;
    bool picks_rows; // and not only whole runs
    bool has_rows_in_time;
    bool cuts_totals; // the window is only part of a run that has nothing but totals
    uint64_t runs_kept;
    struct pmu_list dropped_tags; // the keys of the runs that were dropped
    struct filter_run run;
    struct pmu_batch whole, kept;
};

static struct filter *filter_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct filter, sink);
}

static struct pmu_condition *by(struct filter *filter, enum pmu_filter_key key)
{
    return &filter->conditions.at[key];
}

static bool filters_by(struct filter *filter, enum pmu_filter_key key)
{
    return pmu_condition_is_set(by(filter, key));
}

static void filter_run_reset(struct filter_run *run)
{
    pmu_vec_deinit(&run->events);
    pmu_vec_deinit(&run->threads);
    pmu_vec_deinit(&run->locations);
    pmu_vec_deinit(&run->totals);
    *run = (struct filter_run){0};
}

static struct pmu_error *keep_run(struct filter *filter, struct pmu_run *run)
{
    filter->run.verdict = KEEP;
    filter->runs_kept++;
    return pmu_send_begin(filter->sink.next, run);
}

static bool is_on_samples(const struct pmu_condition *condition, const struct pmu_run *run)
{
    return strcmp(condition->key, PMU_THREAD_STATE_KEY) == 0 ||
           pmu_means_field(run, condition->key);
}

// The tags are looked at when the first data arrives, since a table may have them as columns.
static struct pmu_error *decide_on_run(struct filter *filter, struct pmu_run *run)
{
    if (filter->run.verdict != UNDECIDED)
        return NULL;
    bool holds = true;
    for (size_t i = PMU_BY_TAG; i < filter->conditions.count; i++) {
        struct pmu_condition *condition = &filter->conditions.at[i];
        if (is_on_samples(condition, run))
            filter->run.has_sample_conditions = condition->was_asked = true;
        else
            holds &= pmu_condition_holds(condition, pmu_run_tag(run, condition->key));
    }
    filter->run.verdict = DROP;
    return holds ? keep_run(filter, run) : NULL;
}

static struct pmu_error *begin(struct pmu_sink *sink, struct pmu_run *run)
{
    (void)run;
    filter_run_reset(&filter_of(sink)->run);
    return NULL;
}

static bool event_passes(struct filter *filter, const struct pmu_run *run, pmu_id id)
{
    return pmu_condition_holds(by(filter, PMU_BY_EVENT),
                               pmu_text(&run->catalog, run->catalog.events.at[id].name));
}

static bool thread_passes(struct filter *filter, const struct pmu_run *run, pmu_id id)
{
    const struct pmu_thread *thread = &run->catalog.threads.at[id];
    bool passes =
        pmu_condition_holds(by(filter, PMU_BY_COMM), pmu_text(&run->catalog, thread->comm));
    passes &= pmu_condition_holds_number(by(filter, PMU_BY_PID), id ? thread->pid : PMU_ABSENT);
    passes &= pmu_condition_holds_number(by(filter, PMU_BY_TID), id ? thread->tid : PMU_ABSENT);
    return passes;
}

static bool location_passes(struct filter *filter, const struct pmu_run *run, pmu_id id)
{
    const struct pmu_catalog *catalog = &run->catalog;
    pmu_id module = catalog->locations.at[id].module;
    struct pmu_condition *modules = by(filter, PMU_BY_MODULE);
    bool passes = pmu_condition_holds(modules, pmu_module_name(run, module)) ||
                  pmu_condition_holds(modules, pmu_text(catalog, catalog->modules.at[module].path));
    if (!filters_by(filter, PMU_BY_SYMBOL))
        return passes;
    PMU_AUTO_BUFFER scratch = {0};
    struct pmu_function_name function = pmu_function_of_location(run, id, &scratch);
    bool is_picked = pmu_condition_holds_function(by(filter, PMU_BY_SYMBOL), function);
    // A symbol's own name picks one tier of a JIT's function.
    pmu_id own_name = catalog->symbols.at[pmu_naming_of(run, id).symbol].name;
    if (own_name)
        is_picked |= pmu_condition_holds(by(filter, PMU_BY_SYMBOL), pmu_text(catalog, own_name));
    return is_picked && passes;
}

typedef bool id_test(struct filter *filter, const struct pmu_run *run, pmu_id id);

static inline bool passes(struct filter *filter, const struct pmu_run *run, verdict_vec *verdicts,
                          id_test *test, pmu_id id)
{
    pmu_vec_extend_to(verdicts, (size_t)id + 1);
    if (verdicts->at[id] == UNDECIDED)
        verdicts->at[id] = test(filter, run, id) ? KEEP : DROP;
    return verdicts->at[id] == KEEP;
}

static struct pmu_error *lacks(const struct pmu_run *run, pmu_id event, const char *option,
                               const char *field)
{
    return pmu_fail("%s cannot apply: the samples of %s do not record their %s", option,
                    pmu_text(&run->catalog, run->catalog.events.at[event].name), field);
}

// Applies the conditions on fields of tracepoints, and on the thread's state.
static struct pmu_error *select_by_values(struct filter *filter, struct pmu_run *run,
                                          const struct pmu_batch *batch, bool *keep)
{
    PMU_AUTO(pmu_field_values_deinit) struct pmu_field_values values = {0};
    for (size_t i = PMU_BY_TAG; i < filter->conditions.count; i++) {
        struct pmu_condition *condition = &filter->conditions.at[i];
        if (!is_on_samples(condition, run))
            continue;
        bool is_state = strcmp(condition->key, PMU_THREAD_STATE_KEY) == 0;
        if (!is_state)
            PMU_TRY(pmu_decode_field(run, batch, condition->key, &values));
        for (size_t row = 0; row < batch->count; row++) {
            const char *value = is_state ? pmu_thread_status_name(pmu_status_of_row(batch, row))
                                         : pmu_field_value(&values, row);
            keep[row] &= pmu_condition_holds(condition, *value ? value : NULL);
        }
    }
    return NULL;
}

// When a wait began, in nanoseconds from the start of the run. It ended at `end`.
static uint64_t start_of_wait(const struct pmu_batch *batch, size_t row, uint64_t end)
{
    return end - PMU_MIN(end, batch->period[row]);
}

// Leaves of each wait the part that lies within --time.
static void cut_waits(const struct filter *filter, const struct pmu_run *run,
                      struct pmu_batch *batch)
{
    uint64_t start = 0;
    pmu_run_fact_u64(run, PMU_FACT_START_TIME, &start);
    for (size_t i = 0; i < batch->count; i++) {
        if (!pmu_is_wait(batch, i))
            continue;
        uint64_t since = batch->time[i] - PMU_MIN(start, batch->time[i]);
        uint64_t end = PMU_MIN(since, filter->time.to);
        batch->period[i] = end - PMU_MAX(start_of_wait(batch, i, since), filter->time.from);
        batch->time[i] = start + end;
    }
}

static struct pmu_error *select_samples(struct filter *filter, const struct pmu_run *run,
                                        const struct pmu_batch *batch, bool *keep)
{
    struct filter_run *state = &filter->run;
    uint64_t start = 0;
    pmu_run_fact_u64(run, PMU_FACT_START_TIME, &start);
    for (size_t i = 0; i < batch->count; i++) {
        pmu_id event = batch->event[i];
        if (!passes(filter, run, &state->events, event_passes, event))
            continue;
        keep[i] = passes(filter, run, &state->threads, thread_passes, batch->thread[i]);
        keep[i] &= passes(filter, run, &state->locations, location_passes, batch->location[i]);
        if (filters_by(filter, PMU_BY_CPU)) {
            if (!pmu_event_has(&run->catalog, event, PMU_FIELD_CPU))
                return lacks(run, event, "--cpu", "CPU");
            keep[i] &= pmu_condition_holds_number(by(filter, PMU_BY_CPU), batch->cpu[i]);
        }
        if (filter->time.is_set) {
            if (!pmu_event_has(&run->catalog, event, PMU_FIELD_TIME))
                return lacks(run, event, "--time", "time");
            uint64_t since = batch->time[i] - PMU_MIN(start, batch->time[i]);
            bool is_within = filter->time.from <= since && since < filter->time.to;
            if (pmu_is_wait(batch, i)) {
                is_within =
                    filter->time.from < since && start_of_wait(batch, i, since) < filter->time.to;
                state->has_timed_waits = true;
            }
            filter->has_rows_in_time |= is_within;
            keep[i] &= is_within;
        }
    }
    return NULL;
}

// The sum does not depend on the order of the samples, or on how they are batched.
static void add_to_checksum(struct filter_run *state, const struct pmu_batch *batch)
{
    state->samples += batch->count;
    for (size_t i = 0; i < batch->count; i++)
        state->checksum += batch->period[i];
    for (size_t i = 0; pmu_batch_has(batch, PMU_FIELD_TIME) && i < batch->count; i++)
        state->checksum += batch->time[i];
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct filter *filter = filter_of(sink);
    PMU_TRY(decide_on_run(filter, run));
    if (filter->time.is_set)
        add_to_checksum(&filter->run, batch);
    if (filter->run.verdict == DROP) {
        filter->run.samples_dropped += pmu_batch_samples(batch);
        return NULL;
    }
    filter->run.has_samples = true;
    if (!filter->picks_rows && !filter->run.has_sample_conditions)
        return pmu_send_samples(sink->next, run, batch);
    if (!filter->picks_rows && sink->wants & PMU_WANT_COPY) {
        PMU_TRY(pmu_batch_complete(batch, &run->catalog, PMU_ALL_FIELDS, &filter->whole));
        batch = &filter->whole;
    }
    PMU_AUTO_FREE bool *keep = pmu_alloc(batch->count, sizeof(*keep));
    PMU_TRY(select_samples(filter, run, batch, keep));
    PMU_TRY(select_by_values(filter, run, batch, keep));
    if (!memchr(keep, false, batch->count) && !filter->run.has_timed_waits)
        return pmu_send_samples(sink->next, run, batch);
    pmu_batch_reset(&filter->kept, 0);
    pmu_batch_append(&filter->kept, batch, keep);
    if (filter->run.has_timed_waits)
        cut_waits(filter, run, &filter->kept);
    filter->run.samples_dropped += pmu_batch_samples(batch) - pmu_batch_samples(&filter->kept);
    return pmu_send_samples(sink->next, run, &filter->kept);
}

// An interval belongs to the window if it ends there.
static bool interval_passes(struct filter *filter, const struct pmu_count *count)
{
    struct filter_run *state = &filter->run;
    if (count->time > filter->time.to)
        return false;
    bool is_within = count->time > filter->time.from;
    uint64_t *last = is_within ? &state->last_interval_within : &state->last_interval_before;
    *last = PMU_MAX(*last, count->time);
    filter->has_rows_in_time |= is_within;
    return is_within;
}

// perf stat --per-thread names a place COMM-TID.
static bool place_passes(struct filter *filter, const char *place)
{
    const char *dash = strrchr(place, '-');
    PMU_AUTO_FREE char *comm = dash ? pmu_span_copy(pmu_span(place, (size_t)(dash - place))) : NULL;
    bool passes = pmu_condition_holds(by(filter, PMU_BY_COMM), comm);
    passes &= pmu_condition_holds(by(filter, PMU_BY_TID), dash ? dash + 1 : NULL);
    return passes;
}

static bool count_passes(struct filter *filter, const struct pmu_run *run,
                         const struct pmu_count *count)
{
    bool keep = passes(filter, run, &filter->run.events, event_passes, count->event);
    keep &= pmu_condition_holds_number(by(filter, PMU_BY_CPU), count->cpu);
    keep &= place_passes(filter, pmu_text(&run->catalog, count->place));
    keep &= !filter->time.is_set || !(count->parts & PMU_COUNT_HAS_TIME) ||
            interval_passes(filter, count);
    return keep && !filters_by(filter, PMU_BY_PID) && !filters_by(filter, PMU_BY_MODULE) &&
           !filters_by(filter, PMU_BY_SYMBOL) && !filter->run.has_sample_conditions;
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    struct filter *filter = filter_of(sink);
    PMU_TRY(decide_on_run(filter, run));
    PMU_AUTO_VEC(struct pmu_count) kept = {0};
    filter->run.counts += count;
    for (size_t i = 0; i < count; i++) {
        filter->run.checksum += (uint64_t)counts[i].value.digits + counts[i].time;
        if (counts[i].parts & PMU_COUNT_HAS_TIME)
            filter->run.last_interval = PMU_MAX(filter->run.last_interval, counts[i].time);
        if (filter->run.verdict != KEEP || !count_passes(filter, run, &counts[i]))
            filter->run.counts_dropped++;
        else if (filter->time.is_set && !(counts[i].parts & PMU_COUNT_HAS_TIME))
            pmu_vec_push(&filter->run.totals, counts[i]);
        else
            pmu_vec_push(&kept, counts[i]);
    }
    return pmu_send_counts(sink->next, run, kept.at, kept.count);
}

static struct pmu_error *take_records(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_record *records, size_t count)
{
    struct filter *filter = filter_of(sink);
    PMU_TRY(decide_on_run(filter, run));
    return filter->run.verdict == KEEP ? pmu_send_records(sink->next, run, records, count) : NULL;
}

// A table or an aggregate has runs of its own, so its carrier stays.
static struct pmu_error *keep_carrier(struct filter *filter, struct pmu_run *run)
{
    if (filter->time.is_set)
        return pmu_fail("--time cannot apply to a table; filter where it is made");
    return filter->run.verdict == KEEP ? NULL : keep_run(filter, run);
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    PMU_TRY(keep_carrier(filter_of(sink), run));
    PMU_AUTO_TABLE kept = {0};
    PMU_TRY(pmu_filter_table(&filter_of(sink)->conditions, run, table, &kept));
    return pmu_send_table(sink->next, run, &kept);
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    PMU_TRY(keep_carrier(filter_of(sink), run));
    PMU_AUTO_AGGREGATE kept = {0};
    pmu_aggregate_init(&kept);
    PMU_TRY(pmu_filter_aggregate(&filter_of(sink)->conditions, aggregate, &kept));
    return pmu_send_aggregate(sink->next, run, &kept);
}

static bool window_holds_run(const struct filter *filter, const struct pmu_run *run)
{
    double start = 0, elapsed = 0;
    pmu_run_fact_real(run, PMU_FACT_WINDOW_START, &start);
    return (double)filter->time.from / 1e9 <= start &&
           (filter->time.to == UINT64_MAX || (pmu_run_fact_real(run, PMU_FACT_ELAPSED, &elapsed) &&
                                              start + elapsed <= (double)filter->time.to / 1e9));
}

// A count of a whole run cannot be cut.
static struct pmu_error *send_totals(struct filter *filter, struct pmu_run *run)
{
    struct filter_run *state = &filter->run;
    if (!state->totals.count)
        return NULL;
    if (window_holds_run(filter, run)) {
        filter->has_rows_in_time = true;
        return pmu_send_counts(filter->sink.next, run, state->totals.at, state->totals.count);
    }
    state->counts_dropped += state->totals.count;
    filter->cuts_totals |= !state->has_samples && !state->last_interval;
    return NULL;
}

// Makes the run's times those of the window, so that rates stay right.
static void shorten_run(const struct filter *filter, struct pmu_run *run)
{
    for (const struct pmu_usage_fact *fact = pmu_usage_facts; fact->key; fact++)
        if (pmu_run_fact(run, fact->key))
            pmu_run_set_fact(run, fact->key, "%s", "");
    double from = (double)filter->time.from / 1e9, to = (double)filter->time.to / 1e9, elapsed;
    double earlier_cut = 0;
    pmu_run_fact_real(run, PMU_FACT_WINDOW_START, &earlier_cut);
    bool is_timed = pmu_run_fact_real(run, PMU_FACT_ELAPSED, &elapsed);
    const struct filter_run *state = &filter->run;
    if (state->last_interval_within || (state->last_interval && !state->has_samples)) {
        from = (double)state->last_interval_before / 1e9;
        to = (double)state->last_interval_within / 1e9;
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

static struct pmu_slice slice_of(const struct filter *filter, const struct pmu_run *run)
{
    double elapsed = 0;
    uint64_t start = 0, hash = filter->run.samples + filter->run.counts;
    pmu_run_fact_real(run, PMU_FACT_ELAPSED, &elapsed);
    pmu_run_fact_u64(run, PMU_FACT_START_TIME, &start);
    hash = pmu_hash_mix(pmu_hash_mix(hash, filter->run.checksum), start);
    hash = pmu_hash_mix(hash, pmu_hash_row(&elapsed, sizeof(elapsed)));
    hash = pmu_hash_mix(hash, pmu_run_loss(run, PMU_LOSS_LOST));
    hash = pmu_hash_mix(hash, pmu_run_loss(run, PMU_LOSS_THROTTLED));
    return (struct pmu_slice){hash, filter->time.from, filter->time.to};
}

// Intervals of counts are never cut, so their slices adjoin even if an empty one is left out.
static void mark_slice(const struct filter *filter, struct pmu_run *run)
{
    const struct filter_run *state = &filter->run;
    struct pmu_slice slice = slice_of(filter, run);
    pmu_mark_whole_run_losses(run, slice, state->samples, state->counts);
    if (state->last_interval && !state->has_samples) {
        slice.from = state->last_interval_before < state->last_interval
                         ? state->last_interval_before
                         : UINT64_MAX;
        if (slice.to < state->last_interval)
            slice.to = PMU_MAX(slice.from, state->last_interval_within);
        else
            slice.to = UINT64_MAX;
    }
    pmu_mark_slice(run, slice);
}

static void remember_tags(struct filter *filter, const struct pmu_run *run)
{
    pmu_each (remark, &run->catalog.remarks) {
        const char *key = pmu_text(&run->catalog, remark->key);
        if (remark->kind == PMU_REMARK_TAG && !pmu_list_has(&filter->dropped_tags, key))
            pmu_list_add(&filter->dropped_tags, pmu_span_of(key));
    }
}

static void account_for_dropped_run(struct filter *filter, const struct pmu_run *run)
{
    uint64_t samples = filter->run.samples_dropped;
    struct pmu_slice slice = slice_of(filter, run);
    pmu_notes_add(filter->notes, PMU_RUNS_FILTERED_NOTE, 1);
    if (samples)
        pmu_notes_add(filter->notes, PMU_LOSS_FILTERED, samples);
    if (filter->time.is_set)
        pmu_note_whole_run(filter->notes, slice, PMU_LOSS_FILTERED, samples);
    if (filter->time.is_set || pmu_slice_of_run(run, &slice))
        pmu_note_whole_run(filter->notes, slice, PMU_RUNS_FILTERED_NOTE, 1);
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct filter *filter = filter_of(sink);
    PMU_TRY(decide_on_run(filter, run));
    if (filter->run.verdict == DROP) {
        remember_tags(filter, run);
        account_for_dropped_run(filter, run);
        return NULL;
    }
    if (filter->time.is_set)
        mark_slice(filter, run);
    for (pmu_id id = 1; id < run->catalog.events.count; id++)
        if (!pmu_run_lacks_event(run, id) && !event_passes(filter, run, id))
            pmu_run_leave_out_event(run, id);
    PMU_TRY(send_totals(filter, run));
    pmu_run_add_loss(run, PMU_LOSS_FILTERED, 0, filter->run.samples_dropped);
    pmu_run_add_loss(run, PMU_LOSS_COUNTS_FILTERED, 0, filter->run.counts_dropped);
    if (filter->time.is_set && !window_holds_run(filter, run))
        shorten_run(filter, run);
    return pmu_send_end(sink->next, run);
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct filter *filter = filter_of(sink);
    PMU_TRY(pmu_conditions_review(&filter->conditions, filter->notes));
    if (filter->cuts_totals)
        pmu_notes_warn(filter->notes, "counts of whole runs are left out where --time does not "
                                      "hold all of the run; count with -I");
    else if (filter->time.is_set && !filter->has_rows_in_time)
        pmu_notes_warn(filter->notes, "nothing in the input lies within --time");
    if (filter->runs_kept == 0) {
        // An empty run, so that what follows in a pipeline gets an answer and not a cut stream.
        PMU_AUTO_RUN *run = pmu_run_create();
        pmu_run_set_fact(run, PMU_FACT_PLACEHOLDER, "1");
        pmu_run_warn(run, "--where left no run");
        // The input's tags stay keys, though no value of them is left.
        pmu_each (key, &filter->dropped_tags)
            pmu_run_set_tag(run, *key, "");
        PMU_TRY(pmu_send_begin(sink->next, run));
        PMU_TRY(pmu_send_end(sink->next, run));
    }
    return pmu_send_finish(sink->next);
}

static void destroy(struct pmu_sink *sink)
{
    struct filter *filter = filter_of(sink);
    pmu_conditions_deinit(&filter->conditions);
    filter_run_reset(&filter->run);
    pmu_batch_deinit(&filter->kept);
    pmu_batch_deinit(&filter->whole);
    pmu_list_deinit(&filter->dropped_tags);
    free(filter);
}

struct pmu_error *pmu_filter_create(const struct pmu_filter *options, struct pmu_notes *notes,
                                    struct pmu_sink *next, struct pmu_sink **stage)
{
    static const struct pmu_sink_ops ops = {begin,        take_samples, take_counts,
                                            take_records, take_table,   take_aggregate,
                                            end,          finish,       destroy};
    struct filter *filter = PMU_NEW(struct filter);
    *filter = (struct filter){{&ops, next, next->wants}, .time = options->time, .notes = notes};
    struct pmu_error *error = pmu_conditions_init(&filter->conditions, options);
    if (error) {
        destroy(&filter->sink);
        return error;
    }
    filter->picks_rows = pmu_filter_picks_rows(options);
    if (filter->picks_rows && next->wants & PMU_WANT_COPY)
        filter->sink.wants = pmu_wants_decoded(next->wants);
    if (filters_by(filter, PMU_BY_PID) || filters_by(filter, PMU_BY_TID))
        filter->sink.wants |= PMU_FIELD(THREAD);
    filter->sink.wants |= (options->time.is_set ? PMU_FIELD(TIME) | PMU_FIELD(FLAGS) : 0) |
                          (filters_by(filter, PMU_BY_CPU) ? PMU_FIELD(CPU) : 0) |
                          (filters_by(filter, PMU_BY_SYMBOL) ? PMU_WANT_NAMES : 0);
    if (pmu_filter_names_tag(options, PMU_THREAD_STATE_KEY)) // which totals have lost
        filter->sink.wants |= PMU_FIELD(FLAGS) | PMU_FIELD(THREAD);
    if (filter->conditions.count > PMU_BY_TAG)
        filter->sink.wants |= PMU_FIELD(RAW);
    *stage = &filter->sink;
    return NULL;
}
