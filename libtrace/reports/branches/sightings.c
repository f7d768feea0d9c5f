#include "libtrace/reports/branches/sightings.h"

// The location that a finding was seen at, or none if it is not about this flow's loops.
static pmu_id place_of(const struct pmu_flow *flow, size_t position)
{
    const struct pmu_finding *finding = &flow->profile->findings.at[position];
    bool is_wanted = (finding->kind == PMU_TALLY_ITERATION || finding->kind == PMU_TALLY_TRIP) &&
                     flow->profile->sources.at[finding->source].variant == flow->variant;
    return is_wanted ? flow->transfers.at[finding->fact.edge].to : 0;
}

// A counting sort.
void pmu_sightings_init(struct pmu_sightings *sightings, const struct pmu_flow *flow)
{
    *sightings = (struct pmu_sightings){0};
    pmu_u32_vec *first = &sightings->first;
    pmu_vec_extend_to(first, flow->run->catalog.locations.count + 1);
    for (size_t i = flow->findings.first; i < flow->findings.end; i++)
        first->at[place_of(flow, i)] += place_of(flow, i) != 0;
    for (size_t location = 1; location < first->count; location++)
        first->at[location] += first->at[location - 1];
    pmu_vec_extend_to(&sightings->findings, first->at[first->count - 1]);
    for (size_t i = flow->findings.first; i < flow->findings.end; i++)
        if (place_of(flow, i))
            sightings->findings.at[--first->at[place_of(flow, i)]] = (uint32_t)i;
}

void pmu_sightings_deinit(struct pmu_sightings *sightings)
{
    pmu_vec_deinit(&sightings->findings);
    pmu_vec_deinit(&sightings->first);
}

static struct pmu_finding_span seen_from(const struct pmu_sightings *sightings,
                                         struct pmu_lookout lookout)
{
    const struct pmu_flow_cfg *routine = lookout.routine;
    struct pmu_location place = {pmu_node_offset(routine, lookout.node), routine->module};
    pmu_id id = pmu_set_find(&routine->flow->atlas->run->catalog.locations, &place);
    if (id == PMU_NOT_FOUND)
        return (struct pmu_finding_span){0};
    return (struct pmu_finding_span){sightings->first.at[id], sightings->first.at[id + 1]};
}

bool pmu_sightings_exist(const struct pmu_sightings *sightings, struct pmu_lookout lookout)
{
    struct pmu_finding_span span = seen_from(sightings, lookout);
    return span.first < span.end;
}

static bool is_entry(struct pmu_lookout lookout, pmu_way way)
{
    uint64_t source = pmu_node_offset(lookout.routine, lookout.node) + (uint64_t)(int64_t)way;
    return way != PMU_NO_WAY && lookout.node == lookout.head &&
           !pmu_loop_repeats_from(lookout.routine, lookout.head, source);
}

// ---- Iterations ----

static pmu_way way_of_edge(struct pmu_lookout lookout, pmu_id edge)
{
    const struct pmu_flow *flow = lookout.routine->flow;
    uint64_t from = flow->run->catalog.locations.at[flow->transfers.at[edge].from].offset;
    return edge ? (pmu_way)(from - pmu_node_offset(lookout.routine, lookout.node)) : PMU_WAY_ON;
}

static int compare_bins(const void *left, const void *right)
{
    return PMU_COMPARE(((const struct pmu_bin *)left)->value,
                       ((const struct pmu_bin *)right)->value);
}

// The clock is read at taken branches, and so is early for a head that is reached by falling
// through. An iteration that starts and ends alike is still one whole round. The others are too
// short or too long, and only a pair of them makes two rounds.
void pmu_time_iterations(const struct pmu_sightings *sightings, struct pmu_lookout lookout,
                         struct pmu_loop *loop)
{
    const struct pmu_branch_profile *profile = lookout.routine->flow->profile;
    PMU_AUTO_VEC(struct pmu_bin) whole = {0};
    struct total {
        double cycles, count;
    } exact = {0}, too_short = {0}, too_long = {0};
    struct pmu_finding_span span = seen_from(sightings, lookout);
    for (size_t i = span.first; i < span.end; i++) {
        uint32_t position = sightings->findings.at[i];
        const struct pmu_finding *finding = &profile->findings.at[position];
        uint32_t value = finding->fact.value, cycles = value & PMU_ITERATION_CYCLES_MASK;
        if (finding->kind != PMU_TALLY_ITERATION ||
            is_entry(lookout, way_of_edge(lookout, finding->fact.other)) ||
            (value & PMU_ITERATION_STARTS_EARLY && is_entry(lookout, PMU_WAY_ON)))
            continue;
        struct pmu_bin bin = {cycles, profile->counts.at[position]};
        bool starts_early = value & PMU_ITERATION_STARTS_EARLY;
        bool ends_early = value & PMU_ITERATION_ENDS_EARLY;
        struct total *total = starts_early == ends_early ? &exact
                              : ends_early               ? &too_short
                                                         : &too_long;
        total->cycles += (double)bin.value * (double)bin.count;
        total->count += (double)bin.count;
        if (total == &exact)
            pmu_vec_push(&whole, bin);
    }
    pmu_vec_sort(&whole, compare_bins);
    PMU_AUTO_HISTOGRAM histogram = {0};
    pmu_each (bin, &whole)
        pmu_histogram_add(&histogram, bin->value, bin->count);
    loop->cycles_p50 = histogram.total ? pmu_histogram_quantile(&histogram, 50) : 0;
    double pairs = fmin(too_short.count, too_long.count);
    if (pairs > 0) {
        exact.cycles +=
            pairs * (too_short.cycles / too_short.count + too_long.cycles / too_long.count);
        exact.count += 2 * pairs;
    }
    loop->cycles_mean = exact.count > 0 ? exact.cycles / exact.count : NAN;
}

