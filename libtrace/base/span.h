// A view of bytes or text that someone else owns. It need not end in a NUL.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct pmu_span {
    const char *at;
    size_t size;
};

// The arguments of a "%.*s".
#define PMU_SPAN_ARGS(span) (int)(span).size, (span).at

static inline struct pmu_span pmu_span(const void *at, size_t size)
{
    return (struct pmu_span){at, size};
}

static inline struct pmu_span pmu_span_of(const char *text)
{
    return pmu_span(text, strlen(text));
}

// The first `size` bytes, or all if there are fewer.
static inline struct pmu_span pmu_span_head(struct pmu_span span, size_t size)
{
    return pmu_span(span.at, size < span.size ? size : span.size);
}

// What is left after the first `size` bytes.
static inline struct pmu_span pmu_span_after(struct pmu_span span, size_t size)
{
    size_t skipped = size < span.size ? size : span.size;
    return skipped ? pmu_span(span.at + skipped, span.size - skipped) : span;
}

// From the start of `first` to the end of `last`, which are parts of one text.
static inline struct pmu_span pmu_span_join(struct pmu_span first, struct pmu_span last)
{
    return pmu_span(first.at, (size_t)(last.at - first.at) + last.size);
}

static inline bool pmu_span_equal(struct pmu_span a, struct pmu_span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.at, b.at, a.size) == 0);
}

static inline bool pmu_span_is(struct pmu_span span, const char *text)
{
    return pmu_span_equal(span, pmu_span_of(text));
}

static inline bool pmu_span_starts(struct pmu_span span, const char *prefix)
{
    return pmu_span_is(pmu_span_head(span, strlen(prefix)), prefix);
}

static inline bool pmu_span_ends(struct pmu_span span, const char *suffix)
{
    size_t size = strlen(suffix);
    return span.size >= size && pmu_span_is(pmu_span_after(span, span.size - size), suffix);
}

static inline bool pmu_is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static inline bool pmu_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

// Removes `prefix` if the span starts with it.
bool pmu_span_take(struct pmu_span *span, const char *prefix);
bool pmu_span_contains(struct pmu_span span, const char *text);
struct pmu_span pmu_span_trim(struct pmu_span span);

// Removes and returns the next run of non-blanks, which is empty at the end.
struct pmu_span pmu_span_take_word(struct pmu_span *rest);

// Splits at the first `separator`. Without one, `before` is the whole span and `after` is empty.
bool pmu_span_cut(struct pmu_span span, char separator, struct pmu_span *before,
                  struct pmu_span *after);

// The same at the last `separator`.
bool pmu_span_cut_last(struct pmu_span span, char separator, struct pmu_span *before,
                       struct pmu_span *after);
// The same at the first `text`.
bool pmu_span_cut_text(struct pmu_span span, const char *text, struct pmu_span *before,
                       struct pmu_span *after);

// Loops over the parts of `text` between separators, such as its lines.
#define pmu_each_part(part, text, separator)         \
    for (struct pmu_span part, part##_rest = (text); \
         part##_rest.size && (pmu_span_cut(part##_rest, separator, &(part), &part##_rest), true);)

#define pmu_each_word(word, text)                    \
    for (struct pmu_span word, word##_rest = (text); \
         ((word) = pmu_span_take_word(&word##_rest)).size;)

// The longest start of the span that has only these characters.
struct pmu_span pmu_span_leading(struct pmu_span span, const char *characters);

// False for an empty span.
bool pmu_is_digits(struct pmu_span text);

// Ignores the case of ASCII letters.
bool pmu_span_is_like(struct pmu_span text, const char *word);

// Whether `text` is one of `words`, which have single blanks between them. A word that ends in '*'
// stands for all that start with it. The second function ignores case.
bool pmu_span_is_one_of(struct pmu_span text, const char *words);
bool pmu_is_among(struct pmu_span text, const char *words);

// What follows the last slash.
struct pmu_span pmu_base_name(struct pmu_span path);
// Whether the path is that of the folder, or of something below it.
bool pmu_path_is_within(struct pmu_span path, const char *folder);

// A NUL-terminated copy, to be freed.
char *pmu_span_copy(struct pmu_span span);

// These accept the whole span or nothing, and refuse overflow. Hexadecimal may start with 0x.
bool pmu_parse_u64(struct pmu_span digits, uint64_t *value);
bool pmu_parse_hex(struct pmu_span digits, uint64_t *value);
// Decimal, or hexadecimal after 0x.
bool pmu_parse_number(struct pmu_span text, uint64_t *value);
// Refuses UINT32_MAX too, which stands for "absent".
bool pmu_parse_u32(struct pmu_span digits, uint32_t *value);
// A finite decimal number, perhaps with a sign and an exponent.
bool pmu_parse_real(struct pmu_span text, double *value);
