// The wide layout: one of variants, metrics and keys runs across, and the others run down.
#include "formats/write/layout/metric_views.h"
#include "libtrace/aggregate/cells.h"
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
    size_t measure;
    const struct pmu_value *value; // NULL where there is none
};

// A heading and the values under it. It becomes a column of values, and perhaps one of changes.
struct heading {
    struct pmu_column values, changes; // without a name where there is no such column
    PMU_VEC(struct entry) entries;     // by row
};

struct layout {
    const struct pmu_metric_report *report;
    const struct pmu_view_options *options;
    struct pmu_table *table;
    struct pmu_figure_style style;
    size_t shown_measures, last_shown;
    PMU_VEC(struct heading) headings;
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
    struct heading heading = {{name, name, PMU_COLUMN_DERIVED, .style = PMU_STYLE_FIGURE}};
    if (has_change) {
        heading.changes = heading.values;
        pmu_putf(&layout->text, "change(%s)", name);
        heading.changes.name = take_text(layout);
    }
    pmu_vec_push(&layout->headings, heading);
    return &layout->headings.at[layout->headings.count - 1];
}

static void set_entry(struct layout *layout, size_t heading, size_t row,
                      const struct pmu_report_line *line, size_t variant)
{
    const struct pmu_value *value = pmu_report_value(layout->report, line, variant);
    pmu_vec_extend_to(&layout->headings.at[heading].entries, row + 1);
    layout->headings.at[heading].entries.at[row] =
        (struct entry){line->measure, pmu_value_has_runs(value) ? value : NULL};
}

// Returns the cell after the keys.
static struct pmu_cell *add_row(struct layout *layout, const struct pmu_report_line *line)
{
    struct pmu_table *table = layout->table;
    struct pmu_cell *cells = pmu_table_add_row(table);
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
    pmu_each (line, &report->lines) {
        if (!pmu_measure_is_shown(pmu_report_measure(report, line)))
            continue;
        struct pmu_cell *cell = add_row(layout, line);
        if (has_metric_column)
            *cell = metric_cell(layout, line->measure);
        for (size_t i = 0; i < report->variant_count; i++)
            set_entry(layout, i, table->row_count - 1, line, variant_at(report, i));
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
    pmu_each_block (block, report) {
        for (size_t i = layout->options->shows_only_changes; i < report->variant_count; i++) {
            size_t variant = variant_at(report, i);
            if (!pmu_value_has_runs(pmu_report_value(report, block.at, variant)))
                continue;
            struct pmu_cell *cell = add_row(layout, block.at);
            if (pmu_report_by(report))
                *cell = pmu_report_variant_cell(report, variant, table);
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
            *pmu_table_add_row(layout->table) = metric_cell(layout, i);
    }
    pmu_each (key, &report->readings->rows.columns)
        pmu_putf(&layout->text, "%s%s", layout->text.count ? ", " : "", key->name);
    const char *group = layout->text.count ? take_text(layout) : NULL;
    pmu_each_block (block, report) {
        pmu_put_report_keys(&layout->text, report, block.at);
        pmu_put(&layout->text, layout->text.count ? "" : "(all)");
        add_heading(layout, take_text(layout), false)->values.group =
            block.at->row == PMU_GEOMEAN_ROW ? NULL : group;
        pmu_each (line, &block)
            if (pmu_measure_is_shown(pmu_report_measure(report, line)))
                set_entry(layout, layout->headings.count - 1, row_of[line->measure], line, 0);
    }
}

// ---- From headings to columns ----

// Fills a column, and where they are still missing, the cells of the one that rows are sorted by.
static void fill_column(struct layout *layout, const struct heading *heading, bool is_change,
                        size_t column, size_t sort_column)
{
    struct pmu_table *table = layout->table;
    for (size_t row = 0; row < table->row_count; row++) {
        struct pmu_cell *cells = pmu_table_row(table, row);
        struct entry entry =
            row < heading->entries.count ? heading->entries.at[row] : (struct entry){0};
        if (entry.value && is_change)
            pmu_put_change(&layout->text, &layout->style, entry.value);
        else if (entry.value)
            pmu_put_metric_value(&layout->text, &layout->style, entry.measure, entry.value);
        if (pmu_span_ends(pmu_buffer_span(&layout->text), PMU_NOISE_MARK))
            table->legend = PMU_NOISE_LEGEND;
        cells[column] = pmu_table_text(table, take_text(layout));
        if (entry.value && cells[sort_column].kind == PMU_CELL_MISSING)
            cells[sort_column] =
                pmu_cell_real(is_change ? entry.value->change : entry.value->value);
    }
}

static bool has_column(const struct heading *heading, bool is_change)
{
    pmu_each (entry, &heading->entries)
        if (entry->value)
            return !is_change || heading->changes.name;
    return false;
}

// The figures are text, so two hidden columns have the first value and change of each row as
// numbers, to sort by.
static void add_figures(struct layout *layout)
{
    static const struct pmu_column for_sorting[] = {
        {"value", "", PMU_COLUMN_DERIVED, PMU_COLUMN_HIDDEN},
        {"change", "", PMU_COLUMN_DERIVED, PMU_COLUMN_HIDDEN},
    };
    PMU_AUTO_VEC(struct pmu_column) columns = {0};
    for (size_t is_change = layout->options->shows_only_changes; is_change < 2; is_change++)
        pmu_each (heading, &layout->headings)
            if (has_column(heading, is_change))
                pmu_vec_push(&columns, is_change ? heading->changes : heading->values);
    size_t column = pmu_table_add_columns(layout->table, columns.at, columns.count);
    size_t sorting = pmu_table_add_columns(layout->table, for_sorting, PMU_COUNT_OF(for_sorting));
    for (size_t is_change = layout->options->shows_only_changes; is_change < 2; is_change++)
        pmu_each (heading, &layout->headings)
            if (has_column(heading, is_change))
                fill_column(layout, heading, is_change, column++, sorting + is_change);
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

static enum across choose_across(const struct pmu_metric_report *report, size_t shown,
                                 bool is_transposed)
{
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
    struct layout layout = {report, options, table, pmu_figure_style_of(report, options->digits)};
    for (size_t i = 0; i < report->measures.count; i++) {
        if (pmu_measure_is_shown(&report->measures.at[i])) {
            layout.shown_measures++;
            layout.last_shown = i;
        }
    }
    pmu_vec_reserve(&layout.headings, report->measures.count);
    table->kind = "ratio-wide";
    lay[choose_across(report, layout.shown_measures, options->is_transposed)](&layout);
    add_figures(&layout);
    describe(&layout);
    pmu_each (heading, &layout.headings)
        pmu_vec_deinit(&heading->entries);
    pmu_vec_deinit(&layout.headings);
    pmu_buffer_deinit(&layout.text);
    pmu_figure_style_deinit(&layout.style);
}
