#include "libtrace/aggregate/from_samples.h"

#include "libtrace/aggregate/context_tuples.h"
#include "libtrace/aggregate/data_source.h"
#include "libtrace/aggregate/from_chains.h"
#include "libtrace/model/waits.h"
#include "libtrace/tracepoints/fields.h"

enum {
    MOST_INTERVALS_OF_WAIT = 1000 * 1000
};

// The samples that are added together.
struct group {
    pmu_id event;
    pmu_tuple context; // the keys that are neither code nor tags
    pmu_tuple code;
};

struct sum {
    uint64_t samples, period;
};

struct pmu_sample_sums {
    struct pmu_aggregate *aggregate;
    struct pmu_run *run;
    struct pmu_error *error; // the first, which the finish returns
    struct pmu_code_tuples code;
    struct pmu_chain_sums tree; // if chains are kept
    struct pmu_context_tuples contexts;

    pmu_run_events events;
    PMU_SET(struct group) groups;
    PMU_VEC(struct sum) of_group;
    struct pmu_histograms histograms; // by group, with the latencies of any event in one series

    // In the batch at hand.
    pmu_u32_vec context_of_row, code_of_row, stretch_of_row, group_of_stretch;
    PMU_VEC(struct group) stretches; // of neighbouring rows in one group
    PMU_VEC(struct sum) sum_of_stretch;
};

static void recognize_fields(struct pmu_tuples *tuples, const struct pmu_run *run)
{
    for (size_t key = 0; key < tuples->keys.count; key++)
        if (tuples->keys.at[key].dimension == PMU_DIMENSION_TAG &&
            pmu_means_field(run, tuples->keys.at[key].name))
            pmu_tuples_set_dimension(tuples, key, PMU_DIMENSION_FIELD);
}

struct pmu_sample_sums *pmu_sample_sums_create(struct pmu_aggregate *aggregate, struct pmu_run *run)
{
    recognize_fields(&aggregate->tuples, run);
    struct pmu_sample_sums *sums = PMU_NEW(struct pmu_sample_sums);
    const char *source = pmu_run_fact(run, PMU_FACT_SOURCE);
    bool is_inlining_shown = aggregate->chains.keep_printed_inlining && source &&
                             strcmp(source, "script") == 0 &&
                             aggregate->tuples.dimensions & PMU_BIT(PMU_DIMENSION_FUNCTION);
    *sums = (struct pmu_sample_sums){aggregate, run,
                                     .code = {&aggregate->tuples, run, is_inlining_shown}};
    sums->tree.code = &sums->code;
    sums->contexts = (struct pmu_context_tuples){aggregate, run};
    return sums;
}

void pmu_sample_sums_destroy(struct pmu_sample_sums *sums)
{
    if (!sums)
        return;
    pmu_error_destroy(sums->error);
    pmu_chain_sums_deinit(&sums->tree);
    pmu_code_tuples_deinit(&sums->code);
    pmu_context_tuples_deinit(&sums->contexts);
    pmu_vec_deinit(&sums->events);
    pmu_set_deinit(&sums->groups);
    pmu_vec_deinit(&sums->stretches);
    pmu_vec_deinit(&sums->sum_of_stretch);
    pmu_vec_deinit(&sums->group_of_stretch);
    pmu_vec_deinit(&sums->of_group);
    pmu_histograms_deinit(&sums->histograms);
    pmu_vec_deinit(&sums->context_of_row);
    pmu_vec_deinit(&sums->code_of_row);
    pmu_vec_deinit(&sums->stretch_of_row);
    free(sums);
}

pmu_wants pmu_sample_sums_wants(const struct pmu_aggregate *aggregate)
{
    const struct pmu_tuples *tuples = &aggregate->tuples;
    pmu_wants wants = tuples->wants | PMU_FIELD(FLAGS) | PMU_FIELD(LATENCY) | PMU_WANT_TOTALS;
    pmu_each (key, &tuples->keys) {
        if (key->dimension == PMU_DIMENSION_THREAD && strcmp(key->name, "comm") != 0)
            wants |= PMU_FIELD(THREAD);
        // What seems a tag may turn out to be a field.
        if (!pmu_is_builtin_key(key->name) && key->name[0] != '#')
            wants |= PMU_FIELD(RAW);
    }
    return wants | (aggregate->chains.are_kept ? PMU_FIELD(CHAIN) | PMU_WANT_CALLERS : 0) |
           (pmu_tuples_have(tuples, PMU_DIMENSION_DATA_LINE) ? PMU_FIELD(DATA_SOURCE) : 0);
}

