#include "formats/read/number_text.h"

#include <math.h>

#include "formats/utf8.h"

enum {
    ESCAPE = 0x1b,
    GREATEST_EXPONENT = 280, // leaves any value well within a double
    LONGEST_NUMBER = 400,
};

static char ascii_for(struct pmu_character character)
{
    switch (character.code) {
    case 0xa0:   // no-break space
    case 0x2007: // figure space
    case 0x2009: // thin space
    case 0x202f: // narrow no-break space
        return ' ';
    case 0x2019: // Swiss thousands
    case 0x66c:  // Arabic thousands
        return '\'';
    case 0x66b: // Arabic decimal mark
        return '.';
    case 0x2212:
        return '-';
    case PMU_NOT_UTF8: // the no-break space of Latin-1
        return character.bytes.at[0] == '\xa0' ? ' ' : '\0';
    default:
        return '\0';
    }
}

struct pmu_span pmu_plain_text(struct pmu_span text, struct pmu_buffer *scratch)
{
    size_t plain = 0;
    while (plain < text.size && !(text.at[plain] & 0x80) && text.at[plain] != ESCAPE)
        plain++;
    if (plain == text.size)
        return text;
    scratch->count = 0;
    while (text.size) {
        if (pmu_span_take(&text, "\033[")) {
            while (text.size && pmu_take_character(&text).code < '@')
                continue;
            continue;
        }
        struct pmu_character character = pmu_take_character(&text);
        char ascii = ascii_for(character);
        pmu_put_span(scratch, ascii ? pmu_span(&ascii, 1) : character.bytes);
    }
    return pmu_buffer_span(scratch);
}

// Adds the digits that `text` starts with to `value`, and returns how many there were.
static size_t take_digits(struct pmu_span *text, struct pmu_decimal *value, bool is_fraction)
{
    const char *at = text->at;
    struct pmu_decimal number = *value; // a copy stays in registers
    size_t count = 0;
    for (size_t size = text->size; count < size && pmu_is_digit(at[count]); count++) {
        int digit = at[count] - '0';
        bool has_room = number.exponent <= 0 && (number.digits < INT64_MAX / 10 ||
                                                 number.digits <= (INT64_MAX - digit) / 10);
        if (has_room)
            number.digits = number.digits * 10 + digit;
        number.exponent += !has_room - is_fraction;
    }
    *value = number;
    *text = pmu_span_after(*text, count);
    return count;
}

// Groups are of three digits; in India, of two before the last; in Taiwan, of four.
static bool take_groups(struct pmu_span *text, size_t first_size, struct pmu_decimal *value)
{
    char separator = text->at[0];
    size_t inner_size = 0, size = 0;
    if (!value->digits)
        return false;
    while (text->size && text->at[0] == separator) {
        if (inner_size && size != inner_size)
            return false;
        inner_size = size;
        *text = pmu_span_after(*text, 1);
        size = take_digits(text, value, false);
        if (!size)
            return false;
    }
    if (size == 3)
        return inner_size ? (inner_size == 2 || inner_size == 3) && first_size <= inner_size
                          : first_size <= 3;
    return size == 4 && inner_size == 4 && first_size <= 4;
}

static bool take_sign(struct pmu_span *text)
{
    bool is_negative = text->size && text->at[0] == '-';
    if (is_negative || (text->size && text->at[0] == '+'))
        *text = pmu_span_after(*text, 1);
    return is_negative;
}

static bool take_exponent(struct pmu_span *text, struct pmu_decimal *value)
{
    if (!pmu_span_take(text, "e") && !pmu_span_take(text, "E"))
        return false;
    bool is_negative = take_sign(text);
    uint64_t exponent = 0;
    if (!pmu_parse_u64(*text, &exponent) || exponent > GREATEST_EXPONENT)
        return false;
    value->exponent += is_negative ? -(int32_t)exponent : (int32_t)exponent;
    return true;
}

static bool parse(struct pmu_span text, char mark, bool may_be_grouped, struct pmu_decimal *result)
{
    struct pmu_decimal value = {0};
    if (text.size > LONGEST_NUMBER)
        return false;
    bool is_negative = take_sign(&text);
    size_t digits = take_digits(&text, &value, false);
    bool is_grouped = may_be_grouped && text.size && text.at[0] != mark && text.at[0] &&
                      strchr(".,' _", text.at[0]);
    if (is_grouped && !take_groups(&text, digits, &value))
        return false;
    if (text.size && text.at[0] == mark) {
        text = pmu_span_after(text, 1);
        digits = take_digits(&text, &value, true);
    }
    if (!digits || (text.size && (is_grouped || !take_exponent(&text, &value))) ||
        abs(value.exponent) > GREATEST_EXPONENT)
        return false;
    for (; value.exponent < 0 && value.digits % 10 == 0; value.exponent++)
        value.digits /= 10;
    for (; value.exponent > 0 && value.digits <= INT64_MAX / 10; value.exponent--)
        value.digits *= 10;
    *result = (struct pmu_decimal){is_negative ? -value.digits : value.digits, value.exponent};
    return true;
}

