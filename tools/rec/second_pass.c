#include "tools/rec/second_pass.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libtrace/stream/reader.h"

// The named recording, until it is in its place.
struct temp {
    struct pmu_output output;
    char *path; // NULL once it is not to be removed
};

static void temp_deinit(struct temp *temp)
{
    if (temp->path)
        unlink(temp->path);
    free(temp->path);
    pmu_close_at(&temp->output.fd);
    pmu_output_deinit(&temp->output);
}

void pmu_second_pass_deinit(struct pmu_second_pass *pass)
{
    pmu_close_at(&pass->fd);
    pmu_close_at(&pass->spool.fd);
    pmu_output_deinit(&pass->spool);
}

static const char *part_path(const struct pmu_second_pass *pass)
{
    return pass->job->destination.temp_path;
}

static bool has_stack_dumps(const struct pmu_capture *capture)
{
    pmu_each (selector, &capture->selection)
        if (selector->attr.sample_type & PERF_SAMPLE_STACK_USER)
            return true;
    return false;
}

static void warn_unnamed(const struct pmu_second_pass *pass, const char *cause)
{
    bool has_dumps = has_stack_dumps(&pass->settings->capture);
    pmu_notes_warn(&pass->job->notes,
                   "no names were stored (%s)%s; pass the recording through pmu-sym before its "
                   "programs change",
                   cause, has_dumps ? ", and no stack memory dropped" : "");
}

static bool is_file(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

// The output once more, to read and to write anywhere; or -1 unless we write the end of a file.
static int reopen(int fd, off_t *end)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        (!(fcntl(fd, F_GETFL) & O_APPEND) && lseek(fd, 0, SEEK_CUR) != status.st_size))
        return -1;
    *end = status.st_size;
    PMU_AUTO_FREE char *path = pmu_format("/proc/self/fd/%d", fd);
    return open(path, O_RDWR | O_CLOEXEC);
}

struct pmu_error *pmu_second_pass_start(struct pmu_second_pass *pass,
                                        struct pmu_output **first_output)
{
    const struct pmu_rec_settings *settings = pass->settings;
    *first_output = pass->output;
    if (settings->embed == PMU_EMBED_HOST && !settings->keeps_stacks &&
        has_stack_dumps(&settings->capture) && is_file(pass->output->fd))
        pmu_notes_warn(&pass->job->notes, "the output is not ready to share: it holds stack "
                                          "memory, which pmu-sym unwinds and drops");
    if (!settings->capture.is_sampling || settings->embed == PMU_EMBED_HOST)
        return NULL;
    pass->fd = reopen(pass->output->fd, &pass->start);
    if (pass->fd >= 0) {
        pass->method = part_path(pass) ? PMU_SECOND_PASS_PART : PMU_SECOND_PASS_IN_PLACE;
    } else if (settings->embed != PMU_EMBED_AS_WANTED) {
        pass->method = PMU_SECOND_PASS_SPOOLED;
        pass->start = 0;
        pass->spool.name = "a temporary file";
        *first_output = &pass->spool;
        PMU_TRY(pmu_open_scratch_file(&pass->spool.fd));
        pass->fd = fcntl(pass->spool.fd, F_DUPFD_CLOEXEC, 0);
    } else if (is_file(pass->output->fd)) {
        warn_unnamed(pass, "the file cannot be opened to be rewritten; use -o");
    }
    return NULL;
}

static struct pmu_error *pass_unless_signalled(struct pmu_sink *sink, struct pmu_run *run,
                                               const struct pmu_batch *batch)
{
    return pmu_is_end_pending() ? pmu_fail("interrupted")
                                : pmu_send_samples(sink->next, run, batch);
}

static struct pmu_error *open_temp(const struct pmu_second_pass *pass, struct temp *temp)
{
    const char *folder = getenv("TMPDIR");
    PMU_AUTO_FREE char *path =
        pass->method == PMU_SECOND_PASS_PART
            ? pmu_format("%s.XXXXXX", part_path(pass))
            : pmu_format("%s/pmu-rec-XXXXXX", folder && *folder ? folder : "/tmp");
    temp->output.fd = mkostemp(path, O_CLOEXEC);
    if (temp->output.fd < 0)
        return pmu_fail_errno("cannot create %s", path);
    temp->output.name = temp->path = PMU_TAKE(path);
    return NULL;
}

