// Binds metrics to the events at hand, on one CPU model.
#pragma once

#include "libtrace/analysis/metrics/formula.h"

enum {
    PMU_MAX_BINDING_WORK = 200 * 1000, // operations in a formula with all that it names
    PMU_MAX_BINDING_DEPTH = 1000,
};

// An event at hand.
struct pmu_offer {
    const char *name;    // NULL if this one is not at hand after all
    const char *unit;    // or NULL
    const char *trouble; // why it has no count, such as "not supported"; else NULL
    bool is_printed;     // it is a metric that a log printed
};

// All that these point to must outlive the binder.
struct pmu_circumstances {
    const struct pmu_definitions *definitions;
    const struct pmu_cpu_model *cpu; // or NULL
    bool is_cpu_certain;
    const struct pmu_list *constants; // NAME=VALUE; the last of a name holds
    const struct pmu_offer *offers;
    size_t offer_count;
    bool is_planning; // there are no offers yet, and every event that the CPU has will do
    // On a hybrid CPU, formulas read the events of one kind of core, or if `core` is NULL, of none.
    bool is_hybrid;
    const char *core;
};

struct pmu_binder;

struct pmu_binder *pmu_binder_create(const struct pmu_circumstances *circumstances);
void pmu_binder_destroy(struct pmu_binder *binder);

static inline void pmu_binder_destroy_at(struct pmu_binder **binder)
{
    pmu_binder_destroy(*binder);
}

#define PMU_AUTO_BINDER PMU_AUTO(pmu_binder_destroy_at) struct pmu_binder

// Fills an empty formula with that of a metric, or else with one that reads the event `name`.
// Events that are written without modifiers are read in `modes`.
void pmu_bind(struct pmu_binder *binder, const char *name, unsigned modes,
              struct pmu_formula *formula);

// Reads the VALUE of a constant: a number, or on, off, true or false.
bool pmu_parse_constant(struct pmu_span text, double *value);
