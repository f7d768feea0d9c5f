#include "libtrace/aggregate/filter.h"

#include <xxhash.h>

#include "libtrace/aggregate/from_table.h"
#include "libtrace/aggregate/slices.h"

// ---- Selecting ----

static void select_rows(struct pmu_aggregate *aggregate, struct pmu_condition *condition,
                        size_t key, struct pmu_subset *subset)
{
    const struct pmu_tuples *tuples = &aggregate->tuples;
    condition->was_asked = true;
    pmu_each (row, &aggregate->rows) {
        pmu_value_id value = pmu_tuple_values(tuples, *row)[key];
        if (pmu_condition_holds_function(condition, pmu_value_parts(tuples, value)))
            continue;
        subset->rows[*row] = false;
        subset->divides_code |= pmu_key_is_of_code(&tuples->keys.at[key]);
    }
}

static void select_runs(struct pmu_aggregate *aggregate, struct pmu_condition *condition,
                        struct pmu_subset *subset)
{
    for (size_t i = 0; i < aggregate->runs.groups.count; i++)
        subset->groups[i] &= pmu_condition_holds(
            condition, pmu_run_property(&aggregate->runs.groups.at[i].tags, condition->key));
}

// `cut` gets the hash of a condition that divides runs.
static struct pmu_error *apply(struct pmu_aggregate *aggregate, struct pmu_condition *condition,
                               struct pmu_subset *subset, struct pmu_slice *cut)
{
    size_t key;
    if (pmu_tuples_find_key(&aggregate->tuples, condition->key, &key)) {
        select_rows(aggregate, condition, key, subset);
        if (aggregate->tuples.keys.at[key].dimension == PMU_DIMENSION_TAG)
            select_runs(aggregate, condition, subset);
        else
            cut->rows += condition->hash;
    } else if (condition->kind == PMU_BY_TAG) {
        select_runs(aggregate, condition, subset);
        if (!pmu_run_table_has_tag(&aggregate->runs, condition->key))
            subset->absent_tag = condition->key;
    } else if (condition->kind == PMU_BY_EVENT) {
        cut->events = condition->hash;
        for (size_t event = 0; event < aggregate->events.count; event++)
            subset->events[event] &=
                pmu_condition_holds(condition, aggregate->events.at[event].name);
    } else if (aggregate->branches.are_kept && condition->kind >= PMU_BY_MODULE) {
        return NULL; // a module or a symbol picks the rows of a view, which needs all tallies
    } else {
        return pmu_fail("the table has no column '%s' to filter by; filter where it is made, or "
                        "add that key there",
                        condition->key);
    }
    return NULL;
}

// A row goes with its runs. It cannot be divided, unless the runs on one side had no samples.
static struct pmu_error *follow_runs(struct pmu_aggregate *aggregate, struct pmu_subset *subset)
{
    enum {
        KEEPS_RUNS = 1,
        KEEPS_SAMPLES = 2,
        DROPS_SAMPLES = 4
    };
    PMU_AUTO(pmu_map_deinit) struct pmu_map verdicts = {0}; // by run set
    for (size_t i = 0; i < aggregate->runs.groups.count; i++) {
        const struct pmu_run_group *group = &aggregate->runs.groups.at[i];
        uint64_t *verdict = pmu_map_slot(&verdicts, group->tuple);
        *verdict |= subset->groups[i] ? KEEPS_RUNS : 0;
        if (group->events.count)
            *verdict |= subset->groups[i] ? KEEPS_SAMPLES : DROPS_SAMPLES;
    }
    pmu_each (row, &aggregate->rows) {
        uint64_t verdict = *pmu_map_slot(&verdicts, pmu_run_set_of_row(aggregate, *row));
        if (subset->rows[*row] && verdict & KEEPS_SAMPLES && verdict & DROPS_SAMPLES)
            return pmu_fail("the table adds up runs that differ in their exit status; filter where "
                            "it is made, or add the key 'exit' there");
        subset->rows[*row] &= verdict & KEEPS_RUNS && !(verdict & DROPS_SAMPLES);
    }
    return NULL;
}

// An event goes with the last run that sampled it.
static void drop_unsampled_events(struct pmu_subset *subset, const struct pmu_aggregate *aggregate)
{
    const struct pmu_run_table *runs = &aggregate->runs;
    if (runs->is_inferred || !memchr(subset->groups, false, runs->groups.count))
        return;
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings sampled = {0};
    for (size_t i = 0; i < runs->groups.count; i++)
        for (size_t e = 0; subset->groups[i] && e < runs->groups.at[i].events.count; e++)
            pmu_strings_intern(&sampled, runs->texts.at[runs->groups.at[i].events.at[e]]);
    for (size_t event = 0; event < aggregate->events.count; event++)
        subset->events[event] &=
            pmu_strings_find(&sampled, pmu_span_of(aggregate->events.at[event].name)) !=
            PMU_NOT_FOUND;
}

