#include "libtrace/aggregate/memory_columns.h"

#include "libtrace/aggregate/keys.h"

#define LATENCY_NOTE "latency_event"

static const struct pmu_column latency_columns[] = {
    {"latency_mean", .role = PMU_COLUMN_DERIVED, .decimals = 1},
    {"latency_p50", .role = PMU_COLUMN_DERIVED},
    {"latency_p99", .role = PMU_COLUMN_DERIVED},
};

static const struct pmu_column latency_histogram = {"latency_hist", NULL, PMU_COLUMN_DERIVED,
                                                    PMU_COLUMN_HIDDEN};

enum sharing_column {
    PROCESSES,
    THREADS,
    OFFSETS,
    SHARED_OFFSETS,
    STORES,
    HITM,
    ACCESS_HISTOGRAM,
    SHARING_COLUMNS,
};

static const struct pmu_column sharing_columns[SHARING_COLUMNS] = {
    [PROCESSES] = {"processes", .role = PMU_COLUMN_DERIVED},
    [THREADS] = {"threads", .role = PMU_COLUMN_DERIVED},
    [OFFSETS] = {"offsets", .role = PMU_COLUMN_DERIVED},
    [SHARED_OFFSETS] = {"shared_offsets", .role = PMU_COLUMN_DERIVED},
    [STORES] = {"stores", .role = PMU_COLUMN_ADDITIVE},
    [HITM] = {"hitm", .role = PMU_COLUMN_ADDITIVE},
    [ACCESS_HISTOGRAM] = {"access_hist", NULL, PMU_COLUMN_DERIVED, PMU_COLUMN_HIDDEN},
};

void pmu_memory_columns_deinit(struct pmu_memory_columns *columns)
{
    pmu_vec_deinit(&columns->events);
    pmu_vec_deinit(&columns->histogram);
    pmu_buffer_deinit(&columns->scratch);
}

struct pmu_memory_columns pmu_add_memory_columns(struct pmu_table *table,
                                                 const struct pmu_event_totals *events,
                                                 struct pmu_histograms *histograms)
{
    struct pmu_memory_columns columns = {histograms};
    pmu_each (event, &events->order) {
        if (pmu_histograms_have(histograms, PMU_HISTOGRAM_LATENCY + *event))
            pmu_vec_push(&columns.events, *event);
    }
    pmu_each (event, &columns.events) {
        const char *name = events->at[*event].name;
        for (size_t i = 0; i < PMU_COUNT_OF(latency_columns); i++) {
            if (columns.events.count == 1)
                pmu_table_add_column(table, latency_columns[i]);
            else
                pmu_add_event_column(table, latency_columns[i], name);
        }
        pmu_add_event_column(table, latency_histogram, name);
        if (columns.events.count == 1)
            pmu_notes_set(&table->notes, LATENCY_NOTE, "%s", name);
    }
    columns.has_sharing = pmu_histograms_have(histograms, PMU_HISTOGRAM_ACCESS);
    for (size_t i = 0; columns.has_sharing && i < SHARING_COLUMNS; i++)
        pmu_table_add_column(table, sharing_columns[i]);
    return columns;
}

// Reads a series into the columns' histogram, and returns its hidden cell.
static struct pmu_cell read_series(struct pmu_memory_columns *columns, struct pmu_table *table,
                                   uint32_t item, uint32_t series)
{
    if (!pmu_histograms_read(columns->histograms, item, series, &columns->histogram)) {
        columns->has_loss = true;
        return pmu_table_text(table, "lost");
    }
    pmu_put_histogram(&columns->scratch, &columns->histogram);
    return pmu_take_text_cell(table, &columns->scratch);
}

// How many samples answered yes, or missing if none answered.
static struct pmu_cell yes_cell(struct pmu_memory_columns *columns, uint32_t item, uint32_t series)
{
    struct pmu_histogram *answers = &columns->histogram;
    pmu_histograms_read(columns->histograms, item, series, answers);
    if (!answers->count)
        return (struct pmu_cell){0};
    const struct pmu_bin *last = &answers->at[answers->count - 1];
    return pmu_cell_count(last->value ? last->count : 0);
}

// Of the processes or threads, whose ids are at `shift`. Missing if one was not recorded.
static struct pmu_cell count_ids(const struct pmu_histogram *accesses, unsigned shift)
{
    uint64_t count = 0;
    pmu_each (access, accesses) {
        if ((access->value >> shift & PMU_ACCESS_NO_ID) == PMU_ACCESS_NO_ID)
            return (struct pmu_cell){0};
        count += access == accesses->at || access->value >> shift != access[-1].value >> shift;
    }
    return pmu_cell_count(count);
}

