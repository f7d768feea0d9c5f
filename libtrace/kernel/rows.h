// Turns samples into the rows of batches, with only the columns that the sink wants.
#pragma once

#include "libtrace/kernel/chains.h"
#include "libtrace/kernel/memo.h"

// Set `run`, `sink` and `spaces` in a zeroed one.
struct pmu_rows {
    struct pmu_run *run;
    struct pmu_sink *sink;
    struct pmu_spaces *spaces;
    struct pmu_batch batch;
    // The samples' own locations, which are looked up together when the batch is sent.
    struct pmu_location *raw_locations;
    size_t room;    // for rows
    size_t pending; // the first row whose chain has yet to be looked up
    uint64_t sent;
    struct pmu_chains chains;
    struct pmu_memo edges;
    PMU_VEC(bool) prints_functions; // by event: it is a tracepoint whose text names some
};

void pmu_rows_deinit(struct pmu_rows *rows);

// Makes room for the fields of one more event.
void pmu_rows_widen(struct pmu_rows *rows, pmu_fields fields);

// Adds a row that has these of the sample's fields, and sends the batch if it is full.
PMU_MUST_CHECK struct pmu_error *pmu_rows_add(struct pmu_rows *rows, pmu_id event,
                                              pmu_fields fields, struct pmu_sample *sample);

// Whether a sample of this layout and size may go to pmu_rows_add_plain(). It may not if the batch
// has other columns than the plain ones, or has yet to see the run's first sample.
static inline bool pmu_rows_can_add_plain(const struct pmu_rows *rows,
                                          const struct pmu_event_layout *layout, size_t size)
{
    return layout->is_plain && size == layout->head_size &&
           !(rows->batch.fields & ~PMU_PLAIN_FIELDS) && (rows->sent || rows->batch.count);
}

// Adds the sample at *at, and those like it that follow before `end` and up to the time `until`,
// or as many as the batch has room for. Moves *at past them.
PMU_MUST_CHECK struct pmu_error *pmu_rows_add_plain(struct pmu_rows *rows,
                                                    const struct pmu_event_layout *layout,
                                                    const char **at, const char *end,
                                                    uint64_t until);

PMU_MUST_CHECK struct pmu_error *pmu_rows_flush(struct pmu_rows *rows);
