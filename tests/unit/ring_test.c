// Ring buffers in plain memory, filled as the kernel would, and their way to the decoder.
#include "tests/support/unit.h"

#include <semaphore.h>

#include "libtrace/capture/attrs.h"
#include "libtrace/capture/decode_queue.h"
#include "libtrace/capture/synthesize.h"
#include "libtrace/model/names.h"

enum {
    RING_SIZE = 1024,
    EVENT_ID = 77,
    PID = 42,
    BRANCH_COUNT = 3,
    CYCLES_SHIFT = 4,
};

#define CODE_START UINT64_C(0x7f0000001000)

struct fake_ring {
    struct perf_event_mmap_page control;
    char data[RING_SIZE];
    struct pmu_ring ring;
};

static void ring_init(struct fake_ring *fake, uint64_t position)
{
    *fake = (struct fake_ring){.control = {.data_head = position, .data_tail = position}};
    fake->ring = (struct pmu_ring){&fake->control, fake->data, RING_SIZE};
}

// False if there is no room.
static bool ring_write(struct fake_ring *fake, uint32_t type, const uint64_t *words, size_t count)
{
    PMU_AUTO_BUFFER record = {0};
    struct perf_event_header header = {type, PERF_RECORD_MISC_USER,
                                       (uint16_t)(sizeof(header) + count * sizeof(*words))};
    pmu_put_bytes(&record, &header, sizeof(header));
    pmu_put_bytes(&record, words, count * sizeof(*words));
    if (fake->control.data_head - fake->control.data_tail + record.count >= RING_SIZE)
        return false;
    pmu_each (byte, &record)
        fake->data[fake->control.data_head++ % RING_SIZE] = *byte;
    return true;
}

// Its offset in the code, and the cycles of its branches, follow from its time.
static bool write_sample(struct fake_ring *fake, uint64_t time)
{
    enum {
        FIXED = 6
    };
    uint64_t words[FIXED + 3 * BRANCH_COUNT] = {
        EVENT_ID, CODE_START + time, pmu_pair(PID, PID), time, 0, BRANCH_COUNT};
    for (uint64_t i = 0; i < BRANCH_COUNT; i++) {
        words[FIXED + 3 * i] = CODE_START + 0x100 + i;
        words[FIXED + 3 * i + 1] = CODE_START + 0x200 + i;
        words[FIXED + 3 * i + 2] = (time + i) << CYCLES_SHIFT | PMU_BRANCH_MISPREDICTED;
    }
    return ring_write(fake, PERF_RECORD_SAMPLE, words, PMU_COUNT_OF(words));
}

struct rig {
    struct pmu_sink sink;
    struct pmu_run *run;
    struct pmu_kernel_decoder *decoder;
    struct pmu_decode_queue queue;
    struct pmu_batch seen;
    sem_t *entered, *gate; // if set, the sink posts the one and waits for the other
    bool fails;
};

static struct pmu_error *take_samples(struct pmu_sink *sink,
                                      __attribute__((unused)) struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct rig *rig = PMU_OWNER(sink, struct rig, sink);
    if (rig->gate) {
        sem_post(rig->entered);
        sem_wait(rig->gate);
        sem_post(rig->gate);
    }
    pmu_batch_append(&rig->seen, batch, NULL);
    return rig->fails ? pmu_fail("the disk is full") : NULL;
}

static void rig_init(struct rig *rig, size_t limit)
{
    static const struct pmu_sink_ops ops = {.samples = take_samples};
    rig->sink = (struct pmu_sink){&ops, NULL, PMU_ALL_FIELDS};
    rig->run = pmu_run_create();
    rig->decoder =
        pmu_kernel_decoder_create(rig->run, &rig->sink, &(struct pmu_kernel_decoder_options){0});
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .sample_period = 1000,
        .sample_type = PMU_TRAILER_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_BRANCH_STACK,
        .branch_sample_type = PERF_SAMPLE_BRANCH_ANY,
        .sample_id_all = true,
    };
    pmu_kernel_decoder_add_event(
        rig->decoder, &(struct pmu_event_description){.attr = pmu_span(&attr, sizeof(attr)),
                                                      .name = "cycles",
                                                      .ids = &(uint64_t){EVENT_ID},
                                                      .id_count = 1});
    rig->queue = (struct pmu_decode_queue){rig->decoder, NULL, limit};
    pmu_synthesize_mappings(
        &rig->queue.waiting, PID,
        pmu_span_of("7f0000000000-7f0000001000 r--p 00000000 fe:01 99    /opt/my app\n"
                    "7f0000001000-7f0000101000 r-xp 00003000 fe:01 99    /opt/my app\n"),
        false);
    assert_ok(pmu_decode_queue_start(&rig->queue));
}

