// Tables as people and spreadsheets write them: with any usual separator, quotes, padding, titles,
// comments and empty rows.
#include <ctype.h>
#include <inttypes.h>

#include "formats/read/known_names.h"
#include "formats/read/table/raw_table.h"
#include "formats/write/escape.h"
#include "formats/write/table/format.h"

#define SEPARATORS "\t;,|"
// Prose has these too, so they count only in a table that names events, and has no title.
#define LOOSE_SEPARATORS ":= "

enum {
    MOST_TITLE_LINES = 100,
    ROWS_TRIED = 3, // for a number, under what may be the header
};

static void skip_padding(struct pmu_span *rest, char separator)
{
    while (rest->size && pmu_is_blank(rest->at[0]) && rest->at[0] != '\n' &&
           (rest->at[0] != separator || separator == ' '))
        *rest = pmu_span_after(*rest, 1);
}

static struct pmu_span with_plain_blanks(struct pmu_span cell, const struct pmu_csv_record *record)
{
    if (record->is_verbatim)
        return cell;
    PMU_AUTO_BUFFER scratch = {0};
    struct pmu_span plain = pmu_with_plain_blanks(cell, &scratch);
    return plain.size < cell.size ? pmu_arena_copy(record->arena, plain) : cell;
}

// Leaves `text` alone unless a field in quotes comes next.
static bool take_quoted(struct pmu_text *text, struct pmu_csv_record *record, struct pmu_span *cell)
{
    PMU_AUTO_BUFFER plain = {0};
    char separator = record->separator;
    struct pmu_span rest = text->rest, part;
    if (!pmu_span_take(&rest, "\""))
        return false;
    do {
        if (!pmu_span_cut(rest, '"', &part, &rest)) {
            record->has_open_quote = true;
            return false;
        }
        pmu_put_bytes(&plain, part.at, part.size + pmu_span_starts(rest, "\""));
    } while (pmu_span_take(&rest, "\""));
    if (separator != ' ')
        skip_padding(&rest, separator);
    if (rest.size && rest.at[0] != separator && rest.at[0] != '\n')
        return false;
    pmu_each (c, &plain)
        text->line += *c == '\n';
    text->rest = rest;
    *cell = with_plain_blanks(pmu_arena_copy(record->arena, pmu_buffer_span(&plain)), record);
    return true;
}

static bool is_markdown_escape(struct pmu_span text)
{
    return text.size > 1 && text.at[0] == '\\' && ispunct((unsigned char)text.at[1]);
}

// Undoes pmu_put_for_markdown().
static struct pmu_span without_markdown(struct pmu_span cell, struct pmu_arena *arena)
{
    static const char *const entities[][2] = {
        {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}, {"&nbsp;", " "}};
    PMU_AUTO_BUFFER plain = {0};
    while (cell.size) {
        size_t i = 0;
        while (i < PMU_COUNT_OF(entities) && !pmu_span_take(&cell, entities[i][0]))
            i++;
        if (i < PMU_COUNT_OF(entities)) {
            pmu_put(&plain, entities[i][1]);
        } else {
            size_t backslash = is_markdown_escape(cell);
            pmu_put_char(&plain, cell.at[backslash]);
            cell = pmu_span_after(cell, backslash + 1);
        }
    }
    return pmu_arena_copy(arena, pmu_buffer_span(&plain));
}

