// Works out from its code where a program was loaded, for a dump that has no mappings.
// A bias is what was added to the program's ELF addresses to give the numbers in the dump.
#pragma once

#include "libtrace/insn/insn.h"
#include "libtrace/symbols/binary.h"

// A branch of the dump, or an address that it printed a name for.
struct pmu_clue {
    uint64_t from, to;
    const char *name; // or NULL
};

struct pmu_load_evidence {
    struct pmu_binary *binary;
    struct pmu_decoder *decoder;
    PMU_VEC(struct pmu_clue) clues;
};

enum pmu_clue_fit {
    PMU_CLUE_OUTSIDE, // it does not start in the program's code
    PMU_CLUE_MISFIT,
    PMU_CLUE_POSSIBLE,
    PMU_CLUE_EXACT, // a direct branch to that very target, or a function of that name
    PMU_CLUE_FIT_LIMIT,
};

enum pmu_clue_fit pmu_fit_of_clue(const struct pmu_load_evidence *evidence, uint64_t bias,
                                  struct pmu_clue clue);

// Whether most of the clues that would lie in the program are impossible there.
bool pmu_bias_is_refuted(const struct pmu_load_evidence *evidence, uint64_t bias);

// Appends, in ascending order, every bias in whole pages that the clues bear out.
void pmu_infer_biases(const struct pmu_load_evidence *evidence, pmu_u64_vec *biases);
