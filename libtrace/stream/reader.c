#include "libtrace/stream/reader.h"

#include <inttypes.h>

#include "libtrace/base/parallel.h"
#include "libtrace/model/core_times.h"
#include "libtrace/stream/aggregate_stage.h"
#include "libtrace/stream/aggregates.h"
#include "libtrace/stream/chunk.h"
#include "libtrace/stream/row_codec.h"
#include "libtrace/stream/samples.h"
#include "libtrace/stream/tables.h"
#include "libtrace/stream/total_reader.h"
#include "libtrace/stream/translation.h"

// What a chunk has made ready for the sink.
enum delivery {
    NOTHING,
    SAMPLES,
    COUNTS,
    RECORDS,
    TABLE,
    AGGREGATE,
    END
};

enum {
    LEAST_FOR_A_THREAD = 16 * 1024 // samples and branches in a chunk
};

// Lasts for the whole input, so that its memory is used again.
struct reader {
    struct pmu_input *input;
    struct pmu_sink *sink;
    bool salvages, reads_ahead;
    bool has_sent_table; // a report may have taken on its keys, which totals may not have
    struct pmu_column_decoder decoder;
    struct pmu_batch batch;
    struct pmu_buffer rows; // of the chunk at hand
    size_t row_count;
    struct pmu_arena row_text;

    // The next chunk of samples, if the payload is not empty. Its ids are still those of the file.
    struct pmu_buffer next_payload;
    struct pmu_batch next_batch;
    uint32_t greatest[PMU_FIELD_LIMIT]; // in the chunk that was decoded last
};

struct run_state {
    struct pmu_run *run;
    bool has_header, has_begun;
    bool is_of_first_version; // which scaled the counts of each core type to the whole run
    uint64_t checksum;        // of the last chunk
    struct pmu_translation translation;
    struct pmu_end_row ending; // as it should be after the chunks so far
    struct pmu_total_reader totals;
    struct pmu_table table;
    struct pmu_stored_aggregate stored;
    struct pmu_aggregate aggregate;
    uint64_t unknown_chunks;
    enum delivery ready;
};

static void reader_deinit(struct reader *reader)
{
    pmu_column_decoder_deinit(&reader->decoder);
    pmu_batch_deinit(&reader->batch);
    pmu_batch_deinit(&reader->next_batch);
    pmu_buffer_deinit(&reader->next_payload);
    pmu_buffer_deinit(&reader->rows);
    pmu_arena_deinit(&reader->row_text);
}

static void run_state_deinit(struct run_state *state)
{
    pmu_run_destroy(state->run);
    pmu_translation_deinit(&state->translation);
    pmu_total_reader_deinit(&state->totals);
    pmu_table_deinit(&state->table);
    pmu_stored_aggregate_deinit(&state->stored);
    pmu_aggregate_deinit(&state->aggregate);
}

static bool wants(const struct reader *reader, pmu_wants wanted)
{
    return reader->sink->wants & (wanted | PMU_WANT_COPY);
}

static struct pmu_error *decode_rows(struct reader *reader, const struct pmu_layout *layout,
                                     struct pmu_span payload, struct pmu_arena *arena)
{
    reader->rows.count = 0;
    pmu_arena_deinit(&reader->row_text);
    PMU_TRY(pmu_decode_rows(&reader->decoder, layout, payload, arena, &reader->rows));
    reader->row_count = reader->rows.count / layout->row_size;
    return NULL;
}

