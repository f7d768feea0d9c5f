// Output that is longer than the terminal goes through $PAGER, as git's does.
#pragma once

#include <stdio.h>

#include "libtrace/base/output.h"

struct pmu_pager {
    FILE *pipe; // NULL until the output proves long
};

// The pager starts with the first bytes that are written, if they fill the terminal. Until then,
// the programs before this one in a pipeline have the terminal to themselves.
void pmu_page_if_long(struct pmu_pager *pager, struct pmu_output *output);

// Waits for the user to leave the pager. Fails if it could not be run.
PMU_MUST_CHECK struct pmu_error *pmu_pager_finish(struct pmu_pager *pager,
                                                  struct pmu_output *output);
