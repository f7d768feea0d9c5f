#include "libtrace/aggregate/from_chains.h"

#include "libtrace/model/names.h"

enum {
    STRIDE = 64 // the rows whose memory is fetched together
};

void pmu_chain_sums_deinit(struct pmu_chain_sums *tree)
{
    pmu_call_tree_deinit(&tree->tree);
    pmu_costs_deinit(&tree->ends);
    pmu_vec_deinit(&tree->has_chain);
    pmu_vec_deinit(&tree->first_node_of_frame);
    pmu_map_deinit(&tree->later_nodes);
    pmu_vec_deinit(&tree->pending_frames);
    pmu_vec_deinit(&tree->pending_scopes);
}

// Adds the functions that a location was inlined into, if those are shown.
static pmu_node add_inliners(struct pmu_chain_sums *tree, pmu_node node, pmu_id location)
{
    if (!tree->has_inliners)
        return node;
    const struct pmu_scope *scopes = tree->code->run->catalog.scopes.at;
    pmu_u32_vec *pending = &tree->pending_scopes;
    pmu_id innermost = pmu_naming_of(tree->code->run, location).scope;
    for (pmu_id scope = scopes[innermost].outer; scope; scope = scopes[scope].outer)
        pmu_vec_push(pending, scope);
    while (pending->count) {
        pmu_tuple tuple = pmu_tuple_of_scope(tree->code, location, pending->at[--pending->count]);
        node = pmu_call_tree_child(&tree->tree, node, tuple);
    }
    return node;
}

// 0 if it has none yet.
static pmu_node known_node(struct pmu_chain_sums *tree, pmu_tuple context, pmu_id frame)
{
    struct pmu_frame_node first = tree->first_node_of_frame.at[frame];
    if (!first.node || first.context == context)
        return first.node;
    const uint64_t *later = pmu_map_find(&tree->later_nodes, pmu_pair(context, frame));
    return later ? (pmu_node)*later : 0;
}

static void remember_node(struct pmu_chain_sums *tree, pmu_tuple context, pmu_id frame,
                          pmu_node node)
{
    struct pmu_frame_node *first = &tree->first_node_of_frame.at[frame];
    if (first->node)
        *pmu_map_slot(&tree->later_nodes, pmu_pair(context, frame)) = node;
    else
        *first = (struct pmu_frame_node){context, node};
}

// Only frames that a sample uses are looked at, as only those are sure to have their names.
static pmu_node node_of_frame(struct pmu_chain_sums *tree, pmu_tuple context, pmu_id frame)
{
    const struct pmu_frame *frames = tree->code->run->catalog.frames.at;
    pmu_u32_vec *pending = &tree->pending_frames;
    pmu_node node = 0;
    for (; frame && !(node = known_node(tree, context, frame)); frame = frames[frame].caller)
        pmu_vec_push(pending, frame);
    if (!node)
        node = pmu_call_tree_child(&tree->tree, 0, context);
    while (pending->count) {
        frame = pending->at[--pending->count];
        pmu_id location = frames[frame].location;
        node = add_inliners(tree, node, location);
        node = pmu_call_tree_child(&tree->tree, node, pmu_tuple_of_location(tree->code, location));
        remember_node(tree, context, frame, node);
    }
    return node;
}

// Each step is a loop of its own that fetches what the next needs, so that cache misses overlap.
static void add_rows(struct pmu_chain_sums *tree, const struct pmu_batch *batch, size_t first,
                     const pmu_tuple *contexts, const pmu_tuple *leaves)
{
    size_t end = PMU_MIN(first + STRIDE, batch->count);
    pmu_id chains[STRIDE];
    pmu_node nodes[STRIDE];
    for (size_t row = first, i = 0; row < end; row++, i++) {
        chains[i] = pmu_batch_has(batch, PMU_FIELD_CHAIN) ? batch->chain[row] : 0;
        __builtin_prefetch(&tree->first_node_of_frame.at[chains[i]]);
    }
    for (size_t row = first, i = 0; row < end; row++, i++) {
        nodes[i] = node_of_frame(tree, contexts[row], chains[i]);
        nodes[i] = add_inliners(tree, nodes[i], batch->location[row]);
        pmu_call_tree_prefetch(&tree->tree, nodes[i], leaves[row]);
    }
    for (size_t row = first, i = 0; row < end; row++, i++) {
        nodes[i] = pmu_call_tree_child(&tree->tree, nodes[i], leaves[row]);
        __builtin_prefetch(pmu_cost_at(&tree->ends, batch->event[row], nodes[i]), 1);
    }
    for (size_t row = first, i = 0; row < end; row++, i++)
        pmu_cost_add(pmu_cost_at(&tree->ends, batch->event[row], nodes[i]),
                     (struct pmu_cost){pmu_row_samples(batch, row), batch->period[row]});
}

