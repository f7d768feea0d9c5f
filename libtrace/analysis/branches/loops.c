#include "libtrace/analysis/branches/loops.h"

#include "libtrace/analysis/branches/trips.h"
#include "libtrace/model/names.h"

enum {
    LONGEST_CALL_INSN = 15,
    // How far a loop is followed where the bounds of its function are unknown.
    BLIND_REACH = 8192,
};

// An iteration or a trip, by the head that it belongs to.
struct sighting {
    pmu_id head;
    uint32_t kind; // enum pmu_tally_kind
    uint32_t value;
    bool is_begun;
    pmu_id last_edge;
    uint64_t count;
};

struct finder {
    const struct pmu_flow *flow;
    pmu_id *first_edge; // by location: a list of the edges that start there
    pmu_id *next_edge;
    PMU_VEC(struct sighting) sightings; // by head, kind and value

    // The loop at hand. Marks hold its head, so that they need no clearing.
    pmu_id head, module;
    uint64_t head_offset;
    const struct pmu_flow_range *ranges, *ranges_end; // those of its function
    pmu_id *edge_marks;                               // by edge: it is part of the loop
    pmu_id *start_marks; // by location: a range that is part of the loop starts there
};

static bool is_back_edge(const struct pmu_flow *flow, pmu_id edge)
{
    const struct pmu_transfer *transfer = &flow->transfers.at[edge];
    return transfer->taken.count && transfer->kind <= PMU_KIND_INDIRECT_JUMP &&
           pmu_edge_goes_back(flow->run, edge);
}

static bool returns_into_loop(const struct finder *finder, uint64_t call)
{
    const struct pmu_flow *flow = finder->flow;
    const struct pmu_flow_range *next =
        flow->ranges.at + pmu_flow_first_range(flow, finder->module, call + 1);
    return next < finder->ranges_end && next->start_offset - call <= LONGEST_CALL_INSN &&
           finder->start_marks[next->start] == finder->head;
}

static bool stays_in_loop(const struct finder *finder, pmu_id edge, uint64_t from)
{
    const struct pmu_transfer *transfer = &finder->flow->transfers.at[edge];
    bool may_jump = transfer->kind <= PMU_KIND_INDIRECT_JUMP;
    bool may_call = transfer->kind == PMU_KIND_UNKNOWN || transfer->kind == PMU_KIND_CALL ||
                    transfer->kind == PMU_KIND_INDIRECT_CALL || transfer->kind == PMU_KIND_SYSCALL;
    if (may_jump &&
        (transfer->to == finder->head || finder->start_marks[transfer->to] == finder->head))
        return true;
    if (transfer->kind == PMU_KIND_UNKNOWN && pmu_naming_of(finder->flow->run, finder->head).symbol)
        may_call = pmu_region_of(finder->flow->run, transfer->to) !=
                   pmu_region_of(finder->flow->run, finder->head);
    return may_call && returns_into_loop(finder, from);
}

static bool ends_in_loop(const struct finder *finder, const struct pmu_flow_range *range)
{
    for (pmu_id edge = finder->first_edge[range->end]; edge; edge = finder->next_edge[edge])
        if (finder->edge_marks[edge] == finder->head)
            return true;
    return false;
}

// Marks whatever leads back to the head, working backward until nothing changes.
static void mark_loop(struct finder *finder)
{
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (const struct pmu_flow_range *range = finder->ranges_end; range-- > finder->ranges;) {
            if (range->end_offset < finder->head_offset)
                continue;
            for (pmu_id edge = finder->first_edge[range->end]; edge; edge = finder->next_edge[edge])
                if (finder->edge_marks[edge] != finder->head &&
                    stays_in_loop(finder, edge, range->end_offset))
                    finder->edge_marks[edge] = finder->head;
            if (range->start_offset >= finder->head_offset &&
                finder->start_marks[range->start] != finder->head && ends_in_loop(finder, range)) {
                finder->start_marks[range->start] = finder->head;
                has_grown = true;
            }
        }
    }
}

static void turn_to_head(struct finder *finder, pmu_id head)
{
    const struct pmu_flow *flow = finder->flow;
    const struct pmu_catalog *catalog = &flow->run->catalog;
    const struct pmu_symbol *function = &catalog->symbols.at[pmu_naming_of(flow->run, head).symbol];
    finder->head = head;
    finder->module = catalog->locations.at[head].module;
    uint64_t offset = finder->head_offset = catalog->locations.at[head].offset;
    uint64_t low = function->module ? function->offset : offset - PMU_MIN(offset, BLIND_REACH);
    uint64_t high = function->size ? function->offset + function->size : offset + BLIND_REACH;
    finder->ranges = flow->ranges.at + pmu_flow_first_range(flow, finder->module, low);
    finder->ranges_end = flow->ranges.at + pmu_flow_first_range(flow, finder->module, high);
    mark_loop(finder);
}

