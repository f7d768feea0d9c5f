#include "tools/rec/summary.h"

#include <inttypes.h>

#define FULL_COVERAGE 99.95 // percent

static struct pmu_rec_summary *summary_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct pmu_rec_summary, sink);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    summary_of(sink)->samples += batch->count;
    for (size_t row = 0; row < batch->count; row++)
        summary_of(sink)->period += batch->period[row];
    return pmu_send_samples(sink->next, run, batch);
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    struct pmu_rec_summary *summary = summary_of(sink);
    for (const struct pmu_count *one = counts; one < counts + count; one++) {
        if (one->parts & PMU_COUNT_HAS_RUNNING_PCT && one->running_pct < summary->least_coverage) {
            pmu_id name = run->catalog.events.at[one->event].name;
            free(summary->least_covered);
            summary->least_covered = pmu_copy_string(pmu_text(&run->catalog, name));
            summary->least_coverage = one->running_pct;
        }
    }
    return pmu_send_counts(sink->next, run, counts, count);
}

static struct pmu_error *end_run(struct pmu_sink *sink, struct pmu_run *run)
{
    struct pmu_rec_summary *summary = summary_of(sink);
    const char *status = pmu_run_tag(run, PMU_TAG_EXIT);
    summary->runs++;
    bool has_failed = status && strcmp(status, "0") != 0;
    if (has_failed && pmu_run_fact(run, PMU_FACT_INTERRUPTED))
        pmu_notes_warn(&summary->job->notes,
                       "a signal ended the run early; the command's exit status was %s", status);
    else
        summary->failed_runs += has_failed;
    summary->lost += pmu_run_loss(run, PMU_LOSS_LOST);
    summary->throttled += pmu_run_loss(run, PMU_LOSS_THROTTLED);
    pmu_each (remark, &run->catalog.remarks)
        if (remark->kind == PMU_REMARK_WARNING)
            pmu_notes_warn(&summary->job->notes, "%s", pmu_text(&run->catalog, remark->value));
    return pmu_send_end(sink->next, run);
}

static bool is_refused_for(const struct pmu_selector *selector, const char *cause)
{
    return selector->refusal && strcmp(selector->refusal, cause) == 0;
}

// One line for each cause. Of the default events it is only a note, since nobody asked for them.
static void tell_of_unsupported(const struct pmu_rec_summary *summary)
{
    const struct pmu_rec_settings *settings = summary->settings;
    const struct pmu_selectors *selection = &settings->capture.selection;
    PMU_AUTO_NAMES causes = {0};
    pmu_each (selector, selection)
        if (selector->refusal && !pmu_list_has(&causes, selector->refusal))
            pmu_list_add(&causes, pmu_span_of(selector->refusal));
    pmu_each (cause, &causes) {
        PMU_AUTO_BUFFER line = {0};
        PMU_AUTO_NAMES names = {0};
        bool is_unknown = false;
        pmu_each (selector, selection) {
            if (is_refused_for(selector, *cause) && !pmu_list_has(&names, selector->name)) {
                pmu_list_add(&names, pmu_span_of(selector->name));
                is_unknown = selector->is_unknown;
                pmu_putf(&line, "%s%s", line.count ? ", " : "", selector->name);
            }
        }
        pmu_putf(&line, " not supported: %s", *cause);
        if (is_unknown && settings->metric_files.count)
            pmu_put(&line, "; or if it is a vendor's name, give the folder with the lists of "
                           "events to --metric-file");
        if (settings->events.count || settings->metrics.count)
            pmu_notes_warn(&summary->job->notes, "%s", pmu_buffer_text(&line));
        else if (!settings->is_quiet)
            pmu_job_say(summary->job, "%s", pmu_buffer_text(&line));
    }
}

// The one core type that all hardware events of a hybrid CPU are for, or NULL.
static const struct pmu_device *only_core_type(const struct pmu_capture *capture)
{
    const struct pmu_device *type = NULL;
    pmu_each (selector, &capture->selection) {
        if (!pmu_is_core_event(selector) || selector->refusal)
            continue;
        if (type && type != selector->device)
            return NULL;
        type = selector->device;
    }
    return capture->machine->core_count > 1 ? type : NULL;
}

static void warn_of_coverage(const struct pmu_rec_summary *summary)
{
    const struct pmu_capture *capture = &summary->settings->capture;
    const struct pmu_device *type = only_core_type(capture);
    if (type && summary->least_coverage == 0 && !capture->target.cpus.count) {
        PMU_AUTO_FREE char *cpus = pmu_sysfs_text("%s/cpus", type->path);
        pmu_notes_warn(&summary->job->notes,
                       "%s was not counted, most likely as the command never ran on %s; keep it "
                       "there with 'taskset -c %s'",
                       summary->least_covered, type->name, cpus ? cpus : "CPUS");
        return;
    }
    pmu_notes_warn(&summary->job->notes, "%s had a counter for only %.1f%% of the time, so %s; %s",
                   summary->least_covered, summary->least_coverage,
                   summary->least_coverage == 0 ? "it was not counted"
                   : capture->is_sampling       ? "its samples cover only that part"
                                                : "its count is scaled up",
                   capture->is_sampling || capture->counting.reruns || summary->least_coverage == 0
                       ? "ask for fewer events at once, or turn off kernel.nmi_watchdog"
                       : "ask for fewer events, or use --no-multiplex");
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    const struct pmu_rec_summary *summary = summary_of(sink);
    struct pmu_job *job = summary->job;
    tell_of_unsupported(summary);
    if (summary->least_covered)
        warn_of_coverage(summary);
    if (summary->lost)
        pmu_notes_warn(&job->notes,
                       "%" PRIu64 " records were lost beside %" PRIu64 " samples kept, as the ring "
                       "buffers filled; sample less often, or enlarge them with -m",
                       summary->lost, summary->samples);
    if (summary->throttled)
        pmu_notes_warn(&job->notes,
                       "the kernel throttled sampling %" PRIu64
                       " times, so sums of periods and counted totals are too low; sample less "
                       "often, or raise kernel.perf_event_max_sample_rate",
                       summary->throttled);
    if (summary->failed_runs && summary->runs == 1)
        pmu_notes_warn(&job->notes, "the command failed with exit status %d", job->status);
    else if (summary->failed_runs)
        pmu_notes_warn(&job->notes,
                       "the command failed in %" PRIu64 " of %" PRIu64 " runs, first "
                       "with exit status %d",
                       summary->failed_runs, summary->runs, job->status);
    return pmu_send_finish(sink->next);
}

struct pmu_rec_summary pmu_rec_summary(struct pmu_job *job, const struct pmu_rec_settings *settings,
                                       struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {
        .samples = take_samples, .counts = take_counts, .end = end_run, .finish = finish};
    return (struct pmu_rec_summary){
        {&ops, next, next->wants}, job, settings, .least_coverage = FULL_COVERAGE};
}
