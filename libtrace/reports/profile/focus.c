#include "libtrace/reports/profile/focus.h"

#include "libtrace/aggregate/conditions.h"

struct pmu_error *pmu_check_graph(struct pmu_aggregate *aggregate)
{
    if (aggregate->parts)
        return pmu_fail(PMU_TABLE_HAS_NO_CHAINS);
    if (!(aggregate->tuples.dimensions & PMU_CODE_DIMENSIONS))
        return pmu_misuse("call chains need a key that describes code, such as 'sym'");
    pmu_warn_of_no_callers(aggregate, &aggregate->notes);
    return NULL;
}

static bool has_value(const struct pmu_tuples *tuples, pmu_tuple tuple, size_t key,
                      const char *wanted)
{
    return pmu_function_answers_to(pmu_value_parts(tuples, pmu_tuple_values(tuples, tuple)[key]),
                                   wanted);
}

// Whether the tuple of a frame, or of a context, meets the conditions on its keys.
static bool meets(const struct pmu_tuples *tuples, pmu_tuple tuple, bool is_frame,
                  const struct pmu_list *conditions)
{
    pmu_each (condition, conditions) {
        for (size_t key = 0; key < tuples->keys.count; key++) {
            struct pmu_span rest = pmu_span_of(*condition);
            if (pmu_key_is_of_code(&tuples->keys.at[key]) == is_frame &&
                pmu_span_take(&rest, tuples->keys.at[key].name) && pmu_span_take(&rest, "=") &&
                !has_value(tuples, tuple, key, rest.at))
                return false;
        }
    }
    return true;
}

static struct pmu_error *no_such_function(const struct pmu_tuples *tuples, const char *symbol)
{
    struct pmu_suggestion suggestion = {symbol};
    pmu_each (value, &tuples->strings)
        pmu_suggestion_offer(&suggestion, value->at);
    PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
    size_t key;
    return pmu_fail("no sample has '%s' in its call chain%s%s", symbol,
                    *hint ? hint : "; pmu-agg --children lists the functions that are",
                    pmu_tuples_find_key(tuples, "inline", &key) ? "" : PMU_INLINING_HINT);
}

struct pmu_error *pmu_find_focus(const struct pmu_aggregate *aggregate,
                                 const struct pmu_graph_query *query, bool **is_focus)
{
    const struct pmu_tuples *tuples = &aggregate->tuples;
    *is_focus = pmu_alloc(aggregate->chains.tree.nodes.count, sizeof(**is_focus));
    size_t key;
    if (!pmu_tuples_find_key(tuples, "inline", &key) && !pmu_tuples_find_key(tuples, "sym", &key))
        return pmu_misuse("--callers and --callees need 'sym' or 'inline' among the keys");
    PMU_AUTO_FREE bool *matches = pmu_alloc(tuples->all.count, sizeof(*matches));
    for (pmu_tuple tuple = 0; tuple < tuples->all.count; tuple++)
        matches[tuple] = has_value(tuples, tuple, key, query->symbol) &&
                         meets(tuples, tuple, true, &query->conditions);

    bool has_any = false;
    for (size_t node = 1; node < aggregate->chains.tree.nodes.count; node++) {
        (*is_focus)[node] = matches[aggregate->chains.tree.nodes.at[node].tuple];
        has_any |= (*is_focus)[node];
    }
    return has_any ? NULL : no_such_function(tuples, query->symbol);
}

void pmu_focused_tree_deinit(struct pmu_focused_tree *focused)
{
    pmu_costs_deinit(&focused->focus_ends);
    pmu_call_tree_deinit(&focused->made_tree);
    pmu_costs_deinit(&focused->made_ends);
}

// The chain of a node, innermost frame first, below `context`.
static pmu_node add_reversed(struct pmu_call_tree *tree, pmu_node context,
                             const struct pmu_tree_node *nodes, pmu_node node)
{
    pmu_node end = context;
    for (; nodes[node].parent; node = nodes[node].parent)
        end = pmu_call_tree_child(tree, end, nodes[node].tuple);
    return end;
}

