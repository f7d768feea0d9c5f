// Why perf_event_open refused an event. Its errno says little, so the cause is found by trying the
// event again without some of its features.
#pragma once

#include "libtrace/capture/selectors.h"

struct pmu_attempt {
    const struct pmu_machine *machine;
    struct pmu_task_and_cpu place;
    int group_fd;
};

// Opens the event and closes it. Returns 0 or the errno.
int pmu_probe(const struct pmu_attempt *attempt, const struct perf_event_attr *attr);

// The same, but also tries the other ways to ask for the event that some drivers insist on.
// If one of them opens, the attr is changed to it.
int pmu_probe_variants(const struct pmu_attempt *attempt, struct perf_event_attr *attr);

// Whether the kernel turns down the event even in this process's own user space.
bool pmu_is_unsupported(const struct pmu_machine *machine, const struct pmu_selector *selector);

// Whether this user may measure anything at all there.
bool pmu_may_measure(const struct pmu_machine *machine, struct pmu_task_and_cpu place);

// Whether the event opens alone, so that only its group is to blame.
bool pmu_is_crowded_out(const struct pmu_attempt *attempt, const struct perf_event_attr *attr);

// Whether an errno means that the machine cannot do it, or that we may not.
bool pmu_means_unsupported(int code);
bool pmu_means_forbidden(int code);

// The cause and the way out, to be freed.
char *pmu_explain_refusal(const struct pmu_attempt *attempt, const struct pmu_selector *selector,
                          int code);
