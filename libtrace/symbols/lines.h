// Source lines and inline chains from DWARF. Only the lines of the units that are asked about are
// read.
#pragma once

#include <elfutils/libdw.h>

#include "libtrace/model/catalog.h"
#include "libtrace/symbols/elf_file.h"

struct pmu_lines;

// NULL if the file has no DWARF that can be read. `elf` must outlive the result.
struct pmu_lines *pmu_lines_create(struct pmu_elf *elf, bool keep_mangled);
void pmu_lines_destroy(struct pmu_lines *lines);

Dwarf *pmu_lines_dwarf(const struct pmu_lines *lines);

// Whether the unit that holds an address, if any does, has been read; and reading it.
bool pmu_lines_are_loaded(struct pmu_lines *lines, uint64_t address);
void pmu_lines_load(struct pmu_lines *lines, uint64_t address);

// The source file of the unit that holds an address, as a plain path; or NULL. To be freed.
char *pmu_lines_unit_path(struct pmu_lines *lines, uint64_t address);

enum pmu_inline_naming {
    PMU_INLINE_NAMES_QUICK,    // for reports that do not show them
    PMU_INLINE_NAMES_DISTINCT, // may look through every unit
    PMU_INLINE_NAMING_LIMIT,
};

// Interns the scopes of an address, and returns the innermost, or none. `function` is the string
// that names the outermost; none to take DWARF's.
pmu_id pmu_lines_scope(struct pmu_lines *lines, struct pmu_catalog *catalog, uint64_t address,
                       pmu_id function, enum pmu_inline_naming naming);

// The next address whose scope may be another, or UINT64_MAX.
uint64_t pmu_lines_scope_end(struct pmu_lines *lines, uint64_t address);
