#include "libtrace/stages/filter.h"

#include <xxhash.h>

#include "libtrace/model/names.h"
#include "libtrace/model/waits.h"
#include "libtrace/stages/filter_table.h"
#include "libtrace/stages/time_window.h"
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
    bool is_carrier;
    verdict_vec events, threads, locations;
    uint32_t hash_of_values;            // of each --where that is on its samples, and not on a tag
    uint64_t samples, counts, checksum; // of all that came
    uint64_t samples_dropped, counts_dropped;
    struct pmu_window_cut time;
    PMU_VEC(struct pmu_count) totals; // of the whole run, until its length is known
};

struct filter {
    struct pmu_sink sink;
    struct pmu_conditions conditions;
    struct pmu_time_window time;
    struct pmu_notes *notes;
    struct pmu_slice cut; // what it leaves of any run
    bool picks_rows;      // and not only whole runs
    bool is_last, has_rows_in_time;
    bool cuts_totals; // the window is only part of a run that has nothing but totals
    uint64_t runs_kept;
    struct pmu_strings dropped_tags; // the keys of the runs that were dropped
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

// ---- Runs ----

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
            filter->run.hash_of_values += condition->hash;
        else
            holds &= pmu_condition_holds(condition, pmu_run_tag(run, condition->key));
        condition->was_asked |= is_on_samples(condition, run);
    }
    filter->run.verdict = DROP;
    return holds ? keep_run(filter, run) : NULL;
}

static struct pmu_error *begin(struct pmu_sink *sink, struct pmu_run *run)
{
    (void)run;
    filter_run_reset(&filter_of(sink)->run);
    filter_of(sink)->run.time.window = filter_of(sink)->time;
    return NULL;
}

// ---- Samples ----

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

static struct pmu_error *select_samples(struct filter *filter, const struct pmu_run *run,
                                        const struct pmu_batch *batch, bool *keep)
{
    struct filter_run *state = &filter->run;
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
        if (filter->time.is_set && !pmu_event_has(&run->catalog, event, PMU_FIELD_TIME))
            return lacks(run, event, "--time", "time");
    }
    if (filter->time.is_set)
        pmu_window_select(&state->time, run, batch, keep);
    return NULL;
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct filter *filter = filter_of(sink);
    struct filter_run *state = &filter->run;
    PMU_TRY(decide_on_run(filter, run));
    if (!filter->picks_rows && state->hash_of_values && sink->wants & PMU_WANT_COPY) {
        PMU_TRY(pmu_batch_complete(batch, &run->catalog, PMU_ALL_FIELDS, &filter->whole));
        batch = &filter->whole;
    }
    uint64_t samples = pmu_batch_samples(batch);
    bool picks_rows = filter->picks_rows || state->hash_of_values;
    state->samples += samples;
    for (size_t row = 0; picks_rows && row < batch->count; row++)
        state->checksum += batch->period[row];
    if (state->verdict == DROP)
        return NULL;
    if (!picks_rows)
        return pmu_send_samples(sink->next, run, batch);
    PMU_AUTO_FREE bool *keep = pmu_alloc(batch->count, sizeof(*keep));
    PMU_TRY(select_samples(filter, run, batch, keep));
    PMU_TRY(select_by_values(filter, run, batch, keep));
    if (!memchr(keep, false, batch->count) && !state->time.has_waits)
        return pmu_send_samples(sink->next, run, batch);
    pmu_batch_reset(&filter->kept, 0);
    pmu_batch_append(&filter->kept, batch, keep);
    if (state->time.has_waits)
        pmu_window_cut_waits(&state->time, run, &filter->kept);
    state->samples_dropped += samples - pmu_batch_samples(&filter->kept);
    return pmu_send_samples(sink->next, run, &filter->kept);
}

// ---- Counts and the rest ----

