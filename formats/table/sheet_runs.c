#include "formats/table/sheet_runs.h"

struct pmu_sheet_pool {
    const struct pmu_run_group *group; // the last of them
    uint64_t runs, failed_runs;
};

// The sheet's columns that are tags in the roster.
static void copy_tags(const struct pmu_sheet *sheet, const struct pmu_roster *roster,
                      struct pmu_table *tags)
{
    for (size_t row = 0; row < sheet->lines.count; row++)
        pmu_table_add_row(tags);
    for (size_t column = 0; column < sheet->names.count; column++) {
        const char *name = pmu_table_keep(tags, sheet->names.at[column]);
        if (!pmu_roster_has_tag(roster, name) || strcmp(name, PMU_TAG_EXIT) == 0)
            continue;
        size_t copy = pmu_table_add_column(tags, (struct pmu_column){name});
        for (size_t row = 0; row < sheet->lines.count; row++)
            pmu_table_row(tags, row)[copy] =
                pmu_table_span(tags, pmu_sheet_cell(sheet, row, column));
    }
}

void pmu_sheet_runs_init(struct pmu_sheet_runs *runs, const struct pmu_sheet *sheet)
{
    *runs = (struct pmu_sheet_runs){&sheet->notes};
    if (!pmu_roster_read_notes(&runs->roster, &sheet->notes))
        return;
    PMU_AUTO_TABLE tags = {0};
    copy_tags(sheet, &runs->roster, &tags);
    if (!pmu_roster_find_pools(&runs->roster, &tags, &runs->pools))
        return;
    runs->by_pool = pmu_alloc(runs->pools.count, sizeof(*runs->by_pool));
    for (size_t i = 0; i < runs->roster.groups.count; i++) {
        struct pmu_sheet_pool *pool = &runs->by_pool[runs->pools.of_group.at[i]];
        pool->group = &runs->roster.groups.at[i];
        pool->runs += pool->group->runs;
        if (pmu_exit_is_failure(pmu_run_group_tag(pool->group, PMU_TAG_EXIT)))
            pool->failed_runs += pool->group->runs;
    }
}

void pmu_sheet_runs_deinit(struct pmu_sheet_runs *runs)
{
    pmu_roster_deinit(&runs->roster);
    pmu_pools_deinit(&runs->pools);
    free(runs->by_pool);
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

void pmu_sheet_runs_describe(const struct pmu_sheet_runs *runs, size_t row, struct pmu_run *run)
{
    if (!runs->by_pool) {
        describe_by_totals(runs->notes, run);
        return;
    }
    const struct pmu_sheet_pool *pool = &runs->by_pool[runs->pools.of_row.at[row]];
    const char *exit_tag = pmu_run_group_tag(pool->group, PMU_TAG_EXIT);
    if (pool->failed_runs && pool->failed_runs < pool->runs)
        warn_of_failed_runs(run);
    else if (exit_tag && *exit_tag)
        pmu_run_set_tag(run, PMU_TAG_EXIT, exit_tag);
    if (pool->runs == 1 && pool->group->is_timed)
        set_seconds(run, PMU_FACT_ELAPSED, pool->group->elapsed_ns);
    if (pool->runs == 1 && pool->group->start_ns)
        set_seconds(run, PMU_FACT_WINDOW_START, pool->group->start_ns);
}
