// The events to measure, from names as perf spells them.
#pragma once

#include "libtrace/base/arena.h"
#include "libtrace/capture/machine.h"
#include "libtrace/kernel/generic_events.h"

#define PMU_MODIFIER_LETTERS "ukhpPSDWGHIe"
#define PMU_NOT_MODIFIERS "'%.*s' is not a list of modifiers; they are u k h p P S D W G H I e"

static inline bool pmu_are_modifiers(struct pmu_span letters)
{
    return pmu_span_leading(letters, PMU_MODIFIER_LETTERS).size == letters.size;
}

enum {
    PMU_CORE_TYPE_SHIFT = 32 // where a generic event's config names its PMU
};

enum pmu_call_graph {
    PMU_CALL_GRAPH_UNSET,
    PMU_CALL_GRAPH_NONE,
    PMU_CALL_GRAPH_FP,
    PMU_CALL_GRAPH_DWARF,
    PMU_CALL_GRAPH_LBR,
};

// One event on one PMU. Its strings are in the selection's arena.
struct pmu_selector {
    const char *name;
    struct perf_event_attr attr;
    const struct pmu_device *device; // NULL where the attr's type says it all
    const char *unit;                // of a count times `scale`, or NULL
    double scale;                    // 0 for none
    enum pmu_timer timer;
    enum pmu_call_graph call_graph; // its own, from a term
    uint32_t stack_size;
    pmu_u32_vec cpus;     // if not empty, it is opened on each of these alone; not its to free
    uint32_t group;       // equal and not 0 for neighbours that are scheduled together
    uint32_t pass;        // the execution of the command that counts it, from 0
    bool has_own_name;    // from a name= term
    bool has_levels;      // its modifiers name the privilege levels
    bool is_most_precise; // :P
    bool reads_group;     // :S
    bool is_weak;         // :W, whose group may be broken up
    bool is_added_leader; // nobody asked for it, but the rest of its group needs it
    bool is_follower;     // it needs this leader; followers come first in their group
    bool is_tracker;      // it reports mappings, so no delay applies to it
    bool is_off_cpu;      // it samples context switches, for kernel/off_cpu.h to make waits of
    bool is_continuation; // the same event as the one before, on another instance of its PMU
    bool is_confined;     // to user space, for want of permission
    bool is_uninherited;  // the kernel cannot make it follow new threads and children
    bool is_optional;     // if the machine does not know it, that is no error
    bool is_unknown;      // it is optional and unknown: the attr means nothing
    const char *format, *filter; // of a tracepoint, or NULL
    const char *refusal;         // why it cannot be counted, once that is known
};

// A zeroed selection is empty.
struct pmu_selectors {
    struct pmu_selector *at;
    size_t count, capacity;
    uint32_t group_count;
    bool adds_optional; // for as long as pmu_select_optional() runs
    struct pmu_arena arena;
};

void pmu_selectors_deinit(struct pmu_selectors *selection);

#define PMU_AUTO_SELECTORS PMU_AUTO(pmu_selectors_deinit) struct pmu_selectors

// In event_parser.c. Adds the events of a list such as
// "cycles:pp,{r20d1,cpu/mem-loads,ldlat=30/}:S". The machine must outlive the selection.
PMU_MUST_CHECK struct pmu_error *pmu_select(struct pmu_selectors *selection,
                                            const struct pmu_machine *machine, const char *events);

// The same for events to count that the user did not name. One whose PMU, name or term the machine
// lacks is added as unknown.
PMU_MUST_CHECK struct pmu_error *pmu_select_optional(struct pmu_selectors *selection,
                                                     const struct pmu_machine *machine,
                                                     const char *events);

static inline void pmu_mark_unknown(struct pmu_selector *selector)
{
    selector->is_unknown = true;
    selector->refusal = "this machine lacks that PMU, event or term; see --list";
}

// How many selectors from `first` on are scheduled together: 1 for a lone event.
size_t pmu_group_size(const struct pmu_selectors *selection, size_t first);

static inline bool pmu_leads(const struct pmu_selectors *selection, size_t index)
{
    uint32_t group = selection->at[index].group;
    return index == 0 || group == 0 || selection->at[index - 1].group != group;
}

// Whether the event takes up a counter of some PMU, and so may have to take turns.
bool pmu_needs_counter(const struct pmu_selector *selector);

static inline bool pmu_is_core_event(const struct pmu_selector *selector)
{
    return selector->device && selector->device->is_core;
}

// Whether the event counts nanoseconds of CPU time.
bool pmu_is_clock(const struct perf_event_attr *attr);

// Puts modifiers at the end of the event's name, unless the user gave it with a name= term.
void pmu_name_modifiers(struct pmu_selectors *selection, struct pmu_selector *selector,
                        struct pmu_span modifiers);
