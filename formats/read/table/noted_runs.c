#include "formats/read/table/noted_runs.h"

#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/aggregate/run_notes.h"

void pmu_noted_runs_init(struct pmu_noted_runs *runs, const struct pmu_raw_table *raw)
{
    *runs = (struct pmu_noted_runs){&raw->notes};
    struct pmu_aggregate *tags = &runs->tags;
    pmu_aggregate_init(tags);
    if (!pmu_read_run_notes(&tags->runs, &raw->notes))
        return;
    PMU_AUTO_VEC(size_t) columns = {0};
    for (size_t column = 0; column < raw->names.count; column++) {
        PMU_AUTO_FREE char *name = pmu_span_copy(raw->names.at[column]);
        PMU_AUTO_FREE char *key = pmu_span_copy(pmu_key_of_column(name));
        if (!pmu_run_table_has_tag(&tags->runs, key) || strcmp(key, PMU_TAG_EXIT) == 0)
            continue;
        pmu_vec_push(&columns, column);
        pmu_tuples_add_key(&tags->tuples, pmu_key_named(key));
    }
    pmu_each (group, &tags->runs.groups) {
        pmu_vec_extend_to(&runs->sets, (size_t)pmu_set_tuple_of_group(tags, group) + 1);
        struct pmu_noted_run_set *set = &runs->sets.at[group->tuple];
        *set = (struct pmu_noted_run_set){group, set->runs + group->runs,
                                          set->failed_runs +
                                              (pmu_run_group_has_failed(group) ? group->runs : 0)};
    }
    PMU_AUTO_FREE pmu_value_id *values = pmu_alloc(columns.count, sizeof(*values));
    for (size_t row = 0; row < raw->lines.count; row++) {
        for (size_t key = 0; key < columns.count; key++)
            values[key] = pmu_value_of_text(&tags->tuples, pmu_raw_cell(raw, row, columns.at[key]));
        pmu_tuple set = pmu_tuple_of_values(&tags->tuples, values);
        if (set >= runs->sets.count || !runs->sets.at[set].group) {
            runs->set_of_row.count = 0;
            return;
        }
        pmu_vec_push(&runs->set_of_row, set);
    }
}

void pmu_noted_runs_deinit(struct pmu_noted_runs *runs)
{
    pmu_aggregate_deinit(&runs->tags);
    pmu_vec_deinit(&runs->set_of_row);
    pmu_vec_deinit(&runs->sets);
}

static void set_seconds(struct pmu_run *run, const char *fact, uint64_t nanoseconds)
{
    pmu_run_set_fact(run, fact, "%.9f", (double)nanoseconds / 1e9);
}

static void warn_of_failed_runs(struct pmu_run *run)
{
    pmu_run_warn(run, "the table includes runs whose workload failed, and does not tell them "
                      "apart; make it with the column run, or with --where exit=0");
}

// The totals are of all the runs together, so they tell the time only of a single one.
static void describe_by_totals(const struct pmu_notes *notes, struct pmu_run *run)
{
    const struct pmu_note *runs = pmu_notes_find(notes, PMU_RUNS_NOTE);
    const struct pmu_note *elapsed = pmu_notes_find(notes, PMU_ELAPSED_NOTE);
    const struct pmu_note *failed = pmu_notes_find(notes, PMU_FAILED_RUNS_NOTE);
    if (runs && runs->total == 1 && elapsed)
        set_seconds(run, PMU_FACT_ELAPSED, elapsed->total);
    if (failed && failed->total)
        warn_of_failed_runs(run);
}

void pmu_noted_runs_describe(const struct pmu_noted_runs *runs, size_t row, struct pmu_run *run)
{
    if (!runs->set_of_row.count) {
        describe_by_totals(runs->notes, run);
        return;
    }
    const struct pmu_noted_run_set *set = &runs->sets.at[runs->set_of_row.at[row]];
    const char *exit_tag = pmu_run_property(&set->group->tags, PMU_TAG_EXIT);
    if (set->failed_runs && set->failed_runs < set->runs)
        warn_of_failed_runs(run);
    else if (exit_tag && *exit_tag)
        pmu_run_set_tag(run, PMU_TAG_EXIT, exit_tag);
    if (set->group->flags & PMU_RUNS_INTERRUPTED)
        pmu_run_set_fact(run, PMU_FACT_INTERRUPTED, "1");
    if (set->runs == 1 && set->group->is_timed)
        set_seconds(run, PMU_FACT_ELAPSED, set->group->elapsed_ns);
    const char *slice = pmu_run_property(&set->group->tags, PMU_SLICE_TAG);
    if (set->runs == 1 && slice)
        pmu_run_set_fact(run, PMU_FACT_SLICE, "%s", slice);
    if (set->runs == 1 && set->group->start_ns)
        set_seconds(run, PMU_FACT_WINDOW_START, set->group->start_ns);
}