static struct pmu_error *read_dictionary(struct reader *reader, struct run_state *state,
                                         enum pmu_dictionary dictionary, struct pmu_span payload)
{
    // These are large, and nothing else that a sink may want refers to them.
    static const pmu_wants only_for[PMU_DICTIONARY_LIMIT] = {
        [PMU_FRAMES] = PMU_FIELD(CHAIN),
        [PMU_EDGES] = PMU_PER_BRANCH_FIELDS,
        [PMU_CODE_LINES] = PMU_WANT_LINES | PMU_WANT_CODE | PMU_WANT_SOURCE,
        [PMU_CODE] = PMU_WANT_CODE | PMU_WANT_RECORDS | PMU_FIELD(STACK),
        [PMU_SOURCES] = PMU_WANT_LINES | PMU_WANT_CODE | PMU_WANT_SOURCE,
    };
    if (only_for[dictionary] && !wants(reader, only_for[dictionary]))
        return NULL;
    if ((dictionary == PMU_LOCATIONS || dictionary == PMU_NAMINGS || dictionary == PMU_SCOPES) &&
        pmu_choose_totals(&state->totals, reader->input) == &pmu_function_total_layout)
        return NULL;
    struct pmu_catalog *catalog = &state->run->catalog;
    PMU_TRY(decode_rows(reader, &pmu_dictionary_layouts[dictionary], payload,
                        dictionary == PMU_STRINGS ? &reader->row_text : &catalog->arena));
    return pmu_define(&state->translation, catalog, dictionary, reader->rows.at, reader->row_count);
}

static struct pmu_error *read_samples(struct reader *reader, struct run_state *state,
                                      struct pmu_span payload)
{
    struct pmu_batch *batch = &reader->batch;
    pmu_wants wanted = reader->sink->wants;
    struct pmu_columns columns;
    PMU_TRY(pmu_parse_columns(payload, PMU_FIELD_LIMIT, &columns));
    reader->decoder.passed_over += columns.passed_over;
    if (pmu_choose_totals(&state->totals, reader->input)) {
        state->ending.samples += columns.rows;
        return NULL;
    }
    // A column that we do not know may hold ids that will mean something else in the copy.
    bool can_copy = (wanted & PMU_WANT_COPY) && !columns.passed_over &&
                    pmu_sample_ids_agree(&state->translation);
    if (!can_copy)
        wanted = pmu_wants_decoded(wanted);
    if (pmu_span_equal(payload, pmu_buffer_span(&reader->next_payload))) {
        struct pmu_batch spare = *batch;
        *batch = reader->next_batch;
        reader->next_batch = spare;
    } else {
        PMU_TRY(pmu_decode_samples(&reader->decoder, payload, wanted, batch, reader->greatest));
    }
    reader->next_payload.count = 0;
    PMU_TRY(pmu_translate_batch(&state->translation, batch, reader->greatest));
    // A sink may read any column that an event has, whatever a file leaves out.
    pmu_batch_widen(batch, wanted & state->translation.event_fields);
    if (can_copy)
        batch->stored = payload;
    pmu_expect_in_totals(&state->totals, batch);
    state->ending.samples += batch->count;
    state->ready = SAMPLES;
    return NULL;
}

static struct pmu_error *take_totals(struct reader *reader, struct run_state *state)
{
    state->ready = state->totals.chosen ? SAMPLES : NOTHING;
    return pmu_read_totals(&state->totals, (void *)reader->rows.at, reader->row_count,
                           &reader->batch);
}

static struct pmu_error *take_function_totals(struct reader *reader, struct run_state *state)
{
    state->ready = state->totals.chosen ? SAMPLES : NOTHING;
    return pmu_read_function_totals(&state->totals, (void *)reader->rows.at, reader->row_count,
                                    &reader->batch);
}

static struct pmu_error *take_counts(struct reader *reader, struct run_state *state)
{
    state->ending.counts += reader->row_count;
    state->ready = COUNTS;
    return NULL;
}

static struct pmu_error *take_records(struct reader *reader, struct run_state *state)
{
    state->ending.records += reader->row_count;
    state->ready = RECORDS;
    return NULL;
}

static struct pmu_error *take_headings(struct reader *reader, struct run_state *state)
{
    return pmu_table_take_headings(&state->table, (void *)reader->rows.at, reader->row_count);
}

static struct pmu_error *take_cells(struct reader *reader, struct run_state *state)
{
    pmu_table_take_cells(&state->table, (void *)reader->rows.at, reader->row_count);
    return NULL;
}

