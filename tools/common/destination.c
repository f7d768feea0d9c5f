#include "tools/common/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIPE_SIZE = 1024 * 1024,
    OWNER_READS_AND_WRITES = 0600,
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

// A symbolic link stays, and its target is replaced.
static char *name_to_replace(const char *path)
{
    struct stat link;
    char *target = lstat(path, &link) == 0 && S_ISLNK(link.st_mode) ? realpath(path, NULL) : NULL;
    return target ? target : pmu_copy_string(path);
}

// PATH.SUFFIX, and from the second on PATH.SUFFIX.NUMBER.
static char *sibling_name(const char *path, const char *suffix, unsigned number)
{
    return number == 1 ? pmu_format("%s.%s", path, suffix)
                       : pmu_format("%s.%s.%u", path, suffix, number);
}

static bool is_being_written(const char *part_path)
{
    PMU_AUTO_CLOSE int fd = open(part_path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

// A part that an earlier recording left behind stays as it is. Its writer holds a lock on it.
static struct pmu_error *open_part(struct pmu_destination *destination, int *fd)
{
    for (unsigned number = 1;; number++) {
        PMU_AUTO_FREE char *part = sibling_name(destination->path, "part", number);
        *fd = open(part, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, OWNER_READS_AND_WRITES);
        if (*fd >= 0) {
            flock(*fd, LOCK_EX);
            destination->temp_path = PMU_TAKE(part);
            return NULL;
        }
        if (errno != EEXIST)
            return pmu_fail_errno("cannot write %s", part);
        if (is_being_written(part))
            return pmu_fail("another recording is being written to %s; name another file with -o",
                            part);
    }
}

static int open_hidden_temp(struct pmu_destination *destination)
{
    struct pmu_span base = pmu_base_name(pmu_span_of(destination->path));
    PMU_AUTO_FREE char *temp =
        pmu_format("%.*s.pmu-XXXXXX", (int)(base.at - destination->path), destination->path);
    int fd = mkostemp(temp, O_CLOEXEC);
    if (fd >= 0)
        destination->temp_path = PMU_TAKE(temp);
    return fd;
}

struct pmu_error *pmu_destination_open(struct pmu_destination *destination, const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    int fd = -1;
    if (exists && (!S_ISREG(old.st_mode) || names_a_descriptor(path))) {
        fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    } else if (!exists || access(path, W_OK) == 0) {
        destination->path = name_to_replace(path);
        destination->shared_mode = exists ? old.st_mode & PERMISSION_BITS : usual_mode();
        if (destination->role == PMU_FILE_RECORDING)
            PMU_TRY(open_part(destination, &fd));
        else
            fd = open_hidden_temp(destination);
    }
    if (fd < 0)
        return pmu_fail_errno("cannot write %s", path);
    destination->output.fd = fd;
    destination->output.name = path;
    destination->owns_fd = true;
    return NULL;
}

// An earlier FILE.old goes only when one good recording follows another. Anything else may be a
// mistake or its repair, and takes a name that is free.
static struct pmu_error *keep_old_file(struct pmu_destination *destination)
{
    struct stat old, earlier;
    if (stat(destination->path, &old) != 0 || !S_ISREG(old.st_mode) || old.st_size == 0 ||
        (destination->role == PMU_FILE_DERIVED && !pmu_holds_original(destination->path)))
        return NULL;
    PMU_AUTO_FREE char *name = sibling_name(destination->path, "old", 1);
    bool replaces_backup =
        destination->role == PMU_FILE_RECORDING && pmu_went_well(&destination->contents) &&
        (lstat(name, &earlier) != 0 || pmu_holds_good_recording(destination->path));
    for (unsigned number = 2; !replaces_backup && lstat(name, &earlier) == 0; number++) {
        free(name);
        name = sibling_name(destination->path, "old", number);
    }
    if (rename(destination->path, name) != 0)
        return pmu_fail_errno("cannot keep %s as %s", destination->path, name);
    chmod(name, old.st_mode & S_IRWXU);
    if (!replaces_backup)
        destination->old_path = PMU_TAKE(name);
    return NULL;
}

struct pmu_error *pmu_destination_commit(struct pmu_destination *destination)
{
    struct pmu_output *output = &destination->output;
    output->withholds_last_byte = false;
    PMU_TRY(pmu_output_flush(output));
    if (!destination->temp_path)
        return NULL;
    // Some file systems report a failure only to a close(). The lock must outlast the renaming.
    int copy = dup(output->fd);
    if (copy >= 0 && close(copy) != 0)
        return pmu_fail_errno("cannot write %s", output->name);
    if (!destination->contents.is_private)
        fchmod(output->fd, destination->shared_mode);
    PMU_TRY(keep_old_file(destination));
    if (rename(destination->temp_path, destination->path) != 0)
        return pmu_fail_errno("cannot write %s", output->name);
    free(PMU_TAKE(destination->temp_path));
    return NULL;
}

bool pmu_destination_abandon(const struct pmu_destination *destination)
{
    // Once our temporary file is gone, another recording may have taken its name.
    struct stat temp, named;
    if (!destination->temp_path || fstat(destination->output.fd, &temp) != 0 ||
        stat(destination->temp_path, &named) != 0 || named.st_ino != temp.st_ino)
        return false;
    if (destination->role == PMU_FILE_RECORDING && destination->contents.has_data &&
        temp.st_size > 0)
        return true;
    unlink(destination->temp_path);
    return false;
}
