// The order of the runs, and how far they have got. Each round has every combination once, in a
// shuffled order, so that drift cannot pass for a difference between them.
#pragma once

#include "tools/rec/settings.h"

// What is known of one combination.
struct pmu_combination {
    uint64_t turns, time; // warm-ups and runs so far, and the nanoseconds that they took in all
    uint64_t runs, failed_runs;
    int failed_status;              // the first
    struct pmu_buffer warmup_times; // seconds, as a comma list
};

struct pmu_rounds {
    const struct pmu_rec_settings *settings;
    PMU_VEC(struct pmu_combination) combinations;
    pmu_u32_vec order;          // of this round
    uint64_t turns, turn_start; // how many have begun, and when the last one did
    uint64_t next_showing;
    bool shows_progress, is_shown;

    // The turn at hand.
    uint32_t combination;
    bool is_warmup;
};

void pmu_rounds_init(struct pmu_rounds *rounds, const struct pmu_rec_settings *settings);
void pmu_rounds_deinit(struct pmu_rounds *rounds);

// Ends the turn at hand and begins the next, or returns false after the last. Progress is shown
// only here, so that it costs no run any time.
bool pmu_rounds_next(struct pmu_rounds *rounds);

// To be called before anything else goes to the terminal.
void pmu_rounds_wipe_progress(struct pmu_rounds *rounds);

// Counts the run of this turn, and gives it the tags and facts of its combination.
void pmu_rounds_describe(struct pmu_rounds *rounds, struct pmu_run *run);
void pmu_rounds_count_failure(struct pmu_rounds *rounds, int status);

// Names the combinations that failed, if there are parameters.
void pmu_rounds_warn(const struct pmu_rounds *rounds, struct pmu_notes *notes);
