#include "libtrace/aggregate/slices.h"

#include <inttypes.h>

#define NOTE_START "whole_run("

// "RUN:FROM-TO", without TO if the slice goes to the end. To be freed.
static char *format_slice(struct pmu_slice slice)
{
    return slice.to == UINT64_MAX
               ? pmu_format("%" PRIx64 ":%" PRIu64 "-", slice.run, slice.from)
               : pmu_format("%" PRIx64 ":%" PRIu64 "-%" PRIu64, slice.run, slice.from, slice.to);
}

static bool parse_slice(struct pmu_span text, struct pmu_slice *slice)
{
    struct pmu_span run, from;
    slice->to = UINT64_MAX;
    return pmu_span_cut(text, ':', &run, &text) && pmu_span_cut(text, '-', &from, &text) &&
           pmu_parse_hex(run, &slice->run) && pmu_parse_u64(from, &slice->from) &&
           (!text.size || pmu_parse_u64(text, &slice->to));
}

bool pmu_slice_of_run(const struct pmu_run *run, struct pmu_slice *slice)
{
    const char *text = pmu_run_fact(run, PMU_FACT_SLICE);
    return text && parse_slice(pmu_span_of(text), slice);
}

void pmu_mark_slice(struct pmu_run *run, struct pmu_slice slice)
{
    struct pmu_slice outer;
    if (pmu_slice_of_run(run, &outer))
        slice = (struct pmu_slice){outer.run, PMU_MAX(slice.from, outer.from),
                                   PMU_MIN(slice.to, outer.to)};
    PMU_AUTO_FREE char *text = format_slice(slice);
    pmu_run_set_fact(run, PMU_FACT_SLICE, "%s", text);
}

// ---- Totals that slices repeat ----

void pmu_note_whole_run(struct pmu_notes *notes, struct pmu_slice slice, const char *key,
                        uint64_t amount)
{
    PMU_AUTO_FREE char *text = format_slice(slice);
    PMU_AUTO_FREE char *note = pmu_format(NOTE_START "%s,%s)", text, key);
    if (amount)
        pmu_notes_add(notes, note, amount);
}

bool pmu_is_whole_run_note(const char *key)
{
    return pmu_span_starts(pmu_span_of(key), NOTE_START);
}

// What is filtered out is the whole run less what is kept, so it too repeats the whole run.
void pmu_mark_whole_run_losses(struct pmu_run *run, struct pmu_slice slice, uint64_t samples,
                               uint64_t counts)
{
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes repeated = {0};
    pmu_each (loss, &run->catalog.losses)
        pmu_note_whole_run(&repeated, slice, pmu_text(&run->catalog, loss->reason), loss->amount);
    pmu_note_whole_run(&repeated, slice, PMU_LOSS_FILTERED, samples);
    pmu_note_whole_run(&repeated, slice, PMU_LOSS_COUNTS_FILTERED, counts);
    pmu_each (note, &repeated)
        pmu_run_add_loss(run, note->key, 0, note->total);
}

struct repeat {
    struct pmu_slice slice;
    struct pmu_span key; // of the total that it is part of
    struct pmu_note *note;
};

// A slice of a slice repeats the notes of the outer one, so longer keys go first.
static int compare_totals(const struct repeat *a, const struct repeat *b)
{
    int order = PMU_COMPARE(b->key.size, a->key.size);
    order = order ? order : memcmp(a->key.at, b->key.at, a->key.size);
    return order ? order : PMU_COMPARE(a->slice.run, b->slice.run);
}

static int compare_repeats(const void *left, const void *right)
{
    const struct repeat *a = left, *b = right;
    int order = compare_totals(a, b);
    return order ? order : strcmp(a->note->key, b->note->key);
}