// For each node of the aggregate, its context in the new tree, or 0 if it is left out. To be freed.
static pmu_node *find_contexts(const struct pmu_aggregate *aggregate,
                               const struct pmu_graph_query *query, struct pmu_call_tree *tree)
{
    pmu_node *contexts = pmu_alloc(aggregate->chains.tree.nodes.count, sizeof(*contexts));
    for (pmu_node id = 1; id < aggregate->chains.tree.nodes.count; id++) {
        struct pmu_tree_node node = aggregate->chains.tree.nodes.at[id];
        if (node.parent)
            contexts[id] = contexts[node.parent];
        else if (meets(&aggregate->tuples, node.tuple, false, &query->conditions))
            contexts[id] = pmu_call_tree_child(tree, 0, query->joins_contexts ? 0 : node.tuple);
    }
    return contexts;
}

// A call of the function gets its chain of callers only if it is the innermost for some sample.
static void turn_to_callers(const struct pmu_aggregate *aggregate, const bool *is_focus,
                            const pmu_node *contexts, struct pmu_focused_tree *focused)
{
    const struct pmu_tree_node *nodes = aggregate->chains.tree.nodes.at;
    size_t count = aggregate->chains.tree.nodes.count;
    PMU_AUTO_FREE pmu_node *innermost = pmu_alloc(count, sizeof(*innermost));
    PMU_AUTO_FREE pmu_node *reversed = pmu_alloc(count, sizeof(*reversed));
    for (pmu_node node = 1; node < count; node++) {
        pmu_node call = innermost[node] = is_focus[node] ? node : innermost[nodes[node].parent];
        if (!call || !contexts[node] || !pmu_costs_have_samples(&aggregate->chains.costs, node))
            continue;
        if (!reversed[call])
            reversed[call] = add_reversed(&focused->made_tree, contexts[node], nodes, call);
        pmu_costs_add_item(&focused->made_ends, reversed[call], &aggregate->chains.costs, node);
        if (call == node)
            pmu_costs_add_item(&focused->focus_ends, reversed[call], &aggregate->chains.costs,
                               node);
    }
}

static void cut_to_callees(const struct pmu_aggregate *aggregate, const bool *is_focus,
                           const pmu_node *contexts, struct pmu_focused_tree *focused)
{
    PMU_AUTO_FREE pmu_node *copies = pmu_alloc(aggregate->chains.tree.nodes.count, sizeof(*copies));
    for (pmu_node id = 1; id < aggregate->chains.tree.nodes.count; id++) {
        struct pmu_tree_node node = aggregate->chains.tree.nodes.at[id];
        pmu_node parent = copies[node.parent];
        if (!parent && is_focus[id])
            parent = contexts[id];
        if (parent) {
            copies[id] = pmu_call_tree_child(&focused->made_tree, parent, node.tuple);
            pmu_costs_add_item(&focused->made_ends, copies[id], &aggregate->chains.costs, id);
        }
    }
}

struct pmu_error *pmu_focus_tree(const struct pmu_aggregate *aggregate,
                                 const struct pmu_graph_query *query,
                                 struct pmu_focused_tree *focused)
{
    focused->tree = &aggregate->chains.tree;
    focused->ends = &aggregate->chains.costs;
    PMU_AUTO_FREE bool *is_focus = NULL;
    if (query->direction == PMU_WHOLE_GRAPH)
        return NULL;
    PMU_TRY(pmu_find_focus(aggregate, query, &is_focus));
    PMU_AUTO_FREE pmu_node *contexts = find_contexts(aggregate, query, &focused->made_tree);
    if (query->direction == PMU_CALLERS)
        turn_to_callers(aggregate, is_focus, contexts, focused);
    else
        cut_to_callees(aggregate, is_focus, contexts, focused);
    focused->tree = &focused->made_tree;
    focused->ends = &focused->made_ends;
    return NULL;
}
