// The list of its functions that a JIT writes to perf-PID.map.
#pragma once

#include "libtrace/model/ranges.h"
#include "libtrace/symbols/table.h"

// Two names that the map gives to one address. It has no times, so either may be the true one.
struct pmu_jit_rivals {
    const char *first, *second;
};

struct pmu_jit_map {
    struct pmu_buffer text;
    struct pmu_symbol_table symbols;
    PMU_VEC(struct pmu_jit_rivals) rivals;
    struct pmu_ranges rivals_of_range; // plus one
};

// Takes over lines of "ADDRESS SIZE NAME". Of two that start at one address, the later holds. A
// last line without its newline may be half written, and counts only if `is_complete`.
struct pmu_jit_map *pmu_jit_map_create(struct pmu_buffer text, bool is_complete);
void pmu_jit_map_destroy(struct pmu_jit_map *map);

// NULL unless lines with different names cover the address.
const struct pmu_jit_rivals *pmu_jit_map_rivals(struct pmu_jit_map *map, uint64_t address);
