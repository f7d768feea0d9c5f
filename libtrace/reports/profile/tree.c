// The call tree as a table.
#include <math.h>

#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/aggregate/display_names.h"
#include "libtrace/aggregate/inclusive.h"
#include "libtrace/reports/profile/flat.h"
#include "libtrace/reports/profile/focus.h"

// Class 0 has the shares from 64% up, and each further one half as much.
enum {
    SHARE_CLASSES = 64,
    TOP_SHARE_EXPONENT = 6
};

struct tree_view {
    struct pmu_aggregate *aggregate;
    const struct pmu_call_tree *tree;
    struct pmu_costs inclusive;
    struct pmu_interval_totals totals;
    pmu_u32_vec shown; // nodes, with their contexts
    size_t cut_count;
};

static void tree_view_deinit(struct tree_view *view)
{
    pmu_costs_deinit(&view->inclusive);
    pmu_interval_totals_deinit(&view->totals);
    pmu_vec_deinit(&view->shown);
}

// A node whose parent is shown.
struct candidate {
    double share;
    uint32_t parent_rank; // its position among the shown
    pmu_node node;
};

struct heap {
    PMU_VEC(struct candidate); // the best first
    const struct tree_view *view;
};

// Ids depend on the order of the input, so ties are settled by what is shown. The parent that was
// chosen last goes first, which keeps a chain whole.
static bool is_better(const struct tree_view *view, struct candidate a, struct candidate b)
{
    if (a.share != b.share)
        return a.share > b.share;
    if (a.parent_rank != b.parent_rank)
        return a.parent_rank > b.parent_rank;
    const struct pmu_tree_node *nodes = view->tree->nodes.at;
    return pmu_tuples_compare(&view->aggregate->tuples, nodes[a.node].tuple, nodes[b.node].tuple) <
           0;
}

static void heap_push(struct heap *heap, struct candidate new)
{
    size_t at = heap->count;
    pmu_vec_push(heap, new);
    for (; at && is_better(heap->view, new, heap->at[(at - 1) / 2]); at = (at - 1) / 2)
        heap->at[at] = heap->at[(at - 1) / 2];
    heap->at[at] = new;
}

static pmu_node heap_pop(struct heap *heap)
{
    pmu_node best = heap->at[0].node;
    struct candidate last = heap->at[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child +=
            child + 1 < heap->count && is_better(heap->view, heap->at[child + 1], heap->at[child]);
        if (!is_better(heap->view, heap->at[child], last))
            break;
        heap->at[at] = heap->at[child];
    }
    heap->at[at] = last;
    return best;
}

// Lists the nodes that have a chance to be among the `top`, which are a small part of a large tree.
// No node costs more than its parent, so the list holds the parent of each of its nodes.
static void find_candidates(const struct tree_view *view, size_t top, pmu_u32_vec *candidates)
{
    pmu_vec_reserve(candidates, 1);
    size_t count = view->tree->nodes.count, in_class[SHARE_CLASSES] = {0}, last = 0;
    PMU_AUTO_FREE uint8_t *classes = pmu_alloc(count, sizeof(*classes));
    for (size_t node = 1; node < count; node++) {
        double share = pmu_costs_top_share(&view->inclusive, &view->aggregate->events, node);
        int halvings = share > 0 ? TOP_SHARE_EXPONENT - ilogb(share) : SHARE_CLASSES;
        classes[node] = (uint8_t)PMU_MIN(PMU_MAX(halvings, 0), SHARE_CLASSES - 1);
        in_class[classes[node]] += view->tree->nodes.at[node].parent != 0;
    }
    for (size_t sum = in_class[0]; sum < top && last + 1 < SHARE_CLASSES;)
        sum += in_class[++last];
    for (pmu_node node = 1; node < count; node++)
        if (classes[node] <= last)
            pmu_vec_push(candidates, node);
}

// Whether the node has a share of `limit` percent, as it is shown, of any event.
static bool reaches(const struct tree_view *view, pmu_node node, double limit)
{
    const struct pmu_tree_node *context = &view->tree->nodes.at[node];
    while (context->parent && view->totals.costs.events.count)
        context = &view->tree->nodes.at[context->parent];
    for (size_t event = 0; event < view->aggregate->events.count; event++)
        if (pmu_cell_percent(pmu_cost_of(&view->inclusive, event, node).period,
                             pmu_whole_of_row(&view->totals, event, context->tuple))
                .real >= limit)
            return true;
    return false;
}

