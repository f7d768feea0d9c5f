// Finds the runs behind the rows of a table, and leaves out those that failed.
#include <inttypes.h>

#include "libtrace/analysis/metrics/intake.h"
#include "libtrace/analysis/profile/merge.h"
#include "libtrace/analysis/profile/profile.h"

static const double latest_slice = 1e9; // seconds

struct search {
    struct pmu_intake *intake;
    const struct pmu_table *table;
    struct pmu_table_runs *runs;
    bool is_noted;            // the roster is the table's or the run's own, and no surmise
    enum pmu_trial_size size; // of each pool
    bool has_slices;
    uint64_t slice_ns; // 0 if the table does not say
};

void pmu_table_runs_deinit(struct pmu_table_runs *runs)
{
    for (size_t pool = 0; runs->pooled && pool < runs->pools.count; pool++)
        pmu_list_deinit(&runs->pooled[pool].events);
    pmu_roster_deinit(&runs->roster);
    pmu_pools_deinit(&runs->pools);
    free(runs->pooled);
    free(runs->keeps_row);
}

static uint64_t total_of(const struct pmu_table *table, const char *key)
{
    const struct pmu_note *note = pmu_notes_find(&table->notes, key);
    return note ? note->total : 0;
}

static bool has_column(const struct pmu_table *table, const char *name)
{
    size_t column;
    return pmu_table_find_column(table, name, &column);
}

static struct pmu_error *find_slice(struct search *search)
{
    struct pmu_readings *readings = search->intake->readings;
    search->has_slices =
        has_column(search->table, "time") &&
        (has_column(&readings->rows, "time") || has_column(&readings->variants, "time"));
    if (!search->has_slices)
        return NULL;
    uint64_t asked = search->intake->options->interval;
    uint64_t expected = asked ? asked : readings->slice_ns;
    PMU_TRY(pmu_table_interval(search->table, expected, &search->slice_ns));
    if (asked && !search->slice_ns)
        return pmu_fail("--interval cannot apply: the table does not say how long its slices are; "
                        "use -s time");
    readings->slice_ns = search->slice_ns ? search->slice_ns : expected;
    return NULL;
}

// ---- The roster ----

static bool is_tag_column(const struct pmu_column *column)
{
    return column->role == PMU_COLUMN_KEY && pmu_key_is_of_run(column->name);
}

static bool read_roster(struct search *search)
{
    struct pmu_roster *roster = &search->runs->roster;
    pmu_roster_add_table(roster, search->table, search->intake->run);
    if (pmu_is_profile_table(search->table) && search->table->row_count)
        pmu_each (column, &search->table->columns)
            roster->has_gaps |= is_tag_column(column) && !pmu_roster_has_tag(roster, column->name);
    if (!roster->has_gaps)
        return true;
    pmu_roster_deinit(roster);
    *roster = (struct pmu_roster){0};
    return false;
}

static void add_group_of_row(struct search *search, const struct pmu_cell *row)
{
    struct pmu_roster *roster = &search->runs->roster;
    struct pmu_run_group *group = pmu_roster_add_group(roster);
    PMU_AUTO_BUFFER value = {0};
    pmu_each (column, &search->table->columns) {
        value.count = 0;
        pmu_put_cell(&value, *row++);
        if (is_tag_column(column))
            pmu_roster_set_tag(roster, group, pmu_span_of(column->name), pmu_buffer_span(&value));
    }
}

// Makes a group for each set of tags in the rows of a profile.
static void surmise_groups(struct search *search)
{
    const struct pmu_table *table = search->table;
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings seen = {0};
    PMU_AUTO_BUFFER tags = {0};
    for (size_t row = 0; row < table->row_count; row++) {
        tags.count = 0;
        for (size_t column = 0; column < table->columns.count; column++) {
            pmu_put_char(&tags, '\0');
            if (is_tag_column(&table->columns.at[column]))
                pmu_put_cell(&tags, pmu_table_row(table, row)[column]);
        }
        if (pmu_strings_intern(&seen, pmu_buffer_span(&tags)) > search->runs->roster.groups.count)
            add_group_of_row(search, pmu_table_row(table, row));
    }
}

