#include "libtrace/symbols/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 * 1024,
    MAX_FIRST_SIZE = 64 * 1024 * 1024, // since a file such as /proc/kcore claims any size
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
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0)
        pmu_vec_reserve(bytes, PMU_MIN((size_t)status.st_size, MAX_FIRST_SIZE) + READ_SIZE);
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

struct pmu_span pmu_plain_lines(struct pmu_buffer *text)
{
    pmu_buffer_text(text);
    for (char *at = text->at; (at = strchr(at, '\r'));)
        *at = '\n';
    struct pmu_span lines = pmu_buffer_span(text);
    pmu_span_take(&lines, "\xef\xbb\xbf");
    return lines;
}