// A sample in the outermost function rightly has no caller, so chains are missed by whole events.
static void note_chains(struct pmu_chain_sums *tree, const struct pmu_batch *batch)
{
    pmu_vec_extend_to(&tree->has_chain, tree->code->run->catalog.events.count);
    if (!pmu_batch_has(batch, PMU_FIELD_CHAIN))
        return;
    bool *has_chain = tree->has_chain.at;
    for (size_t row = 0; row < batch->count; row++) {
        if (!has_chain[batch->event[row]] && batch->chain[row])
            has_chain[batch->event[row]] = true;
    }
}

void pmu_chain_sums_add(struct pmu_chain_sums *tree, const struct pmu_batch *batch,
                        const pmu_tuple *contexts, const pmu_tuple *leaves)
{
    const struct pmu_code_tuples *code = tree->code;
    size_t key;
    tree->has_inliners =
        code->is_inlining_shown || pmu_tuples_find_key(code->tuples, "inline", &key);
    pmu_vec_extend_to(&tree->first_node_of_frame, code->run->catalog.frames.count);
    note_chains(tree, batch);
    for (size_t first = 0; first < batch->count; first += STRIDE)
        add_rows(tree, batch, first, contexts, leaves);
}

// Gives each node its counterpart in the tree of the aggregate. To be freed. The first run is often
// the only one; then its tree is taken as it is, and this returns NULL.
static pmu_node *graft(struct pmu_call_tree *tree, pmu_tuple tags, struct pmu_aggregate *aggregate)
{
    struct pmu_call_chains *chains = &aggregate->chains;
    pmu_each (node, &tree->nodes)
        chains->have_callers |= node->eldest && node->parent;
    if (!chains->tree.nodes.count && !tags) {
        chains->tree = *tree;
        *tree = (struct pmu_call_tree){0};
        return NULL;
    }
    pmu_node *counterparts = pmu_alloc(tree->nodes.count, sizeof(*counterparts));
    for (pmu_node id = 1; id < tree->nodes.count; id++) {
        struct pmu_tree_node node = tree->nodes.at[id];
        if (!node.parent)
            node.tuple = pmu_tuples_join(&aggregate->tuples, tags, node.tuple);
        counterparts[id] =
            pmu_call_tree_child(&chains->tree, counterparts[node.parent], node.tuple);
    }
    return counterparts;
}

void pmu_chain_sums_finish(struct pmu_chain_sums *tree, const pmu_run_events *events,
                           pmu_tuple tags, struct pmu_aggregate *aggregate)
{
    struct pmu_call_chains *chains = &aggregate->chains;
    size_t count = tree->tree.nodes.count;
    PMU_AUTO_FREE pmu_node *counterparts = graft(&tree->tree, tags, aggregate);
    for (pmu_id id = 0; count && id < events->count; id++) {
        if (!events->at[id].cost.is_known)
            continue;
        uint32_t event = events->at[id].number;
        pmu_vec_extend_to(&chains->chainless, (size_t)event + 1);
        if (id < tree->has_chain.count && !tree->has_chain.at[id])
            chains->chainless.at[event] += events->at[id].cost.samples;
        // The event was being sampled, so a node has a true 0 if it has no samples.
        struct pmu_cost *ends = pmu_cost_at(&tree->ends, id, count - 1) - (count - 1);
        for (pmu_node node = 1; node < count; node++)
            ends[node].is_known = true;
        pmu_vec_extend_to(&chains->costs.events, (size_t)event + 1);
        if (!counterparts && !chains->costs.events.at[event].at) {
            chains->costs.events.at[event] = tree->ends.events.at[id];
            tree->ends.events.at[id] = (pmu_cost_vec){0};
            continue;
        }
        for (pmu_node node = 1; node < count; node++)
            pmu_cost_add(
                pmu_cost_at(&chains->costs, event, counterparts ? counterparts[node] : node),
                ends[node]);
    }
}
