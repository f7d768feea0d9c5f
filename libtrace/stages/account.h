// The last stage: it accounts in a report's notes for all that reached the analysis.
#pragma once

#include "libtrace/aggregate/aggregate.h"
#include "libtrace/model/sink.h"

// Adds up "runs", "failed_runs", "samples", "counts" and each kind of loss; "elapsed_ns" over the
// "timed_runs" that know it; names the CPU; and repeats the warnings of runs and tables. A run that
// holds a table adds no totals, as the table has its own. The other runs join
// `runs` unless that is NULL. Both it and `notes` must outlive the stage.
struct pmu_sink *pmu_accountant_create(struct pmu_notes *notes, struct pmu_run_table *runs,
                                       struct pmu_sink *next);
