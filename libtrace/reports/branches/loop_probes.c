#include "libtrace/reports/branches/loop_probes.h"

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
    static const enum pmu_tally_kind kinds[] = {PMU_TALLY_ITERATION, PMU_TALLY_VISITS};
    *index = (struct pmu_loop_tallies){0};
    pmu_vec_reserve(index, 0);
    pmu_each (source, &flow->sources) {
        for (size_t k = 0; k < PMU_COUNT_OF(kinds); k++) {
            const struct pmu_tallies *tallies = &(*source)->of_kind[kinds[k]];
            pmu_each (key, &tallies->keys) {
                struct pmu_location at =
                    flow->run->catalog.locations.at[flow->transfers.at[key->edge].to];
                pmu_vec_push(index, (struct pmu_loop_tally){
                                        at.offset, tallies->counts.at[key - tallies->keys.at],
                                        at.module, kinds[k], key->other, key->value});
            }
        }
    }
    pmu_vec_sort(index, compare_tallies);
    uint64_t ranges = 0;
    pmu_each (range, &flow->ranges)
        ranges += range->taken.count;
    index->ranges_of_a_stack = ceil((double)ranges / fmax((double)flow->counters[PMU_STACKS], 1));
}

struct slice {
    const struct pmu_loop_tally *at;
    size_t count;
};

static struct slice tallies_of(const struct pmu_loop_tallies *index, struct pmu_loop_probe probe,
                               enum pmu_tally_kind kind)
{
    struct pmu_loop_tally bound = {pmu_node_offset(probe.function, probe.node), 0,
                                   probe.function->module, kind};
    size_t first = PMU_FIRST_WHERE(i, index->count, compare_tallies(&index->at[i], &bound) >= 0);
    size_t end = PMU_FIRST_WHERE(i, index->count, compare_tallies(&index->at[i], &bound) > 0);
    return (struct slice){index->at + first, end - first};
}

bool pmu_probe_was_visited(const struct pmu_loop_tallies *index, struct pmu_loop_probe probe)
{
    return tallies_of(index, probe, PMU_TALLY_VISITS).count ||
           tallies_of(index, probe, PMU_TALLY_ITERATION).count;
}

// Whether a visit by this jump, or for 0 by falling through, starts a trip.
static bool enters_loop(struct pmu_loop_probe probe, pmu_id jump)
{
    const struct pmu_flow *flow = probe.function->flow;
    uint64_t source = jump ? flow->run->catalog.locations.at[flow->transfers.at[jump].from].offset
                           : pmu_node_offset(probe.function, probe.node) - 1;
    return probe.node == probe.head && !pmu_loop_repeats_from(probe.function, probe.head, source);
}

// ---- Iterations ----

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
        if (flags & ~value || enters_loop(probe, tally->jump) ||
            (value & PMU_ITERATION_STARTS_EARLY && enters_loop(probe, 0)))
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
    pmu_vec_sort(&whole, pmu_compare_u64); // by value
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

// ---- Visits ----

// Sums over visits.
struct visit_sums {
    double count, alike, all; // the last two are the visits in their stacks
    double most;              // in any stack
    double paced, speed;      // those with a pace, and its reciprocal
};

static struct visit_sums sum_visits(const struct pmu_loop_tallies *index,
                                    struct pmu_loop_probe probe, bool are_entries)
{
    struct visit_sums sums = {0};
    struct slice tallies = tallies_of(index, probe, PMU_TALLY_VISITS);
    double of_pace[PMU_VISITS_MASK + 1] = {0}; // so that no sum depends on the input's order
    pmu_each (tally, &tallies) {
        if (are_entries && !enters_loop(probe, tally->jump))
            continue;
        uint32_t alike = tally->value & PMU_VISITS_MASK;
        uint32_t all = tally->value >> PMU_ALL_VISITS_SHIFT & PMU_VISITS_MASK;
        double count = (double)tally->count * alike;
        sums.count += count;
        sums.alike += count * alike;
        sums.all += count * all;
        sums.most = fmax(sums.most, all);
        of_pace[tally->value >> PMU_PACE_SHIFT & PMU_VISITS_MASK] += count;
    }
    for (unsigned pace = 1; pace < PMU_COUNT_OF(of_pace); pace++) {
        sums.paced += of_pace[pace];
        sums.speed +=
            of_pace[pace] > 0 ? of_pace[pace] / exp2((double)pace / PMU_PACES_IN_AN_OCTAVE) : 0;
    }
    return sums;
}

struct pmu_loop_stacks pmu_stacks_of_loop(const struct pmu_loop_tallies *index,
                                          struct pmu_loop_probe probe)
{
    struct visit_sums visits = sum_visits(index, probe, false);
    probe.node = probe.head;
    struct visit_sums entries = sum_visits(index, probe, true);
    // Format 1.0 has no such tallies.
    if (visits.all == 0)
        return (struct pmu_loop_stacks){NAN, index->ranges_of_a_stack, index->ranges_of_a_stack,
                                        NAN};
    double slowness = visits.speed / visits.paced / (entries.speed / entries.paced);
    return (struct pmu_loop_stacks){entries.alike / entries.count, visits.all / visits.count,
                                    visits.most,
                                    probe.function->flow->is_by_execution ? NAN : slowness};
}
