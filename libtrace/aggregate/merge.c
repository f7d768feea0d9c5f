#include "libtrace/aggregate/merge.h"

#include <inttypes.h>

#define NO_KEY SIZE_MAX

// What the ids of `from` become.
struct merge {
    struct pmu_aggregate *into, *from;
    const struct pmu_subset *subset;
    size_t *keys;             // by key of `into`: the same in `from`, or NO_KEY
    pmu_value_id *values;     // 0 until needed
    struct pmu_map run_sets;  // tuples, plus one
    pmu_u32_vec rows, events; // PMU_NOT_FOUND for what is left out
};

static void merge_deinit(struct merge *merge)
{
    free(merge->keys);
    free(merge->values);
    pmu_map_deinit(&merge->run_sets);
    pmu_vec_deinit(&merge->rows);
    pmu_vec_deinit(&merge->events);
}

static bool *all_true(size_t count)
{
    return memset(pmu_alloc(count + 1, sizeof(bool)), true, count * sizeof(bool));
}

struct pmu_subset pmu_subset_of(const struct pmu_aggregate *aggregate)
{
    return (struct pmu_subset){all_true(aggregate->tuples.all.count),
                               all_true(aggregate->runs.groups.count),
                               all_true(aggregate->events.count)};
}

void pmu_subset_deinit(struct pmu_subset *subset)
{
    free(subset->rows);
    free(subset->groups);
    free(subset->events);
}

static struct pmu_error *match_keys(struct merge *merge)
{
    struct pmu_tuples *into = &merge->into->tuples;
    const struct pmu_tuples *from = &merge->from->tuples;
    merge->keys = pmu_alloc(into->keys.count, sizeof(*merge->keys));
    for (size_t i = 0; i < into->keys.count; i++) {
        struct pmu_key *key = &into->keys.at[i];
        if (strcmp(key->name, PMU_RUN_SET_KEY) == 0 ||
            !pmu_tuples_find_key(from, key->name, &merge->keys[i]))
            merge->keys[i] = NO_KEY;
        if (merge->keys[i] == NO_KEY && key->dimension != PMU_DIMENSION_TAG)
            return pmu_fail("the table has no column '%s'; make it with that key, or give -s keys "
                            "that it has",
                            key->name);
        if (merge->keys[i] != NO_KEY && key->dimension == PMU_DIMENSION_TAG &&
            from->keys.at[merge->keys[i]].dimension == PMU_DIMENSION_FIELD)
            pmu_tuples_set_dimension(into, i, PMU_DIMENSION_FIELD);
        if (merge->keys[i] != NO_KEY && !merge->into->rows.count)
            key->type = from->keys.at[merge->keys[i]].type;
    }
    // A caller's cost is no sum of the costs of its parts, which may call each other.
    size_t kept;
    merge->into->has_children &= merge->from->has_children;
    pmu_each (key, &from->keys)
        merge->into->has_children &=
            !pmu_key_is_of_code(key) || pmu_tuples_find_key(into, key->name, &kept);
    return NULL;
}

static struct pmu_error *match_interval(struct merge *merge)
{
    uint64_t *interval = &merge->into->interval, other = merge->from->interval;
    if (!pmu_tuples_have(&merge->into->tuples, PMU_DIMENSION_TIME) || !other)
        return NULL;
    if (*interval && *interval != other)
        return pmu_fail("the table has intervals of %" PRIu64 " ns, not %" PRIu64
                        "; make all the parts with one --interval",
                        other, *interval);
    *interval = other;
    return NULL;
}

static struct pmu_error *divided_run_set(const struct pmu_tuples *tuples, pmu_tuple a, pmu_tuple b)
{
    size_t key = 0;
    while (pmu_tuple_values(tuples, a)[key] == pmu_tuple_values(tuples, b)[key])
        key++;
    return pmu_misuse("the table adds up runs that differ in '%s'; make it with that key",
                      tuples->keys.at[key].name);
}

static struct pmu_error *merge_runs(struct merge *merge)
{
    struct pmu_aggregate *into = merge->into, *from = merge->from;
    size_t earlier = into->runs.groups.count;
    for (size_t i = 0; i < from->runs.groups.count; i++) {
        if (!merge->subset->groups[i])
            continue;
        const struct pmu_run_group *group = &from->runs.groups.at[i];
        struct pmu_run_group *copy = pmu_run_table_add_copy(&into->runs, &from->runs, group);
        if (pmu_tuples_have(&into->tuples, PMU_DIMENSION_TIME) && !from->interval)
            copy->flags |= PMU_RUNS_LACK_INTERVAL;
        uint64_t *set = pmu_map_slot(&merge->run_sets, group->tuple);
        PMU_AUTO_FREE char *number =
            pmu_format("%zu", earlier + 1 + (size_t)(set - merge->run_sets.values.at));
        pmu_run_table_set(&into->runs, &copy->tags, pmu_span_of(PMU_RUN_SET_KEY),
                          pmu_span_of(number));
        pmu_tuple tuple = pmu_set_tuple_of_group(into, copy);
        if (*set && *set - 1 != tuple)
            return divided_run_set(&into->tuples, (pmu_tuple)*set - 1, tuple);
        *set = (uint64_t)tuple + 1;
    }
    into->runs.is_inferred |= from->runs.is_inferred;
    return NULL;
}

