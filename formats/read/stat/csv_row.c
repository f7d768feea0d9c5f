// The rows of perf stat -x:
//   [TIME] [PLACE [CPUS]] VALUE UNIT EVENT [CGROUP] [SPREAD%] RUNTIME RUNNING [METRIC LABEL]
// Old versions stop after the event, and may lack the unit. perf quotes nothing, so an event, and
// a number with a decimal comma, may take several fields.
#include <ctype.h>

#include "formats/read/known_names.h"
#include "formats/read/stat/row.h"

enum {
    MOST_FIELDS = 64
};

struct fields {
    struct pmu_span at[MOST_FIELDS];
    size_t count, next;
    struct pmu_stat_style *style;
    bool splits_numbers; // the separator is a comma
};

// A spreadsheet may have added empty fields at the end.
static bool split(struct pmu_span line, struct pmu_stat_style *style, struct fields *fields)
{
    const char *separator = style->separator;
    fields->count = fields->next = 0;
    fields->style = style;
    fields->splits_numbers = strcmp(separator, ",") == 0;
    while (line.size) {
        if (fields->count == MOST_FIELDS)
            return false;
        fields->at[fields->count++] = pmu_take_field(&line, separator);
    }
    while (fields->count && !fields->at[fields->count - 1].size)
        fields->count--;
    // With tabs, a metric that has no value is trimmed down to its label, which is one field.
    return fields->count > 1 ||
           (fields->count && separator[0] == '\t' && pmu_span_starts(fields->at[0], "%  "));
}

static struct pmu_span peek(const struct fields *fields, size_t ahead)
{
    return fields->next + ahead < fields->count ? fields->at[fields->next + ahead]
                                                : pmu_span("", 0);
}

// Takes `count` fields as one.
static struct pmu_span take(struct fields *fields, size_t count)
{
    count = PMU_MIN(count, fields->count - fields->next);
    if (!count)
        return pmu_span("", 0);
    struct pmu_span first = peek(fields, 0), last = peek(fields, count - 1);
    fields->next += count;
    return pmu_span_join(first, last);
}

static size_t fields_left(const struct fields *fields)
{
    return fields->count - fields->next;
}

static bool is_number(struct pmu_span field)
{
    return field.size && (pmu_is_digit(field.at[0]) || field.at[0] == '-') &&
           pmu_decimal_marks(field);
}

static bool is_value(struct pmu_span field)
{
    return is_number(field) || pmu_span_starts(field, "<not ");
}

static bool is_word(struct pmu_span field)
{
    return field.size && !is_number(field) && !pmu_span_ends(field, "%");
}

static bool has_split_number(const struct fields *fields)
{
    return fields->splits_numbers && pmu_is_digits(peek(fields, 0)) &&
           pmu_is_digits(peek(fields, 1));
}

static void take_place(struct fields *fields, struct pmu_parsed_count *parsed)
{
    struct pmu_span field = peek(fields, 0);
    if (pmu_stat_parse_cpu(field, &parsed->count.cpu)) {
        fields->next++;
    } else if (pmu_stat_is_aggregate(field)) {
        parsed->place = take(fields, 1);
        bool has_count =
            is_value(peek(fields, 1)) || (!peek(fields, 1).size && !is_word(peek(fields, 2)));
        if (has_count && pmu_parse_u32(peek(fields, 0), &parsed->count.cpu_count))
            fields->next++;
    } else if (pmu_stat_is_thread(field) && !is_number(field)) {
        parsed->place = take(fields, 1);
    } else if (is_word(field) && !is_value(field) && pmu_stat_is_thread(peek(fields, 1))) {
        parsed->place = take(fields, 2);
    }
}

static void take_prefix(struct fields *fields, struct pmu_stat_row *row)
{
    struct pmu_span first = peek(fields, 0), second = peek(fields, 1);
    uint32_t cpu = 0;
    bool is_rounded_time =
        is_number(first) && !pmu_is_digits(first) &&
        (is_value(second) || pmu_stat_parse_cpu(second, &cpu) || pmu_stat_is_aggregate(second));
    row->is_summary = pmu_span_is(first, "summary");
    if (row->is_summary || ((pmu_stat_is_time(first) || is_rounded_time) &&
                            pmu_parse_interval(first, &row->parsed.count)))
        fields->next++;
    take_place(fields, &row->parsed);
}

static bool has_open_slash(struct pmu_span name)
{
    bool is_open = false;
    for (size_t i = 0; i < name.size; i++)
        is_open ^= name.at[i] == '/';
    return is_open;
}

static struct pmu_span take_event(struct fields *fields)
{
    const char *separator = fields->style->separator;
    bool splits_names = !separator[1] && strchr(":._-", separator[0]);
    struct pmu_span name = take(fields, 1);
    while (fields_left(fields) &&
           (has_open_slash(name) || (splits_names && is_word(peek(fields, 0)))))
        name = pmu_span_join(name, take(fields, 1));
    return name;
}

