// The last sink of pmu-ratio. It adds counts, samples and tables to an aggregate in which runs stay
// apart, and makes the readings from that.
#pragma once

#include "libtrace/reports/metrics/readings.h"

// Whether the cost of a function takes in that of its callees.
enum pmu_children_choice {
    PMU_CHILDREN_AS_INPUT, // only in a profile that was made with --children
    PMU_WITH_CHILDREN,
    PMU_WITHOUT_CHILDREN,
};

struct pmu_collect_options {
    struct pmu_readings_options readings;
    struct pmu_list keys;
    bool has_keys;     // if not, they are a first table's own, and the tags that runs differ in
    uint64_t interval; // nanoseconds; unless it is 0, `time` is a key even if it is not listed
    struct pmu_list table_keys, repeats; // of --keys and --repeats; borrowed
    enum pmu_children_choice children;
    bool filters_code; // -S or -d is given
};

// All three arguments must outlive the sink. `readings` is filled at the finish.
PMU_MUST_CHECK struct pmu_error *pmu_collector_create(const struct pmu_collect_options *options,
                                                      struct pmu_readings *readings,
                                                      struct pmu_notes *notes,
                                                      struct pmu_sink **sink);
