#include "libtrace/trace/sideband.h"

#include "libtrace/kernel/build_ids.h"

enum {
    RECORDS_BETWEEN_RELEASES = 64 * 1024
};

void pmu_sideband_init(struct pmu_sideband *sideband, struct pmu_run *run, bool swapped)
{
    *sideband = (struct pmu_sideband){
        .run = run, .swapped = swapped, .only_pid = PMU_ABSENT, .only_tid = PMU_ABSENT};
    pmu_spaces_init(&sideband->spaces, &run->catalog,
                    &(struct pmu_kernel_decoder_options){.is_swapped = swapped});
}

void pmu_sideband_deinit(struct pmu_sideband *sideband)
{
    pmu_vec_deinit(&sideband->info);
    pmu_spaces_deinit(&sideband->spaces);
    pmu_spill_buffer_deinit(&sideband->records);
    pmu_map_deinit(&sideband->thread_of_cpu);
    pmu_map_deinit(&sideband->pid_of_tid);
}

// ---- Gathering ----

static void learn_clock(struct pmu_trace_clock *clock, struct pmu_cursor *body)
{
    *clock = (struct pmu_trace_clock){.shift = pmu_read_u64(body)};
    clock->multiplier = pmu_read_u64(body);
    clock->zero = pmu_read_u64(body);
    clock->is_known = !body->overrun && clock->multiplier;
    uint64_t base = pmu_read_u64(body), mask = pmu_read_u64(body);
    pmu_read_u8(body); // whether `zero` is valid, without which perf writes no such record
    if (pmu_read_u8(body)) {
        clock->base = base;
        clock->mask = mask;
    }
}

static void learn_info(struct pmu_sideband *sideband, struct pmu_cursor *body)
{
    pmu_read_u64(body); // the kind
    for (sideband->info.count = 0; body->left >= sizeof(uint64_t);)
        pmu_vec_push(&sideband->info, pmu_read_u64(body));
}

