// perf stat's rows for people:
//   [TIME] [PLACE [CPUS]] VALUE [UNIT] EVENT [CGROUP] [# METRIC]... [( +- SPREAD% )] [(RUNNING%)]
#include <ctype.h>

#include "formats/read/known_names.h"
#include "formats/read/stat/row.h"

enum {
    MOST_WORDS = 4, // a unit, an event, its [pmu] and a cgroup
    GROUP_SIZE = 3,
    NAME_WIDTH = 25,
};

static size_t blanks_at(struct pmu_span text)
{
    return pmu_span_leading(text, " \t\r\n").size;
}

static struct pmu_span first_word(struct pmu_span text)
{
    return pmu_span_take_word(&text);
}

// Whether `text` goes on with a number that is grouped by blanks.
static bool starts_with_group(struct pmu_span text)
{
    struct pmu_span word = first_word(text);
    return blanks_at(text) == 1 && text.at[0] == ' ' && word.size >= GROUP_SIZE &&
           pmu_is_digits(pmu_span_head(word, GROUP_SIZE)) &&
           (word.size == GROUP_SIZE || word.at[GROUP_SIZE] == ',' || word.at[GROUP_SIZE] == '.');
}

static bool starts_with_value(struct pmu_span text)
{
    struct pmu_span word = first_word(text);
    return word.size && (pmu_is_digit(word.at[0]) || pmu_span_is(word, "<not"));
}

static struct pmu_span take_value(struct pmu_span *rest)
{
    struct pmu_span value = pmu_span_take_word(rest);
    if (pmu_span_is(value, "<not"))
        return pmu_span_join(value, pmu_span_take_word(rest));
    while (starts_with_group(*rest))
        value = pmu_span_join(value, pmu_span_take_word(rest));
    return value;
}

// An aggregate is followed by its number of CPUs, except for a `percore` event.
static void take_cpu_count(struct pmu_span *rest, struct pmu_count *count)
{
    struct pmu_span after = *rest, word = pmu_span_take_word(&after);

    bool starts_count = blanks_at(*rest) > 1 && starts_with_group(after);
    bool ends_prefix = starts_with_value(after) || !pmu_span_trim(after).size ||
                       pmu_span_is_one_of(first_word(after), "#* Topdown*");
    if (!starts_count && ends_prefix && pmu_parse_u32(word, &count->cpu_count))
        *rest = after;
}

// A thread's name may hold blanks, and start with a digit.
static void take_thread(struct pmu_span *rest, struct pmu_parsed_count *parsed)
{
    struct pmu_span after = *rest, name = pmu_span_take_word(&after);
    for (size_t words = 0; name.size && words < MOST_WORDS; words++) {
        if (pmu_stat_is_thread(name) &&
            (starts_with_value(after) || pmu_span_starts(first_word(after), "#"))) {
            parsed->place = name;
            *rest = after;
            return;
        }
        if (blanks_at(after) != 1 || pmu_span_contains(name, "#"))
            return;
        name = pmu_span_join(name, pmu_span_take_word(&after));
    }
}

struct pmu_span pmu_stat_take_text_prefix(struct pmu_span line, struct pmu_stat_row *row)
{
    struct pmu_parsed_count *parsed = &row->parsed;
    struct pmu_span rest = line, word = pmu_span_take_word(&rest);
    if (pmu_stat_is_time(word) && pmu_parse_interval(word, &row->parsed.count)) {
        line = rest;
        word = pmu_span_take_word(&rest);
    }
    if (pmu_stat_parse_cpu(word, &parsed->count.cpu))
        return rest;
    if (pmu_stat_is_aggregate(word)) {
        parsed->place = word;
        take_cpu_count(&rest, &parsed->count);
        return rest;
    }
    take_thread(&line, parsed);
    return line;
}

// The size of "(51.3%)", "[51.3%]", "(scaled from 51.3%)" or "( +- 1.2% )" at the start of `text`,
// or 0.
static size_t take_percentage(struct pmu_span text, struct pmu_stat_row *row)
{
    enum {
        LONGEST = 40
    };
    struct pmu_span inside, rest;
    if ((text.at[0] != '(' && text.at[0] != '[') ||
        !pmu_span_cut(pmu_span_head(pmu_span_after(text, 1), LONGEST),
                      text.at[0] == '(' ? ')' : ']', &inside, &rest))
        return 0;
    struct pmu_span number = pmu_span_trim(inside);
    bool is_spread = pmu_span_take(&number, "+-");
    pmu_span_take(&number, "scaled from");
    if (!pmu_span_ends(number, "%") ||
        !pmu_stat_row_set_pct(row, pmu_span_trim(pmu_span_head(number, number.size - 1)),
                              is_spread))
        return 0;
    return inside.size + 2;
}

