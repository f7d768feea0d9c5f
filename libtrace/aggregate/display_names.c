#include "libtrace/aggregate/display_names.h"

#include "libtrace/aggregate/cells.h"

void pmu_display_names_deinit(struct pmu_display_names *names)
{
    pmu_vec_deinit(&names->is_used);
    pmu_vec_deinit(&names->uses_of_name);
    pmu_strings_deinit(&names->texts);
}

void pmu_display_names_add(struct pmu_display_names *names, pmu_tuple tuple)
{
    const struct pmu_tuples *tuples = names->tuples;
    pmu_vec_extend_to(&names->is_used, tuples->values.count);
    pmu_vec_extend_to(&names->uses_of_name, tuples->strings.count + 1);
    for (size_t key = 0; key < tuples->keys.count; key++) {
        pmu_value_id value = pmu_tuple_values(tuples, tuple)[key];
        if (tuples->keys.at[key].type != PMU_KEY_FUNCTION || names->is_used.at[value])
            continue;
        names->is_used.at[value] = true;
        names->uses_of_name.at[tuples->values.at[value].name]++;
    }
}

const char *pmu_display_name(struct pmu_display_names *names, pmu_value_id value)
{
    const struct pmu_tuples *tuples = names->tuples;
    struct pmu_function_name shown = pmu_value_parts(tuples, value);
    uint32_t name = tuples->values.at[value].name;
    if (*shown.qualifier && (name >= names->uses_of_name.count || names->uses_of_name.at[name] < 2))
        shown.qualifier = "";
    if (pmu_tuples_have(tuples, PMU_DIMENSION_MODULE))
        shown.module = "";
    if (!*shown.qualifier && !*shown.module)
        return shown.name;
    PMU_AUTO_BUFFER text = {0};
    pmu_put_function_name(&text, shown);
    return pmu_strings_keep(&names->texts, pmu_buffer_span(&text));
}

struct pmu_cell pmu_key_cell(const struct pmu_key *key, const char *text)
{
    if (!*text)
        return (struct pmu_cell){0};
    struct pmu_cell cell = {0};
    if (key->type != PMU_KEY_TEXT && key->type != PMU_KEY_FUNCTION)
        cell = pmu_cell_of_number(pmu_span_of(text));
    if (key->type == PMU_KEY_SECONDS && cell.kind == PMU_CELL_COUNT)
        cell = pmu_cell_real((double)cell.count);
    bool has_leading_zero = text[0] == '0' && pmu_is_digit(text[1]);
    bool is_of_type = key->type == PMU_KEY_COUNT     ? cell.kind == PMU_CELL_COUNT
                      : key->type == PMU_KEY_ADDRESS ? cell.kind == PMU_CELL_ADDRESS
                                                     : cell.kind != PMU_CELL_MISSING;
    return is_of_type && !has_leading_zero ? cell : (struct pmu_cell){PMU_CELL_TEXT, .text = text};
}

void pmu_add_key_columns(struct pmu_table *table, const struct pmu_tuples *tuples)
{
    pmu_each (key, &tuples->keys)
        pmu_table_add_column(table, (struct pmu_column){.name = key->name});
}

struct pmu_cell *pmu_put_key_cells(struct pmu_display_names *names, struct pmu_table *table,
                                   struct pmu_cell *cells, pmu_tuple tuple)
{
    const struct pmu_tuples *tuples = names->tuples;
    for (size_t key = 0; key < tuples->keys.count; key++) {
        const char *text = pmu_display_name(names, pmu_tuple_values(tuples, tuple)[key]);
        *cells++ = pmu_copy_cell(table, pmu_key_cell(&tuples->keys.at[key], text));
    }
    return cells;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void pmu_note_qualifiers(struct pmu_display_names *names, const pmu_u32_vec *rows,
                         struct pmu_notes *notes)
{
    const struct pmu_tuples *tuples = names->tuples;
    PMU_AUTO_FREE bool *is_noted = pmu_alloc(tuples->values.count, sizeof(*is_noted));
    PMU_AUTO(pmu_list_deinit) struct pmu_list lines = {0};
    pmu_each (row, rows) {
        for (size_t key = 0; key < tuples->keys.count; key++) {
            pmu_value_id value = pmu_tuple_values(tuples, *row)[key];
            if (!tuples->values.at[value].qualifier || is_noted[value])
                continue;
            is_noted[value] = true;
            pmu_vec_push(&lines, pmu_format("%s\t%s", pmu_display_name(names, value),
                                            pmu_value_parts(tuples, value).qualifier));
        }
    }
    pmu_vec_sort(&lines, compare_lines);
    for (size_t i = 0; i < lines.count; i++) {
        PMU_AUTO_FREE char *key = pmu_format(PMU_QUALIFIER_NOTE "%zu)", i + 1);
        pmu_notes_set(notes, key, "%s", lines.at[i]);
    }
}

// ---- Names of samples that are written as they come ----

void pmu_streamed_names_deinit(struct pmu_streamed_names *names)
{
    pmu_strings_deinit(&names->texts);
    pmu_vec_deinit(&names->functions);
    pmu_vec_deinit(&names->shown);
}

struct text_ids {
    uint32_t name, function;
};

static struct text_ids count_function(struct pmu_streamed_names *names,
                                      const struct pmu_catalog *catalog, pmu_id id)
{
    const struct pmu_symbol *symbol = &catalog->symbols.at[id];
    struct pmu_function_name function = {pmu_text(catalog, symbol->name),
                                         pmu_text(catalog, symbol->qualifier), ""};
    PMU_AUTO_BUFFER text = {0};
    pmu_put_function_name(&text, function);
    struct text_ids ids = {pmu_strings_intern(&names->texts, pmu_span_of(function.name))};
    ids.function = pmu_strings_intern(&names->texts, pmu_buffer_span(&text));
    pmu_vec_extend_to(&names->functions, names->texts.count);
    pmu_vec_extend_to(&names->shown, names->texts.count);
    names->functions.at[ids.name] += !names->functions.at[ids.function];
    names->functions.at[ids.function] = 1;
    return ids;
}

struct pmu_span pmu_streamed_name(struct pmu_streamed_names *names,
                                  const struct pmu_catalog *catalog, pmu_id symbol)
{
    const struct pmu_symbol *symbols = catalog->symbols.at;
    if (!symbols[symbol].qualifier || !symbols[symbol].name)
        return pmu_strings_get(&catalog->strings, symbols[symbol].name);
    if (names->catalog != catalog->serial)
        names->symbols = 0;
    names->catalog = catalog->serial;
    for (; names->symbols < catalog->symbols.count; names->symbols++)
        if (symbols[names->symbols].qualifier)
            count_function(names, catalog, (pmu_id)names->symbols);
    struct text_ids ids = count_function(names, catalog, symbol);
    uint32_t *shown = &names->shown.at[ids.function];
    if (!*shown)
        *shown = names->functions.at[ids.name] > 1 ? ids.function : ids.name;
    return names->texts.at[*shown];
}
