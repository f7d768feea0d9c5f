#include "libtrace/reports/branches/sites.h"

#include "libtrace/reports/branches/loop_tracker.h"

// A tail call counts as a call, but a jump back from a function's cold part does not.
static bool calls_or_returns(const struct pmu_flow *flow, pmu_id edge)
{
    const struct pmu_transfer *transfer = &flow->transfers.at[edge];
    if (transfer->kind > PMU_KIND_INDIRECT_JUMP)
        return transfer->kind <= PMU_KIND_RETURN;
    return !pmu_edge_is_local(flow->run, edge) &&
           (transfer->kind == PMU_KIND_UNKNOWN || pmu_starts_function(flow->run, transfer->to));
}

// Whole numbers are added, so that the sums do not depend on the order of the edges.
static void add_inflows(struct pmu_sites *sites, const struct pmu_flow *flow)
{
    for (pmu_id edge = 1; edge < flow->transfers.count; edge++) {
        if (!flow->transfers.at[edge].taken.count)
            continue;
        struct pmu_site *target = &sites->at[flow->transfers.at[edge].to];
        double ranges = round(pmu_ranges_of_edge(sites, flow, edge));
        target->inflow += ranges;
        target->far_inflow += calls_or_returns(flow, edge) ? ranges : 0;
    }
}

void pmu_sites_init(struct pmu_sites *sites, const struct pmu_flow *flow)
{
    sites->at = pmu_alloc(flow->run->catalog.locations.count, sizeof(*sites->at));
    sites->next_edge = pmu_alloc(flow->transfers.count, sizeof(*sites->next_edge));
    sites->next_range = pmu_alloc(flow->ranges.count, sizeof(const struct pmu_flow_range *));
    for (pmu_id edge = 1; edge < flow->transfers.count; edge++) {
        const struct pmu_transfer *transfer = &flow->transfers.at[edge];
        struct pmu_site *site = &sites->at[transfer->from];
        pmu_outcomes_add(&site->not_taken, transfer->not_taken);
        pmu_outcomes_add(&site->taken_of_all, transfer->taken_of_all);
        sites->at[transfer->to].arrivals_of_all += transfer->taken_of_all.count;
        if (!transfer->taken.count)
            continue;
        site->kind = PMU_MAX(site->kind, transfer->kind);
        site->is_conditional |= transfer->is_conditional;
        site->leaves_function |=
            pmu_region_of(flow->run, transfer->from) != pmu_region_of(flow->run, transfer->to);
        sites->at[transfer->to].is_far_target |= !pmu_edge_is_local(flow->run, edge);
        site->targets++;
        site->transfers += transfer->taken.count;
        sites->next_edge[edge] = site->first_edge;
        site->first_edge = edge;
    }
    for (size_t i = flow->ranges.count; i--;) {
        struct pmu_site *site = &sites->at[flow->ranges.at[i].end];
        pmu_outcomes_add(&site->endings, flow->ranges.at[i].taken);
        sites->at[flow->ranges.at[i].start].starts += flow->ranges.at[i].taken.count;
        sites->next_range[i] = site->first_range;
        site->first_range = &flow->ranges.at[i];
    }
    add_inflows(sites, flow);
}

void pmu_sites_deinit(struct pmu_sites *sites)
{
    free(sites->at);
    free(sites->next_edge);
    free(sites->next_range);
}

const struct pmu_site *pmu_site_at(const struct pmu_sites *sites, const struct pmu_flow *flow,
                                   pmu_id module, uint64_t offset)
{
    pmu_id location =
        pmu_set_find(&flow->merged->run->catalog.locations, &(struct pmu_location){offset, module});
    return &sites->at[location == PMU_NOT_FOUND ? 0 : location];
}
