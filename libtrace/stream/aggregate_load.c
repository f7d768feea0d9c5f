// An aggregate from its stored form, which is not trusted.
#include "libtrace/stream/aggregate_rows.h"
#include "libtrace/stream/tables.h"

enum {
    MOST_KEYS = 1024,
    // Sums are kept for every pair of an event and a row, so this bounds their memory.
    MOST_SUMS = 256 * 1024 * 1024,
};

static struct pmu_error *malformed(const char *what)
{
    return pmu_damaged("a partial result has malformed %s", what);
}

void pmu_stored_aggregate_add(struct pmu_stored_aggregate *stored, enum pmu_aggregate_part part,
                              struct pmu_span rows)
{
    const struct pmu_layout *layout = &pmu_aggregate_layouts[part];
    char *copy = pmu_buffer_grow(&stored->parts[part], rows.size);
    memcpy(copy, rows.at, rows.size);
    for (char *row = copy; row < copy + rows.size; row += layout->row_size) {
        for (unsigned i = 0; i < layout->member_count; i++) {
            if (!layout->members[i].is_span)
                continue;
            struct pmu_span *text = (void *)(row + layout->members[i].offset);
            *text = pmu_arena_copy(&stored->texts, *text);
        }
    }
}

static struct pmu_error *load_rows(const struct pmu_stored_aggregate *stored,
                                   struct pmu_aggregate *aggregate)
{
    PMU_STORED_PART(keys, stored, PMU_STORED_KEYS, struct pmu_span);
    PMU_STORED_PART(values, stored, PMU_STORED_VALUES, struct pmu_stored_value);
    PMU_STORED_PART(cells, stored, PMU_STORED_ROWS, struct pmu_stored_cell);
    struct pmu_tuples *tuples = &aggregate->tuples;
    if (!keys.count && !cells.count && aggregate->branches.are_kept) {
        if (stored->parts[PMU_STORED_GROUPS].count)
            pmu_aggregate_add_row(aggregate, 0);
        return NULL;
    }
    if (!keys.count || keys.count > MOST_KEYS || cells.count % keys.count)
        return malformed("keys");
    pmu_each (key, &keys) {
        size_t earlier;
        if (!*key->at || strcmp(key->at, PMU_RUN_SET_KEY) == 0 ||
            pmu_tuples_find_key(tuples, key->at, &earlier))
            return malformed("keys");
        pmu_tuples_add_key(tuples, pmu_key_named(key->at));
    }
    PMU_AUTO_FREE pmu_value_id *ids = pmu_alloc(values.count + 1, sizeof(*ids));
    for (size_t i = 0; i < values.count; i++)
        ids[i + 1] = pmu_value_of_function(
            tuples, (struct pmu_function_name){values.at[i].name.at, values.at[i].qualifier.at,
                                               values.at[i].module.at});
    PMU_AUTO_FREE pmu_value_id *row = pmu_alloc(keys.count, sizeof(*row));
    for (size_t i = 0; i < cells.count; i++) {
        if (cells.at[i].value > values.count)
            return malformed("rows");
        row[i % keys.count] = ids[cells.at[i].value];
        if ((i + 1) % keys.count == 0)
            pmu_aggregate_add_row(aggregate, pmu_tuple_of_values(tuples, row));
    }
    return aggregate->rows.count == cells.count / keys.count ? NULL : malformed("rows");
}

static struct pmu_error *load_events(const struct pmu_stored_aggregate *stored,
                                     struct pmu_aggregate *aggregate)
{
    PMU_STORED_PART(events, stored, PMU_STORED_EVENTS, struct pmu_stored_event);
    if (events.count > MOST_SUMS / (aggregate->rows.count + 1))
        return pmu_fail("a partial result has %zu events and %zu rows, which is beyond the limit",
                        events.count, aggregate->rows.count);
    for (uint32_t i = 0, number = 0; i < events.count; i++) {
        const struct pmu_stored_event *event = &events.at[i];
        struct pmu_event_total total = {
            event->name.at, event->unit.at, i, {event->samples, event->period, true}, event->exact};
        PMU_TRY(pmu_event_totals_add(&aggregate->events, total, &number));
        if (number != i || event->exact > event->samples)
            return malformed("events");
    }
    return NULL;
}

// No sum over rows can overflow, as none exceeds its event's total.
static struct pmu_error *load_sums(const struct pmu_stored_aggregate *stored,
                                   struct pmu_aggregate *aggregate)
{
    PMU_STORED_PART(sums, stored, PMU_STORED_SUMS, struct pmu_stored_sum);
    PMU_AUTO_FREE struct pmu_cost *used = pmu_alloc(aggregate->events.count, sizeof(*used));
    pmu_each (sum, &sums) {
        if (sum->event >= aggregate->events.count || sum->row >= aggregate->rows.count)
            return malformed("sums");
        struct pmu_cost total = aggregate->events.at[sum->event].cost,
                        own = {sum->samples, sum->period, true};
        if (own.samples > total.samples - used[sum->event].samples ||
            own.period > total.period - used[sum->event].period)
            return malformed("sums");
        pmu_tuple row = aggregate->rows.at[sum->row];
        pmu_cost_add(&used[sum->event], own);
        pmu_cost_add(pmu_cost_at(&aggregate->own, sum->event, row), own);
        if (aggregate->has_children)
            *pmu_cost_at(&aggregate->children, sum->event, row) =
                (struct pmu_cost){0, sum->children, true};
    }
    return NULL;
}

