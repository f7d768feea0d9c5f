#include "libtrace/kernel/decoder.h"

#include <inttypes.h>

#include "libtrace/kernel/deferred.h"
#include "libtrace/kernel/losses.h"
#include "libtrace/kernel/off_cpu.h"
#include "libtrace/kernel/queue.h"
#include "libtrace/kernel/side_records.h"

enum {
    PROGRESS_BYTES = 2 * 1024 * 1024,
    PREFETCH_BYTES = 2048,
    ATTR_USES_CLOCK = 25, // the bit use_clockid of perf_event_attr
    ATTR_CLOCK_OFFSET = 92,
};

// A counter that samples read. An inherited one has a total for each thread.
struct counter {
    uint64_t id, tid;
};

struct pmu_kernel_decoder {
    struct pmu_run *run;
    struct pmu_kernel_decoder_options options;
    struct pmu_layouts layouts;
    struct pmu_queue queue;
    // The greatest time fed so far, as of the end of the last round, and decoded so far.
    uint64_t fed_time, round_time, decoded_time;
    // If the sink wants no times: those of the side records that wait, the earliest last.
    pmu_u64_vec side_times;
    bool keeps_order;
    uint64_t fed_bytes, bytes_since_progress;
    PMU_SET(struct counter) counters;
    pmu_u64_vec totals; // by counter
    struct pmu_deferred deferred;
    struct pmu_off_cpu off_cpu;
    struct pmu_side_records side;
    struct pmu_losses losses;
    bool skips_damage;
    struct pmu_rows rows;
    struct pmu_spaces spaces;
};

struct pmu_kernel_decoder *
pmu_kernel_decoder_create(struct pmu_run *run, struct pmu_sink *sink,
                          const struct pmu_kernel_decoder_options *options)
{
    struct pmu_kernel_decoder *decoder = PMU_NEW(struct pmu_kernel_decoder);
    decoder->run = decoder->side.run = decoder->rows.run = run;
    decoder->side.sink = decoder->rows.sink = sink;
    decoder->rows.spaces = &decoder->spaces;
    decoder->off_cpu = (struct pmu_off_cpu){&decoder->layouts, &decoder->rows, &decoder->deferred};
    decoder->options = *options;
    decoder->keeps_order = pmu_wants_decoded(sink->wants) & PMU_FIELD(TIME);
    decoder->layouts.swapped = options->is_swapped;
    pmu_spaces_init(&decoder->spaces, &run->catalog, options);
    return decoder;
}

void pmu_kernel_decoder_destroy(struct pmu_kernel_decoder *decoder)
{
    if (!decoder)
        return;
    pmu_layouts_deinit(&decoder->layouts);
    pmu_queue_deinit(&decoder->queue);
    pmu_vec_deinit(&decoder->side_times);
    pmu_set_deinit(&decoder->counters);
    pmu_vec_deinit(&decoder->totals);
    pmu_deferred_deinit(&decoder->deferred);
    pmu_off_cpu_deinit(&decoder->off_cpu);
    pmu_side_records_deinit(&decoder->side);
    pmu_losses_deinit(&decoder->losses);
    pmu_rows_deinit(&decoder->rows);
    pmu_spaces_deinit(&decoder->spaces);
    free(decoder);
}

static void note_cgroup(struct pmu_kernel_decoder *decoder, struct pmu_cursor body)
{
    PMU_AUTO_FREE char *key = pmu_format(PMU_FACT_CGROUP_OF_ID, pmu_read_u64(&body));
    struct pmu_span path = pmu_read_padded_text(&body, body.left);
    if (!decoder->options.cgroup || pmu_path_is_within(path, decoder->options.cgroup))
        pmu_run_set_fact(decoder->run, key, "%.*s", PMU_SPAN_ARGS(path));
}

static void note_clock(struct pmu_run *run, struct pmu_span attr, bool swapped)
{
    struct pmu_cursor rest = pmu_cursor(attr, swapped);
    pmu_read_bytes(&rest, ATTR_CLOCK_OFFSET);
    uint32_t clock = pmu_read_u32(&rest);
    if (pmu_attr_read(attr, swapped).flags & PMU_BIT(ATTR_USES_CLOCK))
        pmu_run_set_fact(run, PMU_FACT_CLOCK, "%" PRIu32, clock);
}

