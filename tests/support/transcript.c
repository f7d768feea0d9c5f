#include "tests/support/transcript.h"

#include "libtrace/stream/layouts.h"
#include "libtrace/stream/tables.h"

static void put_row(struct pmu_buffer *text, struct pmu_catalog *catalog,
                    const struct pmu_layout *layout, const void *row);

static void put_value(struct pmu_buffer *text, struct pmu_catalog *catalog,
                      enum pmu_dictionary dictionary, uint64_t value)
{
    const struct pmu_layout *layout = &pmu_dictionary_layouts[dictionary];
    if (dictionary == PMU_NO_DICTIONARY || value == 0)
        pmu_put_hex(text, value);
    else if (dictionary == PMU_STRINGS)
        pmu_put_span(text, catalog->strings.at[value]);
    else
        put_row(text, catalog, layout,
                (char *)pmu_dictionary_rows(catalog, dictionary)->at + value * layout->row_size);
    pmu_put_char(text, ' ');
}

static uint64_t load(const void *at, size_t size)
{
    return size == sizeof(uint32_t) ? *(const uint32_t *)at : *(const uint64_t *)at;
}

static void put_row(struct pmu_buffer *text, struct pmu_catalog *catalog,
                    const struct pmu_layout *layout, const void *row)
{
    pmu_put_char(text, '(');
    for (unsigned i = 0; i < layout->member_count; i++) {
        const struct pmu_member *member = &layout->members[i];
        const void *at = (const char *)row + member->offset;
        if (member->is_span)
            pmu_put_span(text, *(const struct pmu_span *)at);
        else
            put_value(text, catalog, member->refers_to, load(at, member->size));
    }
    pmu_put_char(text, ')');
}

static struct transcript *transcript_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct transcript, sink);
}

// Filler is left out, since a column that only other events have may or may not be there.
static void put_field(struct pmu_buffer *text, struct pmu_run *run, const struct pmu_batch *batch,
                      enum pmu_field field, size_t position)
{
    const struct pmu_field_info *info = &pmu_field_info[field];
    if (info->shape == PMU_BLOB) {
        struct pmu_span blob = pmu_blob(pmu_batch_blobs(batch, field), position);
        pmu_put(text, blob.size ? info->name : "");
        pmu_put_span(text, blob);
        return;
    }
    uint64_t value =
        load((char *)pmu_batch_column(batch, field) + position * info->width, info->width);
    if (value) {
        pmu_put(text, info->name);
        put_value(text, &run->catalog, pmu_dictionary_of_field(field), value);
    }
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct pmu_buffer *text = &transcript_of(sink)->parts[SAMPLES_PART];
    transcript_of(sink)->sample_count += batch->count;
    for (size_t row = 0, branch = 0; row < batch->count; row++) {
        pmu_each_field (field, batch->fields & ~PMU_PER_BRANCH_FIELDS)
            put_field(text, run, batch, field, row);
        size_t branches =
            pmu_batch_has(batch, PMU_FIELD_BRANCH_COUNT) ? batch->branch_count[row] : 0;
        for (size_t end = branch + branches; branch < end; branch++)
            pmu_each_field (field, batch->fields & PMU_PER_BRANCH_FIELDS)
                put_field(text, run, batch, field, branch);
        pmu_put_char(text, '\n');
    }
    return NULL;
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put_row(&transcript_of(sink)->parts[COUNTS_PART], &run->catalog, &pmu_count_layout,
                &counts[i]);
    return NULL;
}

static struct pmu_error *take_records(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_record *records, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put_row(&transcript_of(sink)->parts[RECORDS_PART], &run->catalog, &pmu_record_layout,
                &records[i]);
    return NULL;
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    (void)run;
    struct pmu_buffer *text = &transcript_of(sink)->parts[TABLES_PART];
    pmu_putf(text, "%s of %zu rows\n", table->kind ? table->kind : "-", table->row_count);
    pmu_each (column, &table->columns)
        pmu_putf(text, "%s %s %d %u %u\n", column->name, column->label ? column->label : "-",
                 column->role, column->flags, column->decimals);
    pmu_each (cell, &table->cells) {
        pmu_putf(text, " %d:", cell->kind);
        pmu_put_cell(text, *cell);
    }
    pmu_each (note, &table->notes) {
        pmu_putf(text, "\n%d %s %s ", note->kind, note->key, note->text);
        pmu_put_decimal(text, note->total);
    }
    return NULL;
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct transcript *transcript = transcript_of(sink);
    transcript->runs_ended++;
    for (enum pmu_dictionary which = PMU_REMARKS; which < PMU_DICTIONARY_LIMIT; which++) {
        // Chains are written down where they are used: here a long one would take quadratic time.
        if (which == PMU_FRAMES)
            continue;
        for (size_t id = 1; id < pmu_dictionary_rows(&run->catalog, which)->count; id++)
            put_value(&transcript->parts[CATALOGS_PART], &run->catalog, which, id);
    }
    return NULL;
}

struct transcript transcript_create(void)
{
    static const struct pmu_sink_ops ops = {
        .samples = take_samples,
        .counts = take_counts,
        .records = take_records,
        .table = take_table,
        .end = end,
    };
    return (struct transcript){.sink = {&ops, .wants = pmu_wants_decoded(PMU_WANT_COPY)}};
}

void transcript_deinit(struct transcript *transcript)
{
    for (size_t i = 0; i < PART_COUNT; i++)
        pmu_buffer_deinit(&transcript->parts[i]);
}

bool transcripts_agree(const struct transcript *a, const struct transcript *b,
                       enum transcript_part part)
{
    return pmu_span_equal(pmu_buffer_span(&a->parts[part]), pmu_buffer_span(&b->parts[part]));
}
