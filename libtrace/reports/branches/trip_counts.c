// Sampling by time sees a branch as often as the code after it is slow. An entry is followed by the
// loop's own code, as the iterations are, so their ratio holds. An exit is followed by other code,
// and so are the last iterations before it. The ratio of exits to entries tells how much that is.
#include "libtrace/reports/branches/trip_counts.h"

static const double deviations = 1.96;

// The 95% interval of a Poisson count, by Byar's approximation.
static struct pmu_bounds bounds_of_count(double count)
{
    double above = count + 1;
    return (struct pmu_bounds){
        count > 0 ? count * pow(1 - 1 / (9 * count) - deviations / (3 * sqrt(count)), 3) : 0,
        above * pow(1 - 1 / (9 * above) + deviations / (3 * sqrt(above)), 3)};
}

// How far a count may be too high and too low, in logarithms, if it comes in crowds.
struct error {
    double down, up;
};

static struct error error_of_count(double count, double crowd)
{
    double stacks = fmax(count / crowd, 1);
    struct pmu_bounds bounds = bounds_of_count(stacks);
    return (struct error){log(stacks / bounds.lo), log(bounds.hi / stacks)};
}

// The repeats for each entry. Those that can share a stack with their exit are taken to be seen as
// often as entries are if `like_exits` is 0, and as often as exits if it is 1.
static double repeats_of_trip(struct pmu_loop_counts counts, double like_exits)
{
    double near_exit = counts.stacks.most_visits - 1;
    double excess = like_exits * (counts.exits - counts.entries);
    double if_all_are_near = counts.repeats / (counts.entries + excess);
    return if_all_are_near <= near_exit ? if_all_are_near
                                        : (counts.repeats - near_exit * excess) / counts.entries;
}

struct pmu_trips pmu_estimate_trips(struct pmu_loop_counts counts)
{
    struct pmu_trips trips = {NAN, pmu_no_bounds};
    if (!(counts.repeats > 0))
        return trips;
    struct error of_repeats = error_of_count(counts.repeats, counts.stacks.visits);
    if (!(counts.entries > 0)) {
        trips.bounds.lo =
            1 + counts.repeats * exp(-of_repeats.down) / bounds_of_count(counts.exits).hi;
        return trips;
    }
    double repeats = repeats_of_trip(counts, 0.5);
    double crowd = counts.stacks.entries;
    if (isnan(crowd))
        crowd = fmax(counts.stacks.visits / (1 + repeats), 1);
    // As the exits may be off by any factor, all of them together weigh as much as one entry.
    if (counts.exits > 0) {
        double weight = counts.exits / (counts.exits + crowd);
        repeats *= pow(counts.repeats / counts.exits / repeats,
                       weight / (weight + counts.entries / crowd));
    }
    struct error of_entries = error_of_count(counts.entries, crowd);
    double one = repeats_of_trip(counts, 0), other = repeats_of_trip(counts, 1);
    // Where short trips are mixed with long ones, their entries are followed by other code too.
    double lo = fmin(one, other) * fmin(counts.stacks.slowness, 1) *
                exp(-hypot(of_repeats.down, of_entries.up));
    double hi = fmax(one, other) * fmax(counts.stacks.slowness, 1) *
                exp(hypot(of_repeats.up, of_entries.down));
    return (struct pmu_trips){1 + repeats, {1 + fmin(lo, repeats), 1 + fmax(hi, repeats)}};
}