pmu_id pmu_kernel_decoder_add_event(struct pmu_kernel_decoder *decoder,
                                    const struct pmu_event_description *description)
{
    const char *arch = pmu_run_fact(decoder->run, PMU_FACT_ARCH);
    decoder->spaces.has_64_bit_kernel = arch && (strstr(arch, "64") || strcmp(arch, "s390x") == 0);
    pmu_id event = pmu_layouts_add(&decoder->layouts, decoder->run, description);
    note_clock(decoder->run, description->attr, decoder->options.is_swapped);
    pmu_rows_widen(&decoder->rows, decoder->run->catalog.events.at[event].fields);
    return event;
}

void pmu_kernel_decoder_add_id(struct pmu_kernel_decoder *decoder, pmu_id event, uint64_t id)
{
    pmu_layouts_add_id(&decoder->layouts, event, id);
}

struct pmu_modules *pmu_kernel_decoder_modules(struct pmu_kernel_decoder *decoder)
{
    return &decoder->spaces.modules;
}

struct pmu_off_cpu *pmu_kernel_decoder_off_cpu(struct pmu_kernel_decoder *decoder)
{
    return &decoder->off_cpu;
}

void pmu_kernel_decoder_skip_damage(struct pmu_kernel_decoder *decoder)
{
    decoder->skips_damage = true;
}

// ---- One record, in its turn ----

static struct pmu_error *malformed(struct pmu_kernel_decoder *decoder, struct pmu_span record,
                                   const struct pmu_queue_source *source)
{
    decoder->losses.damaged_records++;
    if (decoder->skips_damage)
        return NULL;
    uint64_t offset =
        source->offset + (source->is_packed ? 0 : (size_t)(record.at - source->start));
    return pmu_damaged("offset %" PRIu64 ": a %srecord of type %" PRIu32
                       " is too short for what it claims to hold",
                       offset, source->is_packed ? "compressed " : "",
                       pmu_load_header(record.at, decoder->options.is_swapped).type);
}

static inline struct pmu_error *add_row(struct pmu_kernel_decoder *decoder, pmu_id event,
                                        pmu_fields fields, struct pmu_sample *sample)
{
    return pmu_deferred_add(&decoder->deferred, &decoder->rows, event, fields, sample);
}

// A sample that reads counters gives a row to each one that moved, weighted by how far.
static struct pmu_error *add_readings(struct pmu_kernel_decoder *decoder,
                                      const struct pmu_event_layout *leader,
                                      struct pmu_sample *sample)
{
    bool is_per_thread = pmu_attr_has(&leader->attr, PMU_ATTR_INHERIT) && leader->at.thread;
    struct pmu_counter_readings readings = pmu_counter_readings_of(
        sample->tail->read, leader->attr.read_format, decoder->options.is_swapped);
    struct counter counter = {.tid = is_per_thread ? sample->tid : 0};
    pmu_fields shared = PMU_ALL_FIELDS;
    for (uint64_t total = 0; pmu_next_reading(&readings, &counter.id, &total);) {
        uint32_t position = pmu_set_intern(&decoder->counters, &counter);
        pmu_vec_extend_to(&decoder->totals, (size_t)position + 1);
        uint64_t before = decoder->totals.at[position];
        decoder->totals.at[position] = total;
        // A total falls only if the counter started again, as when a tid is used twice.
        sample->period = total >= before ? total - before : total;
        sample->id = counter.id;
        const struct pmu_event_layout *member = pmu_layout_of_id(&decoder->layouts, counter.id);
        decoder->losses.ownerless_samples += sample->period && !member;
        if (sample->period && member) {
            PMU_TRY(add_row(decoder, member->event, member->fields & shared, sample));
            shared &= ~PMU_FIELD(READ);
        }
    }
    return NULL;
}

