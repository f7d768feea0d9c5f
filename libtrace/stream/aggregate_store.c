// An aggregate into its stored form.
#include "libtrace/aggregate/run_notes.h"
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
    for (uint32_t series = 0; series < PMU_SERIES_LATENCY; series++)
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
        store_bins(aggregate, PMU_SERIES_LATENCY + event, PMU_SERIES_LATENCY + position, stored);
    }
}

static struct pmu_span keep(struct pmu_stored_aggregate *stored, const char *text)
{
    return pmu_arena_copy(&stored->texts, pmu_span_of(text));
}

static void store_runs(const struct pmu_aggregate *aggregate, struct pmu_stored_aggregate *stored)
{
    PMU_AUTO(pmu_run_outline_deinit)
    struct pmu_run_outline outline = {.has_slices =
                                          pmu_tuples_have(&aggregate->tuples, PMU_DIMENSION_TIME)};
    pmu_each (key, &aggregate->tuples.keys)
        if (key->dimension == PMU_DIMENSION_TAG)
            pmu_strings_intern(&outline.tags, pmu_span_of(key->name));
    pmu_each (event, &aggregate->events.order)
        pmu_strings_intern(&outline.events, pmu_span_of(aggregate->events.at[*event].name));
    PMU_AUTO_RUN_TABLE runs = {0};
    pmu_condense_runs(&aggregate->runs, &outline, &runs);
    for (uint32_t i = 0; i < runs.groups.count; i++) {
        const struct pmu_run_group *group = &runs.groups.at[i];
        PUT(stored, PMU_STORED_GROUPS, struct pmu_stored_group, group->runs, group->start_ns,
            group->elapsed_ns, group->is_timed, group->certainty, group->flags);
        pmu_each (tag, &group->tags)
            PUT(stored, PMU_STORED_TRAITS, struct pmu_stored_trait, keep(stored, tag->key),
                keep(stored, tag->value), i, false);
        pmu_each (event, &group->events)
            PUT(stored, PMU_STORED_TRAITS, struct pmu_stored_trait,
                keep(stored, runs.texts.at[*event].at), pmu_span_of(""), i, true);
    }
}

void pmu_store_aggregate(struct pmu_aggregate *aggregate, struct pmu_stored_aggregate *stored)
{
    store_rows(aggregate, stored);
    store_events(aggregate, stored);
    store_runs(aggregate, stored);
    pmu_each (note, &aggregate->notes) {
        struct pmu_note_row row = pmu_note_to_row(note);
        pmu_put_bytes(&stored->parts[PMU_STORED_NOTES], &row, sizeof(row));
    }
    bool has_slices = pmu_tuples_have(&aggregate->tuples, PMU_DIMENSION_TIME);
    PUT(stored, PMU_STORED_END, struct pmu_stored_end, has_slices ? aggregate->interval : 0,
        aggregate->has_children, aggregate->runs.is_inferred);
}
