#include "libtrace/analysis/profile/namesakes.h"

#define NOTE_PREFIX "namesake("

void pmu_wording_deinit(struct pmu_wording *wording)
{
    pmu_vec_deinit(&wording->is_used);
    pmu_strings_deinit(&wording->names);
    pmu_vec_deinit(&wording->uses_of_name);
    pmu_vec_deinit(&wording->qualified);
    pmu_buffer_deinit(&wording->scratch);
}

void pmu_wording_add(struct pmu_wording *wording, pmu_label label)
{
    const struct pmu_label_set *labels = wording->labels;
    for (size_t key = 0; key < labels->key_count; key++) {
        uint32_t value = pmu_label_values(labels, label)[key];
        pmu_vec_extend_to(&wording->is_used, (size_t)value + 1);
        if (wording->is_used.at[value])
            continue;
        wording->is_used.at[value] = true;
        if (pmu_value_qualifier(labels, value).size) {
            uint32_t name = pmu_strings_intern(&wording->names, pmu_value_name(labels, value));
            pmu_vec_extend_to(&wording->uses_of_name, (size_t)name + 1);
            wording->uses_of_name.at[name]++;
            pmu_vec_push(&wording->qualified, value);
        }
    }
}

static bool has_namesake(const struct pmu_wording *wording, struct pmu_span name)
{
    uint32_t plain = pmu_strings_find(&wording->labels->values, name);
    return wording->uses_of_name.at[pmu_strings_find(&wording->names, name)] > 1 ||
           (plain < wording->is_used.count && wording->is_used.at[plain]);
}

struct pmu_span pmu_wording_text(struct pmu_wording *wording, uint32_t value)
{
    struct pmu_span name = pmu_value_name(wording->labels, value);
    struct pmu_span qualifier = pmu_value_qualifier(wording->labels, value);
    if (!qualifier.size || !has_namesake(wording, name))
        return name;
    wording->scratch.count = 0;
    pmu_putf(&wording->scratch, "%.*s (%.*s)", PMU_SPAN_ARGS(name), PMU_SPAN_ARGS(qualifier));
    return pmu_buffer_span(&wording->scratch);
}

void pmu_add_key_columns(struct pmu_table *table, const struct pmu_label_set *labels)
{
    for (size_t key = 0; key < labels->key_count; key++)
        pmu_table_add_column(table, (struct pmu_column){.name = labels->keys[key].name});
}

static struct pmu_cell key_cell(struct pmu_table *table, enum pmu_key_type type,
                                struct pmu_span text)
{
    uint64_t number;
    double seconds;
    if (!text.size)
        return (struct pmu_cell){0};
    bool has_leading_zero = text.size > 1 && text.at[0] == '0';
    if (type == PMU_KEY_NUMBER && !has_leading_zero && pmu_parse_u64(text, &number))
        return pmu_cell_count(number);
    if (type == PMU_KEY_ADDRESS && pmu_parse_hex(text, &number))
        return pmu_cell_address(number);
    if (type == PMU_KEY_SECONDS && pmu_parse_real(text, &seconds))
        return pmu_cell_real(seconds);
    return pmu_table_span(table, text);
}

struct pmu_cell *pmu_put_key_cells(struct pmu_wording *wording, struct pmu_table *table,
                                   struct pmu_cell *cells, pmu_label label)
{
    const struct pmu_label_set *labels = wording->labels;
    for (size_t key = 0; key < labels->key_count; key++) {
        struct pmu_span text = pmu_wording_text(wording, pmu_label_values(labels, label)[key]);
        *cells++ = key_cell(table, labels->keys[key].type, text);
    }
    return cells;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void pmu_note_namesakes(struct pmu_wording *wording, struct pmu_notes *notes)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list lines = {0};
    pmu_each (value, &wording->qualified) {
        struct pmu_span shown = pmu_wording_text(wording, *value);
        struct pmu_span qualifier = pmu_value_qualifier(wording->labels, *value);
        pmu_vec_push(&lines,
                     pmu_format("%.*s\t%.*s", PMU_SPAN_ARGS(shown), PMU_SPAN_ARGS(qualifier)));
    }
    pmu_vec_sort(&lines, compare_lines);
    for (size_t i = 0; i < lines.count; i++) {
        PMU_AUTO_FREE char *key = pmu_format(NOTE_PREFIX "%zu)", i + 1);
        pmu_notes_set(notes, key, "%s", lines.at[i]);
    }
}

bool pmu_read_namesake(const struct pmu_note *note, struct pmu_noted_namesake *namesake)
{
    if (note->kind != PMU_NOTE_TEXT || !pmu_span_starts(pmu_span_of(note->key), NOTE_PREFIX) ||
        !pmu_span_cut(pmu_span_of(note->text), '\t', &namesake->shown, &namesake->qualifier))
        return false;
    PMU_AUTO_FREE char *suffix = pmu_format(" (%.*s)", PMU_SPAN_ARGS(namesake->qualifier));
    size_t suffix_size = pmu_span_ends(namesake->shown, suffix) ? strlen(suffix) : 0;
    namesake->name = pmu_span_head(namesake->shown, namesake->shown.size - suffix_size);
    return true;
}

void pmu_prune_namesakes(struct pmu_table *table)
{
    if (!pmu_notes_find(&table->notes, "rows_cut"))
        return;
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings texts = {0};
    pmu_each (cell, &table->cells) {
        if (cell->kind == PMU_CELL_TEXT)
            pmu_strings_intern(&texts, pmu_span_of(cell->text));
    }
    struct pmu_notes kept = {0};
    pmu_each (note, &table->notes) {
        struct pmu_noted_namesake namesake;
        if (!pmu_read_namesake(note, &namesake) ||
            pmu_strings_find(&texts, namesake.shown) != PMU_NOT_FOUND)
            pmu_notes_merge(&kept, &(struct pmu_notes){note, 1});
    }
    pmu_notes_deinit(&table->notes);
    table->notes = kept;
}

void pmu_read_namesakes(struct pmu_label_set *labels, const struct pmu_notes *notes,
                        struct pmu_map *full_value)
{
    PMU_AUTO_BUFFER full = {0};
    pmu_each (note, notes) {
        struct pmu_noted_namesake namesake;
        if (!pmu_read_namesake(note, &namesake))
            continue;
        full.count = 0;
        pmu_put_span(&full, namesake.name);
        pmu_put_char(&full, PMU_QUALIFIER_MARK);
        pmu_put_span(&full, namesake.qualifier);
        uint32_t value = pmu_strings_intern(&labels->values, pmu_buffer_span(&full));
        *pmu_map_slot(full_value, pmu_strings_intern(&labels->values, namesake.shown)) = value;
    }
}
