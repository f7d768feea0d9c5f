// The runs behind a table. Rows cannot say how many runs they add up, which of those sampled an
// event, took no sample or failed, or how long they took, so the notes "run_group(N)" do.
#pragma once

#include "libtrace/model/run.h"
#include "libtrace/model/table.h"

#define PMU_RUNS_NOTE "runs"
#define PMU_TIMED_RUNS_NOTE "timed_runs"
#define PMU_FAILED_RUNS_NOTE "failed_runs"
#define PMU_ELAPSED_NOTE "elapsed_ns"
// How many of the tables that were added up did not say how many runs they held.
#define PMU_UNCOUNTED_NOTE "tables_of_unknown_runs"

struct pmu_run_tag {
    const char *key, *value;
};

// Runs that are alike in all that is kept of them. Its texts belong to the roster.
struct pmu_run_group {
    uint64_t runs;
    bool is_timed;
    uint64_t start_ns;            // what --time cut off the start of each
    uint64_t elapsed_ns;          // of all together
    PMU_VEC(const char *) events; // that they sampled
    PMU_VEC(struct pmu_run_tag) tags;
};

// A zeroed one is empty.
struct pmu_roster {
    PMU_VEC(struct pmu_run_group) groups;
    bool has_gaps; // a table was added whose runs are unknown
    struct pmu_strings texts;
};

#define PMU_AUTO_ROSTER PMU_AUTO(pmu_roster_deinit) struct pmu_roster

void pmu_roster_deinit(struct pmu_roster *roster);

// Adds a group of one run of which nothing is known. The pointer holds until the next is added.
struct pmu_run_group *pmu_roster_add_group(struct pmu_roster *roster);
void pmu_roster_add_event(struct pmu_roster *roster, struct pmu_run_group *group,
                          struct pmu_span event);
void pmu_roster_set_tag(struct pmu_roster *roster, struct pmu_run_group *group, struct pmu_span key,
                        struct pmu_span value);
void pmu_roster_add_run(struct pmu_roster *roster, const struct pmu_run *run);

// Adds the runs of a table that came in `carrier`, whose tags stand in for columns that the table
// lacks. If the notes do not account for every run and row, it adds none and leaves a gap.
void pmu_roster_add_table(struct pmu_roster *roster, const struct pmu_table *table,
                          const struct pmu_run *carrier);

// Keeps the groups that `is_kept` marks.
void pmu_roster_keep(struct pmu_roster *roster, const bool *is_kept);

bool pmu_run_group_has_event(const struct pmu_run_group *group, const char *name);

// NULL if the group has none.
const char *pmu_run_group_tag(const struct pmu_run_group *group, const char *key);
bool pmu_roster_has_tag(const struct pmu_roster *roster, const char *key);

// Whether a value of the tag `exit`, or NULL, tells of a failure.
static inline bool pmu_exit_is_failure(const char *exit_tag)
{
    return exit_tag && *exit_tag && strcmp(exit_tag, "0") != 0;
}

// A pool is the groups that agree in the tags among a table's keys, and so share their rows.
// Pools are numbered from 0.
struct pmu_pools {
    pmu_u32_vec of_group, of_row;
    size_t count;
};

#define PMU_AUTO_POOLS PMU_AUTO(pmu_pools_deinit) struct pmu_pools

void pmu_pools_deinit(struct pmu_pools *pools);

// Fills zeroed pools. False if some row is of no group.
bool pmu_roster_find_pools(const struct pmu_roster *roster, const struct pmu_table *table,
                           struct pmu_pools *pools);

// Clears `keeps_row` for the rows of the groups that are not kept. False if a row that is still
// kept adds up samples of both kinds of group.
bool pmu_pools_sift_rows(const struct pmu_pools *pools, const struct pmu_roster *roster,
                         const bool *keeps_group, bool *keeps_row);

// ---- roster_notes.c ----

bool pmu_is_roster_note(const char *key);

// Adds the groups in the notes. False if they are malformed, or not as many runs as "runs" says.
bool pmu_roster_read_notes(struct pmu_roster *roster, const struct pmu_notes *notes);

// Notes the roster in the table, unless it has gaps. Groups that the table's keys and `exit` do not
// tell apart become one, in an order that is not that of the input.
void pmu_roster_write_notes(const struct pmu_roster *roster, struct pmu_table *table);