static bool take_spread(struct fields *fields, struct pmu_stat_row *row)
{
    struct pmu_span second = peek(fields, 1);
    bool is_split = fields->splits_numbers && pmu_is_digits(peek(fields, 0)) &&
                    second.size == strlen("00%") && !pmu_span_contains(second, ".");
    if (!pmu_span_ends(is_split ? second : peek(fields, 0), "%"))
        return true;
    struct pmu_span number = take(fields, is_split ? 2 : 1);
    return pmu_stat_row_set_pct(row, pmu_span_head(number, number.size - 1), true);
}

static bool take_running(struct fields *fields, struct pmu_stat_row *row)
{
    struct pmu_count *count = &row->parsed.count;
    if (!pmu_stat_row_set_runtime(row, take(fields, 1)))
        return false;
    bool is_split =
        has_split_number(fields) && peek(fields, 1).size == 2 && !is_word(peek(fields, 2));
    struct pmu_span pct = take(fields, is_split ? 2 : 1);
    fields->style->has_comma = pmu_span_contains(pct, ",");
    return pct.size && pmu_stat_row_set_pct(row, pct, false) && count->running_pct <= 100;
}

// With a decimal comma, perf may print only the whole part of a metric.
static bool take_metric(struct fields *fields, struct pmu_stat_row *row)
{
    while (fields_left(fields) > 1 && !peek(fields, 0).size)
        fields->next++;
    struct pmu_span first = peek(fields, 0), value = pmu_span("", 0);
    if ((!is_word(first) && !pmu_span_starts(first, "%")) || pmu_is_among(first, "nan -nan inf"))
        value = take(fields, has_split_number(fields) ? 2 : 1);
    struct pmu_span label = take(fields, fields_left(fields));
    if (fields->style->has_comma && pmu_is_digits(value) && label.size) {
        row->has_cut_metric = true;
        return true;
    }
    if (!value.size && !pmu_span_starts(label, "%")) {
        row->heading = label;
        return true;
    }
    return pmu_stat_row_add_metric(row, value, label);
}

// A further metric of the row above, or the heading of a group of them.
static enum pmu_stat_evidence take_metric_row(struct fields *fields, struct pmu_stat_row *row)
{
    while (fields_left(fields) && !peek(fields, 0).size)
        fields->next++;
    if (pmu_is_digits(peek(fields, 0)) && is_number(peek(fields, 1)) && fields_left(fields) > 3 &&
        !take_running(fields, row))
        return PMU_STAT_OTHER;
    if (!is_word(fields->at[fields->count - 1]) || !take_metric(fields, row) ||
        (row->metric_count && is_number(pmu_span_head(row->metrics[0].name, 1))))
        return PMU_STAT_OTHER;
    bool is_topdown = pmu_span_starts(row->heading, "Topdown") ||
                      (row->metric_count && pmu_span_starts(row->metrics[0].name, "tma_"));
    return is_topdown ? PMU_STAT_CONVINCING : PMU_STAT_FAINT;
}

static enum pmu_stat_evidence take_count_row(struct fields *fields, struct pmu_stat_row *row)
{
    struct pmu_parsed_count *parsed = &row->parsed;
    bool is_split = has_split_number(fields) && peek(fields, 1).size != strlen("000");
    struct pmu_span value = take(fields, is_split ? 2 : 1), unit = peek(fields, 0);
    bool has_unit =
        !unit.size || pmu_is_known_unit(unit) ||
        (is_word(peek(fields, 1)) && !has_open_slash(unit) && !pmu_is_known_event(unit));
    if (has_unit)
        parsed->unit = take(fields, 1);
    parsed->name = take_event(fields);
    // An event with a name= term can be any text, so that is accepted if the row goes on.
    bool is_free_text = !unit.size && is_word(parsed->name) && fields_left(fields) > 1;
    if ((!pmu_could_be_event(parsed->name) && !is_free_text) || is_number(parsed->unit) ||
        (pmu_span_is(parsed->name, "msec") && unit.size) ||
        !pmu_stat_row_set_value(row, value, fields->style->numbers))
        return PMU_STAT_OTHER;
    if (has_unit && fields_left(fields) > 1 && (is_word(peek(fields, 0)) || !peek(fields, 0).size))
        row->cgroup = take(fields, 1);
    if (!take_spread(fields, row))
        return PMU_STAT_OTHER;
    bool has_usual_unit = !parsed->unit.size || pmu_is_known_unit(parsed->unit);
    if (!fields_left(fields)) {
        if (!pmu_is_known_event(parsed->name) || !has_usual_unit)
            return parsed->count.status ? PMU_STAT_CONVINCING : PMU_STAT_FAINT;
        return has_unit || parsed->count.status ? PMU_STAT_CONVINCING : PMU_STAT_PLAUSIBLE;
    }
    if (!has_unit || !take_running(fields, row) || !take_spread(fields, row) ||
        !take_metric(fields, row))
        return PMU_STAT_OTHER;
    row->heading = pmu_span("", 0);
    return has_usual_unit || pmu_is_known_event(parsed->name) ? PMU_STAT_CONVINCING
                                                              : PMU_STAT_FAINT;
}

