// Source lines and inline chains from DWARF. Only the units that are asked about are read.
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

// Interns the scopes of an address, and returns the innermost, or none. `function` is the string
// that names the outermost; none to take DWARF's.
pmu_id pmu_lines_scope(struct pmu_lines *lines, struct pmu_catalog *catalog, uint64_t address,
                       pmu_id function);

// The next address whose scope may be another, or UINT64_MAX.
uint64_t pmu_lines_scope_end(struct pmu_lines *lines, uint64_t address);
