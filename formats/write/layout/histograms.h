// The table of pmu-lbr --hist, for people.
#pragma once

#include "libtrace/model/table.h"

// Where a range has many rows, neighbours become one, with cycles such as "239..244".
void pmu_join_into_bins(struct pmu_table *table);

// Adds the column "bar", and names each range only once.
void pmu_add_bars(struct pmu_table *table);
