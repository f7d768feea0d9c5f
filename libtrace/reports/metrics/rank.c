// Orders and cuts the rows of a report, and leaves out the metrics that would crowd it.
#include "libtrace/reports/metrics/report.h"

#include "libtrace/model/event_name.h"

struct ranked_row {
    uint32_t row;
    double rank;         // the least comes first, and NaN last
    size_t first, count; // lines
    bool is_large;
};

static int compare_rows(const void *left, const void *right)
{
    const struct ranked_row *a = left, *b = right;
    if (isnan(a->rank) != isnan(b->rank))
        return isnan(a->rank) ? 1 : -1;
    int order = PMU_COMPARE(a->rank, b->rank);
    return order ? order : PMU_COMPARE(a->row, b->row);
}

static void mark_large_rows(const struct pmu_readings *readings, double percent_limit,
                            struct ranked_row *rows)
{
    PMU_AUTO_FREE double *totals = pmu_alloc(readings->series.count, sizeof(*totals));
    PMU_AUTO_FREE double *in_row = pmu_alloc(readings->series.count, sizeof(*in_row));
    pmu_each (amount, &readings->amounts)
        totals[amount->series] += amount->value;
    uint32_t row = 0;
    pmu_each (amount, &readings->amounts) {
        if (amount->row != row)
            memset(in_row, 0, readings->series.count * sizeof(*in_row));
        row = amount->row;
        in_row[amount->series] += amount->value;
        rows[row].is_large |=
            !readings->series.at[amount->series].is_incidental &&
            100 * in_row[amount->series] / totals[amount->series] >= percent_limit;
    }
}

// Whether the rows of each set of tags are in order of time.
static bool are_in_order_of_time(const struct pmu_readings *readings)
{
    PMU_AUTO_VEC(double) latest = {0}; // by tags
    for (uint32_t row = 0; row < readings->rows.row_count; row++) {
        double time = pmu_readings_time(readings, row, 0);
        size_t tags = readings->tags_of_row.at[row];
        pmu_vec_extend_to(&latest, tags + 1);
        if (time < latest.at[tags])
            return false;
        latest.at[tags] = time;
    }
    return true;
}

// By series: whether it is the first sampled event, on any core type. To be freed.
static bool *find_first_event(const struct pmu_series_table *series)
{
    bool *is_first = pmu_alloc(series->count, sizeof(*is_first));
    PMU_AUTO_BUFFER first = {0};
    is_first[0] = true;
    pmu_put_without_core_type(&first, pmu_span_of(series->at[0].name));
    for (size_t i = 1; i < series->count; i++) {
        PMU_AUTO_BUFFER other = {0};
        is_first[i] = pmu_put_without_core_type(&other, pmu_span_of(series->at[i].name)) &&
                      pmu_span_equal(pmu_buffer_span(&first), pmu_buffer_span(&other));
    }
    return is_first;
}

// Rows come in the order of the first run that has them, and runs of samples differ in their rows.
// So those of several runs are put in order of time, or else of their first sampled event. So are
// those of -s, which may be sums of a profile's rows.
static void rank_sampled_rows(const struct pmu_readings *readings, struct ranked_row *rows)
{
    size_t column;
    if ((readings->runs.count < 2 && !readings->has_given_keys) || !readings->series.count ||
        readings->series.at[0].kind != PMU_SERIES_SAMPLED)
        return;
    if (pmu_table_find_column(&readings->rows, "time", &column)) {
        if (!are_in_order_of_time(readings))
            for (uint32_t row = 0; row < readings->rows.row_count; row++)
                rows[row].rank = pmu_readings_time(readings, row, 0);
    } else if (readings->splits_runs) {
        PMU_AUTO_FREE bool *is_first = find_first_event(&readings->series);
        pmu_each (amount, &readings->amounts) {
            double *rank = &rows[amount->row].rank;
            if (is_first[amount->series])
                *rank = (isnan(*rank) ? 0 : *rank) - amount->value;
        }
    }
}

