// The first step of an estimate: the amount of each term of a formula in each run, and how many
// runs that is to be divided by. A table may add up several runs, and only those count that were
// running in the row's slice of time and that sampled the formula's events.
#pragma once

#include "libtrace/reports/metrics/estimate.h"

struct pmu_term_amount {
    struct pmu_amount amount;
    double weight; // how many runs it adds up
};

struct pmu_terms {
    struct pmu_term_amount *at; // by run and term
    size_t absent_runs;         // that had ended before the row's slice of time
};

// If any run has every term, only such runs count. Notes in `outcome` what it finds.
struct pmu_terms pmu_gather_terms(const struct pmu_question *question, struct pmu_arena *arena,
                                  struct pmu_measurement *outcome);

// Whether a term was counted on the formula's core type, without naming that itself.
bool pmu_is_of_core_type(const struct pmu_question *question, size_t term,
                         const struct pmu_amount *amount);
