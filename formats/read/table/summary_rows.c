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
    uint32_t first_row, end_row;
    size_t count, addends; // zeros add nothing
    double first, sum, least, greatest;
    int32_t exponent; // of their last decimal place
    bool has_sum, has_mean;
};

struct search {
    const struct pmu_raw_table *raw;
    const enum label *labels; // by row
    const bool *is_measured;  // by column
    char mark;                // the decimal mark is not settled yet, so each is tried
};

static bool find_number(const struct search *search, size_t row, size_t column,
                        struct pmu_decimal *number)
{
    PMU_AUTO_BUFFER scratch = {0};
    return pmu_parse_grouped(pmu_number_in(pmu_raw_cell(search->raw, row, column), &scratch),
                             search->mark, number);
}

static void extend(struct stretch *stretch, uint32_t row, struct pmu_decimal number)
{
    double value = pmu_decimal_value(number);
    stretch->first_row = stretch->count ? stretch->first_row : row;
    stretch->end_row = row + 1;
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

static bool is_sum(const struct stretch *above, struct pmu_decimal number)
{
    return fabs(pmu_decimal_value(number) - above->sum) < 1e-12 * above->sum;
}

// To its last decimal.
static bool is_mean(const struct stretch *above, struct pmu_decimal number)
{
    double error = fabs(pmu_decimal_value(number) - above->sum / (double)above->count);
    struct pmu_decimal rounding = {5, PMU_MIN(above->exponent, number.exponent) - 1};
    return error <= pmu_decimal_value(rounding) + 1e-12 * above->greatest;
}

// Whether so many numbers of its digits lie among those above that it is hardly their mean by
// chance. Each column is a chance.
static bool has_long_odds(const struct search *search, const struct stretch *above,
                          struct pmu_decimal number)
{
    double odds = ODDS_AGAINST_MEAN * (double)(search->raw->names.count - 1);
    return above->count > 2 &&
           above->greatest - above->least >= odds * pow(10, without_zeros(number).exponent);
}

// Whether each measurement in a row is the sum or the mean of the same rows. With `is_lenient`, any
// number among theirs will do, as a median or a ratio of means is.
static bool do_all_columns_agree(const struct search *search, const struct stretch *rows,
                                 uint32_t row, bool is_lenient)
{
    for (size_t column = 0; column < search->raw->names.count; column++) {
        if (!search->is_measured[column] ||
            !pmu_cell_is_number(pmu_raw_cell(search->raw, row, column)))
            continue;
        struct stretch above = {0};
        struct pmu_decimal number;
        for (uint32_t other = rows->first_row; other < rows->end_row; other++)
            if (find_number(search, other, column, &number))
                extend(&above, other, number);
        if (!find_number(search, row, column, &number))
            return false;
        double value = pmu_decimal_value(number);
        if (above.count && !is_sum(&above, number) && !is_mean(&above, number) &&
            !(is_lenient && above.least <= value && value <= above.greatest))
            return false;
    }
    return true;
}

// The column must fall into stretches that each end in their sum or mean. Other words that follow
// those are statistics too.
static void mark_sums_and_means(const struct search *search, size_t column, bool *is_summary)
{
    PMU_AUTO(pmu_free_at) pmu_u32_vec summaries = {0}; // rows
    struct stretch above = {0};
    size_t evidence = 0;
    for (uint32_t row = 0; row < search->raw->lines.count; row++) {
        struct pmu_decimal number = {0};
        bool has_number = find_number(search, row, column, &number);
        enum label label = search->labels[row];
        bool is_closed = above.has_sum || above.has_mean;
        if (label && !above.has_sum && above.addends > 1 && is_sum(&above, number)) {
            above.has_sum = true;
            evidence += evidence_of_sum(&above, number);
        } else if (label && has_number && !above.has_mean && above.greatest > above.least &&
                   is_mean(&above, number) &&
                   (label == WORD || has_long_odds(search, &above, number))) {
            if (!do_all_columns_agree(search, &above, row, has_long_odds(search, &above, number)))
                return;
            above.has_mean = true;
            evidence += LEAST_EVIDENCE;
        } else if (label != WORD || !is_closed) {
            above = is_closed ? (struct stretch){0} : above;
            if (has_number)
                extend(&above, row, number);
            continue;
        }
        pmu_vec_push(&summaries, row);
    }
    if ((above.addends && !above.has_sum && !above.has_mean) || evidence < LEAST_EVIDENCE)
        return;
    pmu_each (row, &summaries)
        is_summary[*row] = true;
}

static void mark_by_numbers(const struct pmu_raw_table *raw, bool *is_summary)
{
    PMU_AUTO_FREE enum label *labels = pmu_alloc(raw->lines.count, sizeof(*labels));
    for (size_t row = 1; row < raw->lines.count; row++)
        labels[row] = label_of(raw, row);
    PMU_AUTO_FREE bool *is_measured = pmu_alloc(raw->names.count, sizeof(*is_measured));
    for (size_t column = 0; column < raw->names.count; column++)
        is_measured[column] = !pmu_raw_is_key(raw, column, 0);
    for (size_t column = 0; column < raw->names.count; column++)
        for (const char *mark = ".,"; *mark && is_measured[column]; mark++)
            mark_sums_and_means(&(struct search){raw, labels, is_measured, *mark}, column,
                                is_summary);
}

void pmu_raw_drop_summaries(struct pmu_raw_table *raw)
{
    size_t width = raw->names.count, kept = 0;
    PMU_AUTO_FREE bool *is_summary = pmu_alloc(raw->lines.count, sizeof(*is_summary));
    for (size_t column = 0; column < width; column++)
        mark_summaries(raw, column, is_summary);
    // One event or metric is often the sum of others, as accesses are of hits and misses.
    if (!pmu_raw_has_counts(raw) && pmu_raw_find(raw, "metric " PMU_EVENT_HEADINGS) == SIZE_MAX)
        mark_by_numbers(raw, is_summary);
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
