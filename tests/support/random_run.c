#include "tests/support/random_run.h"

#include "libtrace/stream/layouts.h"
#include "tests/support/random.h"

struct maker {
    uint64_t seed;
    struct pmu_run *run;
    size_t most_rows;
};

static uint64_t below(struct maker *maker, uint64_t limit)
{
    return random_below(&maker->seed, limit);
}

// Of any magnitude, with the extremes often.
static uint64_t any_number(struct maker *maker)
{
    uint64_t number = random_next(&maker->seed) >> below(maker, 64);
    return below(maker, 16) ? number : 0 - below(maker, 2);
}

static struct pmu_span any_bytes(struct maker *maker)
{
    size_t size = below(maker, 24);
    char *bytes = pmu_arena_alloc(&maker->run->catalog.arena, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)below(maker, 256);
    return pmu_span(bytes, size);
}

static uint64_t any_id(struct maker *maker, enum pmu_dictionary dictionary)
{
    struct pmu_catalog *catalog = &maker->run->catalog;
    return below(maker, dictionary == PMU_STRINGS
                            ? catalog->strings.count
                            : pmu_dictionary_rows(catalog, dictionary)->count);
}

static void store(void *at, size_t size, uint64_t value)
{
    if (size == sizeof(uint32_t))
        *(uint32_t *)at = (uint32_t)value;
    else
        *(uint64_t *)at = value;
}

static void fill_row(struct maker *maker, const struct pmu_layout *layout, void *row)
{
    memset(row, 0, layout->row_size);
    for (unsigned i = 0; i < layout->member_count; i++) {
        const struct pmu_member *member = &layout->members[i];
        void *at = (char *)row + member->offset;
        if (member->is_span)
            *(struct pmu_span *)at = any_bytes(maker);
        else if (member->refers_to)
            store(at, member->size, any_id(maker, member->refers_to));
        else
            store(at, member->size,
                  member->limit ? below(maker, member->limit) : any_number(maker));
    }
}

static void grow_catalog(struct maker *maker)
{
    size_t most = PMU_MIN(maker->most_rows, 12);
    for (size_t left = 1 + below(maker, most); left; left--)
        pmu_intern(&maker->run->catalog, any_bytes(maker));
    for (enum pmu_dictionary which = PMU_REMARKS; which < PMU_DICTIONARY_LIMIT; which++) {
        const struct pmu_layout *layout = &pmu_dictionary_layouts[which];
        struct pmu_set *set = pmu_dictionary_rows(&maker->run->catalog, which);
        for (size_t left = 1 + below(maker, most); left; left--, set->count++) {
            if (set->count == set->capacity)
                set->at = pmu_vec_regrow(set->at, &set->capacity, set->count + 1, layout->row_size);
            fill_row(maker, layout, (char *)set->at + set->count * layout->row_size);
        }
    }
    pmu_each (event, &maker->run->catalog.events)
        event->fields = (event->fields & PMU_ALL_FIELDS) | (event->fields ? PMU_BRANCH_FIELDS : 0);
}

// Each style suits another of the format's predictors.
static void fill_column(struct maker *maker, struct pmu_batch *batch, enum pmu_field field)
{
    enum {
        NOISE,
        CONSTANT,
        RISING,
        BY_THREAD,
        CYCLIC,
        STYLES
    };
    uint64_t style = below(maker, STYLES);
    const struct pmu_field_info *info = &pmu_field_info[field];
    enum pmu_dictionary dictionary = pmu_dictionary_of_field(field);
    uint64_t value = any_number(maker), step = below(maker, 1000);
    for (size_t i = 0; i < pmu_batch_length(batch, field); i++) {
        uint64_t key = info->shape == PMU_PER_BRANCH ? batch->branch_edge[i] : batch->thread[i];
        uint64_t styled[STYLES] = {any_number(maker), value, value + i * step, key * 7919 + step,
                                   i % 5 * 104729 % 1009};
        uint64_t number = styled[style];
        if (dictionary)
            number %= pmu_dictionary_rows(&maker->run->catalog, dictionary)->count;
        if (field == PMU_FIELD_BRANCH_CYCLES)
            number &= PMU_BRANCH_CYCLES_SATURATED;
        store((char *)pmu_batch_column(batch, field) + i * info->width, info->width, number);
    }
}

