#include "libtrace/trace/scratch.h"

#include <unistd.h>

#include "libtrace/base/output.h"

enum {
    MOST_PENDING_BYTES = 4 * 1024 * 1024
};

void pmu_scratch_deinit(struct pmu_scratch *scratch)
{
    pmu_input_destroy(scratch->input);
    if (scratch->has_file)
        close(scratch->fd);
    pmu_buffer_deinit(&scratch->pending);
    *scratch = (struct pmu_scratch){0};
}

// Writes what is pending, and then `more`.
static struct pmu_error *spill(struct pmu_scratch *scratch, struct pmu_span more)
{
    if (!scratch->has_file)
        PMU_TRY(pmu_open_scratch_file(&scratch->fd));
    scratch->has_file = true;
    if (!pmu_write_fully(scratch->fd, pmu_buffer_span(&scratch->pending)) ||
        !pmu_write_fully(scratch->fd, more))
        return pmu_fail_errno("cannot keep the hardware trace in a temporary file under $TMPDIR");
    scratch->pending.count = 0;
    return NULL;
}

struct pmu_error *pmu_scratch_put(struct pmu_scratch *scratch, struct pmu_span bytes)
{
    scratch->size += bytes.size;
    if (scratch->pending.count + bytes.size > MOST_PENDING_BYTES)
        return spill(scratch, bytes);
    pmu_put_span(&scratch->pending, bytes);
    return NULL;
}

struct pmu_error *pmu_scratch_seal(struct pmu_scratch *scratch)
{
    if (!scratch->has_file) {
        scratch->bytes = pmu_buffer_span(&scratch->pending);
        return NULL;
    }
    PMU_TRY(spill(scratch, pmu_span("", 0)));
    pmu_buffer_deinit(&scratch->pending);
    if (lseek(scratch->fd, 0, SEEK_SET) != 0)
        return pmu_fail_errno("cannot read the hardware trace back from its temporary file");
    scratch->input = pmu_input_from_fd(scratch->fd);
    return pmu_input_map_rest(scratch->input, &scratch->bytes);
}

void pmu_scratch_release(struct pmu_scratch *scratch)
{
    if (scratch->input)
        pmu_input_release(scratch->input, scratch->bytes);
}
