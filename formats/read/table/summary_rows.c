// The rows of a user's table that sum up others, and are no observations.
#include <inttypes.h>

#include "formats/read/known_names.h"
#include "formats/read/table/raw_table.h"

enum {
    // 100 + 200 = 300 may well be chance. Each row that is added is a point of evidence against
    // that, and so is each significant digit of the sum.
    LEAST_EVIDENCE = 5
};

// Among the numbers of runs or CPUs, that is any row without one. Among other numbers it takes a
// word such as "mean", and among names one that no benchmark goes by. A function may be "total".
static bool sums_up(struct pmu_span heading, struct pmu_span cell, bool is_among_numbers)
{
    enum pmu_run_part part = pmu_part_named(heading, pmu_span_of("0"));
    if (is_among_numbers && (pmu_names_repeats(heading) || part != pmu_part_named(heading, cell)))
        return true;
    if ((is_among_numbers && part) || pmu_names_repeats(heading))
        return pmu_names_statistic(cell) || pmu_is_among(cell, "all");
    if (is_among_numbers) // where "max" may be a setting
        return pmu_names_statistic(cell) && !pmu_is_among(cell, "min max");
    return pmu_is_spelled_as(cell, "total totals grandtotal average geomean gmean geometricmean "
                                   "harmonicmean arithmeticmean") &&
           !pmu_is_among(heading, "sym symbol function dsym to_sym inline callee caller metric");
}

// A row can sum up only rows of its own kind. Where rows are events, that is its event and run.
static void mark_summaries(const struct pmu_raw_table *raw, size_t column, bool *is_summary)
{
    struct pmu_span heading = raw->names.at[column];
    size_t rows = raw->lines.count;
    PMU_AUTO(pmu_free_at) pmu_u32_vec named = {0}; // rows
    for (uint32_t row = 0; row < rows; row++)
        if (!pmu_cell_is_number(pmu_raw_cell(raw, row, column)) &&
            !pmu_is_numbered(heading, pmu_raw_cell(raw, row, column)))
            pmu_vec_push(&named, row);
    if (!named.count)
        return;
    size_t events = pmu_raw_find(raw, PMU_EVENT_HEADINGS), runs = pmu_raw_find(raw, PMU_TAG_RUN);
    PMU_AUTO_FREE uint32_t *kinds = pmu_alloc(rows, sizeof(*kinds));
    pmu_raw_divide(raw, events, kinds);
    if (events != SIZE_MAX && runs != column)
        pmu_raw_divide(raw, runs, kinds);
    // The rows that sum up may outnumber those above them.
    bool is_of_numbers = 2 * named.count <= rows || named.at[0] >= 2;
    PMU_AUTO_FREE bool *may_sum_up = pmu_alloc(rows, sizeof(*may_sum_up));
    pmu_each (row, &named)
        may_sum_up[*row] = sums_up(heading, pmu_raw_cell(raw, *row, column), is_of_numbers);
    PMU_AUTO_FREE bool *has_parts = pmu_alloc(rows, sizeof(*has_parts)); // by kind
    for (size_t row = 0; row < rows; row++)
        has_parts[kinds[row]] |= !may_sum_up[row];
    pmu_each (row, &named) {
        bool lacks_event = events != SIZE_MAX && !pmu_raw_cell(raw, *row, events).size;
        is_summary[*row] |= may_sum_up[*row] && (lacks_event || has_parts[kinds[*row]]);
    }
}

// Whether a row differs from the one above in a cell that is no number.
static bool has_own_label(const struct pmu_raw_table *raw, size_t row)
{
    for (size_t column = 0; column < raw->names.count; column++) {
        struct pmu_span cell = pmu_raw_cell(raw, row, column);
        if (!pmu_span_equal(cell, pmu_raw_cell(raw, row - 1, column)) && !pmu_cell_is_number(cell))
            return true;
    }
    return false;
}

// Marks totals in any language: the column must fall into stretches that each end in their sum.
// The decimal mark is not settled yet.
static void mark_sums(const struct pmu_raw_table *raw, size_t column, char mark, bool *is_summary)
{
    PMU_AUTO(pmu_free_at) pmu_u32_vec sums = {0}; // rows
    PMU_AUTO_BUFFER scratch = {0};
    size_t addends = 0, evidence = 0;
    double sum = 0, first = 0;
    for (uint32_t row = 0; row < raw->lines.count; row++) {
        struct pmu_decimal number = {0};
        pmu_parse_grouped(pmu_number_in(pmu_raw_cell(raw, row, column), &scratch), mark, &number);
        double value = pmu_decimal_value(number);
        if (addends < 2 || fabs(value - sum) >= 1e-12 * sum || !has_own_label(raw, row)) {
            first = addends ? first : value;
            sum += value;
            addends += value > 0;
            continue;
        }
        pmu_vec_push(&sums, row);
        while (number.digits % 10 == 0)
            number.digits /= 10;
        // The steps of a sweep, as 128, 256 and 384, are all multiples of the first.
        if (fabs(remainder(value, first)) > 1e-12 * value)
            evidence += addends + (size_t)log10((double)number.digits) + 1;
        addends = 0;
        sum = 0;
    }
    if (addends || evidence < LEAST_EVIDENCE || pmu_raw_is_key(raw, column, 0))
        return;
    pmu_each (row, &sums)
        is_summary[*row] = true;
}

void pmu_raw_drop_summaries(struct pmu_raw_table *raw)
{
    size_t width = raw->names.count, kept = 0;
    PMU_AUTO_FREE bool *is_summary = pmu_alloc(raw->lines.count, sizeof(*is_summary));
    for (size_t column = 0; column < width; column++)
        mark_summaries(raw, column, is_summary);
    // One event or metric is often the sum of others, as accesses are of hits and misses.
    bool may_have_sums =
        !pmu_raw_has_counts(raw) && pmu_raw_find(raw, "metric " PMU_EVENT_HEADINGS) == SIZE_MAX;
    for (size_t column = 0; may_have_sums && column < width; column++) {
        mark_sums(raw, column, '.', is_summary);
        mark_sums(raw, column, ',', is_summary);
    }
    for (size_t row = 0; row < raw->lines.count; row++) {
        if (is_summary[row]) {
            pmu_notes_warn(&raw->notes,
                           "line %" PRIu64 " seems to sum up other rows, and is left out",
                           raw->lines.at[row]);
            continue;
        }
        memmove(raw->cells.at + kept * width, raw->cells.at + row * width,
                width * sizeof(*raw->cells.at));
        raw->lines.at[kept++] = raw->lines.at[row];
    }
    raw->lines.count = kept;
    raw->cells.count = kept * width;
}