static inline struct pmu_error *decode_sample(struct pmu_kernel_decoder *decoder,
                                              struct pmu_span record,
                                              const struct pmu_queue_source *source)
{
    bool swapped = decoder->options.is_swapped;
    const struct pmu_event_layout *layout = pmu_layout_of_sample(&decoder->layouts, record);
    if (!layout || !layout->fields) {
        decoder->losses.ownerless_samples++;
        return pmu_kernel_decoder_keep(decoder, PERF_RECORD_SAMPLE,
                                       pmu_load_header(record.at, swapped).misc,
                                       pmu_span_after(record, PMU_RECORD_HEADER_SIZE));
    }
    struct pmu_sample sample;
    struct pmu_sample_tail tail;
    if (!pmu_read_sample(layout, record, swapped, &sample, &tail))
        return malformed(decoder, record, source);
    decoder->losses.overlong_samples += sample.has_excess;
    if (layout->event == decoder->off_cpu.options.source) {
        pmu_off_cpu_hold(&decoder->off_cpu, &sample, record);
        if (layout->event == decoder->off_cpu.options.event)
            return NULL;
    }
    if (sample.tail->read.size && layout->attr.read_format & PERF_FORMAT_ID)
        return add_readings(decoder, layout, &sample);
    return add_row(decoder, layout->event, layout->fields, &sample);
}

static bool describes_task(uint32_t type)
{
    return type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM || type == PERF_RECORD_FORK ||
           type == PERF_RECORD_EXIT || type == PMU_RECORD_CGROUP;
}

static struct pmu_error *decode_side_record(struct pmu_kernel_decoder *decoder,
                                            struct pmu_span bytes,
                                            const struct pmu_queue_source *source)
{
    bool swapped = decoder->options.is_swapped;
    struct pmu_record record;
    if (!pmu_read_side_record(&decoder->layouts, bytes, &record) ||
        !pmu_spaces_apply(&decoder->spaces, &record) ||
        !pmu_losses_note(&decoder->losses, &record, swapped))
        return malformed(decoder, bytes, source);
    if (record.type == PMU_RECORD_CGROUP)
        note_cgroup(decoder, pmu_cursor(record.body, swapped));
    if (decoder->off_cpu.options.event)
        PMU_TRY(pmu_off_cpu_apply(&decoder->off_cpu, &record));
    if (decoder->off_cpu.options.drops_switches && pmu_is_switch_record(record.type))
        return NULL;
    if (decoder->options.cgroup && describes_task(record.type))
        return NULL;
    if (record.type != PMU_RECORD_CALLCHAIN_DEFERRED)
        return pmu_side_records_add(&decoder->side, record);
    struct pmu_cursor body = pmu_cursor(record.body, swapped);
    uint64_t cookie = pmu_read_u64(&body);
    struct pmu_span frames = pmu_read_array(&body, pmu_read_u64(&body), sizeof(uint64_t));
    if (body.overrun)
        return malformed(decoder, bytes, source);
    return pmu_deferred_complete(&decoder->deferred, &decoder->rows, record.tid, cookie, frames);
}

static inline struct pmu_error *decode(struct pmu_kernel_decoder *decoder, struct pmu_span record,
                                       const struct pmu_queue_source *source)
{
    if (pmu_load_header(record.at, decoder->options.is_swapped).type == PERF_RECORD_SAMPLE)
        return decode_sample(decoder, record, source);
    return decode_side_record(decoder, record, source);
}

// ---- Order ----

// The time up to which the samples of the first stretch may be decoded without a look at the other
// stretches. If the sink wants no times, only a side record stops them: it may change a mapping.
static uint64_t time_limit(const struct pmu_kernel_decoder *decoder, uint64_t limit)
{
    const pmu_u64_vec *times = &decoder->side_times;
    if (decoder->keeps_order)
        return PMU_MIN(limit, pmu_queue_second_time(&decoder->queue) - 1);
    return times->count ? PMU_MIN(limit, times->at[times->count - 1] - 1) : limit;
}

