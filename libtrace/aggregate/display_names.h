// How the values of keys are shown. Functions that share a name have a qualifier each, which is
// shown only where a report has several of them.
#pragma once

#include "libtrace/aggregate/tuples.h"

// Set `tuples` and zero the rest. Add every tuple of the report before asking for a name.
struct pmu_display_names {
    const struct pmu_tuples *tuples;
    PMU_VEC(bool) is_used;    // by value
    pmu_u32_vec uses_of_name; // by string: how many of the values in use have that name
    struct pmu_strings texts;
};

#define PMU_AUTO_DISPLAY_NAMES PMU_AUTO(pmu_display_names_deinit) struct pmu_display_names

void pmu_display_names_deinit(struct pmu_display_names *names);

void pmu_display_names_add(struct pmu_display_names *names, pmu_tuple tuple);

// It lasts as long as `names`.
const char *pmu_display_name(struct pmu_display_names *names, pmu_value_id value);

// The cell of a value that is shown as `text`. One of text points at that.
struct pmu_cell pmu_key_cell(const struct pmu_key *key, const char *text);

void pmu_add_key_columns(struct pmu_table *table, const struct pmu_tuples *tuples);

// Fills a cell for each key, and returns the next cell.
struct pmu_cell *pmu_put_key_cells(struct pmu_display_names *names, struct pmu_table *table,
                                   struct pmu_cell *cells, pmu_tuple tuple);

// Cells leave out a qualifier that the report does not need, but a later merge may. This adds the
// note "namesake(N)" for each qualified value of these rows: its text as shown, a tab, and its
// qualifier.
void pmu_note_qualifiers(struct pmu_display_names *names, const pmu_u32_vec *rows,
                         struct pmu_notes *notes);

#define PMU_QUALIFIER_NOTE "namesake("
