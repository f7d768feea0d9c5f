#include "formats/read/importer.h"
#include "libtrace/kernel/queue.h"
#include "libtrace/model/names.h"
#include "tests/support/perf_writer.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

enum {
    BASIC = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD,
    CODE = 0x400000,
    CPUS = 7,
    MAX_DEPTH = 40,
};

// Keeps what the tests look at.
struct seen {
    struct pmu_sink sink;
    pmu_u64_vec times, digests, flags;
    struct pmu_buffer traces;
    size_t frames;
};

static void seen_deinit(struct seen *seen)
{
    pmu_vec_deinit(&seen->times);
    pmu_vec_deinit(&seen->digests);
    pmu_vec_deinit(&seen->flags);
    pmu_buffer_deinit(&seen->traces);
}

// A digest covers a sample's address and those of its callers.
static struct pmu_error *see_samples(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_batch *batch)
{
    struct seen *seen = PMU_OWNER(sink, struct seen, sink);
    const struct pmu_frame *frames = run->catalog.frames.at;
    for (size_t row = 0; row < batch->count; row++) {
        pmu_id thread = batch->thread[row];
        uint64_t digest = pmu_recorded_address(run, thread, batch->location[row]);
        pmu_id frame = pmu_batch_has(batch, PMU_FIELD_CHAIN) ? batch->chain[row] : 0;
        for (; frame; frame = frames[frame].caller)
            digest =
                pmu_hash_mix(digest, pmu_recorded_address(run, thread, frames[frame].location));
        pmu_vec_push(&seen->digests, digest);
        pmu_vec_push(&seen->times, batch->time[row]);
        pmu_vec_push(&seen->flags, batch->flags[row]);
    }
    seen->frames = run->catalog.frames.count - 1;
    return NULL;
}

static struct pmu_error *see_records(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_record *records, size_t count)
{
    (void)run;
    for (size_t i = 0; i < count; i++)
        if (records[i].type == 71 || records[i].type == PMU_RECORD_CONTINUED)
            pmu_put_span(&PMU_OWNER(sink, struct seen, sink)->traces, records[i].body);
    return NULL;
}

static struct pmu_error *import(struct pmu_span file, bool salvage, struct seen *seen)
{
    static const struct pmu_sink_ops ops = {.samples = see_samples, .records = see_records};
    *seen = (struct seen){.sink = {&ops, NULL, PMU_ALL_FIELDS | PMU_WANT_RECORDS}};
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_memory(file);
    struct pmu_import_options options = {.salvage = salvage};
    return pmu_perf_data_importer.import(&(struct pmu_import){input, NULL, &options, &seen->sink});
}

static void finish_and_import(struct perf_writer *writer, struct seen *seen)
{
    PMU_AUTO_BUFFER file = {0};
    perf_finish(writer, &file);
    assert_ok(import(pmu_buffer_span(&file), false, seen));
}

// The chain of the sample with a time follows from that time.
static uint64_t make_chain(uint64_t time, uint64_t *chain, size_t *count)
{
    uint64_t seed = time % 5000;
    *count = 2 + random_below(&seed, MAX_DEPTH - 1);
    chain[0] = PERF_CONTEXT_USER;
    for (size_t i = *count - 1; i > 0; i--)
        chain[i] = CODE + 16 * random_below(&seed, 3);
    uint64_t digest = chain[1];
    for (size_t i = 2; i < *count; i++)
        digest = pmu_hash_mix(digest, chain[i]);
    return digest;
}

// Each CPU's buffer is drained at its own moment within a round.
static uint64_t write_rounds(struct perf_writer *writer, uint64_t rounds, uint64_t per_round)
{
    uint64_t seed = 1, next[CPUS] = {0}, count = 0;
    perf_add_event(writer, "cycles",
                   (struct perf_event_attr){.sample_type = BASIC | PERF_SAMPLE_CALLCHAIN});
    for (uint32_t cpu = 0; cpu < CPUS; cpu++)
        perf_add_mapping(writer, &(struct perf_mapping){{cpu, cpu}, CODE, 0x1000, 0, "/app"});
    for (uint64_t round = 0; round < rounds; round++) {
        for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
            for (uint64_t end = round * per_round + random_below(&seed, per_round);
                 next[cpu] < end;) {
                uint64_t time = ++next[cpu] * CPUS + cpu, chain[MAX_DEPTH + 1] = {0};
                struct perf_sample sample = {.origin = {cpu, cpu, cpu, time}, .chain = {chain}};
                make_chain(time, chain, &sample.chain.count);
                sample.ip = chain[1];
                perf_add_sample(writer, &sample);
                count++;
            }
        }
        perf_add_round(writer);
        // The CPUs that lag must have been drained before the round after next.
        for (uint32_t cpu = 0; cpu < CPUS; cpu++)
            next[cpu] = PMU_MAX(next[cpu], round * per_round);
    }
    return count;
}

