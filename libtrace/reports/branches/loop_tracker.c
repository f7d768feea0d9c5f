#include "libtrace/reports/branches/loop_tracker.h"

#include "libtrace/base/search.h"
#include "libtrace/code/decoded.h"
#include "libtrace/model/names.h"

enum {
    // Without function bounds, a longer branch is taken for a call or a return.
    LONGEST_BLIND_JUMP = 4096
};

// What follows from an edge's addresses and names.
struct known_edge {
    uint64_t from, to;
    uint32_t from_region, to_region; // plus one; 0 until the edge is met
    bool is_local;
    bool resumes; // after an interrupt, at any point of any trip
};

// A function, or all the code of a module that is in none, in the chain at hand.
struct region {
    uint64_t lowest;  // offset that the chain has been at
    pmu_id last_edge; // that ended a range in it; 0 if there was none
};

struct probe {
    uint64_t offset;
    uint32_t region;
    pmu_id edge;         // one that leads to it
    uint32_t last_visit; // plus one
    bool was_skipped;    // by a forward jump, since then
};

// Cycles since the chain began. Two readings compare only if no untimed range lies between them.
struct clock {
    uint64_t cycles, untimed;
};

struct visit {
    struct probe *probe;
    pmu_entry_offset entry;
    uint32_t next; // the next visit to this probe, plus one
    bool is_first;
    bool starts_range;
    struct clock clock; // at the start of the range
};

struct pmu_loop_tracker {
    struct pmu_tally_counter *counters;
    pmu_sequence_set *sequences;
    PMU_VEC(struct known_edge) edges;
    PMU_SET(uint64_t) region_keys;

    // Of the chain at hand.
    PMU_VEC(struct region) regions;
    pmu_u32_vec entered_regions;
    PMU_VEC(struct probe) probes; // by region and offset
    PMU_VEC(struct visit) visits;
};

struct pmu_loop_tracker *pmu_loop_tracker_create(struct pmu_tally_counter *counters,
                                                 pmu_sequence_set *sequences)
{
    struct pmu_loop_tracker *tracker = PMU_NEW(struct pmu_loop_tracker);
    *tracker = (struct pmu_loop_tracker){counters, sequences};
    return tracker;
}

