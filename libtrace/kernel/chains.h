// Turns recorded call chains into frames of the catalog.
#pragma once

#include "libtrace/kernel/memo.h"
#include "libtrace/kernel/sample.h"
#include "libtrace/kernel/spaces.h"

// An address of a chain, and what it turned into.
struct pmu_chain_step {
    uint64_t address;
    uint16_t mode, role;
    pmu_id frame;
};

// The last chain that was walked for a thread, outermost first. The next one tends to share most.
struct pmu_chain_trail {
    PMU_VEC(struct pmu_chain_step) steps;
    uint32_t view;
};

enum {
    PMU_CHAIN_TRAILS = 256
};

// A zeroed one is ready for use.
struct pmu_chains {
    struct pmu_memo whole;  // by the 128-bit hash of a chain
    struct pmu_index forks; // the frames that do not directly follow their callers
    struct pmu_chain_trail trails[PMU_CHAIN_TRAILS];
    PMU_VEC(struct pmu_chain_step) steps;
};

void pmu_chains_deinit(struct pmu_chains *chains);

// The innermost frame of the sample's callers. Adds the chain's flags to the sample's.
pmu_id pmu_chains_intern(struct pmu_chains *chains, struct pmu_spaces *spaces,
                         const struct pmu_task *task, struct pmu_sample *sample);
