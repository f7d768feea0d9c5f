// The wide layout: one of variants, metrics and keys runs across, and the others run down.
#include "formats/write/layout/metric_views.h"
#include "libtrace/aggregate/cells.h"
#include "libtrace/reports/metrics/topdown.h"

enum {
    MOST_METRICS_ACROSS = 10 // unless --transpose asks for more
};

// A heading becomes a column of values, and perhaps one of changes.
struct heading {
    struct pmu_column values, changes; // the second has no name if there is no such column
    size_t columns[2];                 // where the two are in the table, plus one
};

struct layout {
    const struct pmu_metric_report *report;
    const struct pmu_view_options *options;
    struct pmu_table *table;
    struct pmu_figure_style style;
    size_t shown_measures, last_shown;
    PMU_VEC(struct heading) headings;
    size_t first_figure, first_for_sorting; // columns
    struct pmu_buffer text;
};

// Empties `text` into the table.
static const char *take_text(struct layout *layout)
{
    const char *text = pmu_table_keep(layout->table, pmu_buffer_span(&layout->text));
    layout->text.count = 0;
    return text;
}

static struct heading *add_heading(struct layout *layout, const char *name, bool has_change)
{
    struct heading heading = {
        {name, name, PMU_COLUMN_DERIVED, PMU_COLUMN_HIDDEN, .style = PMU_STYLE_FIGURE}};
    if (has_change) {
        heading.changes = heading.values;
        pmu_putf(&layout->text, "change(%s)", name);
        heading.changes.name = take_text(layout);
    }
    pmu_vec_push(&layout->headings, heading);
    return &layout->headings.at[layout->headings.count - 1];
}

// Comes after the keys and the headings, and before the rows. The figures are text, so two hidden
// columns have the first value and change of each row as numbers, to sort by.
static void add_figure_columns(struct layout *layout)
{
    struct pmu_table *table = layout->table;
    layout->first_figure = table->columns.count;
    for (size_t is_change = layout->options->shows_only_changes; is_change < 2; is_change++) {
        pmu_each (heading, &layout->headings) {
            struct pmu_column column = is_change ? heading->changes : heading->values;
            if (column.name)
                heading->columns[is_change] = 1 + pmu_table_add_column(table, column);
        }
    }
    static const struct pmu_column for_sorting[] = {
        {"value", "", PMU_COLUMN_DERIVED, PMU_COLUMN_HIDDEN},
        {"change", "", PMU_COLUMN_DERIVED, PMU_COLUMN_HIDDEN},
    };
    layout->first_for_sorting =
        pmu_table_add_columns(table, for_sorting, PMU_COUNT_OF(for_sorting));
}

// A column is hidden until it gets a figure.
static void put_figures(struct layout *layout, size_t heading, size_t row,
                        const struct pmu_report_line *line, size_t variant)
{
    const struct pmu_value *value = pmu_report_value(layout->report, line, variant);
    struct pmu_table *table = layout->table;
    if (!pmu_value_has_runs(value) ||
        !pmu_measure_is_shown(pmu_report_measure(layout->report, line)))
        return;
    struct pmu_cell *cells = pmu_table_row(table, row);
    for (size_t is_change = 0; is_change < 2; is_change++) {
        size_t column = layout->headings.at[heading].columns[is_change];
        if (!column--)
            continue;
        if (is_change)
            pmu_put_change(&layout->text, &layout->style, value);
        else
            pmu_put_metric_value(&layout->text, &layout->style, line->measure, value);
        if (pmu_span_ends(pmu_buffer_span(&layout->text), PMU_NOISE_MARK))
            table->legend = PMU_NOISE_LEGEND;
        cells[column] = pmu_take_text_cell(table, &layout->text);
        table->columns.at[column].flags = 0;
        struct pmu_cell *for_sorting = &cells[layout->first_for_sorting + is_change];
        if (for_sorting->kind == PMU_CELL_MISSING)
            *for_sorting = pmu_cell_real(is_change ? value->change : value->value);
    }
}

// Its figures are blank.
static struct pmu_cell *add_blank_row(struct layout *layout)
{
    struct pmu_cell *cells = pmu_table_add_row(layout->table);
    struct pmu_cell blank = pmu_table_text(layout->table, "");
    for (size_t i = layout->first_figure; i < layout->first_for_sorting; i++)
        cells[i] = blank;
    return cells;
}

// Returns the cell after the keys.
static struct pmu_cell *add_row(struct layout *layout, const struct pmu_report_line *line)
{
    struct pmu_table *table = layout->table;
    struct pmu_cell *cells = add_blank_row(layout);
    struct pmu_cell *next = pmu_report_put_keys(layout->report, line, table, cells);
    table->summary_rows += line->row == PMU_GEOMEAN_ROW;
    for (; line->row == PMU_GEOMEAN_ROW && cells < next; cells++)
        if (cells->kind == PMU_CELL_MISSING)
            *cells = pmu_table_text(table, "");
    return next;
}

