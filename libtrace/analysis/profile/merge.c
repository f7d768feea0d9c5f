#include "libtrace/analysis/profile/merge.h"

#include <inttypes.h>

#include "libtrace/analysis/profile/memory_columns.h"
#include "libtrace/analysis/profile/namesakes.h"
#include "libtrace/model/roster.h"

#define NO_COLUMN SIZE_MAX

struct merge {
    struct pmu_totals *totals;
    const struct pmu_table *table;
    size_t column_of_key[PMU_MAX_KEYS];
    size_t dropped_module; // the column `dso`, if it is not a key any more
    bool keeps_places;     // every key of the table that describes a place is still one
    struct pmu_map full_value;
    pmu_u32_vec label_of_row;
    struct pmu_buffer text, prefixed;
};

static void merge_deinit(struct merge *merge)
{
    pmu_map_deinit(&merge->full_value);
    pmu_vec_deinit(&merge->label_of_row);
    pmu_buffer_deinit(&merge->text);
    pmu_buffer_deinit(&merge->prefixed);
}

// Whether a name is MEASURE(...) for one of the measures, which end in NULL.
static bool is_about_event(const char *name, const char *const *measures)
{
    struct pmu_span measure, rest;
    if (!pmu_span_cut(pmu_span_of(name), '(', &measure, &rest))
        return false;
    while (*measures && !pmu_span_is(measure, *measures))
        measures++;
    return *measures;
}

// It comes after the costs, where a tag of that name would not.
static bool find_source_column(const struct pmu_table *table, size_t *column)
{
    size_t line;
    return pmu_table_find_column(table, PMU_SOURCE_COLUMN, column) &&
           pmu_table_find_column(table, "srcline", &line) && *column + 1 == table->columns.count;
}

// By name, as a table may have lost its notes on the way.
static bool is_key_column(const struct pmu_table *table, const char *name)
{
    static const char *const measures[] = {"pct", "samples", "children", "children_pct", NULL};
    size_t samples, source;
    if (strcmp(name, PMU_SOURCE_COLUMN) == 0 && find_source_column(table, &source))
        return false;
    return !is_about_event(name, measures) && !pmu_is_memory_column(table, name) &&
           !pmu_find_event_column(table, "samples", pmu_span_of(name), &samples);
}

void pmu_list_table_keys(const struct pmu_table *table, struct pmu_list *keys)
{
    pmu_each (column, &table->columns) {
        if (is_key_column(table, column->name))
            pmu_list_add(keys, pmu_span_of(column->name));
    }
}

static struct pmu_error *match_keys(struct merge *merge)
{
    const struct pmu_label_set *labels = &merge->totals->labels;
    for (size_t i = 0; i < labels->key_count; i++) {
        const char *name = labels->keys[i].name;
        if (is_key_column(merge->table, name) &&
            pmu_table_find_column(merge->table, name, &merge->column_of_key[i])) {
            merge->totals->tables_with_runs += strcmp(name, PMU_TAG_RUN) == 0;
            continue;
        }
        if (pmu_is_builtin_key(name))
            return pmu_fail("the table has no column '%s'; make it with that key, or give -s "
                            "keys that it has",
                            name);
        merge->column_of_key[i] = NO_COLUMN;
    }
    for (size_t column = 0; column < merge->table->columns.count; column++) {
        struct pmu_key key = pmu_key_named(merge->table->columns.at[column].name);
        size_t kept;
        if (!pmu_key_is_place(&key) || pmu_labels_find_key(labels, key.name, &kept))
            continue;
        merge->keeps_places = false;
        if (key.facet == PMU_FACET_MODULE)
            merge->dropped_module = column;
    }
    return NULL;
}

struct pmu_error *pmu_table_interval(const struct pmu_table *table, uint64_t expected,
                                     uint64_t *interval)
{
    const struct pmu_note *note = pmu_notes_find(&table->notes, PMU_INTERVAL_NOTE);
    *interval = 0;
    if (!note)
        return NULL;
    struct pmu_span text = pmu_span_of(note->text);
    if (!pmu_parse_u64(pmu_span_take_word(&text), interval) || !*interval)
        return pmu_damaged("the table's interval, '%s', is not in nanoseconds", note->text);
    if (expected && expected != *interval)
        return pmu_fail("the table has intervals of %" PRIu64 " ns, not %" PRIu64
                        "; make all the parts with one --interval",
                        *interval, expected);
    return NULL;
}

static struct pmu_error *match_interval(struct merge *merge)
{
    struct pmu_totals *totals = merge->totals;
    uint64_t interval = 0;
    if (totals->labels.facets & PMU_BIT(PMU_FACET_TIME))
        PMU_TRY(pmu_table_interval(merge->table, totals->interval, &interval));
    totals->interval = interval ? interval : totals->interval;
    return NULL;
}

