// The columns that a listing of samples or counts can have.
#pragma once

#include "libtrace/aggregate/display_names.h"

// One sample, or one count.
struct pmu_listed_row {
    const struct pmu_run *run;
    const struct pmu_batch *batch;
    size_t row, first_branch;
    const struct pmu_count *count;
    uint64_t run_number, start_time;
    struct pmu_table *table; // keeps the text of cells
    struct pmu_buffer *scratch;
    struct pmu_streamed_names *names;
};

struct pmu_listed_column {
    const char *name;
    struct pmu_cell (*cell)(const struct pmu_listed_row *row, enum pmu_field field);
    // For samples: what the cell is made from. It is missing where the event lacks that.
    enum pmu_field field;
    pmu_wants wants; // besides the field
    enum {
        PMU_LISTED_ALWAYS,
        PMU_LISTED_IF_RECORDED,
        PMU_LISTED_IF_HYBRID,
        PMU_LISTED_ON_REQUEST
    } when;
    unsigned decimals;
    bool is_amount; // and so sorts from the greatest
};

// Both end with a column without a name.
extern const struct pmu_listed_column pmu_sample_columns[], pmu_count_columns[];
