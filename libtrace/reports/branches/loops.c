#include "libtrace/reports/branches/loops.h"

#include "libtrace/reports/branches/calls.h"
#include "libtrace/reports/branches/loop_insns.h"
#include "libtrace/reports/branches/loop_probes.h"

// What the functions of a flow share.
struct context {
    struct pmu_sites sites;
    struct pmu_loop_tallies tallies;
    struct pmu_loop_forest call_cycles;
};

// What the nodes and arcs of a function say of one of its loops.
struct loop_sums {
    pmu_id back_edge;       // an edge
    uint32_t back_target;   // its node
    double rounds;          // the ranges that lead back to the head
    double past_head;       // those that lead from the head's node on into the loop
    double head_entries;    // the visits to the head that enter the loop
    uint32_t highest_entry; // the node that a taken entry came from, plus one
    bool exits_at_head;

    // The rest include the inner loops. They are counted at one loop, and added outward at the end.
    uint64_t size; // in bytes
    double timed_insns, cycles;
    int64_t recursive_calls;
    // An arc may enter or leave several loops. It is added at the innermost of them, and taken off
    // at the first loop that holds both its ends.
    double entries, exits; // whole numbers, so that they cancel exactly
    int64_t side_entries;  // taken arcs that enter at another node than the head
    int64_t side_exits;    // arcs that leave from another node than the head
};

static uint64_t size_of_node(const struct pmu_flow_cfg *function, uint32_t node)
{
    return pmu_node_offset(function, node + 1) - pmu_node_offset(function, node);
}

// A branch to the head wins, then the most taken, then the furthest: arcs come in that order.
static void offer_back_edge(const struct pmu_flow_cfg *function, const struct pmu_cfg_arc *arc,
                            uint32_t head, struct loop_sums *sums)
{
    const struct pmu_transfer *transfers = function->flow->transfers.at;
    bool is_to_head = arc->to == head, was_to_head = sums->back_target == head;
    bool is_better = is_to_head != was_to_head ? is_to_head
                                               : transfers[arc->jump].taken.count >=
                                                     transfers[sums->back_edge].taken.count;
    if (!sums->back_edge || is_better) {
        sums->back_edge = arc->jump;
        sums->back_target = arc->to;
    }
}

// The innermost loop that holds a node without having it as its head, but none outside `common`.
static uint32_t loop_around(const struct pmu_loop_forest *loops, uint32_t node, uint32_t common)
{
    uint32_t loop = pmu_loop_of(loops, node);
    return loop != common && pmu_is_loop_head(loops, node) ? loops->at[loop].outer : loop;
}

// `from` may be PMU_NOT_FOUND.
static void add_entries(const struct pmu_loop_forest *loops, uint32_t from, uint32_t to,
                        double visits, struct loop_sums *all_sums)
{
    uint32_t common = pmu_common_loop(loops, from, to), target = pmu_loop_of(loops, to);
    if (visits == 0 || target == common)
        return;
    all_sums[target].head_entries += pmu_is_loop_head(loops, to) ? visits : 0;
    all_sums[target].entries += visits;
    all_sums[common].entries -= visits;
    all_sums[loop_around(loops, to, common)].side_entries++;
    all_sums[common].side_entries--;
}

// Sampling by time sees the range before a branch more or less often than the one after it. So an
// entry counts as its part of the ranges that start at its target, as the other visits there do.
static double visits_by(const struct pmu_site *target, double inflow)
{
    return inflow > 0 ? round((double)target->starts * round(inflow) / fmax(target->inflow, 1)) : 0;
}

// A return comes from the call before it, and a call from nowhere in the function.
static void add_far_entries(const struct pmu_flow_cfg *function, struct loop_sums *all_sums)
{
    const struct pmu_cfg *cfg = &function->cfg;
    PMU_AUTO_FREE uint32_t *before = pmu_alloc(cfg->starts.count, sizeof(*before)); // plus one
    pmu_each (arc, &cfg->arcs)
        if (arc->call || (arc->to == arc->from + 1 && !before[arc->to]))
            before[arc->to] = arc->from + 1;
    for (uint32_t node = 0; node < cfg->starts.count; node++) {
        if (!pmu_loop_of(&function->loops, node))
            continue;
        const struct pmu_site *site = pmu_site_at(function->sites, function->flow, function->module,
                                                  pmu_node_offset(function, node));
        add_entries(&function->loops, before[node] ? before[node] - 1 : PMU_NOT_FOUND, node,
                    visits_by(site, site->far_inflow), all_sums);
    }
}

