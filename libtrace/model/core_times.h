// On a hybrid CPU, a task's counter runs only while the task is on the counter's type of core.
// Scaling by enabled over running time takes the rest for multiplexing, and so gives each type a
// count for the whole run. pmu-counts(5) has the rules by which this tells the two apart.
#pragma once

#include "libtrace/model/count.h"
#include "libtrace/model/run.h"

// With a core type and a slash after it, the event by which pmu-rec measures a task's time there.
#define PMU_CLOCK_ON "task-clock/cpu="

enum {
    PMU_EVENTS_THAT_FIT = 4 // every core type can count this many at once
};

// Whether the PMU is one of several core types of the run's CPU. Arm's have the same kind of name
// where all cores are alike.
bool pmu_is_one_of_core_types(const struct pmu_run *run, struct pmu_span device);

// Takes counts that were scaled in that way, with all those of each time and place. Where they show
// how long each core type ran, scales them to that time instead, and sets `elsewhere_pct`.
void pmu_scale_to_core_types(const struct pmu_run *run, struct pmu_count *counts, size_t count);
