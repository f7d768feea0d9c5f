// Binds metrics to the events at hand, on one CPU model.
#pragma once

#include "libtrace/metrics/available.h"

enum {
    PMU_MAX_BINDING_WORK = 200 * 1000, // operations in a formula with all that it names
    PMU_MAX_BINDING_DEPTH = 1000,
};

struct pmu_binder;

struct pmu_binder *pmu_binder_create(const struct pmu_bind_context *context);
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
