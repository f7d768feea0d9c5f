// Turns printed locations into a run's locations, and printed names into their namings.
#pragma once

#include "formats/read/script/printed.h"
#include "formats/read/script/tasks.h"

// A location as the text knows it. Two processes may print one address with different names.
struct pmu_named_location {
    uint64_t offset;
    pmu_id module, role;
    pmu_id name, scope;
};

// Set `run`, and `tasks` if there can be addresses; the rest starts as zeros.
struct pmu_script_locator {
    struct pmu_run *run;
    struct pmu_script_tasks *tasks;
    struct pmu_map module_of_dso;     // by path and kind
    struct pmu_map start_of_symbol;   // by module and name, where that is made up
    struct pmu_map names_of_location; // how many different ones it has been given
    PMU_SET(struct pmu_named_location) named;
    pmu_u32_vec location_of_named;
};

void pmu_script_locator_deinit(struct pmu_script_locator *locator);

// The location of a location in the current task. It is none for one with neither address nor name.
pmu_id pmu_script_locate(struct pmu_script_locator *locator,
                         const struct pmu_printed_location *printed, pmu_id scope,
                         enum pmu_location_role role);

// The catalog's row for a location that has an address, without adding it or its names.
struct pmu_location pmu_script_resolve(struct pmu_script_locator *locator,
                                       const struct pmu_printed_location *printed,
                                       enum pmu_location_role role);

// As pmu_script_locate(), for the frames printed for one address: the inlined ones, then their
// host.
pmu_id pmu_script_locate_frames(struct pmu_script_locator *locator,
                                const struct pmu_printed_frame *frames, size_t count,
                                enum pmu_location_role role);

bool pmu_script_is_in_kernel(const struct pmu_printed_location *printed);
