#include "libtrace/analysis/profile/adder.h"

#include "libtrace/analysis/profile/data_source.h"
#include "libtrace/analysis/profile/run_tree.h"

enum {
    RECENTS_PER_GROUP = 2,
    MOST_RECENTS = 64 * 1024,
};

// The samples that are added together.
struct group {
    pmu_id event;
    pmu_label context; // the keys that are neither places nor tags
    pmu_label place;
};

struct sums {
    uint64_t samples, period;
};

// A group that was added to lately. In their cache, those of one context lie in order of place,
// which is that of first use and so keeps the hot ones together.
struct recent {
    struct group key;
    uint32_t group; // plus one
};

struct pmu_adder {
    struct pmu_totals *totals;
    const struct pmu_run *run;
    struct pmu_places places;
    struct pmu_run_tree tree;                       // if chains are kept
    pmu_u32_vec label_of_thread;                    // plus one; 0 until known
    struct pmu_map label_of_value[PMU_FACET_LIMIT]; // likewise
    uint64_t start_time;
    bool has_start_time;

    pmu_run_events events;
    PMU_SET(struct group) groups;
    PMU_VEC(struct recent) recents;
    PMU_VEC(struct sums) sums;        // by group
    struct pmu_histograms histograms; // by group, with the latencies of any event in one series

    pmu_u32_vec context_of_row, place_of_row, group_of_row; // in the batch at hand
};

struct pmu_adder *pmu_adder_create(struct pmu_totals *totals, const struct pmu_run *run)
{
    struct pmu_adder *adder = PMU_NEW(struct pmu_adder);
    const char *source = pmu_run_fact(run, PMU_FACT_SOURCE);
    bool is_inlining_shown = totals->keeps_printed_inlining && source &&
                             strcmp(source, "script") == 0 &&
                             totals->labels.facets & PMU_BIT(PMU_FACET_FUNCTION);
    *adder = (struct pmu_adder){totals, run, .places = {&totals->labels, run, is_inlining_shown}};
    adder->tree.places = &adder->places;
    return adder;
}

void pmu_adder_destroy(struct pmu_adder *adder)
{
    if (!adder)
        return;
    pmu_run_tree_deinit(&adder->tree);
    pmu_places_deinit(&adder->places);
    pmu_vec_deinit(&adder->label_of_thread);
    for (size_t facet = 0; facet < PMU_FACET_LIMIT; facet++)
        pmu_map_deinit(&adder->label_of_value[facet]);
    pmu_vec_deinit(&adder->events);
    pmu_set_deinit(&adder->groups);
    pmu_vec_deinit(&adder->recents);
    pmu_vec_deinit(&adder->sums);
    pmu_histograms_deinit(&adder->histograms);
    pmu_vec_deinit(&adder->context_of_row);
    pmu_vec_deinit(&adder->place_of_row);
    pmu_vec_deinit(&adder->group_of_row);
    free(adder);
}

static bool has_facet(const struct pmu_totals *totals, enum pmu_facet facet)
{
    return totals->labels.facets & PMU_BIT(facet);
}

pmu_wants pmu_adder_wants(const struct pmu_totals *totals)
{
    return totals->labels.wants | PMU_FIELD(FLAGS) | PMU_FIELD(LATENCY) |
           (totals->has_chains ? PMU_FIELD(CHAIN) : 0) |
           (has_facet(totals, PMU_FACET_DATA_LINE) ? PMU_FIELD(DATA_SOURCE) : 0);
}

// ---- Samples into groups ----

static bool row_has(const struct pmu_adder *adder, const struct pmu_batch *batch, size_t row,
                    enum pmu_field field)
{
    return pmu_batch_has(batch, field) &&
           pmu_event_has(&adder->run->catalog, batch->event[row], field);
}

// The start of the interval that holds a time, in nanoseconds from the start of the run.
static uint64_t interval_of(struct pmu_adder *adder, uint64_t time)
{
    if (!adder->has_start_time &&
        !pmu_run_fact_u64(adder->run, PMU_FACT_START_TIME, &adder->start_time))
        adder->start_time = time;
    adder->has_start_time = true;
    uint64_t elapsed = time - PMU_MIN(time, adder->start_time);
    return elapsed - elapsed % adder->totals->interval;
}

static bool read_data_address(const struct pmu_batch *batch, size_t row, uint64_t grain,
                              uint64_t *value)
{
    if (!pmu_batch_has(batch, PMU_FIELD_DATA_ADDRESS) || !batch->data_address[row])
        return false;
    *value = batch->data_address[row] & ~(grain - 1);
    return true;
}

