#include "libtrace/analysis/branches/trips.h"

#include "libtrace/analysis/branches/code.h"
#include "libtrace/model/names.h"

enum {
    // Without function bounds, a longer backward branch is taken for a call or a return.
    LONGEST_BLIND_LOOP = 4096
};

struct head {
    uint64_t offset;
    pmu_id back_edge;
};

// Cycles since the chain began. Two readings compare only if no untimed range lies between them.
struct clock {
    uint64_t cycles, untimed;
};

struct trip {
    struct head head;
    uint32_t visits;
    bool is_begun;
    bool is_clocked; // the last visit began a range, at `last_visit`
    struct clock last_visit;
};

struct region {
    PMU_VEC(struct head) heads; // in ascending order
    // The rest is about the chain at hand.
    PMU_VEC(struct trip) trips; // under way, in the order of their heads
    uint64_t lowest;            // the lowest offset executed
    pmu_id last_edge;           // none until the region is active
};

struct known_edge {
    uint64_t from, to;
    uint32_t from_region, to_region; // plus one; 0 until the edge is met
    bool goes_back;
    bool resumes; // after an interrupt, at any point of any trip
};

struct pmu_trip_tracker {
    struct pmu_tally *iterations, *trips;
    PMU_VEC(struct known_edge) edges;
    PMU_SET(uint64_t) region_keys;
    PMU_VEC(struct region) regions;
    pmu_u32_vec active; // the regions that the chain has run in
};

struct pmu_trip_tracker *pmu_trip_tracker_create(struct pmu_tally *iterations,
                                                 struct pmu_tally *trips)
{
    struct pmu_trip_tracker *tracker = PMU_NEW(struct pmu_trip_tracker);
    tracker->iterations = iterations;
    tracker->trips = trips;
    return tracker;
}

void pmu_trip_tracker_destroy(struct pmu_trip_tracker *tracker)
{
    if (!tracker)
        return;
    pmu_each (region, &tracker->regions) {
        pmu_vec_deinit(&region->heads);
        pmu_vec_deinit(&region->trips);
    }
    pmu_vec_deinit(&tracker->edges);
    pmu_set_deinit(&tracker->region_keys);
    pmu_vec_deinit(&tracker->regions);
    pmu_vec_deinit(&tracker->active);
    free(tracker);
}

uint64_t pmu_region_of(const struct pmu_run *run, pmu_id location)
{
    return pmu_pair(run->catalog.locations.at[location].module,
                    pmu_naming_of(run, location).symbol);
}

bool pmu_edge_goes_back(const struct pmu_run *run, pmu_id edge)
{
    struct pmu_edge ends = run->catalog.edges.at[edge];
    uint64_t from = run->catalog.locations.at[ends.from].offset;
    uint64_t to = run->catalog.locations.at[ends.to].offset;
    return ends.from && ends.to && to <= from &&
           pmu_region_of(run, ends.from) == pmu_region_of(run, ends.to) &&
           (pmu_naming_of(run, ends.from).symbol || from - to <= LONGEST_BLIND_LOOP);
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
    if (above && region->heads.at[at].offset == head.offset)
        return;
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
    known->goes_back = pmu_edge_goes_back(run, edge);
    known->resumes = !ends.from || (pmu_location_is_privileged(run, ends.from) &&
                                    !pmu_location_is_privileged(run, ends.to));
    if (known->goes_back)
        add_head(&tracker->regions.at[known->to_region], (struct head){known->to, edge});
}

static void end_innermost_trip(struct pmu_trip_tracker *tracker, struct region *region,
                               pmu_id last_edge)
{
    const struct trip *trip = &region->trips.at[--region->trips.count];
    uint32_t value = trip->visits | (trip->is_begun ? PMU_TRIP_BEGUN : 0);
    pmu_tally_add(tracker->trips, (struct pmu_fact){trip->head.back_edge, last_edge, value});
}

static void break_chain(struct pmu_trip_tracker *tracker)
{
    pmu_each (number, &tracker->active) {
        struct region *region = &tracker->regions.at[*number];
        while (region->trips.count)
            end_innermost_trip(tracker, region, region->last_edge);
        region->last_edge = 0;
    }
    tracker->active.count = 0;
}

static struct trip *innermost_trip(struct region *region)
{
    return region->trips.count ? &region->trips.at[region->trips.count - 1] : NULL;
}

static void go_round(struct pmu_trip_tracker *tracker, struct trip *trip, pmu_id back_edge,
                     struct clock now)
{
    uint64_t cycles = now.cycles - trip->last_visit.cycles;
    if (trip->is_clocked && now.untimed == trip->last_visit.untimed && cycles <= UINT32_MAX)
        pmu_tally_add(tracker->iterations, (struct pmu_fact){back_edge, 0, (uint32_t)cycles});
    trip->visits++;
    trip->is_clocked = true;
    trip->last_visit = now;
}

// Follows the range that `entry` leads into and `exit` ends.
static void follow_range(struct pmu_trip_tracker *tracker, pmu_id entry, pmu_id exit,
                         struct clock now)
{
    const struct known_edge *way_in = &tracker->edges.at[entry];
    struct region *region = &tracker->regions.at[way_in->to_region];
    uint64_t start = way_in->to, end = tracker->edges.at[exit].from;
    if (!region->last_edge)
        pmu_vec_push(&tracker->active, way_in->to_region);
    region->lowest = region->last_edge ? PMU_MIN(region->lowest, start) : start;
    region->last_edge = exit;

    struct trip *trip = NULL;
    while ((trip = innermost_trip(region)) && trip->head.offset >= start + way_in->goes_back)
        end_innermost_trip(tracker, region, 0);

    size_t at = find_head(region, start);
    if (trip && trip->head.offset == start) {
        go_round(tracker, trip, entry, now);
        at++;
    }
    for (; at < region->heads.count && region->heads.at[at].offset <= end; at++) {
        struct head head = region->heads.at[at];
        bool is_begun = region->lowest < head.offset || !way_in->goes_back;
        pmu_vec_push(&region->trips, (struct trip){head, 1, is_begun, head.offset == start, now});
    }
}

void pmu_track_trips(struct pmu_trip_tracker *tracker, const struct pmu_run *run,
                     struct pmu_stack chain)
{
    pmu_vec_extend_to(&tracker->edges, run->catalog.edges.count);
    for (size_t i = 0; i < chain.depth; i++)
        if (!tracker->edges.at[chain.edges[i]].to_region)
            meet_edge(tracker, run, chain.edges[i]);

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
