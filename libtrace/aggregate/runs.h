// The runs behind a report. Its rows cannot say how many runs they add up, which of those sampled
// an event, took no sample or failed, or how long they took. This table does.
#pragma once

#include "libtrace/base/list.h"
#include "libtrace/model/run.h"
#include "libtrace/model/table.h"

// The totals that every report notes.
#define PMU_RUNS_NOTE "runs"
#define PMU_TIMED_RUNS_NOTE "timed_runs"
#define PMU_FAILED_RUNS_NOTE "failed_runs"
#define PMU_RUNS_FILTERED_NOTE "runs_filtered_out"
#define PMU_ELAPSED_NOTE "elapsed_ns"
// How many of the tables that were added up did not say how many runs they held.
#define PMU_UNCOUNTED_NOTE "tables_of_unknown_runs"

// Which slice of which run filters have left: see slices.h. It is a fact of the run, and a tag of
// its group so that partial results keep it.
#define PMU_FACT_SLICE "slice"
#define PMU_SLICE_TAG "#slice"
#define PMU_WHOLE_RUN_NOTE "whole_run(" // how the keys of its notes start

#define PMU_LOSS_COUNTS_FILTERED "counts_filtered_out"
#define PMU_LOSS_HIDDEN_FRAMES "samples_with_hidden_frames"

// Totals that are of some of the samples, and not of their runs.
#define PMU_UNNAMED_NOTE "unsymbolized"
#define PMU_TRUNCATED_NOTE "truncated_chains"

// Whether a total says what filters have done. Any other loss is of the run as it was recorded.
static inline bool pmu_is_total_of_filter(struct pmu_span key)
{
    return pmu_span_ends(key, PMU_LOSS_FILTERED) || pmu_span_is(key, PMU_LOSS_HIDDEN_FRAMES);
}

// Adds one note as pmu_notes_merge() does.
static inline void pmu_copy_note(struct pmu_notes *into, const struct pmu_note *note)
{
    pmu_notes_merge(into, &(struct pmu_notes){(struct pmu_note *)note, 1});
}

static inline void pmu_replace_notes(struct pmu_notes *notes, struct pmu_notes others)
{
    pmu_notes_deinit(notes);
    *notes = others;
}

// Marks a run that only carries warnings and losses, where there is no real one. It is not counted.
#define PMU_FACT_PLACEHOLDER "placeholder"

// A tag or a fact. The texts belong to the table.
struct pmu_run_property {
    const char *key, *value;
};

typedef PMU_VEC(struct pmu_run_property) pmu_run_properties;

struct pmu_run_loss {
    const char *reason; // belongs to the table
    uint64_t amount;
};

// How well the number of runs in a group is known. Each is worse than the one before.
enum pmu_run_count {
    PMU_RUNS_KNOWN,
    PMU_RUNS_PRESUMED, // its table says nothing of runs, and is taken for one
    PMU_RUNS_UNKNOWN,  // it is some of the several runs of a table
};

// What a group's rows do not tell.
enum pmu_run_flag {
    PMU_RUNS_LACK_ROWS = 1 << 0,     // rows were cut, so one that is not there may have had samples
    PMU_RUNS_LACK_SAMPLES = 1 << 1,  // how many there were, as in folded stacks
    PMU_RUNS_LACK_INTERVAL = 1 << 2, // how long their slices of time are
    PMU_RUNS_INTERRUPTED = 1 << 3,   // the user ended them
};

// Runs that are alike in all that is kept of them.
struct pmu_run_group {
    uint64_t runs; // 1 unless that is known
    enum pmu_run_count certainty;
    unsigned flags;
    bool is_timed;
    uint64_t start_ns;                   // what --time cut off the start of each
    uint64_t elapsed_ns;                 // of all together
    pmu_u32_vec events;                  // that they sampled, as ids of the table's texts
    PMU_VEC(struct pmu_run_loss) losses; // of all together, in the order of their reasons
    pmu_run_properties tags;
    pmu_run_properties facts; // those that metrics depend on, such as the CPU
    // For metrics: how long its counters were enabled, or 0; and a number that is equal for the
    // runs of a row that are alike, where -s has pooled unlike ones.
    double counted_ns;
    uint32_t kind;
    uint32_t tuple; // in an aggregate: the values of its keys that are tags
};

// A zeroed one is empty.
struct pmu_run_table {
    PMU_VEC(struct pmu_run_group) groups;
    bool is_inferred; // some groups were worked out from the rows of a table without notes
    struct pmu_strings texts;
};

#define PMU_AUTO_RUN_TABLE PMU_AUTO(pmu_run_table_deinit) struct pmu_run_table

void pmu_run_table_deinit(struct pmu_run_table *table);

// Each of these adds a group. The pointer holds until the next is added.
struct pmu_run_group *pmu_run_table_add_group(struct pmu_run_table *table); // of one unknown run
struct pmu_run_group *pmu_run_table_add_run(struct pmu_run_table *table, const struct pmu_run *run);
struct pmu_run_group *pmu_run_table_add_copy(struct pmu_run_table *table,
                                             const struct pmu_run_table *from,
                                             const struct pmu_run_group *group);

// Keeps the groups that `is_kept` marks.
void pmu_run_table_keep(struct pmu_run_table *table, const bool *is_kept);

bool pmu_run_table_has_tag(const struct pmu_run_table *table, const char *key);

void pmu_run_table_add_event(struct pmu_run_table *table, struct pmu_run_group *group,
                             struct pmu_span event);

// `event` is an id of the table's texts.
bool pmu_run_group_has_event(const struct pmu_run_group *group, uint32_t event);

// The amount of one of a group's losses, which starts as 0. The pointer holds until the next call.
uint64_t *pmu_run_table_loss(struct pmu_run_table *table, struct pmu_run_group *group,
                             struct pmu_span reason);
void pmu_run_table_add_losses(struct pmu_run_table *table, struct pmu_run_group *group,
                              const struct pmu_run_group *other);

// Sets one of a group's tags or facts.
void pmu_run_table_set(struct pmu_run_table *table, pmu_run_properties *properties,
                       struct pmu_span key, struct pmu_span value);

// NULL if there is none.
const char *pmu_run_property(const pmu_run_properties *properties, const char *key);

// Whether a value of the tag `exit`, or NULL, tells of a failure.
static inline bool pmu_exit_is_failure(const char *exit_tag)
{
    return exit_tag && *exit_tag && strcmp(exit_tag, "0") != 0;
}

static inline bool pmu_run_group_has_failed(const struct pmu_run_group *group)
{
    return pmu_exit_is_failure(pmu_run_property(&group->tags, PMU_TAG_EXIT));
}

// The facts of a run that a report repeats in its notes, ending in NULL.
extern const char *const pmu_noted_facts[];
