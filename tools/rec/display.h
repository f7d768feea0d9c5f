// A stage that shows counts on the terminal: each interval as it comes, or else at the finish the
// mean of the runs.
#pragma once

#include "tools/rec/settings.h"

struct pmu_sink *pmu_rec_display_create(struct pmu_job *job,
                                        const struct pmu_rec_settings *settings,
                                        struct pmu_sink *next);
