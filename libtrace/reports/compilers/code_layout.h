// What BOLT and linkers need in order to lay out a build's code. Each list has an order that does
// not depend on that of the input.
#pragma once

#include "libtrace/reports/compilers/build.h"

enum pmu_path_kind {
    PMU_PATH_BRANCH,
    PMU_PATH_RANGE,
    PMU_PATH_RESUMED_RANGE, // which began with a return, or came from another module
};

// A branch or a range, by ELF address. One end of a branch may be PMU_OUTSIDE_BUILD.
struct pmu_path_count {
    enum pmu_path_kind kind;
    uint64_t from, to;
    uint64_t count, mispredicts;
};

typedef PMU_VEC(struct pmu_path_count) pmu_path_counts;

// By kind and address.
void pmu_count_paths(const struct pmu_build *build, pmu_path_counts *paths);

// Linkage names, which last as long as the build's run.
struct pmu_function_count {
    struct pmu_span function;
    struct pmu_span callee; // empty, but in a call graph
    uint64_t count;
};

typedef PMU_VEC(struct pmu_function_count) pmu_function_counts;

// The ends of branches that lie in each function, most first.
void pmu_count_functions(struct pmu_build *build, pmu_function_counts *functions);

// The calls and tail calls from each function to each other one, most first.
void pmu_count_calls(struct pmu_build *build, pmu_function_counts *calls);
