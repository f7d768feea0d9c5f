#include "libtrace/aggregate/overlap.h"

// Whether the site's sum also takes in a count of the same event at this place. `root` is what is
// written before the cgroup.
static bool is_added_to(struct pmu_count_sums *sums, const struct pmu_run *run, size_t site,
                        struct pmu_count_place place, const char *root)
{
    bool has_both = place.hardware.size && (place.tasks.size || *root);
    PMU_AUTO_FREE char *name = pmu_format("%.*s%s%s%.*s", PMU_SPAN_ARGS(place.hardware),
                                          has_both ? " " : "", root, PMU_SPAN_ARGS(place.tasks));
    struct pmu_count_site other = sums->sites.at[site];
    other.place = *name ? pmu_strings_find(&run->catalog.strings, pmu_span_of(name)) : 0;
    uint32_t position = pmu_set_find(&sums->sites, &other);
    return position != PMU_NOT_FOUND && position != site && sums->sums.at[position].parts &&
           sums->sums.at[position].row == sums->sums.at[site].row;
}

// Tries each cgroup up to the root, with and without a leading slash, and last no cgroup at all.
bool pmu_is_counted_elsewhere(struct pmu_count_sums *sums, const struct pmu_run *run, size_t site)
{
    struct pmu_count_place place = pmu_place_of_count(run, sums->sites.at[site].place);
    if (!place.tasks.size)
        return false;
    pmu_span_take(&place.tasks, "/");
    while (!is_added_to(sums, run, site, place, "/") && !is_added_to(sums, run, site, place, "")) {
        if (!place.tasks.size)
            return false;
        const char *slash = memrchr(place.tasks.at, '/', place.tasks.size);
        place.tasks.size = slash ? (size_t)(slash - place.tasks.at) : 0;
    }
    return true;
}