// Grows the shown tree from its root, always by the costliest node that it can take.
static void choose_nodes(struct tree_view *view, size_t top, double limit)
{
    const struct pmu_tree_node *nodes = view->tree->nodes.at;
    PMU_AUTO(pmu_free_at) pmu_u32_vec candidates = {0};
    find_candidates(view, top, &candidates);
    PMU_AUTO_LINKS links = pmu_link_tree(view->tree, candidates.at, candidates.count);
    PMU_AUTO(pmu_free_at) struct heap heap = {.view = view};
    for (size_t node = 1; node < view->tree->nodes.count; node++)
        view->cut_count += nodes[node].parent != 0;
    for (pmu_node node = 0; top;) {
        for (pmu_node child = links.first_child[node]; child; child = links.next_sibling[child]) {
            double share = pmu_costs_top_share(&view->inclusive, &view->aggregate->events, child);
            if (limit <= 0 || reaches(view, child, limit))
                heap_push(&heap, (struct candidate){share, (uint32_t)view->shown.count, child});
        }
        if (!heap.count)
            return;
        node = heap_pop(&heap);
        pmu_vec_push(&view->shown, node);
        if (nodes[node].parent) {
            view->cut_count--;
            top--;
        }
    }
}

static int compare_siblings(const void *left, const void *right, void *context)
{
    const struct tree_view *view = context;
    pmu_node a = *(const pmu_node *)left, b = *(const pmu_node *)right;
    int order = pmu_costs_compare(&view->inclusive, &view->aggregate->events, a, b);
    return order ? order
                 : pmu_tuples_compare(&view->aggregate->tuples, view->tree->nodes.at[a].tuple,
                                      view->tree->nodes.at[b].tuple);
}

static void add_rows(struct tree_view *view, const struct pmu_costs *own, struct pmu_table *table)
{
    struct pmu_tuples *tuples = &view->aggregate->tuples;
    if (!view->shown.count)
        return;
    qsort_r(view->shown.at, view->shown.count, sizeof(pmu_node), compare_siblings, view);
    PMU_AUTO_LINKS links = pmu_link_tree(view->tree, view->shown.at, view->shown.count);
    PMU_AUTO_DISPLAY_NAMES display = {tuples};
    for (size_t node = 1; node < view->tree->nodes.count; node++)
        pmu_display_names_add(&display, view->tree->nodes.at[node].tuple);

    pmu_tuple context = 0;
    for (struct pmu_tree_walk walk = {view->tree, &links}; pmu_tree_walk_next(&walk);) {
        pmu_tuple tuple = view->tree->nodes.at[walk.node].tuple;
        if (walk.depth == 1) {
            context = tuple;
            continue;
        }
        struct pmu_cell *cells = pmu_table_add_row(table);
        *cells++ = pmu_cell_count(walk.depth - 2);
        cells = pmu_put_key_cells(&display, table, cells, pmu_tuples_join(tuples, context, tuple));
        pmu_put_cost_cells(cells, &view->totals, context, own, &view->inclusive, walk.node);
    }
}

struct pmu_error *pmu_tree_table(struct pmu_aggregate *aggregate,
                                 const struct pmu_graph_query *query, struct pmu_table *table)
{
    PMU_TRY(pmu_check_graph(aggregate));
    PMU_AUTO_FOCUSED_TREE focused = {0};
    PMU_TRY(pmu_focus_tree(aggregate, query, &focused));
    PMU_AUTO(tree_view_deinit) struct tree_view view = {aggregate, focused.tree};
    pmu_sum_subtrees(focused.tree, focused.ends, &view.inclusive);
    PMU_AUTO_COSTS focus_own = {0};
    pmu_sum_subtrees(focused.tree, &focused.focus_ends, &focus_own);

    table->kind = PMU_TREE_KIND;
    if (query->symbol) {
        pmu_table_add_phrase(
            table, query->direction == PMU_CALLERS ? " of the callers of " : " below ", false);
        pmu_table_add_phrase(table, query->symbol, true);
    }
    view.totals = pmu_interval_totals_of(aggregate, table);
    choose_nodes(&view, query->top ? query->top : PMU_DEFAULT_TREE_ROWS, query->percent_limit);
    pmu_table_add_column(table, (struct pmu_column){PMU_DEPTH_COLUMN});
    pmu_add_key_columns(table, &aggregate->tuples);
    pmu_add_cost_columns(table, &aggregate->events, true);
    PMU_TRY(pmu_dedupe_column_names(table, 1, aggregate->tuples.keys.count));
    add_rows(&view, query->direction == PMU_CALLERS ? &focus_own : focused.ends, table);

    pmu_note_aggregate(aggregate, &table->notes);
    if (view.cut_count)
        pmu_notes_add(&table->notes, "rows_cut", view.cut_count);
    return NULL;
}