static void add_arc(const struct context *context, const struct pmu_flow_cfg *function,
                    const struct pmu_cfg_arc *arc, struct loop_sums *all_sums)
{
    const struct pmu_flow *flow = function->flow;
    const struct pmu_loop_forest *loops = &function->loops;
    uint32_t common = pmu_common_loop(loops, arc->from, arc->to), head = loops->at[common].head;
    uint32_t source = pmu_loop_of(loops, arc->from);
    struct loop_sums *within = &all_sums[common];
    within->recursive_calls +=
        arc->call && pmu_call_is_recursive(flow, &context->call_cycles, arc->call);
    within->rounds += arc->to == head ? arc->count : 0;
    within->past_head += arc->from == head ? arc->count : 0;
    if (arc->jump && arc->to <= arc->from)
        offer_back_edge(function, arc, head, within);

    all_sums[source].exits_at_head |= source != common && pmu_is_loop_head(loops, arc->from);
    all_sums[loop_around(loops, arc->from, common)].side_exits++;
    within->side_exits--;
    all_sums[source].exits += round(arc->count);
    within->exits -= round(arc->count);
    const struct pmu_site *target = &context->sites.at[flow->transfers.at[arc->jump].to];
    if (!arc->call)
        add_entries(loops, arc->from, arc->to,
                    arc->jump ? visits_by(target, arc->count) : arc->count, all_sums);
}

// Takes the arcs from the highest source down, so the first that enters a loop settles it.
static void find_highest_entries(const struct pmu_flow_cfg *function, struct loop_sums *all_sums)
{
    const struct pmu_loop_forest *loops = &function->loops;
    // By settled loop: one further out, with none but settled loops between the two.
    PMU_AUTO_FREE uint32_t *beyond = pmu_alloc(loops->count, sizeof(*beyond));
    for (size_t i = function->cfg.arcs.count; i--;) {
        const struct pmu_cfg_arc *arc = &function->cfg.arcs.at[i];
        for (uint32_t loop = pmu_loop_of(loops, arc->to);
             arc->count > 0 && !pmu_loop_holds(loops, loop, arc->from); loop = beyond[loop]) {
            if (!all_sums[loop].highest_entry) {
                all_sums[loop].highest_entry = arc->from + 1;
                beyond[loop] = loops->at[loop].outer;
            } else if (all_sums[beyond[loop]].highest_entry) {
                beyond[loop] = beyond[beyond[loop]];
            }
        }
    }
}

static void add_outward(const struct pmu_loop_forest *loops, struct loop_sums *all_sums)
{
    for (uint32_t loop = 1; loop < loops->count; loop++) {
        struct loop_sums *inner = &all_sums[loop], *outer = &all_sums[loops->at[loop].outer];
        outer->size += inner->size;
        outer->timed_insns += inner->timed_insns;
        outer->cycles += inner->cycles;
        outer->recursive_calls += inner->recursive_calls;
        outer->entries += inner->entries;
        outer->exits += inner->exits;
        outer->side_entries += inner->side_entries;
        outer->side_exits += inner->side_exits;
    }
}

