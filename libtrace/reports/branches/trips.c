#include "libtrace/reports/branches/trips.h"

#include "libtrace/code/decoded.h"
#include "libtrace/model/names.h"

enum {
    // Without function bounds, a longer branch is taken for a call or a return.
    LONGEST_BLIND_JUMP = 4096
};

// The target of a backward branch, or of a forward one into the span of such a branch.
struct head {
    uint64_t offset;
    uint64_t reach;      // the highest source of a backward branch to it, or 0
    pmu_id edge;         // one that leads to it
    uint32_t last_visit; // in the chain at hand, plus one
};

// A function, or all the code of a module that is in none.
struct region {
    PMU_VEC(struct head) heads; // in ascending order
    uint32_t back_edges;
    pmu_id last_edge; // the last that it was seen to take
};

// Cycles since the chain began. Two readings compare only if no untimed range lies between them.
struct clock {
    uint64_t cycles, untimed;
};

struct visit {
    struct head *head;
    const struct region *region;
    pmu_way way;
    uint32_t next; // the next visit to this head, plus one
    bool is_first;
    bool starts_range;
    struct clock clock; // at the start of the range
};

struct known_edge {
    uint64_t from, to;
    uint32_t from_region, to_region; // plus one; 0 until the edge is met
    uint32_t back_edges_tried;       // of its region, when it was last tried as a way to a head
    bool is_local;
    bool resumes; // after an interrupt, at any point of any trip
};

struct pmu_trip_tracker {
    struct pmu_tally *iterations, *trips;
    pmu_stay_set *stays;
    PMU_VEC(struct known_edge) edges;
    PMU_SET(uint64_t) region_keys;
    PMU_VEC(struct region) regions;
    PMU_VEC(struct visit) visits; // of the chain at hand
};

struct pmu_trip_tracker *pmu_trip_tracker_create(struct pmu_tally *iterations,
                                                 struct pmu_tally *trips, pmu_stay_set *stays)
{
    struct pmu_trip_tracker *tracker = PMU_NEW(struct pmu_trip_tracker);
    *tracker = (struct pmu_trip_tracker){iterations, trips, stays};
    return tracker;
}

void pmu_trip_tracker_destroy(struct pmu_trip_tracker *tracker)
{
    if (!tracker)
        return;
    pmu_each (region, &tracker->regions)
        pmu_vec_deinit(&region->heads);
    pmu_vec_deinit(&tracker->edges);
    pmu_set_deinit(&tracker->region_keys);
    pmu_vec_deinit(&tracker->regions);
    pmu_vec_deinit(&tracker->visits);
    free(tracker);
}

// ---- Heads ----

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