bool pmu_parse_grouped(struct pmu_span text, char mark, struct pmu_decimal *value)
{
    return parse(text, mark, true, value);
}

bool pmu_parse_ungrouped(struct pmu_span text, struct pmu_decimal *value)
{
    return parse(text, '.', false, value) || parse(text, ',', false, value);
}

enum pmu_marks pmu_decimal_marks(struct pmu_span text)
{
    struct pmu_decimal value;
    if (pmu_is_digits(text) && text.size < GREATEST_EXPONENT)
        return PMU_MARKS_EITHER;
    return (pmu_parse_grouped(text, '.', &value) ? PMU_MARKS_POINT : PMU_MARKS_NONE) |
           (pmu_parse_grouped(text, ',', &value) ? PMU_MARKS_COMMA : PMU_MARKS_NONE);
}

bool pmu_number_is_ambiguous(struct pmu_span text)
{
    return !pmu_is_digits(text) && pmu_decimal_marks(text) == PMU_MARKS_EITHER &&
           (pmu_span_contains(text, ".") || pmu_span_contains(text, ","));
}

struct pmu_number_format pmu_number_format_of(char mark)
{
    if (!mark)
        return (struct pmu_number_format){0};
    return (struct pmu_number_format){mark == '.' ? PMU_MARKS_COMMA : PMU_MARKS_POINT, true};
}

void pmu_learn_number(struct pmu_number_format *format, struct pmu_span text)
{
    enum pmu_marks marks = format->is_given ? PMU_MARKS_NONE : pmu_decimal_marks(text);
    if (marks)
        format->ruled_out |= PMU_MARKS_EITHER & ~marks;
}

char pmu_decimal_mark_of(struct pmu_number_format format)
{
    if (format.ruled_out == PMU_MARKS_COMMA)
        return '.';
    return format.ruled_out == PMU_MARKS_POINT ? ',' : '\0';
}

const char *pmu_read_number(struct pmu_number_format format, struct pmu_span text, char usual_mark,
                            struct pmu_decimal *value)
{
    char mark = pmu_decimal_mark_of(format);
    if (mark && pmu_parse_grouped(text, mark, value))
        return NULL;
    enum pmu_marks marks = pmu_decimal_marks(text);
    if (!marks)
        return "not a number";
    if (mark)
        return "it does not have the file's decimal mark; see --decimal-mark";
    bool is_ambiguous = pmu_number_is_ambiguous(text);
    if (format.ruled_out && (is_ambiguous || marks != PMU_MARKS_EITHER))
        return "the file has both decimal marks; mend it, or give --decimal-mark";
    if (is_ambiguous && !usual_mark)
        return "ambiguous; give --decimal-mark";
    if (!is_ambiguous)
        usual_mark = marks & PMU_MARKS_POINT ? '.' : ',';
    pmu_parse_grouped(text, usual_mark, value);
    return NULL;
}

bool pmu_parse_absence(struct pmu_span text, uint32_t *status)
{
    if (text.size && !strchr("<nNiImM-#?\xe2", text.at[0])) // how the words below start
        return false;
    if (pmu_span_is_like(text, "<not counted>") || pmu_span_is_like(text, "not counted"))
        *status = PMU_COUNT_NOT_COUNTED;
    else if (pmu_span_is_like(text, "<not supported>") || pmu_span_is_like(text, "not supported"))
        *status = PMU_COUNT_NOT_SUPPORTED;
    else if (!text.size || pmu_is_among(text, "nan -nan inf -inf n/a #n/a na null none nil - -- "
                                              "\u2013 \u2014 ? missing #div/0! <not"))
        *status = PMU_COUNT_MISSING;
    else
        return false;
    return true;
}

bool pmu_set_interval(struct pmu_count *count, struct pmu_decimal seconds)
{
    struct pmu_decimal scaled = {seconds.digits, seconds.exponent + 9};
    double value = scaled.exponent ? round(pmu_decimal_value(scaled)) : (double)scaled.digits;
    if (value < 0 || value >= 0x1p63)
        return false;
    count->time = scaled.exponent ? (uint64_t)value : (uint64_t)scaled.digits;
    count->parts |= PMU_COUNT_HAS_TIME;
    return true;
}

bool pmu_parse_interval(struct pmu_span seconds, struct pmu_count *count)
{
    struct pmu_decimal value;
    return pmu_parse_ungrouped(seconds, &value) && pmu_set_interval(count, value);
}
