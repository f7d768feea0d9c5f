// Makes call chains of stack dumps (--call-graph dwarf) and branch stacks (--call-graph lbr), and
// adds the caller that a walk of AArch64's frame pointers skips.
#pragma once

#include "libtrace/model/batch.h"
#include "libtrace/model/ranges.h"
#include "libtrace/symbols/jit_reuse.h"

// The columns that unwinding reads.
#define PMU_UNWIND_FIELDS                                                                 \
    (PMU_FIELD(CHAIN) | PMU_FIELD(FLAGS) | PMU_FIELD(USER_REGISTERS) | PMU_FIELD(STACK) | \
     PMU_FIELD(BRANCH_COUNT) | PMU_FIELD(BRANCH_EDGE))

// For one run. Set the first four, and zero the rest.
struct pmu_unwinder {
    struct pmu_namer *namer;
    struct pmu_jit_reuse *jit_reuse;
    bool is_first_pass;
    bool can_wait; // the samples are stored, so a later pass may have the files that this one lacks

    pmu_id awaited_module;      // the first whose file was lacking
    bool awaits_debug_file;     // that module's own file is there
    struct pmu_map lacks_rules; // by module, once it is known
    struct pmu_ranges mappings; // by space and address
    size_t mappings_seen;
    struct pmu_map rules_of_location; // the position in `rules`, plus one
    PMU_VEC(Dwarf_Frame *) rules;
    pmu_u32_vec path; // the locations of one chain, innermost first
};

void pmu_unwinder_deinit(struct pmu_unwinder *unwinder);

// Whether any event of the run has stack dumps; and those or anything else to unwind.
bool pmu_has_stack_dumps(const struct pmu_catalog *catalog);
bool pmu_has_stacks(const struct pmu_catalog *catalog);

// Sets the chains and flags of the batch. The kernel's frames are kept. A chain that was unwound
// before changes only if it grows, and one that was checked only if it awaits a file.
void pmu_unwind(struct pmu_unwinder *unwinder, struct pmu_batch *batch);