static struct pmu_span take_cell(struct pmu_text *text, struct pmu_csv_record *record)
{
    char separator = record->separator;
    struct pmu_span cell;
    PMU_AUTO_BUFFER name = {0};
    skip_padding(&text->rest, separator);
    if (!take_quoted(text, record, &cell)) {
        size_t size = 0;
        while (size < text->rest.size && text->rest.at[size] != separator &&
               text->rest.at[size] != '\n')
            size +=
                separator == '|' && is_markdown_escape(pmu_span_after(text->rest, size)) ? 2 : 1;
        cell = pmu_span_trim(with_plain_blanks(pmu_span_head(text->rest, size), record));
        text->rest = pmu_span_after(text->rest, size);
        if (separator == '|')
            return without_markdown(cell, record->arena);
    } else if (separator == ',' && pmu_read_escaped_field(&name, cell)) {
        return pmu_arena_copy(record->arena, pmu_buffer_span(&name));
    } else if (!record->is_verbatim && pmu_cell_is_number(pmu_span_trim(cell))) {
        cell = pmu_span_trim(cell);
    }
    return pmu_span_starts(cell, "'") && pmu_is_formula(cell) ? pmu_span_after(cell, 1) : cell;
}

// Markdown's fence or the line under its header, or any other line that only draws.
static bool is_rule(const struct pmu_csv_record *record)
{
    if (record->filled == 1 && pmu_span_starts(record->cells.at[0], PMU_MARKDOWN_FENCE))
        return true;
    pmu_each (cell, &record->cells)
        for (size_t i = 0; i < cell->size; i++)
            if (!strchr("-:=+", cell->at[i]))
                return false;
    return true;
}

bool pmu_take_csv_record(struct pmu_text *text, struct pmu_csv_record *record)
{
    char separator = record->separator;
    while (text->rest.size) {
        record->cells.count = record->filled = 0;
        record->has_open_quote = false;
        record->line = ++text->line;
        pmu_span_take(&text->rest, PMU_BYTE_ORDER_MARK);
        skip_padding(&text->rest, separator);
        record->is_comment = pmu_span_starts(text->rest, "#");
        if (separator == '|')
            pmu_span_take(&text->rest, "|");
        for (bool has_more = true; has_more;) {
            pmu_vec_push(&record->cells, take_cell(text, record));
            if (record->cells.at[record->cells.count - 1].size)
                record->filled = record->cells.count;
            has_more = text->rest.size && text->rest.at[0] == separator;
            text->rest = pmu_span_after(text->rest, 1);
        }
        if (!is_rule(record))
            return true;
    }
    return false;
}

// ---- Finding the header ----

enum fit {
    NO_FIT,
    NAMES_ALONE,    // it names events, though the next row does not match it
    ROWS_MATCH,     // names, and then rows of as many cells with a number among them
    NAMES_AND_ROWS, // both
};

struct header {
    enum fit fit;
    char separator;
    struct pmu_text at;
    bool is_data; // there is no header: the rows are events and their values
};

static bool has_number(const struct pmu_csv_record *record)
{
    uint32_t status = 0;
    for (size_t i = 0; i < record->filled; i++)
        if (pmu_cell_is_number(record->cells.at[i]) ||
            (record->cells.at[i].size && pmu_parse_absence(record->cells.at[i], &status)))
            return true;
    return false;
}

static bool is_event_heading(struct pmu_span name)
{
    return pmu_is_among(pmu_span_take_word(&name), PMU_EVENT_HEADINGS);
}

static bool names_events(const struct pmu_csv_record *record)
{
    pmu_each (cell, &record->cells)
        if (pmu_names_event(*cell) || pmu_is_cost_column(*cell) || is_event_heading(*cell))
            return true;
    return false;
}

static bool is_name_and_value(const struct pmu_csv_record *record)
{
    return record->filled >= 2 && record->filled <= 3 && pmu_could_be_event(record->cells.at[0]) &&
           !is_event_heading(record->cells.at[0]) && has_number(record) &&
           (record->filled == 2 || pmu_is_known_unit(record->cells.at[2]));
}

// Whether rows such as "cycles,1234" start here. The first need not be of a well-known event.
static bool starts_list_of_counts(struct pmu_text at, struct pmu_csv_record *row)
{
    for (size_t rows = 0;
         rows < MOST_TITLE_LINES && pmu_take_csv_record(&at, row) && is_name_and_value(row); rows++)
        if (pmu_is_known_event(row->cells.at[0]))
            return true;
    return false;
}