static pmu_value_id translate_value(struct merge *merge, pmu_value_id value)
{
    if (value && !merge->values[value])
        merge->values[value] = pmu_value_of_function(&merge->into->tuples,
                                                     pmu_value_parts(&merge->from->tuples, value));
    return merge->values[value];
}

static void merge_rows(struct merge *merge)
{
    struct pmu_tuples *into = &merge->into->tuples, *from = &merge->from->tuples;
    PMU_AUTO_FREE pmu_value_id *values = pmu_alloc(into->keys.count, sizeof(*values));
    merge->values = pmu_alloc(from->values.count, sizeof(*merge->values));
    while (merge->rows.count < from->all.count)
        pmu_vec_push(&merge->rows, PMU_NOT_FOUND);
    pmu_each (row, &merge->from->rows) {
        const uint64_t *set = pmu_map_find(&merge->run_sets, pmu_run_set_of_row(merge->from, *row));
        if (!set || !merge->subset->rows[*row])
            continue;
        for (size_t key = 0; key < into->keys.count; key++)
            values[key] =
                merge->keys[key] == NO_KEY
                    ? pmu_tuple_values(into, (pmu_tuple)*set - 1)[key]
                    : translate_value(merge, pmu_tuple_values(from, *row)[merge->keys[key]]);
        merge->rows.at[*row] = pmu_tuple_of_values(into, values);
        pmu_aggregate_add_row(merge->into, merge->rows.at[*row]);
    }
}

static struct pmu_error *merge_event(struct merge *merge, uint32_t event, size_t rank)
{
    struct pmu_aggregate *into = merge->into, *from = merge->from;
    struct pmu_event_total total = from->events.at[event];
    total.rank = rank;
    PMU_TRY(pmu_event_totals_add(&into->events, total, &merge->events.at[event]));
    pmu_each (row, &from->rows) {
        pmu_tuple target = merge->rows.at[*row];
        struct pmu_cost own = pmu_cost_of(&from->own, event, *row);
        struct pmu_cost children = pmu_cost_of(&from->children, event, *row);
        if (target != PMU_NOT_FOUND && own.is_known)
            pmu_cost_add(pmu_cost_at(&into->own, merge->events.at[event], target), own);
        if (target == PMU_NOT_FOUND || !children.is_known)
            continue;
        struct pmu_cost *sum = pmu_cost_at(&into->children, merge->events.at[event], target);
        if (children.period > UINT64_MAX - sum->period)
            return pmu_damaged("children(%s) adds up to more than 64 bits hold", total.name);
        pmu_cost_add(sum, children);
    }
    return NULL;
}

static struct pmu_error *merge_events(struct merge *merge)
{
    while (merge->events.count < merge->from->events.count)
        pmu_vec_push(&merge->events, PMU_NOT_FOUND);
    size_t rank = 0;
    pmu_each (event, &merge->from->events.order)
        if (merge->subset->events[*event])
            PMU_TRY(merge_event(merge, *event, rank++));
    pmu_event_totals_sort(&merge->into->events);
    return NULL;
}

// Who shares a cache line is known only as long as the line is a key.
static void merge_histograms(struct merge *merge)
{
    const struct pmu_histograms *from = &merge->from->histograms;
    bool keeps_lines = pmu_tuples_have(&merge->into->tuples, PMU_DIMENSION_DATA_LINE);
    for (size_t bin = 0; bin < from->keys.count; bin++) {
        struct pmu_bin_key key = from->keys.at[bin];
        bool is_latency = key.series >= PMU_HISTOGRAM_LATENCY;
        uint32_t event = is_latency ? merge->events.at[key.series - PMU_HISTOGRAM_LATENCY] : 0;
        key.item = merge->rows.at[key.item];
        key.series = is_latency ? PMU_HISTOGRAM_LATENCY + event : key.series;
        if (key.item != PMU_NOT_FOUND && event != PMU_NOT_FOUND && (is_latency || keeps_lines))
            pmu_histograms_add(&merge->into->histograms, key, from->counts.at[bin]);
    }
}

