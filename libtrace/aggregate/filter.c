#include "libtrace/aggregate/filter.h"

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

static struct pmu_error *apply(struct pmu_aggregate *aggregate, struct pmu_condition *condition,
                               struct pmu_subset *subset)
{
    size_t key;
    if (pmu_tuples_find_key(&aggregate->tuples, condition->key, &key)) {
        select_rows(aggregate, condition, key, subset);
        if (aggregate->tuples.keys.at[key].dimension == PMU_DIMENSION_TAG)
            select_runs(aggregate, condition, subset);
    } else if (condition->kind == PMU_BY_TAG) {
        select_runs(aggregate, condition, subset);
        if (!pmu_run_table_has_tag(&aggregate->runs, condition->key))
            subset->absent_tag = condition->key;
    } else if (condition->kind == PMU_BY_EVENT) {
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

struct pmu_error *pmu_aggregate_select(struct pmu_aggregate *aggregate,
                                       struct pmu_conditions *conditions, struct pmu_subset *subset)
{
    pmu_each (condition, conditions)
        if (pmu_condition_is_set(condition))
            PMU_TRY(apply(aggregate, condition, subset));
    return follow_runs(aggregate, subset);
}

void pmu_subset_drop_empty_rows(struct pmu_subset *subset, const struct pmu_aggregate *aggregate)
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

static void discount_samples(const struct pmu_aggregate *aggregate, const struct pmu_subset *subset,
                             struct pmu_aggregate *kept)
{
    size_t position = 0;
    pmu_each (event, &aggregate->events.order) {
        struct pmu_cost dropped = {0};
        pmu_each (row, &aggregate->rows)
            if (!subset->rows[*row] || !subset->events[*event])
                pmu_cost_add(&dropped, pmu_cost_of(&aggregate->own, *event, *row));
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
}

static void discount_runs(const struct pmu_run_table *runs, const bool *is_kept,
                          struct pmu_notes *notes)
{
    for (size_t i = 0; !runs->is_inferred && i < runs->groups.count; i++) {
        const struct pmu_run_group *group = &runs->groups.at[i];
        if (is_kept[i])
            continue;
        pmu_notes_add(notes, "runs_filtered_out", group->runs);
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

struct pmu_error *pmu_aggregate_extract(struct pmu_aggregate *aggregate,
                                        const struct pmu_subset *subset, struct pmu_aggregate *kept)
{
    pmu_each (key, &aggregate->tuples.keys)
        pmu_tuples_add_key(&kept->tuples, *key);
    PMU_TRY(pmu_aggregate_merge(kept, aggregate, subset));
    // A caller's cost does not say how much of it fell in the code that is left.
    kept->has_children &= !subset->divides_code;
    kept->runs.is_inferred &= kept->runs.groups.count > 0;
    pmu_notes_merge(&kept->notes, &aggregate->notes);
    discount_samples(aggregate, subset, kept);
    discount_runs(&aggregate->runs, subset->groups, &kept->notes);
    return NULL;
}
