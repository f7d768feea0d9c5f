// The basic blocks of decoded code, with how often a flow ran through each.
#pragma once

#include "libtrace/reports/branches/flow.h"

struct pmu_block {
    pmu_id module;
    uint32_t insns;      // 0 if some of it cannot be decoded
    uint64_t start, end; // the offsets of its first and last instruction
    uint64_t count;      // of the ranges that run through it
    struct pmu_insn last;
};

typedef PMU_VEC(struct pmu_block) pmu_block_vec;

// All the blocks, executed or not, of each stored stretch of code in which anything was executed,
// by module and offset.
void pmu_find_blocks(const struct pmu_flow *flow, pmu_block_vec *blocks);
