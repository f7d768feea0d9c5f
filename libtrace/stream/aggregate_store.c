// An aggregate into its stored form.
#include <inttypes.h>

#include "libtrace/stream/aggregate_rows.h"
#include "libtrace/stream/tables.h"

#define PUT(stored, part, type, ...) \
    pmu_put_bytes(&(stored)->parts[part], &(type){__VA_ARGS__}, sizeof(type))

void pmu_stored_aggregate_deinit(struct pmu_stored_aggregate *stored)
{
    for (size_t part = 0; part < PMU_STORED_PARTS; part++)
        pmu_buffer_deinit(&stored->parts[part]);
    pmu_arena_deinit(&stored->texts);
}

bool pmu_stored_aggregate_is_empty(const struct pmu_stored_aggregate *stored)
{
    size_t bytes = 0;
    for (size_t part = 0; part < PMU_STORED_PARTS; part++)
        bytes += stored->parts[part].count;
    return !bytes;
}

// Only the values that the rows use are stored.
static void store_rows(struct pmu_aggregate *aggregate, struct pmu_stored_aggregate *stored)
{
    struct pmu_tuples *tuples = &aggregate->tuples;
    pmu_each (key, &tuples->keys)
        PUT(stored, PMU_STORED_KEYS, struct pmu_span, key->name, strlen(key->name));
    PMU_AUTO_FREE uint32_t *numbers = pmu_alloc(tuples->values.count, sizeof(*numbers));
    uint32_t count = 0;
    for (uint32_t row = 0; row < aggregate->rows.count; row++) {
        for (size_t key = 0; key < tuples->keys.count; key++) {
            pmu_value_id value = pmu_tuple_values(tuples, aggregate->rows.at[row])[key];
            if (value && !numbers[value]) {
                struct pmu_function_name parts = pmu_value_parts(tuples, value);
                PUT(stored, PMU_STORED_VALUES, struct pmu_stored_value, pmu_span_of(parts.name),
                    pmu_span_of(parts.qualifier), pmu_span_of(parts.module));
                numbers[value] = ++count;
            }
            PUT(stored, PMU_STORED_ROWS, struct pmu_stored_cell, numbers[value]);
        }
        const char *line =
            aggregate->line_texts.texts.count
                ? pmu_line_text(&aggregate->line_texts, tuples, aggregate->rows.at[row])
                : NULL;
        if (line)
            PUT(stored, PMU_STORED_LINES, struct pmu_stored_line, pmu_span_of(line), row);
    }
}

static void store_bins(struct pmu_aggregate *aggregate, uint32_t series, uint32_t stored_series,
                       struct pmu_stored_aggregate *stored)
{
    if (!pmu_histograms_have(&aggregate->histograms, series))
        return;
    PMU_AUTO_HISTOGRAM histogram = {0};
    for (uint32_t row = 0; row < aggregate->rows.count; row++) {
        if (!pmu_histograms_read(&aggregate->histograms, aggregate->rows.at[row], series,
                                 &histogram))
            pmu_histogram_add(&histogram, PMU_VALUE_LOST, 1);
        pmu_each (bin, &histogram)
            PUT(stored, PMU_STORED_BINS, struct pmu_stored_bin, bin->value, bin->count, row,
                stored_series);
    }
}

static void store_events(struct pmu_aggregate *aggregate, struct pmu_stored_aggregate *stored)
{
    for (uint32_t series = 0; series < PMU_HISTOGRAM_LATENCY; series++)
        store_bins(aggregate, series, series, stored);
    for (uint32_t position = 0; position < aggregate->events.count; position++) {
        uint32_t event = aggregate->events.order.at[position];
        const struct pmu_event_total *total = &aggregate->events.at[event];
        PUT(stored, PMU_STORED_EVENTS, struct pmu_stored_event, pmu_span_of(total->name),
            pmu_span_of(total->unit), total->cost.samples, total->cost.period, total->exact);
        for (uint32_t row = 0; row < aggregate->rows.count; row++) {
            struct pmu_cost own = pmu_cost_of(&aggregate->own, event, aggregate->rows.at[row]),
                            children = {0};
            if (aggregate->has_children)
                children = pmu_cost_of(&aggregate->children, event, aggregate->rows.at[row]);
            if (own.is_known || children.is_known)
                PUT(stored, PMU_STORED_SUMS, struct pmu_stored_sum, own.samples, own.period,
                    children.period, position, row);
        }
        store_bins(aggregate, PMU_HISTOGRAM_LATENCY + event, PMU_HISTOGRAM_LATENCY + position,
                   stored);
    }
}

static struct pmu_span keep(struct pmu_stored_aggregate *stored, const char *text)
{
    return pmu_arena_copy(&stored->texts, pmu_span_of(text));
}

