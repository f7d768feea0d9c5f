// perf's syntax of event names: NAME[:MODIFIERS] or HEAD/TERMS/[MODIFIERS], whose head is a PMU or
// an event. The recorder, the formulas and the filters all take names apart with these.
#pragma once

#include "libtrace/base/span.h"

struct pmu_slashed_event {
    struct pmu_span head, terms, modifiers;
    bool is_closed; // without a second slash it may be any name, such as a column "ops/time"
};

// False if the name has no slash.
bool pmu_cut_event_at_slashes(struct pmu_span name, struct pmu_slashed_event *parts);

// Removes and returns the next term, trimmed. A comma within single quotes belongs to its value.
struct pmu_span pmu_take_event_term(struct pmu_span *terms);

// Removes a last ":MODIFIERS" that has only these letters, and returns it without the colon.
struct pmu_span pmu_take_event_modifiers(struct pmu_span *name, const char *letters);
