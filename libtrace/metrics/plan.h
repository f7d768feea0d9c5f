// Which events to record so that some metrics can be computed.
#pragma once

#include "libtrace/metrics/definitions.h"

struct pmu_plan_options {
    const struct pmu_definitions *definitions;
    const struct pmu_cpu_model *cpu; // may be NULL, which serves for metrics of generic events
    // NAME=VALUE, as for --set: smt_on and core_wide (whole CPUs are measured), 0 or 1, choose
    // between formulas.
    const struct pmu_list *constants;
    // Events of an earlier plan that the machine lacks; they take no place in a group. May be NULL.
    const struct pmu_list *absent;
    // Whether there are the PMUs cpu_atom and cpu_lowpower. Some CPUs of a hybrid model lack them.
    bool has_small_cores, has_low_power_cores;
};

// `names` are metrics, groups or events, as for -M. Fills an empty buffer with a list for perf's
// -e, such as "{cycles,instructions},task-clock". The events of one ratio are in one group wherever
// the CPU has the counters. A vendor's event goes by its name, which pmu_encode_event() knows. Each
// type of core has its own events, within its PMU, as in "cpu_core/slots/".
PMU_MUST_CHECK struct pmu_error *pmu_plan_events(const struct pmu_plan_options *options,
                                                 const struct pmu_list *names,
                                                 struct pmu_buffer *events);
