// A sink for tests that writes down all that it is sent. Ids are resolved, so two streams with the
// same meaning have the same transcript.
#pragma once

#include "libtrace/model/sink.h"

// Each kind has its own text, since a writer keeps the order only within a kind.
enum transcript_part {
    SAMPLES_PART,
    COUNTS_PART,
    RECORDS_PART,
    TABLES_PART,
    CATALOGS_PART,
    PART_COUNT
};

struct transcript {
    struct pmu_sink sink;
    struct pmu_buffer parts[PART_COUNT];
    size_t runs_ended, sample_count;
};

#define AUTO_TRANSCRIPT PMU_AUTO(transcript_deinit) struct transcript

struct transcript transcript_create(void);
void transcript_deinit(struct transcript *transcript);
bool transcripts_agree(const struct transcript *a, const struct transcript *b,
                       enum transcript_part part);
