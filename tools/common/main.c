// The course of every tool: its command line, its output file, its warnings and its exit status.
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/write/table/footer.h"
#include "tools/common/input_watch.h"
#include "tools/common/interrupt.h"
#include "tools/common/job.h"

// The handlers of signals and of exhausted memory take no arguments, and find the job here. It
// lasts as long as the process, so nothing in it is freed.
static struct pmu_job the_job;
static struct pmu_buffer part_notice; // says where the part of a recording stays

static char *salvage_advice(const struct pmu_destination *destination)
{
    return pmu_format("'pmu-cat --salvage %s' reads what was recorded", destination->temp_path);
}

// Says what went wrong, also to the tool that reads our records, so that it fails too.
static void report_failure(struct pmu_job *job, const char *message)
{
    struct pmu_destination *destination = &job->destination;
    PMU_AUTO_FREE char *advice =
        pmu_destination_abandon(destination) ? salvage_advice(destination) : NULL;
    pmu_job_say(job, "%s%s%s", message, advice ? "; " : "", advice ? advice : "");
    pmu_mark_output_live(false);
    bool is_file = destination->path || (job->output_path && !destination->owns_fd);
    if (is_file || !job->format || !pmu_job_format_is(job, "pmu") || isatty(destination->output.fd))
        return;
    PMU_AUTO_FREE char *signed_message = pmu_format("%s: %s", job->tool->name, message);
    pmu_put_error_chunk(&destination->output.pending, signed_message);
    destination->output.withholds_last_byte = false;
    pmu_error_destroy(pmu_output_flush(&destination->output));
}

static void abandon_output(void)
{
    if (pmu_destination_abandon(&the_job.destination))
        pmu_write_fully(STDERR_FILENO, pmu_buffer_span(&part_notice));
}

static _Noreturn void give_up(void)
{
    abandon_output();
    _exit(PMU_EXIT_FAILED);
}

static _Noreturn void end_for_lack_of_memory(void)
{
    pmu_on_out_of_memory(give_up);
    pmu_buffer_deinit(&the_job.destination.output.pending); // which leaves room for the message
    report_failure(&the_job, "out of memory; raise the limit, or split the input");
    _exit(PMU_EXIT_FAILED);
}

// Unlike SIG_IGN, a handler is not passed on to a workload.
static void ignore_signal(int number)
{
    (void)number;
}

static void job_init(struct pmu_job *job, const struct pmu_tool *tool)
{
    cpu_set_t cpus;
    *job = (struct pmu_job){
        .tool = tool,
        .writer = {.level = PMU_DEFAULT_LEVEL},
        .threads = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? (uint64_t)CPU_COUNT(&cpus) : 1,
    };
    pmu_destination_init(&job->destination);
    pmu_on_out_of_memory(end_for_lack_of_memory);
    if (tool->kind == PMU_TOOL_REPORTER)
        pmu_use_huge_pages_for_heap();
    pmu_handle_signal(SIGPIPE, ignore_signal); // these two become errors of write()
    pmu_handle_signal(SIGXFSZ, ignore_signal);
}

struct inputs {
    size_t pipe_count;
    bool has_output; // one of them is the file that -o names
};

static struct inputs survey_inputs(const struct pmu_job *job)
{
    struct inputs inputs = {0};
    struct stat output, input;
    bool is_file =
        job->output_path && stat(job->output_path, &output) == 0 && S_ISREG(output.st_mode);
    for (size_t i = 0; i < PMU_MAX(job->operands.count, 1); i++) {
        const char *path = pmu_job_input_path(job, i);
        if ((path ? stat(path, &input) : fstat(STDIN_FILENO, &input)) != 0)
            continue;
        inputs.pipe_count += pmu_is_pipe(input.st_mode);
        inputs.has_output |=
            is_file && input.st_dev == output.st_dev && input.st_ino == output.st_ino;
    }
    return inputs;
}

static struct pmu_error *open_output_file(struct pmu_job *job, struct inputs inputs, bool is_report)
{
    if (inputs.has_output && (is_report || !pmu_job_format_is(job, "pmu")))
        return pmu_misuse("-o: the report would replace its input, %s; name another file",
                          job->output_path);
    // What comes through a pipe may be stored nowhere else.
    bool is_only_copy = inputs.pipe_count && !is_report;
    enum pmu_file_role role = inputs.has_output ? PMU_FILE_REWRITE
                              : is_only_copy    ? PMU_FILE_RECORDING
                                                : PMU_FILE_DERIVED;
    job->destination.role = role;
    PMU_TRY(pmu_destination_open(&job->destination, job->output_path));
    if (role == PMU_FILE_RECORDING && job->destination.temp_path) {
        PMU_AUTO_FREE char *advice = salvage_advice(&job->destination);
        pmu_job_put_line(&part_notice, job, advice);
    }
    return NULL;
}