// ---- Samples into groups ----

// Neighbouring rows are often of one group, which is then looked up and added to once.
static void add_to_groups(struct pmu_sample_sums *sums, const struct pmu_batch *batch)
{
    pmu_vec_extend_to(&sums->stretches, batch->count + 1);
    pmu_vec_extend_to(&sums->sum_of_stretch, batch->count + 1);
    pmu_vec_extend_to(&sums->group_of_stretch, batch->count + 1);
    const uint32_t *contexts = sums->context_of_row.at, *code = sums->code_of_row.at;
    struct group *keys = sums->stretches.at, last = {.context = PMU_NOT_FOUND};
    struct sum *so_far = sums->sum_of_stretch.at, sum = {0}; // running sums, at each stretch's end
    uint32_t *stretch_of_row = sums->stretch_of_row.at, count = 0;
    for (size_t row = 0, rows = batch->count; row < rows; row++) {
        struct group key = {batch->event[row], contexts[row], code[row]};
        count +=
            ((key.event ^ last.event) | (key.context ^ last.context) | (key.code ^ last.code)) != 0;
        sum = (struct sum){sum.samples + pmu_row_samples(batch, row),
                           sum.period + batch->period[row]};
        stretch_of_row[row] = count - 1;
        keys[count - 1] = last = key;
        so_far[count] = sum;
    }
    pmu_set_intern_all(&sums->groups, keys, count, sums->group_of_stretch.at);
    pmu_vec_extend_to(&sums->of_group, sums->groups.count);
    for (size_t i = 0; i < count; i++) {
        struct sum *total = &sums->of_group.at[sums->group_of_stretch.at[i]];
        total->samples += so_far[i + 1].samples - so_far[i].samples;
        total->period += so_far[i + 1].period - so_far[i].period;
    }
}

static void count_value(struct pmu_sample_sums *sums, size_t row, enum pmu_histogram_series series,
                        uint64_t value)
{
    struct pmu_bin_key key = {sums->group_of_stretch.at[sums->stretch_of_row.at[row]], series,
                              value};
    pmu_histograms_add(&sums->histograms, key, 1);
}

static void count_answer(struct pmu_sample_sums *sums, size_t row, enum pmu_histogram_series series,
                         enum pmu_answer answer)
{
    if (answer != PMU_ANSWER_UNKNOWN)
        count_value(sums, row, series, answer == PMU_ANSWER_YES);
}

static void count_accesses(struct pmu_sample_sums *sums, const struct pmu_batch *batch)
{
    for (size_t row = 0; row < batch->count; row++) {
        uint64_t address =
            pmu_batch_has(batch, PMU_FIELD_DATA_ADDRESS) ? batch->data_address[row] : 0;
        uint64_t source = pmu_batch_has(batch, PMU_FIELD_DATA_SOURCE) ? batch->data_source[row] : 0;
        if (!address)
            continue;
        struct pmu_thread thread = {PMU_ABSENT, PMU_ABSENT};
        if (batch->thread[row])
            thread = sums->run->catalog.threads.at[batch->thread[row]];
        count_value(sums, row, PMU_HISTOGRAM_ACCESS,
                    pmu_access(thread.pid, thread.tid, address % PMU_CACHE_LINE_SIZE));
        if (source) {
            count_answer(sums, row, PMU_HISTOGRAM_STORE, pmu_access_is_store(source));
            count_answer(sums, row, PMU_HISTOGRAM_HIT_MODIFIED, pmu_access_hit_modified(source));
        }
    }
}

static struct pmu_error *join_fields(struct pmu_sample_sums *sums, const struct pmu_batch *batch,
                                     pmu_tuple *contexts)
{
    struct pmu_tuples *tuples = &sums->aggregate->tuples;
    PMU_AUTO(pmu_field_values_deinit) struct pmu_field_values values = {0};
    for (size_t key = 0; key < tuples->keys.count; key++) {
        const char *name = tuples->keys.at[key].name;
        if (tuples->keys.at[key].dimension != PMU_DIMENSION_FIELD)
            continue;
        const char *tag = pmu_run_tag(sums->run, name); // where another run had the field
        if (!tag)
            PMU_TRY(pmu_decode_field(sums->run, batch, name, &values));
        for (size_t row = 0; row < batch->count; row++) {
            struct pmu_span text = pmu_span_of(tag ? tag : pmu_field_value(&values, row));
            contexts[row] =
                pmu_tuple_with(tuples, contexts[row], key, pmu_value_of_text(tuples, text));
        }
    }
    return NULL;
}

