#include "libtrace/symbols/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifndef STATX_BTIME
#include <linux/stat.h>
#endif

enum {
    READ_SIZE = 64 * 1024
};

bool pmu_stamp_open_file(int fd, struct pmu_file_stamp *stamp)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    *stamp = (struct pmu_file_stamp){.device = status.st_dev,
                                     .inode = status.st_ino,
                                     .links = status.st_nlink,
                                     .size = (uint64_t)status.st_size,
                                     .modified = pmu_nanoseconds(status.st_mtim),
                                     .changed = pmu_nanoseconds(status.st_ctim),
                                     .is_regular = S_ISREG(status.st_mode)};
    struct statx more = {0};
    if (syscall(SYS_statx, fd, "", AT_EMPTY_PATH, STATX_BTIME, &more) == 0 &&
        more.stx_mask & STATX_BTIME)
        stamp->created =
            pmu_nanoseconds((struct timespec){more.stx_btime.tv_sec, more.stx_btime.tv_nsec});
    // File systems write an int here, although the request is declared with a long.
    uint32_t generation[2] = {0};
    if (stamp->is_regular && ioctl(fd, FS_IOC_GETVERSION, generation) == 0)
        stamp->generation = generation[0];
    return true;
}

bool pmu_stamp_file(const char *path, struct pmu_file_stamp *stamp)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    PMU_AUTO_CLOSE int fd =
        open(path, O_CLOEXEC | (S_ISREG(status.st_mode) ? O_RDONLY | O_NONBLOCK : O_PATH));
    return pmu_stamp_open_file(fd, stamp);
}

bool pmu_has_inode_of(const struct pmu_file_stamp *stamp, const struct pmu_module *module)
{
    return stamp->inode == module->inode && (!stamp->generation || !module->generation ||
                                             stamp->generation == (uint32_t)module->generation);
}

struct pmu_error *pmu_open_file(const struct pmu_root *root, const char *path, int *fd)
{
    *fd = pmu_open_in_root(root, path);
    if (*fd >= 0)
        return NULL;
    return pmu_fail("%s", errno == ENXIO ? "not a regular file" : strerror(errno));
}

void pmu_read_from(int fd, uint64_t offset, size_t limit, struct pmu_buffer *bytes)
{
    for (size_t done = 0; done < limit;) {
        pmu_vec_reserve(bytes, READ_SIZE);
        size_t room = PMU_MIN(bytes->capacity - bytes->count, limit - done);
        ssize_t got = pread(fd, bytes->at + bytes->count, room, (off_t)(offset + done));
        if (got <= 0)
            return;
        bytes->count += (size_t)got;
        done += (size_t)got;
    }
}

struct pmu_error *pmu_read_file(const char *path, struct pmu_buffer *bytes)
{
    PMU_AUTO_CLOSE int fd = -1;
    PMU_TRY(pmu_open_file(NULL, path, &fd));
    pmu_read_from(fd, 0, SIZE_MAX, bytes);
    return NULL;
}

char *pmu_read_of_process(pid_t pid, const char *name)
{
    PMU_AUTO_FREE char *path = pmu_format("/proc/%d/%s", (int)pid, name);
    PMU_AUTO_BUFFER text = {0};
    pmu_error_destroy(pmu_read_file(path, &text));
    return pmu_span_copy(pmu_buffer_span(&text));
}