// Those that were there only for the events that are left out.
static void drop_empty_rows(struct pmu_subset *subset, const struct pmu_aggregate *aggregate)
{
    if (!memchr(subset->events, false, aggregate->events.count))
        return;
    pmu_each (row, &aggregate->rows) {
        bool has_cost = false;
        for (size_t event = 0; event < aggregate->events.count; event++)
            has_cost |=
                subset->events[event] && (pmu_cost_of(&aggregate->own, event, *row).samples ||
                                          pmu_cost_of(&aggregate->children, event, *row).period);
        subset->rows[*row] &= has_cost;
    }
}

// ---- Accounting for the rest ----

static bool lacks_name(const struct pmu_tuples *tuples, pmu_tuple row, size_t key)
{
    const char *name = pmu_tuple_text(tuples, row, key);
    return strcmp(name, PMU_UNKNOWN_NAME) == 0 ||
           pmu_cell_of_number(pmu_span_of(name)).kind == PMU_CELL_ADDRESS;
}

// A total that is of some of the samples goes, unless the rows tell which those are.
static void drop_totals_of_samples(struct pmu_notes *notes, bool has_names)
{
    struct pmu_notes rest = {0};
    pmu_each (note, notes)
        if (!pmu_span_is_one_of(pmu_span_of(note->key),
                                PMU_TRUNCATED_NOTE " " PMU_LOSS_HIDDEN_FRAMES) &&
            (has_names || strcmp(note->key, PMU_UNNAMED_NOTE) != 0))
            pmu_copy_note(&rest, note);
    pmu_replace_notes(notes, rest);
}

static void discount_samples(const struct pmu_aggregate *aggregate, const struct pmu_subset *subset,
                             struct pmu_aggregate *kept)
{
    size_t position = 0, name_key;
    bool has_names = pmu_tuples_find_key(&aggregate->tuples, "sym", &name_key);
    bool has_dropped = false;
    pmu_each (event, &aggregate->events.order) {
        struct pmu_cost dropped = {0};
        pmu_each (row, &aggregate->rows) {
            if (subset->rows[*row] && subset->events[*event])
                continue;
            struct pmu_cost cost = pmu_cost_of(&aggregate->own, *event, *row);
            pmu_cost_add(&dropped, cost);
            if (has_names && lacks_name(&aggregate->tuples, *row, name_key))
                pmu_notes_lower(&kept->notes, PMU_UNNAMED_NOTE, cost.samples);
        }
        has_dropped |= dropped.samples > 0;
        pmu_notes_lower(&kept->notes, "samples", dropped.samples);
        if (dropped.samples)
            pmu_notes_add(&kept->notes, PMU_LOSS_FILTERED, dropped.samples);
        if (!subset->events[*event])
            continue;
        // Unless all were, the rows do not tell how many of the samples that are left were exact.
        struct pmu_event_total *total = &kept->events.at[position++];
        if (dropped.samples)
            total->exact = total->exact == total->cost.samples ? total->exact - dropped.samples : 0;
        total->cost.samples -= dropped.samples;
        total->cost.period -= dropped.period;
    }
    if (has_dropped)
        drop_totals_of_samples(&kept->notes, has_names);
}

static void discount_runs(const struct pmu_run_table *runs, const bool *is_kept,
                          struct pmu_notes *notes)
{
    for (size_t i = 0; !runs->is_inferred && i < runs->groups.count; i++) {
        const struct pmu_run_group *group = &runs->groups.at[i];
        if (is_kept[i])
            continue;
        struct pmu_slice slice;
        pmu_notes_add(notes, PMU_RUNS_FILTERED_NOTE, group->runs);
        if (pmu_parse_slice(pmu_run_property(&group->tags, PMU_SLICE_TAG), &slice))
            pmu_note_whole_run(notes, slice, PMU_RUNS_FILTERED_NOTE, group->runs);
        pmu_notes_lower(notes, PMU_RUNS_NOTE, group->runs);
        pmu_notes_lower(notes, PMU_TIMED_RUNS_NOTE, group->is_timed ? group->runs : 0);
        pmu_notes_lower(notes, PMU_ELAPSED_NOTE, group->elapsed_ns);
        pmu_notes_lower(notes, PMU_FAILED_RUNS_NOTE,
                        pmu_run_group_has_failed(group) ? group->runs : 0);
    }
    static const char *const totals[] = {PMU_RUNS_NOTE, PMU_TIMED_RUNS_NOTE, PMU_ELAPSED_NOTE,
                                         PMU_FAILED_RUNS_NOTE, PMU_UNCOUNTED_NOTE};
    bool drops_all = runs->groups.count && !memchr(is_kept, true, runs->groups.count);
    for (size_t i = 0; drops_all && i < PMU_COUNT_OF(totals); i++)
        pmu_notes_lower(notes, totals[i], UINT64_MAX);
}

