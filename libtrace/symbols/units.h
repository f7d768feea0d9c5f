// Small questions about DWARF's units.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

// The unit that has the entries: for a skeleton, the one in its .dwo file.
static inline Dwarf_Die pmu_described_unit(Dwarf_Die *unit)
{
    uint8_t type = 0;
    Dwarf_Die split = {0};
    dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    return type == DW_UT_skeleton && split.addr ? split : *unit;
}

// Where the compiler ran, or NULL.
static inline const char *pmu_unit_directory(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_comp_dir, &attribute));
}
