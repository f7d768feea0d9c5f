// Samples in other tools' formats. Each is a last sink that writes to `output`, and accounts in
// `notes` for what its format cannot hold.
#pragma once

#include "libtrace/base/output.h"
#include "libtrace/model/sink.h"

// perf script's text, with its call chains.
struct pmu_sink *pmu_script_exporter_create(struct pmu_output *output, struct pmu_notes *notes);

// perf script's text with mappings and branch stacks, as llvm-profgen reads it.
struct pmu_sink *pmu_brstack_exporter_create(struct pmu_output *output, struct pmu_notes *notes);

// pprof's gzipped protocol buffer.
struct pmu_sink *pmu_pprof_exporter_create(struct pmu_output *output, struct pmu_notes *notes);
