// Sorts the rows of a perf stat log into runs. A run ends where the log shows it or the user says
// so. Where the rows may be of one run or of several, that is an error.
#pragma once

#include "formats/read/stat/row.h"

struct pmu_stat_runs {
    const struct pmu_import_options *options;
    struct pmu_count_builder series; // rows with a time
    struct pmu_count_builder block;  // rows without, which after a series may be its --summary
    enum pmu_stat_dialect dialect;   // of the last row
    uint64_t first_line;             // of the run
    bool is_framed;                  // the block has perf's header or footer
    bool is_marked;                  // perf would have marked another run, as it did this one
    bool follows_gap;                // other text has come since the last row
    bool follows_start;              // and some of it comes only before a command's first row
    bool follows_mark;               // and perf prints that before each run
    uint64_t step;                   // the length of the last interval
    bool keeps_pace;                 // the series has shown the steady ticks of -I
    struct pmu_list echoed;          // the lines since the last row
    struct pmu_list title;           // the lines before the block
    struct pmu_list labels;          // those of the last run, after the ones that it inherited
    size_t title_label;              // which of them is its title
    uint64_t summary_rows, cut_metrics;
    struct pmu_buffer core_type; // of the current metrics
};

void pmu_stat_runs_deinit(struct pmu_stat_runs *runs);

static inline bool pmu_stat_has_sent(const struct pmu_stat_runs *runs)
{
    return runs->series.runs_sent || runs->block.runs_sent;
}

// Gives the block the lines that were echoed before it.
void pmu_stat_runs_begin_block(struct pmu_stat_runs *runs);

PMU_MUST_CHECK struct pmu_error *
pmu_stat_runs_add(struct pmu_stat_runs *runs, const struct pmu_stat_row *row, uint64_t line_number);

// Sends the rows without a time, if there are any, and then the series is over too.
PMU_MUST_CHECK struct pmu_error *pmu_stat_runs_end_block(struct pmu_stat_runs *runs);

// Sends all that has been added.
PMU_MUST_CHECK struct pmu_error *pmu_stat_runs_end(struct pmu_stat_runs *runs);