// Whether an event stands where it would in a row: after a value, or well within many fields.
static bool names_event(const struct fields *fields)
{
    enum {
        FEWEST_IN_FULL_ROW = 5
    };
    bool follows_digit = false;
    for (size_t i = 0; i < fields->count; i++) {
        struct pmu_span field = fields->at[i];
        if ((follows_digit || (i > 1 && fields->count >= FEWEST_IN_FULL_ROW)) &&
            pmu_is_known_event(field) &&
            (i + 1 < fields->count ? !is_word(fields->at[i + 1]) : i < 3))
            return true;
        follows_digit |= field.size && pmu_is_digit(field.at[0]);
    }
    return false;
}

// Whether the fields go on as a full row does, whatever its event: "...4,,NAME,1000,100.00".
static bool has_tail_of_row(const struct fields *fields)
{
    for (const struct pmu_span *name = fields->at + 2; name + 2 < fields->at + fields->count;
         name++) {
        struct pmu_span value = name[-2], unit = name[-1], whole, decimals;
        if (!pmu_span_cut(name[2], '.', &whole, &decimals) &&
            !pmu_span_cut(name[2], ',', &whole, &decimals) && name + 3 < fields->at + fields->count)
            decimals = name[3];
        if (value.size && (!unit.size || pmu_is_known_unit(unit)) && is_word(*name) &&
            pmu_is_digits(name[1]) && pmu_is_digits(whole) && whole.size <= strlen("100") &&
            pmu_is_digits(decimals) && decimals.size == strlen("00"))
            return true;
    }
    return false;
}

static enum pmu_stat_evidence parse_with(struct pmu_span line, struct pmu_stat_style *style,
                                         struct pmu_stat_row *row)
{
    const char *separator = style->separator;
    struct fields fields;
    pmu_stat_row_clear(row);
    if (pmu_span_starts(pmu_span_trim(line), "{\"") || !split(pmu_span_trim(line), style, &fields))
        return PMU_STAT_OTHER;
    take_prefix(&fields, row);
    size_t start = fields.next;
    bool lacks_value = !peek(&fields, 0).size && fields_left(&fields);
    enum pmu_stat_evidence evidence = PMU_STAT_OTHER;
    if (is_value(peek(&fields, 0)))
        evidence = take_count_row(&fields, row);
    if ((separator[0] == ' ' || separator[0] == ':') &&
        !(row->parsed.count.parts & PMU_COUNT_HAS_RUNNING))
        return PMU_STAT_OTHER; // it may be text, or perf script's "12.5: cycles:"
    if (evidence > PMU_STAT_FAINT)
        return evidence;
    if (evidence == PMU_STAT_OTHER && (names_event(&fields) || has_tail_of_row(&fields)))
        return PMU_STAT_BROKEN;
    // Where the separator is a tab, a row's first empty fields look like indentation.
    if (!start && separator[0] == '\t' && line.at[0] == '\t') {
        pmu_stat_row_clear(row);
        lacks_value = true;
    }
    fields.next = start;
    return lacks_value ? take_metric_row(&fields, row) : evidence;
}

// The punctuation after the first field: a separator, or two around an empty field.
static struct pmu_span first_punctuation(struct pmu_span line)
{
    line = pmu_span_trim(line);
    size_t start = pmu_span_starts(line, "<not ") ? strlen("<not ") : 0;
    while (start < line.size &&
           (isalnum((unsigned char)line.at[start]) || line.at[start] == '.' ||
            line.at[start] == ',' || line.at[start] == '>' || line.at[start] == '-'))
        start++;
    size_t end = start;
    while (end < line.size && !isalnum((unsigned char)line.at[end]) && line.at[end] != '<')
        end++;
    return pmu_span(line.at + start, end - start);
}

enum pmu_stat_evidence pmu_stat_parse_csv(struct pmu_span line, struct pmu_stat_style *style,
                                          struct pmu_stat_row *row)
{
    enum pmu_stat_evidence known = PMU_STAT_OTHER;
    if (style->separator[0])
        known = parse_with(line, style, row);
    if (style->is_fixed || known > PMU_STAT_BROKEN)
        return known;
    const char *problem = style->separator[0] ? row->problem : NULL;
    struct pmu_span punctuation = first_punctuation(line);
    const struct pmu_span guesses[] = {
        pmu_span_of(","),  pmu_span_of(";"),
        pmu_span_of("\t"), pmu_span_head(punctuation, punctuation.size / 2),
        punctuation,
    };
    for (size_t i = 0; i < PMU_COUNT_OF(guesses); i++) {
        struct pmu_stat_style guess = {style->numbers};
        if (!guesses[i].size || guesses[i].size >= sizeof(guess.separator) || !guesses[i].at[0])
            continue;
        memcpy(guess.separator, guesses[i].at, guesses[i].size);
        enum pmu_stat_evidence evidence = parse_with(line, &guess, row);
        if (evidence > PMU_STAT_FAINT)
            *style = guess;
        if (evidence > PMU_STAT_FAINT ||
            (evidence == PMU_STAT_FAINT && row->parsed.name.size && !style->separator[0]))
            return evidence;
        if (evidence == PMU_STAT_BROKEN) {
            known = evidence;
            problem = problem ? problem : row->problem;
        }
    }
    row->problem = problem;
    return known;
}