static void add_batch(struct pmu_sample_sums *sums, const struct pmu_batch *batch)
{
    pmu_vec_extend_to(&sums->context_of_row, batch->count);
    pmu_vec_extend_to(&sums->code_of_row, batch->count);
    pmu_vec_extend_to(&sums->stretch_of_row, batch->count);
    pmu_run_events_count(&sums->events, sums->run, batch);

    pmu_tuples_of_contexts(&sums->contexts, batch, sums->context_of_row.at);
    if (!sums->error)
        sums->error = join_fields(sums, batch, sums->context_of_row.at);
    if (sums->aggregate->chains.are_kept ||
        sums->aggregate->tuples.dimensions & PMU_CODE_DIMENSIONS)
        pmu_tuples_of_locations(&sums->code, batch, sums->code_of_row.at);
    if (sums->aggregate->chains.are_kept)
        pmu_chain_sums_add(&sums->tree, batch, sums->context_of_row.at, sums->code_of_row.at);
    if (sums->aggregate->chains.omit_rows)
        return;
    add_to_groups(sums, batch);

    for (size_t row = 0; pmu_batch_has(batch, PMU_FIELD_LATENCY) && row < batch->count; row++) {
        if (batch->latency[row])
            count_value(sums, row, PMU_HISTOGRAM_LATENCY, batch->latency[row]);
    }
    if (pmu_tuples_have(&sums->aggregate->tuples, PMU_DIMENSION_DATA_LINE))
        count_accesses(sums, batch);
}

// Cuts each wait down to its part in the last interval that it touches, and puts what came before
// that in `earlier`. Here a wait's time is that of its last nanosecond.
static void cut_waits(struct pmu_sample_sums *sums, struct pmu_batch *batch,
                      struct pmu_batch *earlier)
{
    PMU_AUTO_FREE bool *is_cut = pmu_alloc(batch->count, sizeof(*is_cut));
    PMU_AUTO_VEC(uint64_t) parts = {0};
    for (size_t row = 0; row < batch->count; row++) {
        uint64_t interval = pmu_interval_of_time(&sums->contexts, batch->time[row]);
        uint64_t part = batch->time[row] - (sums->contexts.start_time + interval) + 1;
        is_cut[row] = pmu_is_wait(batch, row) && interval && part < batch->period[row];
        if (is_cut[row])
            pmu_vec_push(&parts, part);
    }
    pmu_batch_reset(earlier, 0);
    pmu_batch_append(earlier, batch, is_cut);
    pmu_vec_extend_to(&earlier->samples, earlier->count);
    for (size_t row = 0, i = 0; i < parts.count; row++) {
        if (!is_cut[row])
            continue;
        batch->period[row] = parts.at[i];
        earlier->period[i] -= parts.at[i];
        earlier->time[i] -= parts.at[i];
        earlier->samples.at[i++] = 0; // a wait is one sample, in the interval in which it ends
    }
}

// A wait gives each interval the time that it spent there.
static void add_by_interval(struct pmu_sample_sums *sums, const struct pmu_batch *batch)
{
    struct pmu_batch parts[2] = {0};
    pmu_batch_append(&parts[0], batch, NULL);
    for (size_t row = 0; row < batch->count; row++)
        parts[0].time[row] -= pmu_is_wait(batch, row) && batch->time[row];
    for (size_t step = 0; parts[step % 2].count && !sums->error; step++) {
        cut_waits(sums, &parts[step % 2], &parts[(step + 1) % 2]);
        add_batch(sums, &parts[step % 2]);
        if (step == MOST_INTERVALS_OF_WAIT && !sums->error)
            sums->error = pmu_fail("a wait lasts more than %d intervals; use a longer --interval",
                                   MOST_INTERVALS_OF_WAIT);
    }
    pmu_batch_deinit(&parts[0]);
    pmu_batch_deinit(&parts[1]);
}

void pmu_sample_sums_add(struct pmu_sample_sums *sums, const struct pmu_batch *batch)
{
    bool has_waits = false;
    if (pmu_tuples_have(&sums->aggregate->tuples, PMU_DIMENSION_TIME) &&
        pmu_batch_has(batch, PMU_FIELD_TIME))
        for (size_t row = 0; row < batch->count; row++)
            has_waits |= pmu_is_wait(batch, row);
    (has_waits ? add_by_interval : add_batch)(sums, batch);
}