static struct pmu_error *load_details(const struct pmu_stored_aggregate *stored,
                                      struct pmu_aggregate *aggregate)
{
    PMU_STORED_PART(bins, stored, PMU_STORED_BINS, struct pmu_stored_bin);
    PMU_STORED_PART(lines, stored, PMU_STORED_LINES, struct pmu_stored_line);
    pmu_each (bin, &bins) {
        if (bin->row >= aggregate->rows.count ||
            bin->series >= PMU_HISTOGRAM_LATENCY + aggregate->events.count)
            return malformed("histograms");
        pmu_histograms_add(
            &aggregate->histograms,
            (struct pmu_bin_key){aggregate->rows.at[bin->row], bin->series, bin->value},
            bin->count);
    }
    pmu_each (line, &lines) {
        if (line->row >= aggregate->rows.count)
            return malformed("source lines");
        pmu_line_texts_add(&aggregate->line_texts, &aggregate->tuples,
                           aggregate->rows.at[line->row], line->text);
    }
    return NULL;
}

static struct pmu_error *load_branches(const struct pmu_stored_aggregate *stored,
                                       struct pmu_aggregate *aggregate)
{
    PMU_STORED_PART(sources, stored, PMU_STORED_SOURCES, struct pmu_stack_source);
    PMU_STORED_PART(tallies, stored, PMU_STORED_TALLIES, struct pmu_stored_tally);
    struct pmu_branch_tallies *branches = &aggregate->branches;
    pmu_each (source, &sources) {
        if (source->row >= aggregate->rows.count || source->event >= aggregate->events.count)
            return malformed("branch stacks");
        struct pmu_stack_source own = {source->filter, aggregate->rows.at[source->row],
                                       source->event};
        if (!branches->are_kept || pmu_open_source(branches, own)->additions > 1)
            return malformed("branch stacks");
    }
    pmu_each (tally, &tallies) {
        if (tally->source >= sources.count || !tally->count ||
            (tally->kind == PMU_TALLY_COUNTER && tally->key.value >= PMU_STACK_COUNTERS))
            return malformed("tallies");
        PMU_TRY(pmu_check_tally_room(branches, tally->count));
        pmu_add_tally(branches, &branches->of_source.at[tally->source], NULL, tally->kind,
                      tally->key, tally->count);
    }
    return NULL;
}

static struct pmu_error *load_runs(const struct pmu_stored_aggregate *stored,
                                   struct pmu_aggregate *aggregate)
{
    PMU_STORED_PART(groups, stored, PMU_STORED_GROUPS, struct pmu_stored_group);
    PMU_STORED_PART(traits, stored, PMU_STORED_TRAITS, struct pmu_stored_trait);
    struct pmu_run_table *runs = &aggregate->runs;
    pmu_each (group, &groups) {
        if (!group->runs || group->runs > UINT32_MAX || group->start_ns > INT64_MAX ||
            group->elapsed_ns > INT64_MAX)
            return malformed("runs");
        *pmu_run_table_add_group(runs) =
            (struct pmu_run_group){group->runs,     group->certainty, group->flags,
                                   group->is_timed, group->start_ns,  group->elapsed_ns};
    }
    pmu_each (trait, &traits) {
        if (trait->group >= groups.count)
            return malformed("runs");
        struct pmu_run_group *group = &runs->groups.at[trait->group];
        struct pmu_span key = pmu_span_of(trait->key.at);
        if (trait->is_event)
            pmu_run_table_add_event(runs, group, key);
        else if (pmu_span_is(key, PMU_STORED_COMBINATION))
            pmu_run_table_set(runs, &group->facts, pmu_span_of(PMU_FACT_COMBINATION),
                              pmu_span_of(trait->value.at));
        else if (!pmu_span_take(&key, PMU_STORED_LOSS))
            pmu_run_table_set(runs, &group->tags, key, pmu_span_of(trait->value.at));
        else if (!pmu_parse_u64(trait->value, pmu_run_table_loss(runs, group, key)))
            return malformed("runs");
    }
    pmu_each (group, &runs->groups)
        pmu_set_tuple_of_group(aggregate, group);
    return pmu_aggregate_has_runs_of_rows(aggregate) ? NULL : malformed("runs");
}

struct pmu_error *pmu_load_aggregate(const struct pmu_stored_aggregate *stored,
                                     struct pmu_aggregate *aggregate)
{
    PMU_STORED_PART(end, stored, PMU_STORED_END, struct pmu_stored_end);
    PMU_STORED_PART(notes, stored, PMU_STORED_NOTES, struct pmu_note_row);
    pmu_aggregate_init(aggregate);
    if (end.count != 1)
        return pmu_damaged("a partial result does not have one end");
    aggregate->interval = end.at->interval;
    aggregate->has_children = end.at->has_children;
    aggregate->runs.is_inferred = end.at->is_inferred;
    aggregate->branches.are_kept = end.at->has_branches;
    pmu_take_note_rows(&aggregate->notes, notes.at, notes.count);
    PMU_TRY(load_rows(stored, aggregate));
    PMU_TRY(load_events(stored, aggregate));
    PMU_TRY(load_sums(stored, aggregate));
    PMU_TRY(load_details(stored, aggregate));
    PMU_TRY(load_branches(stored, aggregate));
    return load_runs(stored, aggregate);
}
