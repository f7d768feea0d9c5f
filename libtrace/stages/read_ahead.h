// Reads many inputs on several threads, while one sink sees them one by one, in order.
//
// Each input's runs are held in memory up to a bound. Its thread then waits for the input's turn,
// and drives the sink itself. The same is held back at any number of threads, so the sink sees
// the same.
#pragma once

#include "libtrace/model/sink.h"

struct pmu_sources {
    size_t count;
    // Sends one input to `sink`. Several run at once.
    struct pmu_error *(*read)(void *context, size_t input, struct pmu_sink *sink);
    // The input's turn has come. Until it is done, no other thread is in the real sink.
    void (*start_turn)(void *context, size_t input);
    // Sees an input's error, in its turn, and returns the one to report.
    struct pmu_error *(*explain)(void *context, size_t input, struct pmu_error *error);
    void *context;
};

// Stops at the first input that fails.
PMU_MUST_CHECK struct pmu_error *pmu_read_ahead(const struct pmu_sources *sources, unsigned threads,
                                                struct pmu_sink *sink);