// ---- Trips ----

// Trips whose start was seen.
struct trips {
    uint32_t visits;
    bool has_ended;
    uint64_t count;
};

struct survey {
    struct pmu_lookout lookout;
    pmu_way an_entry; // any that was seen
    bool has_several_entries;
    uint64_t visits, entries; // that the tracker saw
    bool is_in_doubt;
    uint32_t longest; // the most visits seen in one trip
    PMU_VEC(struct trips) trips;
};

// Of the stays that start at a visit, just one runs up to the same way or to the end.
static void count_visits(struct survey *survey, const struct pmu_stay *stay, uint64_t count)
{
    if (stay->first == PMU_NO_WAY || (stay->next != stay->first && stay->next != PMU_NO_WAY))
        return;
    survey->visits += count;
    if (!is_entry(survey->lookout, stay->first))
        return;
    survey->entries += count;
    survey->has_several_entries |=
        survey->an_entry != PMU_NO_WAY && survey->an_entry != stay->first;
    survey->an_entry = stay->first;
}

static bool has_left(struct pmu_lookout lookout, pmu_id last_edge)
{
    const struct pmu_flow *flow = lookout.routine->flow;
    pmu_id edge = flow->true_edge.at[last_edge];
    return flow->transfers.at[edge].taken.count &&
           !pmu_loop_outlasts(lookout.routine, lookout.head, edge);
}

static void judge_stay(struct survey *survey, const struct pmu_stay *stay, pmu_id last_edge,
                       uint64_t count)
{
    struct pmu_lookout lookout = survey->lookout;
    bool is_begun = is_entry(lookout, stay->first);
    for (size_t i = 0; i < PMU_STAY_OTHERS; i++)
        if (is_entry(lookout, stay->others[i]))
            return;
    // One of the ways that the stay had no room for may be an entry.
    if (stay->has_more &&
        (is_begun ? survey->has_several_entries : survey->an_entry != PMU_NO_WAY)) {
        survey->is_in_doubt |= is_begun;
        return;
    }
    survey->longest = PMU_MAX(survey->longest, stay->visits);
    if (is_begun && stay->next == PMU_NO_WAY)
        pmu_vec_push(&survey->trips,
                     (struct trips){stay->visits, has_left(lookout, last_edge), count});
    else if (is_begun && is_entry(lookout, stay->next))
        pmu_vec_push(&survey->trips, (struct trips){stay->visits, true, count});
}

// In each run, the tracker knows of no head until its loop has gone round. So the entries that it
// missed began trips of one visit.
static void add_missed_trips(struct survey *survey, double entries)
{
    const struct pmu_flow_cfg *routine = survey->lookout.routine;
    uint64_t visits = pmu_flow_executed(routine->flow, routine->module,
                                        pmu_node_offset(routine, survey->lookout.node));
    double missed =
        fmin(entries - (double)survey->entries, (double)visits - (double)survey->visits);
    if (survey->entries && missed > PMU_TRIP_DEVIATIONS * sqrt(entries))
        pmu_vec_push(&survey->trips, (struct trips){1, true, (uint64_t)missed});
}

static int compare_trips(const void *left, const void *right)
{
    return PMU_COMPARE(((const struct trips *)left)->visits, ((const struct trips *)right)->visits);
}

// Short trips fit in a stack more often than long ones, so the mean of the whole trips would be
// too low. This is the Kaplan-Meier estimate, which also learns from trips whose end is cut off.
static void estimate_mean(struct survey *survey, struct pmu_loop *loop)
{
    pmu_vec_sort(&survey->trips, compare_trips);
    const struct trips *at = survey->trips.at;
    size_t count = survey->trips.count;
    uint64_t longer = 0, ended = 0;
    for (size_t i = 0; i < count; i++)
        longer += at[i].count;
    uint32_t reached = 0;
    double mean = 0, surviving = 1;
    for (size_t i = 0; i < count && surviving > 0; i++) {
        ended += at[i].has_ended ? at[i].count : 0;
        longer -= at[i].count;
        mean += surviving * (at[i].visits - reached);
        reached = at[i].visits;
        if (ended && (i + 1 == count || at[i + 1].visits != reached)) {
            surviving *= (double)longer / (double)(longer + ended);
            loop->trips_seen += ended;
            ended = 0;
        }
    }
    loop->is_lower_bound = surviving > 0 || survey->longest > reached;
    loop->trip_mean = loop->trips_seen ? mean : survey->longest;
}

void pmu_measure_trips(const struct pmu_sightings *sightings, struct pmu_lookout lookout,
                       struct pmu_loop *loop)
{
    const struct pmu_branch_profile *profile = lookout.routine->flow->profile;
    struct pmu_finding_span span = seen_from(sightings, lookout);
    struct survey survey = {lookout, PMU_NO_WAY};
    for (size_t i = span.first; i < span.end; i++) {
        uint32_t position = sightings->findings.at[i];
        const struct pmu_finding *finding = &profile->findings.at[position];
        if (finding->kind == PMU_TALLY_TRIP)
            count_visits(&survey, &profile->stays.at[finding->fact.value],
                         profile->counts.at[position]);
    }
    for (size_t i = span.first; i < span.end; i++) {
        uint32_t position = sightings->findings.at[i];
        const struct pmu_finding *finding = &profile->findings.at[position];
        if (finding->kind == PMU_TALLY_TRIP)
            judge_stay(&survey, &profile->stays.at[finding->fact.value], finding->fact.other,
                       profile->counts.at[position]);
    }
    add_missed_trips(&survey, loop->entries);
    if (survey.longest && !survey.is_in_doubt)
        estimate_mean(&survey, loop);
    pmu_vec_deinit(&survey.trips);
}
