#include "formats/read/stat/row.h"

#include <ctype.h>

#include "formats/read/known_names.h"

enum {
    TIME_DECIMALS = 9,
    LONGEST_COMM = 63, // of a kernel thread; others have at most 15 bytes
};

void pmu_stat_row_clear(struct pmu_stat_row *row)
{
    memset(row, 0, offsetof(struct pmu_stat_row, metrics));
    row->parsed = PMU_BLANK_COUNT;
}

bool pmu_stat_row_add_metric(struct pmu_stat_row *row, struct pmu_span value, struct pmu_span label)
{
    struct pmu_stat_metric metric = {.name = pmu_span_trim(label)};
    if (!pmu_parse_ungrouped(value, &metric.value) && !pmu_parse_absence(value, &metric.status))
        return false;
    // A unit is a percent sign, or is set off from the name by two blanks.
    struct pmu_span unit, rest;
    size_t unit_size = pmu_span_cut_text(metric.name, "  ", &unit, &rest) ? unit.size : 0;
    if (pmu_span_starts(metric.name, "%"))
        unit_size = 1;
    if (unit_size && unit_size < metric.name.size) {
        metric.unit = pmu_span_head(metric.name, unit_size);
        metric.name = pmu_span_trim(pmu_span_after(metric.name, unit_size));
    } else if (pmu_span_contains(metric.name, "of all ") || pmu_span_ends(metric.name, " bound") ||
               pmu_span_is(metric.name, "retiring") || pmu_span_ends(metric.name, " speculation")) {
        metric.unit = pmu_span_of("%"); // which only the text dialect prints
    }
    if (!metric.name.size || pmu_span_is(metric.name, "(null)"))
        return true;
    if (row->metric_count == PMU_MAX_ROW_METRICS) {
        row->problem = "it has too many metrics";
        return false;
    }
    row->metrics[row->metric_count++] = metric;
    row->has_decimals |= metric.status == PMU_COUNT_OK && !pmu_is_digits(value);
    return true;
}

bool pmu_stat_row_add_cell(struct pmu_stat_row *row, struct pmu_span value)
{
    if (row->cell_count == PMU_MAX_ROW_METRICS)
        row->problem = "it has too many metrics";
    else
        row->cells[row->cell_count++] = value;
    return !row->problem;
}

bool pmu_stat_row_set_value(struct pmu_stat_row *row, struct pmu_span text,
                            struct pmu_number_format numbers)
{
    struct pmu_count *count = &row->parsed.count;
    row->value = text;
    if (pmu_parse_absence(text, &count->status))
        return pmu_span_starts(text, "<") || pmu_is_among(text, "nan -nan inf");
    if (!pmu_decimal_marks(text))
        return false;
    // Events and nanoseconds come whole, so there the three digits of "1.285" are a group.
    bool is_whole = !row->parsed.unit.size || pmu_span_is(row->parsed.unit, "ns");
    char whole_mark = pmu_span_contains(text, ",") ? '.' : ',', mark = pmu_decimal_mark_of(numbers);
    if (!numbers.is_given && (!mark || !pmu_number_is_ambiguous(text)))
        numbers = pmu_number_format_of(0); // logs of two locales may have been joined
    else if (!numbers.is_given && is_whole && mark != whole_mark)
        row->problem = "the log mixes decimal marks; give --decimal-mark";
    if (!row->problem)
        row->problem =
            pmu_read_number(numbers, text, (char)(is_whole ? whole_mark : '\0'), &count->value);
    return !row->problem;
}

bool pmu_stat_row_set_runtime(struct pmu_stat_row *row, struct pmu_span nanoseconds)
{
    struct pmu_decimal value;
    if (!pmu_parse_grouped(nanoseconds, '.', &value) &&
        !pmu_parse_grouped(nanoseconds, ',', &value))
        return false;
    if (value.digits >= 0 && !value.exponent) {
        row->parsed.count.running = (uint64_t)value.digits;
        row->parsed.count.parts |= PMU_COUNT_HAS_RUNNING;
    }
    return true;
}

bool pmu_stat_row_set_pct(struct pmu_stat_row *row, struct pmu_span number, bool is_spread)
{
    struct pmu_count *count = &row->parsed.count;
    struct pmu_decimal value;
    uint32_t status = 0;
    if (!pmu_parse_ungrouped(number, &value))
        return pmu_parse_absence(number, &status);
    double pct = pmu_decimal_value(value);
    if (is_spread)
        count->spread_pct = pct;
    else if (!(count->parts & PMU_COUNT_HAS_RUNNING_PCT) || pct < count->running_pct)
        count->running_pct = pct;
    count->parts |= is_spread ? PMU_COUNT_HAS_SPREAD : PMU_COUNT_HAS_RUNNING_PCT;
    return true;
}

bool pmu_stat_is_time(struct pmu_span word)
{
    struct pmu_span whole, fraction;
    return pmu_span_cut(word, '.', &whole, &fraction) && fraction.size == TIME_DECIMALS &&
           pmu_is_digits(whole) && pmu_is_digits(fraction);
}

bool pmu_stat_parse_cpu(struct pmu_span word, uint32_t *cpu)
{
    return pmu_span_take(&word, "CPU") && pmu_parse_u32(word, cpu);
}

bool pmu_stat_is_aggregate(struct pmu_span word)
{
    if (!pmu_span_is_one_of(word, "S* N*"))
        return false;
    for (size_t i = 1; i < word.size; i++)
        if (!pmu_is_digit(word.at[i]) &&
            (i == 1 || (!isupper((unsigned char)word.at[i]) && word.at[i] != '-')))
            return false;
    return pmu_is_digit(word.at[word.size - 1]);
}

bool pmu_stat_is_thread(struct pmu_span text)
{
    struct pmu_span name, tid;
    return pmu_span_cut_last(text, '-', &name, &tid) && name.size && name.size <= LONGEST_COMM &&
           pmu_is_digits(tid);
}

bool pmu_stat_finishes_unit(struct pmu_span line, struct pmu_span next)
{
    struct pmu_span unit = pmu_span_after(line, line.size);
    for (; unit.at > line.at && isalpha((unsigned char)unit.at[-1]); unit.at--)
        unit.size++;
    line.size -= unit.size;
    return line.size > 1 && pmu_is_known_unit(unit) && !pmu_span_contains(line, "#") &&
           (pmu_span_ends(line, "\"unit\" : \"") ||
            strchr("0123456789>", line.at[line.size - 2])) &&
           (pmu_span_leading(next, ",;|\"").size || pmu_is_known_event(pmu_span_take_word(&next)));
}

struct pmu_span pmu_stat_marked_start(struct pmu_span line)
{
    line = pmu_span_trim(line);
    if (pmu_span_starts(line, "#")) // a row that was commented out stays so
        return (struct pmu_span){0};
    for (size_t i = 0; i < line.size; i++) {
        struct pmu_span rest = pmu_span_after(line, i);
        if (line.at[i] == '{' && pmu_span_starts(rest, "{\""))
            return i ? rest : (struct pmu_span){0};
        if (!pmu_is_digit(line.at[i]) || (i && line.at[i - 1] != ' '))
            continue;
        if (pmu_stat_is_time(pmu_span_leading(rest, "0123456789.")))
            return i ? rest : (struct pmu_span){0};
    }
    return (struct pmu_span){0};
}
