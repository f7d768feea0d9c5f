// The columns and notes that profiles have for each event.
//
// Columns: pct(EVENT), samples(EVENT), and EVENT, which is the sum of its periods.
// Notes: "events", a comma list; "unit(EVENT)", if it has one; and "total(EVENT)" and
// "total_samples(EVENT)", which count the rows that were cut as well.
#pragma once

#include "libtrace/model/table.h"

#define PMU_PROFILE_KIND "agg"

// Whether the table is a flat profile, by its kind or, if it has none, by its columns.
bool pmu_is_profile_table(const struct pmu_table *table);

// The event that a column named samples(EVENT) is about, or a NULL span for any other name.
struct pmu_span pmu_event_of_samples_column(const char *name);

// Finds the column named MEASURE(EVENT), or EVENT if `measure` is NULL.
bool pmu_find_event_column(const struct pmu_table *table, const char *measure,
                           struct pmu_span event, size_t *column);
