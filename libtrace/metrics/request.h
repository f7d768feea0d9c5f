// What the names after -M ask for.
#pragma once

#include "libtrace/metrics/definitions.h"

struct pmu_request {
    const char *name;                // of the metric, or of the event as it was typed
    const char *shown;               // what to call it
    const struct pmu_metric *metric; // NULL for an event
    const char *group;               // through which it was asked for, or NULL
    unsigned modes;                  // as in "ipc:u"; 0 if none were given
    // The group tma shows the whole tree as far as its events were counted.
    bool is_optional; // a level below the first, which is left out if they were not
    bool is_unlisted; // a node that the group does not record
};

typedef PMU_VEC(struct pmu_request) pmu_requests;

// Adds a request for a metric, for each metric of a group, or else for an event, unless it is there
// already. METRIC_group is the group of a node's children. `name` must outlive the requests.
void pmu_request_by_name(const struct pmu_definitions *definitions, const char *name,
                         pmu_requests *requests);

// Offers the name of every metric and group.
void pmu_suggest_metrics(const struct pmu_definitions *definitions,
                         struct pmu_suggestion *suggestion);
