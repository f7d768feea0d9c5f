#include "libtrace/reports/branches/loop_tracker.h"

#include <math.h>

#include "libtrace/base/search.h"
#include "libtrace/code/decoded.h"
#include "libtrace/model/names.h"

enum {
    // Without function bounds, a longer branch is taken for a call or a return.
    LONGEST_BLIND_JUMP = 4096
};

// The time since the chain began. Two readings compare only if no gap lies between them: an untimed
// range, an interrupt or a missing entry.
struct clock {
    uint64_t cycles;
    uint32_t ranges, gaps;
};

// Those to one probe that came in one way, in the chain at hand.
struct visits {
    uint32_t count;
    struct clock first;
};

// What follows from an edge's addresses and names.
struct known_edge {
    uint64_t from, to;
    uint32_t from_region, to_region; // plus one; 0 until the edge is met
    struct visits visits;            // that it has brought
    bool is_local;
    bool resumes; // after an interrupt, at any point of any trip
};

struct probe {
    uint64_t offset;
    uint32_t region; // a function, or all the code of a module that is in none
    pmu_id edge;     // one that leads to it
    uint32_t visits;
    struct visits without_jump;
    // Of the last visit.
    struct clock clock; // at the start of its range
    bool starts_range;
    bool was_skipped; // by a forward jump, since then
};

struct pmu_loop_tracker {
    struct pmu_tally_counter *counters;
    PMU_VEC(struct known_edge) edges;
    PMU_SET(uint64_t) region_keys;
    PMU_VEC(struct probe) probes; // of the chain at hand, by region and offset
};

struct pmu_loop_tracker *pmu_loop_tracker_create(struct pmu_tally_counter *counters)
{
    struct pmu_loop_tracker *tracker = PMU_NEW(struct pmu_loop_tracker);
    tracker->counters = counters;
    return tracker;
}

void pmu_loop_tracker_destroy(struct pmu_loop_tracker *tracker)
{
    if (!tracker)
        return;
    pmu_vec_deinit(&tracker->edges);
    pmu_set_deinit(&tracker->region_keys);
    pmu_vec_deinit(&tracker->probes);
    free(tracker);
}

// ---- Probes ----

uint64_t pmu_region_of(const struct pmu_run *run, pmu_id location)
{
    return pmu_pair(run->catalog.locations.at[location].module,
                    pmu_naming_of(run, location).symbol);
}

bool pmu_edge_is_local(const struct pmu_run *run, pmu_id edge)
{
    struct pmu_edge ends = run->catalog.edges.at[edge];
    uint64_t from = run->catalog.locations.at[ends.from].offset;
    uint64_t to = run->catalog.locations.at[ends.to].offset;
    uint64_t longest = pmu_naming_of(run, ends.from).symbol ? INT32_MAX : LONGEST_BLIND_JUMP;
    return ends.from && ends.to && pmu_region_of(run, ends.from) == pmu_region_of(run, ends.to) &&
           PMU_MAX(from, to) - PMU_MIN(from, to) <= longest;
}

bool pmu_starts_function(const struct pmu_run *run, pmu_id location)
{
    pmu_id symbol = pmu_naming_of(run, location).symbol;
    return symbol &&
           run->catalog.symbols.at[symbol].offset == run->catalog.locations.at[location].offset;
}

static uint32_t region_number(struct pmu_loop_tracker *tracker, const struct pmu_run *run,
                              pmu_id location)
{
    return 1 + pmu_set_intern(&tracker->region_keys, &(uint64_t){pmu_region_of(run, location)});
}

static void meet_edge(struct pmu_loop_tracker *tracker, const struct pmu_run *run, pmu_id edge)
{
    struct pmu_edge ends = run->catalog.edges.at[edge];
    struct known_edge *known = &tracker->edges.at[edge];
    known->from = run->catalog.locations.at[ends.from].offset;
    known->to = run->catalog.locations.at[ends.to].offset;
    known->from_region = region_number(tracker, run, ends.from);
    known->to_region = region_number(tracker, run, ends.to);
    known->is_local = pmu_edge_is_local(run, edge);
    known->resumes = !ends.from || (pmu_location_is_privileged(run, ends.from) &&
                                    !pmu_location_is_privileged(run, ends.to));
}

// The position of the first probe at or after an offset of a region.
static size_t find_probe(const struct pmu_loop_tracker *tracker, uint32_t region, uint64_t offset)
{
    const struct probe *at = tracker->probes.at;
    return PMU_FIRST_WHERE(i, tracker->probes.count,
                           at[i].region != region ? at[i].region > region : at[i].offset >= offset);
}

static bool is_probe_up_to(const struct pmu_loop_tracker *tracker, size_t at, uint32_t region,
                           uint64_t offset)
{
    return at < tracker->probes.count && tracker->probes.at[at].region == region &&
           tracker->probes.at[at].offset <= offset;
}

static void add_probe(struct pmu_loop_tracker *tracker, struct probe probe)
{
    size_t at = find_probe(tracker, probe.region, probe.offset), above = tracker->probes.count - at;
    if (is_probe_up_to(tracker, at, probe.region, probe.offset))
        return;
    pmu_vec_push(&tracker->probes, probe);
    memmove(tracker->probes.at + at + 1, tracker->probes.at + at, above * sizeof(probe));
    tracker->probes.at[at] = probe;
}

