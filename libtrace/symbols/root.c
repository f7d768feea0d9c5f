#include "libtrace/symbols/root.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "libtrace/base/span.h"

// Of Linux 5.6, which older headers lack.
#ifndef SYS_openat2
#define SYS_openat2 437
#endif

struct open_request {
    uint64_t flags, mode, resolve;
};

enum {
    NO_MAGIC_LINKS = 0x02,
    STAY_IN_ROOT = 0x10,
    MAX_TRIES = 8,   // since a rename or a mount anywhere on the host makes the kernel give up
    MAX_ROOTS = 256, // each takes two descriptors
};

static void root_deinit(struct pmu_root *root)
{
    pmu_close_at(&root->folder);
    pmu_close_at(&root->mounts);
}

void pmu_roots_deinit(struct pmu_roots *roots)
{
    pmu_each (root, roots) {
        root_deinit(*root);
        free(*root);
    }
    pmu_vec_deinit(roots);
}

static bool open_root(struct pmu_root *root, const char *process)
{
    PMU_AUTO_FREE char *folder = pmu_format("%s/root", process);
    PMU_AUTO_FREE char *mounts = pmu_format("%s/ns/mnt", process);
    root->folder = open(folder, O_PATH | O_CLOEXEC);
    root->mounts = open(mounts, O_RDONLY | O_CLOEXEC);
    struct stat of_folder, of_mounts;
    if (fstat(root->folder, &of_folder) != 0 || fstat(root->mounts, &of_mounts) != 0)
        return false;
    root->identity[0] = of_folder.st_dev;
    root->identity[1] = of_folder.st_ino;
    root->identity[2] = of_mounts.st_ino;
    return true;
}

static bool is_same(const struct pmu_root *a, const struct pmu_root *b)
{
    return memcmp(a->identity, b->identity, sizeof(a->identity)) == 0;
}

bool pmu_root_of(struct pmu_roots *roots, pid_t pid, const struct pmu_root **root)
{
    PMU_AUTO(root_deinit) struct pmu_root ours = {-1, -1};
    PMU_AUTO(root_deinit) struct pmu_root theirs = {-1, -1, .pid = pid};
    PMU_AUTO_FREE char *process = pmu_format("/proc/%d", (int)pid);
    *root = NULL;
    if (!open_root(&theirs, process) || !open_root(&ours, "/proc/self"))
        return false;
    pmu_each (known, roots)
        if (is_same(*known, &theirs))
            *root = *known;
    if (*root || is_same(&ours, &theirs))
        return true;
    if (roots->count == MAX_ROOTS)
        return false;
    struct pmu_root *added = PMU_NEW(struct pmu_root);
    *added = theirs;
    theirs.folder = theirs.mounts = -1;
    PMU_AUTO_FREE char *link = pmu_format("%s/root", process);
    if (readlink(link, added->path, sizeof(added->path) - 1) < 0)
        added->path[0] = '/';
    added->has_our_folder =
        added->identity[0] == ours.identity[0] && added->identity[1] == ours.identity[1];
    pmu_vec_push(roots, added);
    *root = added;
    return true;
}

const char *pmu_path_in_root(const struct pmu_root *root, const char *path)
{
    struct pmu_span rest = pmu_span_of(path);
    bool is_below = root && pmu_span_take(&rest, root->path) && pmu_span_starts(rest, "/");
    return is_below ? rest.at : path;
}

char *pmu_path_through_root(const struct pmu_root *root, const char *path)
{
    return root ? pmu_format("/proc/%d/root%s", (int)root->pid, path) : pmu_copy_string(path);
}

int pmu_find_in_root(const struct pmu_root *root, const char *path)
{
    if (!root)
        return open(path, O_PATH | O_CLOEXEC);
    struct open_request request = {O_PATH | O_CLOEXEC, 0, STAY_IN_ROOT | NO_MAGIC_LINKS};
    for (int tries = 1;; tries++) {
        int fd = (int)syscall(SYS_openat2, root->folder, path, &request, sizeof(request));
        if (fd >= 0 || errno != EAGAIN || tries == MAX_TRIES)
            return fd;
    }
}

static bool is_made_by_kernel(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) != 0 || system.f_type == PROC_SUPER_MAGIC ||
           system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC ||
           system.f_type == TRACEFS_MAGIC;
}

int pmu_open_in_root(const struct pmu_root *root, const char *path)
{
    PMU_AUTO_CLOSE int found = pmu_find_in_root(root, path);
    struct stat status;
    if (found < 0 || fstat(found, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode) || (root && is_made_by_kernel(found))) {
        errno = ENXIO;
        return -1;
    }
    // By now the path may lead elsewhere.
    PMU_AUTO_FREE char *same_file = pmu_format("/proc/self/fd/%d", found);
    return open(root ? same_file : path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}
