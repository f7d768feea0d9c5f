// The first step of an estimate: the amount of each term of a formula in each run.
#pragma once

#include "libtrace/reports/metrics/estimate.h"

// One formula over the runs of one row.
struct pmu_estimation {
    struct pmu_estimator *estimator;
    const struct pmu_formula *formula;
    const struct pmu_run_in_row *runs;
    size_t run_count, term_count;
    size_t absent_runs; // that had ended before the row's slice of time
    struct pmu_measurement outcome;
};

static inline struct pmu_amount *pmu_term_amount(const struct pmu_estimation *estimation,
                                                 size_t run, size_t term)
{
    return &estimation->estimator->amounts.at[run * estimation->term_count + term];
}

static inline double *pmu_term_weight(const struct pmu_estimation *estimation, size_t run,
                                      size_t term)
{
    return &estimation->estimator->weights.at[run * estimation->term_count + term];
}

static inline bool pmu_is_derived(const struct pmu_estimation *estimation,
                                  const struct pmu_amount *amount)
{
    return estimation->estimator->series[amount->series].kind == PMU_SERIES_DERIVED;
}

// Fills in the amounts and their weights. If any run has every term, only such runs count.
void pmu_gather_terms(struct pmu_estimation *estimation);

// Whether a term was counted on the formula's core type, without naming that itself.
bool pmu_is_of_core_type(const struct pmu_estimation *estimation, size_t term,
                         const struct pmu_amount *amount);
