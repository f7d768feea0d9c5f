// Which columns of a user's table are keys. A wrong guess should at worst keep apart what could
// have been averaged.
#include "formats/read/table/raw_table.h"

// ---- Keys ----

bool pmu_raw_is_key(const struct pmu_raw_table *raw, size_t column, size_t first_measurement)
{
    struct pmu_span name = raw->names.at[column];
    if (!name.size || pmu_list_has_name(&raw->options->keys, name.at) ||
        pmu_list_has_name(&raw->options->repeats, name.at) || pmu_raw_holds_text(raw, column))
        return true;
    if (column < first_measurement && !raw->options->keys.count)
        return true;
    // These are keys wherever they stand. Beside statistics, `n` is the number of runs.
    bool is_setting = pmu_has_word_among(name, "size threads timestamp param parameter") ||
                      (pmu_span_is_like(name, "n") &&
                       pmu_raw_find(raw, "metric mean median std* sd") == SIZE_MAX);
    return ((is_setting && !raw->options->keys.count) || pmu_part_named(name, pmu_span_of("0")) ||
            pmu_names_repeats(name) || pmu_span_is_like(name, PMU_TAG_EXIT)) &&
           !pmu_raw_census(raw, column).has_fractions;
}

struct series {
    bool has_begun;
    double last, step;
};

bool pmu_raw_steps_evenly(const struct pmu_raw_table *raw, size_t time)
{
    PMU_AUTO_FREE uint32_t *sets = pmu_alloc(raw->lines.count, sizeof(*sets));
    for (size_t column = 0; column < raw->names.count; column++)
        if (column != time && pmu_raw_is_key(raw, column, time))
            pmu_raw_divide(raw, column, sets);
    PMU_AUTO_FREE struct series *all = pmu_alloc(raw->lines.count, sizeof(*all));
    PMU_AUTO_BUFFER text = {0};
    size_t steps = 0, even_steps = 0;
    for (size_t row = 0; row < raw->lines.count; row++) {
        struct pmu_decimal number = {0};
        pmu_parse_ungrouped(pmu_number_in(pmu_raw_cell(raw, row, time), &text), &number);
        struct series before = all[sets[row]];
        double step = pmu_decimal_value(number) - before.last;
        steps += before.has_begun;
        even_steps += before.has_begun && step > 0 &&
                      (before.last == 0 || fabs(step - before.step) < step / 10);
        all[sets[row]] = (struct series){true, before.last + step, step};
    }
    return steps && 2 * even_steps >= steps;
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
    if (!pmu_raw_is_users(raw))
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
