// Decides which entries of a report are about the same thing: a line of the comparison.
#pragma once

#include "libtrace/reports/branches/row_builder.h"

// Sets each entry's `line`: with -s to its row of the comparison, and else to the position of the
// line's first entry. Code that differs between two builds shares a line only where its source
// leaves no doubt.
void pmu_line_up(struct pmu_row_builder *builder);
