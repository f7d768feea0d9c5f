// Split DWARF: a program holds a skeleton of each unit, and the entries are in a .dwo file, in the
// object file, or in a package, PROGRAM.dwp. libdw would follow the skeleton's path wherever it
// leads, and its older releases read only .dwo files. So it is given the unit's sections instead.
#pragma once

#include "libtrace/base/map.h"
#include "libtrace/symbols/elf_file.h"
#include "libtrace/symbols/line_table.h"

// Set the first two, and zero the rest.
struct pmu_split_units {
    struct pmu_elf *elf;        // that has the skeletons
    const char *program;        // the path of the file that ran, which may be another
    struct pmu_map unit_of_die; // by the offset of a skeleton: the position, plus one
    PMU_VEC(struct pmu_split_unit) units;
    struct pmu_elf *package;
    bool has_looked_for_package;
};

void pmu_split_units_deinit(struct pmu_split_units *split);

// Sets *described to the unit that has the entries, which for any but a skeleton is the unit
// itself. So it is if they cannot be found, and then the result is false.
bool pmu_described_unit(struct pmu_split_units *split, Dwarf_Die *unit, Dwarf_Die *described);

// The name of the file with a skeleton's entries, or NULL.
const char *pmu_split_file_name(Dwarf_Die *skeleton);

// As dwarf_ranges(), for an entry of the unit that describes `unit`.
ptrdiff_t pmu_next_range(Dwarf_Die *unit, Dwarf_Die *die, ptrdiff_t at, Dwarf_Addr *base,
                         Dwarf_Addr *start, Dwarf_Addr *end);
