#include "libtrace/analysis/profile/loops.h"

// A node is a row, or the one after the last, which stands between indirect jumps and their
// targets.
struct node {
    pmu_u32_vec successors, predecessors;
    // From a depth-first search: a node's descendants have the numbers from `first` to `last`.
    uint32_t first, last;
    uint32_t loop; // the head, plus one, of the last loop that it was found in
};

struct flow {
    pmu_code_rows *rows;
    struct node *nodes;
    pmu_u32_vec preorder;
};

static void flow_deinit(struct flow *flow)
{
    for (size_t i = 0; i <= flow->rows->count; i++) {
        pmu_vec_deinit(&flow->nodes[i].successors);
        pmu_vec_deinit(&flow->nodes[i].predecessors);
    }
    free(flow->nodes);
    pmu_vec_deinit(&flow->preorder);
}

static bool find_row(const pmu_code_rows *rows, uint64_t address, uint32_t *row)
{
    uint32_t end = (uint32_t)rows->count;
    for (*row = 0; *row < end;) {
        uint32_t middle = *row + (end - *row) / 2;
        if (rows->at[middle].insn.address < address)
            *row = middle + 1;
        else
            end = middle;
    }
    return *row < rows->count && rows->at[*row].insn.address == address;
}

static void add_edge(struct flow *flow, uint32_t from, uint32_t to)
{
    pmu_vec_push(&flow->nodes[from].successors, to);
    pmu_vec_push(&flow->nodes[to].predecessors, from);
}

static void add_edges(struct flow *flow)
{
    uint32_t count = (uint32_t)flow->rows->count, target;
    for (uint32_t row = 0; row < count; row++) {
        const struct pmu_insn *insn = &flow->rows->at[row].insn;
        bool is_jump = insn->kind == PMU_INSN_JUMP;
        bool leaves = is_jump || insn->kind == PMU_INSN_RETURN || insn->kind == PMU_INSN_TRAP;
        if ((!leaves || insn->is_conditional) && row + 1 < count)
            add_edge(flow, row, row + 1);
        if (is_jump && insn->is_indirect)
            add_edge(flow, row, count);
        else if (is_jump && find_row(flow->rows, insn->target, &target))
            add_edge(flow, row, target);
    }
    for (uint32_t row = 1; row < count; row++) {
        if (!flow->nodes[row].predecessors.count)
            add_edge(flow, count, row);
    }
}

static void search_from(struct flow *flow, uint32_t start)
{
    struct visit {
        uint32_t node, next_successor;
    };
    PMU_AUTO_VEC(struct visit) stack = {0};
    pmu_vec_push(&stack, (struct visit){start});
    while (stack.count) {
        struct visit *visit = &stack.at[stack.count - 1];
        struct node *node = &flow->nodes[visit->node];
        if (!node->first) {
            pmu_vec_push(&flow->preorder, visit->node);
            node->first = (uint32_t)flow->preorder.count;
        }
        if (visit->next_successor == node->successors.count) {
            node->last = (uint32_t)flow->preorder.count;
            stack.count--;
            continue;
        }
        uint32_t next = node->successors.at[visit->next_successor++];
        if (!flow->nodes[next].first)
            pmu_vec_push(&stack, (struct visit){next});
    }
}

static bool descends(const struct node *node, const struct node *ancestor)
{
    return node->first >= ancestor->first && node->first <= ancestor->last;
}

// Walks backwards from the edges that return to `head`, if there are any.
static void mark_loop(struct flow *flow, uint32_t head)
{
    struct pmu_code_row *rows = flow->rows->at;
    PMU_AUTO(pmu_free_at) pmu_u32_vec pending = {0};
    pmu_each (latch, &flow->nodes[head].predecessors) {
        if (!descends(&flow->nodes[*latch], &flow->nodes[head]))
            continue;
        pmu_vec_push(&pending, *latch);
        if (*latch < flow->rows->count)
            rows[*latch].ends_loop = true;
        if (head < flow->rows->count)
            rows[head].begins_loop = true;
    }
    while (pending.count) {
        uint32_t number = pending.at[--pending.count];
        struct node *node = &flow->nodes[number];
        if (node->loop == head + 1 || !descends(node, &flow->nodes[head]))
            continue;
        node->loop = head + 1;
        if (number < flow->rows->count) {
            rows[number].loop = node->loop;
            rows[number].loop_depth++;
        }
        for (size_t i = 0; number != head && i < node->predecessors.count; i++)
            pmu_vec_push(&pending, node->predecessors.at[i]);
    }
}

void pmu_mark_loops(pmu_code_rows *rows)
{
    PMU_AUTO(flow_deinit)
    struct flow flow = {rows, pmu_alloc(rows->count + 1, sizeof(struct node))};
    add_edges(&flow);
    for (uint32_t row = 0; row < rows->count; row++) {
        if (!flow.nodes[row].first)
            search_from(&flow, row);
    }
    // Outer loops come first, so each row is left with its innermost.
    pmu_each (node, &flow.preorder)
        mark_loop(&flow, *node);
}
