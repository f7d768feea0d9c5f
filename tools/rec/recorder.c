#include "tools/rec/recorder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libtrace/symbols/jit_watch.h"
#include "tools/rec/display.h"
#include "tools/rec/overhead.h"
#include "tools/rec/second_pass.h"
#include "tools/rec/summary.h"

struct recording {
    struct pmu_job *job;
    struct pmu_rec_settings *settings;
    struct pmu_signals signals;
    struct pmu_symbolizer_options symbols;
    struct pmu_sink *writer, *symbolizer, *display;
    struct pmu_contents_watch contents;
    struct pmu_rec_summary summary; // the first stage
    struct pmu_second_pass second_pass;
    int null_fd;

    struct pmu_buffer warmup_times;
    struct pmu_rec_overhead overhead;
    bool is_interrupted;
};

static void recording_deinit(struct recording *recording)
{
    pmu_rec_summary_deinit(&recording->summary);
    pmu_sink_destroy(recording->display);
    pmu_sink_destroy(recording->symbolizer);
    pmu_sink_destroy(recording->writer);
    pmu_jit_watch_destroy(recording->symbols.jit_watch);
    pmu_second_pass_deinit(&recording->second_pass);
    pmu_buffer_deinit(&recording->warmup_times);
    pmu_signals_deinit(&recording->signals);
    pmu_close_at(&recording->null_fd);
}

static void say(void *context, const char *notice)
{
    const struct recording *recording = context;
    if (!recording->settings->is_quiet)
        pmu_job_say(recording->job, "%s", notice);
}

// The kernel is slow to list its symbols, and must not do so while the command needs the CPU.
static void expect_kernel(void *context)
{
    const struct recording *recording = context;
    pmu_symbolizer_read_live_kallsyms(recording->symbolizer);
}

static void preview(void *context, struct pmu_span records)
{
    pmu_second_pass_preview(&((struct recording *)context)->second_pass, records);
}

static bool is_same_file(int a, int b)
{
    struct stat first, second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino && !S_ISCHR(first.st_mode);
}

// What the command would write into the stream goes to standard error, or failing that nowhere.
static struct pmu_error *keep_command_out_of(struct recording *recording, int stream_fd)
{
    struct pmu_target *target = &recording->settings->capture.target;
    target->stdout_fd = target->stderr_fd = -1;
    if (is_same_file(STDERR_FILENO, stream_fd)) {
        target->stderr_fd = recording->null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
        if (recording->null_fd < 0)
            return pmu_fail_errno("cannot open /dev/null");
    }
    if (stream_fd == STDOUT_FILENO || is_same_file(STDOUT_FILENO, stream_fd))
        target->stdout_fd = target->stderr_fd >= 0 ? target->stderr_fd : STDERR_FILENO;
    return NULL;
}

static struct pmu_jit_watch *watch_jits(const struct pmu_capture *capture)
{
    struct pmu_jit_watch *watch =
        pmu_jit_watch_create(capture->sampling.clock, pmu_measures_command(&capture->target));
    pmu_each (pid, &capture->target.pids)
        pmu_jit_watch_follow(watch, (pid_t)*pid);
    return watch;
}

static struct pmu_error *create_stages(struct recording *recording, struct pmu_output *output)
{
    struct pmu_job *job = recording->job;
    struct pmu_sink *next = recording->writer = pmu_writer_create(&job->writer, output);
    if (recording->settings->capture.is_sampling) {
        recording->symbols = (struct pmu_symbolizer_options){
            .embed = PMU_EMBED_HOST,
            .threads = 1,
            .jit_watch = watch_jits(&recording->settings->capture),
            .has_second_pass = recording->second_pass.method != PMU_SECOND_PASS_NONE,
        };
        PMU_TRY(
            pmu_symbolizer_create(&recording->symbols, &job->notes, next, &recording->symbolizer));
        next = recording->symbolizer;
    } else if (isatty(STDOUT_FILENO)) {
        next = recording->display = pmu_rec_display_create(job, recording->settings, next);
    }
    recording->contents =
        pmu_contents_watch(&job->destination.contents, pmu_job_output(job)->fd, next);
    pmu_rec_summary_init(&recording->summary, job, recording->settings, &recording->contents.sink);
    return NULL;
}

static struct pmu_error *rehearse(struct recording *recording, const char *occasion,
                                  struct pmu_outcome *outcome)
{
    PMU_TRY(pmu_capture_rehearse(&recording->settings->capture, outcome));
    recording->is_interrupted = outcome->interruption;
    if (outcome->interruption && recording->summary.runs == 0)
        return pmu_fail("interrupted before anything was recorded");
    if (outcome->status && !outcome->interruption)
        pmu_notes_warn(&recording->job->notes, "the command failed with exit status %d in %s",
                       outcome->status, occasion);
    return NULL;
}

static struct pmu_error *warm_up(struct recording *recording)
{
    struct pmu_outcome outcome = {0};
    PMU_TRY(rehearse(recording, "a warm-up", &outcome));
    struct pmu_buffer *times = &recording->warmup_times;
    pmu_putf(times, "%s%.9f", times->count ? "," : "",
             (double)outcome.elapsed / PMU_NANOSECONDS_PER_SECOND);
    return NULL;
}

