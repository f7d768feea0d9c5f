#include "libtrace/stream/chunk.h"
#include "libtrace/stream/columns.h"
#include "libtrace/stream/reader.h"
#include "libtrace/stream/writer.h"
#include "tests/support/random.h"
#include "tests/support/random_run.h"
#include "tests/support/transcript.h"
#include "tests/support/unit.h"

#define AUTO_MEMORY_OUTPUT(name) PMU_AUTO(pmu_output_deinit) struct pmu_output name = {.fd = -1}

static void write_run(struct pmu_output *file, uint64_t seed, size_t pieces, size_t rows)
{
    struct pmu_writer_options options = {.level = (int)(seed % 3), .is_immediate = seed % 2};
    PMU_AUTO_SINK *writer = pmu_writer_create(&options, file);
    assert_ok(send_random_run(seed, pieces, rows, writer));
}

static struct pmu_error *read_bytes(struct pmu_span bytes, bool salvage, struct pmu_sink *sink)
{
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_memory(bytes);
    return pmu_read_records(input, salvage, sink);
}

static struct pmu_error *check_bytes(struct pmu_span bytes)
{
    static const struct pmu_sink_ops ignore_all;
    return read_bytes(bytes, false, &(struct pmu_sink){&ignore_all});
}

static void assert_round_trip(uint64_t seed, size_t pieces, size_t rows)
{
    AUTO_MEMORY_OUTPUT(file);
    AUTO_TRANSCRIPT sent = transcript_create();
    AUTO_TRANSCRIPT read = transcript_create();
    for (uint64_t run = 0; run <= seed % 2; run++) {
        write_run(&file, seed + run, pieces, rows);
        assert_ok(send_random_run(seed + run, pieces, rows, &sent.sink));
    }
    assert_ok(read_bytes(pmu_buffer_span(&file.pending), false, &read.sink));
    assert_true(sent.sample_count > 0);
    for (enum transcript_part part = 0; part < PART_COUNT; part++)
        if (!transcripts_agree(&sent, &read, part))
            fail_msg("seed %d differs in part %d", (int)seed, part);
}

TEST(random_streams_come_back_whole)
{
    for (uint64_t seed = 0; seed < 150; seed++)
        assert_round_trip(seed, 1 + seed % 5, seed % 10 ? 40 : 1500);
}

TEST(a_stream_of_several_chunks_comes_back_whole)
{
    assert_round_trip(2, 4, 40000);
}

TEST(a_file_cut_at_any_byte_is_an_error)
{
    AUTO_MEMORY_OUTPUT(file);
    write_run(&file, 1, 1, 3);
    struct pmu_span bytes = pmu_buffer_span(&file.pending);
    assert_ok(check_bytes(bytes));
    for (size_t size = 0; size < bytes.size; size++)
        assert_error(check_bytes(pmu_span_head(bytes, size)), PMU_ERROR_DAMAGED, "offset ");
}

TEST(a_flipped_bit_in_any_byte_is_an_error)
{
    AUTO_MEMORY_OUTPUT(file);
    write_run(&file, 1, 1, 3);
    for (size_t at = 0; at < file.pending.count; at++) {
        uint8_t *byte = (uint8_t *)&file.pending.at[at];
        *byte ^= (uint8_t)(1U << at % 8);
        assert_error(check_bytes(pmu_buffer_span(&file.pending)), PMU_ERROR_DAMAGED, "offset ");
        *byte ^= (uint8_t)(1U << at % 8);
    }
}

