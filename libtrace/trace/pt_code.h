// The code that a processor trace runs through, cut into blocks that end at a branch.
#pragma once

#include "libtrace/insn/insn.h"
#include "libtrace/trace/decoding.h"

struct pmu_pt_block {
    uint32_t first, count; // of its instructions, in the code's `insns`
    struct pmu_insn last;  // as if the block were at address 0
};

// Set `decoding` in a zeroed one.
struct pmu_pt_code {
    struct pmu_decoding *decoding;
    pmu_u32_vec insns; // locations
    struct pmu_decoder *decoder;
    PMU_SET(struct pmu_pt_block_key) keys;
    PMU_VEC(struct pmu_pt_block) blocks; // beside the keys
    PMU_VEC(struct pmu_pt_module) modules;
};

void pmu_pt_code_deinit(struct pmu_pt_code *code);

// The block at a location. Without code it has no instructions, and the miss is counted.
struct pmu_pt_block pmu_pt_block_at(struct pmu_pt_code *code, struct pmu_location location,
                                    enum pmu_isa isa);

// How many of the block's instructions come before the one that is `distance` bytes into it;
// or PMU_NOT_FOUND if none starts there.
uint32_t pmu_pt_insns_before(const struct pmu_pt_code *code, const struct pmu_pt_block *block,
                             uint64_t distance);

// Whether the module's file can be found, and holds its code.
bool pmu_pt_has_file(struct pmu_pt_code *code, pmu_id module);

// The module's path and build id, as warnings give them. To be freed.
char *pmu_pt_describe_module(const struct pmu_catalog *catalog, pmu_id id);

// Names each module that lacked code, in the decoding's findings.
void pmu_pt_report_missing_code(const struct pmu_pt_code *code);
