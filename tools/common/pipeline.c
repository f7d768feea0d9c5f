// From a job's operands, through the stages, to a sink.
#include <sys/stat.h>
#include <unistd.h>

#include "libtrace/model/event_name.h"
#include "libtrace/model/waits.h"
#include "libtrace/stages/account.h"
#include "libtrace/stages/callers.h"
#include "libtrace/stages/hold.h"
#include "libtrace/stages/naming_audit.h"
#include "libtrace/stages/read_ahead.h"
#include "libtrace/stages/sum.h"
#include "libtrace/stages/tag_patterns.h"
#include "libtrace/stages/tagger.h"
#include "libtrace/stages/wall_clock.h"
#include "libtrace/symbols/files.h"
#include "libtrace/trace/stage.h"
#include "tools/common/input_watch.h"
#include "tools/common/job.h"
#include "tools/common/progress.h"

#define NAMING_WANTS (PMU_WANT_NAMES | PMU_WANT_LINES | PMU_WANT_CODE | PMU_WANT_SOURCE)

// Built backwards from the last sink, since each stage must know what the next one wants.
struct pipeline {
    struct pmu_sink *first;
    PMU_VEC(struct pmu_sink *) stages;
    struct pmu_tagger_input tagger_input;
    struct pmu_tag_patterns patterns;
    struct pmu_job *job;
    struct pmu_list file_tags; // by operand
};

static void pipeline_deinit(struct pipeline *pipeline)
{
    while (pipeline->stages.count)
        pmu_sink_destroy(pipeline->stages.at[--pipeline->stages.count]);
    pmu_vec_deinit(&pipeline->stages);
    pmu_list_deinit(&pipeline->file_tags);
}

static void prepend(struct pipeline *pipeline, struct pmu_sink *stage)
{
    pmu_vec_push(&pipeline->stages, stage);
    pipeline->first = stage;
}

static bool looks_up_names(const struct pmu_job *job, const struct pmu_sink *next)
{
    return job->symbols.embed != PMU_EMBED_AS_WANTED || (next->wants & NAMING_WANTS) ||
           job->symbols.executables.count;
}

// A sink that takes the records themselves, to copy or count them, has the trace as it is.
static enum pmu_trace_use trace_use(const struct pmu_job *job, const struct pmu_sink *next)
{
    if (pmu_filter_picks_rows(&job->filter))
        return PMU_TRACE_FILTERED;
    bool takes_records = next->wants & (PMU_WANT_RECORDS | PMU_WANT_COPY);
    return takes_records && !looks_up_names(job, next) ? PMU_TRACE_KEPT : PMU_TRACE_DECODED;
}

// Only the last tool of a pipeline shows progress, and not between rows that it prints as it reads.
static bool shows_progress(const struct pmu_job *job)
{
    return isatty(STDERR_FILENO) && (job->output_path || job->tool->kind == PMU_TOOL_REPORTER ||
                                     !(isatty(STDOUT_FILENO) || pmu_job_format_is(job, "pmu")));
}

bool pmu_names_core_type(const struct pmu_list *words)
{
    pmu_each (word, words)
        if (pmu_core_type_in(pmu_span_of(*word)).size)
            return true;
    return false;
}

// Whoever names the event of one core type wants to see the types apart.
static bool joins_core_types(const struct pmu_job *job)
{
    return job->joins_core_types && !pmu_names_core_type(&job->filter.events) &&
           !pmu_names_core_type(&job->filter.where) &&
           !pmu_names_core_type(&job->arrangement.fields) &&
           !pmu_names_core_type(&job->arrangement.sort_by);
}

static struct pmu_error *build(struct pipeline *pipeline, struct pmu_job *job, bool reads_pipe)
{
    struct pmu_sink *stage = NULL;
    bool shows_names = looks_up_names(job, pipeline->first);
    enum pmu_trace_use use = trace_use(job, pipeline->first);
    if (joins_core_types(job))
        prepend(pipeline,
                pmu_core_type_joiner_create(job->suits_formulas, &job->notes, pipeline->first));
    prepend(pipeline, pmu_accountant_create(&job->notes, job->notes_runs ? &job->runs : NULL,
                                            pipeline->first));
    if (shows_names)
        prepend(pipeline,
                pmu_naming_audit_create(&job->notes, job->symbols.profiled, pipeline->first));
    prepend(pipeline, pmu_summer_create(pipeline->first));
    if (pipeline->first->wants & PMU_WANT_CALLERS || pmu_filter_looks_at_chains(&job->filter)) {
        PMU_TRY(pmu_callers_stage_create(&job->filter, &job->notes, pipeline->first, &stage));
        prepend(pipeline, stage);
    }
    if (!pmu_filter_is_empty(&job->filter)) {
        PMU_TRY(pmu_filter_create(&job->filter, &job->notes, pipeline->first, &stage));
        prepend(pipeline, stage);
    }
    if (pmu_list_has(&job->filter.events, PMU_WALL_CLOCK_EVENT))
        prepend(pipeline, pmu_wall_clock_create(&job->filter.events, pipeline->first));
    if (looks_up_names(job, pipeline->first)) {
        PMU_TRY(pmu_symbolizer_create(&job->symbols, &job->notes, pipeline->first, &stage));
        prepend(pipeline, stage);
    }
    prepend(pipeline, pmu_trace_stage_create(use, &job->symbols, &job->notes, pipeline->first));
    if (pmu_filter_names_tag(&job->filter, PMU_TAG_EXIT))
        prepend(pipeline, pmu_hold_create(pipeline->first));
    if (shows_progress(job))
        prepend(pipeline, pmu_progress_create(job->tool->name, reads_pipe, pipeline->first));
    pipeline->patterns = (struct pmu_tag_patterns){&job->tag_patterns, NULL, &job->notes, true};
    if (job->tag_patterns.count)
        prepend(pipeline, pmu_tag_patterns_create(&pipeline->patterns, pipeline->first));
    pipeline->tagger_input.tags = &job->tags;
    prepend(pipeline, pmu_tagger_create(&pipeline->tagger_input, pipeline->first));
    return NULL;
}

