#include "libtrace/reports/branches/trip_counts.h"

#include "libtrace/base/search.h"

static int compare_tallies(const void *left, const void *right)
{
    const struct pmu_loop_tally *a = left, *b = right;
    return a->kind != b->kind       ? PMU_COMPARE(a->kind, b->kind)
           : a->module != b->module ? PMU_COMPARE(a->module, b->module)
                                    : PMU_COMPARE(a->offset, b->offset);
}

void pmu_loop_tallies_init(struct pmu_loop_tallies *index, const struct pmu_flow *flow)
{
    static const enum pmu_tally_kind kinds[] = {PMU_TALLY_ITERATION, PMU_TALLY_VISITS,
                                                PMU_TALLY_LAST_BRANCH};
    *index = (struct pmu_loop_tallies){0};
    pmu_vec_reserve(index, 0);
    pmu_each (source, &flow->sources) {
        for (size_t k = 0; k < PMU_COUNT_OF(kinds); k++) {
            const struct pmu_tallies *tallies = &(*source)->of_kind[kinds[k]];
            bool is_last = kinds[k] == PMU_TALLY_LAST_BRANCH;
            pmu_each (key, &tallies->keys) {
                const struct pmu_transfer *edge = &flow->transfers.at[key->edge];
                struct pmu_location at =
                    flow->run->catalog.locations.at[is_last ? edge->from : edge->to];
                pmu_vec_push(index,
                             (struct pmu_loop_tally){
                                 at.offset, tallies->counts.at[key - tallies->keys.at], at.module,
                                 kinds[k], is_last ? key->edge : key->other, key->value});
            }
        }
    }
    pmu_vec_sort(index, compare_tallies);
}

struct slice {
    const struct pmu_loop_tally *at;
    size_t count;
};

// Those from the probe's offset through `last`.
static struct slice tallies_through(const struct pmu_loop_tallies *index,
                                    struct pmu_loop_probe probe, enum pmu_tally_kind kind,
                                    uint64_t last)
{
    struct pmu_loop_tally bound = {pmu_node_offset(probe.function, probe.node), 0,
                                   probe.function->module, kind};
    size_t first = PMU_FIRST_WHERE(i, index->count, compare_tallies(&index->at[i], &bound) >= 0);
    bound.offset = PMU_MAX(bound.offset, last);
    size_t end = PMU_FIRST_WHERE(i, index->count, compare_tallies(&index->at[i], &bound) > 0);
    return (struct slice){index->at + first, end - first};
}

static struct slice tallies_of(const struct pmu_loop_tallies *index, struct pmu_loop_probe probe,
                               enum pmu_tally_kind kind)
{
    return tallies_through(index, probe, kind, 0);
}

bool pmu_probe_was_visited(const struct pmu_loop_tallies *index, struct pmu_loop_probe probe)
{
    return tallies_of(index, probe, PMU_TALLY_VISITS).count;
}

static bool enters_loop(struct pmu_loop_probe probe, pmu_entry_offset entry)
{
    uint64_t source = pmu_node_offset(probe.function, probe.node) + (uint64_t)(int64_t)entry;
    return entry != PMU_NO_ENTRY && probe.node == probe.head &&
           !pmu_loop_repeats_from(probe.function, probe.head, source);
}

// ---- Iterations ----

static pmu_entry_offset entry_of_edge(struct pmu_loop_probe probe, pmu_id edge)
{
    const struct pmu_flow *flow = probe.function->flow;
    uint64_t from = flow->run->catalog.locations.at[flow->transfers.at[edge].from].offset;
    return edge ? (pmu_entry_offset)(from - pmu_node_offset(probe.function, probe.node))
                : PMU_FELL_THROUGH;
}

static int compare_bins(const void *left, const void *right)
{
    return PMU_COMPARE(((const struct pmu_bin *)left)->value,
                       ((const struct pmu_bin *)right)->value);
}

