// The wide layout: one of variants, metrics and keys runs across, and the others run down.
#include "formats/write/escape.h"
#include "formats/write/layout/metric_views.h"
#include "libtrace/reports/metrics/topdown.h"

enum {
    MOST_METRICS_ACROSS = 10 // unless --transpose asks for more
};

enum across {
    VARIANTS_ACROSS,
    METRICS_ACROSS,
    KEYS_ACROSS,
};

struct entry {
    const struct pmu_measure *measure;
    const struct pmu_value *value; // NULL where there is none
};

// A heading and the values under it. It becomes up to four columns: value, change and intervals.
struct heading {
    char *name, *label;
    char *change_label;            // NULL if it shows no change
    PMU_VEC(struct entry) entries; // by row
};

struct layout {
    const struct pmu_metric_report *report;
    const struct pmu_view_options *options;
    struct pmu_table *table;
    PMU_VEC(struct heading) headings;
    // The columns of figures, which join the table together at the end.
    PMU_VEC(struct pmu_column) columns;
    PMU_VEC(struct pmu_cell) cells; // by column and row
};

// Appends the text of a cell, or nothing.
typedef void cell_writer(struct pmu_buffer *text, struct entry entry, int digits);

static void add_heading(struct layout *layout, const char *name, const char *label,
                        char *change_label)
{
    pmu_vec_push(&layout->headings,
                 (struct heading){pmu_copy_string(name), pmu_copy_string(label), change_label});
}

static void set_entry(struct layout *layout, size_t heading, size_t row,
                      const struct pmu_report_line *line, size_t variant)
{
    const struct pmu_value *value = pmu_report_value(layout->report, line, variant);
    pmu_vec_extend_to(&layout->headings.at[heading].entries, row + 1);
    layout->headings.at[heading].entries.at[row] = (struct entry){
        pmu_report_measure(layout->report, line), pmu_value_has_runs(value) ? value : NULL};
}

static void add_metric_column(struct layout *layout)
{
    pmu_table_add_column(layout->table, (struct pmu_column){"metric", "Metric", PMU_COLUMN_KEY});
}

// The nodes of the top-down tree are indented.
static struct pmu_cell metric_cell(struct layout *layout, const struct pmu_measure *measure)
{
    PMU_AUTO_BUFFER text = {0};
    unsigned depth =
        pmu_topdown_depth(layout->report->options->definitions, measure->request.metric);
    for (unsigned i = 0; measure->request.group && i < depth; i++)
        pmu_put(&text, PMU_DIGIT_SPACE PMU_DIGIT_SPACE);
    pmu_put_measure_label(&text, measure, true);
    return pmu_table_span(layout->table, pmu_buffer_span(&text));
}

// The baseline comes first.
static size_t variant_at(const struct pmu_metric_report *report, size_t position)
{
    if (report->baseline == PMU_NO_BASELINE || position > report->baseline)
        return position;
    return position ? position - 1 : report->baseline;
}

static void lay_variants_across(struct layout *layout)
{
    const struct pmu_metric_report *report = layout->report;
    struct pmu_table *table = layout->table;
    for (size_t i = 0; i < report->variant_count; i++) {
        size_t variant = variant_at(report, i);
        PMU_AUTO_BUFFER name = {0};
        pmu_put_report_variant(&name, report, variant);
        if (!name.count)
            pmu_put(&name, pmu_report_by(report) ? "(none)" : "Value");
        const char *text = pmu_buffer_text(&name);
        bool has_change = report->baseline != PMU_NO_BASELINE && variant != report->baseline;
        add_heading(layout, text, text,
                    has_change ? pmu_format("%s / %s", text, report->options->baseline) : NULL);
    }
    pmu_report_add_key_columns(report, table);
    add_metric_column(layout);
    pmu_each (line, &report->lines) {
        if (!pmu_measure_is_shown(pmu_report_measure(report, line)))
            continue;
        *pmu_report_put_keys(report, line, table, pmu_table_add_row(table)) =
            metric_cell(layout, pmu_report_measure(report, line));
        for (size_t i = 0; i < report->variant_count; i++)
            set_entry(layout, i, table->row_count - 1, line, variant_at(report, i));
    }
}

