#include "libtrace/stream/writer.h"

#include "libtrace/stream/aggregates.h"
#include "libtrace/stream/chunk.h"
#include "libtrace/stream/function_totals.h"
#include "libtrace/stream/row_codec.h"
#include "libtrace/stream/samples.h"
#include "libtrace/stream/tables.h"

enum {
    MOST_THREADS = 4, // as a rule no more columns than this take any time
    // Totals are stored if they are worth their space:
    LEAST_SAMPLES_FOR_TOTALS = 64 * 1024,
    LEAST_SAMPLES_IN_A_TOTAL = 2, // on average
};

struct writer {
    struct pmu_sink sink;
    struct pmu_writer_options options;
    struct pmu_output *output;
    struct pmu_column_encoder encoders[MOST_THREADS]; // the first holds each payload

    uint64_t checksum;                    // of the last chunk
    size_t written[PMU_DICTIONARY_LIMIT]; // rows of each dictionary
    struct pmu_end_row ending;
    bool keeps_totals;
    struct pmu_totals totals;
    struct pmu_batch decoded; // the columns that they need, of a batch in its stored form

    // What arrives in small pieces waits here, since large chunks compress better.
    struct pmu_batch samples;
    PMU_VEC(struct pmu_count) counts;
    PMU_VEC(struct pmu_record) records;
    struct pmu_arena record_bodies;
    size_t record_bytes;
};

static struct writer *writer_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct writer, sink);
}

static struct pmu_error *write_chunk(struct writer *writer, const char *type,
                                     struct pmu_span payload)
{
    writer->checksum = pmu_put_chunk(&writer->output->pending, type, payload, writer->checksum);
    return pmu_output_drain(writer->output);
}

static struct pmu_error *write_encoded(struct writer *writer, const char *type)
{
    const struct pmu_column_encoder *encoder = writer->encoders;
    if (PMU_MAX(encoder->payload.count, encoder->expanded_size) > PMU_MAX_CHUNK_SIZE)
        return pmu_fail("a %s chunk would pass the limit of %d bytes", type, PMU_MAX_CHUNK_SIZE);
    return write_chunk(writer, type, pmu_buffer_span(&encoder->payload));
}

static struct pmu_error *write_rows(struct writer *writer, const struct pmu_layout *layout,
                                    const void *rows, size_t count)
{
    for (size_t done = 0; done < count;) {
        done += pmu_encode_rows(writer->encoders, layout,
                                (const char *)rows + done * layout->row_size, count - done);
        PMU_TRY(write_encoded(writer, layout->type));
    }
    return NULL;
}

// Writes the rows that the catalog has gained, so that ids are defined before they are used.
static struct pmu_error *write_catalog(struct writer *writer, struct pmu_catalog *catalog)
{
    struct pmu_set strings = {.at = catalog->strings.at, .count = catalog->strings.count};
    for (enum pmu_dictionary which = PMU_STRINGS; which < PMU_DICTIONARY_LIMIT; which++) {
        const struct pmu_layout *layout = &pmu_dictionary_layouts[which];
        const struct pmu_set *rows =
            which == PMU_STRINGS ? &strings : pmu_dictionary_rows(catalog, which);
        size_t first = writer->written[which];
        PMU_TRY(write_rows(writer, layout, (const char *)rows->at + first * layout->row_size,
                           rows->count - first));
        writer->written[which] = rows->count;
    }
    return NULL;
}

static struct pmu_error *write_batch(struct writer *writer, const struct pmu_batch *batch)
{
    if (batch->count == 0)
        return NULL;
    writer->ending.samples += batch->count;
    if (batch->stored.size && !writer->options.recompress)
        return write_chunk(writer, PMU_CHUNK_SAMPLES, batch->stored);
    if (batch->count > PMU_MAX_CHUNK_ROWS || batch->branch_total > PMU_MAX_CHUNK_BRANCHES)
        return pmu_fail("a batch of %zu samples and %zu branches is too large for a chunk",
                        batch->count, batch->branch_total);
    pmu_encode_samples(writer->encoders, PMU_MIN(writer->options.threads, MOST_THREADS), batch);
    return write_encoded(writer, PMU_CHUNK_SAMPLES);
}

