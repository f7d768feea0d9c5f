#include "libtrace/symbols/stack_dumps.h"

#include <linux/perf_event.h>

// In a recording of perf's, only the command line tells whether registers were asked for.
static uint64_t asked_registers(const struct pmu_run *run)
{
    uint64_t mask = 0;
    if (pmu_run_fact_u64(run, PMU_FACT_ASKED_REGISTERS, &mask))
        return mask;
    const char *command = pmu_run_fact(run, "cmdline");
    const char *option = command ? strstr(command, " --user-r") : NULL;
    const char *workload = option ? strstr(command, " -- ") : NULL;
    return option && (!workload || option < workload) ? UINT64_MAX : 0;
}

// The event's mask fixes each register's place, so the others are blanked and not left out.
static void blank_unasked(char *words, size_t size, uint64_t mask, uint64_t asked)
{
    // The first word is the ABI.
    for (size_t at = sizeof(mask); mask && at < size; mask &= mask - 1, at += sizeof(mask))
        if (!(asked & PMU_BIT(__builtin_ctzll(mask))))
            memset(words + at, 0, PMU_MIN(sizeof(mask), size - at));
}

// Empties the blob of each sample that is done with its dump. Of its registers, `asked` stay.
static void drop_blobs(const struct pmu_run *run, const struct pmu_batch *batch,
                       struct pmu_blobs *blobs, uint64_t asked)
{
    uint32_t from = 0, to = 0;
    for (size_t row = 0; row < batch->count; row++) {
        const struct pmu_event *event = &run->catalog.events.at[batch->event[row]];
        bool is_done =
            event->fields & PMU_FIELD(STACK) && !(batch->flags[row] & PMU_SAMPLE_AWAITS_FILE);
        uint32_t size = is_done && !asked ? 0 : blobs->end[row] - from;
        if (size)
            memmove(blobs->bytes.at + to, blobs->bytes.at + from, size);
        if (size && is_done)
            blank_unasked(blobs->bytes.at + to, size, event->user_registers, asked);
        from = blobs->end[row];
        blobs->end[row] = to += size;
    }
    blobs->bytes.count = to;
}

void pmu_drop_dumps(struct pmu_dump_counts *counts, const struct pmu_run *run,
                    struct pmu_batch *batch)
{
    if (!pmu_batch_has(batch, PMU_FIELD_STACK))
        return;
    for (size_t row = 0; row < batch->count; row++) {
        bool is_kept = batch->flags[row] & PMU_SAMPLE_AWAITS_FILE;
        counts->kept += is_kept;
        counts->dropped += !is_kept && pmu_blob(&batch->stack, row).size;
    }
    drop_blobs(run, batch, &batch->stack, 0);
    if (pmu_batch_has(batch, PMU_FIELD_USER_REGISTERS))
        drop_blobs(run, batch, &batch->user_registers, asked_registers(run));
}

struct pmu_error *pmu_send_without_dumps(struct pmu_dump_counts *counts, struct pmu_sink *sink,
                                         struct pmu_run *run, const struct pmu_record *records,
                                         size_t count)
{
    size_t first = 0;
    for (size_t i = 0; i < count; i++) {
        if (records[i].type == PERF_RECORD_SAMPLE) {
            PMU_TRY(pmu_send_records(sink, run, records + first, i - first));
            first = i + 1;
            counts->dropped++;
        }
    }
    return pmu_send_records(sink, run, records + first, count - first);
}
