// Samples added up by instruction, with the code around them. instructions.h and skid.h are its
// views.
#pragma once

#include "libtrace/aggregate/costs.h"
#include "libtrace/aggregate/histograms.h"
#include "libtrace/reports/annotate/cause.h"
#include "libtrace/reports/branches/sites.h"

struct pmu_annotation {
    struct pmu_branch_profile branches; // perhaps of no stacks, but its catalog has all the code
    const struct pmu_run *store;        // that catalog's
    struct pmu_event_totals events;
    struct pmu_event_totals all_events; // at the branch stage, and so with the code not picked
    PMU_VEC(enum pmu_cause) cause_of_event;
    // By location in the store.
    struct pmu_costs costs;
    struct pmu_histograms latencies;

    struct pmu_code_reader code;
    struct pmu_flow flow; // from the branch stacks
    struct pmu_sites sites;
    struct pmu_notes notes;
};

// A last sink. `more_wants` is any of PMU_WANT_LINES and PMU_WANT_SOURCE.
struct pmu_sink *pmu_annotation_create(pmu_wants more_wants);

// A stage, owned by `sink`, that takes the branch stacks. It belongs before any filter by code: a
// stack ends at its sample, so keeping some samples would favour the paths to them.
struct pmu_sink *pmu_annotation_branch_stage(struct pmu_sink *sink, struct pmu_sink *next);

// After the finish. It lasts as long as the sink.
struct pmu_annotation *pmu_annotation_of(struct pmu_sink *sink);
