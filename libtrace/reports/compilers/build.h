// The part of a branch profile that concerns one build of one program or library, by ELF address.
#pragma once

#include "libtrace/model/ranges.h"
#include "libtrace/reports/branches/code_location.h"
#include "libtrace/reports/branches/flow.h"

// It must not be moved. A zeroed one may be freed.
struct pmu_build {
    const struct pmu_run *run;
    const char *name;
    pmu_u32_vec modules; // several, if it ran under several names, or is a kernel that was moved
    struct pmu_code_reader code;
    struct pmu_flow flow;        // of all modules
    struct pmu_ranges functions; // their linkage names, as strings of the run
};

// Whether pmu_build_init() may take a module. It serves in a pmu_module_choice.
bool pmu_may_be_build(void *selection, const struct pmu_run *run, pmu_id id);

// Takes the module that `selection` names, or else the program with the most branches.
PMU_MUST_CHECK struct pmu_error *pmu_build_init(struct pmu_build *build,
                                                struct pmu_branch_profile *profile,
                                                struct pmu_selection *selection,
                                                struct pmu_notes *notes);
void pmu_build_deinit(struct pmu_build *build);

bool pmu_build_has(const struct pmu_build *build, pmu_id module);

#define PMU_OUTSIDE_BUILD UINT64_MAX

// The ELF address of a location, or PMU_OUTSIDE_BUILD.
uint64_t pmu_build_address(const struct pmu_build *build, pmu_id location);

// Whether a location is in a stub of a PLT, which is in no function of the source.
bool pmu_build_is_stub(const struct pmu_build *build, pmu_id location);

// The linkage name of the function that holds an address, or that starts there; or none.
pmu_id pmu_build_function_at(struct pmu_build *build, uint64_t address);
pmu_id pmu_build_function_starting_at(struct pmu_build *build, uint64_t address);

// Fails if none of the code that ran is `described`, and says why; warns if much of it is not.
// `what` is what the description holds, such as "source lines", and `remedy` how to get it.
PMU_MUST_CHECK struct pmu_error *pmu_build_check_coverage(struct pmu_build *build,
                                                          struct pmu_ranges *described,
                                                          const char *what, const char *remedy,
                                                          struct pmu_notes *notes);
