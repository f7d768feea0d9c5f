#include "formats/write/table/shorten.h"

#include <ctype.h>

#include "formats/utf8.h"
#include "formats/write/escape.h"

#define ELLIPSIS "..."

enum {
    ELLIPSIS_SIZE = sizeof(ELLIPSIS) - 1,
    MOST_DIFFERENCES = 3, // that a name keeps; after that it gets a number
    KEPT_BEFORE = 6,      // bytes of a long word around a difference
    KEPT_AFTER = 8,
    RUST_HASH_SIZE = sizeof("::h0123456789abcdef") - 1,
};

// Each byte of a name has a rank, and the lowest ranks go until the name fits.
enum rank {
    NAMESPACE = 1, // within brackets; like BRACKETS, it leaves no ellipsis
    DEEP_ARGUMENTS,
    INNER_ARGUMENTS,
    TRAIT, // the " as Trait" of Rust's <Type as Trait>::method
    PARAMETERS,
    ARGUMENTS,
    BRACKETS,
    SCOPE,                       // the outermost; each further one is a rank higher
    LAST_SEPARATOR = SCOPE + 64, // with it goes the ellipsis for the scopes
    OWN_NAME,                    // its middle; ranks rise towards its ends
    DIFFERENCE = OWN_NAME + 1024,
    INDENTATION,
};

size_t pmu_measure_columns(struct pmu_span text, bool is_code)
{
    (void)is_code;
    return pmu_terminal_width(text);
}

static bool fits(struct pmu_span text, struct pmu_room room)
{
    return room.measure(text, room.is_code) <= room.width;
}

// ---- Ranks ----

static bool is_word_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c & 0x80;
}

// The size of the word that `text` starts with, or of its first symbol. The brackets of an
// operator's name belong to the word.
static size_t token_size(struct pmu_span text)
{
    if (pmu_span_starts(text, "::") || pmu_span_starts(text, "->"))
        return 2;
    size_t size = 0;
    while (size < text.size && is_word_byte(text.at[size]))
        size++;
    struct pmu_span rest = pmu_span_after(text, size);
    if (pmu_span_is(pmu_span_head(text, size), "operator"))
        size += pmu_span_starts(rest, "()") ? 2 : pmu_span_leading(rest, "<>=-").size;
    return PMU_MAX(size, 1);
}

// Where a scan of a name is.
struct scan {
    size_t depth;      // of argument lists
    size_t type_depth; // of brackets that follow no name, such as Rust's around a type
    bool is_in_parameters, is_in_trait;
    bool is_scoped;   // it has a "::", as no heading with a unit does
    bool has_folders; // a slash ends a scope, as in a path or a Java name
    uint32_t scope;   // the rank of the one at hand
};

static uint32_t rank_of_arguments(const struct scan *scan)
{
    uint32_t outer = scan->is_in_parameters ? PARAMETERS : ARGUMENTS;
    return scan->depth > 2     ? DEEP_ARGUMENTS
           : scan->depth == 2  ? INNER_ARGUMENTS
           : scan->is_in_trait ? TRAIT
           : scan->depth       ? outer
                               : BRACKETS;
}

// Moves the scan over the token at the start of `rest`, which may grow, and returns its rank.
static uint32_t rank_token(struct scan *scan, char before, struct pmu_span rest, size_t *size)
{
    char c = rest.at[0];
    // What tells functions of one name apart, as in "A::f (int)", says less than their scopes.
    if (!scan->depth && !scan->type_depth && scan->is_scoped && pmu_span_starts(rest, " (")) {
        *size = strlen(" (");
        scan->depth++;
        scan->is_in_parameters = true;
        return BRACKETS;
    }
    bool is_opening = c == '<' || c == '(', is_closing = c == '>' || c == ')';
    bool follows_name =
        is_word_byte(before) || (before && strchr(c == '(' ? "<>=+-*)]" : ">)]", before));
    if (is_opening && (scan->depth || follows_name)) {
        uint32_t rank = rank_of_arguments(scan);
        if (!scan->depth++)
            scan->is_in_parameters = c == '(';
        return rank;
    }
    if (is_closing && scan->depth) {
        scan->depth--;
        return rank_of_arguments(scan);
    }
    if ((scan->depth || scan->type_depth) && is_word_byte(c) &&
        pmu_span_starts(pmu_span_after(rest, *size), "::")) {
        *size += strlen("::");
        return NAMESPACE;
    }
    if (!scan->depth && (is_opening || (is_closing && scan->type_depth))) {
        scan->type_depth += is_opening ? 1 : SIZE_MAX;
        scan->is_in_trait = false;
    }
    scan->is_in_trait |= !scan->depth && scan->type_depth && pmu_span_starts(rest, " as ");
    if (scan->depth || scan->is_in_trait)
        return rank_of_arguments(scan);
    if (before == ')' && pmu_span_starts(rest, " const")) {
        *size = strlen(" const");
        return BRACKETS;
    }
    if (rest.size == RUST_HASH_SIZE && pmu_span_starts(rest, "::h") &&
        pmu_span_leading(pmu_span_after(rest, 3), "0123456789abcdef").size == rest.size - 3) {
        *size = rest.size;
        return NAMESPACE;
    }
    if (!scan->type_depth && rest.size > *size &&
        (pmu_span_starts(rest, "::") || (c == '/' && scan->has_folders)))
        scan->scope = PMU_MIN(scan->scope + 1, LAST_SEPARATOR - 1);
    return scan->scope;
}