static void put_unit(struct layout *layout, size_t measure)
{
    const char *unit = layout->style.measures.at[measure].scale.unit;
    if (*unit && !layout->options->shows_only_changes)
        pmu_putf(&layout->text, " (%s)", unit);
}

static void put_measure(struct layout *layout, size_t measure)
{
    pmu_put_measure_label(&layout->text, &layout->report->measures.at[measure], false);
    put_unit(layout, measure);
}

// "relative to base", or with the tag where its value alone would not tell: "relative to level 1".
static void put_relation(struct layout *layout)
{
    const struct pmu_metric_report *report = layout->report;
    pmu_put(&layout->text, report->options->shows_speedup ? "speedup over " : "relative to ");
    if (pmu_is_digit(*report->options->baseline))
        pmu_putf(&layout->text, "%s ", pmu_report_by(report));
    pmu_put(&layout->text, report->options->baseline);
}

static void add_metric_column(struct layout *layout)
{
    pmu_table_add_column(layout->table, (struct pmu_column){"metric", "metric", PMU_COLUMN_KEY});
}

// The nodes of the top-down tree are indented.
static struct pmu_cell metric_cell(struct layout *layout, size_t number)
{
    const struct pmu_measure *measure = &layout->report->measures.at[number];
    unsigned depth =
        pmu_topdown_depth(layout->report->options->definitions, measure->request.metric);
    pmu_put_repeated(&layout->text, ' ', measure->request.group ? 2 * depth : 0);
    put_measure(layout, number);
    return pmu_take_text_cell(layout->table, &layout->text);
}

// The baseline comes first.
static size_t variant_at(const struct pmu_metric_report *report, size_t position)
{
    if (report->baseline == PMU_NO_BASELINE || position > report->baseline)
        return position;
    return position ? position - 1 : report->baseline;
}

// A baseline and one other read well as "base (ms)", "tuned (ms)" and "tuned / base". Any other
// variants stand under headings that span them.
static void add_variant_heading(struct layout *layout, size_t variant, bool has_metric_column)
{
    const struct pmu_metric_report *report = layout->report;
    const char *by = pmu_report_by(report);
    bool has_baseline = report->baseline != PMU_NO_BASELINE;
    pmu_put_report_variant(&layout->text, report, variant);
    if (!layout->text.count)
        pmu_put(&layout->text, by ? "(none)" : "value");
    struct heading *heading =
        add_heading(layout, take_text(layout), has_baseline && variant != report->baseline);
    if (has_baseline && report->variant_count == 2 && !pmu_is_digit(*report->options->baseline)) {
        pmu_put(&layout->text, heading->values.name);
        if (!has_metric_column)
            put_unit(layout, layout->last_shown);
        heading->values.label = take_text(layout);
        pmu_put_change_label(&layout->text, report, variant);
        heading->changes.label = take_text(layout);
    } else if (by) {
        if (!has_metric_column)
            put_measure(layout, layout->last_shown);
        pmu_putf(&layout->text, "%s%s", has_metric_column ? "" : " by ", by);
        heading->values.group = take_text(layout);
        if (has_baseline)
            put_relation(layout);
        heading->changes.group = take_text(layout);
    }
}

static void lay_variants_across(struct layout *layout)
{
    const struct pmu_metric_report *report = layout->report;
    struct pmu_table *table = layout->table;
    pmu_report_add_key_columns(report, table);
    bool has_metric_column = layout->shown_measures != 1 || !table->columns.count;
    if (has_metric_column)
        add_metric_column(layout);
    for (size_t i = 0; i < report->variant_count; i++)
        add_variant_heading(layout, variant_at(report, i), has_metric_column);
    add_figure_columns(layout);
    pmu_each (line, &report->lines) {
        if (!pmu_measure_is_shown(pmu_report_measure(report, line)))
            continue;
        struct pmu_cell *cell = add_row(layout, line);
        if (has_metric_column)
            *cell = metric_cell(layout, line->measure);
        for (size_t i = 0; i < report->variant_count; i++)
            put_figures(layout, i, table->row_count - 1, line, variant_at(report, i));
    }
}

static void add_metric_heading(struct layout *layout, size_t measure)
{
    const struct pmu_metric_report *report = layout->report;
    bool has_baseline = report->baseline != PMU_NO_BASELINE;
    struct heading *heading = add_heading(layout, report->measures.at[measure].name, has_baseline);
    put_measure(layout, measure);
    heading->values.label = heading->changes.label = take_text(layout);
    if (!has_baseline)
        return;
    put_relation(layout);
    heading->changes.group = take_text(layout);
    pmu_put_measure_label(&layout->text, &report->measures.at[measure], false);
    heading->changes.label = take_text(layout);
}