// Decodes the first record of a stretch, and any plain samples after it up to the time `until`.
static struct pmu_error *decode_stretch(struct pmu_kernel_decoder *decoder,
                                        struct pmu_queue_stretch *stretch, uint64_t until)
{
    struct pmu_record_header header = pmu_load_header(stretch->at, decoder->options.is_swapped);
    struct pmu_span record = pmu_span(stretch->at, header.size);
    if (header.type == PERF_RECORD_SAMPLE) {
        const struct pmu_event_layout *layout = pmu_layout_of_sample(&decoder->layouts, record);
        if (layout && pmu_rows_can_add_plain(&decoder->rows, layout, record.size))
            return pmu_rows_add_plain(&decoder->rows, layout, &stretch->at, stretch->end, until);
    } else {
        decoder->side_times.count -= !decoder->keeps_order;
    }
    stretch->at += record.size;
    return decode(decoder, record, &stretch->source);
}

static int compare_latest_first(const void *a, const void *b)
{
    return PMU_COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

static struct pmu_error *decode_until(struct pmu_kernel_decoder *decoder, uint64_t limit)
{
    pmu_vec_sort(&decoder->side_times, compare_latest_first);
    for (struct pmu_queue_stretch *stretch; (stretch = pmu_queue_first(&decoder->queue, limit));) {
        const char *start = stretch->at;
        struct pmu_error *error = decode_stretch(decoder, stretch, time_limit(decoder, limit));
        decoder->bytes_since_progress += (size_t)(stretch->at - start);
        pmu_queue_reorder(&decoder->queue, &decoder->layouts);
        PMU_TRY(error);
        if (decoder->bytes_since_progress >= PROGRESS_BYTES && decoder->options.on_progress) {
            decoder->bytes_since_progress = 0;
            decoder->options.on_progress(decoder->options.context);
        }
    }
    decoder->decoded_time = limit;
    return NULL;
}

// A record may be written up to a round after a later one of another CPU.
struct pmu_error *pmu_kernel_decoder_end_round(struct pmu_kernel_decoder *decoder)
{
    uint64_t limit = decoder->round_time;
    decoder->round_time = decoder->fed_time;
    return decode_until(decoder, limit);
}

// The size of the whole kernel record at the start of the bytes, or 0.
static inline size_t next_size(struct pmu_span bytes, bool swapped)
{
    if (bytes.size < PMU_RECORD_HEADER_SIZE)
        return 0;
    struct pmu_record_header header = pmu_load_header(bytes.at, swapped);
    bool is_whole = header.size >= PMU_RECORD_HEADER_SIZE && header.size <= bytes.size;
    return is_whole && header.type < PMU_RECORD_FIRST_USER ? header.size : 0;
}

// The size of the samples at the start of the bytes that go on in order from *time, which becomes
// that of the last. They are in the host's byte order.
static size_t size_of_samples(struct pmu_span bytes, size_t time_at, uint64_t *time)
{
    const char *at = bytes.at, *end = bytes.at + bytes.size;
    size_t size = 0;
    uint64_t last = *time;
    while (time_at && (size = next_size(pmu_span(at, (size_t)(end - at)), false)) >=
                          time_at + sizeof(uint64_t)) {
        // Assuming an unchanged size lets the CPU load the next record without waiting for this.
        do {
            uint64_t next = pmu_load_u64(at + time_at, false);
            if (pmu_load_header(at, false).type != PERF_RECORD_SAMPLE || next < last ||
                next == UINT64_MAX) {
                end = at;
                break;
            }
            __builtin_prefetch(at + PREFETCH_BYTES);
            last = next;
            at += size;
        } while ((size_t)(end - at) >= size && pmu_load_header(at, false).size == size);
    }
    *time = last;
    return (size_t)(at - bytes.at);
}

static struct pmu_error *enqueue(struct pmu_kernel_decoder *decoder, struct pmu_span bytes,
                                 const struct pmu_queue_source *source, size_t *taken)
{
    bool swapped = decoder->options.is_swapped;
    const char *at = bytes.at, *end = bytes.at + bytes.size;
    for (size_t size; (size = next_size(pmu_span(at, (size_t)(end - at)), swapped)); at += size) {
        struct pmu_record_header header = pmu_load_header(at, swapped);
        uint64_t time = pmu_record_time(&decoder->layouts, at, header, swapped);
        if (time == 0 || time == UINT64_MAX) {
            PMU_TRY(decode(decoder, pmu_span(at, size), source));
            continue;
        }
        if (time < decoder->decoded_time) {
            decoder->losses.late_records++;
            decoder->losses.late_mappings += pmu_spaces_follow(header.type);
        }
        if (header.type != PERF_RECORD_SAMPLE && !decoder->keeps_order)
            pmu_vec_push(&decoder->side_times, time);
        uint64_t last_time = time;
        if (time >= decoder->decoded_time && !swapped)
            size += size_of_samples(pmu_span(at + size, (size_t)(end - at) - size),
                                    decoder->layouts.shared_time_at, &last_time);
        decoder->fed_time = PMU_MAX(decoder->fed_time, last_time);
        pmu_queue_add(&decoder->queue, pmu_span(at, size), time, last_time, source);
    }
    *taken = (size_t)(at - bytes.at);
    return NULL;
}

struct pmu_error *pmu_kernel_decoder_feed_some(struct pmu_kernel_decoder *decoder,
                                               const struct pmu_record_bytes *records,
                                               size_t *taken)
{
    struct pmu_span bytes = pmu_span_head(records->bytes, PMU_QUEUE_BLOCK_SIZE);
    struct pmu_queue_source source = {
        .start = bytes.at, .offset = records->offset, .is_packed = records->is_packed};
    *taken = 0;
    if (records->is_lent)
        return enqueue(decoder, bytes, &source, taken);

    size_t whole = 0;
    for (size_t size;
         (size = next_size(pmu_span_after(bytes, whole), decoder->options.is_swapped));)
        whole += size;
    if (whole == 0)
        return NULL;
    // Without rounds to say when, the older records must go once too many wait.
    while (!pmu_queue_copy(&decoder->queue, pmu_span_head(bytes, whole), &source))
        PMU_TRY(pmu_kernel_decoder_end_round(decoder));
    return enqueue(decoder, pmu_span(source.start, whole), &source, taken);
}

struct pmu_error *pmu_kernel_decoder_feed(struct pmu_kernel_decoder *decoder,
                                          struct pmu_span record)
{
    size_t taken = 0;
    struct pmu_record_bytes records = {.bytes = record, .offset = decoder->fed_bytes};
    decoder->fed_bytes += record.size;
    PMU_TRY(pmu_kernel_decoder_feed_some(decoder, &records, &taken));
    return taken == record.size ? NULL : pmu_fail("a kernel record has the wrong size or type");
}

bool pmu_kernel_decoder_move(struct pmu_kernel_decoder *decoder, struct pmu_span bytes,
                             const char *copy)
{
    return pmu_queue_move(&decoder->queue, bytes, copy);
}

struct pmu_error *pmu_kernel_decoder_keep(struct pmu_kernel_decoder *decoder, uint32_t type,
                                          uint32_t misc, struct pmu_span body)
{
    return pmu_side_records_add(&decoder->side, pmu_plain_record(type, misc, body));
}

struct pmu_error *pmu_kernel_decoder_flush(struct pmu_kernel_decoder *decoder)
{
    PMU_TRY(pmu_side_records_flush(&decoder->side));
    return pmu_rows_flush(&decoder->rows);
}

struct pmu_error *pmu_kernel_decoder_finish(struct pmu_kernel_decoder *decoder)
{
    PMU_TRY(decode_until(decoder, UINT64_MAX));
    if (decoder->off_cpu.options.event)
        PMU_TRY(pmu_off_cpu_finish(&decoder->off_cpu, decoder->fed_time));
    PMU_TRY(pmu_deferred_finish(&decoder->deferred, &decoder->rows));
    decoder->losses.unfinished_chains = decoder->deferred.unmatched;
    pmu_losses_report(&decoder->losses, decoder->run);
    return pmu_kernel_decoder_flush(decoder);
}