// The totals in the notes tell of a group only if they are of one run.
static void surmise_roster(struct search *search)
{
    const struct pmu_table *table = search->table;
    struct pmu_roster *roster = &search->runs->roster;
    uint64_t runs = total_of(table, PMU_RUNS_NOTE), uncounted = total_of(table, PMU_UNCOUNTED_NOTE);
    bool has_numbers = has_column(table, PMU_TAG_RUN);
    if (pmu_is_profile_table(table))
        surmise_groups(search);
    else if (table->kind && runs == 1 && !uncounted)
        pmu_roster_add_group(roster);
    if (!has_numbers && runs + uncounted > 1)
        search->size = PMU_SIZE_UNKNOWN;
    else if (!has_numbers && !runs)
        search->size = PMU_SIZE_PRESUMED;
    if (has_numbers && roster->groups.count && runs > roster->groups.count)
        pmu_notes_warn(search->intake->notes,
                       "a table is of %" PRIu64 " runs, but only those that have rows are counted",
                       runs);
    if (runs == 1 && !uncounted && roster->groups.count == 1) {
        roster->groups.at[0].is_timed = total_of(table, PMU_TIMED_RUNS_NOTE) == 1;
        roster->groups.at[0].elapsed_ns = total_of(table, PMU_ELAPSED_NOTE);
    }
}

// ---- Runs that failed ----

static struct pmu_error *sift_groups(struct search *search, bool *keeps_group)
{
    struct pmu_table_runs *runs = search->runs;
    for (size_t i = 0; i < runs->roster.groups.count; i++) {
        const struct pmu_run_group *group = &runs->roster.groups.at[i];
        keeps_group[i] =
            !search->is_noted ||
            !pmu_intake_has_failed(search->intake, pmu_run_group_tag(group, PMU_TAG_EXIT));
        search->intake->failed_runs += keeps_group[i] ? 0 : group->runs;
        if (!keeps_group[i])
            pmu_intake_failure(search->intake, group);
    }
    if (!search->intake->failed_runs ||
        pmu_pools_sift_rows(&runs->pools, &runs->roster, keeps_group, runs->keeps_row))
        return NULL;
    return pmu_fail("the table adds up runs whose workload failed with others; give pmu-agg "
                    "--where exit=0, or add exit to its -s");
}

// Without a roster, only a column `exit`, or the tag of the whole table, tells which rows failed.
static void sift_rows(struct search *search)
{
    struct pmu_intake *intake = search->intake;
    const struct pmu_table *table = search->table;
    size_t column = 0;
    bool has_exits = pmu_table_find_column(table, PMU_TAG_EXIT, &column);
    PMU_AUTO_BUFFER cell = {0};
    for (size_t row = 0; row < table->row_count; row++) {
        cell.count = 0;
        if (has_exits)
            pmu_put_cell(&cell, pmu_table_row(table, row)[column]);
        search->runs->keeps_row[row] = !pmu_intake_has_failed(
            intake, has_exits ? pmu_buffer_text(&cell) : pmu_run_tag(intake->run, PMU_TAG_EXIT));
        intake->failed_rows += !search->runs->keeps_row[row];
    }
    bool is_of_means = table->kind && strcmp(table->kind, PMU_RATIO_TABLE) == 0;
    if (!has_exits && !is_of_means && total_of(table, PMU_FAILED_RUNS_NOTE))
        pmu_notes_warn(intake->notes, "a table includes runs whose workload failed, and does not "
                                      "tell them apart; make it with --where exit=0");
}

// ---- Pools become trials ----

static void survey_rows(struct search *search, bool *has_rows)
{
    struct pmu_table_runs *runs = search->runs;
    size_t column = 0;
    bool has_time = search->slice_ns && pmu_table_find_column(search->table, "time", &column);
    for (size_t row = 0; row < search->table->row_count; row++) {
        uint32_t pool = runs->pools.of_row.at[row];
        uint64_t *end = &runs->pooled[pool].last_slice_end_ns;
        double start = 0;
        has_rows[pool] |= runs->keeps_row[row];
        if (has_time && pmu_cell_number(pmu_table_row(search->table, row)[column], &start) &&
            start >= 0 && start < latest_slice)
            *end = PMU_MAX(*end, (uint64_t)llround(start * 1e9) + search->slice_ns);
    }
}

static void add_to_pool(struct pmu_pooled_runs *pooled, const struct pmu_run_group *group)
{
    pooled->group = group;
    pooled->trial.weight += (double)group->runs;
    pooled->trial.member_count++;
    pmu_each (event, &group->events)
        if (!pmu_list_has(&pooled->events, *event))
            pmu_list_add(&pooled->events, pmu_span_of(*event));
}