static void store_runs(const struct pmu_aggregate *aggregate, struct pmu_stored_aggregate *stored)
{
    PMU_AUTO_RUN_TABLE runs = {0};
    pmu_aggregate_condense_runs(aggregate, &runs);
    for (uint32_t i = 0; i < runs.groups.count; i++) {
        const struct pmu_run_group *group = &runs.groups.at[i];
        PUT(stored, PMU_STORED_GROUPS, struct pmu_stored_group, group->runs, group->start_ns,
            group->elapsed_ns, group->is_timed, group->certainty, group->flags);
        pmu_each (tag, &group->tags)
            PUT(stored, PMU_STORED_TRAITS, struct pmu_stored_trait, keep(stored, tag->key),
                keep(stored, tag->value), i, false);
        const char *combination = pmu_run_property(&group->facts, PMU_FACT_COMBINATION);
        if (combination)
            PUT(stored, PMU_STORED_TRAITS, struct pmu_stored_trait,
                pmu_span_of(PMU_STORED_COMBINATION), keep(stored, combination), i, false);
        pmu_each (loss, &group->losses)
            PUT(stored, PMU_STORED_TRAITS, struct pmu_stored_trait,
                pmu_span_of(pmu_arena_format(&stored->texts, PMU_STORED_LOSS "%s", loss->reason)),
                pmu_span_of(pmu_arena_format(&stored->texts, "%" PRIu64, loss->amount)), i, false);
        pmu_each (event, &group->events)
            PUT(stored, PMU_STORED_TRAITS, struct pmu_stored_trait,
                keep(stored, runs.texts.at[*event].at), pmu_span_of(""), i, true);
    }
}

static int compare_tallies(const void *left, const void *right)
{
    const struct pmu_tally_key *a = &((const struct pmu_stored_tally *)left)->key;
    const struct pmu_tally_key *b = &((const struct pmu_stored_tally *)right)->key;
    return a->edge != b->edge     ? PMU_COMPARE(a->edge, b->edge)
           : a->other != b->other ? PMU_COMPARE(a->other, b->other)
                                  : PMU_COMPARE(a->value, b->value);
}

// They compress much better in order.
static void store_tallies(const struct pmu_tallies *tallies, uint32_t source, uint32_t kind,
                          struct pmu_stored_aggregate *stored)
{
    size_t count = tallies->keys.count;
    if (!count)
        return;
    struct pmu_stored_tally *rows =
        (void *)pmu_buffer_grow(&stored->parts[PMU_STORED_TALLIES], count * sizeof(*rows));
    for (size_t i = 0; i < count; i++)
        rows[i] =
            (struct pmu_stored_tally){tallies->counts.at[i], source, kind, tallies->keys.at[i]};
    qsort(rows, count, sizeof(*rows), compare_tallies);
}

static void store_branches(const struct pmu_aggregate *aggregate,
                           struct pmu_stored_aggregate *stored)
{
    const struct pmu_branch_tallies *branches = &aggregate->branches;
    PMU_AUTO_FREE uint32_t *rows = pmu_alloc(aggregate->tuples.all.count, sizeof(*rows));
    PMU_AUTO_FREE uint32_t *events = pmu_alloc(aggregate->events.count, sizeof(*events));
    for (uint32_t i = 0; i < aggregate->rows.count; i++)
        rows[aggregate->rows.at[i]] = i;
    for (uint32_t i = 0; i < aggregate->events.count; i++)
        events[aggregate->events.order.at[i]] = i;
    for (uint32_t i = 0; i < branches->sources.count; i++) {
        struct pmu_stack_source source = branches->sources.at[i];
        PUT(stored, PMU_STORED_SOURCES, struct pmu_stack_source, source.filter, rows[source.row],
            events[source.event]);
        for (uint32_t kind = 0; kind < PMU_TALLY_KINDS; kind++)
            store_tallies(&branches->of_source.at[i].of_kind[kind], i, kind, stored);
    }
}

void pmu_store_aggregate(struct pmu_aggregate *aggregate, struct pmu_stored_aggregate *stored)
{
    store_rows(aggregate, stored);
    store_events(aggregate, stored);
    store_branches(aggregate, stored);
    store_runs(aggregate, stored);
    pmu_each (note, &aggregate->notes) {
        struct pmu_note_row row = pmu_note_to_row(note);
        pmu_put_bytes(&stored->parts[PMU_STORED_NOTES], &row, sizeof(row));
    }
    bool has_slices = pmu_tuples_have(&aggregate->tuples, PMU_DIMENSION_TIME);
    PUT(stored, PMU_STORED_END, struct pmu_stored_end, has_slices ? aggregate->interval : 0,
        aggregate->has_children, aggregate->runs.is_inferred, aggregate->branches.are_kept);
}
