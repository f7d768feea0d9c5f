#include "tools/common/destination.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIPE_SIZE = 1024 * 1024,
    ANYONE_READS_AND_WRITES = 0666,
    PERMISSION_BITS = 0777
};

void pmu_destination_init(struct pmu_destination *destination)
{
    *destination =
        (struct pmu_destination){.output = {.fd = STDOUT_FILENO, .name = "standard output"}};
    // With room for whole chunks, the tools of a pipeline seldom wait for each other.
    fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_SIZE);
}

static bool names_a_descriptor(const char *path)
{
    struct pmu_span name = pmu_span_of(path);
    return pmu_span_starts(name, "/dev/std") || pmu_span_starts(name, "/dev/fd/") ||
           pmu_span_starts(name, "/proc/");
}

static mode_t usual_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return ANYONE_READS_AND_WRITES & ~mask;
}

static int open_draft(struct pmu_destination *destination, const char *path, mode_t mode)
{
    char *target = realpath(path, NULL); // a symbolic link stays, and its target is replaced
    destination->path = target ? target : pmu_copy_string(path);
    struct pmu_span base = pmu_base_name(pmu_span_of(destination->path));
    PMU_AUTO_FREE char *draft =
        pmu_format("%.*s.pmu-XXXXXX", (int)(base.at - destination->path), destination->path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd >= 0) {
        destination->draft_path = PMU_TAKE(draft);
        fchmod(fd, mode);
    }
    return fd;
}

struct pmu_error *pmu_destination_open(struct pmu_destination *destination, const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    int fd = -1;
    if (exists && (!S_ISREG(old.st_mode) || names_a_descriptor(path)))
        fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    else if (!exists || access(path, W_OK) == 0)
        fd = open_draft(destination, path, exists ? old.st_mode & PERMISSION_BITS : usual_mode());
    if (fd < 0)
        return pmu_fail_errno("cannot write %s", path);
    destination->output = (struct pmu_output){.fd = fd, .name = path};
    destination->owns_fd = true;
    return NULL;
}

struct pmu_error *pmu_destination_commit(struct pmu_destination *destination)
{
    PMU_TRY(pmu_output_flush(&destination->output));
    if (!destination->owns_fd)
        return NULL;
    destination->owns_fd = false;
    if (close(destination->output.fd) != 0 ||
        (destination->draft_path && rename(destination->draft_path, destination->path) != 0))
        return pmu_fail_errno("cannot write %s", destination->output.name);
    free(PMU_TAKE(destination->draft_path));
    return NULL;
}

void pmu_destination_abandon(const struct pmu_destination *destination)
{
    if (destination->draft_path)
        unlink(destination->draft_path);
}

void pmu_destination_deinit(struct pmu_destination *destination)
{
    pmu_destination_abandon(destination);
    if (destination->owns_fd)
        close(destination->output.fd);
    free(PMU_TAKE(destination->draft_path));
    free(destination->path);
    pmu_output_deinit(&destination->output);
}
