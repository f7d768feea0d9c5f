#include "libtrace/stages/core_types.h"

#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/aggregate/from_table.h"
#include "libtrace/model/event_name.h"

struct joiner {
    struct pmu_sink sink;
    pmu_event_test *suits_formulas;
    struct pmu_notes *notes;
    pmu_run_events of_run;
    struct pmu_event_totals joined; // under their old names
};

static struct joiner *joiner_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct joiner, sink);
}

static bool is_of_core_type(const struct pmu_event_total *event)
{
    return event->joined_name != event->name;
}

static bool may_join(const struct joiner *joiner, const struct pmu_event_totals *events)
{
    if (!joiner->suits_formulas)
        return true;
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings types = {0};
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings names = {0};
    size_t count = 0, type_count = 0, name_count = 0;
    pmu_each (event, events) {
        if (!is_of_core_type(event))
            continue;
        if (!joiner->suits_formulas(event->joined_name))
            return false;
        size_t type = pmu_strings_intern(&types, pmu_core_type_in(pmu_span_of(event->name)));
        size_t name = pmu_strings_intern(&names, pmu_span_of(event->joined_name));
        type_count = PMU_MAX(type_count, type);
        name_count = PMU_MAX(name_count, name);
        count++;
    }
    return count == type_count * name_count;
}

// The new name of one of an input's events, or NULL if it keeps its own. It does where the input
// also has the event without a core type, as the same work would count twice.
static const char *new_name(const struct pmu_event_totals *events, struct pmu_span name)
{
    uint32_t id = pmu_strings_find(&events->names, name);
    if (!id || id == PMU_NOT_FOUND)
        return NULL;
    const char *joined = events->at[id - 1].joined_name;
    return pmu_strings_find(&events->names, pmu_span_of(joined)) == PMU_NOT_FOUND ? joined : NULL;
}

static struct pmu_error *add_shares(struct joiner *joiner, const struct pmu_event_totals *events)
{
    uint32_t number;
    pmu_each (event, events)
        if (new_name(events, pmu_span_of(event->name)))
            PMU_TRY(pmu_event_totals_add(&joiner->joined, *event, &number));
    return NULL;
}

// ---- Runs ----

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    if (pmu_has_core_types(&run->catalog))
        pmu_run_events_count(&joiner_of(sink)->of_run, run, batch);
    return pmu_send_samples(sink->next, run, batch);
}

// The counted total of a sampled event has that event's name, and so follows it.
static struct pmu_error *join_run(struct joiner *joiner, struct pmu_run *run)
{
    struct pmu_catalog *catalog = &run->catalog;
    PMU_AUTO(pmu_event_totals_deinit) struct pmu_event_totals events = {0};
    PMU_TRY(pmu_event_totals_add_run(&events, run, &joiner->of_run));
    if (!may_join(joiner, &events))
        return NULL;
    pmu_each (event, &catalog->events) {
        const char *name = new_name(&events, pmu_strings_get(&catalog->strings, event->name));
        if (!name)
            continue;
        PMU_AUTO_FREE char *type = pmu_span_copy(pmu_device_of_event(catalog, event));
        event->pmu = pmu_intern_text(catalog, type);
        event->name = pmu_intern_text(catalog, name);
    }
    return add_shares(joiner, &events);
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    if (pmu_has_core_types(&run->catalog))
        PMU_TRY(join_run(joiner_of(sink), run));
    joiner_of(sink)->of_run.count = 0;
    return pmu_send_end(sink->next, run);
}

// ---- Partial results ----

// The next sink merges the aggregate into its own, which adds up the events of one name.
static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *part)
{
    struct joiner *joiner = joiner_of(sink);
    struct pmu_event_totals *events = &part->events;
    size_t key;
    if (!may_join(joiner, events) ||
        (joiner->suits_formulas && pmu_tuples_find_key(&part->tuples, "pmu", &key)))
        return pmu_send_aggregate(sink->next, run, part);
    PMU_TRY(add_shares(joiner, events));
    pmu_each (group, &part->runs.groups) {
        pmu_each (text, &group->events) {
            const char *name = new_name(events, pmu_strings_get(&part->runs.texts, *text));
            if (name)
                *text = pmu_strings_intern(&part->runs.texts, pmu_span_of(name));
        }
    }
    pmu_each (event, events)
        event->name = new_name(events, pmu_span_of(event->name)) ?: event->name;
    return pmu_send_aggregate(sink->next, run, part);
}

static bool is_profile_of_core_types(const struct pmu_table *table)
{
    bool has_type = false;
    pmu_each (column, &table->columns) {
        struct pmu_span event = pmu_event_of_samples_column(column->name);
        has_type |= event.at && pmu_core_type_in(event).size;
    }
    if (!has_type)
        return false;
    struct pmu_error *fault = pmu_check_profile_table(table);
    bool is_whole = !fault;
    pmu_error_destroy(fault);
    return is_whole;
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    if (!is_profile_of_core_types(table))
        return pmu_send_table(sink->next, run, table);
    PMU_AUTO_AGGREGATE part = {0};
    PMU_TRY(pmu_aggregate_of_table(&part, table, run, (struct pmu_table_use){0}));
    return take_aggregate(sink, run, &part);
}

// ---- The note ----

// "cpu_core 10%, cpu_atom 90% of cycles", or nothing if there are no periods.
static void put_shares(struct pmu_buffer *text, const struct pmu_event_totals *events,
                       const struct pmu_event_total *first)
{
    double whole = 0;
    pmu_each (event, events)
        whole += event->joined_name == first->joined_name ? (double)event->cost.period : 0;
    if (whole == 0)
        return;
    pmu_put(text, text->count ? "; " : "");
    pmu_each (event, events)
        if (event->joined_name == first->joined_name)
            pmu_putf(text, "%s%.*s %.0f%%", event == first ? "" : ", ",
                     PMU_SPAN_ARGS(pmu_core_type_in(pmu_span_of(event->name))),
                     100 * (double)event->cost.period / whole);
    pmu_putf(text, " of %s", first->joined_name);
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct joiner *joiner = joiner_of(sink);
    PMU_AUTO_BUFFER text = {0};
    PMU_AUTO(pmu_map_deinit) struct pmu_map seen = {0};
    pmu_each (event, &joiner->joined)
        if (!(*pmu_map_slot(&seen, (uintptr_t)event->joined_name))++)
            put_shares(&text, &joiner->joined, event);
    if (text.count)
        pmu_notes_set(joiner->notes, "core_types", "%s", pmu_buffer_text(&text));
    return pmu_send_finish(sink->next);
}

static void destroy(struct pmu_sink *sink)
{
    struct joiner *joiner = joiner_of(sink);
    pmu_vec_deinit(&joiner->of_run);
    pmu_event_totals_deinit(&joiner->joined);
    free(joiner);
}

struct pmu_sink *pmu_core_type_joiner_create(pmu_event_test *suits_formulas,
                                             struct pmu_notes *notes, struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.samples = take_samples,
                                            .table = take_table,
                                            .aggregate = take_aggregate,
                                            .end = end_run,
                                            .finish = finish,
                                            .destroy = destroy};
    struct joiner *joiner = PMU_NEW(struct joiner);
    *joiner = (struct joiner){{&ops, next, next->wants}, suits_formulas, notes};
    return &joiner->sink;
}
