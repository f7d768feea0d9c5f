#include "libtrace/reports/metrics/weights.h"

// Whether a member's runs were running in the row's slice of time, and for how long.
struct presence {
    bool is_present;
    double nanoseconds; // of all the member's runs together; NaN if that is unknown
};

static struct presence presence_of(const struct pmu_run_group *group,
                                   const struct pmu_run_in_row *run)
{
    if (!run->set->slice_ns)
        return (struct presence){true, group->is_timed ? (double)group->elapsed_ns : NAN};
    if (isnan(run->time))
        return (struct presence){run->amounts.count > 0, NAN};
    // A run that is not timed ends with the set's last slice.
    uint64_t run_end =
        group->is_timed ? group->start_ns + group->elapsed_ns / group->runs : run->set->last_end_ns;
    double start = round(run->time * 1e9), end = start + (double)run->set->slice_ns;
    double length = fmin(end, (double)run_end) - fmax(start, (double)group->start_ns);
    bool is_known = length > 0 && (group->is_timed || end < (double)run_end);
    return (struct presence){length > 0, is_known ? length * (double)group->runs : NAN};
}

static bool has_term(const struct pmu_set_member *member, struct presence presence,
                     const struct pmu_formula_needs *needs, size_t term)
{
    if (term == needs->time_term)
        return !isnan(presence.nanoseconds);
    pmu_each (series, &needs->formula->terms.at[term].available)
        pmu_each (lacked, &member->lacks)
            if (*lacked == *series)
                return false;
    return true;
}

static bool has_terms(const struct pmu_set_member *member, struct presence presence,
                      const struct pmu_formula_needs *needs, size_t term)
{
    if (term != PMU_ALL_TERMS)
        return has_term(member, presence, needs, term);
    for (size_t i = 0; i < needs->formula->terms.count; i++)
        if (!has_term(member, presence, needs, i))
            return false;
    return true;
}

// With `takes_all`, the absent members count too, for a time that is unknown.
static struct pmu_run_weight count_members(const struct pmu_run_in_row *run,
                                           const struct pmu_formula_needs *needs, size_t term,
                                           bool takes_all)
{
    struct pmu_run_weight weight = {0};
    double nanoseconds = 0;
    pmu_each (member, &run->set->members) {
        struct presence presence = presence_of(member->group, run);
        if (!presence.is_present && !takes_all)
            continue;
        weight.present += (double)member->group->runs;
        if (has_terms(member, presence, needs, term)) {
            weight.runs += (double)member->group->runs;
            nanoseconds += presence.nanoseconds;
        }
    }
    bool is_whole_run = run->set->members.count == 1 && !run->set->slice_ns && nanoseconds > 0;
    weight.seconds = is_whole_run ? run->set->seconds : nanoseconds / 1e9;
    return weight;
}

struct pmu_run_weight pmu_weigh_run_set(const struct pmu_run_in_row *run,
                                        const struct pmu_formula_needs *needs, size_t term)
{
    struct pmu_run_weight weight = count_members(run, needs, term, false);
    // A sample may lie beyond the time that its run is said to have taken.
    return weight.present == 0 && run->amounts.count ? count_members(run, needs, term, true)
                                                     : weight;
}

// The least and greatest of some lengths of time, in nanoseconds.
struct lengths {
    double least, greatest;
};

// Returns false once they differ by more than noise explains.
static bool add_length(struct lengths *lengths, double nanoseconds)
{
    static const double greatest_factor = 3, least_difference = 50e6;
    if (nanoseconds > 0)
        *lengths = (struct lengths){fmin(lengths->least, nanoseconds),
                                    fmax(lengths->greatest, nanoseconds)};
    return !(lengths->greatest > greatest_factor * lengths->least + least_difference);
}

bool pmu_runs_are_alike(const struct pmu_run_in_row *runs, size_t count)
{
    struct lengths elapsed = {NAN, NAN}, counted = {NAN, NAN};
    for (size_t i = 0; i < count; i++) {
        pmu_each (member, &runs[i].set->members) {
            const struct pmu_run_group *group = member->group;
            if (group->kind != runs[0].set->members.at[0].group->kind ||
                !add_length(&elapsed, (double)group->elapsed_ns / (double)group->runs) ||
                !add_length(&counted, group->counted_ns))
                return false;
        }
    }
    return true;
}