static uint32_t value_of(struct merge *merge, const struct pmu_cell *cells, size_t key)
{
    struct pmu_label_set *labels = &merge->totals->labels;
    merge->text.count = merge->prefixed.count = 0;
    pmu_put_cell(&merge->text, cells[merge->column_of_key[key]]);
    if (merge->dropped_module != NO_COLUMN && cells[merge->dropped_module].kind == PMU_CELL_TEXT &&
        pmu_key_is_place(&labels->keys[key]) && labels->keys[key].type == PMU_KEY_TEXT)
        pmu_put_module_prefix(&merge->prefixed, pmu_span_of(cells[merge->dropped_module].text),
                              pmu_buffer_span(&merge->text));
    pmu_put_span(&merge->prefixed, pmu_buffer_span(&merge->text));
    uint32_t value = pmu_strings_intern(&labels->values, pmu_buffer_span(&merge->prefixed));
    const uint64_t *full = pmu_map_find(&merge->full_value, value);
    return full && pmu_key_names_symbols(&labels->keys[key]) ? (uint32_t)*full : value;
}

static void label_rows(struct merge *merge, const struct pmu_run *run)
{
    struct pmu_label_set *labels = &merge->totals->labels;
    pmu_read_namesakes(labels, &merge->table->notes, &merge->full_value);
    uint32_t values[PMU_MAX_KEYS] = {0};
    pmu_label tags = pmu_label_of_tags(labels, run);
    memcpy(values, pmu_label_values(labels, tags), labels->key_count * sizeof(*values));
    for (size_t row = 0; row < merge->table->row_count; row++) {
        for (size_t key = 0; key < labels->key_count; key++) {
            if (merge->column_of_key[key] != NO_COLUMN)
                values[key] = value_of(merge, pmu_table_row(merge->table, row), key);
        }
        pmu_vec_push(&merge->label_of_row, pmu_label_of_values(labels, values));
    }
}

static void merge_line_texts(struct merge *merge)
{
    struct pmu_totals *totals = merge->totals;
    size_t key, column;
    if (!pmu_labels_find_key(&totals->labels, "srcline", &key) ||
        !find_source_column(merge->table, &column))
        return;
    for (size_t row = 0; row < merge->table->row_count; row++) {
        merge->text.count = 0;
        pmu_put_cell(&merge->text, pmu_table_row(merge->table, row)[column]);
        pmu_line_texts_add(&totals->line_texts, &totals->labels, merge->label_of_row.at[row],
                           pmu_buffer_span(&merge->text));
    }
}

// Adds up a column, which must hold counts.
static struct pmu_error *sum_column(const struct pmu_table *table, size_t column, uint64_t *sum)
{
    *sum = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        struct pmu_cell cell = pmu_table_row(table, row)[column];
        if (cell.kind != PMU_CELL_MISSING &&
            (cell.kind != PMU_CELL_COUNT || __builtin_add_overflow(*sum, cell.count, sum)))
            return pmu_damaged("row %zu: '%s' is not a count that can be added up", row + 1,
                               table->columns.at[column].name);
    }
    return NULL;
}

// The note's total, which counts rows that were cut, unless there is none or the rows exceed it.
static uint64_t noted_total(const struct merge *merge, const char *measure, const char *event,
                            uint64_t least)
{
    const struct pmu_note *note = pmu_find_event_note(&merge->table->notes, measure, event);
    return note && note->kind == PMU_NOTE_TOTAL ? PMU_MAX(note->total, least) : least;
}

static struct pmu_error *merge_children(struct merge *merge, size_t column, uint32_t event)
{
    for (size_t row = 0; row < merge->table->row_count; row++) {
        struct pmu_cell cell = pmu_table_row(merge->table, row)[column];
        if (cell.kind == PMU_CELL_MISSING)
            continue;
        if (cell.kind != PMU_CELL_COUNT)
            return pmu_damaged("row %zu: '%s' is not a count", row + 1,
                               merge->table->columns.at[column].name);
        struct pmu_cost *sum =
            pmu_cost_at(&merge->totals->merged_children, event, merge->label_of_row.at[row]);
        sum->is_known = true;
        if (__builtin_add_overflow(sum->period, cell.count, &sum->period))
            return pmu_damaged("row %zu: '%s' adds up to more than 64 bits hold", row + 1,
                               merge->table->columns.at[column].name);
    }
    return NULL;
}

