// Reading the files that a recording or an option names. An error gives only the cause.
#pragma once

#include <time.h>

#include "libtrace/model/catalog.h"
#include "libtrace/symbols/root.h"

// What the file system says of a file. Times are in nanoseconds since 1970.
struct pmu_file_stamp {
    uint64_t device, inode, links, size;
    uint64_t generation, created; // 0 if the file system does not tell
    uint64_t modified, changed;   // mtime and ctime
    bool is_regular;
};

bool pmu_stamp_open_file(int fd, struct pmu_file_stamp *stamp);
bool pmu_stamp_file(const char *path, struct pmu_file_stamp *stamp);

// Compares the generations too, where both are known. Devices may be numbered anew at each boot.
bool pmu_has_inode_of(const struct pmu_file_stamp *stamp, const struct pmu_module *module);

// As pmu_open_in_root(), since a recording may name a device or a FIFO.
PMU_MUST_CHECK struct pmu_error *pmu_open_file(const struct pmu_root *root, const char *path,
                                               int *fd);

// Appends at most `limit` bytes of an open file, from an offset on.
void pmu_read_from(int fd, uint64_t offset, size_t limit, struct pmu_buffer *bytes);

// Appends all of a regular file, even of one in /proc that claims to be empty.
PMU_MUST_CHECK struct pmu_error *pmu_read_file(const char *path, struct pmu_buffer *bytes);
// The text of /proc/PID/NAME, to be freed; "" if it cannot be read.
char *pmu_read_of_process(pid_t pid, const char *name);

static inline uint64_t pmu_nanoseconds(struct timespec time)
{
    return time.tv_sec < 0 ? 0 : (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

// With its last slash; empty for a bare name.
static inline struct pmu_span pmu_folder_of(const char *path)
{
    return pmu_span(path, strlen(path) - pmu_base_name(pmu_span_of(path)).size);
}

// A mapping's path without the mark that the kernel adds once the file has left it.
static inline struct pmu_span pmu_undeleted_path(const char *path)
{
    static const char mark[] = " (deleted)";
    struct pmu_span whole = pmu_span_of(path);
    return pmu_span_ends(whole, mark) ? pmu_span_head(whole, whole.size - strlen(mark)) : whole;
}
