// The list of its functions that a JIT writes to perf-PID.map.
#pragma once

#include "libtrace/symbols/table.h"

struct pmu_jit_map {
    struct pmu_buffer text;
    struct pmu_symbol_table symbols;
};

// Takes over lines of "ADDRESS SIZE NAME". Of two that start at one address, the later holds. A
// last line without its newline may be half written, and counts only if `is_complete`.
struct pmu_jit_map *pmu_jit_map_create(struct pmu_buffer text, bool is_complete);
void pmu_jit_map_destroy(struct pmu_jit_map *map);
