// Makes the recording: warm-ups and runs, through the stages, to a pipe or a file.
#pragma once

#include "tools/rec/settings.h"

PMU_MUST_CHECK struct pmu_error *pmu_rec_record(struct pmu_job *job,
                                                struct pmu_rec_settings *settings);