static struct pmu_error *write_copy(struct pmu_second_pass *pass,
                                    const struct pmu_symbolizer_options *first_pass,
                                    struct temp *temp, struct pmu_notes *notes)
{
    static const struct pmu_sink_ops stoppable = {.samples = pass_unless_signalled};
    const struct pmu_rec_settings *settings = pass->settings;
    struct pmu_job *job = pass->job;
    struct pmu_writer_options writing = {job->writer.level, job->writer.threads};
    struct pmu_symbolizer_options symbols = {
        .embed = settings->embed == PMU_EMBED_AS_WANTED ? PMU_EMBED_CODE : settings->embed,
        .keeps_stacks = settings->keeps_stacks,
        .jit_watch = first_pass->jit_watch,
        .held_files = first_pass->held_files,
    };
    PMU_TRY(open_temp(pass, temp));
    PMU_AUTO_SINK *writer = pmu_writer_create(&writing, &temp->output);
    PMU_AUTO_SINK *symbolizer = NULL;
    PMU_TRY(pmu_symbolizer_create(&symbols, notes, writer, &symbolizer));
    struct pmu_sink first = {&stoppable, symbolizer, symbolizer->wants};
    if (lseek(pass->fd, pass->start, SEEK_SET) < 0)
        return pmu_fail_errno("cannot read the recording");
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_fd(pass->fd);
    PMU_TRY(pmu_read_records(input, false, &first));
    return pmu_send_finish(&first);
}

static struct pmu_error *copy_file(int from, int to, const char *name)
{
    if (lseek(from, 0, SEEK_SET) != 0)
        return pmu_fail_errno("cannot read a temporary file");
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_fd(from);
    for (struct pmu_span piece;; pmu_input_skip(input, piece.size)) {
        PMU_TRY(pmu_input_peek(input, 1, &piece));
        if (!piece.size)
            return NULL;
        if (!pmu_write_fully(to, piece))
            return pmu_fail_errno("cannot write %s", name);
    }
}

// The copy gets the mode and the lock of the .part file, and then its name and descriptor.
static struct pmu_error *replace_part(struct pmu_second_pass *pass, struct temp *temp)
{
    struct stat status;
    if (fstat(pass->fd, &status) == 0)
        fchmod(temp->output.fd, status.st_mode & ~(mode_t)S_IFMT);
    flock(temp->output.fd, LOCK_EX | LOCK_NB);
    if (rename(temp->path, part_path(pass)) != 0)
        return pmu_fail_errno("cannot rename %s to %s", temp->path, part_path(pass));
    free(PMU_TAKE(temp->path));
    dup3(temp->output.fd, pass->output->fd, O_CLOEXEC);
    return NULL;
}

// Makes sure that the copy can be written over the recording, while that is still whole.
static struct pmu_error *make_room(struct pmu_second_pass *pass, const struct temp *temp)
{
    off_t end = lseek(pass->fd, 0, SEEK_END), size = lseek(temp->output.fd, 0, SEEK_END);
    if (end != lseek(pass->output->fd, 0, SEEK_CUR))
        return pmu_fail("another program writes to %s", pass->output->name);
    int failure = posix_fallocate(pass->fd, pass->start, size);
    if (!failure)
        return NULL;
    errno = ftruncate(pass->fd, end) == 0 ? failure : errno;
    return pmu_fail_errno("cannot write %s", pass->output->name);
}

static struct pmu_error *overwrite(struct pmu_second_pass *pass, struct temp *temp)
{
    const char *name = pass->output->name;
    lseek(pass->fd, pass->start, SEEK_SET);
    struct pmu_error *error = copy_file(temp->output.fd, pass->fd, name);
    if (!error && ftruncate(pass->fd, lseek(pass->fd, 0, SEEK_CUR)) != 0)
        error = pmu_fail_errno("cannot write %s", name);
    lseek(pass->output->fd, 0, SEEK_END);
    if (!error)
        return NULL;
    PMU_AUTO_FREE char *path = PMU_TAKE(temp->path);
    return pmu_error_within(error, "the recording is kept as %s", path);
}

struct pmu_error *pmu_second_pass_finish(struct pmu_second_pass *pass,
                                         const struct pmu_symbolizer_options *first)
{
    if (pass->method == PMU_SECOND_PASS_NONE)
        return NULL;
    pmu_forget_signals(); // those that have come so far were meant for the measurement
    PMU_AUTO(temp_deinit) struct temp temp = {.output.fd = -1};
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes notes = {0};
    struct pmu_error *error = write_copy(pass, first, &temp, &notes);
    if (!error && pass->method == PMU_SECOND_PASS_PART)
        error = replace_part(pass, &temp);
    if (!error && pass->method == PMU_SECOND_PASS_IN_PLACE)
        error = make_room(pass, &temp);
    bool is_named = !error;
    if (is_named)
        pmu_notes_merge_warnings(&pass->job->notes, &notes);
    else
        warn_unnamed(pass, error->message);
    pmu_error_destroy(error);
    if (pass->method == PMU_SECOND_PASS_SPOOLED)
        return copy_file(is_named ? temp.output.fd : pass->fd, pass->output->fd,
                         pass->output->name);
    return is_named && pass->method == PMU_SECOND_PASS_IN_PLACE ? overwrite(pass, &temp) : NULL;
}
