// One recording as it is read: what its features and perf's own records mean.
#pragma once

#include "formats/read/importer.h"
#include "formats/read/perf/stat.h"

#define PMU_PERF_DATA_NAME "perf-data"

struct pmu_perf_recording {
    const struct pmu_import *import;
    struct pmu_run *run;
    struct pmu_sink *sink; // the stage that adds simpleperf's names, and then the import's
    struct pmu_kernel_decoder *decoder;
    struct pmu_perf_events events;
    struct pmu_perf_stat stat;
    struct pmu_buffer feature_names;
    uint64_t unknown_records, unknown_features;
    bool swapped;
    bool is_directory; // its records are spread over files, and rounds say nothing of their order
    bool is_compressed, is_damaged;
};

// A record of perf's own.
struct pmu_perf_record {
    struct pmu_span body;    // with the payload
    struct pmu_span payload; // which follows some types, beyond the size in their header
    uint64_t offset;
    uint32_t type;
    uint16_t misc;
};

void pmu_perf_recording_init(struct pmu_perf_recording *recording, const struct pmu_import *import,
                             const struct pmu_kernel_decoder_options *options);
void pmu_perf_recording_deinit(struct pmu_perf_recording *recording);

// Under --salvage, notes damage and returns NULL. Returns any other error.
PMU_MUST_CHECK struct pmu_error *pmu_perf_salvage(struct pmu_perf_recording *recording,
                                                  struct pmu_error *error);

// These two take in what describes the recording, and send nothing. They may come before the begin.
PMU_MUST_CHECK struct pmu_error *pmu_perf_learn_feature(struct pmu_perf_recording *recording,
                                                        uint64_t feature, struct pmu_span body,
                                                        uint64_t offset);
PMU_MUST_CHECK struct pmu_error *pmu_perf_learn_record(struct pmu_perf_recording *recording,
                                                       const struct pmu_perf_record *record);

PMU_MUST_CHECK struct pmu_error *pmu_perf_begin(struct pmu_perf_recording *recording);

// Acts on a record that has been learnt, and keeps it.
PMU_MUST_CHECK struct pmu_error *pmu_perf_use_record(struct pmu_perf_recording *recording,
                                                     const struct pmu_perf_record *record);

// These keep parts of a file's header as the records that pipe mode has for them.
PMU_MUST_CHECK struct pmu_error *pmu_perf_keep_events(struct pmu_perf_recording *recording);
PMU_MUST_CHECK struct pmu_error *pmu_perf_keep_feature(struct pmu_perf_recording *recording,
                                                       uint64_t feature, struct pmu_span body);

PMU_MUST_CHECK struct pmu_error *pmu_perf_end(struct pmu_perf_recording *recording);
