#include "libtrace/trace/spill_buffer.h"

#include <unistd.h>

#include "libtrace/base/output.h"

enum {
    MOST_PENDING_BYTES = 4 * 1024 * 1024
};

void pmu_spill_buffer_deinit(struct pmu_spill_buffer *buffer)
{
    pmu_input_destroy(buffer->input);
    if (buffer->has_file)
        close(buffer->fd);
    pmu_buffer_deinit(&buffer->pending);
    *buffer = (struct pmu_spill_buffer){0};
}

// Writes what is pending, and then `more`.
static struct pmu_error *spill(struct pmu_spill_buffer *buffer, struct pmu_span more)
{
    if (!buffer->has_file)
        PMU_TRY(pmu_open_scratch_file(&buffer->fd));
    buffer->has_file = true;
    if (!pmu_write_fully(buffer->fd, pmu_buffer_span(&buffer->pending)) ||
        !pmu_write_fully(buffer->fd, more))
        return pmu_fail_errno("cannot keep the hardware trace in a temporary file under $TMPDIR");
    buffer->pending.count = 0;
    return NULL;
}

struct pmu_error *pmu_spill_buffer_put(struct pmu_spill_buffer *buffer, struct pmu_span bytes)
{
    buffer->size += bytes.size;
    if (buffer->pending.count + bytes.size > MOST_PENDING_BYTES)
        return spill(buffer, bytes);
    pmu_put_span(&buffer->pending, bytes);
    return NULL;
}

struct pmu_error *pmu_spill_buffer_seal(struct pmu_spill_buffer *buffer)
{
    if (!buffer->has_file) {
        buffer->bytes = pmu_buffer_span(&buffer->pending);
        return NULL;
    }
    PMU_TRY(spill(buffer, pmu_span("", 0)));
    pmu_buffer_deinit(&buffer->pending);
    if (lseek(buffer->fd, 0, SEEK_SET) != 0)
        return pmu_fail_errno("cannot read the hardware trace back from its temporary file");
    buffer->input = pmu_input_from_fd(buffer->fd);
    return pmu_input_map_rest(buffer->input, &buffer->bytes);
}

void pmu_spill_buffer_release(struct pmu_spill_buffer *buffer)
{
    if (buffer->input)
        pmu_input_release(buffer->input, buffer->bytes);
}
