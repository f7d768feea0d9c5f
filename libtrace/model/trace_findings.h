// What the decoding of a hardware trace lost or doubts. It travels with the run as facts, not as
// losses and warnings, because a later decoding with more of the code replaces it.
#pragma once

#include "libtrace/model/notes.h"
#include "libtrace/model/run.h"

// How many samples the trace gave, once it has been decoded.
#define PMU_FACT_TRACE_SAMPLES "trace_samples"
// How many stretches of it made no sense.
#define PMU_FACT_TRACE_GARBLED "trace_garbled"
// Set once the run's samples have been filtered. A later decoding would escape that filter.
#define PMU_FACT_TRACE_FILTERED "trace_filtered"

// Replaces the run's findings with these totals, whose keys start with "trace_", and warnings.
void pmu_findings_store(struct pmu_run *run, const struct pmu_notes *findings);

// Notes the gaps, damage and missing code that this or an earlier pass found.
void pmu_findings_report(const struct pmu_run *run, struct pmu_notes *notes);

// Whether one of the run's warnings holds the text.
bool pmu_findings_mention(const struct pmu_run *run, const char *text);
