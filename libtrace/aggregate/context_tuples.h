// The context of a sample is its values for the keys that are neither tags nor of code: its thread,
// CPU, time and data. Each is worked out once in a run.
#pragma once

#include "libtrace/aggregate/aggregate.h"

// Set the first two members, and zero the rest.
struct pmu_context_tuples {
    struct pmu_aggregate *aggregate;
    const struct pmu_run *run;
    pmu_u32_vec tuple_of_thread;                        // plus one; 0 until known
    struct pmu_map tuple_of_value[PMU_DIMENSION_LIMIT]; // likewise
    uint64_t start_time;
    bool has_start_time;
};

void pmu_context_tuples_deinit(struct pmu_context_tuples *cache);

// The start of the interval that holds a time, in nanoseconds from the start of the run.
uint64_t pmu_interval_of_time(struct pmu_context_tuples *cache, uint64_t time);

// Gives the context of each sample.
void pmu_tuples_of_contexts(struct pmu_context_tuples *cache, const struct pmu_batch *batch,
                            pmu_tuple *contexts);
