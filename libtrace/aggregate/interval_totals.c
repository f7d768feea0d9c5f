#include "libtrace/aggregate/interval_totals.h"

static pmu_value_id interval_of(const struct pmu_interval_totals *totals, pmu_tuple row)
{
    return pmu_tuple_values(&totals->aggregate->tuples, row)[totals->time_key];
}

// A node is in the interval of its context, and comes after its parent.
static void add_chains(struct pmu_interval_totals *totals)
{
    const struct pmu_call_chains *chains = &totals->aggregate->chains;
    PMU_AUTO_FREE pmu_value_id *intervals = pmu_alloc(chains->tree.nodes.count, sizeof(*intervals));
    for (size_t i = 1; i < chains->tree.nodes.count; i++) {
        struct pmu_tree_node node = chains->tree.nodes.at[i];
        intervals[i] = node.parent ? intervals[node.parent] : interval_of(totals, node.tuple);
        pmu_costs_add_item(&totals->costs, intervals[i], &chains->costs, i);
    }
}

static bool is_complete(const struct pmu_interval_totals *totals)
{
    const struct pmu_event_totals *events = &totals->aggregate->events;
    for (size_t event = 0; event < events->count; event++) {
        uint64_t sum = 0;
        if (event < totals->costs.events.count)
            pmu_each (cost, &totals->costs.events.at[event])
                sum += cost->period;
        if (sum != events->at[event].cost.period)
            return false;
    }
    return true;
}

struct pmu_interval_totals pmu_interval_totals_of(const struct pmu_aggregate *aggregate,
                                                  struct pmu_table *table)
{
    struct pmu_interval_totals totals = {aggregate};
    if (aggregate->tuples.keys.count < 2 ||
        !pmu_tuples_find_key(&aggregate->tuples, "time", &totals.time_key))
        return totals;
    if (aggregate->chains.omit_rows)
        add_chains(&totals);
    else
        for (pmu_tuple row = 0; row < aggregate->tuples.all.count; row++)
            pmu_costs_add_item(&totals.costs, interval_of(&totals, row), &aggregate->own, row);
    if (!is_complete(&totals)) {
        pmu_costs_deinit(&totals.costs);
        totals.costs = (struct pmu_costs){0};
    }
    PMU_AUTO_FREE char *words =
        pmu_format(", with shares of each %g s", (double)aggregate->interval / 1e9);
    pmu_table_add_phrase(table, totals.costs.events.count ? words : ", with shares of the whole",
                         false);
    return totals;
}

void pmu_interval_totals_deinit(struct pmu_interval_totals *totals)
{
    pmu_costs_deinit(&totals->costs);
}

uint64_t pmu_whole_of_row(const struct pmu_interval_totals *totals, size_t event, pmu_tuple row)
{
    if (!totals->costs.events.count)
        return totals->aggregate->events.at[event].cost.period;
    return pmu_cost_of(&totals->costs, event, interval_of(totals, row)).period;
}