static struct pmu_error *write_waiting(struct writer *writer, struct pmu_run *run)
{
    PMU_TRY(write_catalog(writer, &run->catalog));
    PMU_TRY(write_rows(writer, &pmu_record_layout, writer->records.at, writer->records.count));
    PMU_TRY(write_batch(writer, &writer->samples));
    PMU_TRY(write_rows(writer, &pmu_count_layout, writer->counts.at, writer->counts.count));
    writer->ending.records += writer->records.count;
    writer->ending.counts += writer->counts.count;
    writer->records.count = writer->record_bytes = writer->counts.count = 0;
    pmu_arena_deinit(&writer->record_bodies);
    pmu_batch_reset(&writer->samples, 0);
    return NULL;
}

// Called after something was added to what waits.
static struct pmu_error *write_if_due(struct writer *writer, struct pmu_run *run)
{
    if (writer->options.is_immediate) {
        PMU_TRY(write_waiting(writer, run));
        return pmu_output_flush(writer->output);
    }
    bool is_due = pmu_batch_is_full(&writer->samples) || writer->record_bytes >= PMU_BATCH_BYTES ||
                  PMU_MAX(writer->counts.count, writer->records.count) >= PMU_BATCH_ROWS;
    return is_due ? write_waiting(writer, run) : NULL;
}

static struct pmu_error *begin(struct pmu_sink *sink, struct pmu_run *run)
{
    static const char version[] = {PMU_FORMAT_MAJOR, PMU_FORMAT_MINOR};
    struct writer *writer = writer_of(sink);
    writer->ending = (struct pmu_end_row){0};
    writer->keeps_totals = pmu_run_fact(run, PMU_FACT_SYMBOLIZED);
    for (size_t i = 0; i < PMU_DICTIONARY_LIMIT; i++)
        writer->written[i] = 1; // row 0 goes without saying
    if (writer->options.tool)
        pmu_run_add_history(run, writer->options.tool,
                            writer->options.arguments ? writer->options.arguments : "");
    PMU_TRY(write_chunk(writer, PMU_CHUNK_BEGIN, pmu_span(version, sizeof(version))));
    return write_if_due(writer, run);
}

// Totals are always made from the samples that are written, so they cannot be stale.
static bool add_to_totals(struct writer *writer, struct pmu_run *run, const struct pmu_batch *batch)
{
    if (!batch->stored.size)
        return pmu_totals_add(&writer->totals, &run->catalog, batch);
    pmu_fields needed = PMU_CORE_FIELDS | PMU_FIELD(FLAGS) | PMU_FIELD(LATENCY) | PMU_FIELD(RAW);
    struct pmu_error *damage = pmu_batch_complete(batch, &run->catalog, needed, &writer->decoded);
    bool is_added = !damage && pmu_totals_add(&writer->totals, &run->catalog, &writer->decoded);
    pmu_error_destroy(damage); // a copy passes it on, for the reader of the samples to report
    return is_added;
}

static struct pmu_error *write_totals(struct writer *writer, struct pmu_run *run)
{
    PMU_AUTO(pmu_totals_deinit) struct pmu_totals totals = writer->totals;
    writer->totals = (struct pmu_totals){0};
    if (!writer->keeps_totals || totals.samples < LEAST_SAMPLES_FOR_TOTALS ||
        totals.samples < LEAST_SAMPLES_IN_A_TOTAL * totals.count)
        return NULL;
    PMU_AUTO_FREE struct pmu_total_row *rows = pmu_resize(NULL, PMU_TOTAL_ROWS, sizeof(*rows));
    PMU_AUTO(pmu_function_totals_deinit) struct pmu_function_totals functions = {0};
    for (size_t at = 0, count; (count = pmu_totals_next(&totals, &run->catalog, &at, rows));) {
        PMU_TRY(write_rows(writer, &pmu_total_layout, rows, count));
        pmu_function_totals_add(&functions, run, rows, count);
    }
    for (size_t at = 0; at < functions.rows.count; at += PMU_TOTAL_ROWS)
        PMU_TRY(write_rows(writer, &pmu_function_total_layout, functions.rows.at + at,
                           PMU_MIN(functions.rows.count - at, PMU_TOTAL_ROWS)));
    return NULL;
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct writer *writer = writer_of(sink);
    writer->keeps_totals = writer->keeps_totals && add_to_totals(writer, run, batch);
    if (batch->stored.size || pmu_batch_is_full(batch)) {
        PMU_TRY(write_waiting(writer, run));
        PMU_TRY(write_batch(writer, batch));
    } else {
        pmu_batch_append(&writer->samples, batch, NULL);
    }
    return write_if_due(writer, run);
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    struct writer *writer = writer_of(sink);
    for (size_t i = 0; i < count; i++)
        pmu_vec_push(&writer->counts, counts[i]);
    return write_if_due(writer, run);
}