static struct pmu_trial_member member_of(struct search *search, const struct pmu_run_group *group,
                                         const struct pmu_pooled_runs *pooled,
                                         const pmu_named_series_vec *all_series)
{
    struct pmu_trial_member member = {(double)group->runs, group->is_timed, group->elapsed_ns,
                                      group->start_ns, pooled->last_slice_end_ns};
    if (group->is_timed)
        member.end_ns = group->start_ns + group->elapsed_ns / group->runs;
    if (group->events.count == pooled->events.count)
        return member;
    uint32_t *lacks =
        pmu_arena_alloc(&search->intake->readings->arena, pooled->events.count * sizeof(*lacks));
    pmu_each (series, all_series)
        if (member.lack_count < pooled->events.count &&
            pmu_list_has(&pooled->events, series->name) &&
            !pmu_run_group_has_event(group, series->name))
            lacks[member.lack_count++] = series->id;
    member.lacks = lacks;
    return member;
}

static void settle_pool(struct search *search, const struct pmu_run_group *group,
                        struct pmu_pooled_runs *pooled)
{
    struct pmu_trial *trial = &pooled->trial;
    trial->slice_ns = search->slice_ns;
    trial->size = PMU_MAX(trial->size, search->size);
    // Its rows do not tell which of several runs had ended.
    if (search->has_slices && trial->weight > 1 && (!group->is_timed || !search->slice_ns))
        trial->size = PMU_SIZE_UNKNOWN;
    if (search->has_slices)
        pooled->knows_time = search->slice_ns && trial->size != PMU_SIZE_UNKNOWN;
    else
        pooled->knows_time |= group->is_timed;
}

static void fill_pools(struct search *search, bool *keeps_group, const pmu_named_series_vec *series)
{
    struct pmu_table_runs *runs = search->runs;
    const pmu_u32_vec *pool_of_group = &runs->pools.of_group;
    PMU_AUTO_FREE bool *has_rows = pmu_alloc(runs->pools.count, sizeof(*has_rows));
    survey_rows(search, has_rows);
    for (size_t i = 0; i < pool_of_group->count; i++) {
        uint32_t pool = pool_of_group->at[i];
        const struct pmu_run_group *group = &runs->roster.groups.at[i];
        // The empty run that a filter leaves is none.
        keeps_group[i] &=
            has_rows[pool] || group->events.count || (search->is_noted && group->is_timed);
        if (keeps_group[i])
            add_to_pool(&runs->pooled[pool], group);
    }
    PMU_AUTO_FREE struct pmu_trial_member **next = pmu_alloc(runs->pools.count, sizeof(*next));
    for (size_t i = 0; i < pool_of_group->count; i++) {
        uint32_t pool = pool_of_group->at[i];
        struct pmu_pooled_runs *pooled = &runs->pooled[pool];
        if (!keeps_group[i])
            continue;
        if (!next[pool])
            pooled->trial.members = next[pool] = pmu_arena_alloc(
                &search->intake->readings->arena, pooled->trial.member_count * sizeof(**next));
        *next[pool]++ = member_of(search, &runs->roster.groups.at[i], pooled, series);
        settle_pool(search, &runs->roster.groups.at[i], pooled);
    }
}

struct pmu_error *pmu_intake_table_runs(struct pmu_intake *intake, const struct pmu_table *table,
                                        const pmu_named_series_vec *series, bool is_of_one_run,
                                        struct pmu_table_runs *runs)
{
    struct search search = {intake, table, runs};
    runs->keeps_row = pmu_alloc(table->row_count, sizeof(*runs->keeps_row));
    memset(runs->keeps_row, true, table->row_count * sizeof(*runs->keeps_row));
    PMU_TRY(find_slice(&search));
    if (is_of_one_run)
        pmu_roster_add_run(&runs->roster, intake->run);
    search.is_noted = is_of_one_run || read_roster(&search);
    if (!search.is_noted) {
        surmise_roster(&search);
        sift_rows(&search);
    }
    if (!runs->roster.groups.count)
        return NULL;
    if (is_of_one_run) {
        runs->pools.count = 1;
        pmu_vec_extend_to(&runs->pools.of_group, 1);
        pmu_vec_extend_to(&runs->pools.of_row, table->row_count);
    } else if (!pmu_roster_find_pools(&runs->roster, table, &runs->pools)) {
        return pmu_fail("the table's notes do not fit its rows; make it again");
    }
    runs->pooled = pmu_alloc(runs->pools.count, sizeof(*runs->pooled));
    PMU_AUTO_FREE bool *keeps_group = pmu_alloc(runs->roster.groups.count, sizeof(*keeps_group));
    PMU_TRY(sift_groups(&search, keeps_group));
    fill_pools(&search, keeps_group, series);
    return NULL;
}
