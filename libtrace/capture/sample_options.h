// The words that perf has for call graphs, branch filters and registers.
#pragma once

#include "libtrace/capture/selectors.h"

enum {
    PMU_MAX_STACK_SIZE = 65528
};

// "fp", "dwarf", "lbr" or "no".
PMU_MUST_CHECK struct pmu_error *pmu_parse_call_graph_mode(struct pmu_span word,
                                                           enum pmu_call_graph *mode);

// Rounds up to whole words, as the kernel demands.
PMU_MUST_CHECK struct pmu_error *pmu_parse_stack_size(struct pmu_span digits, uint32_t *size);

// Adds a list such as "any_call,u" to a branch_sample_type. With no kind of branch, it means any.
PMU_MUST_CHECK struct pmu_error *pmu_parse_branch_filter(struct pmu_span words, uint64_t *filter);

// Adds a list of this architecture's registers to a mask. NULL means all that can be sampled.
PMU_MUST_CHECK struct pmu_error *pmu_parse_registers(const char *names, uint64_t *mask);
