// Makes one run, by counting or by sampling, and describes its target and its outcome.
#include <inttypes.h>

#include "libtrace/capture/capture.h"
#include "libtrace/capture/host.h"

static void set_list_fact(struct pmu_run *run, const char *key, const pmu_u32_vec *numbers)
{
    PMU_AUTO_BUFFER text = {0};
    pmu_each (number, numbers)
        pmu_putf(&text, "%s%u", text.count ? "," : "", *number);
    if (text.count)
        pmu_run_set_fact(run, key, "%s", pmu_buffer_text(&text));
}

static void describe_target(struct pmu_run *run, const struct pmu_target *target)
{
    PMU_AUTO_BUFFER command = {0};
    pmu_each (word, &target->command)
        pmu_putf(&command, "%s%s", word == target->command.at ? "" : " ", *word);
    if (command.count)
        pmu_run_set_tag(run, PMU_TAG_COMMAND, pmu_buffer_text(&command));
    pmu_run_set_fact(run, PMU_FACT_SYSTEM_WIDE, "%d", target->cpus.count && !target->cgroup);
    if (target->cgroup)
        pmu_run_set_fact(run, PMU_FACT_MEASURED_CGROUP, "%s", target->cgroup);
    set_list_fact(run, "measured_cpus", &target->cpus);
    set_list_fact(run, "measured_pids", &target->pids);
    set_list_fact(run, "measured_tids", &target->tids);
}

static void set_seconds(struct pmu_run *run, const char *key, uint64_t nanoseconds)
{
    pmu_run_set_fact(run, key, "%.9f", (double)nanoseconds / PMU_NANOSECONDS_PER_SECOND);
}

static void describe_usage(struct pmu_run *run, const struct pmu_target *target,
                           const struct pmu_outcome *outcome)
{
    set_seconds(run, PMU_FACT_ELAPSED, outcome->elapsed);
    if (target->delay && outcome->elapsed == 0)
        pmu_run_warn(run, "nothing was measured: the run ended before the delay did");
    if (!pmu_has_cpu_times(target))
        return;
    set_seconds(run, PMU_FACT_USER_TIME, outcome->user_time);
    set_seconds(run, PMU_FACT_SYSTEM_TIME, outcome->system_time);
    if (outcome->max_rss)
        pmu_run_set_fact(run, PMU_FACT_MAX_RSS, "%" PRIu64, outcome->max_rss);
}

static void describe_outcome(struct pmu_run *run, const struct pmu_target *target,
                             const struct pmu_outcome *outcome)
{
    if (!outcome->was_skipped)
        describe_usage(run, target, outcome);
    else if (!outcome->interruption)
        pmu_run_warn(run, "--prepare failed with exit status %d, so the command was not run",
                     outcome->status);
    if (target->command.count) {
        PMU_AUTO_FREE char *status = pmu_format("%d", outcome->status);
        pmu_run_set_tag(run, PMU_TAG_EXIT, status);
    }
    if (outcome->interruption)
        pmu_run_set_fact(run, PMU_FACT_INTERRUPTED, "%s", strsignal(outcome->interruption));
    pmu_run_set_fact(run, PMU_FACT_ENDED, "%" PRIu64, pmu_wall_time());
    if (outcome->left_children && target->pids.count + target->tids.count == 0 &&
        !target->ignores_children)
        pmu_run_warn(run,
                     "processes that the command started outlived the measurement, so the rest "
                     "of their work is missing; make the command wait for them");
}

static void warn_of_drained_input(struct pmu_capture *capture, struct pmu_run *run)
{
    int fd = pmu_command_input_find_drained(&capture->input);
    if (fd < 0)
        return;
    PMU_AUTO_FREE char *name =
        fd ? pmu_format("/dev/fd/%d", fd) : pmu_copy_string("standard input");
    pmu_run_warn(run,
                 "the command ran more than once, but %s is a pipe, and what one pass read from it "
                 "was missing for the next; take the input from a file",
                 name);
}

struct pmu_error *pmu_capture_run(struct pmu_capture *capture, struct pmu_run *run,
                                  struct pmu_sink *sink, struct pmu_outcome *outcome)
{
    PMU_TRY(pmu_capture_prepare(capture, outcome));
    pmu_describe_host(run, capture->machine);
    describe_target(run, &capture->target);
    if (outcome->was_skipped)
        PMU_TRY(pmu_send_begin(sink, run));
    else if (capture->is_sampling)
        PMU_TRY(pmu_sample_events(capture, run, sink, outcome));
    else
        PMU_TRY(pmu_count_events(capture, run, sink, outcome));
    describe_outcome(run, &capture->target, outcome);
    warn_of_drained_input(capture, run);
    return NULL;
}

struct pmu_error *pmu_capture_rehearse(struct pmu_capture *capture, struct pmu_outcome *outcome)
{
    PMU_TRY(pmu_capture_prepare(capture, outcome));
    if (outcome->was_skipped)
        return NULL;
    struct pmu_target undelayed = capture->target;
    undelayed.delay = 0;
    PMU_AUTO_WATCH watch = {0};
    PMU_TRY(pmu_watch_init(&watch, &undelayed));
    PMU_TRY(pmu_capture_start(capture, &watch));
    *outcome = pmu_watch_finish(&watch);
    return NULL;
}
