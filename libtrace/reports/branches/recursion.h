// Which calls of a flow can lead back to the function that makes them.
#pragma once

#include "libtrace/code/loop_forest.h"
#include "libtrace/reports/branches/flow.h"

// The cycles of the graph whose nodes are the symbols, and whose arcs are the edges that were taken
// to the start of a function.
struct pmu_loop_forest pmu_call_cycles_of(const struct pmu_flow *flow);

bool pmu_call_is_recursive(const struct pmu_flow *flow, const struct pmu_loop_forest *cycles,
                           pmu_id edge);
