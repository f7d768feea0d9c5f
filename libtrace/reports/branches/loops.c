#include "libtrace/reports/branches/loops.h"

#include "libtrace/reports/branches/trip_counts.h"

// What the nodes and arcs of a function say of one of its loops.
struct loop_sums {
    pmu_id back_edge;       // an edge
    uint32_t back_target;   // its node
    double rounds;          // the ranges that lead back to the head
    double past_head;       // those that lead from the head's node on into the loop
    double falls_in;        // those that enter by falling through, or by way of a call
    uint32_t highest_entry; // the node that a taken entry came from, plus one
    bool exits_at_head;

    // The rest include the inner loops. They are counted at one loop, and added outward at the end.
    uint64_t size; // in bytes
    double insns;  // executed
    double timed_insns, cycles;
    int64_t recursive_calls;
    // An arc may enter or leave several loops. It is added at the innermost of them, and taken off
    // at the first loop that holds both its ends.
    double entries;
    int64_t side_entries; // taken arcs that enter at another node than the head
    int64_t side_exits;   // arcs that leave from another node than the head
};

static uint64_t size_of_node(const struct pmu_flow_cfg *function, uint32_t node)
{
    return pmu_node_offset(function, node + 1) - pmu_node_offset(function, node);
}

// NAN if the node ran and its code is unknown.
static double executed_insns(const struct pmu_flow_cfg *function, uint32_t node)
{
    uint64_t offset = pmu_node_offset(function, node), insns = 0;
    uint64_t executed = pmu_flow_executed(function->flow, function->module, offset);
    for (struct pmu_insn insn; executed && offset < pmu_node_offset(function, node + 1); insns++) {
        if (!pmu_read_insn(function->flow->code, function->module, offset, &insn, NULL))
            return NAN;
        offset += insn.size;
    }
    return (double)executed * (double)insns;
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

static void add_arc(const struct pmu_flow_cfg *function, const struct pmu_cfg_arc *arc,
                    struct loop_sums *all_sums)
{
    const struct pmu_loop_forest *loops = &function->loops;
    uint32_t common = pmu_common_loop(loops, arc->from, arc->to), head = loops->at[common].head;
    uint32_t source = pmu_loop_of(loops, arc->from), target = pmu_loop_of(loops, arc->to);
    struct loop_sums *within = &all_sums[common];
    within->recursive_calls += arc->is_recursive;
    within->rounds += arc->to == head ? arc->count : 0;
    within->past_head += arc->from == head ? arc->count : 0;
    if (arc->jump && arc->to <= arc->from)
        offer_back_edge(function, arc, head, within);

    all_sums[source].exits_at_head |= source != common && pmu_is_loop_head(loops, arc->from);
    all_sums[loop_around(loops, arc->from, common)].side_exits++;
    within->side_exits--;
    if (arc->count > 0 && target != common) {
        all_sums[target].falls_in += arc->jump ? 0 : arc->count;
        all_sums[target].entries += arc->count;
        within->entries -= arc->count;
        all_sums[loop_around(loops, arc->to, common)].side_entries++;
        within->side_entries--;
    }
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
        outer->insns += inner->insns;
        outer->timed_insns += inner->timed_insns;
        outer->cycles += inner->cycles;
        outer->recursive_calls += inner->recursive_calls;
        outer->entries += inner->entries;
        outer->side_entries += inner->side_entries;
        outer->side_exits += inner->side_exits;
        if (!inner->highest_entry)
            inner->entries = 0; // rather than what rounding has left
    }
}