// Copies a run but for one chunk, which is left out or else preceded by `extra`. The checksums are
// made anew only in the second case. Returns false past the last chunk.
static bool edit_chunks(struct pmu_span run, size_t edited, const char *extra,
                        struct pmu_buffer *copy)
{
    PMU_AUTO(pmu_input_destroy_at) struct pmu_input *input = pmu_input_from_memory(run);
    uint64_t checksum = 0;
    size_t number = 0;
    for (struct pmu_chunk chunk = {0}; pmu_input_has_more(input); number++) {
        assert_ok(pmu_peek_chunk(input, chunk.checksum, &chunk));
        if (extra && number == edited)
            checksum = pmu_put_chunk(copy, extra, pmu_span_of("later"), checksum);
        if (extra)
            checksum = pmu_put_chunk(copy, chunk.type.at, chunk.payload, checksum);
        else if (number != edited)
            pmu_put_bytes(copy, chunk.type.at, chunk.size);
        pmu_input_skip(input, chunk.size);
    }
    return edited < number;
}

TEST(a_missing_chunk_is_an_error)
{
    AUTO_MEMORY_OUTPUT(file);
    write_run(&file, 1, 2, 3);
    PMU_AUTO_BUFFER copy = {0};
    size_t chunk = 0;
    for (; edit_chunks(pmu_buffer_span(&file.pending), chunk, NULL, &copy); chunk++, copy.count = 0)
        assert_error(check_bytes(pmu_buffer_span(&copy)), PMU_ERROR_DAMAGED, "offset ");
    assert_true(chunk > 20);
}

TEST(an_unknown_chunk_is_skipped_only_if_it_may_be)
{
    AUTO_MEMORY_OUTPUT(file);
    write_run(&file, 1, 1, 3);
    PMU_AUTO_BUFFER copy = {0};
    edit_chunks(pmu_buffer_span(&file.pending), 2, "xtra", &copy);
    assert_ok(check_bytes(pmu_buffer_span(&copy)));
    copy.count = 0;
    edit_chunks(pmu_buffer_span(&file.pending), 2, "XTRA", &copy);
    assert_error(check_bytes(pmu_buffer_span(&copy)), PMU_ERROR_FAILED, "newer");
}

TEST(an_unknown_column_is_skipped_only_if_it_may_be)
{
    char payload[] = {1, 40, (char)PMU_COLUMN_IS_SKIPPABLE, 0, 0, 2, 'a', 'b'};
    struct pmu_columns columns;
    assert_ok(pmu_parse_columns(pmu_span(payload, sizeof(payload)), 3, &columns));
    assert_int_equal(columns.present, 0);
    payload[2] = 0;
    assert_error(pmu_parse_columns(pmu_span(payload, sizeof(payload)), 3, &columns),
                 PMU_ERROR_FAILED, "newer");
}

TEST(a_newer_major_version_is_named)
{
    PMU_AUTO_BUFFER file = {0};
    pmu_put_chunk(&file, PMU_CHUNK_BEGIN, pmu_span("\2\0", 2), 0);
    assert_error(check_bytes(pmu_buffer_span(&file)), PMU_ERROR_FAILED, "version 2");
}

TEST(an_error_chunk_fails_the_reader_wherever_it_is)
{
    AUTO_MEMORY_OUTPUT(file);
    pmu_put_error_chunk(&file.pending, "no luck");
    assert_error(check_bytes(pmu_buffer_span(&file.pending)), PMU_ERROR_DAMAGED, "no luck");
    file.pending.count = 0;
    write_run(&file, 1, 1, 3);
    pmu_put_error_chunk(&file.pending, "no luck");
    assert_error(check_bytes(pmu_buffer_span(&file.pending)), PMU_ERROR_DAMAGED, "no luck");
}

TEST(salvage_keeps_what_precedes_the_damage_and_every_later_run)
{
    AUTO_MEMORY_OUTPUT(first);
    write_run(&first, 1, 4, 5);
    AUTO_TRANSCRIPT last = transcript_create();
    assert_ok(send_random_run(7, 1, 5, &last.sink));
    size_t samples_before = last.sample_count;
    for (size_t size = 1; size < first.pending.count; size += 53) {
        AUTO_MEMORY_OUTPUT(file);
        pmu_put_bytes(&file.pending, first.pending.at, size);
        write_run(&file, 7, 1, 5);
        AUTO_TRANSCRIPT read = transcript_create();
        assert_ok(read_bytes(pmu_buffer_span(&file.pending), true, &read.sink));
        assert_int_equal(read.runs_ended, 2);
        assert_true(pmu_span_contains(pmu_buffer_span(&read.parts[CATALOGS_PART]), "salvaged"));
        assert_true(read.sample_count >= samples_before);
        samples_before = read.sample_count;
    }
    assert_true(samples_before > last.sample_count);
}

