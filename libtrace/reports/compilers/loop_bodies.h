// The instructions of one iteration of each innermost loop, for a model of the pipeline.
#pragma once

#include "libtrace/reports/branches/code_location.h"
#include "libtrace/reports/branches/profile.h"

struct pmu_loop_body {
    const char *place;  // its head, as "main+0x10"
    const char *source; // "app main.c:12", or the module alone
    const char *code;   // whole lines, in which the target of each branch is "."
    uint64_t iterations;
    uint64_t cycles_p50; // 0 if no iteration was timed
    double cycles_mean;
    double path_share; // at most this part of the iterations ran just these instructions
    bool has_call;
};

// A zeroed one is empty. It owns its text.
struct pmu_loop_bodies {
    PMU_VEC(struct pmu_loop_body); // the most iterations first
    uint64_t iterations, left_out; // of all selected loops, and of those that have no body
    struct pmu_arena arena;
};

void pmu_loop_bodies_deinit(struct pmu_loop_bodies *bodies);

// A body is the way from the head back to it that takes the likelier side of each branch.
// The profile must have PMU_DETAIL_LOOPS.
PMU_MUST_CHECK struct pmu_error *pmu_find_loop_bodies(struct pmu_branch_profile *profile,
                                                      struct pmu_selection *selection,
                                                      struct pmu_loop_bodies *bodies,
                                                      struct pmu_notes *notes);
