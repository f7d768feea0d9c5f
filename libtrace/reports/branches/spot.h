// Places in code, with their names, and the user's choice among them.
#pragma once

#include "libtrace/aggregate/merged_catalog.h"
#include "libtrace/base/list.h"
#include "libtrace/model/notes.h"

struct pmu_spot {
    uint64_t offset;
    pmu_id module, symbol, scope;
};

struct pmu_spot pmu_spot_of(const struct pmu_run *run, pmu_id location);
// Any offset, whether or not a branch starts or ends there.
struct pmu_spot pmu_spot_at(struct pmu_run *run, pmu_id module, uint64_t offset);

// False in a dump that printed names in place of addresses.
bool pmu_spot_has_address(const struct pmu_run *run, struct pmu_spot spot);

// As pmu_put_symbol_name() does for a location, with the qualifier of a namesake.
void pmu_put_spot_symbol(struct pmu_buffer *text, struct pmu_merged_catalog *atlas,
                         struct pmu_spot spot);

// "main+0x1c", which is the same in two builds of an unchanged function; else "libc.so.6:0x1a2b".
void pmu_put_spot(struct pmu_buffer *text, struct pmu_merged_catalog *atlas, struct pmu_spot spot);

// A start as the user gives it: an address, or a symbol and perhaps an offset within it.
struct pmu_start {
    struct pmu_span symbol; // empty for an address
    uint64_t number;
};

PMU_MUST_CHECK struct pmu_error *pmu_parse_start(const char *text, struct pmu_start *start);

// Each list that is not empty must have an item that matches.
struct pmu_selection {
    struct pmu_list modules, symbols, starts;
    struct pmu_strings matched;
};

void pmu_selection_deinit(struct pmu_selection *selection);

// By module and symbol.
bool pmu_selection_has(struct pmu_selection *selection, struct pmu_merged_catalog *atlas,
                       struct pmu_spot spot);
bool pmu_selection_starts_at(struct pmu_selection *selection, struct pmu_merged_catalog *atlas,
                             struct pmu_spot spot);

// Warns of each item that has matched nothing.
void pmu_selection_account(const struct pmu_selection *selection, struct pmu_notes *notes);
