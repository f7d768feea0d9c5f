// The threads and mappings that a dump's PERF_RECORD_ lines tell of.
#pragma once

#include "formats/read/script/printed.h"
#include "libtrace/model/run.h"

struct pmu_script_tasks;

struct pmu_script_tasks *pmu_script_tasks_create(struct pmu_run *run);
void pmu_script_tasks_destroy(struct pmu_script_tasks *tasks);

// `text` is what follows "PERF_RECORD_". Returns false if it is malformed.
bool pmu_script_tasks_apply(struct pmu_script_tasks *tasks, struct pmu_span text);

// Returns the sample's thread, whose addresses are the ones resolved from now on.
pmu_id pmu_script_tasks_enter(struct pmu_script_tasks *tasks,
                              const struct pmu_printed_sample *sample);

// A number other than 0 that stays the same only while addresses resolve in the same way.
uint32_t pmu_script_tasks_view(const struct pmu_script_tasks *tasks);

// Sets the module and offset of a location, if a mapping holds it. With a dso, it must be a mapping
// of that file. The location's role must be set.
bool pmu_script_tasks_resolve(struct pmu_script_tasks *tasks,
                              const struct pmu_printed_location *printed,
                              struct pmu_location *location);

// Adds the losses to the run.
void pmu_script_tasks_finish(struct pmu_script_tasks *tasks);
