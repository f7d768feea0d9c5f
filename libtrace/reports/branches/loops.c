#include "libtrace/reports/branches/loops.h"

#include "libtrace/reports/branches/sightings.h"

// What the nodes and arcs of a routine say of one of its loops.
struct outline {
    pmu_id back_edge;     // an edge
    uint32_t back_target; // its node
    uint64_t size;        // in bytes
    double insns;         // executed
    double timed_insns, cycles;
    double rounds;    // the ranges that lead back to the head
    double past_head; // those that lead from the head's node on into the loop
    double entries;
    uint32_t highest_entry; // the node that one came from, plus one
    bool has_side_entry;    // that was taken, to another node than the head
    bool exits_at_head, exits_elsewhere;
    bool has_inner_loop, has_recursion;
};

// These two walk the heads of the loops that a node is in, up to PMU_NOT_FOUND.
static uint32_t innermost(const pmu_nest *nest, uint32_t node)
{
    return node < nest->count ? nest->at[node].loop - 1 : PMU_NOT_FOUND;
}

static uint32_t next_out(const pmu_nest *nest, uint32_t head)
{
    return nest->at[head].outer - 1;
}

static uint64_t size_of_node(const struct pmu_flow_cfg *routine, uint32_t node)
{
    return routine->starts.at[node + 1] - routine->starts.at[node];
}

// NAN if the node ran and its code is unknown.
static double executed_insns(const struct pmu_flow_cfg *routine, uint32_t node)
{
    uint64_t offset = routine->starts.at[node], insns = 0;
    uint64_t executed = pmu_flow_executed(routine->flow, routine->module, offset);
    for (struct pmu_insn insn; executed && offset < routine->starts.at[node + 1]; insns++) {
        if (!pmu_read_insn(routine->flow->code, routine->module, offset, &insn, NULL))
            return NAN;
        offset += insn.size;
    }
    return (double)executed * (double)insns;
}

static void outline_node(const struct pmu_flow_cfg *routine, uint32_t node,
                         struct outline *outlines)
{
    const pmu_nest *nest = &routine->nest;
    double insns = nest->at[node].loop ? executed_insns(routine, node) : 0;
    for (uint32_t head = innermost(nest, node); head != PMU_NOT_FOUND;
         head = next_out(nest, head)) {
        outlines[head].size += size_of_node(routine, node);
        outlines[head].insns += insns;
        outlines[head].has_inner_loop |= nest->at[node].loop != head + 1;
    }
}

static void outline_range(const struct pmu_flow_cfg *routine, const struct pmu_flow_range *range,
                          struct outline *outlines)
{
    const pmu_nest *nest = &routine->nest;
    uint32_t first = pmu_routine_node_at(routine, range->start_offset);
    uint32_t last = pmu_routine_node_at(routine, range->end_offset);
    for (uint32_t head = innermost(nest, first); head != PMU_NOT_FOUND;
         head = next_out(nest, head)) {
        if (pmu_nest_holds(nest, head, last)) {
            outlines[head].timed_insns += range->insns ? (double)range->timed * range->insns : NAN;
            outlines[head].cycles += (double)range->cycles;
        }
    }
}

// A branch to the head wins, then the most taken, then the furthest: arcs come in that order.
static void offer_back_edge(const struct pmu_flow_cfg *routine, const struct pmu_routine_arc *arc,
                            uint32_t head, struct outline *outline)
{
    const struct pmu_transfer *transfers = routine->flow->transfers.at;
    bool is_to_head = arc->to == head, was_to_head = outline->back_target == head;
    bool is_better = is_to_head != was_to_head ? is_to_head
                                               : transfers[arc->jump].taken.count >=
                                                     transfers[outline->back_edge].taken.count;
    if (!outline->back_edge || is_better) {
        outline->back_edge = arc->jump;
        outline->back_target = arc->to;
    }
}

static void outline_arc(const struct pmu_flow_cfg *routine, const struct pmu_routine_arc *arc,
                        struct outline *outlines)
{
    const pmu_nest *nest = &routine->nest;
    bool is_back_edge = arc->jump && arc->to <= arc->from;
    for (uint32_t head = innermost(nest, arc->to); head != PMU_NOT_FOUND;
         head = next_out(nest, head)) {
        struct outline *outline = &outlines[head];
        if (!pmu_nest_holds(nest, head, arc->from)) {
            outline->entries += arc->count;
            outline->highest_entry = arc->count > 0 ? arc->from + 1 : outline->highest_entry;
            outline->has_side_entry |= arc->count > 0 && arc->to != head;
            continue;
        }
        outline->has_recursion |= arc->is_recursive;
        outline->rounds += arc->to == head ? arc->count : 0;
        outline->past_head += arc->from == head ? arc->count : 0;
        if (is_back_edge)
            offer_back_edge(routine, arc, head, outline);
        is_back_edge = false; // of the loops further out
    }
    for (uint32_t head = innermost(nest, arc->from); head != PMU_NOT_FOUND;
         head = next_out(nest, head)) {
        if (!pmu_nest_holds(nest, head, arc->to)) {
            outlines[head].exits_at_head |= arc->from == head;
            outlines[head].exits_elsewhere |= arc->from != head;
        }
    }
}

