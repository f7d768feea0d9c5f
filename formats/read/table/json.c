// Reads our own JSON, or a list of rows alone.
#include <inttypes.h>

#include "formats/read/table/raw_table.h"
#include "formats/write/escape.h"
#include "formats/write/table/format.h"

enum {
    // A row's object may leave out cells, but a table is not made of little else.
    MOST_CELLS_PER_BYTE = 4
};

// Prompts, comments and the fence of a paste.
static void skip_titles(struct pmu_text *text)
{
    for (struct pmu_text ahead = *text; ahead.rest.size; *text = ahead) {
        struct pmu_span line = pmu_span_trim(pmu_text_take_line(&ahead));
        bool is_prompt = pmu_span_contains(line, "$ ") && !pmu_span_contains(line, "{");
        if (line.size && line.at[0] != '#' && !is_prompt &&
            !pmu_span_starts(line, PMU_MARKDOWN_FENCE))
            return;
    }
}

enum pmu_likeness pmu_recognize_json(struct pmu_span whole)
{
    struct pmu_text titled = {.rest = whole};
    skip_titles(&titled);
    struct pmu_span text = pmu_span_trim(titled.rest);
    if (pmu_span_take(&text, "["))
        return pmu_span_starts(pmu_span_trim(text), "{") ? PMU_POSSIBLE : PMU_UNLIKE;
    if (!pmu_span_take(&text, "{"))
        return PMU_UNLIKE;
    text = pmu_span_trim(text);
    bool is_ours = pmu_span_starts(text, "\"rows\"") || pmu_span_starts(text, "\"notes\"");
    return is_ours ? PMU_CERTAIN : PMU_UNLIKE;
}

static struct pmu_span string_of(struct pmu_raw_table *raw, struct pmu_span string)
{
    PMU_AUTO_BUFFER text = {0};
    (raw->is_ours ? pmu_put_with_stray_bytes : pmu_put_span)(&text, string);
    return pmu_arena_copy(&raw->arena, pmu_buffer_span(&text));
}

static struct pmu_span text_of(struct pmu_raw_table *raw, const json_t *value)
{
    if (json_is_string(value))
        return string_of(raw, pmu_span_of(json_string_value(value)));
    PMU_AUTO_BUFFER text = {0};
    if (json_is_integer(value))
        pmu_put_cell(&text, pmu_cell_integer(json_integer_value(value)));
    else if (json_is_real(value))
        pmu_put_real(&text, json_real_value(value));
    else if (json_is_boolean(value))
        pmu_put(&text, json_is_true(value) ? "true" : "false");
    return pmu_arena_copy(&raw->arena, pmu_buffer_span(&text));
}

static void read_list(struct pmu_raw_table *raw, const json_t *items, struct pmu_list *list)
{
    raw->has_roles = true;
    for (size_t i = 0; i < json_array_size(items); i++)
        pmu_list_add(list, text_of(raw, json_array_get(items, i)));
}

static void read_notes(struct pmu_raw_table *raw, json_t *notes)
{
    for (void *at = json_object_iter(notes); at; at = json_object_iter_next(notes, at)) {
        const char *key = string_of(raw, pmu_span_of(json_object_iter_key(at))).at;
        const json_t *value = json_object_iter_value(at);
        if (strcmp(key, PMU_NOTE_KIND) == 0) {
            raw->kind = text_of(raw, value).at;
        } else if (strcmp(key, PMU_NOTE_KEY_COLUMNS) == 0) {
            read_list(raw, value, &raw->key_columns);
        } else if (strcmp(key, PMU_NOTE_ADDITIVE_COLUMNS) == 0) {
            read_list(raw, value, &raw->additive_columns);
        } else if (strcmp(key, "warnings") == 0) {
            for (size_t i = 0; i < json_array_size(value); i++)
                pmu_notes_warn(&raw->notes, "%s", text_of(raw, json_array_get(value, i)).at);
        } else if (json_is_integer(value) && json_integer_value(value) >= 0) {
            pmu_notes_add(&raw->notes, key, (uint64_t)json_integer_value(value));
        } else {
            pmu_notes_set(&raw->notes, key, "%s", text_of(raw, value).at);
        }
    }
}

// The columns are all the keys, in order of arrival. Without rows, the notes name them.
static struct pmu_error *read_names(struct pmu_raw_table *raw, const json_t *rows)
{
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings names = {0};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (!json_is_object(row))
            return pmu_fail("row %zu is not an object", i + 1);
        for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at)) {
            const json_t *value = json_object_iter_value(at);
            if (json_is_object(value) || json_is_array(value))
                return pmu_fail("row %zu is nested; a cell is a number, a string or null", i + 1);
            pmu_strings_intern(&names, pmu_span_of(json_object_iter_key(at)));
        }
    }
    if (!names.count) {
        pmu_each (name, &raw->key_columns)
            pmu_strings_intern(&names, pmu_span_of(*name));
        pmu_each (name, &raw->additive_columns)
            pmu_strings_intern(&names, pmu_span_of(*name));
    }
    for (size_t id = 1; id < names.count; id++)
        pmu_raw_add_name(raw, names.at[id]);
    return NULL;
}

struct pmu_error *pmu_read_raw_json(struct pmu_raw_table *raw, struct pmu_text *text)
{
    skip_titles(text);
    uint64_t first_line = text->line + 1;
    size_t size = text->rest.size;
    json_auto_t *root = NULL;
    PMU_TRY(pmu_text_take_json(text, JSON_REJECT_DUPLICATES, &root));
    size -= text->rest.size;
    const json_t *rows = json_is_array(root) ? root : json_object_get(root, "rows");
    if (!json_is_array(rows))
        return pmu_fail("line %" PRIu64 ": the JSON object has no list of rows", first_line);
    raw->numbers = pmu_number_format_of('.');
    json_t *notes = json_object_get(root, "notes");
    raw->is_ours = json_object_get(notes, PMU_NOTE_KEY_COLUMNS);
    read_notes(raw, notes);
    PMU_TRY(pmu_error_within(read_names(raw, rows), "line %" PRIu64, first_line));
    if (raw->names.count * json_array_size(rows) > MOST_CELLS_PER_BYTE * size)
        return pmu_fail("line %" PRIu64 ": the rows have too few keys in common for a table",
                        first_line);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        pmu_each (name, &raw->names)
            pmu_vec_push(&raw->cells,
                         text_of(raw, json_object_get(json_array_get(rows, i), name->at)));
        pmu_vec_push(&raw->lines, first_line + i + 1); // as the writer lays them out
    }
    for (size_t i = 0; json_array_size(rows) && i < raw->names.count; i++)
        raw->names.at[i] = string_of(raw, raw->names.at[i]);
    return NULL;
}
