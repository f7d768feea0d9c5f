#include "libtrace/redact/redactor.h"

#include <xxhash.h>

#include "libtrace/redact/copy.h"
#include "libtrace/reports/profile/flat.h"
#include "libtrace/stream/samples.h"

// What has come of the run at hand. Only its end tells which rows of its catalog are in use.
struct held_run {
    struct pmu_copy copy;
    struct pmu_arena arena;
    PMU_VEC(struct pmu_span) chunks;
    struct pmu_stored_aggregate tallies;
    struct pmu_aggregate redacted_tallies;
    PMU_VEC(struct pmu_count) counts;
    PMU_VEC(struct pmu_table) tables;
};

struct redactor {
    struct pmu_sink sink;
    struct pmu_notes *dropped;
    bool is_one_file;
    uint64_t runs;
    struct pmu_fake_addresses addresses;
    struct pmu_text_redactor texts;
    struct pmu_column_encoder encoder;
    struct held_run held;
};

static struct redactor *redactor_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct redactor, sink);
}

static void held_run_deinit(struct held_run *held)
{
    struct pmu_copy *copy = &held->copy;
    pmu_translation_deinit(&copy->new);
    pmu_notes_deinit(&copy->dropped);
    pmu_run_destroy(copy->to);
    pmu_each (table, &held->tables)
        pmu_table_deinit(table);
    pmu_vec_deinit(&held->tables);
    pmu_vec_deinit(&held->counts);
    pmu_stored_aggregate_deinit(&held->tallies);
    pmu_aggregate_deinit(&held->redacted_tallies);
    pmu_vec_deinit(&held->chunks);
    pmu_arena_deinit(&held->arena);
    *held = (struct held_run){0};
}

// ---- Holding ----

// The measurements of the first run pick where stand-ins start: the same input gives the same
// output, and another input other stand-ins.
static void stir(struct redactor *self, const void *bytes, size_t size)
{
    if (!self->runs)
        self->texts.first_stand_in = XXH3_64bits_withSeed(bytes, size, self->texts.first_stand_in);
}

static struct pmu_error *begin(struct pmu_sink *sink, struct pmu_run *run)
{
    struct redactor *self = redactor_of(sink);
    self->held.copy = (struct pmu_copy){run, pmu_run_create(), &self->texts};
    pmu_translation_init(&self->held.copy.new);
    return NULL;
}

static uint64_t count_samples_with(const struct pmu_run *run, const struct pmu_batch *batch,
                                   enum pmu_field field)
{
    bool is_blob = pmu_field_info[field].shape == PMU_BLOB;
    uint64_t count = 0;
    for (size_t row = 0; row < batch->count; row++)
        count += is_blob ? pmu_blob(pmu_batch_blobs(batch, field), row).size != 0
                         : pmu_event_has(&run->catalog, batch->event[row], field);
    return count;
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct redactor *self = redactor_of(sink);
    struct held_run *held = &self->held;
    pmu_each_field (field, batch->fields & ~PMU_KEPT_FIELDS)
        pmu_count_dropped(&held->copy, pmu_field_info[field].name,
                          count_samples_with(run, batch, field));
    struct pmu_batch kept = *batch;
    kept.fields &= PMU_KEPT_FIELDS;
    pmu_each_field (field, kept.fields) {
        enum pmu_dictionary dictionary = pmu_dictionary_of_field(field);
        const pmu_id *column = pmu_batch_column(batch, field);
        for (size_t i = 0; dictionary && i < pmu_batch_length(batch, field); i++)
            pmu_mark(&held->copy, dictionary, column[i]);
    }
    pmu_encode_samples(&self->encoder, 1, &kept);
    struct pmu_span chunk = pmu_buffer_span(&self->encoder.payload);
    pmu_vec_push(&held->chunks, pmu_arena_copy(&held->arena, chunk));
    stir(self, chunk.at, chunk.size);
    return NULL;
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    (void)run;
    struct redactor *self = redactor_of(sink);
    for (size_t i = 0; i < count; i++) {
        pmu_vec_push(&self->held.counts, counts[i]);
        stir(self, &counts[i].value.digits, sizeof(counts[i].value.digits));
    }
    return NULL;
}

static struct pmu_error *take_records(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_record *records, size_t count)
{
    (void)run;
    struct held_run *held = &redactor_of(sink)->held;
    for (size_t i = 0; i < count; i++)
        pmu_count_dropped(&held->copy, "records", records[i].type != PMU_RECORD_CONTINUED);
    return NULL;
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    (void)run;
    struct redactor *self = redactor_of(sink);
    pmu_vec_push(&self->held.tables, (struct pmu_table){0});
    pmu_table_copy(&self->held.tables.at[self->held.tables.count - 1], table);
    double number;
    pmu_each (cell, &table->cells)
        if (cell->kind != PMU_CELL_ADDRESS && pmu_cell_number(*cell, &number))
            stir(self, &number, sizeof(number));
    return NULL;
}

// A partial profile goes on as a table, which merges as well.
static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    struct held_run *held = &redactor_of(sink)->held;
    if (aggregate->branches.are_kept) {
        if (!pmu_stored_aggregate_is_empty(&held->tallies))
            return pmu_fail("--redact takes one partial result of pmu-lbr in a run");
        pmu_hold_tallies(&held->copy, aggregate, &held->tallies);
        return NULL;
    }
    PMU_AUTO_TABLE table = {0};
    PMU_TRY(pmu_table_of_partial(aggregate, &table));
    return take_table(sink, run, &table);
}