// Only a column of row numbers, which comes first, goes without a name.
static bool names_all(const struct pmu_csv_record *record)
{
    for (size_t i = 1; i < record->filled; i++)
        if (!record->cells.at[i].size)
            return false;
    return record->filled > 1 + !record->cells.at[0].size;
}

static struct header try_header(struct pmu_text at, char separator)
{
    PMU_AUTO(pmu_arena_deinit) struct pmu_arena arena = {0};
    PMU_AUTO_CSV_RECORD names = {.separator = separator, &arena};
    PMU_AUTO_CSV_RECORD row = names;
    struct header header = {NO_FIT, separator, at, false};
    if (!pmu_take_csv_record(&at, &names))
        return header;
    if (is_name_and_value(&names) && starts_list_of_counts(header.at, &row))
        return (struct header){NAMES_AND_ROWS, separator, header.at, true};
    if (has_number(&names) && !is_event_heading(names.cells.at[0]))
        return header;
    bool is_known = names_events(&names);
    if (is_known && names.filled > 1 && !names.is_comment)
        header.fit = NAMES_ALONE;
    if (!names_all(&names) && !(is_known && (names.filled > 1 || separator == '\t')))
        return header;
    for (size_t rows = 0; rows < ROWS_TRIED && pmu_take_csv_record(&at, &row);) {
        if (row.is_comment && !names.is_comment)
            continue;
        if (row.is_comment || row.cells.count < names.filled || row.filled > names.filled)
            break;
        if (has_number(&row)) {
            is_known |= !rows && pmu_is_known_event(row.cells.at[0]);
            header.fit = is_known ? NAMES_AND_ROWS : ROWS_MATCH;
            break;
        }
        rows += names.is_comment ? ROWS_TRIED : 1;
    }
    return header;
}

static struct header find_header(struct pmu_text text, char separator)
{
    struct header best = {0};
    struct pmu_text start = text;
    char given[] = {separator, '\0'};
    for (size_t i = 0; i < MOST_TITLE_LINES && text.rest.size && best.fit < NAMES_AND_ROWS; i++) {
        for (const char *candidate = separator ? given : SEPARATORS; *candidate; candidate++) {
            struct header header = try_header(text, *candidate);
            // What follows a header cannot be the first row of a table without one.
            if (header.fit > best.fit && !(header.is_data && best.fit))
                best = header;
        }
        pmu_text_take_line(&text);
    }
    for (const char *loose = LOOSE_SEPARATORS; *loose && !separator && !best.fit; loose++) {
        best = try_header(start, *loose);
        best.fit = best.fit == NAMES_AND_ROWS ? ROWS_MATCH : NO_FIT;
    }
    return best;
}

// No log starts with the names of our columns, though the rows below them may look like one.
static bool starts_with_our_header(struct pmu_text text)
{
    PMU_AUTO(pmu_arena_deinit) struct pmu_arena arena = {0};
    PMU_AUTO_CSV_RECORD names = {.separator = ',', &arena};
    if (!pmu_take_csv_record(&text, &names) || names.filled < 2 || has_number(&names))
        return false;
    pmu_each (name, &names.cells)
        if (pmu_is_cost_column(*name) || pmu_is_among(*name, "run comm dso sym"))
            return true;
    return false;
}

bool pmu_starts_like_tsv(struct pmu_span head)
{
    struct pmu_text text = {.rest = head};
    struct pmu_span line = pmu_span_trim(pmu_text_take_line(&text));
    return pmu_span_contains(line, "\t") &&
           try_header((struct pmu_text){.rest = head}, '\t').fit >= ROWS_MATCH;
}

enum pmu_likeness pmu_recognize_csv(struct pmu_span head)
{
    struct pmu_text text = {.rest = head};
    if (starts_with_our_header(text))
        return PMU_CERTAIN;
    enum fit fit = find_header(text, '\0').fit;
    return fit == NAMES_AND_ROWS ? PMU_LIKELY : fit ? PMU_POSSIBLE : PMU_UNLIKE;
}

