// How the views of pmu-agg read their input.
#pragma once

#include "libtrace/reports/profile/flat.h"
#include "libtrace/reports/profile/profile.h"
#include "tools/common/job.h"

// All that the browser shows, gathered in one pass, since the input may be a pipe.
struct pmu_browser_input {
    struct pmu_sink sink;
    struct pmu_sink *profile, *annotation;
    bool hides_threads;     // the profile's key `tid` is there only to zoom by
    bool sorts_by_children; // as with --children, and not by each row's own cost
    struct pmu_list header; // lines about the runs and the report
    size_t run_count;
};

#define PMU_AUTO_BROWSER_INPUT PMU_AUTO(pmu_browser_input_deinit) struct pmu_browser_input

// Sends the input to `sink`, and warns if its samples cover less than was counted.
PMU_MUST_CHECK struct pmu_error *pmu_read_samples(struct pmu_job *job, struct pmu_sink *sink);

// Sends the input to `sink`, which is or feeds `annotation`. -S and -d pick the samples, but the
// branch stacks of all samples tell how their code ran.
PMU_MUST_CHECK struct pmu_error *
pmu_read_for_annotation(struct pmu_job *job, struct pmu_sink *annotation, struct pmu_sink *sink);

// Fills a zeroed input. `options` must outlive it.
PMU_MUST_CHECK struct pmu_error *pmu_browser_input_read(struct pmu_browser_input *input,
                                                        struct pmu_job *job,
                                                        struct pmu_profile_options *options);
void pmu_browser_input_deinit(struct pmu_browser_input *input);

// Keeps the rows that have `value` for `key`, unless `value` is NULL.
struct pmu_zoom {
    const char *key;
    char *value;
};

// Fills a zeroed aggregate with those rows. Its totals stay those of the whole.
PMU_MUST_CHECK struct pmu_error *pmu_browser_input_zoom(const struct pmu_browser_input *input,
                                                        const struct pmu_zoom *zooms,
                                                        size_t zoom_count,
                                                        struct pmu_aggregate *part);
