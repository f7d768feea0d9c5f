// The uncertainty of the figures in a report on branch stacks. The entries of a stack are far from
// independent, so no formula over their counts would hold. The report is made again instead, each
// time without one group of whole stacks, and the figures' spread tells their variance.
#pragma once

#include "libtrace/aggregate/tallies.h"
#include "libtrace/metrics/statistics.h"

// The folds that a variant's stacks are in, as bits.
typedef uint32_t pmu_fold_set;

// The groups are the variant's runs, or the folds of its only one. They count up to PMU_FOLDS.
uint32_t pmu_group_of_fold(pmu_fold_set folds, uint64_t fold);
// As bits.
uint32_t pmu_groups_of_folds(pmu_fold_set folds);
bool pmu_are_folds_of_one_run(pmu_fold_set folds);

// One figure. Set the first two members, and zero the rest.
struct pmu_jackknife {
    double figure;
    uint64_t weight;        // of the stacks' entries that are behind it
    double sum, squares;    // of the logarithms of the replicates over the figure
    uint32_t replicates;    // that have the figure
    uint32_t groups_inside; // that have a part in the weight
};

// Takes what the report gives without one group.
void pmu_jackknife_add(struct pmu_jackknife *jackknife, double figure, uint64_t weight);

// It has no interval if the figure is 0, or rests on too few of the groups.
struct pmu_estimate pmu_jackknife_estimate(const struct pmu_jackknife *jackknife,
                                           pmu_fold_set folds, double confidence);
