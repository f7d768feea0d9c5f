// Counts, and the figures in a user's table. Unlike samples, they are real numbers, and may be
// missing or scaled.
#pragma once

#include "libtrace/base/error.h"
#include "libtrace/base/strings.h"

#define PMU_ELAPSED_EVENT "elapsed"

enum pmu_series_kind {
    PMU_SERIES_COUNTED,
    PMU_SERIES_SAMPLED,
    PMU_SERIES_PRINTED, // a metric that a log printed: several amounts give their mean
    PMU_SERIES_DERIVED, // a column that may not be added up: several amounts give nothing
};

// An event or a column, across runs.
struct pmu_event_series {
    const char *name;
    const char *unit; // or NULL
    enum pmu_series_kind kind;
    bool is_incidental; // shown only if it is asked for
};

// A zeroed one is empty.
struct pmu_series_table {
    PMU_VEC(struct pmu_event_series);
    struct pmu_strings identities, texts;
};

void pmu_series_table_deinit(struct pmu_series_table *table);

// The id of the series with this name and kind, which is added if there is none. `scale` turns an
// amount in series.unit into the unit that the series first had.
PMU_MUST_CHECK struct pmu_error *pmu_series_table_add(struct pmu_series_table *table,
                                                      struct pmu_event_series series, uint32_t *id,
                                                      double *scale);

// How much of one series a row has.
struct pmu_amount {
    double value;
    double samples;     // behind the value of a sampled event; NaN if that is unknown
    double period;      // what one more sample would add
    double running_pct; // the sum, over its parts, of the share of time that each was counted
    double spread;      // the standard error that perf stat -r gave, else 0
    double time, time_elsewhere; // that its counters were enabled, and spent on other core types
    uint32_t row;                // in an aggregate, a tuple
    uint32_t run;                // only in readings, whose rows do not tell it
    uint32_t series;
    uint32_t group; // equal and not 0 for events of a run that were counted together
    uint32_t parts; // how many values were added up; 0 if there is no value
    uint8_t status; // enum pmu_count_status: that of a part without a value, if there was one
    bool is_idle;   // the parts without a value had no time in which to count, and leave no gap
    bool has_hole;  // it has no value, because some of its parts have none
};

typedef PMU_VEC(struct pmu_amount) pmu_amount_vec;

static inline struct pmu_amount pmu_amount_of(uint32_t series, double value)
{
    return (struct pmu_amount){value, .running_pct = 100, .series = series, .parts = 1};
}

// The share of the time that was spent on its core type, from 0 to 1.
static inline double pmu_share_of_core_type(const struct pmu_amount *amount)
{
    return amount->time > 0 ? 1 - amount->time_elsewhere / amount->time : 1;
}

void pmu_amount_add(struct pmu_amount *sum, const struct pmu_amount *part);

// So many seconds of the series "elapsed".
struct pmu_amount pmu_elapsed_amount(struct pmu_series_table *table, double seconds);