// Equal slices, as of a file that is given twice, have added up in one note and stay two.
void pmu_count_whole_runs_once(struct pmu_notes *notes)
{
    PMU_AUTO_VEC(struct repeat) repeats = {0};
    pmu_each (note, notes) {
        struct repeat repeat = {.key = pmu_span_of(note->key), .note = note};
        struct pmu_span slice;
        if (!pmu_span_take(&repeat.key, NOTE_START) ||
            !pmu_span_cut(pmu_span_head(repeat.key, repeat.key.size - 1), ',', &slice, &repeat.key))
            continue;
        if (parse_slice(slice, &repeat.slice))
            pmu_vec_push(&repeats, repeat);
    }
    pmu_vec_sort(&repeats, compare_repeats);
    for (size_t first = 0, i = 1; i < repeats.count; i++) {
        if (compare_totals(&repeats.at[first], &repeats.at[i]) != 0) {
            first = i;
            continue;
        }
        uint64_t *kept = &repeats.at[first].note->total, *other = &repeats.at[i].note->total;
        PMU_AUTO_FREE char *key = pmu_span_copy(repeats.at[i].key);
        pmu_notes_lower(notes, key, PMU_MIN(*kept, *other));
        *kept = PMU_MAX(*kept, *other);
        *other = 0;
    }
    struct pmu_notes rest = {0};
    pmu_each (note, notes)
        if (note->total || !pmu_is_whole_run_note(note->key))
            pmu_notes_merge(&rest, &(struct pmu_notes){note, 1});
    pmu_notes_deinit(notes);
    *notes = rest;
}

// ---- Joining runs ----

struct sliced_group {
    struct pmu_slice slice;
    pmu_tuple tags; // without PMU_RUN_SET_KEY
    uint32_t group;
};

static int compare_slices(const void *left, const void *right)
{
    const struct sliced_group *a = left, *b = right;
    int order = PMU_COMPARE(a->slice.run, b->slice.run);
    order = order ? order : PMU_COMPARE(a->tags, b->tags);
    order = order ? order : PMU_COMPARE(a->slice.from, b->slice.from);
    order = order ? order : PMU_COMPARE(a->slice.to, b->slice.to);
    return order ? order : PMU_COMPARE(a->group, b->group);
}

// Slices may have passed different filters.
static bool are_alike(const struct pmu_run_group *a, const struct pmu_run_group *b)
{
    uint64_t events = 0;
    pmu_each (event, &a->events)
        events += pmu_hash_mix(1, *event);
    pmu_each (event, &b->events)
        events -= pmu_hash_mix(1, *event);
    return !events && a->runs == b->runs && a->is_timed == b->is_timed &&
           pmu_run_group_has_failed(a) == pmu_run_group_has_failed(b);
}

// The notes of runs that were read directly are added later, so these totals may wrap until then.
static void join_groups(struct pmu_aggregate *aggregate, struct pmu_run_group *first,
                        const struct pmu_run_group *next)
{
    first->flags |= next->flags;
    first->elapsed_ns += next->elapsed_ns;
    pmu_notes_add(&aggregate->notes, PMU_RUNS_NOTE, -next->runs);
    if (pmu_run_group_has_failed(next))
        pmu_notes_add(&aggregate->notes, PMU_FAILED_RUNS_NOTE, -next->runs);
    if (!next->is_timed)
        return;
    pmu_notes_add(&aggregate->notes, PMU_TIMED_RUNS_NOTE, -next->runs);
    PMU_AUTO_FREE char *seconds = pmu_format("%.9f", (double)first->elapsed_ns / 1e9);
    pmu_run_table_set(&aggregate->runs, &first->facts, pmu_span_of(PMU_FACT_ELAPSED),
                      pmu_span_of(seconds));
}

// Run sets that share a run become one: a union-find over the values of PMU_RUN_SET_KEY.
struct set_union {
    struct pmu_tuples *tuples;
    size_t key;
    bool has_key;
    pmu_value_id *parents; // 0 for a root
};

static pmu_value_id root_of(const struct set_union *sets, pmu_tuple tuple)
{
    pmu_value_id value = pmu_tuple_values(sets->tuples, tuple)[sets->key];
    while (sets->parents[value])
        value = sets->parents[value];
    return value;
}

static void unite(struct set_union *sets, pmu_tuple a, pmu_tuple b)
{
    if (sets->has_key && root_of(sets, a) != root_of(sets, b))
        sets->parents[root_of(sets, b)] = root_of(sets, a);
}

static pmu_tuple in_united_set(const struct set_union *sets, pmu_tuple tuple)
{
    return pmu_tuple_with(sets->tuples, tuple, sets->key, root_of(sets, tuple));
}

static void move_cost(struct pmu_costs *costs, uint32_t event, pmu_tuple from, pmu_tuple to)
{
    struct pmu_cost cost = pmu_cost_of(costs, event, from);
    if (!cost.is_known)
        return;
    *pmu_cost_at(costs, event, from) = (struct pmu_cost){0};
    pmu_cost_add(pmu_cost_at(costs, event, to), cost);
}