static void lay_metrics_across(struct layout *layout)
{
    const struct pmu_metric_report *report = layout->report;
    struct pmu_table *table = layout->table;
    pmu_each (measure, &report->measures) {
        PMU_AUTO_BUFFER label = {0};
        pmu_put_measure_label(&label, measure, true);
        add_heading(layout, measure->name, pmu_buffer_text(&label),
                    report->baseline != PMU_NO_BASELINE ? pmu_copy_string("change") : NULL);
    }
    pmu_report_add_key_columns(report, table);
    if (pmu_report_by(report))
        pmu_table_add_column(table, report->readings->variants.columns.at[0]);
    pmu_each_block (block, report) {
        for (size_t variant = 0; variant < report->variant_count; variant++) {
            if (!pmu_value_has_runs(pmu_report_value(report, block.at, variant)))
                continue;
            struct pmu_cell *cells =
                pmu_report_put_keys(report, block.at, table, pmu_table_add_row(table));
            if (pmu_report_by(report))
                *cells = pmu_report_variant_cell(report, variant, table);
            pmu_each (line, &block)
                if (pmu_measure_is_shown(pmu_report_measure(report, line)))
                    set_entry(layout, line->measure, table->row_count - 1, line, variant);
        }
    }
}

static void lay_keys_across(struct layout *layout)
{
    const struct pmu_metric_report *report = layout->report;
    PMU_AUTO_FREE size_t *row_of = pmu_alloc(report->measures.count, sizeof(*row_of));
    add_metric_column(layout);
    for (size_t i = 0; i < report->measures.count; i++) {
        row_of[i] = layout->table->row_count;
        if (pmu_measure_is_shown(&report->measures.at[i]))
            *pmu_table_add_row(layout->table) = metric_cell(layout, &report->measures.at[i]);
    }
    pmu_each_block (block, report) {
        PMU_AUTO_BUFFER keys = {0};
        pmu_put_report_keys(&keys, report, block.at);
        const char *name = keys.count ? pmu_buffer_text(&keys) : "(all)";
        add_heading(layout, name, name, NULL);
        pmu_each (line, &block)
            if (pmu_measure_is_shown(pmu_report_measure(report, line)))
                set_entry(layout, layout->headings.count - 1, row_of[line->measure], line, 0);
    }
}

// ---- From headings to columns ----

static void put_value(struct pmu_buffer *text, struct entry entry, int digits)
{
    pmu_put_figure(text, entry.value->value,
                   pmu_decimals_of_value(entry.measure, entry.value, digits));
}

static void put_value_interval(struct pmu_buffer *text, struct entry entry, int digits)
{
    pmu_put_interval(text, entry.value->value, entry.value->interval,
                     pmu_decimals_of_value(entry.measure, entry.value, digits));
}

static void put_change(struct pmu_buffer *text, struct entry entry, int digits)
{
    pmu_put_figure(text, entry.value->change, pmu_decimals_of_change(entry.value, digits));
}

static void put_change_interval(struct pmu_buffer *text, struct entry entry, int digits)
{
    const struct pmu_value *value = entry.value;
    pmu_put_interval(text, value->change, value->change_interval,
                     pmu_decimals_of_change(value, digits));
    if (text->count && !pmu_change_is_beyond_noise(value))
        pmu_put(text, " n.s.");
    if (pmu_change_is_unbounded(value))
        pmu_put(text, "unbounded");
}

static size_t decimals_in(struct pmu_cell cell)
{
    const char *point = cell.kind == PMU_CELL_TEXT ? strchr(cell.text, '.') : NULL;
    return point ? strlen(point + 1) : 0;
}

// Pads the last column's figures on the right, so that their points are in line when they are set
// flush right.
static void align_points(struct layout *layout)
{
    struct pmu_cell *end = layout->cells.at + layout->cells.count;
    struct pmu_cell *first = end - layout->table->row_count;
    size_t most = 0;
    for (const struct pmu_cell *cell = first; cell < end; cell++)
        most = PMU_MAX(most, decimals_in(*cell));
    PMU_AUTO_BUFFER text = {0};
    for (struct pmu_cell *cell = first; cell < end && most; cell++) {
        if (!*cell->text)
            continue;
        text.count = 0;
        pmu_putf(&text, "%s%s", cell->text, decimals_in(*cell) ? "" : PMU_POINT_SPACE);
        for (size_t i = decimals_in(*cell); i < most; i++)
            pmu_put(&text, PMU_DIGIT_SPACE);
        *cell = pmu_table_span(layout->table, pmu_buffer_span(&text));
    }
}

