// Which edges of a flow are calls.
#pragma once

#include "libtrace/reports/branches/flow.h"

// By edge, to be freed. Accounts in `notes` for the branches that may be calls or not.
bool *pmu_find_calls(const struct pmu_flow *flow, struct pmu_notes *notes);
