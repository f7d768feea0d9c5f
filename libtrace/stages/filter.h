// The stage that keeps only the runs, samples, counts and table rows that the filters name.
#pragma once

#include "libtrace/base/list.h"
#include "libtrace/model/sink.h"

struct pmu_time_window {
    bool is_set;
    uint64_t from, to; // nanoseconds from the start of the run; `to` is outside
};

// An empty list keeps everything.
struct pmu_filter {
    struct pmu_list events, comms, pids, tids, cpus, modules, symbols;
    struct pmu_list where; // KEY=VALUE
    struct pmu_time_window time;
};

bool pmu_filter_is_empty(const struct pmu_filter *filter);

// Whether it picks among the rows of a run, and not only among runs.
bool pmu_filter_picks_rows(const struct pmu_filter *filter);

// Whether --where has a condition on this tag.
bool pmu_filter_names_tag(const struct pmu_filter *filter, const char *key);

// Whether an item of -e means this event: by its whole name, or without its modifiers or its PMU.
bool pmu_event_name_matches(const char *item, const char *name);

// What is dropped is added to the run's losses. At the finish, an event or tag that no input had
// is a usage error, and any other item that matched nothing is a warning.
// `notes` must outlive the stage.
PMU_MUST_CHECK struct pmu_error *pmu_filter_create(const struct pmu_filter *options,
                                                   struct pmu_notes *notes, struct pmu_sink *next,
                                                   struct pmu_sink **stage);
