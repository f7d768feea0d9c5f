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

// The same for samples that are written as they come. A function shows its qualifier if another of
// its name is known when it is first asked for, so no two look alike. A zeroed one is empty.
struct pmu_streamed_names {
    struct pmu_strings texts; // names, and names with qualifiers
    pmu_u32_vec functions;    // by text: how many have that name; 1 for the text of one function
    pmu_u32_vec shown;        // by the text of a function: the one that it is shown as, or 0
    uint64_t catalog;         // its serial number
    size_t symbols;           // how many of its symbols have been counted
};

void pmu_streamed_names_deinit(struct pmu_streamed_names *names);

// The name of a symbol, or "". It lasts until the run ends.
struct pmu_span pmu_streamed_name(struct pmu_streamed_names *names,
                                  const struct pmu_catalog *catalog, pmu_id symbol);
