// pmu-rec's command line. The settings last as long as the process, and are never freed.
#pragma once

#include "libtrace/capture/capture.h"
#include "tools/common/job.h"
#include "tools/rec/suite.h"

struct pmu_rec_settings {
    struct pmu_capture capture;
    const char *cgroup; // as it was given
    struct pmu_list events, metrics, metric_files, tags, tag_patterns;
    struct pmu_list filters; // by item of `events`, as far as there are any; "" for none
    struct pmu_suite suite;
    const char *prepare, *stdout_path;
    const char *output, *format, *model, *sysfs, *level;
    uint64_t repeats, warmups, load_latency;
    // PMU_EMBED_HOST for "none". If it was not given, files get the code and pipes nothing.
    enum pmu_embed embed;
    bool keeps_stacks;
    unsigned detail; // how often -d was given
    bool is_stat, is_system_wide, samples_memory, measures_overhead;
    bool is_listing, is_dry_run, is_quiet;
    // These go into the capture's sample_type.
    bool has_weight, has_raw, has_physical_address, has_data_page_size, has_code_page_size;
};

static inline bool pmu_rec_is_recording(const struct pmu_rec_settings *settings)
{
    return !settings->is_listing && !settings->is_dry_run;
}

static inline bool pmu_rec_has_rounds(const struct pmu_rec_settings *settings)
{
    return settings->repeats > 1 || settings->suite.count;
}

static inline bool pmu_rec_names_a_file(const struct pmu_rec_settings *settings)
{
    return settings->output && strcmp(settings->output, "-") != 0;
}

// Refuses options that do not go together, and completes the capture's options and target.
PMU_MUST_CHECK struct pmu_error *pmu_rec_finish_settings(struct pmu_rec_settings *settings,
                                                         struct pmu_job *job);

pmu_setter pmu_rec_set_filter;        // struct pmu_rec_settings
pmu_setter pmu_rec_set_off_cpu;       // struct pmu_sampling_options
pmu_setter pmu_rec_set_frequency;     // uint64_t; "max" is UINT64_MAX
pmu_setter pmu_rec_set_milliseconds;  // uint64_t nanoseconds; a bare number is milliseconds
pmu_setter pmu_rec_set_delay;         // the same, and it may be 0
pmu_setter pmu_rec_set_ring_pages;    // uint64_t
pmu_setter pmu_rec_set_cpus;          // pmu_u32_vec
pmu_setter pmu_rec_set_tasks;         // pmu_u32_vec
pmu_setter pmu_rec_set_call_graph;    // struct pmu_sampling_options; no value means "fp"
pmu_setter pmu_rec_set_clock;         // struct pmu_sampling_options
pmu_setter pmu_rec_set_branch_filter; // uint64_t; no value means "any"
pmu_setter pmu_rec_set_registers;     // uint64_t; no value means all
pmu_setter pmu_rec_set_embed;         // enum pmu_embed
pmu_setter pmu_rec_set_one_more;      // unsigned
pmu_setter pmu_rec_set_nothing;       // for perf's options that ask for what is always done