static struct pmu_error *send_samples(struct maker *maker, bool has_all, struct pmu_sink *sink)
{
    PMU_AUTO(pmu_batch_deinit) struct pmu_batch batch = {0};
    pmu_fields fields = has_all ? PMU_ALL_FIELDS : random_next(&maker->seed);
    if (!has_all)
        fields &= random_next(&maker->seed);
    pmu_batch_reset(&batch, fields & (PMU_BRANCH_FIELDS | PMU_PER_BRANCH_FIELDS)
                                ? fields | PMU_BRANCH_FIELDS
                                : fields);
    for (size_t left = 1 + below(maker, maker->most_rows); left && !pmu_batch_is_full(&batch);
         left--) {
        pmu_batch_add(&batch);
        if (pmu_batch_has(&batch, PMU_FIELD_BRANCH_COUNT))
            pmu_batch_add_branches(&batch, below(maker, 4));
        pmu_each_field (field, batch.fields & PMU_BLOB_FIELDS)
            pmu_batch_add_bytes(&batch, pmu_batch_blobs(&batch, field), any_bytes(maker));
    }
    pmu_each_field (field, batch.fields & ~(PMU_BLOB_FIELDS | PMU_FIELD(BRANCH_COUNT)))
        fill_column(maker, &batch, field);
    return pmu_send_samples(sink, maker->run, &batch);
}

static struct pmu_error *send_counts_and_records(struct maker *maker, struct pmu_sink *sink)
{
    struct pmu_count counts[3];
    struct pmu_record records[3];
    for (size_t i = 0; i < PMU_COUNT_OF(counts); i++) {
        fill_row(maker, &pmu_count_layout, &counts[i]);
        fill_row(maker, &pmu_record_layout, &records[i]);
    }
    PMU_TRY(pmu_send_counts(sink, maker->run, counts, 1 + below(maker, PMU_COUNT_OF(counts))));
    return pmu_send_records(sink, maker->run, records, 1 + below(maker, PMU_COUNT_OF(records)));
}

static struct pmu_error *send_table(struct maker *maker, struct pmu_sink *sink)
{
    PMU_AUTO_TABLE table = {.kind = below(maker, 2) ? "random" : NULL};
    pmu_table_add_column(&table, (struct pmu_column){"key", "Key"});
    pmu_table_add_column(
        &table, (struct pmu_column){"value", NULL, PMU_COLUMN_DERIVED, PMU_COLUMN_SHARE, 2});
    for (size_t left = 1 + below(maker, 4); left; left--) {
        struct pmu_cell choices[] = {{0},
                                     pmu_cell_count(any_number(maker)),
                                     pmu_cell_integer(-7),
                                     pmu_cell_address(any_number(maker)),
                                     pmu_cell_real(random_fraction(&maker->seed))};
        struct pmu_cell *cells = pmu_table_add_row(&table);
        cells[0] = pmu_table_span(&table, any_bytes(maker));
        cells[1] = choices[below(maker, PMU_COUNT_OF(choices))];
    }
    pmu_notes_add(&table.notes, "total", any_number(maker));
    pmu_notes_set(&table.notes, "text", "some");
    pmu_notes_warn(&table.notes, "beware");
    return pmu_send_table(sink, maker->run, &table);
}

struct pmu_error *send_random_run(uint64_t seed, size_t pieces, size_t most_rows,
                                  struct pmu_sink *sink)
{
    PMU_AUTO_RUN *run = pmu_run_create();
    struct maker maker = {seed, run, most_rows};
    PMU_TRY(pmu_send_begin(sink, run));
    for (size_t piece = 0; piece < pieces; piece++) {
        grow_catalog(&maker);
        PMU_TRY(send_samples(&maker, piece == 0, sink));
        PMU_TRY(send_counts_and_records(&maker, sink));
        if (piece % 2 == 0)
            PMU_TRY(send_table(&maker, sink));
    }
    return pmu_send_end(sink, run);
}
