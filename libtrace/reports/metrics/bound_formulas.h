// The bound formulas of a report. Runs with the same CPU, constants and events share a formula set,
// which has a formula for each kind of core, request and set of modes.
#pragma once

#include "libtrace/reports/metrics/report.h"

// A line that each row of the report has: a measure on a kind of core, and where its formula is.
struct pmu_slot {
    uint32_t core, request, modes; // positions in the lists of the bound formulas
    uint32_t measure;
};

struct pmu_formula_set {
    struct pmu_available_event *available; // by series
    struct pmu_list constants;
    const char *cpuid;          // or NULL
    struct pmu_choice *choices; // by core, request and modes
};

struct pmu_bound_formulas {
    bool takes_all; // there is no -M
    pmu_requests requests;
    bool *is_met;                // by request: it has a formula somewhere
    PMU_SET(const char *) cores; // the first is NULL
    PMU_SET(unsigned) modes;     // the first is 0
    const char *only_core;       // of a CPU that is not hybrid, if its events name it
    PMU_VEC(struct pmu_formula_set) sets;
    pmu_u32_vec set_of_repeats;
    PMU_VEC(struct pmu_slot) slots;
    struct pmu_strings texts;
};

void pmu_bound_formulas_destroy(struct pmu_bound_formulas *formulas);

// Chooses formulas for all that the report's options ask for.
PMU_MUST_CHECK struct pmu_error *pmu_report_choose_formulas(struct pmu_metric_report *report);

const struct pmu_choice *pmu_bound_choice(const struct pmu_bound_formulas *formulas,
                                          const struct pmu_formula_set *set, struct pmu_slot slot);

// ---- select_lines.c ----

// Chooses the slots and the report's measures, and warns of what cannot be computed.
PMU_MUST_CHECK struct pmu_error *pmu_report_select(struct pmu_metric_report *report);