// What a tree puts before a name: blanks, and perhaps the depth as "[70] ".
static size_t indentation_of(struct pmu_span name)
{
    size_t blanks = pmu_span_leading(name, " ").size;
    struct pmu_span depth = pmu_span_leading(pmu_span_after(name, blanks), "[]0123456789 ");
    return blanks + (blanks && pmu_span_ends(depth, "] ") ? depth.size : 0);
}

static void rank_bytes(struct pmu_span name, uint32_t *ranks)
{
    size_t first = indentation_of(name);
    struct scan scan = {.is_scoped = pmu_span_contains(name, "::"),
                        .has_folders = !pmu_span_contains(pmu_span_after(name, first), " "),
                        .scope = SCOPE};
    for (size_t at = 0; at < first; at++)
        ranks[at] = INDENTATION;
    for (size_t at = first; at < name.size;) {
        struct pmu_span rest = pmu_span_after(name, at);
        size_t size = token_size(rest);
        uint32_t rank = rank_token(&scan, (char)(at ? name.at[at - 1] : 0), rest, &size);
        while (size--)
            ranks[at++] = rank;
    }
    size_t own = first;
    while (own < name.size && ranks[own] != scan.scope)
        own++;
    if (pmu_span_starts(pmu_span_after(name, own), "::"))
        ranks[own] = ranks[own + 1] = LAST_SEPARATOR;
    long own_size = 0, seen = 0;
    for (size_t at = first; at < name.size; at++)
        own_size += ranks[at] == scan.scope;
    for (size_t at = first; at < name.size; at++) {
        if (ranks[at] != scan.scope)
            continue;
        long from_middle = labs(4 * seen++ + 3 - 2 * own_size) / 2; // no two bytes tie
        ranks[at] = (uint32_t)PMU_MIN(OWN_NAME + from_middle, DIFFERENCE - 1);
    }
}

static void keep_word_at(struct pmu_span name, size_t at, uint32_t *ranks)
{
    size_t from = at, to = at + 1;
    while (from && at - from < KEPT_BEFORE && is_word_byte(name.at[from - 1]) &&
           name.at[from - 1] != '_')
        from--;
    while (to < name.size && to - at < KEPT_AFTER && is_word_byte(name.at[to]) &&
           name.at[to] != '_')
        to++;
    for (; from < PMU_MIN(to, name.size); from++)
        ranks[from] = DIFFERENCE;
}

// ---- One name ----

// Leaves out the bytes of rank `highest` and below.
static void put_above(struct pmu_buffer *out, struct pmu_span name, const uint32_t *ranks,
                      uint32_t highest)
{
    for (size_t at = 0, end = 0; at < name.size; at = end) {
        bool is_gone = ranks[at] <= highest;
        uint32_t top = 0;
        for (; end < name.size && (ranks[end] <= highest) == is_gone; end++)
            top = PMU_MAX(top, ranks[end]);
        // Words that would run into a kept difference need the ellipsis between them.
        bool joins = (at && ranks[at - 1] == DIFFERENCE) ||
                     (end < name.size && ranks[end] == DIFFERENCE && name.at[end - 1] != ':') ||
                     pmu_span_is(pmu_span(name.at + at, end - at), "::");
        bool is_silent = (top == NAMESPACE || top == BRACKETS || top == LAST_SEPARATOR) && !joins;
        if (!is_gone || (!is_silent && end - at <= ELLIPSIS_SIZE))
            pmu_put_bytes(out, name.at + at, end - at);
        else if (!is_silent)
            pmu_put(out, ELLIPSIS);
    }
}

struct name {
    struct pmu_span whole, shown;
    size_t differences[MOST_DIFFERENCES], difference_count; // from names that read the same
    bool is_pending;
};

static void put_name(struct pmu_buffer *out, const struct name *name, struct pmu_room room)
{
    struct pmu_span whole = name->whole;
    PMU_AUTO_FREE uint32_t *ranks = pmu_alloc(whole.size, sizeof(*ranks));
    rank_bytes(whole, ranks);
    for (size_t i = 0; i < name->difference_count; i++)
        keep_word_at(whole, name->differences[i], ranks);
    for (size_t at = 1; at < whole.size; at++)
        if ((whole.at[at] & 0xc0) == 0x80) // a character stays or goes whole
            ranks[at] = ranks[at - 1];
    PMU_AUTO_BUFFER text = {0};
    uint32_t low = 0, high = DIFFERENCE - 1;
    while (low < high) {
        // Most names fit early, and below SCOPE a rank can make a name longer.
        uint32_t middle = low < SCOPE ? low : (low + high) / 2;
        text.count = 0;
        put_above(&text, whole, ranks, middle);
        if (fits(pmu_buffer_span(&text), room))
            high = middle;
        else
            low = middle + 1;
    }
    text.count = 0;
    put_above(&text, whole, ranks, high);
    pmu_put_start(out, pmu_buffer_span(&text), room);
}