static struct pmu_error *record_run(struct recording *recording)
{
    struct pmu_rec_settings *settings = recording->settings;
    struct pmu_outcome unsampled = {0}, outcome = {0};
    if (settings->measures_overhead)
        PMU_TRY(rehearse(recording, "an unsampled run", &unsampled));
    if (recording->is_interrupted)
        return NULL;
    PMU_AUTO_RUN *run = pmu_run_create();
    pmu_each (tag, &settings->tags) {
        struct pmu_span key, value;
        pmu_span_cut(pmu_span_of(*tag), '=', &key, &value);
        PMU_AUTO_FREE char *name = pmu_span_copy(key);
        pmu_run_set_tag(run, name, *tag + key.size + 1);
    }
    if (recording->warmup_times.count && recording->summary.runs == 0)
        pmu_run_set_fact(run, "warmup_elapsed", "%s", pmu_buffer_text(&recording->warmup_times));
    if (settings->capture.sampling.user_registers)
        pmu_run_set_fact(run, PMU_FACT_ASKED_REGISTERS, "%" PRIu64,
                         settings->capture.sampling.user_registers);
    struct pmu_error *error =
        pmu_capture_run(&settings->capture, run, &recording->summary.sink, &outcome);
    recording->job->was_interrupted |= outcome.interruption || pmu_is_end_pending();
    PMU_TRY(error);
    pmu_each (selector, &settings->capture.selection)
        if (selector->is_uninherited)
            pmu_run_warn(run, "events with :S leave out new threads and children, which they "
                              "cannot follow before Linux 6.12");
    if (settings->measures_overhead && !outcome.interruption)
        pmu_rec_overhead_add(&recording->overhead, run, &outcome, &unsampled);
    if (!recording->job->status)
        recording->job->status = outcome.status;
    PMU_TRY(pmu_send_end(&recording->summary.sink, run));
    recording->is_interrupted = outcome.interruption || pmu_is_end_pending();
    return NULL;
}

// 0 where there are several events, whose periods are not of one kind.
static double mean_period(const struct recording *recording)
{
    const struct pmu_rec_summary *summary = &recording->summary;
    bool is_known = summary->samples && recording->settings->capture.selection.count == 1;
    return is_known ? (double)summary->period / (double)summary->samples : 0;
}

static struct pmu_error *make_runs(struct recording *recording)
{
    const struct pmu_rec_settings *settings = recording->settings;
    struct pmu_output *output = pmu_job_output(recording->job);
    PMU_TRY(keep_command_out_of(recording, output->fd));
    PMU_TRY(pmu_second_pass_start(&recording->second_pass, &output));
    PMU_TRY(create_stages(recording, output));
    for (uint64_t i = 0; i < settings->warmups; i++)
        PMU_TRY(warm_up(recording));
    for (uint64_t i = 0; i < settings->repeats && !recording->is_interrupted; i++)
        PMU_TRY(record_run(recording));
    if (recording->summary.runs < settings->repeats)
        pmu_notes_warn(&recording->job->notes, "interrupted after %" PRIu64 " of %" PRIu64 " runs",
                       recording->summary.runs, settings->repeats);
    if (recording->overhead.pairs) {
        PMU_AUTO_FREE char *text =
            pmu_rec_overhead_text(&recording->overhead, mean_period(recording));
        pmu_job_say(recording->job, "%s", text);
    }
    PMU_TRY(pmu_send_finish(&recording->summary.sink));
    return pmu_second_pass_finish(&recording->second_pass, recording->symbols.jit_watch);
}

static struct pmu_error *record_into_file(struct recording *recording, const char *path)
{
    struct pmu_destination *file = &recording->job->destination;
    file->role = PMU_FILE_RECORDING;
    PMU_TRY(pmu_destination_open(file, path));
    PMU_TRY(make_runs(recording));
    PMU_TRY(pmu_destination_commit(file));
    const struct pmu_rec_summary *summary = &recording->summary;
    if (recording->settings->is_quiet || (recording->job->output_path && !isatty(STDERR_FILENO)))
        return NULL;
    if (recording->settings->capture.is_sampling)
        pmu_job_say(recording->job, "wrote %" PRIu64 " samples to %s", summary->samples, path);
    else
        pmu_job_say(recording->job, "wrote the counts to %s", path);
    return NULL;
}

// Were a standard descriptor closed, the recording could get its number, and with it our messages.
static void hold_standard_descriptors(void)
{
    int fd = 0;
    while ((fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO) {
    }
    pmu_close_at(&fd);
}

static bool may_rerun_command(const struct pmu_rec_settings *settings)
{
    return settings->capture.target.command.count &&
           (settings->repeats > 1 || settings->warmups || settings->measures_overhead ||
            settings->capture.counting.reruns);
}

struct pmu_error *pmu_rec_record(struct pmu_job *job, struct pmu_rec_settings *settings)
{
    PMU_AUTO(recording_deinit)
    struct recording recording = {
        job, settings,
        .second_pass = {job, settings, pmu_job_output(job), .spool.fd = -1, .fd = -1},
        .null_fd = -1};
    hold_standard_descriptors();
    if (may_rerun_command(settings))
        pmu_command_input_init(&settings->capture.input, &settings->capture.target.command);
    PMU_TRY(pmu_signals_init(&recording.signals));
    settings->capture.signals = &recording.signals;
    settings->capture.say = say;
    settings->capture.expect_kernel = expect_kernel;
    settings->capture.preview = preview;
    settings->capture.context = &recording;
    if (job->output_path)
        return record_into_file(&recording, job->output_path);
    if (!isatty(STDOUT_FILENO))
        return make_runs(&recording);
    return record_into_file(&recording, PMU_USUAL_RECORDING);
}
