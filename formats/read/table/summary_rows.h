// The rows of a user's table that only sum up other rows, such as a total or a mean.
#pragma once

#include "formats/read/table/raw_table.h"

// Whether it is that of a total or a statistic, such as "SEM" or "Std. dev. (s)".
bool pmu_is_summary_label(struct pmu_span label);

// Whether a row whose first cell is `label` sums up the rows that the raw table has so far.
bool pmu_raw_is_footer(const struct pmu_raw_table *raw, struct pmu_span label);

// Takes out, with a warning for each, the rows that have "Total" among other names, or a word such
// as "mean" or "all" in place of the number of a run or a CPU. Warns of others that lack a number.
void pmu_raw_drop_summaries(struct pmu_raw_table *raw);
