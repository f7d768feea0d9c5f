// The labels of one run's locations, and its call chains as paths of such labels.
#pragma once

#include "libtrace/analysis/profile/call_tree.h"
#include "libtrace/analysis/profile/source_text.h"

// Set the first three members, and zero the rest.
struct pmu_places {
    struct pmu_label_set *labels;
    const struct pmu_run *run;
    bool is_inlining_shown;                                          // in the key sym
    pmu_u32_vec label_of_location, label_of_symbol, label_of_module; // plus one; 0 until known
    struct pmu_call_tree paths;
    pmu_u32_vec path_of_frame; // 0 until known
    pmu_u32_vec pending_frames, pending_scopes;
};

void pmu_places_deinit(struct pmu_places *places);

// Adds the text of each source line that has been labelled, once the run has ended.
void pmu_places_add_line_texts(const struct pmu_places *places, struct pmu_line_texts *texts);

// Gives the label of each sample's location.
void pmu_places_label(struct pmu_places *places, const struct pmu_batch *batch, pmu_label *labels);

// Gives the path from each sample's outermost caller to its location. If `inline` is a key or
// inlining is shown, each inlined call is a step of its own.
void pmu_places_trace(struct pmu_places *places, const struct pmu_batch *batch, pmu_node *paths);
