// Finds loops from a function's jumps, however the compiler laid its blocks out. A loop is a head,
// and all that leads from there back to it. An indirect jump is taken to reach any instruction
// that nothing else does.
#pragma once

#include "libtrace/analysis/profile/functions.h"

// Sets the loop fields of each row.
void pmu_mark_loops(pmu_code_rows *rows);