static struct pmu_error *take_records(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_record *records, size_t count)
{
    struct writer *writer = writer_of(sink);
    for (size_t i = 0; i < count; i++) {
        struct pmu_record record = records[i];
        record.body = pmu_arena_copy(&writer->record_bodies, record.body);
        writer->record_bytes += record.body.size;
        pmu_vec_push(&writer->records, record);
    }
    return write_if_due(writer, run);
}

static struct pmu_error *write_cells(struct writer *writer, const struct pmu_table *table)
{
    PMU_AUTO_VEC(struct pmu_cell_row) rows = {0};
    for (size_t i = 0; i < table->cells.count; i++) {
        pmu_vec_push(&rows, pmu_cell_to_row(table->cells.at[i]));
        if (rows.count == PMU_BATCH_ROWS || i + 1 == table->cells.count) {
            PMU_TRY(write_rows(writer, &pmu_cell_layout, rows.at, rows.count));
            rows.count = 0;
        }
    }
    return NULL;
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    struct writer *writer = writer_of(sink);
    PMU_AUTO_VEC(struct pmu_heading_row) headings = {0};
    PMU_AUTO_VEC(struct pmu_note_row) notes = {0};
    pmu_each (column, &table->columns)
        pmu_vec_push(&headings, pmu_heading_to_row(column));
    pmu_each (note, &table->notes)
        pmu_vec_push(&notes, pmu_note_to_row(note));
    struct pmu_span kind = pmu_span_of(table->kind ? table->kind : "");

    writer->ending.tables++;
    PMU_TRY(write_waiting(writer, run));
    PMU_TRY(write_rows(writer, &pmu_heading_layout, headings.at, headings.count));
    PMU_TRY(write_cells(writer, table));
    PMU_TRY(write_rows(writer, &pmu_note_layout, notes.at, notes.count));
    return write_rows(writer, &pmu_table_kind_layout, &kind, 1);
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    struct writer *writer = writer_of(sink);
    PMU_AUTO_STORED stored = {0};
    pmu_store_aggregate(aggregate, &stored);
    writer->ending.tables++;
    PMU_TRY(write_waiting(writer, run));
    for (size_t part = 0; part < PMU_STORED_PARTS; part++) {
        const struct pmu_layout *layout = &pmu_aggregate_layouts[part];
        PMU_TRY(write_rows(writer, layout, stored.parts[part].at,
                           stored.parts[part].count / layout->row_size));
    }
    return NULL;
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct writer *writer = writer_of(sink);
    PMU_TRY(write_waiting(writer, run));
    PMU_TRY(write_totals(writer, run));
    PMU_TRY(write_rows(writer, &pmu_end_layout, &writer->ending, 1));
    return pmu_output_flush(writer->output);
}

static void destroy(struct pmu_sink *sink)
{
    struct writer *writer = writer_of(sink);
    for (size_t i = 0; i < MOST_THREADS; i++)
        pmu_column_encoder_deinit(&writer->encoders[i]);
    pmu_totals_deinit(&writer->totals);
    pmu_batch_deinit(&writer->decoded);
    pmu_batch_deinit(&writer->samples);
    pmu_vec_deinit(&writer->counts);
    pmu_vec_deinit(&writer->records);
    pmu_arena_deinit(&writer->record_bodies);
    free(writer);
}

struct pmu_sink *pmu_writer_create(const struct pmu_writer_options *options,
                                   struct pmu_output *output)
{
    static const struct pmu_sink_ops ops = {
        .begin = begin,
        .samples = take_samples,
        .counts = take_counts,
        .records = take_records,
        .table = take_table,
        .aggregate = take_aggregate,
        .end = end,
        .destroy = destroy,
    };
    struct writer *writer = PMU_NEW(struct writer);
    writer->sink.ops = &ops;
    writer->sink.wants =
        options->recompress ? pmu_wants_decoded(PMU_WANT_COPY) : PMU_WANT_COPY | PMU_WANT_RECORDS;
    writer->options = *options;
    writer->output = output;
    for (size_t i = 0; i < MOST_THREADS; i++)
        writer->encoders[i].level = options->level;
    return &writer->sink;
}

void pmu_put_error_chunk(struct pmu_buffer *bytes, const char *message)
{
    pmu_put_chunk(bytes, PMU_CHUNK_ERROR, pmu_span_of(message), 0);
}
