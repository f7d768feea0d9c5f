#include "tools/ratio/show.h"

#include "formats/write/chart/charts.h"
#include "formats/write/chart/render.h"

// --sort-by METRIC, --top and --percent-limit go by whole rows of keys, so they are taken from the
// job. Sorting by any other column is left to it, and then so is --top.
void pmu_ratio_rank_rows(struct pmu_job *job, struct pmu_metric_report *report)
{
    struct pmu_arrangement *arrangement = &job->arrangement;
    struct pmu_ranking ranking = {.percent_limit = arrangement->percent_limit};
    arrangement->percent_limit = 0;
    if (arrangement->sort_by.count == 1) {
        int direction;
        PMU_AUTO_FREE char *metric = pmu_sort_column(arrangement->sort_by.at[0], &direction);
        ranking.is_ascending = direction > 0;
        ranking.is_by_measure = pmu_report_find_measure(report, metric, &ranking.measure);
        // People get whole rows of keys, in the order of the first metric's change.
        bool is_long = pmu_job_format_is(job, "pmu") ||
                       (pmu_is_table_format(job->format) && !pmu_format_is_for_people(job->format));
        if (!ranking.is_by_measure && strcmp(metric, "change") == 0 && !is_long &&
            report->readings->rows.columns.count) {
            ranking.is_by_measure = ranking.is_by_change = true;
            ranking.measure = 0;
        }
    }
    if (ranking.is_by_measure)
        pmu_list_deinit(&arrangement->sort_by);
    if (!arrangement->sort_by.count && report->readings->rows.columns.count) {
        ranking.top = arrangement->top;
        arrangement->top = 0;
    }
    if (ranking.is_by_measure)
        report->measures.at[ranking.measure].is_watched = true;
    pmu_report_rank(report, &ranking);
}

// -F keeps the metrics that it names, and all of them if it asks for a column of metrics.
static void leave_out_routine(const struct pmu_job *job, struct pmu_metric_report *report)
{
    const struct pmu_list *fields = &job->arrangement.fields;
    size_t measure;
    pmu_each (field, fields)
        if (pmu_report_find_measure(report, *field, &measure))
            report->measures.at[measure].is_watched = true;
    if (!job->render.is_verbose && !pmu_list_has(fields, "metric"))
        pmu_report_leave_out_routine(report);
}

// The wide layout's figures are text, so it sorts by its keys and by two hidden columns of numbers.
static bool can_arrange(const struct pmu_table *table, const struct pmu_arrangement *arrangement)
{
    size_t column;
    pmu_each (field, &arrangement->fields)
        if (!pmu_table_find_column(table, *field, &column) ||
            table->columns.at[column].flags & PMU_COLUMN_HIDDEN)
            return false;
    pmu_each (word, &arrangement->sort_by) {
        PMU_AUTO_FREE char *name = pmu_sort_column(*word, &(int){0});
        if (!pmu_table_find_column(table, name, &column) ||
            table->columns.at[column].style == PMU_STYLE_FIGURE)
            return false;
    }
    return true;
}

// People get the unit after the values, also where -F does not name it.
static void add_unit_field(struct pmu_list *fields, const struct pmu_metric_report *report)
{
    bool has_units = false;
    pmu_each (measure, &report->measures)
        has_units |= pmu_measure_is_shown(measure) && measure->unit && *measure->unit;
    size_t after = fields->count;
    while (after && !pmu_span_is_one_of(pmu_span_of(fields->at[after - 1]), "value lo hi"))
        after--;
    if (!has_units || !after || pmu_list_has(fields, "unit"))
        return;
    pmu_vec_push(fields, NULL);
    memmove(fields->at + after + 1, fields->at + after,
            (fields->count - after - 1) * sizeof(*fields->at));
    fields->at[after] = pmu_copy_string("unit");
}

// A column that the wide layout lacks takes the long one.
static struct pmu_error *write_table(struct pmu_job *job, const struct pmu_metric_report *report,
                                     const struct pmu_view_options *view)
{
    PMU_AUTO_TABLE table = {0};
    job->render.is_narrow = view->shows_only_changes;
    if (pmu_format_is_for_people(job->format)) {
        pmu_report_wide_table(report, view, &table);
        if (can_arrange(&table, &job->arrangement))
            return pmu_job_write_table(job, &table);
        add_unit_field(&job->arrangement.fields, report);
    }
    PMU_AUTO_TABLE long_table = {0};
    PMU_TRY(pmu_report_long_table(report, &long_table));
    return pmu_job_write_table(job, &long_table);
}

bool pmu_ratio_draws_suite(const struct pmu_job *job, const struct pmu_metric_options *options,
                           const struct pmu_readings *readings)
{
    pmu_each (column, &readings->rows.columns)
        if (pmu_is_builtin_key(column->name))
            return false;
    return pmu_is_chart_format(job->format) && options->baseline && !options->keeps_terms &&
           readings->rows.row_count > 1;
}

static struct pmu_error *write_chart(struct pmu_job *job, const struct pmu_metric_report *report,
                                     int digits)
{
    PMU_AUTO_CHART chart = {0};
    PMU_TRY(pmu_chart_metrics(&chart, report, digits));
    return pmu_render_chart(&pmu_job_output(job)->pending, job->format, &chart, &job->render,
                            &job->notes);
}

struct pmu_error *pmu_ratio_show(struct pmu_job *job, struct pmu_metric_report *report,
                                 struct pmu_view_options view)
{
    view.render = job->render;
    view.shows_warnings =
        pmu_job_format_is(job, "md") || (pmu_job_format_is(job, "text") && job->render.width);
    const struct pmu_arrangement *arrangement = &job->arrangement;
    bool is_chart = pmu_is_chart_format(job->format), explains = report->options->keeps_terms;
    if ((is_chart || pmu_format_is_for_people(job->format)) && !explains)
        leave_out_routine(job, report);
    bool is_arranged = arrangement->fields.count || arrangement->sort_by.count || arrangement->top;
    bool is_prose = pmu_job_format_is(job, "text") && !is_arranged && !view.is_transposed;
    bool is_tree = is_prose && pmu_suits_tree(report);
    bool is_flops = is_prose && pmu_suits_flops_report(report);
    if (!is_tree && !is_flops && !is_chart && !explains)
        return write_table(job, report, &view);

    struct pmu_buffer *out = &pmu_job_output(job)->pending;
    pmu_notes_merge(&job->notes, &report->notes);
    pmu_note_caveats(report, view.shows_warnings, &job->notes);
    if (explains)
        pmu_put_explanation(out, report);
    else if (is_tree)
        pmu_put_tree(out, report, &view, &job->notes);
    else if (is_flops)
        pmu_put_flops_report(out, report, &view, &job->notes);
    else if (is_arranged)
        return pmu_misuse("a chart has no columns; --sort-by takes a metric, and --top needs keys");
    else
        return write_chart(job, report, view.digits);
    return NULL;
}
