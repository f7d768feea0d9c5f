// What perf's data_src word says about a memory access. Where it says nothing, nothing is put.
#pragma once

#include "libtrace/base/buffer.h"

// "L1", "LFB", "L3 miss", "remote RAM" and so on.
void pmu_put_memory_level(struct pmu_buffer *text, uint64_t source);
// "load", "store", "prefetch" or "execute".
void pmu_put_memory_operation(struct pmu_buffer *text, uint64_t source);
// "None", "Hit", "Miss", "HitM", "Fwd" or "Peer".
void pmu_put_snoop(struct pmu_buffer *text, uint64_t source);
// "L1 or L2 hit", "L2 miss" and so on.
void pmu_put_tlb(struct pmu_buffer *text, uint64_t source);

// The answer to a question that the word may leave open.
enum pmu_answer {
    PMU_ANSWER_UNKNOWN,
    PMU_ANSWER_NO,
    PMU_ANSWER_YES,
};

enum pmu_answer pmu_access_is_store(uint64_t source);
// Whether the line was found modified in another core's cache.
enum pmu_answer pmu_access_hit_modified(uint64_t source);
