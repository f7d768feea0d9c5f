// The event names that need no description from the machine: hardware, cache, software and raw.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/list.h"
#include "libtrace/kernel/abi.h"

// perf's names for times that no counter measures. Their attr is that of the dummy event.
enum pmu_timer {
    PMU_TIMER_NONE,
    PMU_TIMER_ELAPSED,
    PMU_TIMER_USER,
    PMU_TIMER_SYSTEM,
};

// Sets the type and config of the attr, and the timer. False for any other name.
bool pmu_find_generic_event(const char *name, struct perf_event_attr *attr, enum pmu_timer *timer);

// Appends the usual spelling. False if the event is not a generic one.
bool pmu_put_generic_name(struct pmu_buffer *to, uint32_t type, uint64_t config);

// Adds the usual spelling of each.
void pmu_add_generic_names(struct pmu_list *names);

// Reads rUUEE.
bool pmu_parse_raw_event(const char *name, uint64_t *config);