// As in unoptimized code, where the head is the loop's condition and runs once more than its body.
static bool tests_first(const struct pmu_flow_cfg *routine, uint32_t head,
                        const struct outline *outline)
{
    return outline->exits_at_head && !outline->exits_elsewhere &&
           2 * size_of_node(routine, head) < outline->size;
}

// Whether all the rounds that ran went through a node.
static bool is_in_each_round(const struct pmu_flow_cfg *routine, uint32_t head, uint32_t node)
{
    PMU_SET(uint32_t) reached = {0};
    pmu_set_intern(&reached, &head);
    bool is_passed_by = false;
    for (size_t i = 0; i < reached.count; i++) {
        const uint32_t *arcs = &routine->first_arc.at[reached.at[i]];
        for (const struct pmu_routine_arc *arc = routine->arcs.at + arcs[0];
             arc < routine->arcs.at + arcs[1]; arc++) {
            if (arc->count > 0 && arc->to != node && pmu_nest_holds(&routine->nest, head, arc->to))
                is_passed_by |= pmu_set_intern(&reached, &arc->to) == 0;
        }
    }
    pmu_set_deinit(&reached);
    return !is_passed_by && routine->nest.at[node].loop == head + 1;
}

// The tracker learns of a head in mid-loop when it is entered from below after the loop's backward
// branch has been seen. If that never was, all visits in a stack are of one trip.
static struct pmu_lookout choose_lookout(const struct pmu_flow_cfg *routine,
                                         const struct pmu_sightings *sightings, uint32_t head,
                                         const struct outline *outline)
{
    struct pmu_lookout lookout = {routine, head, head};
    if (outline->highest_entry <= outline->back_target &&
        !pmu_sightings_exist(sightings, lookout) &&
        is_in_each_round(routine, head, outline->back_target))
        lookout.node = outline->back_target;
    return lookout;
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

static struct pmu_loop measure_loop(const struct pmu_flow_cfg *routine,
                                    const struct pmu_sightings *sightings, uint32_t head,
                                    const struct outline *outline)
{
    const struct pmu_flow *flow = routine->flow;
    bool is_head_a_test = tests_first(routine, head, outline);
    struct pmu_loop loop = {
        .module = routine->module,
        .head = routine->starts.at[head],
        .back_edge = flow->transfers.at[outline->back_edge].from,
        .iterations = is_head_a_test
                          ? (uint64_t)llround(outline->past_head)
                          : pmu_flow_executed(flow, routine->module, routine->starts.at[head]),
        .entries = outline->entries,
        .is_nest_guessed = outline->has_inner_loop && !routine->has_code && outline->entries == 0,
        .trip_mean = NAN,
        .cycles_mean = NAN,
        .ipc = outline->cycles > 0 ? outline->timed_insns / outline->cycles : NAN,
    };
    loop.insns = outline->insns / (double)loop.iterations;

    // Stacks do not tell one activation's visits from another's.
    if (outline->has_recursion)
        return loop;
    struct pmu_lookout lookout = choose_lookout(routine, sightings, head, outline);
    pmu_time_iterations(sightings, lookout, &loop);
    // Without bounds, a callee that others call too looks like a side entry.
    if (!outline->has_side_entry || !routine->has_bounds)
        pmu_measure_trips(sightings, lookout, &loop);
    if (is_head_a_test && lookout.node == head)
        loop.trip_mean = loop.trip_mean > 1 ? loop.trip_mean - 1 : NAN;
    check_trip_mean(&loop);
    return loop;
}

static void add_loops(const struct pmu_flow_cfg *routine, const struct pmu_sightings *sightings,
                      pmu_loop_vec *loops)
{
    PMU_AUTO_FREE struct outline *outlines = pmu_alloc(routine->nest.count, sizeof(*outlines));
    for (uint32_t node = 0; node < routine->nest.count; node++)
        outline_node(routine, node, outlines);
    for (const struct pmu_flow_range *range = routine->ranges; range < routine->ranges_end; range++)
        outline_range(routine, range, outlines);
    pmu_each (arc, &routine->arcs)
        outline_arc(routine, arc, outlines);
    for (uint32_t head = 0; head < routine->nest.count; head++) {
        if (!outlines[head].back_edge || outlines[head].rounds == 0)
            continue;
        struct pmu_loop loop = measure_loop(routine, sightings, head, &outlines[head]);
        if (loop.iterations)
            pmu_vec_push(loops, loop);
    }
}

void pmu_find_loops(const struct pmu_flow *flow, pmu_loop_vec *loops)
{
    PMU_AUTO(pmu_sightings_deinit) struct pmu_sightings sightings = {0};
    PMU_AUTO(pmu_routine_deinit) struct pmu_flow_cfg routine = {0};
    pmu_sightings_init(&sightings, flow);
    pmu_routine_init(&routine, flow);
    while (pmu_routine_next(&routine))
        add_loops(&routine, &sightings, loops);
}
