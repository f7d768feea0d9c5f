// Reads our own tsv, whole or cut short.

#include "formats/read/table/raw_table.h"
#include "formats/write/escape.h"
#include "formats/write/table/format.h"

#define END "# end"

enum {
    MOST_TITLE_LINES = 8
};

static struct pmu_span unescape(struct pmu_raw_table *raw, struct pmu_span text)
{
    if (!text.size || !memchr(text.at, '\\', text.size))
        return text;
    PMU_AUTO_BUFFER plain = {0};
    pmu_put_unescaped(&plain, text);
    return pmu_arena_copy(&raw->arena, pmu_buffer_span(&plain));
}

static const char *keep(struct pmu_raw_table *raw, struct pmu_span escaped)
{
    return pmu_arena_copy(&raw->arena, unescape(raw, escaped)).at;
}

static void split(struct pmu_raw_table *raw, struct pmu_span line, pmu_span_vec *cells)
{
    cells->count = 0;
    for (bool has_more = true; has_more;) {
        struct pmu_span cell;
        has_more = pmu_span_cut(line, '\t', &cell, &line);
        pmu_vec_push(cells, unescape(raw, cell));
    }
}

// Removes and returns what comes before the first `separator` that is not escaped.
static struct pmu_span take_item(struct pmu_span *rest, const char *separator)
{
    size_t size = 0;
    while (size < rest->size && !pmu_span_starts(pmu_span_after(*rest, size), separator))
        size += rest->at[size] == '\\' ? 2 : 1;
    struct pmu_span item = pmu_span_head(*rest, size);
    *rest = pmu_span_after(*rest, size + strlen(separator));
    return item;
}

static bool is_end(struct pmu_span line)
{
    return pmu_span_is(pmu_span_trim(line), END);
}

static bool begins_notes(struct pmu_span line)
{
    return is_end(line) || pmu_span_starts(line, "# " PMU_NOTE_KEY_COLUMNS ": ") ||
           pmu_span_starts(line, "# " PMU_NOTE_ADDITIVE_COLUMNS ": ");
}

static void read_columns(struct pmu_raw_table *raw, struct pmu_span names, struct pmu_list *columns)
{
    raw->has_roles = true;
    while (names.size)
        pmu_list_add(columns, unescape(raw, take_item(&names, ",")));
}

// `text_key` is the key of the next note, if that is known to be no total.
void pmu_read_tsv_note(struct pmu_raw_table *raw, struct pmu_span line, const char **text_key)
{
    while (pmu_span_ends(line, "\t"))
        line.size--;
    if (!pmu_span_take(&line, "# ") || !pmu_span_contains(line, ": "))
        return;
    const char *key = keep(raw, take_item(&line, ": "));
    uint64_t total = 0;
    if (strcmp(key, PMU_NOTE_KEY_COLUMNS) == 0) {
        read_columns(raw, line, &raw->key_columns);
    } else if (strcmp(key, PMU_NOTE_ADDITIVE_COLUMNS) == 0) {
        read_columns(raw, line, &raw->additive_columns);
    } else if (strcmp(key, PMU_NOTE_KIND) == 0) {
        raw->kind = keep(raw, line);
    } else if (strcmp(key, PMU_NOTE_NOT_A_TOTAL) == 0) {
        *text_key = keep(raw, line);
    } else if (strcmp(key, "warning") == 0) {
        pmu_notes_warn(&raw->notes, "%s", keep(raw, line));
    } else if (strcmp(key, *text_key) != 0 && pmu_parse_u64(line, &total)) {
        pmu_notes_add(&raw->notes, key, total);
    } else {
        pmu_notes_set(&raw->notes, key, "%s", keep(raw, line));
    }
}

// A prompt or a message may stand above a header, which has tabs unless it has one column.
static struct pmu_span take_header(struct pmu_text *text)
{
    struct pmu_span first = {0};
    struct pmu_text ahead = *text;
    for (size_t titles = 0; ahead.rest.size && titles < MOST_TITLE_LINES;) {
        struct pmu_span line = pmu_text_take_line(&ahead), bare = pmu_span_trim(line);
        if (begins_notes(bare))
            break;
        if (!bare.size || bare.at[0] == '#')
            continue;
        bool has_tab = pmu_span_contains(bare, "\t");
        if (has_tab || !titles++) {
            first = line;
            *text = ahead;
        }
        if (has_tab)
            break;
    }
    return first;
}

bool pmu_is_our_tsv(struct pmu_span whole)
{
    struct pmu_text text = {.rest = whole};
    struct pmu_span header = pmu_span_trim(take_header(&text));
    for (const char *alien = pmu_span_contains(header, "\t") ? "\"" : "\" ,;"; *alien; alien++)
        if (!header.size || memchr(header.at, *alien, header.size))
            return false;
    pmu_each_part (name, header, '\t')
        if (pmu_is_cost_column(name))
            return true;
    while (text.rest.size)
        if (begins_notes(pmu_span_trim(pmu_text_take_line(&text))))
            return true;
    return false;
}

struct pmu_error *pmu_read_raw_tsv(struct pmu_raw_table *raw, struct pmu_text *text)
{
    PMU_AUTO(pmu_free_at) pmu_span_vec cells = {0};
    struct pmu_span header = take_header(text);
    size_t indent = (size_t)(pmu_span_trim(header).at - header.at);
    const char *text_key = "";
    raw->separator = '\t';
    raw->numbers = pmu_number_format_of('.');
    raw->is_ours = raw->lacks_end = true;
    split(raw, pmu_span_trim(header), &cells);
    pmu_each (name, &cells)
        pmu_raw_add_name(raw, pmu_span_trim(*name));
    while (text->rest.size) {
        struct pmu_text before = *text;
        struct pmu_span line = pmu_text_take_line(text);
        if (!pmu_span_trim(pmu_span_head(line, indent)).size)
            line = pmu_span_after(line, indent);
        if (is_end(line)) {
            raw->lacks_end = false;
            break;
        }
        if (pmu_span_starts(line, "#")) {
            pmu_read_tsv_note(raw, line, &text_key);
        } else if (pmu_span_trim(line).size) {
            if (raw->has_roles || raw->kind ||
                pmu_span_equal(pmu_span_trim(line), pmu_span_trim(header))) {
                *text = before; // this table was cut short, and another follows
                break;
            }
            // Version 0.1.0 did not escape the byte-order mark that a name starts with.
            if (pmu_span_starts(before.rest, PMU_BYTE_ORDER_MARK))
                line = pmu_span(before.rest.at, (size_t)(line.at + line.size - before.rest.at));
            split(raw, line, &cells);
            PMU_TRY(pmu_raw_add_row(raw, &cells, text->line));
        }
    }
    return NULL;
}
