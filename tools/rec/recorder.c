#include "tools/rec/recorder.h"

#include <inttypes.h>
#include <unistd.h>

#include "libtrace/stages/tag_patterns.h"
#include "tools/rec/display.h"
#include "tools/rec/overhead.h"
#include "tools/rec/preparation.h"
#include "tools/rec/rounds.h"
#include "tools/rec/second_pass.h"
#include "tools/rec/summary.h"

struct recording {
    struct pmu_job *job;
    struct pmu_rec_settings *settings;
    struct pmu_symbolizer_options symbols;
    struct pmu_sink *writer, *display, *tagger;
    struct pmu_tag_patterns patterns;
    struct pmu_contents_watch contents;
    struct pmu_rec_summary summary; // the first stage
    struct pmu_second_pass second_pass;
    struct pmu_preparation preparation;

    struct pmu_rounds rounds;
    struct pmu_rec_overhead overhead;
    bool is_interrupted;
};

static void recording_deinit(struct recording *recording)
{
    struct pmu_capture *capture = &recording->settings->capture;
    free(recording->summary.least_covered);
    pmu_sink_destroy(recording->tagger);
    pmu_sink_destroy(recording->display);
    pmu_sink_destroy(capture->symbolizer);
    pmu_sink_destroy(recording->writer);
    pmu_jit_watch_destroy(capture->live_code.jits);
    pmu_held_files_deinit(&capture->live_code.files);
    pmu_second_pass_deinit(&recording->second_pass);
    pmu_rounds_deinit(&recording->rounds);
}

static void say(void *context, const char *notice)
{
    struct recording *recording = context;
    pmu_rounds_wipe_progress(&recording->rounds);
    if (!recording->settings->is_quiet)
        pmu_job_say(recording->job, "%s", notice);
}

static struct pmu_error *prepare(void *context, struct pmu_outcome *outcome)
{
    struct recording *recording = context;
    return pmu_prepare(&recording->preparation, recording->rounds.combination, outcome);
}

static struct pmu_error *create_stages(struct recording *recording, struct pmu_output *output)
{
    struct pmu_job *job = recording->job;
    struct pmu_sink *next = recording->writer = pmu_writer_create(&job->writer, output);
    struct pmu_capture *capture = &recording->settings->capture;
    if (capture->is_sampling) {
        bool is_command = pmu_measures_command(&capture->target);
        bool has_second_pass = recording->second_pass.method != PMU_SECOND_PASS_NONE;
        capture->live_code.files.is_of_command = is_command;
        capture->live_code.files.makes_copies = is_command && has_second_pass;
        capture->live_code.jits = pmu_jit_watch_create(capture->sampling.clock, is_command);
        recording->symbols = (struct pmu_symbolizer_options){
            .embed = PMU_EMBED_HOST,
            .jit_watch = capture->live_code.jits,
            .held_files = &capture->live_code.files,
            .has_second_pass = has_second_pass,
        };
        PMU_TRY(
            pmu_symbolizer_create(&recording->symbols, &job->notes, next, &capture->symbolizer));
        next = capture->symbolizer;
    } else if (isatty(STDOUT_FILENO)) {
        next = recording->display = pmu_rec_display_create(job, recording->settings, next);
    }
    recording->contents =
        pmu_contents_watch(&job->destination.contents, pmu_job_output(job)->fd, next);
    recording->patterns =
        (struct pmu_tag_patterns){&recording->settings->tag_patterns, .notes = &job->notes};
    recording->tagger = pmu_tag_patterns_create(&recording->patterns, &recording->contents.sink);
    recording->summary = pmu_rec_summary(job, recording->settings, recording->tagger);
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
        pmu_notes_warn(&recording->job->notes, "%s failed with exit status %d in %s",
                       outcome->was_skipped ? "--prepare" : "the command", outcome->status,
                       occasion);
    return NULL;
}

static struct pmu_error *warm_up(struct recording *recording)
{
    struct pmu_outcome outcome = {0};
    PMU_TRY(rehearse(recording, "a warm-up", &outcome));
    struct pmu_rounds *rounds = &recording->rounds;
    struct pmu_buffer *times = &rounds->combinations.at[rounds->combination].warmup_times;
    if (!outcome.was_skipped)
        pmu_putf(times, "%s%.9f", times->count ? "," : "",
                 (double)outcome.elapsed / PMU_NANOSECONDS_PER_SECOND);
    return NULL;
}

static void describe_run(struct recording *recording, struct pmu_run *run)
{
    const struct pmu_rec_settings *settings = recording->settings;
    pmu_each (tag, &settings->tags) {
        struct pmu_span key, value;
        pmu_span_cut(pmu_span_of(*tag), '=', &key, &value);
        PMU_AUTO_FREE char *name = pmu_span_copy(key);
        pmu_run_set_tag(run, name, *tag + key.size + 1);
    }
    pmu_rounds_describe(&recording->rounds, run);
    if (settings->capture.sampling.user_registers)
        pmu_run_set_fact(run, PMU_FACT_ASKED_REGISTERS, "%" PRIu64,
                         settings->capture.sampling.user_registers);
}