// How many instructions were executed from one offset through another, or NAN. Moves `from` on.
static double count_insns(const struct finder *finder, uint64_t *from, uint64_t through)
{
    double count = 0;
    for (struct pmu_insn insn; *from <= through; *from += insn.size) {
        if (!pmu_read_insn(finder->flow->code, finder->module, *from, &insn, NULL))
            return NAN;
        count += (double)pmu_flow_executed(finder->flow, finder->module, *from);
    }
    return count;
}

static uint64_t count_entries(const struct finder *finder)
{
    uint64_t entries = 0;
    for (const struct pmu_flow_range *range = finder->ranges;
         range < finder->ranges_end && range->start_offset < finder->head_offset; range++) {
        bool enters = range->end_offset >= finder->head_offset;
        for (pmu_id edge = finder->first_edge[range->end]; edge; edge = finder->next_edge[edge])
            enters |= finder->start_marks[finder->flow->transfers.at[edge].to] == finder->head;
        entries += enters ? range->taken.count : 0;
    }
    return entries;
}

// False if no executed path leads from the head back to it, as after a jump from cold code.
static bool measure_body(const struct finder *finder, struct pmu_loop *loop)
{
    bool is_closed = false;
    double insns = 0, timed_insns = 0, cycles = 0;
    uint64_t next_insn = finder->head_offset;
    for (const struct pmu_flow_range *range = finder->ranges; range < finder->ranges_end; range++) {
        if (range->end_offset < finder->head_offset || !ends_in_loop(finder, range))
            continue;
        is_closed |= range->start_offset <= finder->head_offset;
        next_insn = PMU_MAX(next_insn, range->start_offset);
        insns += count_insns(finder, &next_insn, range->end_offset);
        if (range->start_offset >= finder->head_offset) {
            timed_insns += range->insns ? (double)range->timed * range->insns : NAN;
            cycles += (double)range->cycles;
        }
    }
    loop->iterations = pmu_flow_executed(finder->flow, finder->module, finder->head_offset);
    loop->entries = count_entries(finder);
    loop->insns = is_closed ? insns / (double)loop->iterations : NAN;
    loop->ipc = cycles > 0 ? timed_insns / cycles : NAN;
    return is_closed;
}

static void measure_iterations(struct pmu_loop *loop, const struct sighting *at, size_t count)
{
    PMU_AUTO_HISTOGRAM histogram = {0};
    for (size_t i = 0; i < count; i++)
        if (at[i].kind == PMU_TALLY_ITERATION)
            pmu_histogram_add(&histogram, at[i].value, at[i].count);
    loop->cycles_p50 = histogram.total ? pmu_histogram_quantile(&histogram, 50) : 0;
    loop->cycles_mean = pmu_histogram_mean(&histogram);
}

// Short trips fit in a stack more often than long ones, so the mean of the whole trips would be
// too low. This is the Kaplan-Meier estimate, which also learns from trips whose end is cut off.
static void measure_trips(const struct finder *finder, struct pmu_loop *loop,
                          const struct sighting *at, size_t count)
{
    uint64_t longer = 0, ended = 0;
    uint32_t longest = 0, reached = 0;
    for (size_t i = 0; i < count; i++) {
        longer += at[i].is_begun ? at[i].count : 0;
        longest = at[i].kind == PMU_TALLY_TRIP ? at[i].value : longest;
    }
    double mean = 0, surviving = 1;
    for (size_t i = 0; i < count && surviving > 0; i++) {
        if (at[i].is_begun) {
            pmu_id last = finder->flow->true_edge.at[at[i].last_edge];
            bool has_left = !last || (finder->flow->transfers.at[last].taken.count &&
                                      finder->edge_marks[last] != finder->head);
            ended += has_left ? at[i].count : 0;
            longer -= at[i].count;
            mean += surviving * (at[i].value - reached);
            reached = at[i].value;
        }
        if (ended && (i + 1 == count || at[i + 1].value != at[i].value)) {
            surviving *= (double)longer / (double)(longer + ended);
            loop->trips_seen += ended;
            ended = 0;
        }
    }
    loop->is_lower_bound = surviving > 0 || longest > reached;
    loop->trip_mean = loop->trips_seen ? mean : longest ? (double)longest : NAN;
}

