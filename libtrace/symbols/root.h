// The file system as another process sees it, if that is not as we do: in a container, a private
// mount namespace or a chroot. Whoever controls it is not trusted.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "libtrace/base/vec.h"

// NULL stands for our own.
struct pmu_root {
    int folder;
    int mounts; // its namespace, which keeps the mounts in place after the last process has left
    uint64_t identity[3]; // the folder's device and inode, and the namespace's inode
    pid_t pid;            // of the first process that was seen in it
    char path[PATH_MAX];  // of the folder as we see it, in a chroot; else "/"
    bool has_our_folder;  // so only its mounts differ, as for a service with a private /tmp
};

// A zeroed set is empty.
struct pmu_roots {
    PMU_VEC(struct pmu_root *);
};

void pmu_roots_deinit(struct pmu_roots *roots);

// Finds the root of a process, which then lasts as long as the set. False if the process has ended
// or is closed to this user, or the set is full.
bool pmu_root_of(struct pmu_roots *roots, pid_t pid, const struct pmu_root **root);

// /proc gives the paths of a process in a chroot as we see them. This is the end of such a path
// that the process sees; any other path is returned whole.
const char *pmu_path_in_root(const struct pmu_root *root, const char *path);

// A path under a root as it is shown, and as the images of a recording have it: /proc/PID/root/...
// To be freed.
char *pmu_path_through_root(const struct pmu_root *root, const char *path);

// These two return a descriptor, or -1 with errno set. No link and no ".." leads out of the root.
// The first only finds what is there, as O_PATH does.
int pmu_find_in_root(const struct pmu_root *root, const char *path);
// The second opens a regular file for reading. It never opens a device or a FIFO, nor another
// root's /proc or /sys, where reading may block, or show the host's memory.
int pmu_open_in_root(const struct pmu_root *root, const char *path);
