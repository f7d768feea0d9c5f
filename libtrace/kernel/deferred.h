// Samples whose user call chain the kernel will send later, when the task returns to user mode.
#pragma once

#include "libtrace/kernel/rows.h"

// A zeroed one is empty.
struct pmu_deferred {
    struct pmu_map index_of_tid; // plus one
    PMU_VEC(struct pmu_waiting_thread) threads;
    struct pmu_buffer chain;
    uint64_t unmatched; // samples that were added without their user frames
};

void pmu_deferred_deinit(struct pmu_deferred *deferred);

// Whether a chain ends with the promise of more.
static inline bool pmu_chain_is_deferred(struct pmu_span chain, bool swapped)
{
    size_t promise_size = 2 * sizeof(uint64_t);
    return chain.size >= promise_size &&
           pmu_load_u64(chain.at + chain.size - promise_size, swapped) == PMU_CONTEXT_USER_DEFERRED;
}

// Like pmu_rows_add(), for a sample with such a chain.
PMU_MUST_CHECK struct pmu_error *pmu_deferred_hold(struct pmu_deferred *deferred,
                                                   struct pmu_rows *rows, pmu_id event,
                                                   pmu_fields fields,
                                                   const struct pmu_sample *sample);

// Adds a sample to the rows, or holds it if its chain is deferred.
PMU_MUST_CHECK static inline struct pmu_error *pmu_deferred_add(struct pmu_deferred *deferred,
                                                                struct pmu_rows *rows, pmu_id event,
                                                                pmu_fields fields,
                                                                struct pmu_sample *sample)
{
    if (pmu_chain_is_deferred(sample->tail->chain, rows->spaces->modules.options.is_swapped))
        return pmu_deferred_hold(deferred, rows, event, fields, sample);
    return pmu_rows_add(rows, event, fields, sample);
}

// Adds the thread's samples to the rows, with `frames` for those that have this cookie.
PMU_MUST_CHECK struct pmu_error *pmu_deferred_complete(struct pmu_deferred *deferred,
                                                       struct pmu_rows *rows, uint32_t tid,
                                                       uint64_t cookie, struct pmu_span frames);

// Adds all that still wait.
PMU_MUST_CHECK struct pmu_error *pmu_deferred_finish(struct pmu_deferred *deferred,
                                                     struct pmu_rows *rows);
