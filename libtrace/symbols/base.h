// Works out from its code where a program was loaded, for a dump that has no mappings.
// A bias is what was added to the program's ELF addresses to give the numbers in the dump.
#pragma once

#include "libtrace/insn/insn.h"
#include "libtrace/symbols/binary.h"

struct pmu_jump {
    uint64_t from, to;
};

struct pmu_evidence {
    struct pmu_binary *binary;
    struct pmu_decoder *decoder;
    PMU_VEC(struct pmu_jump) jumps; // the dump's distinct branches
};

enum pmu_jump_fit {
    PMU_JUMP_OUTSIDE, // it does not start in the program's code
    PMU_JUMP_MISFIT,  // the instruction there cannot have made it
    PMU_JUMP_POSSIBLE,
    PMU_JUMP_EXACT, // a direct branch to that very target
    PMU_JUMP_FIT_LIMIT,
};

enum pmu_jump_fit pmu_fit_of_jump(const struct pmu_evidence *evidence, uint64_t bias,
                                  struct pmu_jump jump);

// Whether most of the branches that would start in the program are impossible there.
bool pmu_bias_is_refuted(const struct pmu_evidence *evidence, uint64_t bias);

// Appends, in ascending order, every bias in whole pages that the branches bear out.
void pmu_infer_biases(const struct pmu_evidence *evidence, pmu_u64_vec *biases);
