#include "libtrace/base/span.h"

#include <math.h>
#include <strings.h>

#include "libtrace/base/memory.h"

bool pmu_span_take(struct pmu_span *span, const char *prefix)
{
    if (!pmu_span_starts(*span, prefix))
        return false;
    *span = pmu_span_after(*span, strlen(prefix));
    return true;
}

// On a line of text this is several times quicker than memmem, which first builds a table.
static const char *find(struct pmu_span span, const char *text)
{
    for (const char *first; span.size && (first = memchr(span.at, text[0], span.size));) {
        span = pmu_span_after(span, (size_t)(first - span.at));
        if (pmu_span_starts(span, text))
            return first;
        span = pmu_span_after(span, 1);
    }
    return NULL;
}

bool pmu_span_contains(struct pmu_span span, const char *text)
{
    return !*text || find(span, text);
}

static struct pmu_span trim_start(struct pmu_span span)
{
    size_t blanks = 0;
    while (blanks < span.size && pmu_is_blank(span.at[blanks]))
        blanks++;
    return pmu_span_after(span, blanks);
}

struct pmu_span pmu_span_trim(struct pmu_span span)
{
    while (span.size && pmu_is_blank(span.at[span.size - 1]))
        span.size--;
    return trim_start(span);
}

struct pmu_span pmu_span_take_word(struct pmu_span *rest)
{
    struct pmu_span text = trim_start(*rest);
    size_t size = 0;
    while (size < text.size && !pmu_is_blank(text.at[size]))
        size++;
    *rest = pmu_span_after(text, size);
    return pmu_span_head(text, size);
}

static bool cut_at(struct pmu_span span, const char *found, size_t found_size,
                   struct pmu_span *before, struct pmu_span *after)
{
    size_t size = found ? (size_t)(found - span.at) : span.size;
    *before = pmu_span_head(span, size);
    *after = pmu_span_after(span, size + found_size);
    return found;
}

bool pmu_span_cut(struct pmu_span span, char separator, struct pmu_span *before,
                  struct pmu_span *after)
{
    return cut_at(span, span.size ? memchr(span.at, separator, span.size) : NULL, 1, before, after);
}

bool pmu_span_cut_last(struct pmu_span span, char separator, struct pmu_span *before,
                       struct pmu_span *after)
{
    return cut_at(span, span.size ? memrchr(span.at, separator, span.size) : NULL, 1, before,
                  after);
}

bool pmu_span_cut_text(struct pmu_span span, const char *text, struct pmu_span *before,
                       struct pmu_span *after)
{
    return cut_at(span, find(span, text), strlen(text), before, after);
}

struct pmu_span pmu_span_leading(struct pmu_span span, const char *characters)
{
    size_t size = 0;
    while (size < span.size && span.at[size] && strchr(characters, span.at[size]))
        size++;
    return pmu_span_head(span, size);
}

bool pmu_is_digits(struct pmu_span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!pmu_is_digit(text.at[i]))
            return false;
    return text.size;
}

bool pmu_span_is_like(struct pmu_span text, const char *word)
{
    return text.size == strlen(word) && (!text.size || strncasecmp(text.at, word, text.size) == 0);
}

static bool is_in_list(struct pmu_span text, const char *words,
                       int (*compare)(const char *, const char *, size_t))
{
    while (*words) {
        const char *end = strchrnul(words, ' ');
        bool is_prefix = end[-1] == '*';
        size_t size = (size_t)(end - words) - is_prefix;
        if ((is_prefix ? size <= text.size : size == text.size) &&
            compare(words, text.at, size) == 0)
            return true;
        words = *end ? end + 1 : end;
    }
    return false;
}

bool pmu_span_is_one_of(struct pmu_span text, const char *words)
{
    return is_in_list(text, words, strncmp);
}

bool pmu_is_among(struct pmu_span text, const char *words)
{
    return is_in_list(text, words, strncasecmp);
}

struct pmu_span pmu_base_name(struct pmu_span path)
{
    const char *slash = path.size ? memrchr(path.at, '/', path.size) : NULL;
    return slash ? pmu_span_after(path, (size_t)(slash - path.at) + 1) : path;
}

bool pmu_path_is_within(struct pmu_span path, const char *folder)
{
    return pmu_span_take(&path, folder) &&
           (!path.size || path.at[0] == '/' || pmu_span_ends(pmu_span_of(folder), "/"));
}

char *pmu_span_copy(struct pmu_span span)
{
    char *copy = pmu_alloc(span.size + 1, 1);
    if (span.size)
        memcpy(copy, span.at, span.size);
    return copy;
}

static unsigned digit_value(char c)
{
    // Whether a hex digit is a letter cannot be guessed, so there is no branch.
    unsigned decimal = (unsigned)(c - '0'), letter = (unsigned)((c | ('a' - 'A')) - 'a');
    return (decimal < 10) * (decimal + 1) + (letter < 6) * (letter + 11) - 1;
}

static inline bool parse_in_base(struct pmu_span digits, unsigned base, uint64_t *value)
{
    uint64_t total = 0;
    for (size_t i = 0; i < digits.size; i++) {
        unsigned digit = digit_value(digits.at[i]);
        if (digit >= base || __builtin_mul_overflow(total, base, &total) ||
            __builtin_add_overflow(total, digit, &total))
            return false;
    }
    if (digits.size)
        *value = total;
    return digits.size > 0;
}

bool pmu_parse_u64(struct pmu_span digits, uint64_t *value)
{
    return parse_in_base(digits, 10, value);
}

bool pmu_parse_hex(struct pmu_span digits, uint64_t *value)
{
    if (pmu_span_starts(digits, "0x") || pmu_span_starts(digits, "0X"))
        digits = pmu_span_after(digits, 2);
    return parse_in_base(digits, 16, value);
}

bool pmu_parse_number(struct pmu_span text, uint64_t *value)
{
    return pmu_is_among(text, "0x*") ? pmu_parse_hex(text, value) : pmu_parse_u64(text, value);
}

bool pmu_parse_u32(struct pmu_span digits, uint32_t *value)
{
    uint64_t wide = 0;
    if (!pmu_parse_u64(digits, &wide) || wide >= UINT32_MAX)
        return false;
    *value = (uint32_t)wide;
    return true;
}

bool pmu_parse_real(struct pmu_span text, double *value)
{
    char copy[400]; // holds any double written out in full
    if (text.size == 0 || text.size >= sizeof(copy))
        return false;
    memcpy(copy, text.at, text.size);
    copy[text.size] = '\0';
    if (strspn(copy, "0123456789+-.eE") != text.size)
        return false;
    char *end = NULL;
    double parsed = strtod(copy, &end);
    if (*end || !isfinite(parsed))
        return false;
    *value = parsed;
    return true;
}