// The keys give a count the same values here as in a report.
static bool count_passes(struct filter *filter, const struct pmu_run *run,
                         const struct pmu_count *count)
{
    bool keep = passes(filter, run, &filter->run.events, event_passes, count->event);
    for (enum pmu_filter_key kind = PMU_BY_COMM; kind < PMU_BY_TAG; kind++) {
        if (!filters_by(filter, kind))
            continue;
        struct pmu_key key = pmu_key_named(by(filter, kind)->key);
        struct pmu_key_output value = {0};
        if (key.of_count)
            key.of_count(&value, run, count);
        keep &= pmu_condition_holds(by(filter, kind),
                                    value.text.count ? pmu_buffer_text(&value.text) : NULL);
        pmu_buffer_deinit(&value.text);
    }
    if (filter->time.is_set && count->parts & PMU_COUNT_HAS_TIME)
        keep &= pmu_window_holds_interval(&filter->run.time, count->time);
    return keep && !filter->run.hash_of_values;
}

// A plain sum would be the same for two runs whose counts differ in opposite ways.
static uint64_t hash_count(const struct pmu_run *run, const struct pmu_count *count)
{
    const char *event = pmu_text(&run->catalog, run->catalog.events.at[count->event].name);
    return XXH64(event, strlen(event), (uint64_t)count->value.digits + count->time);
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    struct filter *filter = filter_of(sink);
    PMU_TRY(decide_on_run(filter, run));
    PMU_AUTO_VEC(struct pmu_count) kept = {0};
    filter->run.counts += count;
    for (size_t i = 0; i < count; i++) {
        filter->run.checksum += hash_count(run, &counts[i]);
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
    filter->run.is_carrier = true;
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
    PMU_AUTO_SUBSET subset = pmu_subset_of(aggregate);
    PMU_TRY(pmu_filter_aggregate(&filter_of(sink)->conditions, aggregate, true, &subset, &kept));
    pmu_note_dropped_rows(&kept.notes, &subset, aggregate->rows.count - kept.rows.count);
    return pmu_send_aggregate(sink->next, run, &kept);
}

// ---- The end of a run ----

// What the filter leaves of the run at hand. False if it takes or drops that whole.
static bool find_slice(const struct filter *filter, const struct pmu_run *run,
                       struct pmu_slice *slice)
{
    // The hash must not depend on which fields are read. The start time does, except in text.
    bool is_text = strcmp(pmu_run_fact(run, PMU_FACT_SOURCE) ?: "", "script") == 0;
    double time = 0;
    pmu_run_fact_real(run, is_text ? PMU_FACT_START_TIME : PMU_FACT_ELAPSED, &time);
    const char *earlier = pmu_run_fact(run, PMU_FACT_SLICE) ?: "";
    const struct filter_run *state = &filter->run;
    const uint64_t totals[] = {state->samples, state->counts, state->checksum,
                               pmu_run_loss(run, PMU_LOSS_LOST),
                               pmu_run_loss(run, PMU_LOSS_THROTTLED)};
    *slice = filter->cut;
    slice->run = XXH64(totals, sizeof(totals),
                       XXH64(earlier, strlen(earlier), pmu_hash_row(&time, sizeof(time))));
    slice->rows += state->hash_of_values;
    return !state->is_carrier && (filter->time.is_set || slice->rows || slice->events);
}

// What is filtered out is the whole run less what is kept, so it too repeats the whole run.
static void mark_slice(const struct filter *filter, struct pmu_run *run, struct pmu_slice slice)
{
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes repeated = {0};
    pmu_each (loss, &run->catalog.losses)
        pmu_note_whole_run(&repeated, slice, pmu_text(&run->catalog, loss->reason), loss->amount);
    pmu_note_whole_run(&repeated, slice, PMU_LOSS_FILTERED, filter->run.samples);
    pmu_note_whole_run(&repeated, slice, PMU_LOSS_COUNTS_FILTERED, filter->run.counts);
    pmu_each (note, &repeated)
        pmu_run_add_loss(run, note->key, 0, note->total);
    pmu_window_fit_slice(&filter->run.time, &slice);
    PMU_AUTO_FREE char *text = pmu_cut_slice(pmu_run_fact(run, PMU_FACT_SLICE), slice);
    pmu_run_set_fact(run, PMU_FACT_SLICE, "%s", text);
}

// A count of a whole run cannot be cut.
static struct pmu_error *apply_window(struct filter *filter, struct pmu_run *run)
{
    struct filter_run *state = &filter->run;
    filter->has_rows_in_time |= state->time.has_rows;
    if (pmu_window_holds_run(&state->time, run)) {
        filter->has_rows_in_time |= state->totals.count > 0;
        return pmu_send_counts(filter->sink.next, run, state->totals.at, state->totals.count);
    }
    state->counts_dropped += state->totals.count;
    filter->cuts_totals |= state->totals.count && !state->samples && !state->time.last_interval;
    pmu_window_shorten_run(&state->time, run);
    return NULL;
}

static void account_for_dropped_run(struct filter *filter, const struct pmu_run *run)
{
    pmu_each (remark, &run->catalog.remarks)
        if (remark->kind == PMU_REMARK_TAG)
            pmu_strings_intern(&filter->dropped_tags,
                               pmu_strings_get(&run->catalog.strings, remark->key));
    pmu_notes_add(filter->notes, PMU_RUNS_FILTERED_NOTE, 1);
    if (filter->run.samples)
        pmu_notes_add(filter->notes, PMU_LOSS_FILTERED, filter->run.samples);
    struct pmu_slice slice;
    bool is_cut = find_slice(filter, run, &slice);
    if (is_cut)
        pmu_note_whole_run(filter->notes, slice, PMU_LOSS_FILTERED, filter->run.samples);
    const char *earlier = pmu_run_fact(run, PMU_FACT_SLICE);
    PMU_AUTO_FREE char *text = pmu_cut_slice(earlier, slice);
    if ((is_cut || earlier) && pmu_parse_slice(text, &slice))
        pmu_note_whole_run(filter->notes, slice, PMU_RUNS_FILTERED_NOTE, 1);
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct filter *filter = filter_of(sink);
    PMU_TRY(decide_on_run(filter, run));
    if (filter->run.verdict == DROP) {
        account_for_dropped_run(filter, run);
        return NULL;
    }
    struct pmu_slice slice;
    if ((!filter->is_last || pmu_run_fact(run, PMU_FACT_SLICE)) && find_slice(filter, run, &slice))
        mark_slice(filter, run, slice);
    for (pmu_id id = 1; id < run->catalog.events.count; id++)
        if (!pmu_run_lacks_event(run, id) && !event_passes(filter, run, id))
            pmu_run_leave_out_event(run, id);
    if (filter->time.is_set)
        PMU_TRY(apply_window(filter, run));
    pmu_run_add_loss(run, PMU_LOSS_FILTERED, 0, filter->run.samples_dropped);
    pmu_run_add_loss(run, PMU_LOSS_COUNTS_FILTERED, 0, filter->run.counts_dropped);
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
        pmu_notes_warn(filter->notes, PMU_NO_MATCH_WARNING "lies within --time");
    if (filter->runs_kept == 0) {
        // An empty run, so that what follows in a pipeline gets an answer and not a cut stream.
        PMU_AUTO_RUN *run = pmu_run_create();
        pmu_run_set_fact(run, PMU_FACT_PLACEHOLDER, "1");
        pmu_run_warn(run, PMU_NO_RUN_WARNING);
        // The input's tags stay keys, though no value of them is left.
        for (size_t id = 1; id < filter->dropped_tags.count; id++)
            pmu_run_set_tag(run, filter->dropped_tags.at[id].at, "");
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
    pmu_strings_deinit(&filter->dropped_tags);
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
    filter->cut = (struct pmu_slice){0, 0, UINT64_MAX, pmu_hash_chain_filters(options),
                                     by(filter, PMU_BY_EVENT)->hash};
    for (enum pmu_filter_key kind = PMU_BY_COMM; kind < PMU_BY_TAG; kind++)
        filter->cut.rows += by(filter, kind)->hash;
    if (options->time.is_set) {
        filter->cut.from = options->time.from;
        filter->cut.to = options->time.to;
    }
    filter->is_last = options->is_last;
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
