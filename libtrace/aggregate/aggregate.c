#include "libtrace/aggregate/aggregate.h"

#include <inttypes.h>

#include "libtrace/aggregate/display_names.h"
#include "libtrace/aggregate/run_notes.h"
#include "libtrace/model/waits.h"

void pmu_aggregate_init(struct pmu_aggregate *aggregate)
{
    *aggregate = (struct pmu_aggregate){.has_children = true};
    pmu_tuples_init(&aggregate->tuples);
}

void pmu_aggregate_deinit(struct pmu_aggregate *aggregate)
{
    pmu_tuples_deinit(&aggregate->tuples);
    pmu_run_table_deinit(&aggregate->runs);
    pmu_vec_deinit(&aggregate->rows);
    pmu_vec_deinit(&aggregate->is_row);
    pmu_event_totals_deinit(&aggregate->events);
    pmu_costs_deinit(&aggregate->own);
    pmu_costs_deinit(&aggregate->children);
    pmu_histograms_deinit(&aggregate->histograms);
    pmu_line_texts_deinit(&aggregate->line_texts);
    pmu_call_tree_deinit(&aggregate->chains.tree);
    pmu_costs_deinit(&aggregate->chains.costs);
    pmu_vec_deinit(&aggregate->chains.chainless);
    pmu_branch_tallies_deinit(&aggregate->branches);
    pmu_series_table_deinit(&aggregate->series);
    pmu_vec_deinit(&aggregate->amounts);
    pmu_notes_deinit(&aggregate->notes);
    pmu_notes_deinit(&aggregate->part_notes);
    *aggregate = (struct pmu_aggregate){0};
}

struct pmu_error *pmu_aggregate_add_keys(struct pmu_aggregate *aggregate,
                                         const struct pmu_list *keys)
{
    pmu_each (name, keys) {
        size_t earlier;
        if (strcmp(*name, PMU_RUN_SET_KEY) == 0)
            return pmu_misuse("unknown key '%s'; use 'run'", *name);
        if (pmu_tuples_find_key(&aggregate->tuples, *name, &earlier))
            return pmu_misuse("the key '%s' is given twice", *name);
        pmu_tuples_add_key(&aggregate->tuples, pmu_key_named(*name));
    }
    return NULL;
}

void pmu_aggregate_add_row(struct pmu_aggregate *aggregate, pmu_tuple row)
{
    pmu_vec_extend_to(&aggregate->is_row, (size_t)row + 1);
    if (!aggregate->is_row.at[row])
        pmu_vec_push(&aggregate->rows, row);
    aggregate->is_row.at[row] = true;
}

// ---- Runs ----

pmu_tuple pmu_set_tuple_of_group(struct pmu_aggregate *aggregate, struct pmu_run_group *group)
{
    struct pmu_tuples *tuples = &aggregate->tuples;
    PMU_AUTO_FREE pmu_value_id *values = pmu_alloc(tuples->keys.count, sizeof(*values));
    for (size_t i = 0; i < tuples->keys.count; i++) {
        const char *value = pmu_run_property(&group->tags, tuples->keys.at[i].name);
        if (value && tuples->keys.at[i].dimension == PMU_DIMENSION_TAG)
            values[i] = pmu_value_of_text(tuples, pmu_span_of(value));
    }
    return group->tuple = pmu_tuple_of_values(tuples, values);
}

void pmu_forget_unknown_events(const struct pmu_aggregate *aggregate, struct pmu_run_group *group)
{
    size_t count = 0;
    pmu_each (event, &group->events)
        if (pmu_strings_find(&aggregate->events.names,
                             pmu_strings_get(&aggregate->runs.texts, *event)) != PMU_NOT_FOUND)
            group->events.at[count++] = *event;
    group->events.count = count;
}

pmu_tuple pmu_aggregate_add_run(struct pmu_aggregate *aggregate, const struct pmu_run *run)
{
    struct pmu_run_group *group = pmu_run_table_add_run(&aggregate->runs, run);
    PMU_AUTO_FREE char *number = pmu_format("%zu", aggregate->runs.groups.count);
    pmu_run_table_set(&aggregate->runs, &group->tags, pmu_span_of(PMU_RUN_SET_KEY),
                      pmu_span_of(number));
    return pmu_set_tuple_of_group(aggregate, group);
}

