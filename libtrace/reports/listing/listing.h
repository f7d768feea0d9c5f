// Samples or counts as a table with a row for each, made a piece at a time.
#pragma once

#include "libtrace/base/list.h"
#include "libtrace/model/sink.h"

struct pmu_lister_options {
    const struct pmu_list *fields; // the columns, built in or tags; empty for the usual ones
    bool prefers_counts;           // where runs have samples too
    bool shows_failures; // counts get a column `exit` if a run failed, for a format without notes
    bool is_whole;       // one piece, at the finish, so that it can be sorted
    uint64_t most_rows;  // 0 for all
    // Gets each piece, and at the finish a last one, which may have no rows. A table in the input
    // is passed on as it is.
    struct pmu_error *(*emit)(void *context, struct pmu_table *piece, bool is_last);
    void *context;
};

// A last sink. What the table cannot show is accounted for in `notes`.
struct pmu_sink *pmu_lister_create(const struct pmu_lister_options *options,
                                   struct pmu_notes *notes);
