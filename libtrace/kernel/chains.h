// Turns recorded call chains into frames of the catalog. Every look-up of a location or a frame is
// likely to miss the cache, so the chains of many samples are gathered and looked up together.
#pragma once

#include "libtrace/kernel/sample.h"
#include "libtrace/kernel/spaces.h"

enum {
    PMU_CHAIN_THREADS = 256,
    PMU_ENOUGH_CHAIN_NODES = 4096,
};

// An address of a chain.
struct pmu_chain_step {
    uint64_t address;
    uint16_t mode, role;
    uint32_t node;
};

// A frame that is yet to be looked up. Nodes count from 1.
struct pmu_chain_node {
    uint32_t caller; // node
    uint32_t hash;   // of its location and those of all its callers
    pmu_id frame;
};

// The last chain of a thread, outermost first. The next one tends to share most of it.
struct pmu_last_chain {
    PMU_VEC(struct pmu_chain_step) steps;
    uint32_t view;
};

// A zeroed one is ready for use.
struct pmu_chains {
    PMU_VEC(struct pmu_chain_node) nodes;
    PMU_VEC(struct pmu_location) raw_locations; // by node
    struct pmu_index forks; // by the nodes' hashes: the frames that do not follow their callers
    struct pmu_last_chain last[PMU_CHAIN_THREADS];
    PMU_VEC(struct pmu_chain_step) steps;
};

void pmu_chains_deinit(struct pmu_chains *chains);

// Returns the innermost node of the sample's callers, or 0. Adds the chain's flags to the sample's.
uint32_t pmu_chains_add(struct pmu_chains *chains, struct pmu_spaces *spaces,
                        const struct pmu_task *task, struct pmu_sample *sample);

// Replaces each of `nodes` by its frame, and forgets all nodes.
void pmu_chains_look_up(struct pmu_chains *chains, struct pmu_catalog *catalog, uint32_t *nodes,
                        size_t count);
