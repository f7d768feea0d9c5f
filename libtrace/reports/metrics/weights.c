#include "libtrace/reports/metrics/weights.h"

// Whether a member's runs were running in the row's slice of time, and for how long.
struct presence {
    bool is_present;
    double nanoseconds; // of all the member's runs together; NaN if that is unknown
};

static struct presence presence_of(const struct pmu_set_member *member,
                                   const struct pmu_run_in_row *run)
{
    if (!run->set->slice_ns)
        return (struct presence){true, member->is_timed ? (double)member->elapsed_ns : NAN};
    if (isnan(run->time))
        return (struct presence){run->amounts.count > 0, NAN};
    double start = round(run->time * 1e9), end = start + (double)run->set->slice_ns;
    double length = fmin(end, (double)member->end_ns) - fmax(start, (double)member->start_ns);
    bool is_known = member->is_timed || end < (double)member->end_ns;
    return (struct presence){length > 0, length > 0 && is_known ? length * member->runs : NAN};
}

static bool has_term(const struct pmu_set_member *member, struct presence presence,
                     const struct pmu_formula_needs *needs, size_t term)
{
    if (term == needs->time_term)
        return !isnan(presence.nanoseconds);
    pmu_each (series, &needs->formula->terms.at[term].available)
        for (size_t i = 0; i < member->lack_count; i++)
            if (member->lacks[i] == *series)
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
    for (size_t i = 0; i < run->set->member_count; i++) {
        const struct pmu_set_member *member = &run->set->members[i];
        struct presence presence = presence_of(member, run);
        if (!presence.is_present && !takes_all)
            continue;
        weight.present += member->runs;
        if (has_terms(member, presence, needs, term)) {
            weight.runs += member->runs;
            nanoseconds += presence.nanoseconds;
        }
    }
    bool is_whole_run = run->set->member_count == 1 && !run->set->slice_ns && nanoseconds > 0;
    weight.seconds = is_whole_run ? run->set->members->seconds : nanoseconds / 1e9;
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