// That of the file that holds an input, or zeroed for a pipe.
static struct pmu_file_stamp stamp_of_input(const char *path)
{
    struct pmu_file_stamp stamp;
    bool is_known = path ? pmu_stamp_file(path, &stamp) : pmu_stamp_open_file(STDIN_FILENO, &stamp);
    if (is_known && path && !stamp.is_regular) {
        PMU_AUTO_FREE char *header = pmu_format("%s/data", path);
        is_known = pmu_stamp_file(header, &stamp);
    }
    return is_known && stamp.is_regular ? stamp : (struct pmu_file_stamp){0};
}

const char *pmu_job_input_path(const struct pmu_job *job, size_t operand)
{
    if (job->operands.count && strcmp(job->operands.at[operand], "-") != 0)
        return job->operands.at[operand];
    return isatty(STDIN_FILENO) ? PMU_USUAL_RECORDING : NULL;
}

static void start_input(void *context, size_t operand)
{
    struct pipeline *pipeline = context;
    const char *path = pmu_job_input_path(pipeline->job, operand);
    struct pmu_file_stamp stamp = stamp_of_input(path);
    pipeline->patterns.path = path;
    pipeline->tagger_input.created = stamp.created;
    pipeline->tagger_input.written = stamp.modified;
    pipeline->tagger_input.file = path ? pipeline->file_tags.at[operand] : NULL;
}

// A pipe is not read ahead: the wait for it could outlast an error in an earlier input.
static bool reads_only_files(const struct pmu_job *job)
{
    for (size_t i = 0; i < job->operands.count; i++)
        if (!pmu_job_input_path(job, i) || !stamp_of_input(pmu_job_input_path(job, i)).is_regular)
            return false;
    return true;
}

static struct pmu_error *read_input(void *context, size_t operand, struct pmu_sink *sink)
{
    const struct pmu_job *job = ((const struct pipeline *)context)->job;
    const char *path = pmu_job_input_path(job, operand);
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = NULL;
    struct pmu_import import = {.options = &job->import, .sink = sink};
    import.has_spare_thread = job->operands.count == 1 && job->threads > 1 && reads_only_files(job);
    struct stat status;
    if (!path) {
        input = pmu_input_from_fd(STDIN_FILENO);
    } else if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        PMU_AUTO_FREE char *header = pmu_format("%s/data", path);
        if (access(header, F_OK) != 0)
            return pmu_fail("a directory, and not one that perf record --threads wrote");
        PMU_TRY(pmu_input_open(header, &input));
        import.directory = path;
    } else {
        PMU_TRY(pmu_input_open(path, &input));
    }
    import.input = input;
    return pmu_import_watched(&import, job->input_kind);
}

// Says which input an error is about, and suggests --salvage for damage.
static struct pmu_error *explain_error(void *context, size_t operand, struct pmu_error *error)
{
    const struct pmu_job *job = ((const struct pipeline *)context)->job;
    const char *path = pmu_job_input_path(job, operand);
    if (!error || job->destination.output.failure)
        return error;
    const char *name = path ? path : "standard input";
    if (error->kind != PMU_ERROR_DAMAGED || job->import.salvage ||
        strstr(error->message, "--salvage") || strstr(error->message, "offset 0:"))
        return pmu_error_within(error, "%s", name);
    struct pmu_error *advised =
        pmu_damaged("%s: %s; --salvage uses the intact part", name, error->message);
    pmu_error_destroy(error);
    return advised;
}

static struct pmu_error *default_to_standard_input(struct pmu_list *operands)
{
    if (operands->count)
        return NULL;
    bool is_terminal = isatty(STDIN_FILENO);
    if (is_terminal && access(PMU_USUAL_RECORDING, F_OK) != 0)
        return pmu_fail("no input: name a file or pipe one in, as there is no " PMU_USUAL_RECORDING
                        " here");
    pmu_list_add(operands, pmu_span_of(is_terminal ? PMU_USUAL_RECORDING : "-"));
    return NULL;
}

struct pmu_error *pmu_job_read(struct pmu_job *job, struct pmu_sink *sink)
{
    PMU_AUTO(pipeline_deinit) struct pipeline pipeline = {.first = sink, .job = job};
    PMU_TRY(build(&pipeline, job, !job->operands.count || !reads_only_files(job)));
    PMU_TRY(default_to_standard_input(&job->operands));
    job->import.names_off_cpu = pmu_list_has(&job->filter.events, PMU_OFF_CPU_EVENT) ||
                                pmu_list_has(&job->filter.events, PMU_WALL_CLOCK_EVENT);
    pmu_name_files(&job->operands, &pipeline.file_tags);
    struct pmu_sources sources = {job->operands.count, read_input, start_input, explain_error,
                                  &pipeline};
    PMU_TRY(pmu_read_ahead(&sources, reads_only_files(job) ? (unsigned)job->threads : 1,
                           pipeline.first));
    return pmu_send_finish(pipeline.first);
}
