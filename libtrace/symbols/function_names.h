// The names of functions from DWARF, for inlined ones, which have no symbol.
#pragma once

#include <elfutils/libdw.h>

#include "libtrace/base/buffer.h"
#include "libtrace/base/map.h"
#include "libtrace/base/strings.h"
#include "libtrace/symbols/split_units.h"

// A function that some unit defines.
struct pmu_defined_function {
    Dwarf_Die die, unit;  // the unit is the skeleton, if there is one
    uint32_t next;        // the one before it with the same bare name, plus one
    uint32_t next_linked; // the one before it with code and the same linkage name, plus one
    uint32_t next_of_name, next_of_stem;       // likewise, with the same scoped name or stem
    bool is_linked_by_name, is_linked_by_stem; // said of a bare name's list, at its head
};

// Set the first three, and zero the rest.
struct pmu_function_names {
    Dwarf *dwarf;
    struct pmu_split_units *split;
    bool keep_mangled;

    struct pmu_strings texts;
    struct pmu_map scoped_name_of_entry; // among the texts
    struct pmu_map function_of_entry;    // the position, plus one
    PMU_VEC(struct pmu_source_function) functions;
    struct pmu_map table_of_unit; // the position, plus one
    PMU_VEC(struct pmu_line_table) tables;
    bool has_definitions;
    PMU_VEC(struct pmu_defined_function) definitions;
    struct pmu_map last_definition_of_name; // by a hash of the bare name; plus one
    struct pmu_map last_of_linkage_name;    // the same; filled when it is first needed
    struct pmu_map last_of_scoped_name,
        last_of_stem;                  // the same; filled for one bare name at a time
    struct pmu_map parameters_of_name; // among the texts; UINT64_MAX if there are several
};

void pmu_function_names_deinit(struct pmu_function_names *names);

// What a function is in the source, wherever it is inlined.
struct pmu_source_function {
    Dwarf_Die die;
    const char *linkage_name;         // else its bare name, else ""
    uint32_t first_line;              // of its declaration, or 0
    const char *name, *distinct_name; // once they have been asked for
};

// That of a function's entry or of an inlined call. The pointer holds until the next call.
struct pmu_source_function *pmu_source_function_of(struct pmu_function_names *names,
                                                   Dwarf_Die *die);

// Whether a unit is in C, where no function lies within a type or a namespace.
bool pmu_is_c_unit(Dwarf_Die *unit);

// Appends the start of each stretch of code that has the linkage name of a function in `unit`: its
// cold part, its clones, and the static functions of that name in other units.
void pmu_list_function_parts(struct pmu_function_names *names, Dwarf_Die *unit, Dwarf_Die *function,
                             pmu_u64_vec *starts);

// The linkage name as it is shown. Like the next, it lasts as long as `names`.
const char *pmu_function_name(struct pmu_function_names *names,
                              struct pmu_source_function *function);

// The same, but a bare name comes after its namespaces, classes and functions. A function that is
// local to its unit, and whose name is also defined elsewhere, is "NAME (FILE)", or else
// "NAME (FILE:LINE)". One of several overloads is "NAME (PARAMETERS)". It depends on the DWARF
// alone, not on what was asked before.
const char *pmu_distinct_function_name(struct pmu_function_names *names,
                                       struct pmu_source_function *function);
