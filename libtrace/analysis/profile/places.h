// The labels of one run's locations.
#pragma once

#include "libtrace/analysis/profile/labels.h"
#include "libtrace/analysis/profile/source_text.h"

// Set the first three members, and zero the rest.
struct pmu_places {
    struct pmu_label_set *labels;
    const struct pmu_run *run;
    bool is_inlining_shown;                                          // in the key sym
    pmu_u32_vec label_of_location, label_of_symbol, label_of_module; // plus one; 0 until known
};

void pmu_places_deinit(struct pmu_places *places);

// Gives the label of each sample's location.
void pmu_places_label(struct pmu_places *places, const struct pmu_batch *batch, pmu_label *labels);

pmu_label pmu_places_make_label(struct pmu_places *places, pmu_id location);

// For any location in the call chains of a batch that has been labelled.
static inline pmu_label pmu_label_of_place(struct pmu_places *places, pmu_id location)
{
    uint32_t known = places->label_of_location.at[location];
    return known ? known - 1 : pmu_places_make_label(places, location);
}

// The label of a location at one step of its inline chain.
pmu_label pmu_label_of_scope(struct pmu_places *places, pmu_id location, pmu_id scope);

// Adds the text of each source line that has been labelled, once the run has ended. With
// `has_inliners`, that includes the lines of inlined calls.
void pmu_places_add_line_texts(struct pmu_places *places, pmu_label tags, bool has_inliners,
                               struct pmu_line_texts *texts);
