// An archive's totals by function. A report that tells no instructions apart reads these, and needs
// neither the samples nor the locations, of which there are many more.
#pragma once

#include "libtrace/model/run.h"
#include "libtrace/model/totals.h"

struct pmu_function_total_key {
    pmu_id event, thread, module, symbol;
    uint32_t is_exact;
    // Both are 0 if there is a symbol. Other locations stay apart.
    uint32_t role;
    uint64_t offset;
};

struct pmu_function_total {
    struct pmu_function_total_key key;
    uint64_t samples, extra_period; // as in struct pmu_total_row
};

// Zeroed totals are empty.
struct pmu_function_totals {
    PMU_SET(struct pmu_function_total_key) keys;
    PMU_VEC(struct pmu_function_total) rows; // in the same order
};

void pmu_function_totals_deinit(struct pmu_function_totals *totals);

// Adds totals by location. The run must have all its names.
void pmu_function_totals_add(struct pmu_function_totals *totals, const struct pmu_run *run,
                             const struct pmu_total_row *rows, size_t count);

// For checking stored rows: after all of them are taken away, nothing must be left.
void pmu_function_totals_subtract(struct pmu_function_totals *totals,
                                  const struct pmu_function_total *rows, size_t count);
bool pmu_function_totals_are_zero(const struct pmu_function_totals *totals);

// Adds a named location to the catalog that stands for the row, and returns the total there.
struct pmu_total_row pmu_locate_function_total(struct pmu_catalog *catalog,
                                               const struct pmu_function_total *row);