// By loop, to be freed.
static struct loop_sums *sum_loops(const struct pmu_flow_cfg *function)
{
    const struct pmu_cfg *cfg = &function->cfg;
    const struct pmu_loop_forest *loops = &function->loops;
    struct loop_sums *all_sums = pmu_alloc(loops->count, sizeof(*all_sums));
    for (uint32_t node = 0; node < cfg->starts.count; node++) {
        uint32_t loop = pmu_loop_of(loops, node);
        all_sums[loop].size += loop ? size_of_node(function, node) : 0;
        all_sums[loop].insns += loop ? executed_insns(function, node) : 0;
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
        add_arc(function, arc, all_sums);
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

// The trips that fit in a stack can be unlike the rest, as where longer trips have longer
// iterations. Then the mean is further from iterations over entries than chance allows.
static void check_trip_mean(struct pmu_loop *loop)
{
    if (loop->entries > 0) {
        double ratio = loop->trip_mean * loop->entries / (double)loop->iterations;
        double leeway = 1.1 + PMU_TRIP_DEVIATIONS / sqrt(loop->entries);
        loop->is_lower_bound |= ratio < 1 / leeway;
        loop->trip_mean = ratio > leeway ? NAN : loop->trip_mean;
    }
    loop->is_lower_bound &= !isnan(loop->trip_mean);
}

static struct pmu_loop measure_loop(const struct pmu_flow_cfg *function,
                                    const struct pmu_loop_tallies *tallies, uint32_t head,
                                    const struct loop_sums *sums)
{
    const struct pmu_flow *flow = function->flow;
    bool is_head_a_test = tests_first(function, head, sums);
    bool has_inner_loop = function->loops.at[pmu_loop_of(&function->loops, head)].span > 1;
    struct pmu_loop loop = {
        .module = function->module,
        .head = pmu_node_offset(function, head),
        .back_edge = flow->transfers.at[sums->back_edge].from,
        .iterations = is_head_a_test ? (uint64_t)llround(sums->past_head)
                                     : pmu_flow_executed(flow, function->module,
                                                         pmu_node_offset(function, head)),
        // Without bounds, a side entry may be another's call of a callee that passes for loop code.
        .entries = sums->side_entries && !function->has_bounds ? NAN : sums->entries,
        .is_nest_guessed = has_inner_loop && !function->has_code && sums->entries == 0,
        .trip_mean = NAN,
        .cycles_mean = NAN,
        .ipc = sums->cycles > 0 ? sums->timed_insns / sums->cycles : NAN,
    };
    loop.insns = sums->insns / (double)loop.iterations;

    // Stacks do not tell one activation's visits from another's.
    if (sums->recursive_calls)
        return loop;
    struct pmu_loop_probe probe = choose_probe(function, head, sums);
    if (probe.node != head)
        pmu_time_iterations(tallies, probe, PMU_ITERATION_NOT_SKIPPED, &loop);
    if (pmu_probe_was_visited(tallies, (struct pmu_loop_probe){function, head, head}))
        probe.node = head;
    if (isnan(loop.cycles_mean))
        pmu_time_iterations(tallies, probe, 0, &loop);
    if (!sums->side_entries)
        pmu_measure_trips(tallies, probe, sums->falls_in, &loop);
    if (is_head_a_test && probe.node == head)
        loop.trip_mean = loop.trip_mean > 1 ? loop.trip_mean - 1 : NAN;
    check_trip_mean(&loop);
    return loop;
}

static void add_loops(const struct pmu_flow_cfg *function, const struct pmu_loop_tallies *tallies,
                      pmu_loop_vec *loops)
{
    PMU_AUTO_FREE struct loop_sums *all_sums = sum_loops(function);
    for (uint32_t head = 0; head < function->cfg.starts.count; head++) {
        const struct loop_sums *sums = &all_sums[pmu_loop_of(&function->loops, head)];
        if (!pmu_is_loop_head(&function->loops, head) || !sums->back_edge || sums->rounds == 0)
            continue;
        struct pmu_loop loop = measure_loop(function, tallies, head, sums);
        if (loop.iterations)
            pmu_vec_push(loops, loop);
    }
}

void pmu_find_loops(const struct pmu_flow *flow, pmu_loop_vec *loops)
{
    PMU_AUTO(pmu_free_at) struct pmu_loop_tallies tallies = {0};
    PMU_AUTO(pmu_sites_deinit) struct pmu_sites sites = {0};
    pmu_loop_tallies_init(&tallies, flow);
    pmu_sites_init(&sites, flow);
    for (size_t first = 0; first < flow->ranges.count;) {
        struct pmu_flow_cfg function = pmu_flow_cfg_of(flow, &sites, &flow->ranges.at[first]);
        add_loops(&function, &tallies, loops);
        first = (size_t)(function.ranges_end - flow->ranges.at);
        pmu_flow_cfg_deinit(&function);
    }
}