// Removes and returns what comes before the next metric or percentage. Percentages that follow it
// go into the row.
static struct pmu_span take_segment(struct pmu_span *rest, struct pmu_stat_row *row)
{
    size_t size = 0, skipped = 0;
    while (size < rest->size && rest->at[size] != '#' &&
           !(skipped = take_percentage(pmu_span_after(*rest, size), row)))
        size++;
    struct pmu_span segment = pmu_span_head(*rest, size);
    for (*rest = pmu_span_after(*rest, size); skipped;) {
        *rest = pmu_span_trim(pmu_span_after(*rest, skipped));
        skipped = rest->size ? take_percentage(*rest, row) : 0;
    }
    return segment;
}

static struct pmu_span take_metric_value(struct pmu_span *text)
{
    struct pmu_span value, rest = *text;
    pmu_span_cut(pmu_span_take_word(&rest), '%', &value, &rest);
    *text = pmu_span_after(*text, blanks_at(*text) + value.size);
    return value;
}

// Reads each "# VALUE LABEL". Text after a '#' is skipped if it is a comment with no number, or a
// row that was commented out.
static bool take_metrics(struct pmu_span rest, struct pmu_stat_row *row)
{
    while (pmu_span_take(&rest, "#")) {
        struct pmu_span label = take_segment(&rest, row), value = take_metric_value(&label);
        struct pmu_span name = pmu_span_trim(label);
        bool is_row = pmu_is_known_event(name) && islower((unsigned char)name.at[0]);
        if (!is_row && !pmu_stat_row_add_metric(row, value, label) && row->problem)
            return false;
    }
    return !rest.size || pmu_span_starts(rest, "<");
}

// A unit stands one blank after the value, and an event without one stands further off.
static bool starts_with_unit(const struct pmu_span words[2], size_t gap)
{
    return pmu_is_known_unit(words[0]) ||
           (gap == 1 && !pmu_is_known_event(words[0]) &&
            (pmu_is_known_event(words[1]) || pmu_span_contains(words[1], "_")));
}

// Sorts the words after the value into unit, event and cgroup.
static bool take_names(struct pmu_span text, struct pmu_stat_row *row)
{
    struct pmu_span words[MOST_WORDS + 1];
    size_t count = 0, gap = blanks_at(text);
    for (struct pmu_span word; count <= MOST_WORDS && (word = pmu_span_take_word(&text)).size;) {
        if (count && word.at[0] == '[' && pmu_span_ends(word, "]"))
            words[count - 1] = pmu_span_join(words[count - 1], word);
        else if (count && pmu_span_is(word, "(msec)")) // as perf once printed its clocks
            row->parsed.unit = pmu_span_of("msec");
        else if (word.at[0] == '<' || pmu_span_starts(word, "//"))
            break; // a remark, such as "<== here"
        else
            words[count++] = word;
    }
    size_t event = count > 1 && starts_with_unit(words, gap);
    if (!count || count > event + 2)
        return false;
    if (event)
        row->parsed.unit = words[0];
    row->parsed.name = words[event];
    if (count > event + 1) {
        row->cgroup = words[event + 1];
        // perf pads a short event's name before a cgroup. Two words of a sentence are not padded.
        if (row->cgroup.at == words[event].at + words[event].size + 1 &&
            !pmu_span_contains(row->cgroup, "/") && words[event].size < NAME_WIDTH)
            return false;
    }
    return pmu_could_be_event(words[event]) && !(count == 1 && pmu_is_known_unit(words[0])) &&
           !pmu_decimal_marks(row->cgroup) && !pmu_span_starts(row->cgroup, "(");
}

static bool looks_like_row(struct pmu_span text)
{
    struct pmu_span first = pmu_span_take_word(&text);
    bool has_number = pmu_span_starts(first, "<");
    for (size_t i = 0; i < first.size; i++)
        has_number |= pmu_is_digit(first.at[i]);
    for (size_t words = 0; has_number && words < MOST_WORDS; words++) {
        struct pmu_span word = pmu_span_take_word(&text);
        if (pmu_is_known_event(word))
            return !pmu_span_trim(text).size || blanks_at(text) > 1 ||
                   pmu_span_starts(first_word(text), "#");
    }
    return false;
}

bool pmu_stat_has_aligned_value(struct pmu_span line)
{
    if (pmu_span_starts(first_word(line), "#"))
        return false;
    for (struct pmu_span word; (word = pmu_span_take_word(&line)).size;)
        if (pmu_is_digit(word.at[word.size - 1]) && pmu_could_be_event(first_word(line)) &&
            (blanks_at(line) > 1 || pmu_span_starts(line, " msec ")) &&
            (pmu_decimal_marks(word) || pmu_span_contains(word, ",")))
            return true;
    return false;
}

static enum pmu_stat_evidence weigh(const struct pmu_stat_row *row, bool is_aligned)
{
    const struct pmu_parsed_count *parsed = &row->parsed;
    if (parsed->count.parts || parsed->count.status || row->metric_count)
        return PMU_STAT_CONVINCING;
    if (pmu_is_known_event(parsed->name))
        return is_aligned || parsed->unit.size ? PMU_STAT_CONVINCING : PMU_STAT_PLAUSIBLE;
    bool is_grouped = !pmu_is_digits(row->value) && !parsed->count.value.exponent;
    return (is_aligned || is_grouped) && !row->cgroup.size ? PMU_STAT_PLAUSIBLE : PMU_STAT_FAINT;
}

