#include "libtrace/model/ranges.h"

#include <stdbool.h>

#include "libtrace/base/search.h"

void pmu_ranges_deinit(struct pmu_ranges *ranges)
{
    pmu_vec_deinit(&ranges->ranges);
    pmu_vec_deinit(&ranges->stretch_ends);
}

void pmu_ranges_add(struct pmu_ranges *ranges, uint32_t module, uint64_t start, uint64_t size,
                    uint32_t value)
{
    if (size == 0)
        return;
    uint64_t last = start + PMU_MIN(size - 1, UINT64_MAX - start);
    pmu_vec_push(&ranges->ranges, (struct pmu_range){start, last, last, module, value});
}

static int compare_ranges(const void *left, const void *right)
{
    const struct pmu_range *a = left, *b = right;
    if (a->module != b->module)
        return PMU_COMPARE(a->module, b->module);
    return a->start != b->start ? PMU_COMPARE(a->start, b->start) : PMU_COMPARE(a->value, b->value);
}

static bool is_sorted(const struct pmu_range *at, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (compare_ranges(&at[i - 1], &at[i]) > 0)
            return false;
    return true;
}

static size_t stretch_start(const struct pmu_ranges *ranges, size_t stretch)
{
    return stretch ? ranges->stretch_ends.at[stretch - 1] : 0;
}

// Sorts the ranges added since the last look-up, together with any stretches as short as they.
static void sort_new_ranges(struct pmu_ranges *ranges)
{
    size_t *stretches = &ranges->stretch_ends.count;
    size_t start = stretch_start(ranges, *stretches), end = ranges->ranges.count;
    if (start == end)
        return;
    while (*stretches && start - stretch_start(ranges, *stretches - 1) <= 2 * (end - start))
        start = stretch_start(ranges, --*stretches);
    struct pmu_range *at = ranges->ranges.at;
    if (!is_sorted(at + start, end - start))
        qsort(at + start, end - start, sizeof(*at), compare_ranges);
    for (size_t i = start; i < end; i++) {
        bool continues = i > start && at[i - 1].module == at[i].module;
        at[i].reach = continues ? PMU_MAX(at[i].last, at[i - 1].reach) : at[i].last;
    }
    pmu_vec_push(&ranges->stretch_ends, end);
}

static bool starts_after(const struct pmu_range *range, uint32_t module, uint64_t offset)
{
    return range->module != module ? range->module > module : range->start > offset;
}

static const struct pmu_range *find_in(const struct pmu_range *at, size_t count, uint32_t module,
                                       uint64_t offset, size_t *hint)
{
    size_t low = PMU_MIN(*hint, count);
    low += low < count && !starts_after(&at[low], module, offset);
    if ((low && starts_after(&at[low - 1], module, offset)) ||
        (low < count && !starts_after(&at[low], module, offset)))
        low = PMU_FIRST_WHERE(i, count, starts_after(&at[i], module, offset));
    *hint = low;
    while (low-- && at[low].module == module && at[low].reach >= offset)
        if (at[low].last >= offset)
            return &at[low];
    return NULL;
}

uint32_t pmu_ranges_find(struct pmu_ranges *ranges, uint32_t module, uint64_t offset)
{
    sort_new_ranges(ranges);
    const struct pmu_range *best = NULL;
    for (size_t i = 0; i < ranges->stretch_ends.count; i++) {
        size_t start = stretch_start(ranges, i);
        const struct pmu_range *found =
            find_in(ranges->ranges.at + start, ranges->stretch_ends.at[i] - start, module, offset,
                    &ranges->hint);
        if (found && (!best || compare_ranges(found, best) > 0))
            best = found;
    }
    return best ? best->value : 0;
}
