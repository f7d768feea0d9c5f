// What a flow says about each branch instruction, over all of its targets.
#pragma once

#include "libtrace/reports/branches/flow.h"

struct pmu_site {
    enum pmu_branch_kind kind;
    bool is_conditional;
    bool leaves_function;
    bool is_far_target; // of an edge that is not local, such as a return
    uint32_t targets;
    uint64_t transfers;                          // the entries that start here
    struct pmu_outcomes endings;                 // the ranges that end here
    struct pmu_outcomes taken_of_all, not_taken; // the sums of its edges
    uint64_t arrivals_of_all;                    // the sum of taken_of_all of the edges to here
    uint64_t starts;                             // the ranges that start here
    // The ranges whose closing branch leads here, and those of them that call or return.
    double inflow, far_inflow;
    // The heads of two lists: its taken edges, and the ranges that end here in order of start.
    pmu_id first_edge;
    const struct pmu_flow_range *first_range;
};

struct pmu_sites {
    struct pmu_site *at;                      // by location
    pmu_id *next_edge;                        // by edge
    const struct pmu_flow_range **next_range; // by a range's position in the flow
};

void pmu_sites_init(struct pmu_sites *sites, const struct pmu_flow *flow);
void pmu_sites_deinit(struct pmu_sites *sites);

// For PMU_DETAIL_OUTCOMES: the executions of a branch that entries show, and ranges do not.
static inline uint64_t pmu_executions_in_entries(const struct pmu_site *site)
{
    return site->taken_of_all.count + site->not_taken.count;
}

// The ranges that end at a branch are shared out among its targets. This is an edge's part.
static inline double pmu_ranges_of_edge(const struct pmu_sites *sites, const struct pmu_flow *flow,
                                        pmu_id edge)
{
    const struct pmu_site *site = &sites->at[flow->transfers.at[edge].from];
    return (double)flow->transfers.at[edge].taken.count / (double)site->transfers *
           (double)site->endings.count;
}

// An empty site if no branch was taken there.
const struct pmu_site *pmu_site_at(const struct pmu_sites *sites, const struct pmu_flow *flow,
                                   pmu_id module, uint64_t offset);
