#include "libtrace/base/output.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

void pmu_output_deinit(struct pmu_output *output)
{
    pmu_buffer_deinit(&output->pending);
}

bool pmu_write_fully(int fd, struct pmu_span bytes)
{
    while (bytes.size) {
        ssize_t written = write(fd, bytes.at, bytes.size);
        if (written >= 0)
            bytes = pmu_span_after(bytes, (size_t)written);
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

struct pmu_error *pmu_output_flush(struct pmu_output *output)
{
    if (output->fd < 0)
        return NULL;
    struct pmu_buffer *pending = &output->pending;
    if (pending->count && output->before_first_write)
        PMU_TAKE(output->before_first_write)(output, output->context);
    size_t kept = output->withholds_last_byte && pending->count ? 1 : 0;
    size_t size = pending->count - kept;
    if (!output->failure &&
        !pmu_write_fully(output->fd, pmu_span_head(pmu_buffer_span(pending), size)))
        output->failure = errno;
    if (kept)
        pending->at[0] = pending->at[size];
    pending->count = kept;
    if (!output->failure)
        return NULL;
    errno = output->failure;
    return pmu_fail_errno("cannot write %s", output->name);
}