static struct pmu_error *take_notes(struct reader *reader, struct run_state *state)
{
    pmu_take_note_rows(&state->table.notes, (void *)reader->rows.at, reader->row_count);
    return NULL;
}

static struct pmu_error *take_table_kind(struct reader *reader, struct run_state *state)
{
    if (reader->row_count != 1)
        return pmu_damaged("a table does not have one kind");
    PMU_TRY(pmu_table_take_kind(&state->table, *(struct pmu_span *)(void *)reader->rows.at));
    state->ending.tables++;
    state->ready = TABLE;
    return NULL;
}

static struct pmu_error *take_end(struct reader *reader, struct run_state *state)
{
    if (!pmu_span_equal(pmu_buffer_span(&reader->rows),
                        pmu_span(&state->ending, sizeof(state->ending))))
        return pmu_damaged("the run's totals differ from what it holds");
    PMU_TRY(pmu_check_totals(&state->totals, state->ending.samples));
    if (state->table.columns.count || state->table.cells.count || state->table.notes.count ||
        !pmu_stored_aggregate_is_empty(&state->stored))
        return pmu_damaged("the run ends within a table");
    state->ready = END;
    return NULL;
}

static const struct {
    const struct pmu_layout *layout;
    struct pmu_error *(*take)(struct reader *reader, struct run_state *state);
} row_chunks[] = {
    {&pmu_count_layout, take_counts},     {&pmu_record_layout, take_records},
    {&pmu_heading_layout, take_headings}, {&pmu_cell_layout, take_cells},
    {&pmu_note_layout, take_notes},       {&pmu_table_kind_layout, take_table_kind},
    {&pmu_total_layout, take_totals},     {&pmu_function_total_layout, take_function_totals},
    {&pmu_end_layout, take_end},
};

static struct pmu_error *read_aggregate_part(struct reader *reader, struct run_state *state,
                                             enum pmu_aggregate_part part, struct pmu_span payload)
{
    const struct pmu_layout *layout = &pmu_aggregate_layouts[part];
    if (layout->has_edges && !wants(reader, PMU_PER_BRANCH_FIELDS))
        return NULL;
    PMU_TRY(decode_rows(reader, layout, payload, &reader->row_text));
    PMU_TRY(pmu_translate_rows(&state->translation, layout, reader->rows.at, reader->row_count));
    pmu_stored_aggregate_add(&state->stored, part, pmu_buffer_span(&reader->rows));
    if (part != PMU_STORED_END)
        return NULL;
    PMU_TRY(pmu_load_aggregate(&state->stored, &state->aggregate));
    pmu_stored_aggregate_deinit(&state->stored);
    state->ending.tables++;
    state->ready = AGGREGATE;
    return NULL;
}

static struct pmu_error *count_unwanted_records(struct run_state *state, struct pmu_span payload)
{
    struct pmu_columns columns;
    PMU_TRY(pmu_parse_columns(payload, pmu_record_layout.member_count, &columns));
    state->ending.records += columns.rows;
    return NULL;
}

static struct pmu_error *read_header(struct run_state *state, const struct pmu_chunk *chunk)
{
    if (!pmu_chunk_is(chunk, PMU_CHUNK_BEGIN) || chunk->payload.size < 2)
        return pmu_damaged("no run begins here");
    unsigned major = (uint8_t)chunk->payload.at[0];
    if (major != PMU_FORMAT_MAJOR)
        return pmu_fail("this is version %u of the record format, and these tools read version "
                        "%d; use a newer release",
                        major, PMU_FORMAT_MAJOR);
    state->has_header = true;
    state->is_of_first_version = chunk->payload.at[1] == 0;
    return NULL;
}

