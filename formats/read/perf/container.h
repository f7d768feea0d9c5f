// The outer shape of perf.data: its magic, and the sections of a file that is not in pipe mode.
#pragma once

#include "formats/read/perf/events.h"

enum {
    PMU_PERF_PIPE_HEADER_SIZE = 16
};

struct pmu_perf_section {
    struct pmu_span bytes; // NULL if there is no such section
    uint64_t offset;
};

struct pmu_perf_sections {
    struct pmu_perf_section data, features[PMU_FEATURE_LIMIT];
    uint64_t end; // of the last of them
};

bool pmu_perf_has_magic(struct pmu_span head);

// Reads the first PMU_PERF_PIPE_HEADER_SIZE bytes.
PMU_MUST_CHECK struct pmu_error *pmu_perf_read_magic(struct pmu_span head, bool *swapped,
                                                     bool *is_pipe);

// Finds the sections, and adds the events. After damage, all that came before it is still there.
PMU_MUST_CHECK struct pmu_error *pmu_perf_read_sections(struct pmu_span file,
                                                        struct pmu_perf_events *events,
                                                        struct pmu_perf_sections *sections);
