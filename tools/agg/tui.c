#include "tools/agg/tui.h"

struct pmu_error *pmu_run_tui(struct pmu_job *job, struct pmu_profile_options *options,
                              bool has_source)
{
    (void)job, (void)options, (void)has_source;
    return pmu_fail("--tui needs ncurses, which this build lacks");
}