void pmu_aggregate_condense_runs(const struct pmu_aggregate *aggregate, struct pmu_run_table *runs)
{
    PMU_AUTO(pmu_run_outline_deinit)
    struct pmu_run_outline outline = {.has_slices =
                                          pmu_tuples_have(&aggregate->tuples, PMU_DIMENSION_TIME)};
    pmu_each (key, &aggregate->tuples.keys)
        if (key->dimension == PMU_DIMENSION_TAG)
            pmu_strings_intern(&outline.tags, pmu_span_of(key->name));
    pmu_each (event, &aggregate->events.order)
        pmu_strings_intern(&outline.events, pmu_span_of(aggregate->events.at[*event].name));
    pmu_condense_runs(&aggregate->runs, &outline, runs);
}

// A stored key is only a name. If it has values and is no run's tag, it is a tracepoint's field.
static void recognize_fields(struct pmu_aggregate *aggregate)
{
    struct pmu_tuples *tuples = &aggregate->tuples;
    for (size_t key = 0; aggregate->events.count && key < tuples->keys.count; key++) {
        if (tuples->keys.at[key].dimension != PMU_DIMENSION_TAG ||
            pmu_run_table_has_tag(&aggregate->runs, tuples->keys.at[key].name))
            continue;
        bool has_value = false;
        pmu_each (row, &aggregate->rows)
            has_value |= pmu_tuple_values(tuples, *row)[key] != 0;
        if (has_value)
            pmu_tuples_set_dimension(tuples, key, PMU_DIMENSION_FIELD);
    }
}

bool pmu_aggregate_has_runs_of_rows(struct pmu_aggregate *aggregate)
{
    recognize_fields(aggregate);
    PMU_AUTO(pmu_map_deinit) struct pmu_map sets = {0};
    pmu_each (group, &aggregate->runs.groups)
        pmu_map_slot(&sets, group->tuple);
    pmu_each (row, &aggregate->rows)
        if (!pmu_map_find(&sets, pmu_run_set_of_row(aggregate, *row)))
            return false;
    return true;
}

void pmu_aggregate_inherit(struct pmu_aggregate *aggregate, const struct pmu_run *carrier)
{
    struct pmu_run_table *runs = &aggregate->runs;
    const struct pmu_catalog *catalog = &carrier->catalog;
    pmu_each (tag, &catalog->remarks) {
        size_t key;
        if (tag->kind != PMU_REMARK_TAG || !tag->key ||
            pmu_tuples_find_key(&aggregate->tuples, pmu_text(catalog, tag->key), &key))
            continue;
        pmu_each (group, &runs->groups)
            pmu_run_table_set(runs, &group->tags, catalog->strings.at[tag->key],
                              pmu_strings_get(&catalog->strings, tag->value));
    }
    for (const char *const *fact = pmu_noted_facts; *fact; fact++) {
        const struct pmu_note *note = pmu_notes_find(&aggregate->notes, *fact);
        if (!note)
            continue;
        PMU_AUTO_FREE char *digits = pmu_format("%" PRIu64, note->total);
        pmu_each (group, &runs->groups)
            pmu_run_table_set(runs, &group->facts, pmu_span_of(*fact),
                              pmu_span_of(note->kind == PMU_NOTE_TOTAL ? digits : note->text));
    }
}

// ---- The order of rows ----

struct sorted_value {
    pmu_value_id id;
    struct pmu_cell cell;
};

struct sorted_row {
    pmu_tuple tuple;
    uint64_t cost;                     // the weightiest, which decides most comparisons
    const struct sorted_value *values; // by key
};

struct row_order {
    const struct pmu_aggregate *aggregate;
    const struct pmu_costs *own, *children;
    size_t time_key; // or the number of keys
    const struct sorted_row *rows;
};

static int compare_costs(const struct row_order *order, pmu_tuple a, pmu_tuple b)
{
    const struct pmu_event_totals *events = &order->aggregate->events;
    pmu_each (event, &events->order) {
        const struct pmu_costs *both[] = {order->children, order->own};
        for (size_t i = order->children ? 0 : 1; i < PMU_COUNT_OF(both); i++) {
            uint64_t left = pmu_joined_period(both[i], events, *event, a);
            uint64_t right = pmu_joined_period(both[i], events, *event, b);
            if (left != right)
                return PMU_COMPARE(right, left);
        }
    }
    return 0;
}

