#include "libtrace/stream/predict.h"

#include <endian.h>
#include <math.h>

enum {
    MOST_CONTEXTS = 64 * 1024,
    LEAST_TRIAL = 1024,
    TRIAL_SHARE = 32
};

void pmu_predictor_memory_deinit(struct pmu_predictor_memory *memory)
{
    pmu_vec_deinit(&memory->last);
    pmu_vec_deinit(&memory->step);
}

static inline uint64_t fold_sign(uint64_t difference)
{
    return (difference << 1) ^ (0 - (difference >> 63));
}

static inline uint64_t unfold_sign(uint64_t residual)
{
    return (residual >> 1) ^ (0 - (residual & 1));
}

static inline uint64_t residual_of(enum pmu_predictor predictor, uint64_t value, uint64_t last,
                                   uint64_t step)
{
    if (predictor == PMU_PREDICT_REPEAT)
        return value == last ? 0 : value + 1;
    if (predictor == PMU_PREDICT_FRESH)
        return value > last ? 2 * (value - last) - 1 : 2 * value;
    return fold_sign(value - last - step);
}

static inline uint64_t value_of(enum pmu_predictor predictor, uint64_t residual, uint64_t last,
                                uint64_t step)
{
    if (predictor == PMU_PREDICT_REPEAT)
        return residual ? residual - 1 : last;
    if (predictor == PMU_PREDICT_FRESH)
        return residual & 1 ? last + residual / 2 + 1 : residual / 2;
    return unfold_sign(residual) + last + step;
}

// Returns the mask that takes a context to its slot.
static size_t forget(struct pmu_predictor_memory *memory, size_t count,
                     struct pmu_prediction prediction)
{
    size_t slots = 1;
    while (slots < count && slots < MOST_CONTEXTS)
        slots *= 2;
    memory->last.count = memory->step.count = 0;
    pmu_vec_reserve(&memory->last, slots);
    for (size_t i = 0; i < slots; i++)
        memory->last.at[i] = prediction.base;
    pmu_vec_extend_to(&memory->step, prediction.predictor == PMU_PREDICT_TREND ? slots : 1);
    return slots - 1;
}

struct pass {
    uint64_t *numbers;
    size_t count;
    const uint32_t *keys;
    struct pmu_prediction prediction;
    struct pmu_predictor_memory *memory;
};

// Both directions are one walk, so they cannot drift apart. It is inlined with constants for
// `predictor` and `is_decoding`, which leaves a tight loop for each.
__attribute__((always_inline)) static inline void walk_slots(struct pass pass,
                                                             enum pmu_predictor predictor,
                                                             bool is_decoding, uint64_t *lasts,
                                                             uint64_t *steps, size_t mask)
{
    bool is_keyed = pass.prediction.context == PMU_CONTEXT_KEY;
    uint64_t value = 0;
    for (size_t i = 0; i < pass.count; i++) {
        size_t slot = (is_keyed ? pass.keys[i] : value) & mask;
        uint64_t last = lasts[slot], step = predictor == PMU_PREDICT_TREND ? steps[slot] : 0;
        value = is_decoding ? value_of(predictor, pass.numbers[i], last, step) : pass.numbers[i];
        pass.numbers[i] = is_decoding ? value : residual_of(predictor, value, last, step);
        if (predictor == PMU_PREDICT_TREND)
            steps[slot] = last == pass.prediction.base ? 0 : value - last;
        lasts[slot] = predictor == PMU_PREDICT_FRESH ? PMU_MAX(value, last) : value;
    }
}

__attribute__((always_inline)) static inline void
walk(struct pass pass, enum pmu_predictor predictor, bool is_decoding)
{
    if (pass.prediction.context == PMU_CONTEXT_NONE) { // one slot, which then stays in registers
        walk_slots(pass, predictor, is_decoding, &(uint64_t){pass.prediction.base}, &(uint64_t){0},
                   0);
        return;
    }
    size_t mask = forget(pass.memory, pass.count, pass.prediction);
    walk_slots(pass, predictor, is_decoding, pass.memory->last.at, pass.memory->step.at, mask);
}

__attribute__((always_inline)) static inline void convert(struct pass pass, bool is_decoding)
{
    uint64_t shift = is_decoding ? pass.prediction.base : 0 - pass.prediction.base;
    switch (pass.prediction.predictor) {
    case PMU_PREDICT_DELTA:
        walk(pass, PMU_PREDICT_DELTA, is_decoding);
        break;
    case PMU_PREDICT_TREND:
        walk(pass, PMU_PREDICT_TREND, is_decoding);
        break;
    case PMU_PREDICT_REPEAT:
        walk(pass, PMU_PREDICT_REPEAT, is_decoding);
        break;
    case PMU_PREDICT_FRESH:
        walk(pass, PMU_PREDICT_FRESH, is_decoding);
        break;
    default:
        for (size_t i = 0; shift && i < pass.count; i++)
            pass.numbers[i] += shift;
    }
}