// As a symbolizer does, which makes the catalog's ids differ from the file's.
static struct pmu_error *add_rows_then_send(struct pmu_sink *sink, struct pmu_run *run,
                                            const struct pmu_batch *batch)
{
    struct pmu_catalog *catalog = &run->catalog;
    pmu_intern_text(catalog, "added");
    pmu_id location = pmu_intern_location(catalog, 0, catalog->locations.count, PMU_AT_RETURN);
    pmu_intern_frame(catalog, location, 0);
    pmu_intern_edge(catalog, location, location);
    return pmu_send_samples(sink->next, run, batch);
}

TEST(a_stage_may_add_to_the_catalog_between_reader_and_writer)
{
    AUTO_MEMORY_OUTPUT(file);
    AUTO_MEMORY_OUTPUT(copy);
    write_run(&file, 1, 5, 30);
    PMU_AUTO_SINK *writer = pmu_writer_create(&(struct pmu_writer_options){.level = 1}, &copy);
    static const struct pmu_sink_ops ops = {.samples = add_rows_then_send};
    assert_ok(read_bytes(pmu_buffer_span(&file.pending), false,
                         &(struct pmu_sink){&ops, writer, writer->wants}));

    AUTO_TRANSCRIPT sent = transcript_create();
    AUTO_TRANSCRIPT read = transcript_create();
    assert_ok(send_random_run(1, 5, 30, &sent.sink));
    assert_ok(read_bytes(pmu_buffer_span(&copy.pending), false, &read.sink));
    assert_true(transcripts_agree(&sent, &read, SAMPLES_PART));
    assert_true(transcripts_agree(&sent, &read, COUNTS_PART));
}

TEST(every_prediction_can_be_undone)
{
    enum {
        COUNT = 500
    };
    PMU_AUTO(pmu_predictor_memory_deinit) struct pmu_predictor_memory memory = {0};
    uint64_t seed = 1, values[COUNT], numbers[COUNT];
    uint32_t keys[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        values[i] = random_next(&seed) >> (2 + random_below(&seed, 62));
        keys[i] = (uint32_t)random_below(&seed, 2000);
    }
    for (enum pmu_predictor predictor = 0; predictor < PMU_PREDICT_LIMIT; predictor++) {
        for (enum pmu_context context = 0; context < PMU_CONTEXT_LIMIT; context++) {
            struct pmu_prediction prediction = {predictor, context, 3};
            memcpy(numbers, values, sizeof(values));
            pmu_to_residuals(numbers, COUNT, keys, prediction, &memory);
            pmu_from_residuals(numbers, COUNT, keys, prediction, &memory);
            assert_memory_equal(numbers, values, sizeof(values));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_streams_come_back_whole),
        cmocka_unit_test(a_stream_of_several_chunks_comes_back_whole),
        cmocka_unit_test(a_file_cut_at_any_byte_is_an_error),
        cmocka_unit_test(a_flipped_bit_in_any_byte_is_an_error),
        cmocka_unit_test(a_missing_chunk_is_an_error),
        cmocka_unit_test(an_unknown_chunk_is_skipped_only_if_it_may_be),
        cmocka_unit_test(an_unknown_column_is_skipped_only_if_it_may_be),
        cmocka_unit_test(a_newer_major_version_is_named),
        cmocka_unit_test(an_error_chunk_fails_the_reader_wherever_it_is),
        cmocka_unit_test(salvage_keeps_what_precedes_the_damage_and_every_later_run),
        cmocka_unit_test(a_stage_may_add_to_the_catalog_between_reader_and_writer),
        cmocka_unit_test(every_prediction_can_be_undone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