// The clock is read at taken branches, and so is early for a head that is reached by falling
// through. An iteration that starts and ends alike is still one whole round. The others are too
// short or too long, and only a pair of them makes two rounds.
void pmu_time_iterations(const struct pmu_loop_tallies *index, struct pmu_loop_probe probe,
                         uint32_t flags, struct pmu_loop *loop)
{
    PMU_AUTO_VEC(struct pmu_bin) whole = {0};
    struct total {
        double cycles, count;
    } exact = {0}, too_short = {0}, too_long = {0};
    struct slice iterations = tallies_of(index, probe, PMU_TALLY_ITERATION);
    pmu_each (tally, &iterations) {
        uint32_t value = tally->value;
        if (flags & ~value || enters_loop(probe, entry_of_edge(probe, tally->edge)) ||
            (value & PMU_ITERATION_STARTS_EARLY && enters_loop(probe, PMU_FELL_THROUGH)))
            continue;
        struct pmu_bin bin = {value & PMU_ITERATION_CYCLES_MASK, tally->count};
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

struct seen_trips {
    struct pmu_loop_probe probe;
    pmu_entry_offset an_entry; // any that was seen
    bool has_several_entries;
    uint64_t visits, falls_in; // that the tracker saw
    uint64_t cut_off;          // of the stacks that is_cut_off() holds for, those with visits
    bool is_in_doubt;
    uint32_t longest; // the most visits seen in one trip
    PMU_VEC(struct trips) trips;
};

// Several sequences start at each visit. Just one of them runs up to the next visit by the same
// jump, or to the end of the stack.
static void count_visits(struct seen_trips *seen, const struct pmu_visit_sequence *sequence,
                         uint64_t count)
{
    if (sequence->first == PMU_NO_ENTRY ||
        (sequence->next != sequence->first && sequence->next != PMU_NO_ENTRY))
        return;
    seen->visits += count;
    if (!enters_loop(seen->probe, sequence->first))
        return;
    seen->falls_in += sequence->first == PMU_FELL_THROUGH ? count : 0;
    seen->has_several_entries |=
        seen->an_entry != PMU_NO_ENTRY && seen->an_entry != sequence->first;
    seen->an_entry = sequence->first;
}

static bool has_left(struct pmu_loop_probe probe, pmu_id last_edge)
{
    const struct pmu_flow *flow = probe.function->flow;
    pmu_id edge = flow->true_edge.at[last_edge];
    return flow->transfers.at[edge].taken.count &&
           !pmu_loop_outlasts(probe.function, probe.head, edge);
}

// Whether a stack that had been below the head, and ends with this edge, cuts a trip off.
static bool is_cut_off(struct pmu_loop_probe probe, pmu_id last_edge)
{
    const struct pmu_flow *flow = probe.function->flow;
    uint64_t offset = flow->run->catalog.locations.at[flow->transfers.at[last_edge].from].offset;
    const struct pmu_loop_forest *loops = &probe.function->loops;
    return offset >= pmu_node_offset(probe.function, probe.head) &&
           pmu_loop_holds(loops, pmu_loop_of(loops, probe.head),
                          pmu_cfg_node_at(&probe.function->cfg, offset)) &&
           !has_left(probe, last_edge);
}

static void add_trips(struct seen_trips *seen, const struct pmu_visit_sequence *sequence,
                      pmu_id last_edge, uint64_t count)
{
    struct pmu_loop_probe probe = seen->probe;
    bool is_begun = enters_loop(probe, sequence->first);
    for (size_t i = 0; i < PMU_LISTED_ENTRIES; i++)
        if (enters_loop(probe, sequence->others[i]))
            return;
    // One of the jumps that the sequence had no room for may enter the loop.
    if (sequence->has_more &&
        (is_begun ? seen->has_several_entries : seen->an_entry != PMU_NO_ENTRY)) {
        seen->is_in_doubt |= is_begun;
        return;
    }
    seen->longest = PMU_MAX(seen->longest, sequence->visits);
    if (is_begun && sequence->next == PMU_NO_ENTRY)
        pmu_vec_push(&seen->trips,
                     (struct trips){sequence->visits, has_left(probe, last_edge), count});
    else if (is_begun && enters_loop(probe, sequence->next))
        pmu_vec_push(&seen->trips, (struct trips){sequence->visits, true, count});
}

static uint64_t count_cut_off(const struct pmu_loop_tallies *index, struct pmu_loop_probe probe)
{
    struct slice last = tallies_through(index, probe, PMU_TALLY_LAST_BRANCH, UINT64_MAX);
    uint64_t head = pmu_node_offset(probe.function, probe.node), count = 0;
    pmu_each (tally, &last) {
        if (pmu_cfg_node_at(&probe.function->cfg, tally->offset) == PMU_NOT_FOUND)
            break;
        if (tally->offset - tally->value < head && is_cut_off(probe, tally->edge))
            count += tally->count;
    }
    return count;
}

// A head is no probe in a stack that has no jump to it. Each time such a stack falls into the loop,
// the trip has one visit, unless the stack ends before the trip does.
static void add_single_visits(struct seen_trips *seen, const struct pmu_loop_tallies *index,
                              double falls_in)
{
    struct pmu_loop_probe probe = seen->probe;
    uint64_t visits = pmu_flow_executed(probe.function->flow, probe.function->module,
                                        pmu_node_offset(probe.function, probe.node));
    double missed = fmin(falls_in - (double)seen->falls_in, (double)visits - (double)seen->visits);
    // Format 1.0 has no last branches, and misses only the trips before a loop's first repeat.
    double noise = index->count && index->at[index->count - 1].kind == PMU_TALLY_LAST_BRANCH
                       ? 0
                       : PMU_TRIP_DEVIATIONS * sqrt(falls_in);
    if (!enters_loop(probe, PMU_FELL_THROUGH) || missed <= noise)
        return;
    missed -= fmax((double)count_cut_off(index, probe) - (double)seen->cut_off, 0);
    if (missed >= 1)
        pmu_vec_push(&seen->trips, (struct trips){1, true, (uint64_t)missed});
}

static int compare_trips(const void *left, const void *right)
{
    return PMU_COMPARE(((const struct trips *)left)->visits, ((const struct trips *)right)->visits);
}

// Short trips fit in a stack more often than long ones, so the mean of the whole trips would be
// too low. This is the Kaplan-Meier estimate, which also learns from trips whose end is cut off.
static void estimate_mean(struct seen_trips *seen, struct pmu_loop *loop)
{
    pmu_vec_sort(&seen->trips, compare_trips);
    const struct trips *at = seen->trips.at;
    size_t count = seen->trips.count;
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
    loop->is_lower_bound = surviving > 0 || seen->longest > reached;
    loop->trip_mean = loop->trips_seen ? mean : seen->longest;
}

void pmu_measure_trips(const struct pmu_loop_tallies *index, struct pmu_loop_probe probe,
                       double falls_in, struct pmu_loop *loop)
{
    const struct pmu_visit_sequence *sequences = probe.function->flow->sequences;
    struct slice visits = tallies_of(index, probe, PMU_TALLY_VISITS);
    struct seen_trips seen = {probe, PMU_NO_ENTRY};
    pmu_each (tally, &visits) {
        count_visits(&seen, &sequences[tally->value], tally->count);
        if (sequences[tally->value].was_below && is_cut_off(probe, tally->edge))
            seen.cut_off += tally->count;
    }
    pmu_each (tally, &visits)
        add_trips(&seen, &sequences[tally->value], tally->edge, tally->count);
    add_single_visits(&seen, index, falls_in);
    if (seen.longest && !seen.is_in_doubt)
        estimate_mean(&seen, loop);
    pmu_vec_deinit(&seen.trips);
}