void pmu_to_residuals(uint64_t *numbers, size_t count, const uint32_t *keys,
                      struct pmu_prediction prediction, struct pmu_predictor_memory *memory)
{
    convert((struct pass){numbers, count, keys, prediction, memory}, false);
}

void pmu_from_residuals(uint64_t *numbers, size_t count, const uint32_t *keys,
                        struct pmu_prediction prediction, struct pmu_predictor_memory *memory)
{
    convert((struct pass){numbers, count, keys, prediction, memory}, true);
}

// What an entropy coder would spend on the residuals' bytes, plane by plane.
static double estimated_bits(const uint64_t *residuals, size_t count)
{
    uint64_t used = 0;
    for (size_t i = 0; i < count; i++)
        used |= residuals[i];
    double bits = 0;
    for (unsigned shift = 0; shift < 64 && used >> shift; shift += 8) {
        uint32_t seen[UINT8_MAX + 1] = {0};
        for (size_t i = 0; i < count; i++)
            seen[(uint8_t)(residuals[i] >> shift)]++;
        for (size_t byte = 0; byte <= UINT8_MAX; byte++)
            if (seen[byte])
                bits += seen[byte] * (double)log2f((float)count / (float)seen[byte]);
    }
    return bits;
}

struct pmu_prediction pmu_choose_prediction(const uint64_t *values, size_t count,
                                            const uint32_t *keys,
                                            struct pmu_predictor_memory *memory)
{
    static const struct pmu_prediction candidates[] = {
        {PMU_PREDICT_BASE, PMU_CONTEXT_NONE},  {PMU_PREDICT_DELTA, PMU_CONTEXT_NONE},
        {PMU_PREDICT_FRESH, PMU_CONTEXT_NONE}, {PMU_PREDICT_REPEAT, PMU_CONTEXT_PREVIOUS},
        {PMU_PREDICT_REPEAT, PMU_CONTEXT_KEY}, {PMU_PREDICT_DELTA, PMU_CONTEXT_KEY},
        {PMU_PREDICT_TREND, PMU_CONTEXT_KEY},
    };
    uint64_t least = UINT64_MAX, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        least = PMU_MIN(least, values[i]);
        greatest = PMU_MAX(greatest, values[i]);
    }
    struct pmu_prediction best = {PMU_PREDICT_BASE, PMU_CONTEXT_NONE, count ? least : 0};
    if (least >= greatest)
        return best;

    // The first half of the trial only teaches the predictor.
    size_t tried = PMU_MIN(count, PMU_MAX(count / TRIAL_SHARE, LEAST_TRIAL));
    size_t taught = tried < count ? tried / 2 : 0, first = (count - tried) / 2;
    PMU_AUTO_FREE uint64_t *trial = pmu_resize(NULL, tried, sizeof(*trial));
    double fewest_bits = INFINITY;
    for (size_t i = 0; i < PMU_COUNT_OF(candidates); i++) {
        struct pmu_prediction candidate = candidates[i];
        bool widens =
            candidate.predictor == PMU_PREDICT_REPEAT || candidate.predictor == PMU_PREDICT_FRESH;
        if ((candidate.context == PMU_CONTEXT_KEY && !keys) || (widens && greatest >> 62))
            continue;
        candidate.base = least;
        memcpy(trial, values + first, tried * sizeof(*trial));
        pmu_to_residuals(trial, tried, keys ? keys + first : NULL, candidate, memory);
        double bits = estimated_bits(trial + taught, tried - taught);
        if (bits < fewest_bits * 0.97) { // the earlier candidates are quicker to decode
            fewest_bits = bits;
            best = candidate;
        }
    }
    return best;
}

void pmu_convert_drifting_words(char *bytes, const pmu_u64_vec *sizes, unsigned words,
                                bool is_decoding)
{
    uint64_t last[PMU_MOST_DRIFTING_WORDS] = {0};
    for (size_t row = 0; words && row < sizes->count; bytes += sizes->at[row++]) {
        for (size_t i = 0; i < words && sizes->at[row] >= words * sizeof(*last); i++) {
            uint64_t given, made;
            memcpy(&given, bytes + i * sizeof(given), sizeof(given));
            given = le64toh(given);
            made = is_decoding ? given + last[i] : given - last[i];
            last[i] = is_decoding ? made : given;
            memcpy(bytes + i * sizeof(made), &(uint64_t){htole64(made)}, sizeof(made));
        }
    }
}