void pmu_report_rank(struct pmu_metric_report *report, const struct pmu_ranking *ranking)
{
    size_t row_count = report->readings->rows.row_count;
    size_t variant = report->baseline == PMU_NO_BASELINE ? 0 : report->baseline;
    if (ranking->is_by_change)
        variant = variant == 0 && report->variant_count > 1 ? 1 : 0;
    PMU_AUTO_FREE struct ranked_row *rows = pmu_alloc(row_count, sizeof(*rows));
    for (uint32_t row = 0; row < row_count; row++)
        rows[row] = (struct ranked_row){row, NAN, .is_large = ranking->percent_limit == 0};
    size_t end = 0; // of the lines that are not the geometric mean
    for (; end < report->lines.count && report->lines.at[end].row != PMU_GEOMEAN_ROW; end++) {
        const struct pmu_report_line *line = &report->lines.at[end];
        struct ranked_row *row = &rows[line->row];
        row->first = row->count++ ? row->first : end;
        const struct pmu_value *ranked = pmu_report_value(report, line, variant);
        double value = ranking->is_by_change ? ranked->change : ranked->value;
        if (ranking->is_by_measure && line->measure == ranking->measure && isnan(row->rank))
            row->rank = ranking->is_ascending ? value : -value;
    }
    if (!ranking->is_by_measure)
        rank_sampled_rows(report->readings, rows);
    if (ranking->percent_limit > 0)
        mark_large_rows(report->readings, ranking->percent_limit, rows);
    qsort(rows, row_count, sizeof(*rows), compare_rows);

    __typeof__(report->lines) lines = {0};
    size_t kept = 0;
    for (const struct ranked_row *row = rows; row < rows + row_count; row++) {
        if (!row->is_large || (ranking->top && kept == ranking->top))
            continue;
        kept++;
        for (size_t i = 0; i < row->count; i++)
            pmu_vec_push(&lines, report->lines.at[row->first + i]);
    }
    for (size_t i = end; i < report->lines.count; i++)
        pmu_vec_push(&lines, report->lines.at[i]);
    pmu_vec_reserve(&lines, 0);
    pmu_vec_deinit(&report->lines);
    report->lines = lines;
    if (kept < row_count)
        pmu_notes_add(&report->notes, "rows_cut", row_count - kept);
}

// perf stat and pmu-rec count these unasked, so with all of them there, nobody chose the events.
#define DEFAULT_EVENTS "task-clock context-switches cpu-migrations page-faults"

static bool is_among(const struct pmu_measure *measure, const char *names)
{
    return pmu_is_among(pmu_span(measure->name, strcspn(measure->name, ":")), names);
}

static bool is_suite_with_default_events(const struct pmu_metric_report *report)
{
    const struct pmu_table *rows = &report->readings->rows;
    pmu_each (column, &rows->columns)
        if (pmu_is_builtin_key(column->name))
            return false;
    pmu_each_word (word, pmu_span_of(PMU_ELAPSED_EVENT " " DEFAULT_EVENTS)) {
        PMU_AUTO_FREE char *name = pmu_span_copy(word);
        size_t measure;
        if (!pmu_report_find_measure(report, name, &measure) ||
            !report->measures.at[measure].has_value)
            return false;
    }
    return rows->row_count > 1 && !report->options->names.count;
}

void pmu_report_leave_out_routine(struct pmu_metric_report *report)
{
    if (!is_suite_with_default_events(report))
        return;
    PMU_AUTO_BUFFER names = {0};
    pmu_each (measure, &report->measures) {
        measure->is_left_out =
            !measure->is_watched &&
            is_among(measure, DEFAULT_EVENTS " user_time system_time max_rss cpus_utilized "
                                             "clks cpi branch_miss_pti");
        if (measure->is_left_out)
            pmu_putf(&names, "%s%s", names.count ? ", " : "", measure->name);
    }
    size_t kept = 0;
    pmu_each (line, &report->lines)
        if (!pmu_report_measure(report, line)->is_left_out)
            report->lines.at[kept++] = *line;
    report->lines.count = kept;
    if (names.count)
        pmu_notes_set(&report->notes, "more_metrics", "%s (-M or -v shows them)",
                      pmu_buffer_text(&names));
}