// "TopdownL1 (cpu_core)  # 2.8 %  tma_bad_speculation", or a metric that is on its own.
static enum pmu_stat_evidence take_heading(struct pmu_span heading, struct pmu_stat_row *row)
{
    row->heading = pmu_span_trim(heading);
    struct pmu_span rest = row->heading, name = pmu_span_take_word(&rest);
    rest = pmu_span_trim(rest);
    if (!row->metric_count || (name.size && !isupper((unsigned char)name.at[0])) ||
        (rest.size && rest.at[0] != '('))
        return PMU_STAT_OTHER;
    return pmu_span_starts(row->metrics[0].name, "tma_") || row->parsed.count.parts
               ? PMU_STAT_CONVINCING
               : PMU_STAT_FAINT;
}

enum pmu_stat_evidence pmu_stat_parse_text(struct pmu_span line, struct pmu_number_format numbers,
                                           struct pmu_stat_row *row)
{
    pmu_stat_row_clear(row);
    struct pmu_span rest = pmu_stat_take_text_prefix(line, row), front = take_segment(&rest, row),
                    names = front;
    bool has_whole_tail = take_metrics(rest, row);
    if (!starts_with_value(front) && !looks_like_row(front))
        return has_whole_tail ? take_heading(front, row) : PMU_STAT_OTHER;
    struct pmu_span value = take_value(&names);
    bool has_exponent = pmu_is_digit(value.at[0]) && pmu_span_contains(value, "e");
    if (has_exponent || !take_names(names, row) || !pmu_stat_row_set_value(row, value, numbers) ||
        !has_whole_tail)
        return looks_like_row(front) || row->metric_count ? PMU_STAT_BROKEN : PMU_STAT_OTHER;
    enum pmu_stat_evidence evidence = weigh(row, blanks_at(names) > 1);
    // perf leaves out the share of a counter that ran all the time, even in an interval in which
    // that was no time at all.
    const struct pmu_count *count = &row->parsed.count;
    if (count->status == PMU_COUNT_OK ||
        (count->status == PMU_COUNT_NOT_COUNTED && count->parts & PMU_COUNT_HAS_TIME))
        pmu_stat_row_set_pct(row, pmu_span_of("100"), false);
    return evidence;
}

// Whether a mail program broke the row inside its last metric.
static bool ends_inside_metric(struct pmu_span text)
{
    struct pmu_span before;
    if (!pmu_span_cut_last(text, '#', &before, &text))
        return false;
    take_metric_value(&text);
    text = pmu_span_trim(text);
    return !text.size || pmu_span_is(text, "%");
}

static bool ends_after_value(struct pmu_span text, struct pmu_stat_row *scratch)
{
    text = pmu_stat_take_text_prefix(text, scratch);
    return pmu_decimal_marks(take_value(&text)) && !pmu_span_trim(text).size;
}

// Whether `line` has only further metrics or percentages, perhaps after the row's time and place.
static bool take_addition(struct pmu_span before, struct pmu_span *line,
                          struct pmu_stat_row *scratch)
{
    struct pmu_span added = pmu_span_trim(pmu_stat_take_text_prefix(*line, scratch)), rest = added;
    struct pmu_span prefix = pmu_span_trim(pmu_span_head(*line, (size_t)(added.at - line->at)));
    scratch->parsed.count.parts = 0;
    if (!added.size || take_segment(&rest, scratch).size ||
        (prefix.size && !pmu_span_equal(pmu_span_head(before, prefix.size), prefix)))
        return false;
    *line = added;
    return scratch->parsed.count.parts || (take_metrics(rest, scratch) && scratch->metric_count) ||
           ends_inside_metric(added);
}

// Whether `line` is the end of a metric that `before` began.
static bool finishes_metric(struct pmu_span before, struct pmu_span line,
                            struct pmu_stat_row *scratch)
{
    if (!pmu_span_contains(before, "#") || line.at[0] == '#')
        return false;
    if (starts_with_value(line))
        return pmu_span_ends(before, " #") && !looks_like_row(line);
    if (pmu_stat_take_text_prefix(line, scratch).size != line.size)
        return false;
    scratch->parsed.count.parts = 0;
    take_segment(&line, scratch);
    return (scratch->parsed.count.parts && !line.size) || ends_inside_metric(before);
}

struct pmu_span pmu_stat_text_continuation(struct pmu_span before, struct pmu_span line)
{
    struct pmu_stat_row scratch;
    struct pmu_span none = {0};
    pmu_stat_row_clear(&scratch);
    line = pmu_span_trim(line);
    if (pmu_is_known_event(first_word(line)) && ends_after_value(before, &scratch))
        return line;
    if (!take_addition(before, &line, &scratch) && !finishes_metric(before, line, &scratch))
        return none;
    return pmu_stat_parse_text(before, pmu_number_format_of(0), &scratch) != PMU_STAT_OTHER ? line
                                                                                            : none;
}
