#include "libtrace/base/list.h"

#include <ctype.h>

#include "libtrace/base/buffer.h"

void pmu_list_deinit(struct pmu_list *list)
{
    pmu_each (word, list)
        free(*word);
    pmu_vec_deinit(list);
}

void pmu_list_add(struct pmu_list *list, struct pmu_span word)
{
    pmu_vec_push(list, pmu_span_copy(word));
}

// The size of the bracketed text that starts `text`, or 0 if it never closes.
static size_t bracketed_size(struct pmu_span text, char close)
{
    size_t depth = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.at[i] == text.at[0])
            depth++;
        else if (text.at[i] == close && --depth == 0)
            return i + 1;
    }
    return 0;
}

static bool is_name_char(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.' || c == ':';
}

// The size of an event's /terms/ at the start of `text`, or 0 if the slash belongs to a path.
// Only modifiers may follow an event's closing slash, and terms that hold a comma hold a '='.
static size_t terms_size(struct pmu_span text)
{
    struct pmu_span terms, rest, modifiers;
    if (!pmu_span_cut(pmu_span_after(text, 1), '/', &terms, &rest))
        return 0;
    pmu_span_cut(rest, ',', &modifiers, &rest);
    bool is_closed = modifiers.size == 0;
    return is_closed || pmu_span_contains(terms, "=") ? terms.size + 2 : 0;
}

// How many bytes from `at` on belong together.
static size_t unit_size(struct pmu_span items, size_t at)
{
    static const char openers[] = "<({[", closers[] = ">)}]";
    struct pmu_span rest = pmu_span_after(items, at);
    const char *opener = memchr(openers, rest.at[0], sizeof(openers) - 1);
    size_t size = 0;
    struct pmu_span before = pmu_span_head(items, at);
    if (opener && !pmu_span_ends(before, "operator") && !pmu_span_ends(before, "operator<"))
        size = bracketed_size(rest, closers[opener - openers]);
    else if (rest.at[0] == '/' && at > 0 && is_name_char(items.at[at - 1]))
        size = terms_size(rest);
    return size ? size : 1;
}

void pmu_list_add_split(struct pmu_list *list, struct pmu_span items)
{
    while (items.size) {
        size_t size = 0;
        while (size < items.size && items.at[size] != ',')
            size += unit_size(items, size);
        struct pmu_span item = pmu_span_trim(pmu_span_head(items, size));
        if (item.size)
            pmu_list_add(list, item);
        items = pmu_span_after(items, size + 1);
    }
}

bool pmu_list_has(const struct pmu_list *list, const char *word)
{
    pmu_each (item, list)
        if (strcmp(*item, word) == 0)
            return true;
    return false;
}

// Edits between two words, ignoring case, where swapping two neighbours is one edit.
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_size = strlen(a), width = strlen(b) + 1;
    PMU_AUTO_FREE size_t *rows = pmu_alloc(3 * width, sizeof(*rows));
    for (size_t i = 0; i <= a_size; i++) {
        size_t *row = rows + i % 3 * width;
        const size_t *above = rows + (i + 2) % 3 * width, *two_above = rows + (i + 1) % 3 * width;
        for (size_t j = 0; j < width; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            size_t skipping = PMU_MIN(above[j], row[j - 1]) + 1;
            row[j] = PMU_MIN(skipping, above[j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = PMU_MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_size % 3 * width + width - 1];
}

// A word that holds the typed one, or starts it, is farther than any slip of the hand.
enum {
    PARTIAL_DISTANCE = 1 << 20,
    LEAST_PART = 3
};

// SIZE_MAX if they are unlike.
static size_t distance_between(const char *typed, const char *known)
{
    size_t typed_size = strlen(typed), known_size = strlen(known);
    size_t tolerated = PMU_MAX(typed_size / 3, 1);
    size_t shorter = PMU_MIN(typed_size, known_size), longer = PMU_MAX(typed_size, known_size);
    size_t edits =
        known_size && longer - shorter <= tolerated ? edit_distance(typed, known) : SIZE_MAX;
    if (edits <= tolerated)
        return edits;
    if (shorter >= LEAST_PART && (strcasestr(known, typed) || !strncasecmp(typed, known, shorter)))
        return PARTIAL_DISTANCE + longer - shorter;
    return SIZE_MAX;
}

void pmu_suggestion_offer(struct pmu_suggestion *suggestion, const char *known)
{
    size_t distance = distance_between(suggestion->typed, known);
    if (distance == SIZE_MAX || strcmp(suggestion->typed, known) == 0)
        return;
    for (size_t i = 0; known && i < PMU_MOST_SUGGESTIONS; i++) {
        if (suggestion->nearest[i] && strcmp(suggestion->nearest[i], known) == 0)
            return;
        if (!suggestion->nearest[i] || distance < suggestion->distances[i]) {
            const char *displaced = suggestion->nearest[i];
            size_t its_distance = suggestion->distances[i];
            suggestion->nearest[i] = known;
            suggestion->distances[i] = distance;
            known = displaced;
            distance = its_distance;
        }
    }
}

char *pmu_suggestion_text(const struct pmu_suggestion *suggestion)
{
    PMU_AUTO_BUFFER text = {0};
    // Slips that are less likely than the best one are no help.
    for (size_t i = 0; i < PMU_MOST_SUGGESTIONS && suggestion->nearest[i]; i++)
        if (suggestion->distances[i] == suggestion->distances[0] ||
            suggestion->distances[0] >= PARTIAL_DISTANCE)
            pmu_putf(&text, "%s'%s'", i ? " or " : "; did you mean ", suggestion->nearest[i]);
    return pmu_format("%s%s", pmu_buffer_text(&text), text.count ? "?" : "");
}
