// Sorts the rows of a perf stat log into runs. Only the text dialect marks where a run begins and
// ends; elsewhere time starts again, or the list of events does.
#pragma once

#include "formats/read/stat/row.h"

struct pmu_stat_runs {
    struct pmu_sink *sink;
    struct pmu_count_builder series; // rows with a time
    struct pmu_count_builder block;  // rows without, which after a series may be its --summary
    bool is_framed;                  // the block has perf's header or footer
    bool follows_gap;                // other text has come since the last row
    bool follows_start;              // and some of it comes only before a command's first row
    uint64_t summary_rows, cut_metrics;
    uint64_t sent;
    struct pmu_span core_type; // of the current metrics
    struct pmu_buffer place;
};

void pmu_stat_runs_deinit(struct pmu_stat_runs *runs);

// `source` is the name of the row's dialect.
PMU_MUST_CHECK struct pmu_error *
pmu_stat_runs_add(struct pmu_stat_runs *runs, const struct pmu_stat_row *row, const char *source);

// Sends the rows without a time, if there are any, and then the series is over too.
PMU_MUST_CHECK struct pmu_error *pmu_stat_runs_end_block(struct pmu_stat_runs *runs);

// Sends all that has been added.
PMU_MUST_CHECK struct pmu_error *pmu_stat_runs_end(struct pmu_stat_runs *runs);