// By loop, to be freed.
static struct loop_sums *sum_loops(const struct context *context,
                                   const struct pmu_flow_cfg *function)
{
    const struct pmu_cfg *cfg = &function->cfg;
    const struct pmu_loop_forest *loops = &function->loops;
    struct loop_sums *all_sums = pmu_alloc(loops->count, sizeof(*all_sums));
    for (uint32_t node = 0; node < cfg->starts.count; node++) {
        uint32_t loop = pmu_loop_of(loops, node);
        all_sums[loop].size += loop ? size_of_node(function, node) : 0;
    }
    for (const struct pmu_flow_range *range = function->ranges; range < function->ranges_end;
         range++) {
        struct loop_sums *sums =
            &all_sums[pmu_common_loop(loops, pmu_cfg_node_at(cfg, range->start_offset),
                                      pmu_cfg_node_at(cfg, range->end_offset))];
        sums->timed_insns += range->insns ? (double)range->timed * range->insns : NAN;
        sums->cycles += (double)range->cycles;
    }
    pmu_each (arc, &cfg->arcs)
        add_arc(context, function, arc, all_sums);
    add_far_entries(function, all_sums);
    find_highest_entries(function, all_sums);
    add_outward(loops, all_sums);
    return all_sums;
}

// As in unoptimized code, where the head is the loop's condition and runs once more than its body.
static bool tests_first(const struct pmu_flow_cfg *function, uint32_t head,
                        const struct loop_sums *sums)
{
    return sums->exits_at_head && !sums->side_exits && !sums->side_entries &&
           2 * size_of_node(function, head) < sums->size;
}

// Whether all the rounds that ran went through a node.
static bool is_in_each_round(const struct pmu_flow_cfg *function, uint32_t head, uint32_t node)
{
    const struct pmu_cfg *cfg = &function->cfg;
    uint32_t loop = pmu_loop_of(&function->loops, head);
    PMU_SET(uint32_t) reached = {0};
    pmu_set_intern(&reached, &head);
    bool is_passed_by = pmu_loop_of(&function->loops, node) != loop;
    for (size_t i = 0; i < reached.count && !is_passed_by; i++) {
        const uint32_t *arcs = &cfg->first_arc.at[reached.at[i]];
        for (const struct pmu_cfg_arc *arc = cfg->arcs.at + arcs[0]; arc < cfg->arcs.at + arcs[1];
             arc++) {
            if (arc->count > 0 && arc->to != node &&
                pmu_loop_holds(&function->loops, loop, arc->to))
                is_passed_by |= pmu_set_intern(&reached, &arc->to) == 0;
        }
    }
    pmu_set_deinit(&reached);
    return !is_passed_by;
}

// A head in mid-loop is a probe only in the stacks that jump to it, as on entering the loop. The
// target of the backward branch is one in every stack that repeats the loop. It can stand in for
// the head if each iteration passes it and each entry jumps over it.
static struct pmu_loop_probe choose_probe(const struct pmu_flow_cfg *function, uint32_t head,
                                          const struct loop_sums *sums)
{
    bool stands_in = sums->back_target != head && sums->highest_entry <= sums->back_target &&
                     is_in_each_round(function, head, sums->back_target);
    return (struct pmu_loop_probe){function, head, stands_in ? sums->back_target : head};
}

static void time_loop(const struct pmu_loop_tallies *tallies, struct pmu_loop_probe probe,
                      struct pmu_loop *loop)
{
    if (probe.node != probe.head)
        pmu_time_iterations(tallies, probe, PMU_ITERATION_NOT_SKIPPED, loop);
    struct pmu_loop_probe at_head = {probe.function, probe.head, probe.head};
    if (isnan(loop->cycles_mean))
        pmu_time_iterations(tallies, pmu_probe_was_visited(tallies, at_head) ? at_head : probe, 0,
                            loop);
}

static uint64_t visits_to(const struct pmu_flow_cfg *function, uint32_t head)
{
    return pmu_flow_executed(function->flow, function->module, pmu_node_offset(function, head));
}

// Without bounds, a side entry may be another's call of a callee that passes for loop code.
static bool has_unclear_entries(const struct pmu_flow_cfg *function, const struct loop_sums *sums)
{
    return sums->side_entries && !function->has_bounds;
}

static struct pmu_trips count_trips(const struct context *context,
                                    const struct pmu_flow_cfg *function, uint32_t head,
                                    const struct loop_sums *sums)
{
    if (!sums->back_edge || sums->rounds == 0)
        return (struct pmu_trips){1, pmu_no_bounds};
    if (has_unclear_entries(function, sums))
        return (struct pmu_trips){NAN, pmu_no_bounds};
    struct pmu_loop_probe probe = {function, head, sums->back_target};
    return pmu_estimate_trips((struct pmu_loop_counts){
        sums->entries, sums->exits, (double)visits_to(function, head) - sums->head_entries,
        pmu_stacks_of_loop(&context->tallies, probe)});
}