// False if the sample does not have the facet.
static bool read_facet(struct pmu_adder *adder, const struct pmu_batch *batch, size_t row,
                       enum pmu_facet facet, uint64_t *value)
{
    switch (facet) {
    case PMU_FACET_EVENT:
        *value = batch->event[row];
        return true;
    case PMU_FACET_CPU:
        *value = row_has(adder, batch, row, PMU_FIELD_CPU) ? batch->cpu[row] : PMU_ABSENT;
        return *value != PMU_ABSENT;
    case PMU_FACET_TIME:
        if (!row_has(adder, batch, row, PMU_FIELD_TIME))
            return false;
        *value = interval_of(adder, batch->time[row]);
        return true;
    case PMU_FACET_DATA_ADDRESS:
        return read_data_address(batch, row, 1, value);
    case PMU_FACET_DATA_LINE:
        return read_data_address(batch, row, PMU_CACHE_LINE_SIZE, value);
    case PMU_FACET_DATA_PAGE:
        return read_data_address(batch, row, PMU_DATA_PAGE_SIZE, value);
    case PMU_FACET_DATA_LOCATION:
        *value = pmu_batch_has(batch, PMU_FIELD_DATA_LOCATION) ? batch->data_location[row] : 0;
        return *value;
    case PMU_FACET_DATA_SOURCE:
        *value = pmu_batch_has(batch, PMU_FIELD_DATA_SOURCE) ? batch->data_source[row] : 0;
        return *value;
    default:
        return false;
    }
}

static pmu_label make_label(struct pmu_adder *adder, enum pmu_facet facet, uint64_t value)
{
    return pmu_label_of_subject(&adder->totals->labels, PMU_BIT(facet),
                                (struct pmu_key_subject){adder->run, value});
}

static void label_threads(struct pmu_adder *adder, const struct pmu_batch *batch,
                          pmu_label *contexts)
{
    pmu_vec_extend_to(&adder->label_of_thread, adder->run->catalog.threads.count);
    uint32_t *known = adder->label_of_thread.at;
    for (size_t row = 0; row < batch->count; row++) {
        pmu_id thread = batch->thread[row];
        if (!known[thread])
            known[thread] = make_label(adder, PMU_FACET_THREAD, thread) + 1;
        contexts[row] = known[thread] - 1;
    }
}

static void join_facet(struct pmu_adder *adder, const struct pmu_batch *batch, enum pmu_facet facet,
                       pmu_label *contexts)
{
    for (size_t row = 0; row < batch->count; row++) {
        uint64_t value;
        if (!read_facet(adder, batch, row, facet, &value))
            continue;
        uint64_t *known = pmu_map_slot(&adder->label_of_value[facet], value);
        if (!*known)
            *known = make_label(adder, facet, value) + 1;
        contexts[row] =
            pmu_labels_join(&adder->totals->labels, (pmu_label)*known - 1, contexts[row]);
    }
}

static void find_groups(struct pmu_adder *adder, const struct pmu_batch *batch)
{
    size_t size = PMU_MAX(adder->recents.count, 1);
    while (size < RECENTS_PER_GROUP * adder->groups.count && size < MOST_RECENTS)
        size *= 2;
    pmu_vec_extend_to(&adder->recents, size);
    struct recent *recents = adder->recents.at;
    const uint32_t *contexts = adder->context_of_row.at, *places = adder->place_of_row.at;
    const pmu_id *events = batch->event;
    uint32_t *groups = adder->group_of_row.at;
    for (size_t row = 0, count = batch->count; row < count; row++) {
        struct group key = {events[row], contexts[row], places[row]};
        uint32_t scatter = (uint32_t)(pmu_pair(key.event, key.context) * PMU_HASH_FACTOR >> 40);
        struct recent *recent = &recents[(key.place + scatter) & (size - 1)];
        if (__builtin_expect(recent->key.place != key.place || recent->key.event != key.event ||
                                 recent->key.context != key.context || !recent->group,
                             0))
            *recent = (struct recent){key, pmu_set_intern(&adder->groups, &key) + 1};
        groups[row] = recent->group - 1;
    }
}

static void add_to_groups(struct pmu_adder *adder, const struct pmu_batch *batch)
{
    pmu_vec_extend_to(&adder->sums, adder->groups.count);
    const uint32_t *groups = adder->group_of_row.at;
    const uint64_t *periods = batch->period;
    struct sums *sums = adder->sums.at;
    for (size_t row = 0, count = batch->count; row < count; row++) {
        sums[groups[row]].samples++;
        sums[groups[row]].period += periods[row];
    }
}

static void count_value(struct pmu_adder *adder, size_t row, enum pmu_series series, uint64_t value)
{
    struct pmu_bin_key key = {adder->group_of_row.at[row], series, value};
    pmu_histograms_add(&adder->histograms, key, 1);
}

static void count_answer(struct pmu_adder *adder, size_t row, enum pmu_series series,
                         enum pmu_answer answer)
{
    if (answer != PMU_ANSWER_UNKNOWN)
        count_value(adder, row, series, answer == PMU_ANSWER_YES);
}

static void count_accesses(struct pmu_adder *adder, const struct pmu_batch *batch)
{
    for (size_t row = 0; row < batch->count; row++) {
        uint64_t address, source;
        if (!read_facet(adder, batch, row, PMU_FACET_DATA_ADDRESS, &address))
            continue;
        struct pmu_thread thread = {PMU_ABSENT, PMU_ABSENT};
        if (batch->thread[row])
            thread = adder->run->catalog.threads.at[batch->thread[row]];
        count_value(adder, row, PMU_SERIES_ACCESS,
                    pmu_access(thread.pid, thread.tid, address % PMU_CACHE_LINE_SIZE));
        if (read_facet(adder, batch, row, PMU_FACET_DATA_SOURCE, &source)) {
            count_answer(adder, row, PMU_SERIES_STORE, pmu_access_is_store(source));
            count_answer(adder, row, PMU_SERIES_HIT_MODIFIED, pmu_access_hit_modified(source));
        }
    }
}

