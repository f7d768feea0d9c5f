// Finds the events that a formula names among those at hand.
#pragma once

#include "libtrace/metrics/formula.h"

// An event at hand.
struct pmu_available_event {
    const char *name;    // NULL if this one is not at hand after all
    const char *unit;    // or NULL
    const char *trouble; // why it has no count, such as "not supported"; else NULL
    bool is_printed;     // it is a metric that a log printed
};

// All that these point to must outlive whatever is given them.
struct pmu_bind_context {
    const struct pmu_definitions *definitions;
    const struct pmu_cpu_model *cpu; // or NULL
    bool is_cpu_certain;
    const struct pmu_list *constants; // NAME=VALUE; the last of a name holds
    const struct pmu_available_event *available;
    size_t available_count;
    bool is_planning; // there are no matcher yet, and every event that the CPU has will do
    // On a hybrid CPU, formulas read the events of one kind of core, or if `core` is NULL, of none.
    bool is_hybrid;
    const char *core;
};

// The events at hand, by identity.
struct pmu_event_matcher;

struct pmu_event_matcher *pmu_event_matcher_create(const struct pmu_bind_context *context);
void pmu_event_matcher_destroy(struct pmu_event_matcher *matcher);

// An event as a formula names it.
struct pmu_mention {
    const char *name;
    unsigned modes;  // to read it in, if its name has no modifiers
    bool is_printed; // it stands for a metric that a log printed
    bool is_builtin; // so is the formula: an event of other CPUs then means that this one has none
};

// Adds a step that reads the event, or else notes in the formula that it lacks it.
bool pmu_event_matcher_bind(struct pmu_event_matcher *matcher, struct pmu_mention mention,
                            struct pmu_formula *formula);