static int compare_sightings(const void *left, const void *right)
{
    const struct sighting *a = left, *b = right;
    if (a->head != b->head)
        return PMU_COMPARE(a->head, b->head);
    return a->kind != b->kind ? PMU_COMPARE(a->kind, b->kind) : PMU_COMPARE(a->value, b->value);
}

static void gather_sightings(struct finder *finder)
{
    const struct pmu_branch_profile *profile = finder->flow->profile;
    for (size_t i = finder->flow->findings.first; i < finder->flow->findings.end; i++) {
        const struct pmu_finding *finding = &profile->findings.at[i];
        bool is_trip = finding->kind == PMU_TALLY_TRIP;
        if ((!is_trip && finding->kind != PMU_TALLY_ITERATION) ||
            profile->sources.at[finding->source].variant != finder->flow->variant)
            continue;
        uint32_t begun = is_trip ? finding->fact.value & PMU_TRIP_BEGUN : 0;
        pmu_vec_push(&finder->sightings,
                     (struct sighting){finder->flow->transfers.at[finding->fact.edge].to,
                                       finding->kind, finding->fact.value - begun, begun,
                                       finding->fact.other, profile->counts.at[i]});
    }
    pmu_vec_sort(&finder->sightings, compare_sightings);
}

// The most taken edge back to each location, and the furthest of equals. To be freed.
static pmu_id *find_back_edges(const struct pmu_flow *flow)
{
    const struct pmu_location *locations = flow->run->catalog.locations.at;
    pmu_id *back_edges = pmu_alloc(flow->run->catalog.locations.count, sizeof(pmu_id));
    for (pmu_id edge = 1; edge < flow->transfers.count; edge++) {
        const struct pmu_transfer *new = &flow->transfers.at[edge];
        const struct pmu_transfer *old = &flow->transfers.at[back_edges[new->to]];
        if (is_back_edge(flow, edge) &&
            (new->taken.count != old->taken.count
                 ? new->taken.count > old->taken.count
                 : locations[new->from].offset > locations[old->from].offset))
            back_edges[new->to] = edge;
    }
    return back_edges;
}

static void finder_init(struct finder *finder, const struct pmu_flow *flow)
{
    size_t locations = flow->run->catalog.locations.count, edges = flow->transfers.count;
    *finder = (struct finder){
        .flow = flow,
        .first_edge = pmu_alloc(locations, sizeof(pmu_id)),
        .next_edge = pmu_alloc(edges, sizeof(pmu_id)),
        .edge_marks = pmu_alloc(edges, sizeof(pmu_id)),
        .start_marks = pmu_alloc(locations, sizeof(pmu_id)),
    };
    for (pmu_id edge = 1; edge < edges; edge++) {
        const struct pmu_transfer *transfer = &flow->transfers.at[edge];
        if (transfer->taken.count) {
            finder->next_edge[edge] = finder->first_edge[transfer->from];
            finder->first_edge[transfer->from] = edge;
        }
    }
    gather_sightings(finder);
}

static void finder_deinit(struct finder *finder)
{
    free(finder->first_edge);
    free(finder->next_edge);
    free(finder->edge_marks);
    free(finder->start_marks);
    pmu_vec_deinit(&finder->sightings);
}

void pmu_find_loops(const struct pmu_flow *flow, pmu_loop_vec *loops)
{
    if (!flow->ranges.count)
        return;
    PMU_AUTO(finder_deinit) struct finder finder = {0};
    finder_init(&finder, flow);
    pmu_vec_reserve(&finder.sightings, 0);
    PMU_AUTO_FREE pmu_id *back_edges = find_back_edges(flow);
    for (size_t head = 0, first = 0, next = 0; head < flow->run->catalog.locations.count; head++) {
        for (first = next; next < finder.sightings.count && finder.sightings.at[next].head == head;)
            next++;
        if (!back_edges[head])
            continue;
        struct pmu_loop loop = {(pmu_id)head, flow->transfers.at[back_edges[head]].from};
        turn_to_head(&finder, loop.head);
        if (measure_body(&finder, &loop)) {
            measure_iterations(&loop, finder.sightings.at + first, next - first);
            measure_trips(&finder, &loop, finder.sightings.at + first, next - first);
            pmu_vec_push(loops, loop);
        }
    }
}
