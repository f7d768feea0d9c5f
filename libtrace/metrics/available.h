// Finds the events that a formula names among those of the input.
#pragma once

#include "libtrace/metrics/formula.h"

// An event of the input.
struct pmu_available_event {
    const char *name;          // NULL if these runs lack the event
    const char *unit;          // or NULL
    const char *why_uncounted; // why it has no count, such as "not supported"; else NULL
    bool is_printed;           // it is a metric that a log printed
};

// What a formula is bound to. All that this points to must outlive the matcher.
struct pmu_bind_context {
    const struct pmu_definitions *definitions;
    const struct pmu_cpu_model *cpu; // or NULL
    bool is_cpu_certain;
    const struct pmu_list *constants; // NAME=VALUE; the last of a name holds
    const struct pmu_available_event *available;
    size_t available_count;
    bool is_planning; // nothing is recorded yet, so every event of the CPU is available
    // On a hybrid CPU, formulas read the events of one kind of core, or if `core` is NULL, of none.
    bool is_hybrid;
    const char *core;
};

// The available events, indexed by their identity.
struct pmu_event_matcher {
    struct pmu_bind_context given;
    struct pmu_strings texts;
    struct pmu_matched_event *events;          // by available event
    pmu_u32_vec first_with_key;                // by text: a position in `events`, plus one
    PMU_VEC(struct pmu_matched_event) written; // by text: a cache of the names in formulas
};

#define PMU_AUTO_MATCHER PMU_AUTO(pmu_event_matcher_deinit) struct pmu_event_matcher

struct pmu_event_matcher pmu_event_matcher(const struct pmu_bind_context *context);
void pmu_event_matcher_deinit(struct pmu_event_matcher *matcher);

// An event as a formula names it.
struct pmu_mention {
    const char *name;
    unsigned modes;  // to read it in, if its name has no modifiers
    bool is_printed; // it stands for a metric that a log printed
    bool is_builtin; // in a built-in formula, an event of other CPUs makes it undefined
};

// Adds a step that reads the event, or else notes in the formula that it lacks it.
bool pmu_event_matcher_bind(struct pmu_event_matcher *matcher, struct pmu_mention mention,
                            struct pmu_formula *formula);