void pmu_adder_add(struct pmu_adder *adder, const struct pmu_batch *batch)
{
    pmu_vec_extend_to(&adder->context_of_row, batch->count);
    pmu_vec_extend_to(&adder->place_of_row, batch->count);
    pmu_vec_extend_to(&adder->group_of_row, batch->count);
    pmu_run_events_count(&adder->events, adder->run, batch);

    label_threads(adder, batch, adder->context_of_row.at);
    for (enum pmu_facet facet = PMU_FACET_EVENT; facet < PMU_FACET_TAG; facet++) {
        if (has_facet(adder->totals, facet))
            join_facet(adder, batch, facet, adder->context_of_row.at);
    }
    if (adder->totals->has_chains || adder->totals->labels.facets & PMU_PLACE_FACETS)
        pmu_places_label(&adder->places, batch, adder->place_of_row.at);
    if (adder->totals->has_chains)
        pmu_run_tree_add(&adder->tree, batch, adder->context_of_row.at, adder->place_of_row.at);
    if (adder->totals->omits_rows)
        return;
    find_groups(adder, batch);
    add_to_groups(adder, batch);

    for (size_t row = 0; pmu_batch_has(batch, PMU_FIELD_LATENCY) && row < batch->count; row++) {
        if (batch->latency[row])
            count_value(adder, row, PMU_SERIES_LATENCY, batch->latency[row]);
    }
    if (has_facet(adder->totals, PMU_FACET_DATA_LINE))
        count_accesses(adder, batch);
}

// ---- Groups into the totals ----

// The run's other events were being sampled too, so the row has a true 0 for them.
static void settle_cost(const struct pmu_adder *adder, size_t group, pmu_label row)
{
    struct pmu_costs *costs = &adder->totals->own;
    pmu_each (event, &adder->events) {
        if (event->cost.is_known)
            pmu_cost_at(costs, event->number, row)->is_known = true;
    }
    struct sums sums = adder->sums.at[group];
    uint32_t event = adder->events.at[adder->groups.at[group].event].number;
    pmu_cost_add(pmu_cost_at(costs, event, row), (struct pmu_cost){sums.samples, sums.period});
}

static void settle_histograms(const struct pmu_adder *adder, const pmu_label *row_of_group)
{
    for (size_t bin = 0; bin < adder->histograms.keys.count; bin++) {
        struct pmu_bin_key key = adder->histograms.keys.at[bin];
        if (key.series == PMU_SERIES_LATENCY)
            key.series += adder->events.at[adder->groups.at[key.item].event].number;
        key.item = row_of_group[key.item];
        pmu_histograms_add(&adder->totals->histograms, key, adder->histograms.counts.at[bin]);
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

static void warn_of_absent_fields(const struct pmu_adder *adder, pmu_id id)
{
    struct pmu_totals *totals = adder->totals;
    const struct pmu_event *event = &adder->run->catalog.events.at[id];
    const char *name = pmu_text(&adder->run->catalog, event->name);
    for (size_t i = 0; i < totals->labels.key_count; i++) {
        const struct pmu_key *key = &totals->labels.keys[i];
        pmu_fields absent = key->wants & PMU_ALL_FIELDS & ~event->fields;
        if (absent)
            pmu_notes_warn(&totals->notes, "samples of %s have no %s; record with %s", name,
                           key->name, how_to_record(pmu_next_field(absent, 0)));
    }
}

struct pmu_error *pmu_adder_settle(struct pmu_adder *adder)
{
    struct pmu_totals *totals = adder->totals;
    PMU_TRY(pmu_event_totals_add_run(&totals->events, adder->run, &adder->events));
    pmu_label tags = pmu_label_of_tags(&totals->labels, adder->run);
    pmu_run_tree_settle(&adder->tree, &adder->events, tags, totals);
    PMU_AUTO_FREE pmu_label *row_of_group = pmu_alloc(adder->groups.count, sizeof(pmu_label));
    for (size_t i = 0; i < adder->groups.count; i++) {
        struct group group = adder->groups.at[i];
        pmu_label context = pmu_labels_join(&totals->labels, tags, group.context);
        row_of_group[i] = pmu_labels_join(&totals->labels, context, group.place);
        settle_cost(adder, i, row_of_group[i]);
    }
    settle_histograms(adder, row_of_group);
    pmu_places_add_line_texts(&adder->places, tags, adder->tree.has_inliners, &totals->line_texts);
    for (pmu_id id = 0; id < adder->events.count; id++) {
        if (adder->events.at[id].cost.samples)
            warn_of_absent_fields(adder, id);
    }
    totals->sampled_runs += adder->context_of_row.count > 0;
    return NULL;
}