// ---- Visits ----

// `jump` is 0 for a visit that fell through, or came from another function.
static void visit(struct pmu_loop_tracker *tracker, struct probe *probe, pmu_id jump,
                  bool starts_range, struct clock now)
{
    uint64_t cycles = now.cycles - probe->clock.cycles;
    if (probe->visits && now.gaps == probe->clock.gaps && cycles <= PMU_ITERATION_CYCLES_MASK) {
        uint32_t value = (uint32_t)cycles | (probe->was_skipped ? 0 : PMU_ITERATION_NOT_SKIPPED) |
                         (probe->starts_range ? 0 : PMU_ITERATION_STARTS_EARLY) |
                         (starts_range ? 0 : PMU_ITERATION_ENDS_EARLY);
        pmu_tally_add(&tracker->counters[PMU_TALLY_ITERATION],
                      (struct pmu_tally_key){probe->edge, jump, value});
    }
    probe->visits++;
    struct visits *alike = jump ? &tracker->edges.at[jump].visits : &probe->without_jump;
    if (!alike->count++)
        alike->first = now;
    probe->clock = now;
    probe->starts_range = starts_range;
    probe->was_skipped = false;
}

// Follows the range that the edge `in` leads into. If it `resumes`, nothing tells how its first
// instruction was reached.
static void follow_range(struct pmu_loop_tracker *tracker, pmu_id in, uint64_t end, bool resumes,
                         struct clock now)
{
    const struct known_edge *jump = &tracker->edges.at[in];
    size_t first = find_probe(tracker, jump->to_region, jump->to + resumes);
    for (size_t at = first; jump->is_local && at-- > 0;) {
        struct probe *probe = &tracker->probes.at[at];
        if (probe->region != jump->to_region || probe->offset <= jump->from)
            break;
        probe->was_skipped = true;
    }
    for (size_t at = first; is_probe_up_to(tracker, at, jump->to_region, end); at++) {
        bool starts_range = tracker->probes.at[at].offset == jump->to;
        visit(tracker, &tracker->probes.at[at], starts_range && jump->is_local ? in : 0,
              starts_range, now);
    }
}

// Less than half of a chain tells too little.
static uint32_t pace_between(struct clock first, struct clock end)
{
    uint32_t ranges = end.ranges - first.ranges;
    if (first.gaps != end.gaps || ranges < first.ranges)
        return 0;
    return 1 + (uint32_t)(PMU_PACES_IN_AN_OCTAVE *
                          log2f((float)(end.cycles - first.cycles) / (float)ranges));
}

static void tally_visits(struct pmu_loop_tracker *tracker, const struct probe *probe, pmu_id jump,
                         struct visits visits, struct clock end)
{
    uint32_t value = PMU_MIN(visits.count, (uint32_t)PMU_VISITS_MASK) |
                     PMU_MIN(probe->visits, (uint32_t)PMU_VISITS_MASK) << PMU_ALL_VISITS_SHIFT |
                     pace_between(visits.first, end) << PMU_PACE_SHIFT;
    pmu_tally_add(&tracker->counters[PMU_TALLY_VISITS],
                  (struct pmu_tally_key){probe->edge, jump, value});
}

static void end_chain(struct pmu_loop_tracker *tracker, struct pmu_stack chain, struct clock end)
{
    pmu_each (probe, &tracker->probes)
        if (probe->without_jump.count)
            tally_visits(tracker, probe, 0, probe->without_jump, end);
    for (size_t i = 0; i < chain.depth; i++) {
        struct known_edge *jump = &tracker->edges.at[chain.edges[i]];
        if (jump->visits.count)
            tally_visits(tracker,
                         &tracker->probes.at[find_probe(tracker, jump->to_region, jump->to)],
                         chain.edges[i], jump->visits, end);
        jump->visits.count = 0;
    }
    tracker->probes.count = 0;
}

void pmu_track_loops(struct pmu_loop_tracker *tracker, const struct pmu_run *run,
                     struct pmu_stack chain)
{
    pmu_vec_extend_to(&tracker->edges, run->catalog.edges.count);
    for (size_t i = 0; i < chain.depth; i++) {
        const struct known_edge *known = &tracker->edges.at[chain.edges[i]];
        if (!known->to_region)
            meet_edge(tracker, run, chain.edges[i]);
        if (known->is_local)
            add_probe(tracker, (struct probe){known->to, known->to_region, chain.edges[i]});
    }

    struct clock now = {0};
    for (size_t i = chain.depth - 1; i-- > 0;) {
        const struct known_edge *in = &tracker->edges.at[chain.edges[i + 1]];
        const struct known_edge *out = &tracker->edges.at[chain.edges[i]];
        bool resumes = in->resumes || chain.steps[i + 1] & PMU_STEP_ABORT;
        bool is_range = in->to_region == out->from_region && in->to <= out->from &&
                        !(chain.steps[i] & PMU_STEP_ABORT);
        now.gaps += resumes || !is_range;
        if (is_range)
            follow_range(tracker, chain.edges[i + 1], out->from, resumes, now);
        now.ranges++;
        uint32_t cycles = chain.steps[i] & PMU_STEP_CYCLES_MASK;
        now.cycles += cycles;
        now.gaps += cycles == 0 || cycles == PMU_BRANCH_CYCLES_SATURATED;
    }
    end_chain(tracker, chain, now);
}
