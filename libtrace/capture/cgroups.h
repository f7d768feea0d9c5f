// The hierarchy of cgroups that perf events go by.
#pragma once

#include "libtrace/base/buffer.h"

// Opens a cgroup, given by its path in the hierarchy or by its folder. *name gets the former, as
// samples have it, to be freed.
PMU_MUST_CHECK struct pmu_error *pmu_open_cgroup(const char *given, int *fd, char **name);

struct pmu_cgroup {
    uint64_t id; // as samples have it
    const char *name, *folder;
};

typedef void pmu_cgroup_visitor(void *context, const struct pmu_cgroup *cgroup);

// Visits a cgroup and all below it. NULL is the root.
void pmu_visit_cgroups(const char *name, pmu_cgroup_visitor *visit, void *context);