void pmu_loop_tracker_destroy(struct pmu_loop_tracker *tracker)
{
    if (!tracker)
        return;
    pmu_vec_deinit(&tracker->edges);
    pmu_set_deinit(&tracker->region_keys);
    pmu_vec_deinit(&tracker->regions);
    pmu_vec_deinit(&tracker->entered_regions);
    pmu_vec_deinit(&tracker->probes);
    pmu_vec_deinit(&tracker->visits);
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

static uint32_t region_number(struct pmu_loop_tracker *tracker, const struct pmu_run *run,
                              pmu_id location)
{
    uint32_t number =
        1 + pmu_set_intern(&tracker->region_keys, &(uint64_t){pmu_region_of(run, location)});
    pmu_vec_extend_to(&tracker->regions, (size_t)number + 1);
    return number;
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

// ---- Sequences of visits ----

static void count_sequence(struct pmu_loop_tracker *tracker, const struct probe *probe,
                           struct pmu_visit_sequence sequence, pmu_entry_offset next)
{
    const struct region *region = &tracker->regions.at[probe->region];
    sequence.next = next;
    sequence.was_below =
        sequence.first == PMU_NO_ENTRY && next == PMU_NO_ENTRY && region->lowest < probe->offset;
    pmu_tally_add(&tracker->counters[PMU_TALLY_VISITS],
                  (struct pmu_tally_key){probe->edge, next == PMU_NO_ENTRY ? region->last_edge : 0,
                                         pmu_set_intern(tracker->sequences, &sequence)});
}

static bool is_among_others(const struct pmu_visit_sequence *sequence, pmu_entry_offset entry)
{
    for (size_t i = 0; i < PMU_LISTED_ENTRIES; i++)
        if (sequence->others[i] == entry)
            return true;
    return false;
}

static void add_other(struct pmu_visit_sequence *sequence, pmu_entry_offset entry)
{
    sequence->has_more = sequence->others[PMU_LISTED_ENTRIES - 1] != PMU_NO_ENTRY;
    for (size_t i = 0; i < PMU_LISTED_ENTRIES && !sequence->has_more; i++) {
        pmu_entry_offset lesser = PMU_MIN(entry, sequence->others[i]);
        sequence->others[i] = PMU_MAX(entry, sequence->others[i]);
        entry = lesser;
    }
}

// Counts each sequence from this visit on that may be a whole trip, or all that is seen of one.
// Any jump that the sequence has not had yet may turn out to enter the loop, and so end a trip.
static void count_sequences(struct pmu_loop_tracker *tracker, const struct visit *visit,
                            pmu_entry_offset first)
{
    struct pmu_visit_sequence sequence = {first, .visits = 1,
                                          .others = {PMU_NO_ENTRY, PMU_NO_ENTRY, PMU_NO_ENTRY}};
    if (first == PMU_NO_ENTRY)
        add_other(&sequence, visit->entry);
    for (; visit->next; sequence.visits++) {
        visit = &tracker->visits.at[visit->next - 1];
        if (visit->entry == first) {
            count_sequence(tracker, visit->probe, sequence, first);
            return;
        }
        if (!sequence.has_more && !is_among_others(&sequence, visit->entry)) {
            count_sequence(tracker, visit->probe, sequence, visit->entry);
            add_other(&sequence, visit->entry);
        }
    }
    count_sequence(tracker, visit->probe, sequence, PMU_NO_ENTRY);
}

// At the end of a chain, and where it cannot be followed.
static void break_chain(struct pmu_loop_tracker *tracker)
{
    pmu_each (visit, &tracker->visits) {
        if (visit->is_first)
            count_sequences(tracker, visit, PMU_NO_ENTRY);
        count_sequences(tracker, visit, visit->entry);
        visit->probe->last_visit = 0;
    }
    pmu_each (number, &tracker->entered_regions) {
        struct region *region = &tracker->regions.at[*number];
        uint64_t depth = tracker->edges.at[region->last_edge].from - region->lowest;
        pmu_tally_add(
            &tracker->counters[PMU_TALLY_LAST_BRANCH],
            (struct pmu_tally_key){region->last_edge, 0, (uint32_t)PMU_MIN(depth, UINT32_MAX)});
        region->last_edge = 0;
    }
    tracker->visits.count = tracker->entered_regions.count = 0;
}

// ---- Visits ----

static void add_visit(struct pmu_loop_tracker *tracker, struct visit visit, pmu_id edge)
{
    struct probe *probe = visit.probe;
    uint32_t value = probe->was_skipped ? 0 : PMU_ITERATION_NOT_SKIPPED;
    visit.is_first = !probe->last_visit;
    pmu_vec_push(&tracker->visits, visit);
    struct visit *last = visit.is_first ? NULL : &tracker->visits.at[probe->last_visit - 1];
    probe->last_visit = (uint32_t)tracker->visits.count;
    probe->was_skipped = false;
    if (!last)
        return;
    last->next = probe->last_visit;
    uint64_t cycles = visit.clock.cycles - last->clock.cycles;
    if (visit.clock.untimed != last->clock.untimed || cycles > PMU_ITERATION_CYCLES_MASK)
        return;
    value |= (uint32_t)cycles | (last->starts_range ? 0 : PMU_ITERATION_STARTS_EARLY) |
             (visit.starts_range ? 0 : PMU_ITERATION_ENDS_EARLY);
    pmu_tally_add(
        &tracker->counters[PMU_TALLY_ITERATION],
        (struct pmu_tally_key){probe->edge, visit.entry == PMU_FELL_THROUGH ? 0 : edge, value});
}

// Follows the range that the edge `in` leads into and `out` ends. If it `resumes`, nothing tells
// how its first instruction was reached.
static void follow_range(struct pmu_loop_tracker *tracker, pmu_id in, pmu_id out, bool resumes,
                         struct clock now)
{
    const struct known_edge *jump = &tracker->edges.at[in];
    uint64_t start = jump->to, end = tracker->edges.at[out].from;
    struct region *region = &tracker->regions.at[jump->to_region];
    // A call or a return comes to its target as if from the instruction before.
    uint64_t lowest = start - (start && !jump->is_local && !resumes);
    if (!region->last_edge)
        pmu_vec_push(&tracker->entered_regions, jump->to_region);
    *region = (struct region){region->last_edge ? PMU_MIN(region->lowest, lowest) : lowest, out};

    size_t first = find_probe(tracker, jump->to_region, start + resumes);
    for (size_t at = first; jump->is_local && at-- > 0;) {
        struct probe *probe = &tracker->probes.at[at];
        if (probe->region != jump->to_region || probe->offset <= jump->from)
            break;
        probe->was_skipped = true;
    }
    for (size_t at = first; is_probe_up_to(tracker, at, jump->to_region, end); at++) {
        struct visit visit = {&tracker->probes.at[at], PMU_FELL_THROUGH, .clock = now};
        visit.starts_range = visit.probe->offset == start;
        if (visit.starts_range && jump->is_local)
            visit.entry = (pmu_entry_offset)(jump->from - start);
        add_visit(tracker, visit, in);
    }
}

void pmu_track_loops(struct pmu_loop_tracker *tracker, const struct pmu_run *run,
                     struct pmu_stack chain)
{
    pmu_vec_extend_to(&tracker->edges, run->catalog.edges.count);
    tracker->probes.count = 0;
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
        bool resumes = in->resumes || chain.flags[i + 1] & PMU_BRANCH_ABORT;
        bool is_range = in->to_region == out->from_region && in->to <= out->from &&
                        !(chain.flags[i] & PMU_BRANCH_ABORT);
        if (resumes || !is_range)
            break_chain(tracker);
        if (is_range)
            follow_range(tracker, chain.edges[i + 1], chain.edges[i], resumes, now);
        now.cycles += chain.cycles[i];
        now.untimed += chain.cycles[i] == 0 || chain.cycles[i] >= PMU_BRANCH_CYCLES_SATURATED;
    }
    break_chain(tracker);
}