static bool is_switch(uint32_t type)
{
    return type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static bool tells_thread(uint32_t type)
{
    return type == PERF_RECORD_ITRACE_START || is_switch(type);
}

struct pmu_error *pmu_sideband_add(struct pmu_sideband *sideband, const struct pmu_record *record)
{
    struct pmu_cursor body = pmu_cursor(record->body, sideband->swapped);
    switch (record->type) {
    case PMU_PERF_BUILD_ID:
        pmu_read_build_id_record(&sideband->spaces.modules, &body, record->misc);
        break;
    case PMU_PERF_FEATURE:
        if (pmu_read_u64(&body) == PMU_FEATURE_BUILD_ID)
            pmu_read_build_id_table(&sideband->spaces.modules, &body);
        break;
    case PMU_PERF_AUXTRACE_INFO:
        learn_info(sideband, &body);
        break;
    case PMU_PERF_TIME_CONV:
        learn_clock(&sideband->clock, &body);
        break;
    case PERF_RECORD_AUX:
        pmu_read_array(&body, 2, sizeof(uint64_t)); // the offset and size
        sideband->collisions += (pmu_read_u64(&body) & PERF_AUX_FLAG_COLLISION) != 0;
        break;
    default:
        if (!pmu_spaces_follow(record->type) && !tells_thread(record->type))
            break;
        sideband->has_switches |= is_switch(record->type);
        PMU_TRY(pmu_spill_buffer_put(&sideband->records, pmu_span(record, sizeof(*record))));
        return pmu_spill_buffer_put(&sideband->records, record->body);
    }
    return NULL;
}

// ---- Replaying ----

static struct pmu_record read_kept(struct pmu_cursor *kept)
{
    struct pmu_record record;
    pmu_read_into(kept, &record, sizeof(record));
    record.body = pmu_read_bytes(kept, record.body.size);
    return record;
}

static void look_ahead(struct pmu_sideband *sideband)
{
    struct pmu_cursor ahead = sideband->unplayed;
    sideband->next_time = ahead.left ? read_kept(&ahead).time : PMU_UNTIMED;
}

struct pmu_error *pmu_sideband_seal(struct pmu_sideband *sideband)
{
    // The run's own samples have numbered their address spaces already.
    uint32_t *spaces = &sideband->spaces.space_count;
    pmu_each (thread, &sideband->run->catalog.threads)
        *spaces = PMU_MAX(*spaces, thread->space);
    PMU_TRY(pmu_spill_buffer_seal(&sideband->records));
    sideband->unplayed = pmu_cursor(sideband->records.bytes, false);
    look_ahead(sideband);
    return NULL;
}

static void add_thread(struct pmu_sideband *sideband, uint32_t pid, uint32_t tid)
{
    bool is_first = !sideband->pid_of_tid.values.count;
    sideband->only_pid = is_first || sideband->only_pid == pid ? pid : PMU_ABSENT;
    sideband->only_tid = is_first || sideband->only_tid == tid ? tid : PMU_ABSENT;
    *pmu_map_slot(&sideband->pid_of_tid, tid) = pid;
}

static void follow_threads(struct pmu_sideband *sideband, const struct pmu_record *record)
{
    if (record->type == PERF_RECORD_KSYMBOL)
        return;
    struct pmu_cursor body = pmu_cursor(record->body, sideband->swapped);
    uint32_t pid = pmu_read_u32(&body);
    if (record->type == PERF_RECORD_FORK)
        pmu_read_u32(&body); // the parent
    uint32_t tid = pmu_read_u32(&body);
    if (is_switch(record->type) && !(record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        pid = record->pid;
        tid = record->tid;
    } else if (body.overrun) {
        return; // a switch to a thread that is not named
    }
    if (pid != PMU_ABSENT)
        add_thread(sideband, pid, tid);
    if (tells_thread(record->type))
        *pmu_map_slot(&sideband->thread_of_cpu, record->cpu) = tid;
}

void pmu_sideband_replay(struct pmu_sideband *sideband, uint64_t time)
{
    while (sideband->unplayed.left && sideband->next_time <= time) {
        struct pmu_record record = read_kept(&sideband->unplayed);
        if (pmu_spaces_apply(&sideband->spaces, &record))
            follow_threads(sideband, &record);
        if (++sideband->replayed % RECORDS_BETWEEN_RELEASES == 0)
            pmu_spill_buffer_release(&sideband->records);
        look_ahead(sideband);
    }
}

const struct pmu_task *pmu_sideband_task(struct pmu_sideband *sideband,
                                         const struct pmu_trace_stream *stream, uint32_t tid,
                                         bool is_timed)
{
    if (tid == PMU_ABSENT && stream->cpu == PMU_ABSENT) {
        tid = stream->tid;
    } else if (tid == PMU_ABSENT) {
        const uint64_t *running = is_timed && sideband->has_switches
                                      ? pmu_map_find(&sideband->thread_of_cpu, stream->cpu)
                                      : NULL;
        if (!running)
            return pmu_spaces_task(&sideband->spaces, sideband->only_pid, sideband->only_tid);
        tid = (uint32_t)*running;
    }
    const uint64_t *pid = pmu_map_find(&sideband->pid_of_tid, tid);
    return pmu_spaces_task(&sideband->spaces, pid ? (uint32_t)*pid : PMU_ABSENT, tid);
}

struct pmu_attr pmu_attr_of_event(const struct pmu_catalog *catalog, pmu_id event)
{
    return pmu_attr_read(pmu_strings_get(&catalog->strings, catalog->events.at[event].attr),
                         PMU_HOST_IS_BIG_ENDIAN);
}

struct pmu_attr pmu_sideband_attr(const struct pmu_sideband *sideband, uint64_t pmu_type)
{
    const struct pmu_catalog *catalog = &sideband->run->catalog;
    for (pmu_id id = 1; id < catalog->events.count; id++)
        if (catalog->events.at[id].attr && pmu_attr_of_event(catalog, id).type == pmu_type)
            return pmu_attr_of_event(catalog, id);
    return (struct pmu_attr){0};
}

uint64_t pmu_clock_time(const struct pmu_trace_clock *clock, uint64_t ticks)
{
    if (clock->mask)
        ticks = clock->base + ((ticks - clock->base) & clock->mask);
    unsigned shift = clock->shift % 64;
    uint64_t time = clock->zero + (ticks >> shift) * clock->multiplier +
                    ((ticks & (PMU_BIT(shift) - 1)) * clock->multiplier >> shift);
    return PMU_MIN(time, PMU_UNTIMED - 1);
}
