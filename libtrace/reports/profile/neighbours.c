// The direct callers or callees of a function.
#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/aggregate/inclusive.h"
#include "libtrace/reports/profile/flat.h"
#include "libtrace/reports/profile/focus.h"

// The function's own figures, which tell what part of it the rows leave out.
static void note_focus(struct pmu_aggregate *aggregate, const bool *is_focus,
                       struct pmu_notes *notes)
{
    size_t count = aggregate->chains.tree.nodes.count;
    PMU_AUTO_FREE pmu_tuple *row_of_node = pmu_alloc(count, sizeof(*row_of_node));
    PMU_AUTO_COSTS own = {0};
    for (size_t node = 0; node < count; node++) {
        row_of_node[node] = is_focus[node] ? 0 : PMU_NOT_FOUND;
        if (is_focus[node])
            pmu_costs_add_item(&own, 0, &aggregate->chains.costs, node);
    }
    PMU_AUTO_COSTS inclusive = {0};
    pmu_sum_rows_once(aggregate, row_of_node, &inclusive);
    pmu_each (event, &aggregate->events.order) {
        const char *name = aggregate->events.at[*event].name;
        if (!pmu_cost_of(&inclusive, *event, 0).is_known)
            continue;
        pmu_add_event_note(notes, "function_own", name, pmu_cost_of(&own, *event, 0).period);
        pmu_add_event_note(notes, "function_children", name,
                           pmu_cost_of(&inclusive, *event, 0).period);
    }
}

struct pmu_error *pmu_neighbour_table(struct pmu_aggregate *aggregate,
                                      const struct pmu_graph_query *query, struct pmu_table *table)
{
    PMU_TRY(pmu_check_graph(aggregate));
    PMU_AUTO_FREE bool *is_focus = NULL;
    PMU_TRY(pmu_find_focus(aggregate, query, &is_focus));
    bool is_upward = query->direction == PMU_CALLERS;
    PMU_AUTO_FREE pmu_tuple *row_of_node =
        pmu_rows_of_nodes(&aggregate->tuples, &aggregate->chains.tree);

    // A node stands for the call that made it. Children go first, as they read their parent's row.
    PMU_AUTO_COSTS own = {0};
    for (size_t node = aggregate->chains.tree.nodes.count - 1; node > 0; node--) {
        pmu_node parent = aggregate->chains.tree.nodes.at[node].parent;
        if (!is_focus[is_upward ? node : parent])
            row_of_node[node] = PMU_NOT_FOUND;
        else if (is_upward)
            row_of_node[node] = row_of_node[parent];
        if (row_of_node[node] != PMU_NOT_FOUND)
            pmu_costs_add_item(&own, row_of_node[node], &aggregate->chains.costs, node);
    }
    PMU_AUTO_COSTS children = {0};
    pmu_sum_rows_once(aggregate, row_of_node, &children);

    pmu_notes_set(&table->notes, is_upward ? "callers_of" : "callees_of", "%s", query->symbol);
    pmu_table_add_phrase(table, " of ", false);
    pmu_table_add_phrase(table, query->symbol, true);
    note_focus(aggregate, is_focus, &table->notes);
    struct pmu_flat_view view = {is_upward ? "agg-callers" : "agg-callees", &own, &children};
    return pmu_flat_table(aggregate, &view, table);
}
