// Locations in the code of a merged catalog, their names, and the user's choice among them.
#pragma once

#include "libtrace/aggregate/conditions.h"
#include "libtrace/aggregate/merged_catalog.h"

// Unlike the catalog's locations, it need not be an end of a branch.
struct pmu_code_location {
    uint64_t offset;
    pmu_id module, symbol, scope;
};

struct pmu_code_location pmu_code_location_of(const struct pmu_run *run, pmu_id location);
struct pmu_code_location pmu_code_location_at(struct pmu_run *run, pmu_id module, uint64_t offset);

// False in a dump that printed names in place of addresses.
bool pmu_has_address(const struct pmu_run *run, struct pmu_code_location at);

// Its function, with a qualifier only if that is shown. The name may be kept in `scratch`.
struct pmu_function_name pmu_function_shown_at(struct pmu_merged_catalog *merged,
                                               struct pmu_code_location at,
                                               struct pmu_buffer *scratch);

// The same as text, without a module.
void pmu_put_function_at(struct pmu_buffer *text, struct pmu_merged_catalog *merged,
                         struct pmu_code_location at);

// "main+0x1c", which is the same in two builds of an unchanged function; else "libc.so.6:0x1a2b".
void pmu_put_symoff(struct pmu_buffer *text, struct pmu_merged_catalog *merged,
                    struct pmu_code_location at);

// An item of --start: an address, or a function and an offset within it.
struct pmu_start {
    char *text, *function; // the second is NULL for an address
    uint64_t number;
    bool has_matched;
};

// A zeroed one picks everything.
struct pmu_selection {
    struct pmu_conditions conditions; // only those on modules and symbols count
    PMU_VEC(struct pmu_start) starts;
};

void pmu_selection_deinit(struct pmu_selection *selection);

PMU_MUST_CHECK struct pmu_error *pmu_selection_add_start(struct pmu_selection *selection,
                                                         const char *text);

// By module and symbol.
bool pmu_selection_has(struct pmu_selection *selection, struct pmu_merged_catalog *merged,
                       struct pmu_code_location at);
bool pmu_selection_starts_at(struct pmu_selection *selection, struct pmu_merged_catalog *merged,
                             struct pmu_code_location at);

// Warns of each item that has matched nothing.
void pmu_selection_account(const struct pmu_selection *selection, struct pmu_notes *notes);
