// The call tree as named frames, for folded stacks and flame graphs.
#pragma once

#include "libtrace/aggregate/inclusive.h"
#include "libtrace/metrics/statistics.h"
#include "libtrace/reports/profile/graph.h"

enum pmu_frame_kind {
    PMU_FRAME_CONTEXT, // no code, but a command or the like
    PMU_FRAME_USER,
    PMU_FRAME_KERNEL,
    PMU_FRAME_JIT,
    PMU_FRAME_INLINED,
    PMU_FRAME_KIND_LIMIT,
};

// Adds a hidden key after all others, if some describe code. It gives frames their kind.
void pmu_add_frame_kind_key(struct pmu_tuples *tuples);

struct pmu_stack_frame {
    const char *name;
    size_t depth;        // from 0
    uint64_t own, total; // sums of periods
    uint64_t samples;    // in the total
    enum pmu_frame_kind kind;
    pmu_node node;

    // In a comparison: the variant's total per run over the baseline's, which may be infinite.
    double change;
    struct pmu_bounds change_interval;
};

// The tree of one event. A frame comes after its caller, and callees are in order of name.
struct pmu_stacks {
    const char *event, *unit; // they last as long as the aggregate
    struct pmu_cost all;      // of the event, with what a query left out
    struct pmu_stack_frame root;
    PMU_VEC(struct pmu_stack_frame) frames;

    // In a comparison: whose runs these are, as TAG=VALUE, and how many.
    const char *variant;
    uint64_t runs;
};

// A zeroed one is empty.
struct pmu_stack_sets {
    PMU_VEC(struct pmu_stacks);
    struct pmu_strings names;
};

void pmu_stack_sets_deinit(struct pmu_stack_sets *sets);

// The stacks of each event that has samples, in the usual order.
PMU_MUST_CHECK struct pmu_error *pmu_collect_stacks(struct pmu_aggregate *aggregate,
                                                    const struct pmu_graph_query *query,
                                                    struct pmu_stack_sets *sets);

// A tree of contexts and frames, ready to be walked in order of name.
struct pmu_named_tree {
    const struct pmu_tuples *tuples;
    const struct pmu_call_tree *tree;
    const char **name_of_tuple;
    struct pmu_tree_links links;
};

// The names are kept in `names`.
struct pmu_named_tree pmu_name_tree(const struct pmu_tuples *tuples,
                                    const struct pmu_call_tree *tree, struct pmu_strings *names);
void pmu_named_tree_deinit(struct pmu_named_tree *named);

// Fills the root and the frames from the costs, of one event, of the chains that end at each node.
void pmu_fill_stacks(struct pmu_stacks *stacks, const struct pmu_named_tree *named,
                     const struct pmu_costs *ends, size_t event);

// ---- compared_stacks.c ----

#define PMU_STACKS_CONFIDENCE 0.95

// For each event and each variant but the baseline, two stacks with the same changes: the
// baseline's and the variant's. The aggregate has the tag `by` and PMU_RUN_SET_KEY as keys.
PMU_MUST_CHECK struct pmu_error *pmu_compare_stacks(struct pmu_aggregate *aggregate,
                                                    const struct pmu_graph_query *query,
                                                    const char *by, const char *baseline,
                                                    struct pmu_stack_sets *sets);
