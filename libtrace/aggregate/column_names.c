#include "libtrace/aggregate/column_names.h"

#include <ctype.h>

#define REPEATS "run rep repeat repetition trial iter iteration round seed"
#define NUMBERING "id no nr num number index idx"

static bool is_of_word(char c)
{
    return isalnum((unsigned char)c) || c & 0x80 || c == '%';
}

// A capital starts a word after a small letter, or before one, as in "numThreads" and "CPUCycles".
static bool starts_word(struct pmu_span name, size_t at)
{
    unsigned char before = (unsigned char)name.at[at - 1], c = (unsigned char)name.at[at];
    bool precedes_small = at + 1 < name.size && islower((unsigned char)name.at[at + 1]);
    return (isupper(c) && (!isupper(before) || precedes_small)) || (isdigit(c) && isalpha(before));
}

// Removes and returns the next word of a name, as in "elapsed_ms", "Time (ms)" or "TimeElapsed".
// It is empty at the end.
static struct pmu_span take_word(struct pmu_span *name)
{
    while (name->size && !is_of_word(name->at[0]))
        *name = pmu_span_after(*name, 1);
    size_t size = name->size > 0;
    while (size < name->size && is_of_word(name->at[size]) && !starts_word(*name, size))
        size++;
    struct pmu_span word = pmu_span_head(*name, size);
    *name = pmu_span_after(*name, size);
    return word;
}

bool pmu_has_word_among(struct pmu_span name, const char *words)
{
    for (struct pmu_span word; (word = take_word(&name)).size;)
        if (pmu_is_among(word, words))
            return true;
    return false;
}

bool pmu_is_spelled_as(struct pmu_span name, const char *words)
{
    PMU_AUTO_BUFFER joined = {0};
    for (struct pmu_span word; (word = take_word(&name)).size;)
        pmu_put_span(&joined, word);
    return joined.count && pmu_is_among(pmu_buffer_span(&joined), words);
}

// Whether a name is one of `words`, with at most a word such as "id" after it.
static bool names_one(struct pmu_span name, const char *words)
{
    if (!pmu_is_among(take_word(&name), words))
        return false;
    struct pmu_span next = take_word(&name);
    return !next.size || (pmu_is_among(next, NUMBERING) && !take_word(&name).size);
}

bool pmu_names_repeats(struct pmu_span name)
{
    return names_one(name, REPEATS);
}

bool pmu_names_one_repeat(struct pmu_span name)
{
    return pmu_is_among(take_word(&name), REPEATS) && pmu_is_digits(take_word(&name)) &&
           !take_word(&name).size;
}

bool pmu_is_numbered(struct pmu_span name, struct pmu_span value)
{
    struct pmu_span word = take_word(&name);
    if (value.size > word.size && strncasecmp(value.at, word.at ?: "", word.size) == 0)
        value = pmu_span_after(value, word.size + !pmu_is_digit(value.at[word.size]));
    return pmu_is_digits(value);
}

enum pmu_run_part pmu_part_named(struct pmu_span name, struct pmu_span value)
{
    if (names_one(name, "cpu core socket node rank"))
        return pmu_is_numbered(name, value) ? PMU_PART_AT_ONCE : PMU_NO_PART;
    if (names_one(name, "thread tid pid comm place"))
        return PMU_PART_AT_ONCE;
    if (names_one(name, "interval function symbol sym dso srcfile srcline inline addr"))
        return PMU_PART_IN_TURN;
    return PMU_NO_PART;
}

enum pmu_run_part pmu_part_of_column(const struct pmu_table *table, size_t column)
{
    struct pmu_span name = pmu_span_of(table->columns.at[column].name);
    enum pmu_run_part part = pmu_part_named(name, pmu_span_of("0"));
    for (size_t row = 0; part && row < table->row_count; row++) {
        struct pmu_cell cell = pmu_table_row(table, row)[column];
        if (cell.kind == PMU_CELL_TEXT)
            part = pmu_part_named(name, pmu_span_of(cell.text));
    }
    return part;
}

static const char *time_unit_of(struct pmu_span word)
{
    static const char *const units[][2] = {
        {"s", "s sec secs seconds"},
        {"ms", "ms msec millis milliseconds"},
        {"us", "us \u00b5s \u03bcs usec micros microseconds"},
        {"ns", "ns nsec nanos nanoseconds"},
    };
    for (size_t i = 0; i < PMU_COUNT_OF(units); i++)
        if (pmu_is_among(word, units[i][1]))
            return units[i][0];
    return NULL;
}

const char *pmu_time_unit_in(struct pmu_span name)
{
    if (pmu_span_contains(name, "/") || pmu_has_word_among(name, "per"))
        return NULL;
    const char *unit = NULL;
    for (struct pmu_span word; (word = take_word(&name)).size;)
        unit = time_unit_of(word);
    return unit;
}

bool pmu_names_elapsed(struct pmu_span name)
{
    // perf's event of that name is in nanoseconds.
    if (pmu_span_is(name, "duration_time") || pmu_span_contains(name, "/"))
        return false;
    bool is_time = false;
    for (struct pmu_span word; (word = take_word(&name)).size;) {
        if (pmu_is_among(word,
                         "time elapsed duration runtime wall walltime wallclock real seconds"))
            is_time = true;
        else if (!pmu_is_among(word, "run exec execution total clock taken in") &&
                 !(time_unit_of(word) && !take_word(&(struct pmu_span){name.at, name.size}).size))
            return false;
    }
    return is_time;
}
