// Finds the events that a formula names among those at hand.
#pragma once

#include "libtrace/metrics/formula.h"

// An event at hand.
struct pmu_offer {
    const char *name;    // NULL if this one is not at hand after all
    const char *unit;    // or NULL
    const char *trouble; // why it has no count, such as "not supported"; else NULL
    bool is_printed;     // it is a metric that a log printed
};

// All that these point to must outlive whatever is given them.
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

// The events at hand, by identity.
struct pmu_offers;

struct pmu_offers *pmu_offers_create(const struct pmu_circumstances *circumstances);
void pmu_offers_destroy(struct pmu_offers *offers);

// An event as a formula names it.
struct pmu_mention {
    const char *name;
    unsigned modes;  // to read it in, if its name has no modifiers
    bool is_printed; // it stands for a metric that a log printed
    bool is_builtin; // so is the formula: an event of other CPUs then means that this one has none
};

// Adds a step that reads the event, or else notes in the formula that it lacks it.
bool pmu_offers_bind(struct pmu_offers *offers, struct pmu_mention mention,
                     struct pmu_formula *formula);