static void rig_finish(struct rig *rig)
{
    assert_ok(pmu_decode_queue_finish(&rig->queue));
    assert_ok(pmu_kernel_decoder_finish(rig->decoder));
}

static void rig_deinit(struct rig *rig)
{
    pmu_kernel_decoder_destroy(rig->decoder);
    pmu_buffer_deinit(&rig->queue.waiting);
    pmu_run_destroy(rig->run);
    pmu_batch_deinit(&rig->seen);
}

// The samples are those of the times from 1 to `count`, whole and in order.
static void assert_samples(const struct rig *rig, size_t count)
{
    const struct pmu_catalog *catalog = &rig->run->catalog;
    assert_int_equal(rig->seen.count, count);
    assert_int_equal(rig->seen.branch_total, count * BRANCH_COUNT);
    for (size_t row = 0; row < count; row++) {
        const struct pmu_location *location = &catalog->locations.at[rig->seen.location[row]];
        assert_int_equal(rig->seen.time[row], row + 1);
        assert_int_equal(location->offset, 0x3000 + row + 1);
        assert_string_equal(pmu_module_name(rig->run, location->module), "my app");
        for (size_t i = 0, branch = row * BRANCH_COUNT; i < BRANCH_COUNT; i++, branch++) {
            const struct pmu_edge *edge = &catalog->edges.at[rig->seen.branch_edge[branch]];
            assert_int_equal(catalog->locations.at[edge->from].offset, 0x3100 + i);
            assert_int_equal(catalog->locations.at[edge->to].offset, 0x3200 + i);
            assert_int_equal(rig->seen.branch_cycles[branch], row + 1 + i);
            assert_int_equal(rig->seen.branch_flags[branch], PMU_BRANCH_MISPREDICTED);
        }
    }
}

TEST(branch_stacks_survive_a_wrap_at_any_word)
{
    for (uint64_t before_end = 0; before_end <= 256; before_end += sizeof(uint64_t)) {
        struct rig rig = {0};
        struct fake_ring fake;
        rig_init(&rig, PMU_MAX_QUEUED);
        ring_init(&fake, (uint64_t)0 - before_end); // the positions wrap around too
        for (uint64_t time = 1; time <= 3; time++)
            assert_true(write_sample(&fake, time));
        pmu_decode_queue_take_round(&rig.queue, &fake.ring, 1);
        assert_int_equal(fake.control.data_tail, fake.control.data_head);
        rig_finish(&rig);
        assert_samples(&rig, 3);
        rig_deinit(&rig);
    }
}

TEST(the_rings_of_two_cpus_merge_in_order_of_time)
{
    struct rig rig = {0};
    struct fake_ring fakes[2];
    rig_init(&rig, PMU_MAX_QUEUED);
    ring_init(&fakes[0], 0);
    ring_init(&fakes[1], 40);
    struct pmu_ring rings[] = {fakes[0].ring, fakes[1].ring};
    for (uint64_t time = 1; time <= 1000; time++) {
        assert_true(write_sample(&fakes[time % 3 == 0], time));
        if (time % 8 == 0)
            pmu_decode_queue_take_round(&rig.queue, rings, 2);
    }
    rig_finish(&rig);
    assert_samples(&rig, 1000);
    rig_deinit(&rig);
}

TEST(a_loss_is_counted_once_whether_or_not_the_ring_told_it)
{
    for (uint64_t untold = 0; untold <= 5; untold += 5) {
        struct rig rig = {0};
        struct fake_ring fake;
        rig_init(&rig, PMU_MAX_QUEUED);
        ring_init(&fake, 0);
        uint64_t kept = 0;
        for (uint64_t time = 1; time <= 20; time++)
            kept += write_sample(&fake, time);
        pmu_decode_queue_take_round(&rig.queue, &fake.ring, 1);
        assert_true(fake.ring.was_full);
        uint64_t lost[] = {EVENT_ID, 20 - kept, pmu_pair(PID, PID), 21, 0, EVENT_ID};
        assert_true(ring_write(&fake, PERF_RECORD_LOST, lost, PMU_COUNT_OF(lost)));
        pmu_decode_queue_take_round(&rig.queue, &fake.ring, 1);
        assert_ok(pmu_decode_queue_finish(&rig.queue));
        PMU_AUTO_BUFFER total = {0};
        pmu_synthesize_loss(&total, EVENT_ID, 20 - kept + untold);
        assert_ok(pmu_feed_records(rig.decoder, pmu_buffer_span(&total)));
        assert_ok(pmu_kernel_decoder_finish(rig.decoder));
        assert_samples(&rig, 7);
        assert_int_equal(pmu_run_loss(rig.run, PMU_LOSS_LOST), 13 + untold);
        rig_deinit(&rig);
    }
}