// ---- Groups into the aggregate ----

// Every event of the run was being sampled, so a row has a true 0 for those that it lacks.
static void finish_costs(const struct pmu_sample_sums *sums, const pmu_tuple *row_of_group)
{
    struct pmu_costs *costs = &sums->aggregate->own;
    size_t sampled_events = 0;
    pmu_each (event, &sums->events)
        sampled_events += event->cost.is_known;
    PMU_AUTO(pmu_map_deinit) struct pmu_map rows = {0};
    for (size_t i = 0; i < sums->groups.count; i++) {
        struct sum sum = sums->of_group.at[i];
        uint32_t event = sums->events.at[sums->groups.at[i].event].number;
        pmu_cost_add(pmu_cost_at(costs, event, row_of_group[i]),
                     (struct pmu_cost){sum.samples, sum.period, true});
        if (sampled_events > 1)
            pmu_map_slot(&rows, row_of_group[i]);
    }
    pmu_each (event, &sums->events) {
        for (size_t i = 0; event->cost.is_known && i < rows.keys.count; i++)
            pmu_cost_at(costs, event->number, rows.keys.at[i])->is_known = true;
    }
}

static void finish_histograms(const struct pmu_sample_sums *sums, const pmu_tuple *row_of_group)
{
    for (size_t bin = 0; bin < sums->histograms.keys.count; bin++) {
        struct pmu_bin_key key = sums->histograms.keys.at[bin];
        if (key.series == PMU_HISTOGRAM_LATENCY)
            key.series += sums->events.at[sums->groups.at[key.item].event].number;
        key.item = row_of_group[key.item];
        pmu_histograms_add(&sums->aggregate->histograms, key, sums->histograms.counts.at[bin]);
    }
}

static const char *how_to_record(enum pmu_field field)
{
    switch (field) {
    case PMU_FIELD_CPU:
        return "-a, or perf record --sample-cpu";
    case PMU_FIELD_TIME:
        return "perf record -T";
    default:
        return "-d";
    }
}

static void warn_of_absent_fields(const struct pmu_sample_sums *sums, pmu_id id)
{
    struct pmu_aggregate *aggregate = sums->aggregate;
    const struct pmu_event *event = &sums->run->catalog.events.at[id];
    const char *name = pmu_text(&sums->run->catalog, event->name);
    for (size_t i = 0; i < aggregate->tuples.keys.count; i++) {
        const struct pmu_key *key = &aggregate->tuples.keys.at[i];
        pmu_fields absent = key->wants & PMU_ALL_FIELDS & ~PMU_CORE_FIELDS & ~event->fields;
        if (absent)
            pmu_notes_warn(&aggregate->notes, "samples of %s have no %s; record with %s", name,
                           key->name, how_to_record(pmu_next_field(absent, 0)));
    }
}

struct pmu_error *pmu_sample_sums_finish(struct pmu_sample_sums *sums, pmu_tuple tags)
{
    struct pmu_aggregate *aggregate = sums->aggregate;
    PMU_TRY(PMU_TAKE(sums->error));
    if (sums->events.count && pmu_tuples_have(&aggregate->tuples, PMU_DIMENSION_OTHER))
        return pmu_misuse("samples have no key 'place'; use cpu, core, socket or tid");
    PMU_TRY(pmu_event_totals_add_run(&aggregate->events, sums->run, &sums->events));
    pmu_chain_sums_finish(&sums->tree, &sums->events, tags, aggregate);
    PMU_AUTO_FREE pmu_tuple *row_of_group = pmu_alloc(sums->groups.count, sizeof(pmu_tuple));
    for (size_t i = 0; i < sums->groups.count; i++) {
        struct group group = sums->groups.at[i];
        pmu_tuple context = pmu_tuples_join(&aggregate->tuples, tags, group.context);
        row_of_group[i] = pmu_tuples_join(&aggregate->tuples, context, group.code);
        pmu_aggregate_add_row(aggregate, row_of_group[i]);
    }
    finish_costs(sums, row_of_group);
    finish_histograms(sums, row_of_group);
    pmu_add_line_texts(&sums->code, tags, sums->tree.has_inliners, &aggregate->line_texts);
    for (pmu_id id = 0; id < sums->events.count; id++) {
        if (sums->events.at[id].cost.samples)
            warn_of_absent_fields(sums, id);
    }
    aggregate->sampled_runs += sums->context_of_row.count > 0;
    return NULL;
}