// Most rows tie in cost, so this is the hot part of a sort. A name alone mostly settles it.
static int compare_values(const struct pmu_tuples *tuples, const struct sorted_value *a,
                          const struct sorted_value *b)
{
    if (a->id == b->id)
        return 0;
    if (a->cell.kind != PMU_CELL_TEXT || b->cell.kind != PMU_CELL_TEXT)
        return pmu_cell_compare(a->cell, b->cell);
    int order =
        pmu_tuples_have(tuples, PMU_DIMENSION_MODULE) ? strcmp(a->cell.text, b->cell.text) : 0;
    return order ? order : pmu_values_compare(tuples, a->id, b->id);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct row_order *order = context;
    const struct pmu_tuples *tuples = &order->aggregate->tuples;
    const struct sorted_row *a = order->rows + *(const uint32_t *)left,
                            *b = order->rows + *(const uint32_t *)right;
    int result =
        order->time_key < tuples->keys.count
            ? pmu_cell_compare(a->values[order->time_key].cell, b->values[order->time_key].cell)
            : 0;
    result = result ? result : PMU_COMPARE(b->cost, a->cost);
    if (!result && (order->children || order->aggregate->events.count > 1))
        result = compare_costs(order, a->tuple, b->tuple);
    for (size_t key = 0; !result && key < tuples->keys.count; key++)
        result = compare_values(tuples, &a->values[key], &b->values[key]);
    return result;
}

void pmu_sort_rows(const struct pmu_aggregate *aggregate, const struct pmu_costs *own,
                   const struct pmu_costs *children, pmu_tuple *rows, size_t count)
{
    const struct pmu_tuples *tuples = &aggregate->tuples;
    struct row_order order = {aggregate, own, children};
    pmu_tuples_find_key(tuples, "time", &order.time_key);
    const struct pmu_event_totals *events = &aggregate->events;
    PMU_AUTO_FREE struct sorted_row *sorted = pmu_alloc(count, sizeof(*sorted));
    PMU_AUTO_FREE struct sorted_value *values =
        pmu_alloc(count * tuples->keys.count, sizeof(*values));
    for (size_t i = 0, next = 0; i < count; i++) {
        uint64_t cost =
            events->count ? pmu_joined_period(children ?: own, events, events->order.at[0], rows[i])
                          : 0;
        sorted[i] = (struct sorted_row){rows[i], cost, values + next};
        for (size_t key = 0; key < tuples->keys.count; key++)
            values[next++] = (struct sorted_value){
                pmu_tuple_values(tuples, rows[i])[key],
                pmu_key_cell(&tuples->keys.at[key], pmu_tuple_text(tuples, rows[i], key))};
    }
    // Their positions are sorted in their place, as small items move much faster.
    order.rows = sorted;
    for (uint32_t i = 0; i < count; i++)
        rows[i] = i;
    if (count)
        qsort_r(rows, count, sizeof(*rows), compare_rows, &order);
    for (size_t i = 0; i < count; i++)
        rows[i] = sorted[rows[i]].tuple;
}

// ---- Notes ----

// A qualifier that is an address holds for one build. The example is the least name, so that the
// order of the inputs does not matter.
static void warn_of_unmatched_builds(struct pmu_aggregate *aggregate)
{
    struct pmu_tuples *tuples = &aggregate->tuples;
    if (aggregate->runs.groups.count == 1 && aggregate->runs.groups.at[0].runs == 1)
        return;
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings builds = {0};
    PMU_AUTO(pmu_map_deinit) struct pmu_map build_of_name = {0};
    const char *example = NULL;
    size_t count = 0;
    for (pmu_value_id value = 1; value < tuples->values.count; value++) {
        struct pmu_function_name function = pmu_value_parts(tuples, value);
        struct pmu_span build = pmu_build_of_qualifier(pmu_span_of(function.qualifier));
        if (!build.size)
            continue;
        uint64_t *known = pmu_map_slot(&build_of_name, tuples->values.at[value].name);
        uint32_t id = pmu_strings_intern(&builds, build);
        if (!*known)
            *known = id;
        if (*known == id || *known == PMU_NOT_FOUND)
            continue;
        *known = PMU_NOT_FOUND;
        count++;
        example = !example || strcmp(function.name, example) < 0 ? function.name : example;
    }
    PMU_AUTO_FREE char *more = count > 1 ? pmu_format(" (and so for %zu more)", count - 1) : NULL;
    if (example)
        pmu_notes_warn(&aggregate->notes,
                       "only their addresses tell apart the symbols named '%s'%s, so they are not "
                       "matched across the input's builds; give them other names, or build with -g",
                       example, more ? more : "");
}

