// The sampled functions of an annotation, and their instructions.
#pragma once

#include "libtrace/reports/annotate/annotation.h"

// A function, or a stretch of code or a lone address that has no symbol.
struct pmu_function {
    pmu_id module, symbol; // in the store
    uint64_t start, end;   // offsets
    pmu_u32_vec locations; // those with samples, in order
};

struct pmu_functions {
    PMU_VEC(struct pmu_function);
    struct pmu_costs costs; // by function
    pmu_u32_vec order;      // the hottest first, by its greatest share of any event
};

struct pmu_functions pmu_functions_of(const struct pmu_annotation *annotation);
void pmu_functions_deinit(struct pmu_functions *functions);

// An instruction, or a sampled address where no instruction is known to start.
struct pmu_code_row {
    struct pmu_insn insn; // for the latter, only an address
    uint64_t offset;
    const struct pmu_decoded_code *piece; // that holds the instruction, or NULL
    pmu_id location;                      // if it has samples
    bool is_sampled;

    uint32_t loop; // a number for the innermost loop that it is in, or 0
    uint32_t loop_depth;
    bool begins_loop, ends_loop; // it is a head, or leads straight back to one
};

typedef PMU_VEC(struct pmu_code_row) pmu_code_rows;

// Fills an empty list, in order of address.
void pmu_list_function(struct pmu_annotation *annotation, const struct pmu_function *function,
                       pmu_code_rows *rows);