static void lay_metrics_across(struct layout *layout)
{
    const struct pmu_metric_report *report = layout->report;
    struct pmu_table *table = layout->table;
    for (size_t i = 0; i < report->measures.count; i++)
        add_metric_heading(layout, i);
    pmu_report_add_key_columns(report, table);
    if (pmu_report_by(report))
        pmu_table_add_column(table, report->readings->variants.columns.at[0]);
    add_figure_columns(layout);
    pmu_each_block (block, report) {
        for (size_t i = layout->options->shows_only_changes; i < report->variant_count; i++) {
            size_t variant = variant_at(report, i);
            if (!pmu_value_has_runs(pmu_report_value(report, block.at, variant)))
                continue;
            struct pmu_cell *cell = add_row(layout, block.at);
            if (pmu_report_by(report))
                *cell = pmu_report_variant_cell(report, variant, table);
            pmu_each (line, &block)
                put_figures(layout, line->measure, table->row_count - 1, line, variant);
        }
    }
}

static void lay_keys_across(struct layout *layout)
{
    const struct pmu_metric_report *report = layout->report;
    add_metric_column(layout);
    pmu_each (key, &report->readings->rows.columns)
        pmu_putf(&layout->text, "%s%s", layout->text.count ? ", " : "", key->name);
    const char *group = layout->text.count ? take_text(layout) : NULL;
    pmu_each_block (block, report) {
        pmu_put_report_keys(&layout->text, report, block.at);
        pmu_put(&layout->text, layout->text.count ? "" : "(all)");
        add_heading(layout, take_text(layout), false)->values.group =
            block.at->row == PMU_GEOMEAN_ROW ? NULL : group;
    }
    add_figure_columns(layout);
    PMU_AUTO_FREE size_t *row_of = pmu_alloc(report->measures.count, sizeof(*row_of));
    for (size_t i = 0; i < report->measures.count; i++) {
        row_of[i] = layout->table->row_count;
        if (pmu_measure_is_shown(&report->measures.at[i]))
            *add_blank_row(layout) = metric_cell(layout, i);
    }
    size_t heading = 0;
    pmu_each_block (block, report) {
        pmu_each (line, &block)
            put_figures(layout, heading, row_of[line->measure], line, 0);
        heading++;
    }
}

// The notes that the title and the headings say are left out.
static void describe(struct layout *layout)
{
    const struct pmu_metric_report *report = layout->report;
    bool only_changes = layout->options->shows_only_changes;
    if (layout->shown_measures == 1)
        pmu_put_measure_label(&layout->text, &report->measures.at[layout->last_shown], false);
    else
        pmu_put(&layout->text, "Metrics");
    pmu_put_method(&layout->text, &layout->style, only_changes);
    pmu_table_add_phrase(layout->table, take_text(layout), false);

    bool has_formulas = false; // which may depend on the CPU's model
    pmu_each (measure, &report->measures)
        has_formulas |= measure->request.metric && !measure->is_left_out &&
                        strcmp(measure->name, "elapsed") != 0;
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes notes = {0};
    pmu_notes_merge(&notes, &report->notes);
    pmu_note_caveats(report, layout->options->shows_warnings, &notes);
    pmu_each (note, &notes)
        if (!pmu_is_note_of_method(note) && (has_formulas || strcmp(note->key, "model") != 0))
            pmu_notes_merge(&layout->table->notes, &(struct pmu_notes){.at = note, .count = 1});
}

static void lay_out(struct layout *layout)
{
    const struct pmu_metric_report *report = layout->report;
    bool is_transposed = layout->options->is_transposed,
         has_keys = report->readings->rows.columns.count;
    if (pmu_report_by(report) ||
        (has_keys ? layout->shown_measures > MOST_METRICS_ACROSS : !report->shows_cores))
        (is_transposed ? lay_metrics_across : lay_variants_across)(layout);
    else
        (is_transposed == has_keys ? lay_keys_across : lay_metrics_across)(layout);
}

void pmu_report_wide_table(const struct pmu_metric_report *report,
                           const struct pmu_view_options *options, struct pmu_table *table)
{
    struct layout layout = {report, options, table, pmu_figure_style_of(report, options->digits)};
    for (size_t i = 0; i < report->measures.count; i++) {
        if (pmu_measure_is_shown(&report->measures.at[i])) {
            layout.shown_measures++;
            layout.last_shown = i;
        }
    }
    pmu_vec_reserve(&layout.headings, report->measures.count);
    table->kind = "ratio-wide";
    lay_out(&layout);
    describe(&layout);
    pmu_vec_deinit(&layout.headings);
    pmu_buffer_deinit(&layout.text);
    pmu_figure_style_deinit(&layout.style);
}
