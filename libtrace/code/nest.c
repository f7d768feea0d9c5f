#include "libtrace/code/nest.h"

void pmu_nest_deinit(pmu_nest *nest)
{
    pmu_each (node, nest) {
        pmu_vec_deinit(&node->successors);
        pmu_vec_deinit(&node->predecessors);
    }
    pmu_vec_deinit(nest);
}

void pmu_nest_link(pmu_nest *nest, uint32_t from, uint32_t to)
{
    pmu_vec_push(&nest->at[from].successors, to);
    pmu_vec_push(&nest->at[to].predecessors, from);
}

static void search_from(pmu_nest *nest, uint32_t start, pmu_u32_vec *preorder)
{
    struct visit {
        uint32_t node, next_successor;
    };
    PMU_AUTO_VEC(struct visit) stack = {0};
    pmu_vec_push(&stack, (struct visit){start});
    while (stack.count) {
        struct visit *visit = &stack.at[stack.count - 1];
        struct pmu_nest_node *node = &nest->at[visit->node];
        if (!node->first) {
            pmu_vec_push(preorder, visit->node);
            node->first = (uint32_t)preorder->count;
        }
        if (visit->next_successor == node->successors.count) {
            node->last = (uint32_t)preorder->count;
            stack.count--;
            continue;
        }
        uint32_t next = node->successors.at[visit->next_successor++];
        if (!nest->at[next].first)
            pmu_vec_push(&stack, (struct visit){next});
    }
}

static bool descends(const struct pmu_nest_node *node, const struct pmu_nest_node *ancestor)
{
    return node->first >= ancestor->first && node->first <= ancestor->last;
}

// Walks backward from the links that return to `head`, if there are any.
static void mark_loop(pmu_nest *nest, uint32_t head)
{
    PMU_AUTO(pmu_free_at) pmu_u32_vec pending = {0};
    nest->at[head].outer = nest->at[head].loop;
    pmu_each (latch, &nest->at[head].predecessors) {
        if (descends(&nest->at[*latch], &nest->at[head])) {
            nest->at[*latch].is_latch = true;
            pmu_vec_push(&pending, *latch);
        }
    }
    while (pending.count) {
        uint32_t number = pending.at[--pending.count];
        struct pmu_nest_node *node = &nest->at[number];
        if (node->loop == head + 1 || !descends(node, &nest->at[head]))
            continue;
        node->loop = head + 1;
        node->depth++;
        for (size_t i = 0; number != head && i < node->predecessors.count; i++)
            pmu_vec_push(&pending, node->predecessors.at[i]);
    }
}

// An outer head comes before its inner ones in `preorder`.
static void rank_loops(pmu_nest *nest, const pmu_u32_vec *preorder)
{
    uint32_t outermost = 0;
    for (size_t i = preorder->count; i--;) {
        if (!pmu_nest_is_head(nest, preorder->at[i]))
            continue;
        struct pmu_nest_node *head = &nest->at[preorder->at[i]];
        uint32_t *siblings = head->outer ? &nest->at[head->outer - 1].rank_count : &outermost;
        head->rank = *siblings; // for now, counted from the first in the outer loop
        *siblings += ++head->rank_count;
    }
    pmu_each (node, preorder) {
        struct pmu_nest_node *head = &nest->at[*node];
        if (pmu_nest_is_head(nest, *node) && head->outer)
            head->rank += nest->at[head->outer - 1].rank + 1;
    }
}

void pmu_nest_find_loops(pmu_nest *nest)
{
    PMU_AUTO(pmu_free_at) pmu_u32_vec preorder = {0};
    for (uint32_t node = 0; node < nest->count; node++) {
        if (!nest->at[node].first)
            search_from(nest, node, &preorder);
    }
    // Outer loops come first, so each node is left with its innermost.
    pmu_each (node, &preorder)
        mark_loop(nest, *node);
    rank_loops(nest, &preorder);
}
