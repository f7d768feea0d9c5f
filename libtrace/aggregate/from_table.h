// The one reader that turns a table into an aggregate: our own tsv, csv and json, the partial
// results of format 1.0, and users' tables. No other code takes facts from cells or notes.
#pragma once

#include "libtrace/aggregate/aggregate.h"
#include "libtrace/aggregate/column_names.h"

#define PMU_ROWS_FILTERED_NOTE "rows_filtered_out"
// The same where a key that describes code picked them, which spoils the costs with callees.
#define PMU_CODE_FILTERED_NOTE "rows_filtered_by_code"

struct pmu_table_use {
    // Columns that are to be keys, whatever their role; or NULL. A profile also keeps its own.
    const struct pmu_list *keys;
    // Takes every other column of figures as amounts. Each row of a user's table is then a run with
    // its keys as tags, or a part of one if a key such as `cpu` says so.
    bool is_for_metrics;
    pmu_u32_vec *tuples; // gets that of each row, unless it is NULL
};

// Initializes `aggregate`, also if it fails. `carrier` is the run that the table came in.
PMU_MUST_CHECK struct pmu_error *pmu_aggregate_of_table(struct pmu_aggregate *aggregate,
                                                        const struct pmu_table *table,
                                                        const struct pmu_run *carrier,
                                                        struct pmu_table_use use);

// The column of a user's table that gives the elapsed time. `column` is SIZE_MAX if none does.
bool pmu_find_elapsed_column(const struct pmu_table *table, size_t *column);

// As the notes give it, or else the name of a user's column; or NULL.
const char *pmu_unit_of_column(const struct pmu_table *table, size_t column);

// ---- Shared by the parts of the reader ----

struct pmu_table_reader {
    struct pmu_aggregate *aggregate;
    const struct pmu_table *table;
    struct pmu_table_use use;
    bool is_profile;
    pmu_u32_vec key_columns;  // by key
    bool *is_key, *is_cost;   // by column; a key column need not be a key of the aggregate
    enum pmu_run_part *parts; // by column, for the keys of a user's table
    pmu_u32_vec tuples;       // by row
    struct pmu_strings texts; // that tell rows apart
    pmu_u32_vec occurrences;  // by text
};

// from_profile.c: the samples, histograms and source lines of each row.
PMU_MUST_CHECK struct pmu_error *pmu_read_table_costs(struct pmu_table_reader *reader);

// Whether a column of a profile is a key. It goes by names, as csv has no notes that say so.
bool pmu_is_profile_key(const struct pmu_table *table, size_t column);

// Fails unless the table is a flat profile with all the columns that are needed to add it up.
PMU_MUST_CHECK struct pmu_error *pmu_check_profile_table(const struct pmu_table *table);

// from_figures.c: the other figures, as amounts.
PMU_MUST_CHECK struct pmu_error *pmu_read_table_figures(struct pmu_table_reader *reader);

// How often the keys of a row have come so far. A row whose keys all come again is of another run.
uint32_t pmu_occurrence_of_row(struct pmu_table_reader *reader, const struct pmu_cell *row);