static struct pmu_error *read_chunk(struct reader *reader, struct run_state *state,
                                    const struct pmu_chunk *chunk)
{
    if (pmu_chunk_is(chunk, PMU_CHUNK_ERROR))
        return pmu_damaged("the tool that wrote this failed: %.*s", PMU_SPAN_ARGS(chunk->payload));
    if (!state->has_header)
        return read_header(state, chunk);
    if (chunk->size == 0 || pmu_chunk_is(chunk, PMU_CHUNK_BEGIN))
        return pmu_damaged("cut short, before the end of a run");
    if (pmu_chunk_is(chunk, PMU_CHUNK_SAMPLES))
        return read_samples(reader, state, chunk->payload);
    if (pmu_chunk_is(chunk, pmu_record_layout.type) &&
        !pmu_wants_records(reader->sink->wants, state->run))
        return count_unwanted_records(state, chunk->payload);
    for (enum pmu_dictionary which = PMU_STRINGS; which < PMU_DICTIONARY_LIMIT; which++)
        if (pmu_chunk_is(chunk, pmu_dictionary_layouts[which].type))
            return read_dictionary(reader, state, which, chunk->payload);
    for (enum pmu_aggregate_part part = 0; part < PMU_STORED_PARTS; part++)
        if (pmu_chunk_is(chunk, pmu_aggregate_layouts[part].type))
            return read_aggregate_part(reader, state, part, chunk->payload);
    for (size_t i = 0; i < PMU_COUNT_OF(row_chunks); i++) {
        const struct pmu_layout *layout = row_chunks[i].layout;
        if (!pmu_chunk_is(chunk, layout->type))
            continue;
        if (pmu_skips_totals(&state->totals, layout))
            return NULL;
        PMU_TRY(decode_rows(reader, layout, chunk->payload, &reader->row_text));
        PMU_TRY(
            pmu_translate_rows(&state->translation, layout, reader->rows.at, reader->row_count));
        return row_chunks[i].take(reader, state);
    }
    if (!pmu_chunk_is_skippable(chunk))
        return pmu_fail(
            "this version does not know the chunk '%.*s'; read the file with a newer one",
            PMU_SPAN_ARGS(chunk->type));
    state->unknown_chunks++;
    return NULL;
}

// Reads until there is something for the sink. A chunk that is at fault is not consumed.
static struct pmu_error *advance(struct reader *reader, struct run_state *state)
{
    for (state->ready = NOTHING; state->ready == NOTHING;) {
        struct pmu_chunk chunk;
        struct pmu_error *error = pmu_peek_chunk(reader->input, state->checksum, &chunk);
        if (!error)
            error = read_chunk(reader, state, &chunk);
        if (error)
            return pmu_error_within(error, "offset %" PRIu64, pmu_input_offset(reader->input));
        state->checksum = chunk.checksum;
        pmu_input_skip(reader->input, chunk.size);
    }
    return NULL;
}

// This waits for the end of the run: a new string would shift the ids that a record's body holds.
static void account_for_unknown(struct reader *reader, struct run_state *state)
{
    if (state->unknown_chunks)
        pmu_run_add_loss(state->run, "unknown_chunks", 0, state->unknown_chunks);
    if (reader->decoder.passed_over)
        pmu_run_add_loss(state->run, "unknown_columns", 0, reader->decoder.passed_over);
    reader->decoder.passed_over = 0;
}

struct sending {
    struct reader *reader;
    struct pmu_run *run;
    struct pmu_error *error;
};

// A chunk that fails to decode here is decoded again in its turn, to report the fault.
static void send_or_decode_next(void *context, size_t item, unsigned worker)
{
    (void)worker;
    struct sending *sending = context;
    struct reader *reader = sending->reader;
    struct pmu_buffer *payload = &reader->next_payload;
    if (item == 0) {
        sending->error = pmu_send_samples(reader->sink, sending->run, &reader->batch);
        return;
    }
    bool is_found =
        pmu_find_chunk_ahead(reader->input, PMU_CHUNK_SAMPLES, pmu_end_layout.type, payload);
    struct pmu_error *error = is_found
                                  ? pmu_decode_samples(&reader->decoder, pmu_buffer_span(payload),
                                                       pmu_wants_decoded(reader->sink->wants),
                                                       &reader->next_batch, reader->greatest)
                                  : NULL;
    if (!is_found || error)
        payload->count = 0;
    pmu_error_destroy(error);
}

