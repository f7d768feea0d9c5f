// The rows of a stored aggregate's chunks. They refer to each other by position, from 0.
#pragma once

#include "libtrace/stream/aggregates.h"

// Value 0 is none, so the first of these is value 1.
struct pmu_stored_value {
    struct pmu_span name, qualifier, module;
};

// Each row of the aggregate has one of these for each key.
struct pmu_stored_cell {
    uint32_t value;
};

struct pmu_stored_event {
    struct pmu_span name, unit;
    uint64_t samples, period, exact;
};

struct pmu_stored_sum {
    uint64_t samples, period, children;
    uint32_t event, row;
};

struct pmu_stored_bin {
    uint64_t value, count;
    uint32_t row, series;
};

struct pmu_stored_line {
    struct pmu_span text;
    uint32_t row;
};

// It is read and passed over, as are the tallies that refer to it.
struct pmu_stored_sequence {
    uint32_t at[8];
};

// Sources are stored as their own struct.
struct pmu_stored_tally {
    uint64_t count;
    uint32_t source, kind;
    struct pmu_tally_key key;
};

struct pmu_stored_group {
    uint64_t runs, start_ns, elapsed_ns;
    uint32_t is_timed, certainty, flags;
};

#define PMU_STORED_COMBINATION "#combination" // the key of a trait that is that fact
#define PMU_STORED_LOSS "#loss:"              // with a reason after it: of one that is a loss

struct pmu_stored_trait {
    struct pmu_span key, value;
    uint32_t group, is_event;
};

struct pmu_stored_end {
    uint64_t interval;
    uint32_t has_children, is_inferred, has_branches;
};

// The rows of one part, as a vector of `type` that must not grow.
#define PMU_STORED_PART(name, stored, part, type) \
    const struct {                                \
        type *at;                                 \
        size_t count;                             \
    } name = {(void *)(stored)->parts[part].at, (stored)->parts[part].count / sizeof(type)}