size_t pmu_put_shortened(struct pmu_buffer *out, struct pmu_span name, size_t width)
{
    size_t start = out->count;
    put_name(out, &(struct name){name}, (struct pmu_room){width, pmu_measure_columns});
    return pmu_terminal_width(pmu_span_after(pmu_buffer_span(out), start));
}

// ---- Several names ----

typedef PMU_VEC(struct name) name_vec;

static struct pmu_span unindented(struct pmu_span name)
{
    return pmu_span_after(name, indentation_of(name));
}

static void add_difference(struct name *name, size_t at)
{
    if (!name->is_pending && name->difference_count < MOST_DIFFERENCES)
        name->differences[name->difference_count++] = indentation_of(name->whole) + at;
    name->is_pending = true;
}

// Makes each name pending that reads like an earlier one, and unless `is_last`, that one too.
static bool find_lookalikes(name_vec *names, bool is_last)
{
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings seen = {0};
    PMU_AUTO_VEC(struct name *) firsts = {0};
    bool has_any = false;
    pmu_each (name, names) {
        uint32_t id = pmu_strings_intern(&seen, unindented(name->shown));
        pmu_vec_extend_to(&firsts, (size_t)id + 1);
        if (!firsts.at[id])
            firsts.at[id] = name;
        struct pmu_span a = unindented(firsts.at[id]->whole), b = unindented(name->whole);
        if (pmu_span_equal(a, b))
            continue;
        size_t same = 0;
        while (same < a.size && same < b.size && a.at[same] == b.at[same])
            same++;
        add_difference(name, same);
        if (!is_last)
            add_difference(firsts.at[id], same);
        has_any = true;
    }
    return has_any;
}

static void shorten_pending(name_vec *names, struct pmu_room room, bool adds_numbers,
                            struct pmu_strings *store)
{
    PMU_AUTO_BUFFER text = {0};
    PMU_AUTO_BUFFER number = {0};
    size_t numbered = 1;
    pmu_each (name, names) {
        if (!name->is_pending)
            continue;
        text.count = number.count = 0;
        if (adds_numbers)
            pmu_putf(&number, "#%zu", ++numbered);
        struct pmu_room left = room;
        left.width -= PMU_MIN(room.width, room.measure(pmu_buffer_span(&number), room.is_code));
        put_name(&text, name, left);
        pmu_put_span(&text, pmu_buffer_span(&number));
        name->shown = pmu_strings_get(store, pmu_strings_intern(store, pmu_buffer_span(&text)));
        name->is_pending = false;
    }
}

void pmu_shorten_names(struct pmu_span *texts, size_t count, struct pmu_room room,
                       struct pmu_strings *store)
{
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings distinct = {0};
    PMU_AUTO(pmu_free_at) name_vec names = {0}; // by id among the distinct
    for (size_t i = 0; i < count; i++) {
        uint32_t id = pmu_strings_intern(&distinct, texts[i]);
        pmu_vec_extend_to(&names, (size_t)id + 1);
        names.at[id] = (struct name){texts[i], texts[i], .is_pending = !fits(texts[i], room)};
    }
    shorten_pending(&names, room, false, store);
    for (size_t round = 0;
         round <= MOST_DIFFERENCES && find_lookalikes(&names, round == MOST_DIFFERENCES); round++)
        shorten_pending(&names, room, round == MOST_DIFFERENCES, store);
    for (size_t i = 0; i < count; i++)
        texts[i] = names.at[pmu_strings_intern(&distinct, texts[i])].shown;
}

// ---- Lines ----

struct pmu_span pmu_start_that_fits(struct pmu_span text, struct pmu_room room)
{
    size_t size = 0, width = 0;
    for (struct pmu_span rest = text; rest.size; size = text.size - rest.size) {
        width += room.measure(pmu_take_character(&rest).bytes, room.is_code);
        if (width > room.width)
            break;
    }
    return pmu_span_head(text, size);
}

void pmu_put_start(struct pmu_buffer *out, struct pmu_span text, struct pmu_room room)
{
    struct pmu_span dots = pmu_start_that_fits(pmu_span_of(fits(text, room) ? "" : ELLIPSIS), room);
    room.width -= room.measure(dots, room.is_code);
    pmu_put_span(out, pmu_start_that_fits(text, room));
    pmu_put_span(out, dots);
}

struct pmu_span pmu_take_wrapped(struct pmu_span *text, struct pmu_room room)
{
    struct pmu_span line = pmu_start_that_fits(*text, room), words, last;
    if (line.size < text->size && text->at[line.size] != ' ' &&
        pmu_span_cut_last(line, ' ', &words, &last) && words.size)
        line = words;
    if (!line.size && text->size)
        return pmu_take_character(text).bytes;
    *text = pmu_span_after(*text, line.size);
    *text = pmu_span_after(*text, pmu_span_leading(*text, " ").size);
    return line;
}