// Fills empty notes with the losses of the runs, and with what of them other slices repeat.
static void sum_losses(const struct pmu_run_table *runs, struct pmu_notes *losses)
{
    pmu_each (group, &runs->groups) {
        struct pmu_slice slice = {0};
        bool is_slice = pmu_parse_slice(pmu_run_property(&group->tags, PMU_SLICE_TAG), &slice);
        pmu_each (loss, &group->losses) {
            pmu_notes_add(losses, loss->reason, loss->amount);
            pmu_note_whole_run(losses, slice, loss->reason, is_slice ? loss->amount : 0);
        }
    }
    pmu_count_whole_runs_once(losses);
}

static void take_out_losses(const struct pmu_run_table *runs, struct pmu_notes *notes)
{
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes losses = {0};
    sum_losses(runs, &losses);
    struct pmu_notes rest = {0};
    pmu_each (note, notes) {
        PMU_AUTO_FREE char *total = pmu_span_copy(pmu_total_of_note(note->key));
        if (!pmu_is_whole_run_note(note->key) || !pmu_notes_find(&losses, total))
            pmu_copy_note(&rest, note);
    }
    pmu_each (loss, &losses)
        pmu_notes_lower(&rest, loss->key, loss->total);
    pmu_replace_notes(notes, rest);
}

// It stands in for the hash of a run, which only a filter on the recording could have made.
static uint64_t hash_aggregate(const struct pmu_aggregate *aggregate)
{
    uint64_t hash = aggregate->rows.count;
    pmu_each (event, &aggregate->events)
        hash += pmu_hash_mix(event->cost.samples, event->cost.period);
    pmu_each (note, &aggregate->notes)
        hash += note->kind == PMU_NOTE_TOTAL ? XXH64(note->key, strlen(note->key), note->total) : 0;
    return hash;
}

// Makes a slice of each run. What filters have left out is known only for all of them together.
static void mark_slices(struct pmu_aggregate *kept, struct pmu_slice cut)
{
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes repeated = {0};
    pmu_note_whole_run(&repeated, cut, PMU_LOSS_FILTERED, pmu_notes_total(&kept->notes, "samples"));
    pmu_each (note, &kept->notes)
        if (pmu_is_whole_run_note(note->key) ||
            pmu_span_ends(pmu_span_of(note->key), PMU_LOSS_FILTERED))
            pmu_note_whole_run(&repeated, cut, note->key, note->total);
    pmu_notes_merge(&kept->notes, &repeated);
    pmu_each (group, &kept->runs.groups) {
        cut.run++;
        PMU_AUTO_FREE char *text =
            pmu_cut_slice(pmu_run_property(&group->tags, PMU_SLICE_TAG), cut);
        pmu_run_table_set(&kept->runs, &group->tags, pmu_span_of(PMU_SLICE_TAG), pmu_span_of(text));
    }
}

struct pmu_error *pmu_filter_aggregate(struct pmu_conditions *conditions,
                                       struct pmu_aggregate *aggregate, bool is_profile,
                                       struct pmu_subset *subset, struct pmu_aggregate *kept)
{
    struct pmu_slice cut = {hash_aggregate(aggregate), 0, UINT64_MAX};
    pmu_each (condition, conditions)
        if (pmu_condition_is_set(condition))
            PMU_TRY(apply(aggregate, condition, subset, &cut));
    PMU_TRY(follow_runs(aggregate, subset));
    if (is_profile) {
        drop_unsampled_events(subset, aggregate);
        drop_empty_rows(subset, aggregate);
    }
    pmu_each (key, &aggregate->tuples.keys)
        pmu_tuples_add_key(&kept->tuples, *key);
    PMU_TRY(pmu_aggregate_merge(kept, aggregate, subset));
    // A caller's cost does not say how much of it fell in the code that is left.
    kept->has_children &= !subset->divides_code;
    kept->runs.is_inferred &= kept->runs.groups.count > 0;
    pmu_notes_merge(&kept->notes, &aggregate->notes);
    discount_samples(aggregate, subset, kept);
    discount_runs(&aggregate->runs, subset->groups, &kept->notes);
    if (is_profile && cut.events)
        pmu_each (group, &kept->runs.groups)
            pmu_forget_unknown_events(kept, group);
    take_out_losses(&aggregate->runs, &kept->notes);
    if (is_profile && !aggregate->runs.is_inferred && (cut.rows || cut.events))
        mark_slices(kept, cut);
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes losses = {0};
    sum_losses(&kept->runs, &losses);
    pmu_notes_merge(&kept->notes, &losses);
    return NULL;
}

void pmu_note_dropped_rows(struct pmu_notes *notes, const struct pmu_subset *subset, size_t rows)
{
    if (rows)
        pmu_notes_add(notes, PMU_ROWS_FILTERED_NOTE, rows);
    if (subset->absent_tag)
        pmu_notes_warn(notes,
                       "a table that does not keep the tag '%s' is left out, though its runs may "
                       "have had it; filter where it is made",
                       subset->absent_tag);
}
