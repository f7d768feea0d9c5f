#include "libtrace/reports/branches/recursion.h"

#include "libtrace/model/names.h"
#include "libtrace/reports/branches/loop_tracker.h"

static struct pmu_cfg_arc arc_of(const struct pmu_flow *flow, const struct pmu_transfer *transfer)
{
    return (struct pmu_cfg_arc){pmu_naming_of(flow->run, transfer->from).symbol,
                                pmu_naming_of(flow->run, transfer->to).symbol};
}

struct pmu_loop_forest pmu_call_cycles_of(const struct pmu_flow *flow)
{
    PMU_AUTO(pmu_cfg_deinit) struct pmu_cfg graph = {0};
    pmu_vec_extend_to(&graph.starts, flow->run->catalog.symbols.count);
    pmu_each (transfer, &flow->transfers)
        if (transfer->taken.count && pmu_starts_function(flow->run, transfer->to) &&
            transfer->kind != PMU_KIND_INTERRUPT)
            pmu_cfg_add_arc(&graph, arc_of(flow, transfer));
    pmu_cfg_sort_arcs(&graph);
    return pmu_loop_forest_of(&graph);
}

bool pmu_call_is_recursive(const struct pmu_flow *flow, const struct pmu_loop_forest *cycles,
                           pmu_id edge)
{
    struct pmu_cfg_arc arc = arc_of(flow, &flow->transfers.at[edge]);
    return arc.from && (arc.from == arc.to || pmu_common_loop(cycles, arc.from, arc.to));
}
