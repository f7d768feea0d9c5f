// The columns of memory samples.
//
// Latency: latency_mean, latency_p50 and latency_p99, each with "(EVENT)" after it if several
// events have latencies. Sharing, where the key is dline: processes, threads, offsets,
// shared_offsets, stores and hitm. The hidden latency_hist(EVENT) and access_hist are for merging.
#pragma once

#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/aggregate/histograms.h"

struct pmu_memory_columns {
    struct pmu_histograms *histograms;
    pmu_u32_vec events; // those with latencies
    bool has_sharing;
    bool has_loss; // some row lacked figures because a table came without its histogram
    struct pmu_histogram histogram; // the one at hand
    struct pmu_buffer scratch;
};

#define PMU_AUTO_MEMORY_COLUMNS PMU_AUTO(pmu_memory_columns_deinit) struct pmu_memory_columns

void pmu_memory_columns_deinit(struct pmu_memory_columns *columns);

// Adds the columns that `histograms` has data for.
struct pmu_memory_columns pmu_add_memory_columns(struct pmu_table *table,
                                                 const struct pmu_event_totals *events,
                                                 struct pmu_histograms *histograms);

// Fills them for an item, and returns the next cell.
struct pmu_cell *pmu_put_memory_cells(struct pmu_memory_columns *columns, struct pmu_table *table,
                                      struct pmu_cell *cells, uint32_t item);

// Whether the column is one of the above.
bool pmu_is_memory_column(const struct pmu_table *table, const char *name);

// Adds what the rows of a table hold to the items of `item_of_row`.
void pmu_read_latency_columns(struct pmu_histograms *histograms, const struct pmu_table *table,
                              const uint32_t *item_of_row, const char *event_name, uint32_t event);
void pmu_read_sharing_columns(struct pmu_histograms *histograms, const struct pmu_table *table,
                              const uint32_t *item_of_row);