static void merge_line_texts(struct merge *merge)
{
    struct pmu_aggregate *into = merge->into, *from = merge->from;
    size_t key;
    if (!from->line_texts.texts.count || !pmu_tuples_find_key(&into->tuples, "srcline", &key))
        return;
    pmu_each (row, &from->rows) {
        const char *text = pmu_line_text(&from->line_texts, &from->tuples, *row);
        if (text && merge->rows.at[*row] != PMU_NOT_FOUND)
            pmu_line_texts_add(&into->line_texts, &into->tuples, merge->rows.at[*row],
                               pmu_span_of(text));
    }
}

static struct pmu_error *merge_amounts(struct merge *merge)
{
    const struct pmu_series_table *series = &merge->from->series;
    PMU_AUTO_FREE uint32_t *ids = pmu_alloc(series->count, sizeof(*ids));
    PMU_AUTO_FREE double *scales = pmu_alloc(series->count, sizeof(*scales));
    for (size_t i = 0; i < series->count; i++)
        PMU_TRY(pmu_series_table_add(&merge->into->series, series->at[i], &ids[i], &scales[i]));
    PMU_AUTO(pmu_free_at) pmu_amount_vec amounts = merge->from->amounts;
    merge->from->amounts = (pmu_amount_vec){0};
    size_t kept = 0;
    pmu_each (amount, &amounts) {
        amount->row = merge->rows.at[amount->row];
        amount->value *= scales[amount->series];
        amount->spread *= scales[amount->series];
        amount->series = ids[amount->series];
        if (amount->row != PMU_NOT_FOUND)
            amounts.at[kept++] = *amount;
    }
    amounts.count = kept;
    if (!merge->into->amounts.at) // which spares a copy of the only part
        merge->into->amounts = (pmu_amount_vec){PMU_TAKE(amounts.at), kept, amounts.capacity};
    pmu_each (amount, &amounts)
        pmu_vec_push(&merge->into->amounts, *amount);
    return NULL;
}

static void merge_source(struct merge *merge, const struct pmu_source_tallies *source)
{
    struct pmu_branch_tallies *into = &merge->into->branches, *from = &merge->from->branches;
    struct pmu_stack_source target = {source->source.filter, merge->rows.at[source->source.row],
                                      merge->events.at[source->source.event]};
    if (target.row == PMU_NOT_FOUND || target.event == PMU_NOT_FOUND)
        return;
    struct pmu_source_tallies *sums = pmu_open_source(into, target);
    for (enum pmu_tally_kind kind = 0; kind < PMU_TALLY_KINDS; kind++) {
        const struct pmu_tallies *tallies = &source->of_kind[kind];
        for (size_t i = 0; i < tallies->keys.count; i++)
            pmu_add_tally(into, sums, from->carrier, kind, tallies->keys.at[i],
                          tallies->counts.at[i]);
    }
}

static struct pmu_error *merge_branches(struct merge *merge)
{
    struct pmu_branch_tallies *into = &merge->into->branches, *from = &merge->from->branches;
    PMU_TRY(pmu_check_tally_room(into, from->total));
    into->are_kept |= from->are_kept;
    into->carrier = into->merged ? NULL : from->carrier;
    pmu_each (source, &from->of_source)
        merge_source(merge, source);
    into->inputs++;
    return NULL;
}

// Totals such as "lost" add up, but rows_cut was of other rows. What describes the recordings holds
// for their sum too.
static void merge_notes(struct pmu_notes *into, const struct pmu_notes *from)
{
    pmu_each (note, from)
        if (note->kind == PMU_NOTE_TOTAL && strcmp(note->key, "rows_cut") != 0)
            pmu_notes_add(into, note->key, note->total);
    for (const char *const *fact = pmu_noted_facts; *fact; fact++) {
        const struct pmu_note *note = pmu_notes_find(from, *fact);
        if (note && note->kind == PMU_NOTE_TEXT)
            pmu_notes_merge_text(into, *fact, note->text);
    }
}

struct pmu_error *pmu_aggregate_merge(struct pmu_aggregate *into, struct pmu_aggregate *from,
                                      const struct pmu_subset *subset)
{
    PMU_AUTO_SUBSET whole = subset ? (struct pmu_subset){0} : pmu_subset_of(from);
    PMU_AUTO(merge_deinit) struct merge merge = {into, from, subset ? subset : &whole};
    PMU_TRY(match_keys(&merge));
    PMU_TRY(match_interval(&merge));
    PMU_TRY(merge_runs(&merge));
    merge_rows(&merge);
    PMU_TRY(merge_events(&merge));
    merge_histograms(&merge);
    merge_line_texts(&merge);
    PMU_TRY(merge_amounts(&merge));
    PMU_TRY(merge_branches(&merge));
    merge_notes(&into->part_notes, &from->notes);
    into->parts++;
    return NULL;
}