static int compare_notes(const void *a, const void *b)
{
    return strcmp(((const struct pmu_note *)a)->key, ((const struct pmu_note *)b)->key);
}

struct ranked_row {
    uint64_t rank;
    uint32_t position;
    pmu_tuple row;
};

static int compare_ranks(const void *left, const void *right)
{
    const struct ranked_row *a = left, *b = right;
    return a->rank != b->rank ? PMU_COMPARE(a->rank, b->rank)
                              : PMU_COMPARE(a->position, b->position);
}

// pmu-rec shuffles the runs of a suite, and reports should not show that. Suites that follow each
// other in the input are sorted as one, and keep their place among other runs.
static void unshuffle_rows(struct pmu_aggregate *aggregate)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map rank_of_set = {0};
    uint32_t stretch = 1;
    bool has_suite = false;
    pmu_each (group, &aggregate->runs.groups) {
        uint32_t combination = pmu_combination_of(group);
        has_suite |= combination > 0;
        stretch += !combination;
        uint64_t *rank = pmu_map_slot(&rank_of_set, group->tuple);
        if (!*rank || pmu_pair(stretch, combination) < *rank)
            *rank = pmu_pair(stretch, combination);
    }
    if (!has_suite)
        return;
    PMU_AUTO_VEC(struct ranked_row) rows = {0};
    pmu_each (row, &aggregate->rows) {
        uint64_t rank = *pmu_map_slot(&rank_of_set, pmu_run_set_of_row(aggregate, *row));
        pmu_vec_push(&rows, (struct ranked_row){rank, (uint32_t)rows.count, *row});
    }
    pmu_vec_sort(&rows, compare_ranks);
    for (size_t i = 0; i < rows.count; i++)
        aggregate->rows.at[i] = rows.at[i].row;
}

void pmu_aggregate_finish(struct pmu_aggregate *aggregate)
{
    unshuffle_rows(aggregate);
    pmu_vec_sort(&aggregate->part_notes, compare_notes);
    pmu_notes_merge(&aggregate->notes, &aggregate->part_notes);
    pmu_notes_deinit(&aggregate->part_notes);
    aggregate->part_notes = (struct pmu_notes){0};
    warn_of_unmatched_builds(aggregate);
}

void pmu_warn_of_no_callers(const struct pmu_aggregate *aggregate, struct pmu_notes *notes)
{
    const pmu_u64_vec *chainless = &aggregate->chains.chainless;
    bool has_any_chain = false;
    const char *sampled = "";
    for (size_t event = 0; event < aggregate->events.count; event++) {
        const struct pmu_event_total *total = &aggregate->events.at[event];
        has_any_chain |=
            total->cost.samples > (event < chainless->count ? chainless->at[event] : 0);
        sampled = total->cost.samples ? total->name : sampled;
    }
    if (aggregate->sampled_runs && !has_any_chain) {
        pmu_notes_warn(notes, "the samples have no call chains; %s",
                       pmu_advice_for_chains(sampled));
        return;
    }
    pmu_each (event, &aggregate->events.order) {
        const struct pmu_event_total *total = &aggregate->events.at[*event];
        if (*event < chainless->count && chainless->at[*event])
            pmu_notes_warn(notes,
                           "%" PRIu64 " of %" PRIu64 " samples of %s have no call chains, so the "
                           "shares of callers are too low; %s",
                           chainless->at[*event], total->cost.samples, total->name,
                           pmu_advice_for_chains(total->name));
    }
}