// A command may end in good order when it is signalled, but such a run is no repeat of whole ones.
static void mark_as_cut_short(struct pmu_run *run, struct pmu_outcome *outcome)
{
    outcome->status = PMU_STATUS_SIGNALLED + outcome->interruption;
    PMU_AUTO_FREE char *status = pmu_format("%d", outcome->status);
    pmu_run_set_tag(run, PMU_TAG_EXIT, status);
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
    describe_run(recording, run);
    struct pmu_error *error =
        pmu_capture_run(&settings->capture, run, &recording->summary.sink, &outcome);
    recording->job->was_interrupted |= outcome.interruption || pmu_is_end_pending();
    PMU_TRY(error);
    pmu_each (selector, &settings->capture.selection)
        if (selector->is_uninherited)
            pmu_run_warn(run, "events with :S leave out new threads and children, which they "
                              "cannot follow before Linux 6.12");
    if (outcome.interruption && !outcome.status && pmu_rec_has_rounds(settings))
        mark_as_cut_short(run, &outcome);
    if (outcome.status && !outcome.interruption)
        pmu_rounds_count_failure(&recording->rounds, outcome.status);
    if (settings->measures_overhead && !outcome.interruption && !outcome.was_skipped &&
        !unsampled.was_skipped)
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

static struct pmu_error *take_turn(struct recording *recording)
{
    struct pmu_rec_settings *settings = recording->settings;
    struct pmu_list *command = &settings->capture.target.command;
    for (size_t i = 0; i < command->count; i++) {
        free(command->at[i]);
        command->at[i] = pmu_suite_expand(&settings->suite, recording->rounds.combination,
                                          recording->job->operands.at[i]);
    }
    if (command->count)
        pmu_expect_command(&settings->capture.live_code.files, command->at[0]);
    return recording->rounds.is_warmup ? warm_up(recording) : record_run(recording);
}

static struct pmu_error *make_runs(struct recording *recording)
{
    const struct pmu_rec_settings *settings = recording->settings;
    struct pmu_output *output = pmu_job_output(recording->job);
    PMU_TRY(pmu_preparation_start(&recording->preparation));
    PMU_TRY(pmu_second_pass_start(&recording->second_pass, &output));
    PMU_TRY(create_stages(recording, output));
    while (!recording->is_interrupted && pmu_rounds_next(&recording->rounds))
        PMU_TRY(take_turn(recording));
    pmu_rounds_wipe_progress(&recording->rounds);
    uint64_t planned = settings->repeats * pmu_suite_size(&settings->suite);
    if (recording->summary.runs < planned)
        pmu_notes_warn(&recording->job->notes, "interrupted after %" PRIu64 " of %" PRIu64 " runs",
                       recording->summary.runs, planned);
    pmu_rounds_warn(&recording->rounds, &recording->job->notes);
    if (recording->overhead.pairs) {
        PMU_AUTO_FREE char *text =
            pmu_rec_overhead_text(&recording->overhead, mean_period(recording));
        pmu_job_say(recording->job, "%s", text);
    }
    PMU_TRY(pmu_send_finish(&recording->summary.sink));
    return pmu_second_pass_finish(&recording->second_pass, &recording->symbols);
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

// Only a command that is executed again needs its input again. A pipe may be named by its words,
// or by the values that go into them.
static void watch_input(struct pmu_rec_settings *settings)
{
    struct pmu_capture *capture = &settings->capture;
    if (!capture->target.command.count ||
        !(pmu_rec_has_rounds(settings) || settings->warmups || settings->measures_overhead ||
          capture->counting.reruns))
        return;
    pmu_command_input_init(&capture->input);
    pmu_command_input_add(&capture->input, &capture->target.command);
    pmu_each (parameter, &settings->suite)
        pmu_command_input_add(&capture->input, &parameter->values);
}

struct pmu_error *pmu_rec_record(struct pmu_job *job, struct pmu_rec_settings *settings)
{
    PMU_AUTO(recording_deinit)
    struct recording recording = {
        job, settings,
        .second_pass = {job, settings, pmu_job_output(job), .spool.fd = -1, .fd = -1},
        .preparation = {job, settings, .file_fd = -1}};
    pmu_rounds_init(&recording.rounds, settings);
    watch_input(settings);
    PMU_TRY(pmu_hold_signals());
    settings->capture.say = say;
    settings->capture.prepare = prepare;
    settings->capture.context = &recording;
    if (!job->output_path && !isatty(STDOUT_FILENO))
        return make_runs(&recording);
    return record_into_file(&recording, job->output_path ? job->output_path : PMU_USUAL_RECORDING);
}
