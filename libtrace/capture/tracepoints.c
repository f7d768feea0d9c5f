#include "libtrace/capture/tracepoints.h"

#include <errno.h>
#include <fnmatch.h>

void pmu_tracepoints_deinit(struct pmu_tracepoints *tracepoints)
{
    pmu_each (tracepoint, tracepoints)
        free(tracepoint->name);
    pmu_vec_deinit(tracepoints);
}

static void add_from_system(const char *folder, const char *system, const char *events,
                            struct pmu_tracepoints *found)
{
    PMU_AUTO_NAMES names = {0};
    pmu_sysfs_names(&names, "%s/%s", folder, system);
    pmu_each (name, &names) {
        int64_t id = 0;
        if (fnmatch(events, *name, 0) == 0 &&
            pmu_sysfs_number(&id, "%s/%s/%s/id", folder, system, *name))
            pmu_vec_push(found,
                         (struct pmu_tracepoint){pmu_format("%s:%s", system, *name), (uint64_t)id});
    }
}

struct pmu_error *pmu_find_tracepoints(const struct pmu_machine *machine, const char *systems,
                                       const char *events, struct pmu_tracepoints *found)
{
    static const char *const mounts[] = {"kernel/tracing", "kernel/debug/tracing"};
    for (size_t i = 0; i < PMU_COUNT_OF(mounts); i++) {
        PMU_AUTO_FREE char *folder = pmu_format("%s/%s/events", machine->sysfs, mounts[i]);
        PMU_AUTO_NAMES names = {0};
        if (pmu_sysfs_names(&names, "%s", folder)) {
            pmu_each (name, &names)
                if (fnmatch(systems, *name, 0) == 0)
                    add_from_system(folder, *name, events, found);
            return NULL;
        }
        if (errno == EACCES && i == 0)
            return pmu_fail("tracepoints are listed in %s, which this user may not read; run as "
                            "root, or remount tracefs with mode=755",
                            folder);
    }
    return pmu_fail("tracepoints need tracefs; as root, run 'mount -t tracefs none %s/%s'",
                    machine->sysfs, mounts[0]);
}
