// What the rows and columns of a user's table are. A wrong guess should at worst keep apart what
// could have been averaged.
#include <inttypes.h>

#include "formats/read/known_names.h"
#include "formats/read/table/raw_table.h"

// ---- Keys ----

bool pmu_raw_is_key(const struct pmu_raw_table *raw, size_t column, size_t first_measurement)
{
    struct pmu_span name = raw->names.at[column];
    PMU_AUTO_FREE char *text = pmu_span_copy(name);
    if (!name.size || pmu_list_has_name(&raw->options->keys, text) ||
        pmu_list_has_name(&raw->options->repeats, text) || pmu_raw_holds_text(raw, column))
        return true;
    if (column < first_measurement && !raw->options->keys.count)
        return true;
    // These are keys wherever they stand.
    bool is_setting = !raw->options->keys.count &&
                      pmu_has_word_among(name, "size threads timestamp param parameter");
    bool is_part = pmu_part_named(name, pmu_span_of("0")) && !pmu_names_elapsed(name);
    return (is_setting || is_part || pmu_names_repeats(name) ||
            pmu_span_is_like(name, PMU_TAG_EXIT)) &&
           !pmu_raw_census(raw, column).has_fractions;
}

bool pmu_raw_has_intervals(const struct pmu_raw_table *raw, size_t time, size_t first_measurement,
                           bool if_untold)
{
    struct series {
        double last, step;
    };
    PMU_AUTO_VEC(struct series) all = {0};
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings ids = {0};
    PMU_AUTO(pmu_free_at) pmu_u32_vec keys = {0};
    PMU_AUTO_BUFFER text = {0};
    for (uint32_t column = 0; column < raw->names.count; column++)
        if (column != time && pmu_raw_is_key(raw, column, first_measurement))
            pmu_vec_push(&keys, column);
    size_t steps = 0, even_steps = 0;
    for (size_t row = 0; row < raw->lines.count; row++) {
        struct pmu_decimal number = {0};
        pmu_parse_ungrouped(pmu_number_in(pmu_raw_cell(raw, row, time), &text), &number);
        size_t known = all.count, id = pmu_raw_identify(raw, row, &keys, &ids);
        pmu_vec_extend_to(&all, id + 1);
        struct series before = all.at[id];
        double step = pmu_decimal_value(number) - before.last;
        steps += id < known;
        even_steps +=
            id < known && step > 0 && (before.last == 0 || fabs(step - before.step) < step / 10);
        all.at[id] = (struct series){before.last + step, step};
    }
    return steps ? 2 * even_steps >= steps : if_untold;
}

// ---- Numbers ----

static void learn_column(struct pmu_raw_table *raw, size_t column)
{
    PMU_AUTO_BUFFER scratch = {0};
    for (size_t row = 0; !raw->numbers.is_given && row < raw->lines.count; row++)
        pmu_learn_number(&raw->numbers, pmu_number_in(pmu_raw_cell(raw, row, column), &scratch));
}

// "1,000", "1e+03" and "0,5" become "1000" and "0.5", so that formulas can use them and equal keys
// meet. "007", the hash "1e03", and the version "1.10" beside decimal commas, stay as they are.
static struct pmu_error *respell_key(struct pmu_raw_table *raw, size_t row, size_t column)
{
    struct pmu_span *cell = &raw->cells.at[row * raw->names.count + column];
    struct pmu_raw_value value;
    bool is_plain = pmu_parse_real(*cell, &(double){0}) && !pmu_span_contains(*cell, "e+") &&
                    !pmu_span_contains(*cell, "E+");
    is_plain &= !pmu_span_is(raw->names.at[column], PMU_TAG_EXIT); // pandas may write 0.0
    if (is_plain && !pmu_number_is_ambiguous(*cell))
        return NULL;
    struct pmu_error *error =
        pmu_raw_value(raw, row, column, pmu_span("", 0), pmu_span("", 0), &value);
    if (error && is_plain)
        return error;
    if (!error && !value.status && !value.unit.size &&
        !(is_plain && pmu_decimal_mark_of(raw->numbers) != ',')) {
        PMU_AUTO_BUFFER plain = {0};
        pmu_put_cell(&plain, pmu_cell_of_decimal(value.number));
        *cell = pmu_arena_copy(&raw->arena, pmu_buffer_span(&plain));
    }
    pmu_error_destroy(error);
    return NULL;
}

struct pmu_error *pmu_raw_settle_numbers(struct pmu_raw_table *raw)
{
    for (size_t column = 0; column < raw->names.count; column++)
        if (!raw->is_key.at[column])
            learn_column(raw, column);
    if (raw->is_ours || pmu_raw_first_cost(raw) != SIZE_MAX)
        return NULL;
    PMU_AUTO(pmu_free_at) pmu_u32_vec keys = {0}; // of numbers
    for (uint32_t column = 0; column < raw->names.count; column++)
        if (raw->is_key.at[column] && !pmu_raw_census(raw, column).texts)
            pmu_vec_push(&keys, column);
    pmu_each (column, &keys)
        if (!raw->numbers.ruled_out)
            learn_column(raw, *column);
    pmu_each (column, &keys)
        for (size_t row = 0; row < raw->lines.count; row++)
            PMU_TRY(respell_key(raw, row, *column));
    return NULL;
}

// ---- Rows that sum up others ----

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
    PMU_AUTO(pmu_free_at) pmu_u32_vec kind = {0};
    PMU_AUTO(pmu_free_at) pmu_u32_vec named = {0}; // rows
    for (uint32_t row = 0; row < rows; row++)
        if (!pmu_cell_is_number(pmu_raw_cell(raw, row, column)) &&
            !pmu_is_numbered(heading, pmu_raw_cell(raw, row, column)))
            pmu_vec_push(&named, row);
    if (!named.count)
        return;
    size_t events = pmu_raw_find(raw, PMU_EVENT_HEADINGS), runs = pmu_raw_find(raw, PMU_TAG_RUN);
    if (events != SIZE_MAX)
        pmu_vec_push(&kind, (uint32_t)events);
    if (events != SIZE_MAX && runs != SIZE_MAX && runs != column)
        pmu_vec_push(&kind, (uint32_t)runs);
    // The rows that sum up may outnumber those above them.
    bool is_of_numbers = 2 * named.count <= rows || named.at[0] >= 2;
    PMU_AUTO_FREE bool *may_sum_up = pmu_alloc(rows, sizeof(*may_sum_up));
    pmu_each (row, &named)
        may_sum_up[*row] = sums_up(heading, pmu_raw_cell(raw, *row, column), is_of_numbers);
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings kinds = {0};
    PMU_AUTO_FREE bool *has_parts = pmu_alloc(rows + 1, sizeof(*has_parts));
    for (size_t row = 0; row < rows; row++)
        has_parts[pmu_raw_identify(raw, row, &kind, &kinds)] |= !may_sum_up[row];
    pmu_each (row, &named) {
        bool lacks_event = events != SIZE_MAX && !pmu_raw_cell(raw, *row, events).size;
        is_summary[*row] |= may_sum_up[*row] &&
                            (lacks_event || has_parts[pmu_raw_identify(raw, *row, &kind, &kinds)]);
    }
}

void pmu_raw_drop_summaries(struct pmu_raw_table *raw)
{
    size_t width = raw->names.count, kept = 0;
    PMU_AUTO_FREE bool *is_summary = pmu_alloc(raw->lines.count, sizeof(*is_summary));
    for (size_t column = 0; column < width; column++)
        mark_summaries(raw, column, is_summary);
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
