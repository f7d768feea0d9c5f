// The hierarchy of cgroups that perf events go by.
#pragma once

#include "libtrace/base/buffer.h"

// Opens a cgroup, given by its path in the hierarchy or by its folder. *name gets the former, as
// samples have it, to be freed.
PMU_MUST_CHECK struct pmu_error *pmu_open_cgroup(const char *given, int *fd, char **name);

// Adds the record that gives the path of a cgroup's id, for that cgroup and all below it.
void pmu_synthesize_cgroups(struct pmu_buffer *records, const char *name);
