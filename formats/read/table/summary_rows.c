// The rows of a user's table that sum up others, and are no observations.
#include <inttypes.h>

#include "formats/read/known_names.h"
#include "formats/read/table/raw_table.h"

enum {
    // 100 + 200 = 300 may well be chance. Each row that is added is a point of evidence against
    // that, and so is each significant digit of the sum.
    LEAST_EVIDENCE = 5,
    // A row that is no mean should pass for one in at most one of so many tables.
    ODDS_AGAINST_MEAN = 100,
};

// ---- By their words ----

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
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings texts = {0};
    PMU_AUTO_VEC(bool) answers = {0}; // by text, since few differ
    pmu_each (row, &named) {
        uint32_t text = pmu_strings_intern(&texts, pmu_raw_cell(raw, *row, column));
        while (answers.count <= text)
            pmu_vec_push(
                &answers,
                sums_up(heading, pmu_strings_get(&texts, (uint32_t)answers.count), is_of_numbers));
        may_sum_up[*row] = answers.at[text];
    }
    PMU_AUTO_FREE bool *has_parts = pmu_alloc(rows, sizeof(*has_parts)); // by kind
    for (size_t row = 0; row < rows; row++)
        has_parts[kinds[row]] |= !may_sum_up[row];
    pmu_each (row, &named) {
        bool lacks_event = events != SIZE_MAX && !pmu_raw_cell(raw, *row, events).size;
        is_summary[*row] |= may_sum_up[*row] && (lacks_event || has_parts[kinds[*row]]);
    }
}

// ---- By their numbers, in any language ----

enum label {
    NO_LABEL,
    NAME, // a cell that is no number differs from the one above
    WORD, // and stands in a column that starts with numbers, as "Mittelwert" under 1, 2 and 3
};

static enum label label_of(const struct pmu_raw_table *raw, size_t row)
{
    enum label label = NO_LABEL;
    for (size_t column = 0; column < raw->names.count; column++) {
        struct pmu_span cell = pmu_raw_cell(raw, row, column), heading = raw->names.at[column];
        struct pmu_span first = pmu_raw_cell(raw, 0, column);
        if (pmu_span_equal(cell, pmu_raw_cell(raw, row - 1, column)) || pmu_cell_is_number(cell))
            continue;
        if ((pmu_cell_is_number(first) || pmu_is_numbered(heading, first)) &&
            !pmu_is_numbered(heading, cell) && !pmu_parse_absence(cell, &(uint32_t){0}))
            return WORD;
        label = NAME;
    }
    return label;
}

// The numbers of a column since its last summary.
struct stretch {
    size_t count, addends; // zeros add nothing
    double first, sum, least, greatest;
    int32_t exponent; // of their last decimal place
    bool has_sum, has_mean;
};

static void extend(struct stretch *stretch, struct pmu_decimal number)
{
    double value = pmu_decimal_value(number);
    stretch->first = stretch->addends ? stretch->first : value;
    stretch->least = stretch->count ? fmin(stretch->least, value) : value;
    stretch->greatest = fmax(stretch->greatest, value);
    stretch->exponent = PMU_MIN(stretch->exponent, number.exponent);
    stretch->sum += value;
    stretch->addends += value > 0;
    stretch->count++;
}

static struct pmu_decimal without_zeros(struct pmu_decimal number)
{
    for (; number.digits && number.digits % 10 == 0; number.exponent++)
        number.digits /= 10;
    return number;
}

static size_t evidence_of_sum(const struct stretch *above, struct pmu_decimal sum)
{
    // The steps of a sweep, as 128, 256 and 384, are all multiples of the first.
    if (fabs(remainder(above->sum, above->first)) <= 1e-12 * above->sum)
        return 0;
    return above->addends + (size_t)log10((double)without_zeros(sum).digits) + 1;
}

// Whether a number is the mean to its last decimal. Under a name of its own, it must also be one of
// `odds` or more numbers of that many digits that lie among those above.
static bool is_mean(const struct stretch *above, struct pmu_decimal number, enum label label,
                    double odds)
{
    double range = above->greatest - above->least;
    double error = fabs(pmu_decimal_value(number) - above->sum / (double)above->count);
    struct pmu_decimal rounding = {5, PMU_MIN(above->exponent, number.exponent) - 1};
    return range > 0 && error <= pmu_decimal_value(rounding) + 1e-12 * above->greatest &&
           (label == WORD ||
            (above->count > 2 && range >= odds * pow(10, without_zeros(number).exponent)));
}

// The column must fall into stretches that each end in their sum or mean. Other words that follow
// those are statistics too. The decimal mark is not settled yet.
static void mark_sums_and_means(const struct pmu_raw_table *raw, size_t column, char mark,
                                const enum label *labels, bool *is_summary)
{
    PMU_AUTO(pmu_free_at) pmu_u32_vec summaries = {0}; // rows
    PMU_AUTO_BUFFER scratch = {0};
    double odds = ODDS_AGAINST_MEAN * (double)(raw->names.count - 1); // each column is a chance
    struct stretch above = {0};
    size_t evidence = 0;
    for (uint32_t row = 0; row < raw->lines.count; row++) {
        struct pmu_decimal number = {0};
        bool has_number = pmu_parse_grouped(pmu_number_in(pmu_raw_cell(raw, row, column), &scratch),
                                            mark, &number);
        bool is_closed = above.has_sum || above.has_mean;
        if (labels[row] && !above.has_sum && above.addends > 1 &&
            fabs(pmu_decimal_value(number) - above.sum) < 1e-12 * above.sum) {
            above.has_sum = true;
            evidence += evidence_of_sum(&above, number);
        } else if (labels[row] && has_number && !above.has_mean &&
                   is_mean(&above, number, labels[row], odds)) {
            above.has_mean = true;
            evidence += LEAST_EVIDENCE;
        } else if (labels[row] != WORD || !is_closed) {
            above = is_closed ? (struct stretch){0} : above;
            if (has_number)
                extend(&above, number);
            continue;
        }
        pmu_vec_push(&summaries, row);
    }
    if ((above.addends && !above.has_sum && !above.has_mean) || evidence < LEAST_EVIDENCE)
        return;
    pmu_each (row, &summaries)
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
    PMU_AUTO_FREE enum label *labels = pmu_alloc(raw->lines.count, sizeof(*labels));
    for (size_t row = 1; may_have_sums && row < raw->lines.count; row++)
        labels[row] = label_of(raw, row);
    for (size_t column = 0; may_have_sums && column < width; column++) {
        if (pmu_raw_is_key(raw, column, 0))
            continue;
        mark_sums_and_means(raw, column, '.', labels, is_summary);
        mark_sums_and_means(raw, column, ',', labels, is_summary);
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