// The position of the first head at or above `offset`.
static size_t find_head(const struct region *region, uint64_t offset)
{
    size_t low = 0, high = region->heads.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (region->heads.at[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_head(struct region *region, struct head head)
{
    size_t at = find_head(region, head.offset), above = region->heads.count - at;
    if (above && region->heads.at[at].offset == head.offset) {
        region->heads.at[at].reach = PMU_MAX(region->heads.at[at].reach, head.reach);
        return;
    }
    pmu_vec_push(&region->heads, head);
    memmove(region->heads.at + at + 1, region->heads.at + at, above * sizeof(head));
    region->heads.at[at] = head;
}

static uint32_t region_number(struct pmu_trip_tracker *tracker, const struct pmu_run *run,
                              pmu_id location)
{
    uint32_t number =
        1 + pmu_set_intern(&tracker->region_keys, &(uint64_t){pmu_region_of(run, location)});
    pmu_vec_extend_to(&tracker->regions, (size_t)number + 1);
    return number;
}

static void meet_edge(struct pmu_trip_tracker *tracker, const struct pmu_run *run, pmu_id edge)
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
    if (known->is_local && known->to <= known->from) {
        struct region *region = &tracker->regions.at[known->to_region];
        add_head(region, (struct head){known->to, known->from, edge});
        region->back_edges++;
    }
}

// Compilers enter many a loop by a jump into its middle.
static void try_forward_edge(struct pmu_trip_tracker *tracker, pmu_id edge)
{
    struct known_edge *known = &tracker->edges.at[edge];
    struct region *region = &tracker->regions.at[known->to_region];
    if (!known->is_local || known->back_edges_tried == region->back_edges)
        return;
    known->back_edges_tried = region->back_edges;
    for (size_t at = find_head(region, known->from + 1);
         at < region->heads.count && region->heads.at[at].offset < known->to; at++) {
        if (region->heads.at[at].reach >= known->to) {
            add_head(region, (struct head){.offset = known->to, .edge = edge});
            return;
        }
    }
}

// ---- Stays ----

static void count_stay(struct pmu_trip_tracker *tracker, const struct visit *visit,
                       struct pmu_stay stay, pmu_way next)
{
    stay.next = next;
    pmu_id last_edge = next == PMU_NO_WAY ? visit->region->last_edge : 0;
    pmu_tally_add(tracker->trips, (struct pmu_fact){visit->head->edge, last_edge,
                                                    pmu_set_intern(tracker->stays, &stay)});
}

static bool is_among_others(const struct pmu_stay *stay, pmu_way way)
{
    for (size_t i = 0; i < PMU_STAY_OTHERS; i++)
        if (stay->others[i] == way)
            return true;
    return false;
}

static void add_other(struct pmu_stay *stay, pmu_way way)
{
    stay->has_more = stay->others[PMU_STAY_OTHERS - 1] != PMU_NO_WAY;
    for (size_t i = 0; i < PMU_STAY_OTHERS && !stay->has_more; i++) {
        pmu_way lesser = PMU_MIN(way, stay->others[i]);
        stay->others[i] = PMU_MAX(way, stay->others[i]);
        way = lesser;
    }
}

// Counts each stay from this visit on that may be a whole trip, or all that is seen of one. Any
// way that is new to it may turn out to be an entry, and so end it.
static void count_stays(struct pmu_trip_tracker *tracker, const struct visit *visit, pmu_way first)
{
    struct pmu_stay stay = {first, .visits = 1, .others = {PMU_NO_WAY, PMU_NO_WAY, PMU_NO_WAY}};
    if (first == PMU_NO_WAY)
        add_other(&stay, visit->way);
    for (; visit->next; stay.visits++) {
        visit = &tracker->visits.at[visit->next - 1];
        if (visit->way == first) {
            count_stay(tracker, visit, stay, first);
            return;
        }
        if (!stay.has_more && !is_among_others(&stay, visit->way)) {
            count_stay(tracker, visit, stay, visit->way);
            add_other(&stay, visit->way);
        }
    }
    count_stay(tracker, visit, stay, PMU_NO_WAY);
}

static void break_chain(struct pmu_trip_tracker *tracker)
{
    pmu_each (visit, &tracker->visits) {
        if (visit->is_first)
            count_stays(tracker, visit, PMU_NO_WAY);
        count_stays(tracker, visit, visit->way);
        visit->head->last_visit = 0;
    }
    tracker->visits.count = 0;
}

// ---- Visits ----

static void add_visit(struct pmu_trip_tracker *tracker, struct visit visit, pmu_id entry)
{
    visit.is_first = !visit.head->last_visit;
    pmu_vec_push(&tracker->visits, visit);
    struct visit *last = visit.is_first ? NULL : &tracker->visits.at[visit.head->last_visit - 1];
    visit.head->last_visit = (uint32_t)tracker->visits.count;
    if (!last)
        return;
    last->next = visit.head->last_visit;
    uint64_t cycles = visit.clock.cycles - last->clock.cycles;
    if (visit.clock.untimed != last->clock.untimed || cycles > PMU_ITERATION_CYCLES_MASK)
        return;
    uint32_t value = (uint32_t)cycles | (last->starts_range ? 0 : PMU_ITERATION_STARTS_EARLY) |
                     (visit.starts_range ? 0 : PMU_ITERATION_ENDS_EARLY);
    pmu_tally_add(tracker->iterations,
                  (struct pmu_fact){visit.head->edge, visit.way == PMU_WAY_ON ? 0 : entry, value});
}

// Follows the range that `entry` leads into and `exit` ends.
static void follow_range(struct pmu_trip_tracker *tracker, pmu_id entry, pmu_id exit,
                         struct clock now)
{
    const struct known_edge *way_in = &tracker->edges.at[entry];
    struct region *region = &tracker->regions.at[way_in->to_region];
    uint64_t start = way_in->to, end = tracker->edges.at[exit].from;
    region->last_edge = exit;
    for (size_t at = find_head(region, start);
         at < region->heads.count && region->heads.at[at].offset <= end; at++) {
        struct visit visit = {&region->heads.at[at], region, PMU_WAY_ON, .clock = now};
        visit.starts_range = visit.head->offset == start;
        if (visit.starts_range && way_in->is_local)
            visit.way = (pmu_way)(way_in->from - start);
        add_visit(tracker, visit, entry);
    }
}

void pmu_track_trips(struct pmu_trip_tracker *tracker, const struct pmu_run *run,
                     struct pmu_stack chain)
{
    pmu_vec_extend_to(&tracker->edges, run->catalog.edges.count);
    for (size_t i = 0; i < chain.depth; i++)
        if (!tracker->edges.at[chain.edges[i]].to_region)
            meet_edge(tracker, run, chain.edges[i]);
    for (size_t i = 0; i < chain.depth; i++)
        try_forward_edge(tracker, chain.edges[i]);

    struct clock now = {0};
    for (size_t i = chain.depth - 1; i-- > 0;) {
        const struct known_edge *entry = &tracker->edges.at[chain.edges[i + 1]];
        const struct known_edge *exit = &tracker->edges.at[chain.edges[i]];
        if (entry->to_region == exit->from_region && entry->to <= exit->from && !entry->resumes &&
            !((chain.flags[i] | chain.flags[i + 1]) & PMU_BRANCH_ABORT))
            follow_range(tracker, chain.edges[i + 1], chain.edges[i], now);
        else
            break_chain(tracker);
        now.cycles += chain.cycles[i];
        now.untimed += chain.cycles[i] == 0 || chain.cycles[i] >= PMU_BRANCH_CYCLES_SATURATED;
    }
    break_chain(tracker);
}
