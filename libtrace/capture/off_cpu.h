// What the recorder does for --off-cpu.
#pragma once

#include "libtrace/capture/capture.h"
#include "libtrace/kernel/off_cpu.h"

#if defined(__x86_64__) || defined(__i386__) || defined(__aarch64__) || defined(__arm__)
#define PMU_BEST_CALL_GRAPH PMU_CALL_GRAPH_DWARF
#else
#define PMU_BEST_CALL_GRAPH PMU_CALL_GRAPH_FP // stack dumps cannot be unwound
#endif

// Adds the event that samples each context switch, under the name off-cpu. If this user may not
// measure the kernel, it adds one that takes no samples, and a notice.
PMU_MUST_CHECK struct pmu_error *pmu_select_off_cpu(struct pmu_capture *capture);

// Tells when measuring begins, and which threads that are attached to are blocked. The tracker
// must be enabled already.
void pmu_begin_off_cpu(struct pmu_off_cpu *off_cpu, const struct pmu_capture *capture,
                       const struct pmu_watch *watch);
