// Which edges of a flow are calls, and which of those can lead back to their own function.
#pragma once

#include "libtrace/code/loop_forest.h"
#include "libtrace/reports/branches/flow.h"

// By edge, to be freed. Accounts in `notes` for the branches that may be calls or not.
bool *pmu_find_calls(const struct pmu_flow *flow, struct pmu_notes *notes);

// The cycles of the graph whose nodes are the symbols, and whose arcs are the edges that were taken
// to the start of a function.
struct pmu_loop_forest pmu_call_cycles_of(const struct pmu_flow *flow);

bool pmu_call_is_recursive(const struct pmu_flow *flow, const struct pmu_loop_forest *cycles,
                           pmu_id edge);