static void move_rows(struct pmu_aggregate *aggregate, const struct set_union *sets)
{
    PMU_AUTO(pmu_free_at) pmu_u32_vec rows = aggregate->rows;
    aggregate->rows = (pmu_u32_vec){0};
    pmu_each (row, &rows)
        aggregate->is_row.at[*row] = false;
    pmu_each (row, &rows) {
        pmu_tuple target = in_united_set(sets, *row);
        pmu_aggregate_add_row(aggregate, target);
        for (uint32_t event = 0; target != *row && event < aggregate->events.count; event++) {
            move_cost(&aggregate->own, event, *row, target);
            move_cost(&aggregate->children, event, *row, target);
        }
    }
    pmu_each (amount, &aggregate->amounts)
        amount->row = in_united_set(sets, amount->row);
    pmu_each (group, &aggregate->runs.groups)
        group->tuple = in_united_set(sets, group->tuple);
}

// Equal slices are taken for a file that was given twice.
static void warn_of_overlap(const struct sliced_group *slices, size_t count,
                            struct pmu_notes *notes)
{
    for (size_t i = 1; i < count; i++) {
        struct pmu_slice a = slices[i - 1].slice, b = slices[i].slice;
        if (a.run == b.run && slices[i - 1].tags == slices[i].tags && b.from < a.to &&
            (a.from != b.from || a.to != b.to))
            pmu_notes_warn(notes,
                           "slices of one run overlap in --time, so what is in both counts twice");
    }
}

void pmu_join_slices(struct pmu_aggregate *aggregate)
{
    struct pmu_run_table *runs = &aggregate->runs;
    struct set_union sets = {&aggregate->tuples};
    sets.has_key = pmu_tuples_find_key(sets.tuples, PMU_RUN_SET_KEY, &sets.key);
    PMU_AUTO_FREE bool *is_kept = pmu_alloc(runs->groups.count, sizeof(*is_kept));
    PMU_AUTO_VEC(struct sliced_group) slices = {0};
    for (uint32_t i = 0; i < runs->groups.count; i++) {
        struct sliced_group sliced = {.tags = runs->groups.at[i].tuple, .group = i};
        const char *text = pmu_run_property(&runs->groups.at[i].tags, PMU_SLICE_TAG);
        is_kept[i] = true;
        if (!text || !parse_slice(pmu_span_of(text), &sliced.slice))
            continue;
        if (sets.has_key)
            sliced.tags = pmu_tuple_with(sets.tuples, sliced.tags, sets.key, 0);
        pmu_vec_push(&slices, sliced);
    }
    pmu_vec_sort(&slices, compare_slices);
    warn_of_overlap(slices.at, slices.count, &aggregate->notes);
    // Slices with a gap are no repeats of each other. Elsewhere they stay apart, as what lies
    // between may still be merged.
    bool spans_gaps = sets.has_key && !pmu_tuples_have(sets.tuples, PMU_DIMENSION_TIME);
    PMU_AUTO_FREE pmu_value_id *parents = pmu_alloc(sets.tuples->values.count, sizeof(*parents));
    sets.parents = parents;
    pmu_each (first, &slices) {
        struct pmu_run_group *group = &runs->groups.at[first->group];
        for (const struct sliced_group *next = first + 1;
             is_kept[first->group] && next < slices.at + slices.count &&
             next->slice.run == first->slice.run && next->tags == first->tags &&
             (spans_gaps || next->slice.from <= first->slice.to);
             next++) {
            const struct pmu_run_group *other = &runs->groups.at[next->group];
            if (!is_kept[next->group] || next->slice.from < first->slice.to ||
                !are_alike(group, other))
                continue;
            join_groups(aggregate, group, other);
            unite(&sets, group->tuple, other->tuple);
            first->slice.to = next->slice.to;
            is_kept[next->group] = false;
        }
        bool is_whole = !first->slice.from && first->slice.to == UINT64_MAX;
        PMU_AUTO_FREE char *text = format_slice(first->slice);
        pmu_run_table_set(runs, &group->tags, pmu_span_of(PMU_SLICE_TAG),
                          pmu_span_of(is_whole ? "" : text));
    }
    pmu_run_table_keep(runs, is_kept);
    if (sets.has_key && slices.count)
        move_rows(aggregate, &sets);
    pmu_count_whole_runs_once(&aggregate->notes);
}
