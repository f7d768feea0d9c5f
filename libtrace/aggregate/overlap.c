#include "libtrace/aggregate/overlap.h"

struct search {
    const struct pmu_strings *strings;
    struct pmu_count_sums *sums;
    const uint32_t *row_of_site;
    struct pmu_buffer name;
};

// Whether the site's sum also takes in a count of the same event at this place. `root` is what is
// written before the cgroup.
static bool is_added_to(struct search *search, size_t site, struct pmu_count_place place,
                        const char *root)
{
    bool has_both = place.hardware.size && (place.tasks.size || *root);
    search->name.count = 0;
    pmu_putf(&search->name, "%.*s%s%s%.*s", PMU_SPAN_ARGS(place.hardware), has_both ? " " : "",
             root, PMU_SPAN_ARGS(place.tasks));
    struct pmu_count_site other = search->sums->sites.at[site];
    other.place =
        search->name.count ? pmu_strings_find(search->strings, pmu_buffer_span(&search->name)) : 0;
    uint32_t position = pmu_set_find(&search->sums->sites, &other);
    return position != PMU_NOT_FOUND && position != site && search->sums->sums.at[position].parts &&
           search->row_of_site[position] == search->row_of_site[site];
}

// Tries each cgroup up to the root, with and without a leading slash, and last no cgroup at all.
static bool is_added_to_container(struct search *search, size_t site, struct pmu_count_place place)
{
    pmu_span_take(&place.tasks, "/");
    while (!is_added_to(search, site, place, "/") && !is_added_to(search, site, place, "")) {
        if (!place.tasks.size)
            return false;
        const char *slash = memrchr(place.tasks.at, '/', place.tasks.size);
        place.tasks.size = slash ? (size_t)(slash - place.tasks.at) : 0;
    }
    return true;
}

bool pmu_is_counted_elsewhere(struct pmu_count_sums *sums, const struct pmu_run *run,
                              const uint32_t *row_of_site, size_t site)
{
    struct search search = {&run->catalog.strings, sums, row_of_site};
    struct pmu_count_place place = pmu_place_of_count(run, sums->sites.at[site].place);
    bool is_included = place.tasks.size && is_added_to_container(&search, site, place);
    pmu_buffer_deinit(&search.name);
    return is_included;
}
