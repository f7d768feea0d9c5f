#include "formats/read/table/noted_runs.h"

#include "libtrace/aggregate/run_notes.h"

// The runs that share rows.
struct pmu_noted_run_set {
    struct pmu_run_group last;
    uint64_t runs, failed_runs;
};

void pmu_noted_runs_init(struct pmu_noted_runs *runs, const struct pmu_raw_table *raw)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list tags = {0};
    if (!pmu_read_run_notes(&runs->table, &raw->notes))
        return;
    for (uint32_t column = 0; column < raw->names.count; column++) {
        PMU_AUTO_FREE char *tag = pmu_span_copy(pmu_key_of_column(raw->names.at[column].at));
        if (pmu_run_table_has_tag(&runs->table, tag) && strcmp(tag, PMU_TAG_EXIT) != 0) {
            pmu_vec_push(&runs->columns, column);
            pmu_list_add(&tags, pmu_span_of(tag));
        }
    }
    pmu_each (group, &runs->table.groups) {
        PMU_AUTO_BUFFER key = {0};
        pmu_each (tag, &tags)
            pmu_putf(&key, "%s%c", pmu_run_property(&group->tags, *tag) ?: "", '\0');
        size_t id = pmu_strings_intern(&runs->keys, pmu_buffer_span(&key));
        pmu_vec_extend_to(&runs->sets, id + 1);
        runs->sets.at[id].last = *group;
        runs->sets.at[id].runs += group->runs;
        runs->sets.at[id].failed_runs += pmu_run_group_has_failed(group) ? group->runs : 0;
    }
}

void pmu_noted_runs_deinit(struct pmu_noted_runs *runs)
{
    pmu_run_table_deinit(&runs->table);
    pmu_vec_deinit(&runs->columns);
    pmu_strings_deinit(&runs->keys);
    pmu_vec_deinit(&runs->sets);
}

// It is past the sets if the notes have none for the row.
static size_t set_of_row(struct pmu_noted_runs *runs, const struct pmu_raw_table *raw, size_t row)
{
    PMU_AUTO_BUFFER key = {0};
    pmu_each (column, &runs->columns)
        pmu_putf(&key, "%.*s%c", PMU_SPAN_ARGS(pmu_raw_cell(raw, row, *column)), '\0');
    return pmu_strings_intern(&runs->keys, pmu_buffer_span(&key));
}

void pmu_noted_runs_claim_losses(struct pmu_noted_runs *runs, const struct pmu_raw_table *raw,
                                 struct pmu_notes *notes)
{
    PMU_AUTO_FREE bool *is_claimed = pmu_alloc(runs->sets.count, sizeof(*is_claimed));
    for (size_t row = 0; runs->sets.count && row < raw->lines.count; row++) {
        size_t id = set_of_row(runs, raw, row);
        if (id >= runs->sets.count || runs->sets.at[id].runs != 1 || is_claimed[id])
            continue;
        is_claimed[id] = true;
        pmu_each (loss, &runs->sets.at[id].last.losses)
            pmu_notes_lower(notes, loss->reason, loss->amount);
    }
}

void pmu_noted_runs_describe(struct pmu_noted_runs *runs, const struct pmu_raw_table *raw,
                             size_t row, struct pmu_run *run)
{
    // Without a note of its own, the totals of all the runs tell the time of a single one.
    struct pmu_noted_run_set set = {{.is_timed = pmu_notes_find(&raw->notes, PMU_ELAPSED_NOTE),
                                     .elapsed_ns = pmu_notes_total(&raw->notes, PMU_ELAPSED_NOTE)},
                                    pmu_notes_total(&raw->notes, PMU_RUNS_NOTE),
                                    pmu_notes_total(&raw->notes, PMU_FAILED_RUNS_NOTE)};
    size_t id = set_of_row(runs, raw, row);
    if (id < runs->sets.count)
        set = runs->sets.at[id];
    const char *status = pmu_run_property(&set.last.tags, PMU_TAG_EXIT);
    const char *slice = pmu_run_property(&set.last.tags, PMU_SLICE_TAG);
    if (set.failed_runs && (set.failed_runs < set.runs || !status))
        pmu_run_warn(run, "the table includes runs whose workload failed, and does not tell them "
                          "apart; make it with the column run, or with --where exit=0");
    else if (status && *status)
        pmu_run_set_tag(run, PMU_TAG_EXIT, status);
    if (set.last.flags & PMU_RUNS_INTERRUPTED)
        pmu_run_set_fact(run, PMU_FACT_INTERRUPTED, "1");
    if (set.runs == 1 && set.last.is_timed)
        pmu_run_set_fact(run, PMU_FACT_ELAPSED, "%.9f", (double)set.last.elapsed_ns / 1e9);
    if (set.runs == 1 && set.last.start_ns)
        pmu_run_set_fact(run, PMU_FACT_WINDOW_START, "%.9f", (double)set.last.start_ns / 1e9);
    for (size_t i = 0; set.runs == 1 && i < set.last.losses.count; i++)
        pmu_run_add_loss(run, set.last.losses.at[i].reason, 0, set.last.losses.at[i].amount);
    if (set.runs == 1 && slice)
        pmu_run_set_fact(run, PMU_FACT_SLICE, "%s", slice);
}
