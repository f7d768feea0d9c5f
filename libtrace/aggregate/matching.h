// Matches functions across builds. One build may give a function a qualifier where another, which
// has no second function of that name, gives none.
#pragma once

#include "libtrace/aggregate/compare.h"

// `matched` starts as a copy of `rows`, which are tuples of the aggregate. In it, a function that
// is the only one of its name with a qualifier loses that, and so joins the function without one,
// unless some run has both. Warns of functions that may be one and stay apart.
void pmu_match_functions(struct pmu_comparison *comparison, const pmu_u32_vec *rows,
                         pmu_tuple *matched, struct pmu_notes *notes);
