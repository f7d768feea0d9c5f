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

// For each node of the totals, its context in the new tree, or 0 if it is left out. To be freed.
static pmu_node *find_contexts(const struct pmu_totals *totals, const struct pmu_graph_query *query,
                               struct pmu_call_tree *tree)
{
    pmu_node *contexts = pmu_alloc(totals->tree.nodes.count, sizeof(*contexts));
    for (pmu_node id = 1; id < totals->tree.nodes.count; id++) {
        struct pmu_tree_node node = totals->tree.nodes.at[id];
        if (node.parent)
            contexts[id] = contexts[node.parent];
        else if (meets(&totals->labels, node.label, false, &query->conditions))
            contexts[id] = pmu_call_tree_child(tree, 0, query->is_pooled ? 0 : node.label);
    }
    return contexts;
}

// A call of the function gets its chain of callers only if it is the innermost for some sample.
static void turn_to_callers(const struct pmu_totals *totals, const bool *is_focus,
                            const pmu_node *contexts, struct pmu_focused_tree *focused)
{
    const struct pmu_tree_node *nodes = totals->tree.nodes.at;
    size_t count = totals->tree.nodes.count;
    PMU_AUTO_FREE pmu_node *innermost = pmu_alloc(count, sizeof(*innermost));
    PMU_AUTO_FREE pmu_node *reversed = pmu_alloc(count, sizeof(*reversed));
    for (pmu_node node = 1; node < count; node++) {
        pmu_node call = innermost[node] = is_focus[node] ? node : innermost[nodes[node].parent];
        if (!call || !contexts[node] || !pmu_costs_have_samples(&totals->tree_costs, node))
            continue;
        if (!reversed[call])
            reversed[call] = add_reversed(&focused->made_tree, contexts[node], nodes, call);
        pmu_costs_add_item(&focused->made_ends, reversed[call], &totals->tree_costs, node);
        if (call == node)
            pmu_costs_add_item(&focused->focus_ends, reversed[call], &totals->tree_costs, node);
    }
}

static void cut_to_callees(const struct pmu_totals *totals, const bool *is_focus,
                           const pmu_node *contexts, struct pmu_focused_tree *focused)
{
    PMU_AUTO_FREE pmu_node *copies = pmu_alloc(totals->tree.nodes.count, sizeof(*copies));
    for (pmu_node id = 1; id < totals->tree.nodes.count; id++) {
        struct pmu_tree_node node = totals->tree.nodes.at[id];
        pmu_node parent = copies[node.parent];
        if (!parent && is_focus[id])
            parent = contexts[id];
        if (parent) {
            copies[id] = pmu_call_tree_child(&focused->made_tree, parent, node.label);
            pmu_costs_add_item(&focused->made_ends, copies[id], &totals->tree_costs, id);
        }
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
    PMU_AUTO_FREE pmu_node *contexts = find_contexts(totals, query, &focused->made_tree);
    if (query->direction == PMU_CALLERS)
        turn_to_callers(totals, is_focus, contexts, focused);
    else
        cut_to_callees(totals, is_focus, contexts, focused);
    focused->tree = &focused->made_tree;
    focused->ends = &focused->made_ends;
    return NULL;
}
