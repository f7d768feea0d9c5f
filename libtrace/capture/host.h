// What only the recording host knows about itself.
#pragma once

#include "libtrace/capture/machine.h"
#include "libtrace/model/run.h"

// Sets the run's facts about the CPU, its topology and the kernel, and its `host` tag.
void pmu_describe_host(struct pmu_run *run, const struct pmu_machine *machine);

// The CPU's identity in the form of PMU_FACT_CPUID, to be freed; or NULL.
char *pmu_host_cpuid(const struct pmu_machine *machine);

// The most hardware threads that any core has online, or 0 if that is unknown.
size_t pmu_host_threads_per_core(const struct pmu_machine *machine);
