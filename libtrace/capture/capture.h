// What is measured, and how. One capture serves any number of runs. It keeps the fallbacks that the
// kernel forced on the first run, so that later runs measure the same.
#pragma once

#include "libtrace/capture/command_input.h"
#include "libtrace/capture/live_code.h"
#include "libtrace/capture/selectors.h"
#include "libtrace/capture/watch.h"
#include "libtrace/model/sink.h"

#define PMU_FACT_ENDED "ended" // nanoseconds since 1970

enum {
    PMU_DEFAULT_FREQUENCY = 4000
};

struct pmu_sampling_options {
    uint64_t period, frequency; // at most one of them
    enum pmu_call_graph call_graph;
    uint32_t stack_size;  // for PMU_CALL_GRAPH_DWARF; 0 for the default
    uint64_t sample_type; // perf's bits for the optional fields
    uint64_t branch_filter, intr_registers, user_registers;
    bool has_switches; // record context switches
    bool has_off_cpu, keeps_kernel_of_waits;
    bool has_chosen_call_graph; // by its name, and not by -g
    bool has_clock;
    clockid_t clock;
    uint64_t ring_pages; // a power of two, or 0 to suit the rate
};

struct pmu_counting_options {
    uint64_t interval; // nanoseconds, or 0 to count the whole run
    bool is_per_cpu;
    bool reruns; // runs the command once for each group, so that no counter is shared
};

// It lasts as long as the recorder, and is never freed.
struct pmu_capture {
    const struct pmu_machine *machine;
    struct pmu_target target;
    struct pmu_command_input input; // zeroed unless the command may be executed more than once
    struct pmu_selectors selection;
    bool is_sampling;
    bool has_other_commands; // so one that cannot be executed is a failed run, and no error
    struct pmu_sampling_options sampling;
    struct pmu_counting_options counting;

    struct pmu_notes *notes; // gets the warnings that do not belong to one run
    // What the user should know but need not act on. Each is said once, when measuring has begun.
    struct pmu_list notices;
    size_t notices_said;
    void (*say)(void *context, const char *notice);
    // Called before each execution of the command. It fills in the outcome of what it runs.
    struct pmu_error *(*prepare)(void *context, struct pmu_outcome *outcome);
    void *context;

    // For sampling.
    struct pmu_live_code live_code;
    struct pmu_sink *symbolizer; // the stage that will name the kernel's code
};

PMU_PRINTF(2, 3) void pmu_capture_notice(struct pmu_capture *capture, const char *format, ...);

// Calls `prepare`. The command is to be executed unless the outcome then says that it was skipped.
PMU_MUST_CHECK struct pmu_error *pmu_capture_prepare(struct pmu_capture *capture,
                                                     struct pmu_outcome *outcome);

// Renews the command's input, starts the watch, and then says the notices.
PMU_MUST_CHECK struct pmu_error *pmu_capture_start(struct pmu_capture *capture,
                                                   struct pmu_watch *watch);

// ---- measure.c ----

// Makes one run: sets its facts and tags, sends its begin, and sends its samples and counts.
// The caller sends the end. A command that fails is no error: see the outcome. One that was
// skipped gives a failed run with nothing measured.
PMU_MUST_CHECK struct pmu_error *pmu_capture_run(struct pmu_capture *capture, struct pmu_run *run,
                                                 struct pmu_sink *sink,
                                                 struct pmu_outcome *outcome);

// Runs the command and only times it, from its start.
PMU_MUST_CHECK struct pmu_error *pmu_capture_rehearse(struct pmu_capture *capture,
                                                      struct pmu_outcome *outcome);

// The two kinds of run, in counting.c and sampling.c.
PMU_MUST_CHECK struct pmu_error *pmu_count_events(struct pmu_capture *capture, struct pmu_run *run,
                                                  struct pmu_sink *sink,
                                                  struct pmu_outcome *outcome);
PMU_MUST_CHECK struct pmu_error *pmu_sample_events(struct pmu_capture *capture, struct pmu_run *run,
                                                   struct pmu_sink *sink,
                                                   struct pmu_outcome *outcome);
