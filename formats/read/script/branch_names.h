// What perf script calls the type and the speculation of a branch, by their numbers.
#pragma once

enum {
    PMU_BRANCH_TYPE_EXTENDED = 15, // the type is in the bits of the new type
    PMU_BRANCH_TYPE_COUNT = PMU_BRANCH_TYPE_EXTENDED + 8,
    PMU_SPECULATION_COUNT = 4,
};

// New type N is at PMU_BRANCH_TYPE_EXTENDED + N.
extern const char *const pmu_branch_type_names[PMU_BRANCH_TYPE_COUNT];
extern const char *const pmu_speculation_names[PMU_SPECULATION_COUNT];