static void put_sharing(struct pmu_memory_columns *columns, struct pmu_table *table,
                        struct pmu_cell *cells, uint32_t item)
{
    cells[STORES] = yes_cell(columns, item, PMU_HISTOGRAM_STORE);
    cells[HITM] = yes_cell(columns, item, PMU_HISTOGRAM_HIT_MODIFIED);
    cells[ACCESS_HISTOGRAM] = read_series(columns, table, item, PMU_HISTOGRAM_ACCESS);
    const struct pmu_histogram *accesses = &columns->histogram;
    if (!accesses->count)
        return;
    uint64_t touched = 0, shared = 0;
    pmu_each (access, accesses) {
        uint64_t offset = PMU_BIT(access->value % PMU_CACHE_LINE_SIZE);
        shared |= touched & offset;
        touched |= offset;
    }
    for (unsigned offset = 0; offset < PMU_CACHE_LINE_SIZE; offset++) {
        if (touched & PMU_BIT(offset))
            pmu_putf(&columns->scratch, columns->scratch.count ? " %u" : "%u", offset);
    }
    cells[OFFSETS] = pmu_take_text_cell(table, &columns->scratch);
    cells[PROCESSES] = count_ids(accesses, PMU_ACCESS_OFFSET_BITS + PMU_ACCESS_ID_BITS);
    cells[THREADS] = count_ids(accesses, PMU_ACCESS_OFFSET_BITS);
    cells[SHARED_OFFSETS] = pmu_cell_count_if(cells[THREADS].kind != PMU_CELL_MISSING,
                                              (uint64_t)__builtin_popcountll(shared));
}

struct pmu_cell *pmu_put_memory_cells(struct pmu_memory_columns *columns, struct pmu_table *table,
                                      struct pmu_cell *cells, uint32_t item)
{
    pmu_each (event, &columns->events) {
        struct pmu_cell hidden = read_series(columns, table, item, PMU_HISTOGRAM_LATENCY + *event);
        *cells++ = pmu_cell_real(pmu_histogram_mean(&columns->histogram));
        *cells++ = pmu_cell_quantile(&columns->histogram, 50);
        *cells++ = pmu_cell_quantile(&columns->histogram, 99);
        *cells++ = hidden;
    }
    if (!columns->has_sharing)
        return cells;
    put_sharing(columns, table, cells, item);
    return cells + SHARING_COLUMNS;
}

bool pmu_is_memory_column(const struct pmu_table *table, const char *name)
{
    struct pmu_span measure, event;
    pmu_span_cut(pmu_span_of(name), '(', &measure, &event);
    for (size_t i = 0; i < PMU_COUNT_OF(latency_columns); i++) {
        if (pmu_span_is(measure, latency_columns[i].name))
            return true;
    }
    size_t column;
    for (size_t i = 0; i < SHARING_COLUMNS; i++) {
        if (strcmp(name, sharing_columns[i].name) == 0)
            return pmu_table_find_column(table, "dline", &column);
    }
    return pmu_span_is(measure, latency_histogram.name);
}

// Without its histogram, the series is lost for each row that shows a figure in the column.
static void merge_series(struct pmu_histograms *histograms, const struct pmu_table *table,
                         const uint32_t *item_of_row, uint32_t series, size_t column,
                         bool is_histogram)
{
    for (size_t row = 0; row < table->row_count; row++) {
        struct pmu_cell cell = pmu_table_row(table, row)[column];
        if (is_histogram && cell.kind == PMU_CELL_TEXT)
            pmu_histograms_add_text(histograms, item_of_row[row], series, pmu_span_of(cell.text));
        else if (cell.kind != PMU_CELL_MISSING)
            pmu_histograms_add(histograms,
                               (struct pmu_bin_key){item_of_row[row], series, PMU_VALUE_LOST}, 1);
    }
}

void pmu_read_latency_columns(struct pmu_histograms *histograms, const struct pmu_table *table,
                              const uint32_t *item_of_row, const char *event_name, uint32_t event)
{
    struct pmu_span name = pmu_span_of(event_name);
    const struct pmu_note *only = pmu_notes_find(&table->notes, LATENCY_NOTE);
    const char *mean = latency_columns[0].name;
    size_t column;
    bool is_histogram = pmu_find_event_column(table, latency_histogram.name, name, &column);
    if (is_histogram || pmu_find_event_column(table, mean, name, &column) ||
        ((!only || pmu_span_is(name, only->text)) && pmu_table_find_column(table, mean, &column)))
        merge_series(histograms, table, item_of_row, PMU_HISTOGRAM_LATENCY + event, column,
                     is_histogram);
}

static void merge_answers(struct pmu_histograms *histograms, const struct pmu_table *table,
                          const uint32_t *item_of_row, uint32_t series, const char *name)
{
    size_t column;
    if (!pmu_table_find_column(table, name, &column))
        return;
    for (size_t row = 0; row < table->row_count; row++) {
        struct pmu_cell yes = pmu_table_row(table, row)[column];
        if (yes.kind == PMU_CELL_COUNT)
            pmu_histograms_add(histograms, (struct pmu_bin_key){item_of_row[row], series, 1},
                               yes.count);
    }
}

void pmu_read_sharing_columns(struct pmu_histograms *histograms, const struct pmu_table *table,
                              const uint32_t *item_of_row)
{
    size_t column;
    bool is_histogram =
        pmu_table_find_column(table, sharing_columns[ACCESS_HISTOGRAM].name, &column);
    if (is_histogram || pmu_table_find_column(table, sharing_columns[THREADS].name, &column))
        merge_series(histograms, table, item_of_row, PMU_HISTOGRAM_ACCESS, column, is_histogram);
    merge_answers(histograms, table, item_of_row, PMU_HISTOGRAM_STORE,
                  sharing_columns[STORES].name);
    merge_answers(histograms, table, item_of_row, PMU_HISTOGRAM_HIT_MODIFIED,
                  sharing_columns[HITM].name);
}
