#include "libtrace/reports/compilers/code_layout.h"

static int compare_paths(const void *left, const void *right)
{
    const struct pmu_path_count *a = left, *b = right;
    if (a->kind != b->kind)
        return PMU_COMPARE(a->kind, b->kind);
    return a->from != b->from ? PMU_COMPARE(a->from, b->from) : PMU_COMPARE(a->to, b->to);
}

static void add_path(pmu_path_counts *paths, struct pmu_path_count path)
{
    if (path.count && (path.from != PMU_OUTSIDE_BUILD || path.to != PMU_OUTSIDE_BUILD))
        pmu_vec_push(paths, path);
}

// Entering the kernel and coming back from it are no branches of the program.
static void add_branch(pmu_path_counts *paths, const struct pmu_build *build,
                       const struct pmu_transfer *transfer)
{
    if (pmu_location_is_privileged(build->run, transfer->from) ==
        pmu_location_is_privileged(build->run, transfer->to))
        add_path(paths,
                 (struct pmu_path_count){PMU_PATH_BRANCH, pmu_build_address(build, transfer->from),
                                         pmu_build_address(build, transfer->to),
                                         transfer->taken.count, transfer->taken.mispredicts});
}

// BOLT would report a range in a stub as a mismatch between the profile and the program.
static void add_range(pmu_path_counts *paths, const struct pmu_build *build,
                      const struct pmu_flow_range *range)
{
    uint64_t start = pmu_build_address(build, range->start);
    uint64_t end = pmu_build_address(build, range->end);
    if (pmu_build_is_stub(build, range->start))
        return;
    add_path(paths, (struct pmu_path_count){PMU_PATH_RANGE, start, end,
                                            range->taken.count - range->resumed});
    add_path(paths, (struct pmu_path_count){PMU_PATH_RESUMED_RANGE, start, end, range->resumed});
}

void pmu_count_paths(const struct pmu_build *build, pmu_path_counts *paths)
{
    pmu_each (transfer, &build->flow.transfers)
        add_branch(paths, build, transfer);
    pmu_each (range, &build->flow.ranges)
        add_range(paths, build, range);
    pmu_vec_sort(paths, compare_paths);
    size_t kept = 0;
    pmu_each (path, paths) {
        if (kept && compare_paths(path, &paths->at[kept - 1]) == 0) {
            paths->at[kept - 1].count += path->count;
            paths->at[kept - 1].mispredicts += path->mispredicts;
        } else {
            paths->at[kept++] = *path;
        }
    }
    paths->count = kept;
}

static int compare_functions(const void *left, const void *right)
{
    const struct pmu_function_count *a = left, *b = right;
    if (a->count != b->count)
        return PMU_COMPARE(b->count, a->count);
    int order = strcmp(a->function.at, b->function.at);
    return order ? order : strcmp(a->callee.at, b->callee.at);
}

// The keys of `counts` are pairs of a function and a callee.
static void list_functions(const struct pmu_build *build, const struct pmu_map *counts,
                           pmu_function_counts *list)
{
    const struct pmu_span *strings = build->run->catalog.strings.at;
    for (size_t i = 0; i < counts->values.count; i++) {
        pmu_id function = (pmu_id)(counts->keys.at[i] >> 32), callee = (pmu_id)counts->keys.at[i];
        if (function && counts->values.at[i])
            pmu_vec_push(list, (struct pmu_function_count){strings[function], strings[callee],
                                                           counts->values.at[i]});
    }
    pmu_vec_sort(list, compare_functions);
}

static pmu_id function_of(struct pmu_build *build, pmu_id location)
{
    return pmu_build_function_at(build, pmu_build_address(build, location));
}

void pmu_count_functions(struct pmu_build *build, pmu_function_counts *functions)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map counts = {0};
    pmu_each (transfer, &build->flow.transfers) {
        uint64_t count = transfer->taken.count;
        *pmu_map_slot(&counts, pmu_pair(function_of(build, transfer->from), 0)) += count;
        *pmu_map_slot(&counts, pmu_pair(function_of(build, transfer->to), 0)) += count;
    }
    list_functions(build, &counts, functions);
}

void pmu_count_calls(struct pmu_build *build, pmu_function_counts *calls)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map counts = {0};
    pmu_each (transfer, &build->flow.transfers) {
        pmu_id caller = function_of(build, transfer->from);
        pmu_id callee =
            pmu_build_function_starting_at(build, pmu_build_address(build, transfer->to));
        if (callee && callee != caller)
            *pmu_map_slot(&counts, pmu_pair(caller, callee)) += transfer->taken.count;
    }
    list_functions(build, &counts, calls);
}