static void pour(struct rig *rig, struct fake_ring *fake, uint64_t *time)
{
    assert_true(write_sample(fake, ++*time));
    pmu_decode_queue_take_round(&rig->queue, &fake->ring, 1);
}

TEST(a_sink_that_stalls_fills_the_backlog_and_never_blocks_the_rings)
{
    sem_t entered, gate;
    sem_init(&entered, 0, 0);
    sem_init(&gate, 0, 0);
    struct rig rig = {.entered = &entered, .gate = &gate};
    struct fake_ring fake;
    rig_init(&rig, 1 << 20);
    ring_init(&fake, 0);
    uint64_t time = 0;
    while (sem_trywait(&entered) != 0)
        if (pmu_decode_queue_state(&rig.queue) == PMU_QUEUE_OPEN)
            pour(&rig, &fake, &time);
    while (pmu_decode_queue_state(&rig.queue) == PMU_QUEUE_OPEN)
        pour(&rig, &fake, &time);
    assert_int_equal(pmu_decode_queue_state(&rig.queue), PMU_QUEUE_FULL);
    sem_post(&gate);
    rig_finish(&rig);
    assert_int_equal(rig.seen.count, time);
    rig_deinit(&rig);
}

TEST(a_sink_that_fails_stops_the_recording)
{
    struct rig rig = {.fails = true};
    struct fake_ring fake;
    rig_init(&rig, 1 << 20);
    ring_init(&fake, 0);
    uint64_t time = 0;
    for (enum pmu_decode_queue_state now;
         (now = pmu_decode_queue_state(&rig.queue)) != PMU_QUEUE_FAILED;)
        if (now == PMU_QUEUE_OPEN)
            pour(&rig, &fake, &time);
    assert_error(pmu_decode_queue_finish(&rig.queue), PMU_ERROR_FAILED, "the disk is full");
    rig_deinit(&rig);
}

TEST(a_record_of_impossible_size_is_an_error)
{
    struct perf_event_header header = {PERF_RECORD_SAMPLE, 0, 0};
    assert_error(pmu_feed_records(NULL, pmu_span(&header, sizeof(header))), PMU_ERROR_FAILED,
                 "impossible size 0");
    header.size = 16;
    assert_error(pmu_feed_records(NULL, pmu_span(&header, sizeof(header))), PMU_ERROR_FAILED,
                 "impossible size 16");
}

TEST(modules_whose_address_is_hidden_are_not_mapped)
{
    PMU_AUTO_BUFFER records = {0};
    pmu_synthesize_modules(&records, pmu_span_of("kvm 1142784 1 kvm_amd, Live 0x0000000000000000\n"
                                                 "ext4 983040 2 - Live 0xffffffffc0400000 (OE)\n"));
    struct pmu_cursor cursor = pmu_cursor(pmu_buffer_span(&records), false);
    struct perf_event_header header;
    pmu_read_into(&cursor, &header, sizeof(header));
    assert_int_equal(header.size, records.count);
    assert_int_equal(pmu_read_u32(&cursor), UINT32_MAX);
    pmu_read_u32(&cursor);
    assert_int_equal(pmu_read_u64(&cursor), 0xffffffffc0400000);
    assert_int_equal(pmu_read_u64(&cursor), 983040);
    pmu_read_u64(&cursor);
    assert_span(pmu_read_padded_text(&cursor, 8), "[ext4]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(branch_stacks_survive_a_wrap_at_any_word),
        cmocka_unit_test(the_rings_of_two_cpus_merge_in_order_of_time),
        cmocka_unit_test(a_loss_is_counted_once_whether_or_not_the_ring_told_it),
        cmocka_unit_test(a_sink_that_stalls_fills_the_backlog_and_never_blocks_the_rings),
        cmocka_unit_test(a_sink_that_fails_stops_the_recording),
        cmocka_unit_test(a_record_of_impossible_size_is_an_error),
        cmocka_unit_test(modules_whose_address_is_hidden_are_not_mapped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
