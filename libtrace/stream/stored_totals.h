// The totals of an archive's samples, which follow them as an index follows its data.
#pragma once

#include "libtrace/model/batch.h"
#include "libtrace/stream/layouts.h"

// Between a batch of totals and the rows of a chunk. `rows` has room for the batch.
void pmu_totals_to_rows(const struct pmu_catalog *catalog, const struct pmu_batch *batch,
                        struct pmu_total_row *rows);
void pmu_totals_from_rows(const struct pmu_catalog *catalog, const struct pmu_total_row *rows,
                          size_t count, struct pmu_batch *batch);

// A number that adds up over batches, to the same sum for samples as for their totals.
uint64_t pmu_totals_fingerprint(const struct pmu_catalog *catalog, const struct pmu_batch *batch);
