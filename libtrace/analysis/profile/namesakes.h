// Functions that share a name have a qualifier each, which is shown only where a report has
// several of them. The notes keep what the cells leave out, so that partial tables still add up.
#pragma once

#include "libtrace/analysis/profile/labels.h"

// How the values of one report are shown. Set `labels`, add every label, and then ask.
struct pmu_wording {
    const struct pmu_label_set *labels;
    PMU_VEC(bool) is_used; // by value
    struct pmu_strings names;
    pmu_u32_vec uses_of_name; // by how many qualified values
    pmu_u32_vec qualified;    // those values
    struct pmu_buffer scratch;
};

#define PMU_AUTO_WORDING PMU_AUTO(pmu_wording_deinit) struct pmu_wording

void pmu_wording_deinit(struct pmu_wording *wording);
void pmu_wording_add(struct pmu_wording *wording, pmu_label label);

// "NAME", or "NAME (QUALIFIER)". It holds until the next call.
struct pmu_span pmu_wording_text(struct pmu_wording *wording, uint32_t value);

void pmu_add_key_columns(struct pmu_table *table, const struct pmu_label_set *labels);

// Fills a cell for each key, and returns the next cell.
struct pmu_cell *pmu_put_key_cells(struct pmu_wording *wording, struct pmu_table *table,
                                   struct pmu_cell *cells, pmu_label label);

// Adds "namesake(N)" for each qualified value: its text as shown, a tab, and its qualifier.
void pmu_note_namesakes(struct pmu_wording *wording, struct pmu_notes *notes);

// Drops those notes for rows that were cut.
void pmu_prune_namesakes(struct pmu_table *table);

struct pmu_noted_namesake {
    struct pmu_span shown, name, qualifier;
};

// False for any other note.
bool pmu_read_namesake(const struct pmu_note *note, struct pmu_noted_namesake *namesake);

// Reads those notes into a map from a value as it was shown to the value in full.
void pmu_read_namesakes(struct pmu_label_set *labels, const struct pmu_notes *notes,
                        struct pmu_map *full_value);