TEST(samples_come_in_order_with_their_own_chains)
{
    size_t frames = 0;
    for (unsigned shape = 0; shape < 3; shape++) {
        struct perf_writer writer = {.is_pipe = shape == 1, .compression = shape == 2 ? 81 : 0};
        uint64_t count = write_rounds(&writer, 12, 500);
        PMU_AUTO(seen_deinit) struct seen seen;
        finish_and_import(&writer, &seen);
        assert_int_equal(seen.times.count, count);
        for (size_t i = 0; i < count; i++) {
            uint64_t chain[MAX_DEPTH + 1] = {0};
            size_t depth = 0;
            assert_true(i == 0 || seen.times.at[i - 1] < seen.times.at[i]);
            assert_int_equal(seen.digests.at[i], make_chain(seen.times.at[i], chain, &depth));
        }
        assert_true(shape == 0 || seen.frames == frames);
        frames = seen.frames;
    }
}

TEST(a_file_cut_at_any_byte_is_an_error_and_salvage_never_shrinks)
{
    struct perf_writer writer = {0};
    uint64_t count = write_rounds(&writer, 2, 2);
    PMU_AUTO_BUFFER file = {0};
    perf_finish(&writer, &file);
    size_t salvaged = 0;
    for (size_t size = 0; size < file.count; size++) {
        struct seen seen;
        struct pmu_error *error = import(pmu_span(file.at, size), false, &seen);
        assert_non_null(error);
        pmu_error_destroy(error);
        seen_deinit(&seen);
        pmu_error_destroy(import(pmu_span(file.at, size), true, &seen));
        assert_true(seen.times.count >= salvaged);
        salvaged = seen.times.count;
        seen_deinit(&seen);
    }
    assert_true(count > 0);
    assert_int_equal(salvaged, count);
}

TEST(a_long_trace_is_kept_whole)
{
    struct perf_writer writer = {.is_pipe = true};
    perf_add_event(&writer, "intel_pt//", (struct perf_event_attr){.sample_type = BASIC});
    PMU_AUTO_BUFFER trace = {0};
    for (uint64_t word = 0; trace.count < PMU_MAX_RECORD_SIZE + 4096; word++)
        pmu_put_bytes(&trace, &word, sizeof(word));
    perf_add_auxtrace(&writer, (struct perf_origin){1, 1, 0, 5}, 0, 0, pmu_buffer_span(&trace));
    PMU_AUTO(seen_deinit) struct seen seen;
    finish_and_import(&writer, &seen);
    assert_true(
        pmu_span_equal(pmu_span_after(pmu_buffer_span(&seen.traces), 40), pmu_buffer_span(&trace)));
}

TEST(ibs_tells_the_outcome_of_a_branch_also_for_precise_cycles)
{
    struct perf_writer writer = {.cpuid = "AuthenticAMD,25,17,1"};
    perf_add_event(
        &writer, "cycles:p",
        (struct perf_event_attr){.sample_type = BASIC | PERF_SAMPLE_RAW, .precise_ip = 1});
    static const uint64_t outcomes[] = {0, PMU_BIT(37), PMU_BIT(37) | PMU_BIT(35) | PMU_BIT(36)};
    for (size_t i = 0; i < PMU_COUNT_OF(outcomes); i++) {
        PMU_AUTO_BUFFER raw = {0};
        pmu_put_repeated(&raw, 0, 4 + 2 * 8);
        pmu_put_little_endian(&raw, outcomes[i], 8);
        pmu_put_repeated(&raw, 0, 4 * 8);
        perf_add_sample(&writer, &(struct perf_sample){.ip = CODE, .raw = pmu_buffer_span(&raw)});
    }
    PMU_AUTO(seen_deinit) struct seen seen;
    finish_and_import(&writer, &seen);
    uint64_t branch = PMU_MODE_USER | PMU_SAMPLE_BRANCH;
    uint64_t expected[] = {PMU_MODE_USER, branch,
                           branch | PMU_SAMPLE_TAKEN | PMU_SAMPLE_MISPREDICTED};
    assert_int_equal(seen.flags.count, PMU_COUNT_OF(expected));
    assert_memory_equal(seen.flags.at, expected, sizeof(expected));
}

// Some allocators put buffers side by side. The second must not pass for free while records wait.
static void records_wait_in_each_of_two_buffers_that_adjoin(void **state)
{
    (void)state;
    char memory[128] = {0};
    struct pmu_span first = pmu_span(memory, 64), second = pmu_span(memory + 64, 64);
    PMU_AUTO(pmu_queue_deinit) struct pmu_queue queue = {0};
    pmu_queue_add(&queue, first, 1, 1, &(struct pmu_queue_source){.start = first.at});
    assert_false(pmu_queue_move(&queue, second, second.at));
    pmu_queue_add(&queue, second, 2, 2, &(struct pmu_queue_source){.start = second.at});
    assert_true(pmu_queue_move(&queue, first, first.at));
    assert_true(pmu_queue_move(&queue, second, second.at));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_come_in_order_with_their_own_chains),
        cmocka_unit_test(a_file_cut_at_any_byte_is_an_error_and_salvage_never_shrinks),
        cmocka_unit_test(records_wait_in_each_of_two_buffers_that_adjoin),
        cmocka_unit_test(a_long_trace_is_kept_whole),
        cmocka_unit_test(ibs_tells_the_outcome_of_a_branch_also_for_precise_cycles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