static struct pmu_error *send_samples(struct reader *reader, struct run_state *state)
{
    struct sending sending = {reader, state->run};
    bool decodes_next = reader->reads_ahead && !state->totals.chosen &&
                        !reader->batch.stored.size &&
                        reader->batch.count + reader->batch.branch_total >= LEAST_FOR_A_THREAD;
    pmu_in_parallel(2, decodes_next ? 2 : 1, send_or_decode_next, &sending);
    return sending.error;
}

static struct pmu_error *deliver(struct reader *reader, struct run_state *state)
{
    struct pmu_sink *sink = reader->sink;
    if (!state->has_begun)
        PMU_TRY(pmu_send_begin(sink, state->run));
    state->has_begun = true;
    reader->has_sent_table |= state->ready == TABLE || state->ready == AGGREGATE;
    switch (state->ready) {
    case SAMPLES:
        return send_samples(reader, state);
    case COUNTS:
        if (state->is_of_first_version)
            pmu_scale_to_core_types(state->run, (void *)reader->rows.at, reader->row_count);
        return pmu_send_counts(sink, state->run, (void *)reader->rows.at, reader->row_count);
    case RECORDS:
        return pmu_send_records(sink, state->run, (void *)reader->rows.at, reader->row_count);
    case TABLE:
        PMU_TRY(pmu_send_table(sink, state->run, &state->table));
        pmu_table_deinit(&state->table);
        return NULL;
    case AGGREGATE:
        PMU_TRY(pmu_send_aggregate(sink, state->run, &state->aggregate));
        pmu_aggregate_deinit(&state->aggregate);
        return NULL;
    default:
        account_for_unknown(reader, state);
        return pmu_send_end(sink, state->run);
    }
}

static struct pmu_error *read_run(struct reader *reader)
{
    PMU_AUTO(run_state_deinit) struct run_state state = {.run = pmu_run_create()};
    pmu_translation_init(&state.translation);
    // Salvaging needs the samples, since damage may lie before the totals.
    pmu_wants ruled_out = reader->salvages || reader->has_sent_table ? PMU_WANT_TOTALS : 0;
    state.totals = (struct pmu_total_reader){state.run, reader->sink->wants & ~ruled_out};
    while (state.ready != END) {
        struct pmu_error *error = advance(reader, &state);
        if (error) {
            PMU_TRY(reader->salvages ? pmu_run_salvage(state.run, error) : error);
            if (!state.has_header && pmu_input_glance(reader->input, 1).size)
                pmu_input_skip(reader->input, 1); // or a malformed header would be found again
            pmu_skip_to_next_run(reader->input);
            state.ready = END;
        }
        PMU_TRY(deliver(reader, &state));
    }
    return NULL;
}

static struct pmu_error *read_runs(struct pmu_input *input, bool salvage, bool reads_ahead,
                                   struct pmu_sink *sink)
{
    PMU_AUTO_SINK *stage = pmu_tallies_stage_create(sink);
    PMU_AUTO(reader_deinit) struct reader reader = {input, stage, salvage, reads_ahead};
    do
        PMU_TRY(read_run(&reader));
    while (pmu_input_has_more(input));
    return NULL;
}

struct pmu_error *pmu_read_records(struct pmu_input *input, bool salvage, struct pmu_sink *sink)
{
    return read_runs(input, salvage, false, sink);
}

struct pmu_error *pmu_read_records_ahead(struct pmu_input *input, bool salvage,
                                         struct pmu_sink *sink)
{
    return read_runs(input, salvage, true, sink);
}

bool pmu_first_run_has_samples(struct pmu_input *input)
{
    struct pmu_chunk header;
    pmu_error_destroy(pmu_peek_chunk(input, 0, &header));
    pmu_input_skip(input, header.size);
    return pmu_find_chunk_ahead(input, PMU_CHUNK_SAMPLES, pmu_end_layout.type, NULL);
}