static struct pmu_error *merge_event(struct merge *merge, size_t samples, const char *name,
                                     size_t rank, uint32_t *event)
{
    const struct pmu_table *table = merge->table;
    size_t periods;
    if (!pmu_table_find_column(table, name, &periods))
        return pmu_fail("the table has no column '%s' to add up; make it without --fields", name);
    struct pmu_cost rows = {0};
    PMU_TRY(sum_column(table, samples, &rows.samples));
    PMU_TRY(sum_column(table, periods, &rows.period));
    const struct pmu_note *unit = pmu_find_event_note(&table->notes, "unit", name);
    struct pmu_cost all = {noted_total(merge, "total_samples", name, rows.samples),
                           noted_total(merge, "total", name, rows.period), true};
    struct pmu_event_total total = {name, unit ? unit->text : "", rank, all,
                                    noted_total(merge, "exact_samples", name, 0)};
    PMU_TRY(pmu_event_totals_add(&merge->totals->events, total, event));
    merge->totals->has_cut_table |= all.samples > rows.samples;

    for (size_t row = 0; row < table->row_count; row++) {
        const struct pmu_cell *cells = pmu_table_row(table, row);
        if (cells[samples].kind != cells[periods].kind)
            return pmu_damaged("row %zu: '%s' has only one of its two counts", row + 1, name);
        if (cells[samples].kind == PMU_CELL_COUNT)
            pmu_cost_add(pmu_cost_at(&merge->totals->own, *event, merge->label_of_row.at[row]),
                         (struct pmu_cost){cells[samples].count, cells[periods].count, true});
    }
    pmu_merge_latencies(&merge->totals->histograms, table, merge->label_of_row.at, name, *event);
    return NULL;
}

static struct pmu_error *merge_events(struct merge *merge)
{
    // A caller's cost is no sum of the costs of its parts, which may call each other. Nor does
    // it say how much of it fell in the code that a filter kept.
    bool has_children =
        merge->keeps_places && !pmu_notes_find(&merge->table->notes, PMU_CODE_FILTERED_NOTE);
    size_t rank = 0;
    for (size_t column = 0; column < merge->table->columns.count; column++) {
        struct pmu_span event = pmu_event_of_samples_column(merge->table->columns.at[column].name);
        if (!event.at)
            continue;
        PMU_AUTO_FREE char *name = pmu_span_copy(event);
        uint32_t number = 0;
        size_t children;
        PMU_TRY(merge_event(merge, column, name, rank++, &number));
        if (pmu_find_event_column(merge->table, "children", event, &children))
            PMU_TRY(merge_children(merge, children, number));
        else
            has_children = false;
    }
    if (!rank && merge->table->row_count)
        return pmu_fail("the table has no column samples(EVENT); make it without --fields");
    merge->totals->tables_with_children += has_children;
    return NULL;
}

// What describes the recordings, and so holds for a sum of their tables.
static void merge_facts(struct merge *merge)
{
    static const char *const facts[] = {PMU_FACT_CPU, PMU_FACT_CPUID, PMU_FACT_SMT,
                                        PMU_FACT_SYSTEM_WIDE, PMU_FACT_SALVAGED};
    for (size_t i = 0; i < PMU_COUNT_OF(facts); i++) {
        const struct pmu_note *note = pmu_notes_find(&merge->table->notes, facts[i]);
        if (note && note->kind == PMU_NOTE_TEXT)
            pmu_notes_merge_text(&merge->totals->merged_notes, facts[i], note->text);
    }
}

// Totals such as "lost" add up. Those of events have been seen to, and rows_cut was of other rows.
static void merge_notes(struct merge *merge)
{
    static const char *const measures[] = {"total", "total_samples", "exact_samples", "exact_pct",
                                           NULL};
    pmu_each (note, &merge->table->notes) {
        if (note->kind == PMU_NOTE_TOTAL && !is_about_event(note->key, measures) &&
            strcmp(note->key, "rows_cut") != 0)
            pmu_notes_add(&merge->totals->merged_notes, note->key, note->total);
    }
    if (!pmu_notes_find(&merge->table->notes, PMU_RUNS_NOTE) &&
        !pmu_notes_find(&merge->table->notes, PMU_UNCOUNTED_NOTE))
        pmu_notes_add(&merge->totals->merged_notes, PMU_UNCOUNTED_NOTE, 1);
}

struct pmu_error *pmu_totals_merge(struct pmu_totals *totals, const struct pmu_run *run,
                                   const struct pmu_table *table)
{
    PMU_AUTO(merge_deinit)
    struct merge merge = {totals, table, .dropped_module = NO_COLUMN, .keeps_places = true};
    PMU_TRY(match_keys(&merge));
    PMU_TRY(match_interval(&merge));
    label_rows(&merge, run);
    PMU_TRY(merge_events(&merge));
    if (totals->labels.facets & PMU_BIT(PMU_FACET_DATA_LINE))
        pmu_merge_sharing(&totals->histograms, table, merge.label_of_row.at);
    merge_line_texts(&merge);
    merge_facts(&merge);
    merge_notes(&merge);
    totals->tables++;
    return NULL;
}

static int compare_notes(const void *a, const void *b)
{
    return strcmp(((const struct pmu_note *)a)->key, ((const struct pmu_note *)b)->key);
}

void pmu_totals_settle_notes(struct pmu_totals *totals)
{
    pmu_vec_sort(&totals->merged_notes, compare_notes);
    pmu_notes_merge(&totals->notes, &totals->merged_notes);
    pmu_notes_deinit(&totals->merged_notes);
    totals->merged_notes = (struct pmu_notes){0};
}
