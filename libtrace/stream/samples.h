// A batch of samples to and from a chunk's columns. A column's id is its field.
#pragma once

#include "libtrace/model/batch.h"
#include "libtrace/stream/columns.h"

// Takes an encoder for each thread, and leaves the payload in the first. It is the same at any
// number of threads.
void pmu_encode_samples(struct pmu_column_encoder *encoders, unsigned threads,
                        const struct pmu_batch *batch);

// Fills the batch with those of the `wanted` fields that the chunk has, and whatever it took to
// decode them. Ids are left as in the file; `greatest` gets the greatest value of each field.
PMU_MUST_CHECK struct pmu_error *pmu_decode_samples(struct pmu_column_decoder *decoder,
                                                    struct pmu_span payload, pmu_fields wanted,
                                                    struct pmu_batch *batch,
                                                    uint32_t greatest[PMU_FIELD_LIMIT]);

// Decodes the `wanted` columns of a batch that came in its stored form, for a stage that finds only
// then that it needs them. `whole` has no stored form.
PMU_MUST_CHECK struct pmu_error *pmu_batch_complete(const struct pmu_batch *batch,
                                                    struct pmu_catalog *catalog, pmu_fields wanted,
                                                    struct pmu_batch *whole);