// Adds no column, and returns false, if all its cells would be empty.
static bool add_column(struct layout *layout, const struct heading *heading, const char *prefix,
                       const char *label, cell_writer *write)
{
    struct pmu_table *table = layout->table;
    PMU_AUTO_BUFFER text = {0};
    bool has_text = false;
    for (size_t row = 0; row < table->row_count; row++) {
        text.count = 0;
        if (row < heading->entries.count && heading->entries.at[row].value)
            write(&text, heading->entries.at[row], layout->options->digits);
        pmu_vec_push(&layout->cells, pmu_table_span(table, pmu_buffer_span(&text)));
        has_text |= text.count > 0;
    }
    if (!has_text) {
        layout->cells.count -= table->row_count;
        return false;
    }
    PMU_AUTO_FREE char *name = pmu_format(*prefix ? "%s(%s)" : "%s%s", prefix, heading->name);
    pmu_vec_push(&layout->columns, (struct pmu_column){pmu_table_keep(table, pmu_span_of(name)),
                                                       pmu_table_keep(table, pmu_span_of(label)),
                                                       PMU_COLUMN_DERIVED});
    return true;
}

static void move_columns_to_table(struct layout *layout)
{
    struct pmu_table *table = layout->table;
    size_t first = pmu_table_add_columns(table, layout->columns.at, layout->columns.count);
    for (size_t i = 0; i < layout->cells.count; i++)
        pmu_table_row(table, i % table->row_count)[first + i / table->row_count] =
            layout->cells.at[i];
    pmu_vec_deinit(&layout->columns);
    pmu_vec_deinit(&layout->cells);
}

static void add_values(struct layout *layout, const struct heading *heading,
                       const char *interval_label)
{
    if (add_column(layout, heading, "", heading->label, put_value))
        align_points(layout);
    add_column(layout, heading, "interval", interval_label, put_value_interval);
}

static void add_changes(struct layout *layout, const struct heading *heading,
                        const char *interval_label)
{
    if (!heading->change_label)
        return;
    if (add_column(layout, heading, "change", heading->change_label, put_change))
        align_points(layout);
    add_column(layout, heading, "change_interval", interval_label, put_change_interval);
    pmu_each (entry, &heading->entries)
        if (entry->value && !isnan(entry->value->change_interval.lo) &&
            !pmu_change_is_beyond_noise(entry->value))
            pmu_notes_set(&layout->table->notes, "n.s.", "the change is within noise");
}

static enum across choose_across(const struct pmu_metric_report *report, bool is_transposed)
{
    size_t shown = 0;
    pmu_each (measure, &report->measures)
        shown += pmu_measure_is_shown(measure);
    if (pmu_report_by(report) || (!report->readings->rows.columns.count && !report->shows_cores))
        return is_transposed ? METRICS_ACROSS : VARIANTS_ACROSS;
    if (!report->readings->rows.columns.count)
        return is_transposed ? METRICS_ACROSS : KEYS_ACROSS;
    if (shown > MOST_METRICS_ACROSS)
        return is_transposed ? METRICS_ACROSS : VARIANTS_ACROSS;
    return is_transposed ? KEYS_ACROSS : METRICS_ACROSS;
}

void pmu_report_wide_table(const struct pmu_metric_report *report,
                           const struct pmu_view_options *options, struct pmu_table *table)
{
    static void (*const lay[])(struct layout *) = {[VARIANTS_ACROSS] = lay_variants_across,
                                                   [METRICS_ACROSS] = lay_metrics_across,
                                                   [KEYS_ACROSS] = lay_keys_across};
    struct layout layout = {report, options, table};
    enum across across = choose_across(report, options->is_transposed);
    lay[across](&layout);

    PMU_AUTO_FREE char *interval_label = pmu_format("%g%% CI", 100 * report->options->confidence);
    pmu_each (heading, &layout.headings) {
        add_values(&layout, heading, interval_label);
        if (across == METRICS_ACROSS)
            add_changes(&layout, heading, interval_label);
    }
    pmu_each (heading, &layout.headings) {
        if (across != METRICS_ACROSS)
            add_changes(&layout, heading, interval_label);
        free(heading->name);
        free(heading->label);
        free(heading->change_label);
        pmu_vec_deinit(&heading->entries);
    }
    pmu_vec_deinit(&layout.headings);
    move_columns_to_table(&layout);
}
