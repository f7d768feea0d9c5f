// --time cuts a slice out of each run. Slices of one run that meet again are one run, and what
// each of them repeats of the whole run, such as its lost records, counts once.
#pragma once

#include "libtrace/aggregate/aggregate.h"

struct pmu_slice {
    uint64_t run;      // a hash of the whole run, which tells its slices from those of others
    uint64_t from, to; // nanoseconds from its start
};

// False if the run is whole.
bool pmu_slice_of_run(const struct pmu_run *run, struct pmu_slice *slice);
void pmu_mark_slice(struct pmu_run *run, struct pmu_slice slice);

// Notes in a slice the losses that it repeats, before the filter adds its own. `samples` and
// `counts` are how many the filter was given.
void pmu_mark_whole_run_losses(struct pmu_run *run, struct pmu_slice slice, uint64_t samples,
                               uint64_t counts);

// Notes that `amount` of the total `key` is there again in every other slice of the run.
void pmu_note_whole_run(struct pmu_notes *notes, struct pmu_slice slice, const char *key,
                        uint64_t amount);

bool pmu_is_whole_run_note(const char *key);

// Takes out of the totals what several slices have repeated.
void pmu_count_whole_runs_once(struct pmu_notes *notes);

// Makes one run of slices that adjoin and share their rows. Call it after pmu_aggregate_finish().
void pmu_join_slices(struct pmu_aggregate *aggregate);
