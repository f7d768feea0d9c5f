// perf script aligns its numbers to the right, so the blanks before a word tell its field.
#pragma once

#include "libtrace/base/span.h"

enum {
    PMU_ADDRESS_WIDTH = 16, // of an address, a weight or a data source
    PMU_COMM_WIDTH = 16,
    PMU_PERIOD_WIDTH = 10,
    PMU_TID_WIDTH = 5,
    PMU_NEWER_TID_WIDTH = 7,
};

struct pmu_word {
    struct pmu_span text; // empty after the last word
    size_t width;         // its size with the spaces before it
    bool follows_tab;     // those spaces follow a tab
};

static inline const char *pmu_span_end(struct pmu_span span)
{
    return span.at + span.size;
}

static inline struct pmu_span pmu_span_between(const char *start, const char *end)
{
    return pmu_span(start, (size_t)(end - start));
}

static inline struct pmu_word pmu_take_word(struct pmu_span *rest)
{
    const char *at = rest->at, *end = pmu_span_end(*rest), *field = at;
    for (; at < end && (*at == ' ' || *at == '\t'); at++)
        if (*at == '\t')
            field = at + 1;
    const char *start = at;
    while (at < end && *at != ' ' && *at != '\t')
        at++;
    struct pmu_word word = {pmu_span_between(start, at), (size_t)(at - field), field != rest->at};
    *rest = pmu_span_between(at, end);
    return word;
}

static inline struct pmu_word pmu_first_word(struct pmu_span text)
{
    return pmu_take_word(&text);
}

static inline bool pmu_is_hex_digit(char c)
{
    return pmu_is_digit(c) | (c >= 'a' && c <= 'f'); // a branch would often be mispredicted
}

// How many lower-case hex digits the text starts with.
static inline size_t pmu_hex_prefix(struct pmu_span text)
{
    size_t size = 0;
    while (size < text.size && pmu_is_hex_digit(text.at[size]))
        size++;
    return size;
}

// Removes the lower-case hex digits that end the text, and `mark` before them, if it has both.
static inline bool pmu_take_hex_suffix(struct pmu_span *text, const char *mark,
                                       struct pmu_span *digits)
{
    size_t size = text->size;
    while (size && pmu_is_hex_digit(text->at[size - 1]))
        size--;
    *digits = pmu_span_after(*text, size);
    if (!digits->size || !pmu_span_ends(pmu_span_head(*text, size), mark))
        return false;
    text->size = size - strlen(mark);
    return true;
}

// An address as perf prints it in a column: in lower case, without 0x.
static inline bool pmu_is_address(struct pmu_span word)
{
    return word.size && word.size <= PMU_ADDRESS_WIDTH && pmu_hex_prefix(word) == word.size;
}

static inline bool pmu_is_padded_number(struct pmu_word word)
{
    return word.width >= PMU_ADDRESS_WIDTH && pmu_is_address(word.text);
}

// Removes and returns the last word, but not the blanks before it.
static inline struct pmu_word pmu_take_last_word(struct pmu_span *rest)
{
    const char *end = pmu_span_end(*rest);
    while (end > rest->at && pmu_is_blank(end[-1]))
        end--;
    const char *start = end;
    while (start > rest->at && !pmu_is_blank(start[-1]))
        start--;
    const char *field = start;
    while (field > rest->at && field[-1] == ' ')
        field--;
    struct pmu_word word = {pmu_span_between(start, end), (size_t)(end - field),
                            field > rest->at && field[-1] == '\t'};
    *rest = pmu_span_between(rest->at, start);
    return word;
}

static inline struct pmu_word pmu_last_word(struct pmu_span text)
{
    return pmu_take_last_word(&text);
}

// A pid, tid or CPU, where -1 becomes all ones.
static inline bool pmu_parse_task_id(struct pmu_span word, uint32_t *id)
{
    uint64_t value = UINT32_MAX;
    if (!pmu_span_is(word, "-1") && (!pmu_parse_u64(word, &value) || value > UINT32_MAX))
        return false;
    *id = (uint32_t)value;
    return true;
}
