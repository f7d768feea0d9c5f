// The top-down tree of one row of a report: what is flagged, and what to record next.
#pragma once

#include "libtrace/reports/metrics/report.h"

struct pmu_topdown_node {
    const struct pmu_measure *measure;
    const struct pmu_value *value;
    unsigned depth;
    bool is_flagged;
};

struct pmu_topdown {
    PMU_VEC(struct pmu_topdown_node) nodes;    // those that have values, each before its children
    const struct pmu_topdown_node *bottleneck; // or NULL
    bool is_useful_work;                       // it is Retiring
    bool needs_children; // the next step is to count the bottleneck's children; or else
    const char *event;   // to sample this
};

// How many ancestors a metric has.
unsigned pmu_topdown_depth(const struct pmu_definitions *definitions,
                           const struct pmu_metric *metric);

// Fills an empty tree from a block of a report that has no variants.
void pmu_topdown_build(struct pmu_topdown *tree, const struct pmu_metric_report *report,
                       struct pmu_report_block block);
void pmu_topdown_deinit(struct pmu_topdown *tree);