// ---- Sending ----

static void rewrite_samples(struct pmu_copy *copy, struct pmu_batch *batch)
{
    pmu_each (event, &copy->to->catalog.events)
        pmu_batch_widen(batch, event->fields);
    for (size_t i = 0; pmu_batch_has(batch, PMU_FIELD_FLAGS) && i < batch->count; i++)
        batch->flags[i] &= ~(uint32_t)PMU_SAMPLE_AWAITS_FILE;
    for (size_t i = 0; pmu_batch_has(batch, PMU_FIELD_DATA_ADDRESS) && i < batch->count; i++)
        if (pmu_is_beyond_user_space(batch->data_address[i], copy->is_64_bit))
            batch->data_address[i] =
                pmu_fake_address(copy->texts->addresses, batch->data_address[i]);
}

static struct pmu_error *send_samples(struct held_run *held, struct pmu_sink *next)
{
    PMU_AUTO(pmu_column_decoder_deinit) struct pmu_column_decoder decoder = {0};
    PMU_AUTO(pmu_batch_deinit) struct pmu_batch batch = {0};
    pmu_each (chunk, &held->chunks) {
        uint32_t greatest[PMU_FIELD_LIMIT] = {0};
        PMU_TRY(pmu_decode_samples(&decoder, *chunk, PMU_KEPT_FIELDS, &batch, greatest));
        PMU_TRY(pmu_translate_batch(&held->copy.new, &batch, greatest));
        rewrite_samples(&held->copy, &batch);
        PMU_TRY(pmu_send_samples(next, held->copy.to, &batch));
    }
    return NULL;
}

static void rewrite_counts(struct held_run *held)
{
    struct pmu_copy *copy = &held->copy;
    const struct pmu_catalog *catalog = &copy->from->catalog;
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings counted = {0};
    pmu_each (count, &held->counts)
        pmu_strings_intern(&counted, pmu_last_part_of_place(catalog->strings.at[count->place]));
    pmu_each (count, &held->counts) {
        const char *place =
            pmu_redact_place(copy->texts, pmu_text(catalog, count->place), &counted);
        count->place = pmu_intern_text(&copy->to->catalog, place);
    }
}

// All but the samples.
static struct pmu_error *rewrite_held(struct held_run *held)
{
    rewrite_counts(held);
    if (!pmu_stored_aggregate_is_empty(&held->tallies))
        PMU_TRY(pmu_redact_tallies(&held->copy, &held->tallies, &held->redacted_tallies));
    pmu_each (table, &held->tables) {
        PMU_AUTO_TABLE old = *table;
        *table = (struct pmu_table){0};
        PMU_TRY(pmu_copy_table(&held->copy, &old, table));
    }
    return NULL;
}

static struct pmu_error *send_run(struct held_run *held, struct pmu_sink *next)
{
    struct pmu_run *run = held->copy.to;
    PMU_TRY(pmu_send_begin(next, run));
    PMU_TRY(send_samples(held, next));
    PMU_TRY(pmu_send_counts(next, run, held->counts.at, held->counts.count));
    if (held->redacted_tallies.branches.are_kept)
        PMU_TRY(pmu_send_aggregate(next, run, &held->redacted_tallies));
    pmu_each (table, &held->tables)
        PMU_TRY(pmu_send_table(next, run, table));
    return pmu_send_end(next, run);
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    (void)run;
    struct redactor *self = redactor_of(sink);
    struct pmu_copy *copy = &self->held.copy;
    pmu_read_facts(copy);
    pmu_mark_what_is_reached(copy);
    PMU_TRY(pmu_copy_catalog(copy));
    PMU_TRY(rewrite_held(&self->held));
    pmu_copy_remarks(copy, ++self->runs, self->is_one_file);
    pmu_notes_merge(self->dropped, &copy->dropped);
    PMU_TRY(send_run(&self->held, sink->next));
    held_run_deinit(&self->held);
    return NULL;
}

static void destroy(struct pmu_sink *sink)
{
    struct redactor *self = redactor_of(sink);
    held_run_deinit(&self->held);
    pmu_column_encoder_deinit(&self->encoder);
    pmu_text_redactor_deinit(&self->texts);
    pmu_fake_addresses_deinit(&self->addresses);
    free(self);
}

struct pmu_sink *pmu_redactor_create(struct pmu_notes *dropped, bool is_one_file,
                                     struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {.begin = begin,
                                            .samples = take_samples,
                                            .counts = take_counts,
                                            .records = take_records,
                                            .table = take_table,
                                            .aggregate = take_aggregate,
                                            .end = end,
                                            .destroy = destroy};
    // Without its paths and stack dumps a run cannot be named later, so that is asked for now.
    const pmu_wants wants = PMU_ALL_FIELDS | PMU_WANT_RECORDS | PMU_WANT_NAMES | PMU_WANT_LINES |
                            PMU_WANT_INLINED_NAMES | PMU_WANT_CODE | PMU_WANT_TALLIES;
    struct redactor *self = PMU_NEW(struct redactor);
    *self = (struct redactor){{&ops, next, wants}, dropped, is_one_file};
    self->texts.addresses = &self->addresses;
    self->encoder.level = 1;
    return &self->sink;
}
