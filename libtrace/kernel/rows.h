// Turns samples into the rows of batches, with only the columns that the sink wants.
#pragma once

#include "libtrace/kernel/chains.h"

// Set `run`, `sink` and `spaces` in a zeroed one.
struct pmu_rows {
    struct pmu_run *run;
    struct pmu_sink *sink;
    struct pmu_spaces *spaces;
    struct pmu_batch batch;
    // The samples' own locations, which are looked up together when the batch is sent.
    struct pmu_location *places;
    size_t room; // for rows
    uint64_t sent;
    struct pmu_chains chains;
    struct pmu_memo edges;
};

void pmu_rows_deinit(struct pmu_rows *rows);

// Makes room for the fields of one more event.
void pmu_rows_widen(struct pmu_rows *rows, pmu_fields fields);

// Adds a row that has these of the sample's fields, and sends the batch if it is full.
PMU_MUST_CHECK struct pmu_error *pmu_rows_add(struct pmu_rows *rows, pmu_id event,
                                              pmu_fields fields, struct pmu_sample *sample);

// How many plain samples may be added at once: none if the batch has other columns than theirs,
// or has yet to see the run's first sample.
static inline size_t pmu_rows_room_for_plain(const struct pmu_rows *rows)
{
    bool is_ready = !(rows->batch.fields & ~PMU_PLAIN_FIELDS) && (rows->sent || rows->batch.count);
    return is_ready ? rows->room - rows->batch.count : 0;
}

// Does what pmu_rows_add() would do for each, a column at a time.
PMU_MUST_CHECK struct pmu_error *pmu_rows_add_plain(struct pmu_rows *rows,
                                                    const struct pmu_plain_samples *samples);

PMU_MUST_CHECK struct pmu_error *pmu_rows_flush(struct pmu_rows *rows);
