// Binding: turns the name of a metric into a formula over the available events, on one CPU model.
#pragma once

#include "libtrace/metrics/available.h"

enum {
    PMU_MAX_BINDING_WORK = 200 * 1000, // operations in a formula with all that it names
    PMU_MAX_BINDING_DEPTH = 1000,
};

// Fills an empty formula with that of a metric, or else with one that reads the event `name`.
// Events that are written without modifiers are read in `modes`.
void pmu_bind(struct pmu_event_matcher *matcher, const char *name, unsigned modes,
              struct pmu_formula *formula);

// Reads the VALUE of a constant: a number, or on, off, true or false.
bool pmu_parse_constant(struct pmu_span text, double *value);
