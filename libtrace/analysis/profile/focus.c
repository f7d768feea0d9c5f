#include "libtrace/analysis/profile/focus.h"

struct pmu_error *pmu_check_graph(struct pmu_totals *totals)
{
    if (totals->tables)
        return pmu_fail("a table has no call chains; give the recording that it was made from");
    if (!(totals->labels.facets & PMU_PLACE_FACETS))
        return pmu_misuse("call chains need a key that describes code, such as 'sym'");
    pmu_warn_of_no_callers(totals, &totals->notes);
    return NULL;
}

static bool has_value(const struct pmu_label_set *labels, pmu_label label, size_t key,
                      const char *wanted)
{
    uint32_t value = pmu_label_values(labels, label)[key];
    struct pmu_span name = pmu_value_name(labels, value), rest = pmu_span_of(wanted);
    if (!pmu_span_equal(pmu_span_head(rest, name.size), name))
        return false;
    rest = pmu_span_after(rest, name.size);
    return !rest.size ||
           (pmu_span_take(&rest, " (") && pmu_span_ends(rest, ")") &&
            pmu_span_equal(pmu_span_head(rest, rest.size - 1), pmu_value_qualifier(labels, value)));
}

// Whether the label of a frame, or of a context, meets the conditions on its keys.
static bool meets(const struct pmu_label_set *labels, pmu_label label, bool is_frame,
                  const struct pmu_list *conditions)
{
    pmu_each (condition, conditions) {
        for (size_t key = 0; key < labels->key_count; key++) {
            struct pmu_span rest = pmu_span_of(*condition);
            if (pmu_key_is_place(&labels->keys[key]) == is_frame &&
                pmu_span_take(&rest, labels->keys[key].name) && pmu_span_take(&rest, "=") &&
                !has_value(labels, label, key, rest.at))
                return false;
        }
    }
    return true;
}

static struct pmu_error *no_such_function(const struct pmu_label_set *labels, const char *symbol)
{
    struct pmu_suggestion suggestion = {symbol};
    pmu_each (value, &labels->values)
        pmu_suggestion_offer(&suggestion, value->at);
    PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
    return pmu_fail("no sample has '%s' in its call chain%s", symbol,
                    *hint ? hint : "; pmu-agg --children lists the functions that are");
}

struct pmu_error *pmu_find_focus(const struct pmu_totals *totals,
                                 const struct pmu_graph_query *query, bool **is_focus)
{
    const struct pmu_label_set *labels = &totals->labels;
    *is_focus = pmu_alloc(totals->tree.nodes.count, sizeof(**is_focus));
    size_t key;
    if (!pmu_labels_find_key(labels, "inline", &key) && !pmu_labels_find_key(labels, "sym", &key))
        return pmu_misuse("--callers and --callees need 'sym' or 'inline' among the keys");
    PMU_AUTO_FREE bool *matches = pmu_alloc(labels->rows.count, sizeof(*matches));
    for (pmu_label label = 0; label < labels->rows.count; label++)
        matches[label] = has_value(labels, label, key, query->symbol) &&
                         meets(labels, label, true, &query->conditions);

    bool has_any = false;
    for (size_t node = 1; node < totals->tree.nodes.count; node++) {
        (*is_focus)[node] = matches[totals->tree.nodes.at[node].label];
        has_any |= (*is_focus)[node];
    }
    return has_any ? NULL : no_such_function(labels, query->symbol);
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
        end = pmu_call_tree_child(tree, end, nodes[node].label);
    return end;
}

// Gives each node of the totals its counterpart in the new tree, in one pass from the root.
static void rebuild(const struct pmu_totals *totals, const struct pmu_graph_query *query,
                    const bool *is_focus, struct pmu_focused_tree *focused)
{
    const struct pmu_tree_node *nodes = totals->tree.nodes.at;
    size_t count = totals->tree.nodes.count;
    struct pmu_call_tree *tree = &focused->made_tree;
    PMU_AUTO_FREE pmu_node *context = pmu_alloc(count, sizeof(*context)); // 0 if it is left out
    PMU_AUTO_FREE pmu_node *counterpart = pmu_alloc(count, sizeof(*counterpart));
    for (pmu_node node = 1; node < count; node++) {
        pmu_node parent = nodes[node].parent;
        pmu_label label = nodes[node].label;
        if (!parent) {
            if (meets(&totals->labels, label, false, &query->conditions))
                context[node] = pmu_call_tree_child(tree, 0, query->is_pooled ? 0 : label);
            continue;
        }
        context[node] = context[parent];
        if (!context[node])
            continue;
        if (query->direction == PMU_CALLERS)
            counterpart[node] = is_focus[node] ? add_reversed(tree, context[node], nodes, node)
                                               : counterpart[parent];
        else if (counterpart[parent])
            counterpart[node] = pmu_call_tree_child(tree, counterpart[parent], label);
        else if (is_focus[node])
            counterpart[node] = pmu_call_tree_child(tree, context[node], label);
        if (counterpart[node])
            pmu_costs_add_item(&focused->made_ends, counterpart[node], &totals->tree_costs, node);
        if (query->direction == PMU_CALLERS && is_focus[node])
            pmu_costs_add_item(&focused->focus_ends, counterpart[node], &totals->tree_costs, node);
    }
}

struct pmu_error *pmu_focus_tree(const struct pmu_totals *totals,
                                 const struct pmu_graph_query *query,
                                 struct pmu_focused_tree *focused)
{
    focused->tree = &totals->tree;
    focused->ends = &totals->tree_costs;
    PMU_AUTO_FREE bool *is_focus = NULL;
    if (query->direction == PMU_WHOLE_GRAPH)
        return NULL;
    PMU_TRY(pmu_find_focus(totals, query, &is_focus));
    rebuild(totals, query, is_focus, focused);
    focused->tree = &focused->made_tree;
    focused->ends = &focused->made_ends;
    return NULL;
}
