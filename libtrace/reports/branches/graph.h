// Control-flow graphs of functions, with their counts, ready to be drawn.
#pragma once

#include "libtrace/reports/branches/report.h"

struct pmu_graph_block {
    uint32_t function;  // its position
    uint64_t count;     // 0 for a block that is only the far side of an executed branch
    double heat;        // its count as a fraction of the function's greatest
    const char *place;  // "main+0x10"
    const char *code;   // a line for each instruction
    const char *timing; // a line for each of the main ranges that end here
};

enum pmu_arc_kind {
    PMU_ARC_TAKEN,
    PMU_ARC_FALL_THROUGH,
    PMU_ARC_AFTER_CALL,
};

struct pmu_graph_arc {
    uint32_t from, to; // positions of blocks
    enum pmu_arc_kind kind;
    uint64_t count;
    double heat;
    double percent;     // of the executions of `from`; NAN if there is no other way out
    const char *callee; // or NULL
};

// A zeroed graph is empty. It owns its text.
struct pmu_graph {
    PMU_VEC(const char *) functions;
    PMU_VEC(struct pmu_graph_block) blocks; // by function
    PMU_VEC(struct pmu_graph_arc) arcs;
    struct pmu_arena arena;
};

void pmu_graph_deinit(struct pmu_graph *graph);

// The graphs of the `limit` selected functions that executed the most instructions.
PMU_MUST_CHECK struct pmu_error *pmu_branch_graph(struct pmu_branch_profile *profile,
                                                  struct pmu_selection *selection, uint64_t limit,
                                                  struct pmu_graph *graph, struct pmu_notes *notes);
