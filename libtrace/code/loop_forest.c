// Havlak's algorithm: when the search leaves a head, a walk backward from the arcs that return to
// it collects its loop. Each loop then counts as its head alone, so no node is walked twice.
//
// A loop holds only descendants of its head in the search. So, as Ramalingam proposed, an arc is
// kept from the walks until the search leaves the nearest common ancestor of its two ends.
#include "libtrace/code/loop_forest.h"

#include "libtrace/base/search.h"

// Lists of arcs are linked through `next_arc`. A link is an arc's position plus one.
struct node {
    uint32_t order;    // in which the search reached it, from 1
    uint32_t stand_in; // the head of a loop that holds it, or itself
    uint32_t waiting;  // the arcs whose ends have this node as their nearest common ancestor
    uint32_t incoming; // the arcs that a walk may follow to this node, or into its loop
};

struct step {
    uint32_t node;
    uint32_t arc; // the next to take
};

struct search {
    const struct pmu_cfg *cfg;
    struct pmu_loop_forest *forest;
    struct node *nodes;
    uint32_t *next_arc;
    uint32_t reached;
    PMU_VEC(struct step) path; // from the root
    pmu_u32_vec pending;       // of the walk
};

static void link_arc(struct search *search, uint32_t *list, uint32_t arc)
{
    search->next_arc[arc] = *list;
    *list = arc + 1;
}

// The head of the outermost loop found so far that holds a node, or else the node.
static uint32_t stand_in_for(struct node *nodes, uint32_t node)
{
    while (nodes[node].stand_in != node)
        node = nodes[node].stand_in = nodes[nodes[node].stand_in].stand_in;
    return node;
}

static void collect_loop(struct search *search, uint32_t head)
{
    struct pmu_loop_forest *forest = search->forest;
    uint32_t loop = forest->innermost.at[head] = (uint32_t)forest->count;
    pmu_vec_push(forest, (struct pmu_cfg_loop){head, .span = 1});
    while (search->pending.count) {
        uint32_t node = stand_in_for(search->nodes, search->pending.at[--search->pending.count]);
        if (node == head)
            continue;
        search->nodes[node].stand_in = head;
        if (forest->innermost.at[node])
            forest->at[forest->innermost.at[node]].outer = loop;
        else
            forest->innermost.at[node] = loop;
        for (uint32_t link = search->nodes[node].incoming; link; link = search->next_arc[link - 1])
            pmu_vec_push(&search->pending, search->cfg->arcs.at[link - 1].from);
    }
}

static void enter(struct search *search, uint32_t node)
{
    search->nodes[node] = (struct node){++search->reached, node};
    pmu_vec_push(&search->path, (struct step){node, search->cfg->first_arc.at[node]});
}

static void leave(struct search *search)
{
    uint32_t node = search->path.at[--search->path.count].node;
    for (uint32_t link = search->nodes[node].waiting, next = 0; link; link = next) {
        const struct pmu_cfg_arc *arc = &search->cfg->arcs.at[link - 1];
        next = search->next_arc[link - 1];
        if (arc->to == node)
            pmu_vec_push(&search->pending, arc->from);
        else
            link_arc(search, &search->nodes[stand_in_for(search->nodes, arc->to)].incoming,
                     link - 1);
    }
    if (search->pending.count)
        collect_loop(search, node);
}

static void follow(struct search *search, uint32_t arc)
{
    struct node *nodes = search->nodes;
    uint32_t to = search->cfg->arcs.at[arc].to;
    size_t ancestors = search->path.count;
    if (nodes[to].order)
        ancestors =
            PMU_FIRST_WHERE(i, ancestors, nodes[search->path.at[i].node].order > nodes[to].order);
    else
        enter(search, to);
    if (ancestors) // else a search from an earlier root reached it
        link_arc(search, &nodes[search->path.at[ancestors - 1].node].waiting, arc);
}

static void rank_loops(struct pmu_loop_forest *forest)
{
    for (size_t i = 1; i < forest->count; i++) {
        struct pmu_cfg_loop *loop = &forest->at[i], *outer = &forest->at[loop->outer];
        loop->rank = outer->span; // counted from the outer's rank, which is added below
        outer->span += loop->span;
    }
    for (size_t i = forest->count - 1; i > 0; i--) {
        struct pmu_cfg_loop *loop = &forest->at[i], *outer = &forest->at[loop->outer];
        loop->rank += outer->rank;
        loop->depth = outer->depth + 1;
        // Two shortcuts of one length are joined, which gives the lengths 1, 3, 7, 15 and so on.
        const struct pmu_cfg_loop *far = &forest->at[outer->shortcut];
        bool can_join = outer->depth - far->depth == far->depth - forest->at[far->shortcut].depth;
        loop->shortcut = can_join ? far->shortcut : loop->outer;
    }
}

struct pmu_loop_forest pmu_loop_forest_of(const struct pmu_cfg *cfg)
{
    struct pmu_loop_forest forest = {0};
    pmu_vec_push(&forest, (struct pmu_cfg_loop){PMU_NOT_FOUND, .span = 1});
    pmu_vec_extend_to(&forest.innermost, cfg->starts.count);
    PMU_AUTO_FREE struct node *nodes = pmu_alloc(cfg->starts.count, sizeof(*nodes));
    PMU_AUTO_FREE uint32_t *next_arc = pmu_alloc(cfg->arcs.count, sizeof(*next_arc));
    struct search search = {cfg, &forest, nodes, next_arc};
    for (uint32_t root = 0; root < cfg->starts.count; root++) {
        if (!nodes[root].order)
            enter(&search, root);
        while (search.path.count) {
            struct step *step = &search.path.at[search.path.count - 1];
            if (step->arc < cfg->first_arc.at[step->node + 1])
                follow(&search, step->arc++);
            else
                leave(&search);
        }
    }
    pmu_vec_deinit(&search.path);
    pmu_vec_deinit(&search.pending);
    rank_loops(&forest);
    return forest;
}

void pmu_loop_forest_deinit(struct pmu_loop_forest *forest)
{
    pmu_vec_deinit(forest);
    pmu_vec_deinit(&forest->innermost);
}

uint32_t pmu_common_loop(const struct pmu_loop_forest *forest, uint32_t node, uint32_t other)
{
    uint32_t loop = pmu_loop_of(forest, node);
    while (!pmu_loop_holds(forest, loop, other)) {
        uint32_t far = forest->at[loop].shortcut;
        loop = pmu_loop_holds(forest, far, other) ? forest->at[loop].outer : far;
    }
    return loop;
}

uint32_t pmu_loop_within(const struct pmu_loop_forest *forest, uint32_t loop, uint32_t node)
{
    uint32_t inner = pmu_loop_of(forest, node), depth = forest->at[loop].depth + 1;
    while (forest->at[inner].depth > depth) {
        uint32_t far = forest->at[inner].shortcut;
        inner = forest->at[far].depth < depth ? forest->at[inner].outer : far;
    }
    return inner;
}
