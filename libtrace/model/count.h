// One reading of a counter, or one metric that a log printed.
#pragma once

#include "libtrace/model/catalog.h"

// digits * 10^exponent, which holds both a counter and a log's "1.24" exactly.
struct pmu_decimal {
    int64_t digits;
    int32_t exponent;
};

double pmu_decimal_value(struct pmu_decimal number);

enum pmu_count_status {
    PMU_COUNT_OK,
    PMU_COUNT_NOT_COUNTED,
    PMU_COUNT_NOT_SUPPORTED,
    PMU_COUNT_MISSING, // an empty cell, or "nan"
};

// Which of a count's optional parts it has.
enum {
    PMU_COUNT_HAS_TIME = 1 << 0,
    PMU_COUNT_HAS_ENABLED = 1 << 1,
    PMU_COUNT_HAS_RUNNING = 1 << 2,
    PMU_COUNT_HAS_RUNNING_PCT = 1 << 3,
    PMU_COUNT_HAS_SPREAD = 1 << 4,
};

// The counts of one event in one run do not overlap: over all times and places, they add up.
struct pmu_count {
    struct pmu_decimal value;  // in the event's unit, already scaled for multiplexing
    uint64_t time;             // the end of its interval, in nanoseconds from the start of the run
    uint64_t enabled, running; // nanoseconds
    double running_pct;
    double spread_pct; // perf stat -r's "+-"
    // The share of the time that was spent on other core types. The value and running_pct are of
    // the rest.
    double elsewhere_pct;
    pmu_id event;
    uint32_t status; // enum pmu_count_status; the value means something only if it is OK
    uint32_t parts;
    uint32_t cpu; // or PMU_ABSENT
    pmu_id place; // string: a socket, core, thread or cgroup as it was printed, such as "S0-C1"
    uint32_t cpu_count; // how many CPUs the place has, or 0
};

// "ok", "not counted", "not supported" or "missing".
const char *pmu_count_status_name(enum pmu_count_status status);
