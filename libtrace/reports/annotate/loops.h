// Finds the loops of a function's listing, as code/nest.h has them. An indirect jump is taken
// to reach any instruction that nothing else does.
#pragma once

#include "libtrace/reports/annotate/functions.h"

// Sets the loop fields of each row.
void pmu_mark_loops(pmu_code_rows *rows);
