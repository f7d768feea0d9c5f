#include "libtrace/reports/metrics/attendance.h"

struct stay {
    bool is_present;
    double nanoseconds; // of all the member's runs together; NaN if that is unknown
};

static struct stay stay_of(const struct pmu_set_member *member, const struct pmu_run_in_row *run)
{
    if (!run->set->slice_ns)
        return (struct stay){true, member->is_timed ? (double)member->elapsed_ns : NAN};
    if (isnan(run->time))
        return (struct stay){run->count > 0, NAN};
    double start = round(run->time * 1e9), end = start + (double)run->set->slice_ns;
    double length = fmin(end, (double)member->end_ns) - fmax(start, (double)member->start_ns);
    bool is_known = member->is_timed || end < (double)member->end_ns;
    return (struct stay){length > 0, length > 0 && is_known ? length * member->runs : NAN};
}

static bool has_term(const struct pmu_set_member *member, struct stay stay,
                     const struct pmu_demand *demand, size_t term)
{
    if (term == demand->time_term)
        return !isnan(stay.nanoseconds);
    pmu_each (series, &demand->formula->terms.at[term].available)
        for (size_t i = 0; i < member->lack_count; i++)
            if (member->lacks[i] == *series)
                return false;
    return true;
}

static bool has_terms(const struct pmu_set_member *member, struct stay stay,
                      const struct pmu_demand *demand, size_t term)
{
    if (term != PMU_ALL_TERMS)
        return has_term(member, stay, demand, term);
    for (size_t i = 0; i < demand->formula->terms.count; i++)
        if (!has_term(member, stay, demand, i))
            return false;
    return true;
}

// With `takes_all`, the absent members count too, for a time that is unknown.
static struct pmu_attendance count_members(const struct pmu_run_in_row *run,
                                           const struct pmu_demand *demand, size_t term,
                                           bool takes_all)
{
    struct pmu_attendance attendance = {0};
    double nanoseconds = 0;
    for (size_t i = 0; i < run->set->member_count; i++) {
        const struct pmu_set_member *member = &run->set->members[i];
        struct stay stay = stay_of(member, run);
        if (!stay.is_present && !takes_all)
            continue;
        attendance.present += member->runs;
        if (has_terms(member, stay, demand, term)) {
            attendance.runs += member->runs;
            nanoseconds += stay.nanoseconds;
        }
    }
    bool is_whole_run = run->set->member_count == 1 && !run->set->slice_ns && nanoseconds > 0;
    attendance.seconds = is_whole_run ? run->set->members->seconds : nanoseconds / 1e9;
    return attendance;
}

struct pmu_attendance pmu_attendance_of(const struct pmu_run_in_row *run,
                                        const struct pmu_demand *demand, size_t term)
{
    struct pmu_attendance attendance = count_members(run, demand, term, false);
    // A sample may lie beyond the time that its run is said to have taken.
    return attendance.present == 0 && run->count ? count_members(run, demand, term, true)
                                                 : attendance;
}
