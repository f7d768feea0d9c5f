// Which columns of a user's table are keys. A wrong guess should at worst keep apart what could
// have been averaged.
#include "formats/read/known_names.h"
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

bool pmu_holds_names(struct pmu_span name)
{
    pmu_span_take(&name, "to_");
    return pmu_is_among(name,
                        "sym symbol function dso comm srcline srcfile inline dsym insn callee "
                        "caller event metric file cmd host source note");
}

// A duration or a rate. One without fractions may as well be a setting, such as "delay_ms".
static bool seems_measured(const struct pmu_raw_table *raw, size_t column)
{
    struct pmu_span name = raw->names.at[column];
    return (pmu_time_unit_in(name) ||
            pmu_has_word_among(name, "time latency user sys system ipc cpi mflops gflops")) &&
           !pmu_raw_holds_text(raw, column) && pmu_raw_census(raw, column).has_fractions;
}

bool pmu_raw_is_event(const struct pmu_raw_table *raw, struct pmu_span name)
{
    PMU_AUTO_FREE char *samples = pmu_format("samples(%.*s)", PMU_SPAN_ARGS(name));
    pmu_each (other, &raw->names)
        if (pmu_span_is(*other, samples))
            return true;
    return pmu_names_event(name);
}

static bool tells_repeats_apart(struct pmu_span name)
{
    return !name.size || pmu_names_repeats(name);
}

// The first column of numbers that vary, where the columns before it tell all rows apart; else
// SIZE_MAX. Should it be a setting after all, no rows are averaged for that.
static size_t first_needless_key(const struct pmu_raw_table *raw)
{
    PMU_AUTO_FREE uint32_t *sets = pmu_alloc(raw->lines.count, sizeof(*sets));
    for (size_t column = 0, count = 0; column < raw->names.count; column++) {
        if (count == raw->lines.count && !pmu_raw_is_key(raw, column, 0) &&
            pmu_raw_count_distinct(raw, column) > 1)
            return column;
        if (!tells_repeats_apart(raw->names.at[column]))
            count = pmu_raw_divide(raw, column, sets);
    }
    return SIZE_MAX;
}

// The first event or elapsed time. Or else the first column that seems measured, is needless as a
// key, or is the last one of numbers.
// A `time` ahead of the others that steps on evenly may be the clock's, and so is left a key.
static size_t first_measurement(const struct pmu_raw_table *raw)
{
    size_t last = raw->names.count, likely = pmu_raw_find(raw, "value score");
    while (last-- && (pmu_raw_is_key(raw, last, 0) || !pmu_raw_census(raw, last).numbers))
        continue;
    for (size_t column = 0; column < raw->names.count; column++) {
        struct pmu_span name = raw->names.at[column];
        if (pmu_is_cost_column(name) || pmu_names_event(name) ||
            (pmu_names_elapsed(name) && !pmu_raw_is_key(raw, column, 0) &&
             (column == last || !pmu_raw_steps_evenly(raw, column))))
            return column;
        if (column < likely && !pmu_names_elapsed(name) && seems_measured(raw, column))
            likely = column;
    }
    size_t needless = first_needless_key(raw), known = PMU_MIN(likely, last);
    return PMU_MIN(known, needless);
}

static bool is_key(const struct pmu_raw_table *raw, size_t column, size_t first, size_t first_cost)
{
    struct pmu_span name = raw->names.at[column];
    if (raw->has_roles && !raw->lacks_end && (raw->kind || !raw->options->keys.count))
        return pmu_list_has(&raw->key_columns, name.at);
    if (pmu_is_cost_column(name) ||
        (pmu_raw_is_event(raw, name) && !pmu_list_has_name(&raw->options->keys, name.at)))
        return false;
    if (first_cost != SIZE_MAX)
        return pmu_holds_names(name) || pmu_raw_is_key(raw, column, first_cost);
    bool is_passed_over = !pmu_names_elapsed(name) && seems_measured(raw, column);
    return pmu_raw_is_key(raw, column, is_passed_over ? 0 : first);
}

// ---- Settings after the first measurement ----

static int compare_values(const void *left, const void *right)
{
    return PMU_COMPARE(*(const double *)left, *(const double *)right);
}

static bool is_midway(const double *values, size_t count, size_t i)
{
    return i > 0 && i + 1 < count &&
           fabs(values[i - 1] + values[i + 1] - 2 * values[i]) <= 1e-9 * fabs(values[i]);
}

// The values of a setting come about equally often, and span 10% or more. They are few, or else
// they are a sweep: each is 10% above the last, or a step of an even series. Noise has values that
// lie close together at uneven steps, or one that is far more common than the others.
static bool seems_set(const struct pmu_raw_table *raw, size_t column, bool may_be_swept)
{
    const double apart = 1.1;
    size_t rows = raw->lines.count, count = 0, most = 0;
    PMU_AUTO_FREE double *values = pmu_alloc(rows, sizeof(*values));
    for (size_t row = 0; row < rows; row++) {
        struct pmu_span cell = pmu_raw_cell(raw, row, column);
        struct pmu_decimal number;
        if (!pmu_parse_ungrouped(cell, &number) && !pmu_parse_grouped(cell, '.', &number) &&
            !pmu_parse_grouped(cell, ',', &number))
            return false;
        values[row] = pmu_decimal_value(number);
    }
    qsort(values, rows, sizeof(*values), compare_values);
    for (size_t row = 0, equal = 0; row < rows; row++) { // leaves each value once
        equal = count && values[row] == values[count - 1] ? equal + 1 : 1;
        most = PMU_MAX(most, equal);
        if (equal == 1)
            values[count++] = values[row];
    }
    bool are_few = rows > 3 && 2 * count <= rows + 1, are_swept = may_be_swept;
    for (size_t i = 1; i < count; i++)
        are_swept &= values[i] >= apart * values[i - 1] || is_midway(values, count, i - 1) ||
                     is_midway(values, count, i);
    return (are_few || are_swept) && most * (count + 1) <= 2 * rows &&
           values[count - 1] >= apart * values[0];
}

// Makes keys of those that would else be averaged over.
static void find_late_settings(struct pmu_raw_table *raw, size_t first)
{
    size_t rows = raw->lines.count, count = 1;
    PMU_AUTO_FREE uint32_t *sets = pmu_alloc(rows, sizeof(*sets));
    bool has_rounds = false; // the numbers of repeats start again, so a setting's values recur
    for (size_t column = 0; column < raw->names.count; column++) {
        if (tells_repeats_apart(raw->names.at[column]))
            has_rounds |= pmu_raw_count_distinct(raw, column) < rows;
        else if (raw->is_key.at[column])
            count = pmu_raw_divide(raw, column, sets);
    }
    for (size_t column = 0; column < raw->names.count && count < rows; column++) {
        struct pmu_span name = raw->names.at[column];
        if (column <= first || raw->is_key.at[column] || pmu_names_event(name) ||
            pmu_names_elapsed(name) || seems_measured(raw, column) ||
            !seems_set(raw, column, !has_rounds))
            continue;
        size_t before = count;
        count = pmu_raw_divide(raw, column, sets);
        raw->is_key.at[column] = count > before;
    }
}

void pmu_raw_find_keys(struct pmu_raw_table *raw)
{
    size_t first_cost = pmu_raw_first_cost(raw), first = raw->kind ? 0 : first_measurement(raw);
    for (size_t column = 0; column < raw->names.count; column++)
        pmu_vec_push(&raw->is_key, is_key(raw, column, first, first_cost));
    if (pmu_raw_is_users(raw) && !raw->options->keys.count)
        find_late_settings(raw, first);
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
