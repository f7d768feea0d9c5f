// --time: which samples and counts of a run lie in the window, and what that leaves of its times.
#pragma once

#include "libtrace/aggregate/conditions.h"
#include "libtrace/aggregate/slices.h"

// For one run. Set `window`, which must be set, and zero the rest.
struct pmu_window_cut {
    struct pmu_time_window window;
    bool has_rows; // in the window
    bool has_samples, has_waits;
    // The ends of intervals of counts, or 0: the last of all, before the window, and within it.
    uint64_t last_interval, last_before, last_within;
};

// Clears `keep` for the samples outside the window.
void pmu_window_select(struct pmu_window_cut *cut, const struct pmu_run *run,
                       const struct pmu_batch *batch, bool *keep);

// Leaves of each wait in a selected batch the part that lies in the window.
void pmu_window_cut_waits(const struct pmu_window_cut *cut, const struct pmu_run *run,
                          struct pmu_batch *batch);

// Whether an interval of counts that ends at this time belongs to the window.
bool pmu_window_holds_interval(struct pmu_window_cut *cut, uint64_t end);

// The rest are for a run that has ended.
bool pmu_window_holds_run(const struct pmu_window_cut *cut, const struct pmu_run *run);

// Sets the times of the slice to those that were really kept.
void pmu_window_fit_slice(const struct pmu_window_cut *cut, struct pmu_slice *slice);

// Makes the run's times those of the window, so that rates stay right.
void pmu_window_shorten_run(const struct pmu_window_cut *cut, struct pmu_run *run);
