// Namesakes that only their addresses tell apart cannot be matched from one build to another.
// This is a stage, and not part of a profile, since pmu-ratio makes a profile for each run.
#pragma once

#include "libtrace/model/notes.h"
#include "libtrace/model/sink.h"

// A stage that warns if runs or tables have such namesakes from different builds.
struct pmu_sink *pmu_build_audit_create(struct pmu_notes *notes, struct pmu_sink *next);
