#include "tools/rec/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ANYONE_READS_AND_WRITES = 0666
};

static void forget_paths(struct pmu_rec_file *file)
{
    free(PMU_TAKE(file->path));
    free(PMU_TAKE(file->part_path));
}

// The lock keeps two recorders from writing one file.
static struct pmu_error *open_part(const char *path, int *fd)
{
    PMU_AUTO_CLOSE int opened =
        open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, ANYONE_READS_AND_WRITES);
    if (opened < 0)
        return pmu_fail_errno("cannot write %s", path);
    if (flock(opened, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return pmu_fail("another pmu-rec is writing %s; name another file with -o", path);
    if (ftruncate(opened, 0) != 0)
        return pmu_fail_errno("cannot write %s", path);
    *fd = opened;
    opened = -1;
    return NULL;
}

struct pmu_error *pmu_rec_file_open(struct pmu_rec_file *file, const char *path,
                                    const char *old_path)
{
    *file = (struct pmu_rec_file){.output = {.name = path}, .old_path = old_path};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && (!S_ISREG(old.st_mode) || pmu_span_starts(pmu_span_of(path), "/dev/fd/") ||
                   pmu_span_starts(pmu_span_of(path), "/dev/std"))) {
        file->output.fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        return file->output.fd < 0 ? pmu_fail_errno("cannot write %s", path) : NULL;
    }
    if (exists && !old_path && access(path, W_OK) != 0)
        return pmu_fail_errno("cannot write %s", path);
    struct stat link;
    // A symbolic link stays, and its target is replaced.
    file->path =
        exists && lstat(path, &link) == 0 && S_ISLNK(link.st_mode) ? realpath(path, NULL) : NULL;
    file->path = file->path ? file->path : pmu_copy_string(path);
    file->part_path = pmu_format("%s.part", file->path);
    file->output.name = file->part_path;
    struct pmu_error *error = open_part(file->part_path, &file->output.fd);
    if (error)
        forget_paths(file);
    else if (exists)
        fchmod(file->output.fd, old.st_mode & ANYONE_READS_AND_WRITES);
    return error;
}

static struct pmu_error *put_in_place(const struct pmu_rec_file *file)
{
    if (file->old_path && rename(file->path, file->old_path) != 0 && errno != ENOENT)
        return pmu_fail_errno("cannot keep %s as %s", file->path, file->old_path);
    if (rename(file->part_path, file->path) != 0)
        return pmu_fail_errno("cannot rename %s to %s", file->part_path, file->path);
    return NULL;
}

struct pmu_error *pmu_rec_file_close(struct pmu_rec_file *file, struct pmu_error *error,
                                     bool has_data)
{
    error = pmu_error_first(error, pmu_output_flush(&file->output));
    if (close(file->output.fd) != 0 && !error)
        error = pmu_fail_errno("cannot write %s", file->output.name);
    if (file->part_path && !error)
        error = put_in_place(file);
    if (file->part_path && error && !has_data)
        unlink(file->part_path);
    if (file->part_path && error && has_data) {
        struct pmu_error *cause = error;
        error = pmu_fail("%s; 'pmu-cat --salvage %s' reads what was recorded", cause->message,
                         file->part_path);
        pmu_error_destroy(cause);
    }
    pmu_output_deinit(&file->output);
    forget_paths(file);
    return error;
}
