// Sums by key, and the runs behind them. Samples, counts, branch stacks and tables feed an
// aggregate, and reports are views of one. It holds names and not ids, so it outlasts the runs that
// it was made from.
//
// A row is a tuple of key values. It adds up the runs that agree with it in the keys that are
// tags: its run set.
#pragma once

#include "libtrace/aggregate/amounts.h"
#include "libtrace/aggregate/call_tree.h"
#include "libtrace/aggregate/costs.h"
#include "libtrace/aggregate/histograms.h"
#include "libtrace/aggregate/runs.h"
#include "libtrace/aggregate/source_text.h"
#include "libtrace/aggregate/tallies.h"

// A tag that no user can type. With this key, every run set that is added keeps rows of its own, as
// means and confidence intervals need.
#define PMU_RUN_SET_KEY "#set"

enum {
    PMU_DEFAULT_INTERVAL = 100 * 1000 * 1000 // nanoseconds
};

// What is kept of call chains.
struct pmu_call_chains {
    bool are_kept;
    bool keep_printed_inlining; // takes the inlined calls in perf script text for functions
    bool omit_rows;             // samples go into the tree alone
    // A child of the root is a context, whose tuple has the keys that do not describe code. Below
    // it are the frames, with the other keys, from the outermost.
    struct pmu_call_tree tree;
    struct pmu_costs costs; // of the samples whose chain ends at each node
    bool have_callers;      // whether any sample had one
    pmu_u64_vec chainless;  // by event: its samples in the runs where none of them had a chain
};

struct pmu_aggregate {
    struct pmu_tuples tuples;
    uint64_t interval; // of the key `time`, in nanoseconds; 0 until it is known
    struct pmu_run_table runs;
    pmu_u32_vec rows;     // in order of arrival
    PMU_VEC(bool) is_row; // by tuple

    // Samples, by event and row.
    struct pmu_event_totals events;
    struct pmu_costs own;
    struct pmu_costs children; // with callees
    bool has_children;         // for all rows
    struct pmu_histograms histograms;
    struct pmu_line_texts line_texts;
    struct pmu_call_chains chains;

    struct pmu_branch_tallies branches; // by event and row

    // Counts.
    struct pmu_series_table series;
    pmu_amount_vec amounts; // a row may have several of one series

    size_t sampled_runs, parts;  // how many runs had samples, and how many aggregates were merged
    struct pmu_notes notes;      // what was lost or filtered out, the machine, and warnings
    struct pmu_notes part_notes; // the same of merged parts, until pmu_aggregate_finish()
};

#define PMU_AUTO_AGGREGATE PMU_AUTO(pmu_aggregate_deinit) struct pmu_aggregate

// Starts without keys.
void pmu_aggregate_init(struct pmu_aggregate *aggregate);
void pmu_aggregate_deinit(struct pmu_aggregate *aggregate);

// Adds built-in keys and tags by name, before any row. It is a usage error to give one twice.
PMU_MUST_CHECK struct pmu_error *pmu_aggregate_add_keys(struct pmu_aggregate *aggregate,
                                                        const struct pmu_list *keys);

// Does nothing if it is a row already.
void pmu_aggregate_add_row(struct pmu_aggregate *aggregate, pmu_tuple row);

static inline pmu_tuple pmu_run_set_of_row(struct pmu_aggregate *aggregate, pmu_tuple row)
{
    return pmu_tuple_part(&aggregate->tuples, row, PMU_BIT(PMU_DIMENSION_TAG));
}

// Sets a group's `tuple` from its tags, and returns it.
pmu_tuple pmu_set_tuple_of_group(struct pmu_aggregate *aggregate, struct pmu_run_group *group);

// Leaves a group only the events that the aggregate has. It may list others, such as perf's dummy.
void pmu_forget_unknown_events(const struct pmu_aggregate *aggregate, struct pmu_run_group *group);

// Adds a run that has ended, and so has all its tags. Returns its run set.
pmu_tuple pmu_aggregate_add_run(struct pmu_aggregate *aggregate, const struct pmu_run *run);

// Fills an empty table with the aggregate's runs, as far as its keys and events tell them apart.
void pmu_aggregate_condense_runs(const struct pmu_aggregate *aggregate, struct pmu_run_table *runs);

// Whether each row has a run set.
bool pmu_aggregate_has_runs_of_rows(struct pmu_aggregate *aggregate);

// For an aggregate that came in the run `carrier`, as one from a file does. Gives its runs the
// carrier's tags, other than its keys, and the facts in its notes.
void pmu_aggregate_inherit(struct pmu_aggregate *aggregate, const struct pmu_run *carrier);

// Puts rows in order of time, if that is a key, and then the costliest first. `children` may be
// NULL.
void pmu_sort_rows(const struct pmu_aggregate *aggregate, const struct pmu_costs *own,
                   const struct pmu_costs *children, pmu_tuple *rows, size_t count);

// Completes the notes and puts the rows of a suite in order, after the last input.
void pmu_aggregate_finish(struct pmu_aggregate *aggregate);

// Warns of the samples that cannot be charged to their callers, if there are any.
void pmu_warn_of_no_callers(const struct pmu_aggregate *aggregate, struct pmu_notes *notes);
