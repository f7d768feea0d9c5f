// Reads the totals that an archive may store for a run: in place of its samples where they will
// do, or beside the samples to check them.
#pragma once

#include "libtrace/base/input.h"
#include "libtrace/model/sink.h"
#include "libtrace/stream/function_totals.h"
#include "libtrace/stream/layouts.h"

// For one run. Set `run` and `wants`, and zero the rest.
struct pmu_total_reader {
    struct pmu_run *run;
    pmu_wants wants;
    bool has_chosen;
    const struct pmu_layout *chosen; // the totals that are read in place of the samples, or NULL
    bool has_totals, has_function_totals;
    uint64_t samples;    // in the totals so far
    uint64_t difference; // between the fingerprints of the samples and of the totals
    struct pmu_function_totals function_difference; // between the two kinds of totals
};

void pmu_total_reader_deinit(struct pmu_total_reader *reader);

// Returns `chosen`. The first call sets that by looking ahead in the input, and must come before
// any location or sample is read.
const struct pmu_layout *pmu_choose_totals(struct pmu_total_reader *reader,
                                           struct pmu_input *input);

// Whether chunks of this layout are totals that are of no use.
bool pmu_skips_totals(const struct pmu_total_reader *reader, const struct pmu_layout *layout);

// Each takes the rows of one chunk. If those are the chosen totals, `batch` then holds them.
PMU_MUST_CHECK struct pmu_error *pmu_read_totals(struct pmu_total_reader *reader,
                                                 const struct pmu_total_row *rows, size_t count,
                                                 struct pmu_batch *batch);
PMU_MUST_CHECK struct pmu_error *pmu_read_function_totals(struct pmu_total_reader *reader,
                                                          const struct pmu_function_total *rows,
                                                          size_t count, struct pmu_batch *batch);

// Takes samples that the totals are to be checked against.
void pmu_expect_in_totals(struct pmu_total_reader *reader, const struct pmu_batch *batch);

// At the end of a run that had so many samples.
PMU_MUST_CHECK struct pmu_error *pmu_check_totals(const struct pmu_total_reader *reader,
                                                  uint64_t samples);
