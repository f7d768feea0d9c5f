// All that a profile has added up so far, by name, so that it outlives the runs. The adder and
// merge.c write it, and the views read it.
#pragma once

#include "libtrace/analysis/profile/call_tree.h"
#include "libtrace/analysis/profile/costs.h"
#include "libtrace/analysis/profile/histograms.h"
#include "libtrace/analysis/profile/source_text.h"

struct pmu_totals {
    struct pmu_label_set labels;
    struct pmu_event_totals events;
    uint64_t interval; // of the key `time`, in nanoseconds

    struct pmu_line_texts line_texts;

    // By the label of a row. Samples are left out if `omits_rows`.
    bool omits_rows;
    struct pmu_costs own;
    struct pmu_costs merged_children; // from tables
    struct pmu_histograms histograms;

    // Kept only if `has_chains`. A child of the root is a context, whose label has the keys that
    // do not describe a place. Below it are the frames, with the others, from the outermost.
    bool has_chains;
    bool keeps_printed_inlining; // see profile.h
    bool has_callers;            // whether any sample had one
    struct pmu_call_tree tree;
    struct pmu_costs tree_costs; // of the samples whose chain ends at each node
    // By event: its samples in the runs where none of them had a call chain.
    pmu_u64_vec chainless_samples;

    size_t sampled_runs, tables;
    size_t tables_with_children; // that can be added up under these keys
    size_t tables_with_runs;     // that have `run` as a column
    bool has_cut_table;
    struct pmu_notes merged_notes; // of tables, until the views are made
    struct pmu_notes notes;
};

// Warns of the samples that cannot be charged to their callers, if there are any.
void pmu_warn_of_no_callers(const struct pmu_totals *totals, struct pmu_notes *notes);