// `trips` and `insns` are by visits to the head.
static struct pmu_loop describe_loop(const struct pmu_flow_cfg *function, uint32_t head,
                                     const struct loop_sums *sums, struct pmu_trips trips,
                                     double insns)
{
    const struct pmu_cfg_loop *nest = &function->loops.at[pmu_loop_of(&function->loops, head)];
    struct pmu_loop loop = {
        .module = function->module,
        .head = pmu_node_offset(function, head),
        .back_edge = function->flow->transfers.at[sums->back_edge].from,
        .iterations = visits_to(function, head),
        .depth = nest->depth,
        .outer_head =
            nest->outer ? pmu_node_offset(function, function->loops.at[nest->outer].head) : 0,
        .is_nest_guessed = nest->span > 1 && !function->has_code && sums->entries == 0,
        .has_unclear_entries = has_unclear_entries(function, sums),
        .entries = (uint64_t)sums->entries,
        .exits = (uint64_t)sums->exits,
        .trips = trips,
        .cycles_mean = NAN,
        .insns = insns,
        .ipc = sums->cycles > 0 ? sums->timed_insns / sums->cycles : NAN,
    };
    if (tests_first(function, head, sums)) {
        loop.insns *= (double)loop.iterations / sums->past_head;
        loop.iterations = (uint64_t)llround(sums->past_head);
        loop.trips = (struct pmu_trips){trips.mean - 1, {trips.bounds.lo - 1, trips.bounds.hi - 1}};
    }
    return loop;
}

static void add_loops(const struct context *context, const struct pmu_flow_cfg *function,
                      pmu_loop_vec *loops)
{
    const struct pmu_loop_forest *forest = &function->loops;
    PMU_AUTO_FREE struct loop_sums *all_sums = sum_loops(context, function);
    PMU_AUTO_FREE struct pmu_trips *trips = pmu_alloc(forest->count, sizeof(*trips));
    PMU_AUTO_FREE struct pmu_loop_passes *passes = pmu_alloc(forest->count, sizeof(*passes));
    for (uint32_t i = 1; i < forest->count; i++) {
        trips[i] = count_trips(context, function, forest->at[i].head, &all_sums[i]);
        passes[i] = (struct pmu_loop_passes){trips[i].mean, all_sums[i].exits};
    }
    PMU_AUTO_FREE double *insns = pmu_insns_of_loops(function, passes);
    for (uint32_t head = 0; head < function->cfg.starts.count; head++) {
        uint32_t i = pmu_loop_of(forest, head);
        const struct loop_sums *sums = &all_sums[i];
        if (!pmu_is_loop_head(forest, head) || !sums->back_edge || sums->rounds == 0)
            continue;
        struct pmu_loop loop = describe_loop(function, head, sums, trips[i], insns[i]);
        // Stacks do not tell one activation's visits from another's.
        if (!sums->recursive_calls)
            time_loop(&context->tallies, choose_probe(function, head, sums), &loop);
        if (loop.iterations)
            pmu_vec_push(loops, loop);
    }
}

void pmu_find_loops(const struct pmu_flow *flow, pmu_loop_vec *loops)
{
    struct context context = {.call_cycles = pmu_call_cycles_of(flow)};
    pmu_loop_tallies_init(&context.tallies, flow);
    pmu_sites_init(&context.sites, flow);
    for (size_t first = 0; first < flow->ranges.count;) {
        struct pmu_flow_cfg function =
            pmu_flow_cfg_of(flow, &context.sites, &flow->ranges.at[first]);
        if (function.loops.count > 1)
            add_loops(&context, &function, loops);
        first = (size_t)(function.ranges_end - flow->ranges.at);
        pmu_flow_cfg_deinit(&function);
    }
    pmu_loop_forest_deinit(&context.call_cycles);
    pmu_vec_deinit(&context.tallies);
    pmu_sites_deinit(&context.sites);
}
