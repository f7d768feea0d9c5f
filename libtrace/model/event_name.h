// perf's syntax of event names: NAME[:MODIFIERS] or HEAD/TERMS/[MODIFIERS], whose head is a PMU or
// an event. The recorder, the formulas and the filters all take names apart with these.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/model/catalog.h"

// The PMUs that each count on one type of core. cpu_set1 and so on stand for those that a log does
// not name.
#define PMU_CORE_TYPES "cpu_core cpu_atom cpu_lowpower cpu_set* armv* apple_*"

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

// The core type in "cpu_core/cycles/", "cycles [cpu_core]" or "TopdownL1 (cpu_core)", or nothing.
// It points into the text.
struct pmu_span pmu_core_type_in(struct pmu_span text);

// The core type that an event's name has, or else the PMU that the input gave it, or nothing.
struct pmu_span pmu_device_of_event(const struct pmu_catalog *catalog,
                                    const struct pmu_event *event);

// Whether any event is of a core type.
bool pmu_has_core_types(const struct pmu_catalog *catalog);

// Appends what the event is called on a CPU with one core type: cpu_core/cycles/u is cycles:u, and
// cpu_core/event=0x3c/ is cpu/event=0x3c/. Appends nothing, and returns false, for a name that
// does not start with a core type.
bool pmu_put_without_core_type(struct pmu_buffer *out, struct pmu_span name);
