// A loop's mean trip count, from how often the stacks show it entered, repeated and left.
#pragma once

#include "libtrace/metrics/statistics.h"

// What the stacks that hold a loop are like. Means are over the entries or the visits.
struct pmu_loop_stacks {
    double entries;     // in the stack of an entry; NAN if unknown
    double visits;      // to the loop's head, in the stack of a visit
    double most_visits; // in any stack
    // How much slower the code after an entry is than that after any visit. NAN if that is unknown,
    // or has no bearing on the sampling.
    double slowness;
};

struct pmu_loop_counts {
    double entries, exits;
    double repeats; // the visits to the head that follow another of their trip
    struct pmu_loop_stacks stacks;
};

// In visits to the head for each entry, with a 95% interval. What is unknown is NAN: without an
// entry, all but the lower bound.
struct pmu_trips {
    double mean;
    struct pmu_bounds bounds;
};

struct pmu_trips pmu_estimate_trips(struct pmu_loop_counts counts);
