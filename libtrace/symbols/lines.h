// Source lines and inline chains from DWARF, or else from Go's own table. Only the lines of the
// units that are asked about are read.
#pragma once

#include <elfutils/libdw.h>

#include "libtrace/model/catalog.h"
#include "libtrace/symbols/elf_file.h"

struct pmu_lines;

// `elf` and `program`, the path of the file that ran, must outlive the result.
struct pmu_lines *pmu_lines_create(struct pmu_elf *elf, const char *program, bool keep_mangled);
void pmu_lines_destroy(struct pmu_lines *lines);

// NULL if it has none that can be read.
Dwarf *pmu_lines_dwarf(const struct pmu_lines *lines);

// For a test, which may give it a package.
struct pmu_split_units *pmu_lines_split_units(struct pmu_lines *lines);

// The first thing that was needed and could not be read, in words; or NULL.
const char *pmu_lines_trouble(const struct pmu_lines *lines);

// The source file of the unit that holds an address, as a plain path; or NULL. To be freed.
char *pmu_lines_unit_path(struct pmu_lines *lines, uint64_t address);

// Does pmu_list_function_parts() for the function at an address, if there is one.
void pmu_lines_function_parts(struct pmu_lines *lines, uint64_t address, pmu_u64_vec *starts);

enum pmu_inline_naming {
    PMU_INLINE_NAMES_QUICK,    // for reports that do not show them
    PMU_INLINE_NAMES_LINKED,   // the linkage names, with all else that compilers need
    PMU_INLINE_NAMES_DISTINCT, // to be shown, beside all that; may look through every unit
};

// Interns the scopes of an address, and returns the innermost, or none. `function` is the string
// that names the outermost; none to take DWARF's. *end gets the next address whose scope may be
// another, or UINT64_MAX. Asking for that one next takes no search.
pmu_id pmu_lines_scope(struct pmu_lines *lines, struct pmu_catalog *catalog, uint64_t address,
                       pmu_id function, enum pmu_inline_naming naming, uint64_t *end);
