// Turns a column of numbers into small residuals, and back, by predicting each from those before.
#pragma once

#include <stdbool.h>

#include "libtrace/base/vec.h"

// The numbers are those of the record format.
enum pmu_predictor {
    PMU_PREDICT_BASE,   // the difference from the base
    PMU_PREDICT_DELTA,  // the difference from the last value in the same context
    PMU_PREDICT_TREND,  // the difference from the last value plus the last difference
    PMU_PREDICT_REPEAT, // 0 for the last value in the same context, else the value plus one
    PMU_PREDICT_FRESH,  // for ids in order of first use: a step past the greatest yet, or an old id
    PMU_PREDICT_LIMIT,
};

enum pmu_context {
    PMU_CONTEXT_NONE,
    PMU_CONTEXT_PREVIOUS, // the value before this one
    PMU_CONTEXT_KEY,      // this row of the key column: the thread, or a branch's edge
    PMU_CONTEXT_LIMIT,
};

struct pmu_prediction {
    enum pmu_predictor predictor;
    enum pmu_context context;
    uint64_t base;
};

// What was last seen in each context. A zeroed one is ready, and can be used again.
struct pmu_predictor_memory {
    pmu_u64_vec last, step;
};

void pmu_predictor_memory_deinit(struct pmu_predictor_memory *memory);

// Replaces values by residuals. `keys` is read only for PMU_CONTEXT_KEY. PMU_PREDICT_REPEAT and
// PMU_PREDICT_FRESH need values below 2^62.
void pmu_to_residuals(uint64_t *numbers, size_t count, const uint32_t *keys,
                      struct pmu_prediction prediction, struct pmu_predictor_memory *memory);

void pmu_from_residuals(uint64_t *numbers, size_t count, const uint32_t *keys,
                        struct pmu_prediction prediction, struct pmu_predictor_memory *memory);

// Picks the prediction that promises the fewest bytes, from a trial on part of the values.
// `keys` may be NULL.
struct pmu_prediction pmu_choose_prediction(const uint64_t *values, size_t count,
                                            const uint32_t *keys,
                                            struct pmu_predictor_memory *memory);

enum {
    PMU_MOST_DRIFTING_WORDS = 15
};

// In each of the strings at `bytes` that has so many, replaces the first little-endian `words` by
// their differences from those of the last such string, or undoes that.
void pmu_convert_drifting_words(char *bytes, const pmu_u64_vec *sizes, unsigned words,
                                bool is_decoding);
