// The stage that makes runs fit to publish. For each run it makes a fresh one, and copies into it
// only what is known to be harmless and is still in use. So a fact, field, column or record that
// the toolkit gains is left out until this folder lists it.
#pragma once

#include "libtrace/model/sink.h"

#define PMU_FACT_REDACTED "redacted"

// The arguments in the one line of history that a redacted run has.
#define PMU_REDACTION_HISTORY "--redact"

// It holds a run's samples in memory, compressed, until the run ends. `dropped` gets a total for
// each kind of thing that is left out. With `is_one_file`, the file's name tells no runs apart, and
// is left out too.
struct pmu_sink *pmu_redactor_create(struct pmu_notes *dropped, bool is_one_file,
                                     struct pmu_sink *next);
