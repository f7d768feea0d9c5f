#include "libtrace/symbols/stack_dumps.h"

#include <linux/perf_event.h>

void pmu_dump_dropper_deinit(struct pmu_dump_dropper *dropper)
{
    free(dropper->stacks.end);
    free(dropper->registers.end);
    pmu_buffer_deinit(&dropper->stacks.bytes);
    pmu_buffer_deinit(&dropper->registers.bytes);
    *dropper = (struct pmu_dump_dropper){0};
}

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
static void put_asked(struct pmu_buffer *bytes, struct pmu_span words, uint64_t mask,
                      uint64_t asked)
{
    pmu_put_span(bytes, pmu_span_head(words, sizeof(uint64_t))); // the ABI
    for (; mask; mask &= mask - 1) {
        words = pmu_span_after(words, sizeof(uint64_t));
        struct pmu_span word = pmu_span_head(words, sizeof(uint64_t));
        if (asked & PMU_BIT(__builtin_ctzll(mask)))
            pmu_put_span(bytes, word);
        else
            pmu_put_repeated(bytes, 0, word.size);
    }
}

static void make_room(struct pmu_dump_dropper *dropper, size_t rows)
{
    dropper->stacks.bytes.count = dropper->registers.bytes.count = 0;
    if (rows <= dropper->capacity)
        return;
    dropper->capacity = rows;
    dropper->stacks.end = pmu_resize(dropper->stacks.end, rows, sizeof(uint32_t));
    dropper->registers.end = pmu_resize(dropper->registers.end, rows, sizeof(uint32_t));
}

void pmu_drop_dumps(struct pmu_dump_dropper *dropper, const struct pmu_run *run,
                    struct pmu_batch *batch)
{
    if (!pmu_batch_has(batch, PMU_FIELD_STACK))
        return;
    bool has_registers = pmu_batch_has(batch, PMU_FIELD_USER_REGISTERS);
    uint64_t asked = asked_registers(run);
    struct pmu_blobs *stacks = &dropper->stacks, *registers = &dropper->registers;
    make_room(dropper, batch->count);
    for (size_t row = 0; row < batch->count; row++) {
        const struct pmu_event *event = &run->catalog.events.at[batch->event[row]];
        struct pmu_span stack = pmu_blob(&batch->stack, row);
        struct pmu_span words =
            has_registers ? pmu_blob(&batch->user_registers, row) : pmu_span("", 0);
        bool is_kept = batch->flags[row] & PMU_SAMPLE_AWAITS_FILE;
        dropper->kept += is_kept;
        dropper->dropped += !is_kept && stack.size;
        if (is_kept)
            pmu_put_span(&stacks->bytes, stack);
        if (is_kept || !(event->fields & PMU_FIELD(STACK)))
            pmu_put_span(&registers->bytes, words);
        else if (asked)
            put_asked(&registers->bytes, words, event->user_registers, asked);
        stacks->end[row] = (uint32_t)stacks->bytes.count;
        registers->end[row] = (uint32_t)registers->bytes.count;
    }
    batch->stack = *stacks;
    batch->user_registers = *registers;
}

struct pmu_error *pmu_send_without_dumps(struct pmu_dump_dropper *dropper, struct pmu_sink *sink,
                                         struct pmu_run *run, const struct pmu_record *records,
                                         size_t count)
{
    size_t first = 0;
    for (size_t i = 0; i < count; i++) {
        if (records[i].type == PERF_RECORD_SAMPLE) {
            PMU_TRY(pmu_send_records(sink, run, records + first, i - first));
            first = i + 1;
            dropper->dropped++;
        }
    }
    return pmu_send_records(sink, run, records + first, count - first);
}
