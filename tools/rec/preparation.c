#include "tools/rec/preparation.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_open_as(const struct stat *file, int fd)
{
    struct stat opened;
    return fstat(fd, &opened) == 0 && file->st_dev == opened.st_dev &&
           file->st_ino == opened.st_ino && !S_ISCHR(file->st_mode);
}

static bool is_same_file(int a, int b)
{
    struct stat file;
    return fstat(a, &file) == 0 && is_open_as(&file, b);
}

struct pmu_error *pmu_preparation_start(struct pmu_preparation *preparation)
{
    int stream_fd = pmu_job_output(preparation->job)->fd;
    preparation->stdout_fd = preparation->stderr_fd = -1;
    if (is_same_file(STDERR_FILENO, stream_fd)) {
        preparation->stderr_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
        if (preparation->stderr_fd < 0)
            return pmu_fail_errno("cannot open /dev/null");
    }
    if (stream_fd == STDOUT_FILENO || is_same_file(STDOUT_FILENO, stream_fd))
        preparation->stdout_fd =
            preparation->stderr_fd >= 0 ? preparation->stderr_fd : STDERR_FILENO;
    struct pmu_target *target = &preparation->settings->capture.target;
    target->stdout_fd = preparation->stdout_fd;
    target->stderr_fd = preparation->stderr_fd;
    return NULL;
}

// The recording, the file that it is to replace, or the command's input.
static bool is_in_use(struct pmu_job *job, const char *path)
{
    struct stat file, replaced;
    if (stat(path, &file) != 0)
        return job->output_path && strcmp(path, job->output_path) == 0 &&
               job->destination.temp_path;
    return is_open_as(&file, pmu_job_output(job)->fd) ||
           (S_ISREG(file.st_mode) &&
            (is_open_as(&file, STDIN_FILENO) ||
             (job->destination.path && stat(job->destination.path, &replaced) == 0 &&
              file.st_dev == replaced.st_dev && file.st_ino == replaced.st_ino)));
}

static struct pmu_error *open_stdout(struct pmu_preparation *preparation, size_t combination)
{
    struct pmu_rec_settings *settings = preparation->settings;
    PMU_AUTO_FREE char *path =
        pmu_suite_expand(&settings->suite, combination, settings->stdout_path);
    if (is_in_use(preparation->job, path))
        return pmu_misuse("--stdout: %s is the recording or the command's input; name another file",
                          path);
    pmu_close_at(&preparation->file_fd);
    preparation->file_fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    settings->capture.target.stdout_fd = preparation->file_fd;
    return preparation->file_fd < 0 ? pmu_fail_errno("--stdout: cannot write %s", path) : NULL;
}

struct pmu_error *pmu_prepare(struct pmu_preparation *preparation, size_t combination,
                              struct pmu_outcome *outcome)
{
    const struct pmu_rec_settings *settings = preparation->settings;
    if (settings->prepare) {
        PMU_AUTO_NAMES command = {0};
        pmu_suite_shell_command(&settings->suite, combination, settings->prepare, &command);
        struct pmu_target shell = {command, .stdout_fd = preparation->stdout_fd,
                                   preparation->stderr_fd};
        PMU_AUTO_WATCH watch = {0};
        PMU_TRY(pmu_watch_init(&watch, &shell));
        PMU_TRY(pmu_watch_start(&watch));
        *outcome = pmu_watch_finish(&watch);
    }
    bool is_ready = !outcome->status && !outcome->interruption;
    return settings->stdout_path && is_ready ? open_stdout(preparation, combination) : NULL;
}
