// A filter that picks among the samples or counts of a run leaves a slice of it. Slices of one run
// that meet again are one run, and what each of them repeats of the whole run, such as its lost
// records, counts once.
#pragma once

#include "libtrace/aggregate/aggregate.h"

struct pmu_slice {
    uint64_t run;      // a hash of the whole run, which tells its slices from those of others
    uint64_t from, to; // --time, in nanoseconds from its start
    // Hashes of the other filters, or 0 for none: of those that pick rows, and of -e.
    uint32_t rows, events;
};

static inline bool pmu_slice_has_all_time(struct pmu_slice slice)
{
    return !slice.from && slice.to == UINT64_MAX;
}

// As in the fact PMU_FACT_SLICE. To be freed.
char *pmu_format_slice(struct pmu_slice slice);
// False for NULL, or for other text.
bool pmu_parse_slice(const char *text, struct pmu_slice *slice);

// The text of the slice that `cut` leaves of the one in `earlier`, which is NULL for a whole run.
// To be freed.
char *pmu_cut_slice(const char *earlier, struct pmu_slice cut);

// Whether a fact, tag, loss or note is about a slice and has the hash of a filter, which could
// confirm a guess at the filter's words.
bool pmu_has_hash_of_filter(const char *key, const char *value);

// ---- Totals that slices repeat ----

#define PMU_OVERLAP_WARNING "slices of one run overlap, so what is in both counts twice"

// Notes that `amount` of the total `key` is there again in every other slice of the run.
void pmu_note_whole_run(struct pmu_notes *notes, struct pmu_slice slice, const char *key,
                        uint64_t amount);

bool pmu_is_whole_run_note(const char *key);

// The key of the total that such a note is about in the end. Any other key is its own.
struct pmu_span pmu_total_of_note(const char *key);

// Takes out of the totals what several slices have repeated. Warns if they have kept more between
// them than the run had.
void pmu_count_whole_runs_once(struct pmu_notes *notes);

// For a report that cannot be merged.
void pmu_drop_whole_run_notes(struct pmu_notes *notes);

// Makes one run of slices that fit together and share their rows. It is in join_slices.c. Call it
// after pmu_aggregate_finish().
void pmu_join_slices(struct pmu_aggregate *aggregate);