static struct pmu_error *prepare_filter(struct pmu_job *job, bool is_report)
{
    struct inputs inputs = survey_inputs(job);
    pmu_input_watch_init(inputs.pipe_count, is_report ? NULL : &job->destination);
    pmu_interrupt_init(job->tool->name, abandon_output, inputs.pipe_count > 0);
    if (job->output_path)
        PMU_TRY(open_output_file(job, inputs, is_report));
    // What is written at once is not lost if the tool is stopped.
    job->writer.is_immediate = job->import.is_immediate = inputs.pipe_count && !is_report;
    // Records that stop between two runs would pass for all of them.
    pmu_job_output(job)->withholds_last_byte =
        pmu_job_format_is(job, "pmu") && !job->destination.temp_path;
    return NULL;
}

static struct pmu_error *run(struct pmu_job *job, void *settings, int argc, char **argv)
{
    const struct pmu_tool *tool = job->tool;
    PMU_AUTO_BUFFER history = {0};
    bool is_answered = false;
    struct pmu_error *error = pmu_read_command_line(job, argc, argv, &history, &is_answered);
    if (is_answered)
        return pmu_destination_commit(&job->destination);
    bool is_report = tool->kind == PMU_TOOL_REPORTER || (tool->reports && tool->reports(settings));
    PMU_TRY(pmu_error_first(error, pmu_choose_format(job, is_report)));

    PMU_AUTO_FREE char *signature = pmu_format("%s %s", tool->name, PMU_VERSION);
    job->writer.tool = signature;
    job->writer.arguments = pmu_buffer_text(&history);
    job->threads = PMU_MIN(job->threads, CPU_SETSIZE);
    job->writer.threads = (unsigned)job->threads;
    if (tool->kind != PMU_TOOL_RECORDER)
        PMU_TRY(prepare_filter(job, is_report));
    // What is written as it comes from a live recording is not held back for a pager.
    if (job->render.width && !job->has_no_pager && !job->writer.is_immediate)
        pmu_page_if_long(&job->pager, pmu_job_output(job));
    PMU_TRY(tool->run(job, settings));
    PMU_TRY(pmu_destination_commit(&job->destination));
    if (job->destination.old_path)
        pmu_job_say(job, "the file that was replaced is kept as %s", job->destination.old_path);
    return NULL;
}

// Returns whether there were any.
static bool say_warnings(const struct pmu_job *job)
{
    PMU_AUTO(pmu_list_deinit)
    struct pmu_list lines = pmu_warning_lines(&job->notes, job->render.is_verbose);
    pmu_each (line, &lines)
        pmu_job_say(job, "warning: %s", *line);
    return lines.count;
}

static int conclude(struct pmu_job *job, const struct pmu_error *error)
{
    // A reader such as `head` may leave when it has enough, but not over the end of a recording.
    if (error && error->kind == PMU_ERROR_CLOSED_PIPE &&
        (job->was_interrupted || pmu_was_interrupted())) {
        pmu_job_say(job, "after the signal, the program that read the output was gone, so the "
                         "output is cut; write to a file with -o");
        return PMU_EXIT_FAILED;
    }
    if (error && error->kind != PMU_ERROR_CLOSED_PIPE) {
        if (error->kind != PMU_ERROR_USAGE)
            say_warnings(job); // which may hold the cause
        report_failure(job, error->message);
        if (error->kind == PMU_ERROR_USAGE)
            return PMU_EXIT_USAGE;
        return job->status > PMU_EXIT_GATE ? job->status : PMU_EXIT_FAILED;
    }
    bool has_warned = say_warnings(job);
    return job->status == PMU_EXIT_DONE && job->is_strict && has_warned ? PMU_EXIT_GATE
                                                                        : job->status;
}

// Were a standard descriptor closed, the output file could get its number, and with it our
// messages. Each is held in the direction that it is not used in, so using it still fails.
static void hold_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

int pmu_main(const struct pmu_tool *tool, void *settings, int argc, char **argv)
{
    struct pmu_job *job = &the_job;
    hold_standard_descriptors();
    job_init(job, tool);
    struct pmu_error *error = run(job, settings, argc, argv);
    error = pmu_error_first(pmu_pager_finish(&job->pager, pmu_job_output(job)), error);
    int status = conclude(job, error);
    pmu_error_destroy(error);
    pmu_destination_abandon(&job->destination);
    return status;
}
