// Which events to record so that some metrics can be computed.
#pragma once

#include "libtrace/metrics/definitions.h"

// `names` are metrics, groups or events, as for -M. `cpu` may be NULL, which serves for metrics of
// generic events. `constants` are NAME=VALUE, as for --set: smt_on and core_wide (whole CPUs are
// measured), 0 or 1, choose between formulas. `absent` lists events of an earlier plan that the
// machine lacks; they take no place in a group. It may be NULL.
//
// Appends a list for perf's -e, such as "{cycles,instructions},task-clock". The events of one
// ratio are in one group wherever the CPU has the counters. A vendor's event goes by its name,
// which pmu_encode_event() knows, and on a hybrid CPU within its PMU, as in "cpu_core/slots/".
PMU_MUST_CHECK struct pmu_error *
pmu_plan_events(const struct pmu_definitions *definitions, const struct pmu_cpu_model *cpu,
                const struct pmu_list *constants, const struct pmu_list *names,
                const struct pmu_list *absent, struct pmu_buffer *events);
