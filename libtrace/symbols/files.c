#include "libtrace/symbols/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * 1024
};

struct pmu_error *pmu_check_regular_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return pmu_fail("%s", strerror(errno));
    return S_ISREG(status.st_mode) ? NULL : pmu_fail("not a regular file");
}

struct pmu_error *pmu_read_whole(const char *path, struct pmu_buffer *bytes)
{
    PMU_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    for (ssize_t got = 0; fd >= 0; bytes->count += (size_t)got) {
        pmu_vec_reserve(bytes, READ_SIZE);
        got =
            TEMP_FAILURE_RETRY(read(fd, bytes->at + bytes->count, bytes->capacity - bytes->count));
        if (got == 0)
            return NULL;
        if (got < 0)
            break;
    }
    return pmu_fail("%s", strerror(errno));
}

struct pmu_error *pmu_read_file(const char *path, struct pmu_buffer *bytes)
{
    PMU_TRY(pmu_check_regular_file(path));
    return pmu_read_whole(path, bytes);
}