// ---- Reading the rows ----

static bool repeats_header(const struct pmu_raw_table *raw, const struct pmu_csv_record *record)
{
    for (size_t i = 0; i < record->filled; i++)
        if (i >= raw->names.count || !pmu_span_equal(record->cells.at[i], raw->names.at[i]))
            return false;
    return record->filled == raw->names.count;
}

// A sentence on a line of its own, or a total that lacks the other cells of a row.
static bool is_remark(const struct pmu_raw_table *raw, const struct pmu_csv_record *record)
{
    struct pmu_span first = record->cells.at[0];
    return raw->names.count > 1 &&
           ((record->filled == 1 && !has_number(record) && pmu_span_contains(first, " ")) ||
            (record->cells.count < raw->names.count && pmu_names_statistic(first)));
}

// What stands above the header is taken for a title, but may be rows or a whole other table.
static void check_titles(struct pmu_raw_table *raw, struct pmu_text titles, const char *header)
{
    PMU_AUTO_CSV_RECORD record = {.separator = raw->separator, &raw->arena};
    titles.rest.size = (size_t)(header - titles.rest.at);
    while (pmu_take_csv_record(&titles, &record)) {
        if (record.filled > 1 && !record.is_comment && has_number(&record)) {
            pmu_notes_warn(&raw->notes,
                           "line %" PRIu64
                           " looks like a row, but all above the header is left out",
                           record.line);
            return;
        }
    }
}

struct pmu_error *pmu_read_raw_csv(struct pmu_raw_table *raw, struct pmu_text *text, char separator)
{
    struct header header = find_header(*text, separator);
    if (!header.fit)
        return pmu_fail("line %" PRIu64
                        ": no table starts here: it needs a row of names and rows with "
                        "numbers; see --separator",
                        text->line + 1);
    raw->separator = header.separator;
    check_titles(raw, *text, header.at.rest.at);
    *text = header.at;
    PMU_AUTO_CSV_RECORD record = {.separator = raw->separator, &raw->arena};
    if (header.is_data) {
        pmu_each_word (name, pmu_span_of("event value unit"))
            pmu_raw_add_name(raw, name);
    } else if (pmu_take_csv_record(text, &record)) {
        if (record.is_comment && record.cells.at[0].size > 1)
            record.cells.at[0] = pmu_span_after(record.cells.at[0], 1);
        for (size_t i = 0; i < record.filled; i++)
            pmu_raw_add_name(raw, pmu_span_trim(record.cells.at[i]));
    }
    record.is_verbatim = raw->separator == ',' && pmu_raw_first_cost(raw) != SIZE_MAX;
    for (bool is_in_notes = false; pmu_take_csv_record(text, &record);) {
        // Our tsv, saved again by a spreadsheet, still tells of its runs.
        is_in_notes |= pmu_span_starts(record.cells.at[0], "# " PMU_NOTE_KIND ": ");
        if (is_in_notes && pmu_span_starts(record.cells.at[0], "# run"))
            pmu_read_tsv_note(raw, record.cells.at[0], &(const char *){""});
        record.is_comment |= is_in_notes && pmu_span_starts(record.cells.at[0], "#");
        if ((record.is_comment &&
             (is_in_notes || record.filled != raw->names.count || !has_number(&record))) ||
            repeats_header(raw, &record))
            continue;
        if (record.has_open_quote)
            return pmu_damaged("line %" PRIu64 ": a quote is never closed", record.line);
        if (header.is_data && record.cells.count == 2)
            pmu_vec_push(&record.cells, pmu_span("", 0));
        if (record.is_comment || is_remark(raw, &record))
            pmu_notes_warn(&raw->notes, "line %" PRIu64 " is %s, and is left out", record.line,
                           record.is_comment ? "commented out" : "no row");
        else
            PMU_TRY(pmu_raw_add_row(raw, &record.cells, record.line));
    }
    return NULL;
}
