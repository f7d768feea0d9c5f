// The keys, rows, runs and notes of a table.
#include "libtrace/aggregate/from_table.h"

#include <inttypes.h>

#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/aggregate/display_names.h"
#include "libtrace/aggregate/run_notes.h"

static void reader_deinit(struct pmu_table_reader *reader)
{
    pmu_vec_deinit(&reader->key_columns);
    free(reader->is_key);
    free(reader->is_cost);
    free(reader->parts);
    pmu_vec_deinit(&reader->tuples);
    pmu_strings_deinit(&reader->texts);
    pmu_vec_deinit(&reader->occurrences);
}

// ---- Keys ----

static enum pmu_key_type type_of_column(const struct pmu_table *table, size_t column)
{
    for (size_t row = 0; row < table->row_count; row++)
        if (pmu_table_row(table, row)[column].kind == PMU_CELL_TEXT)
            return PMU_KEY_TEXT;
    return PMU_KEY_NUMBER;
}

// `noted` is NULL if the table's notes do not tell of its runs.
static void take_column_as_key(struct pmu_table_reader *reader, uint32_t column,
                               const struct pmu_run_table *noted)
{
    const struct pmu_table *table = reader->table;
    PMU_AUTO_FREE char *name = pmu_span_copy(pmu_key_of_column(table->columns.at[column].name));
    struct pmu_key key = pmu_key_named(name);
    bool is_own = reader->is_profile ? pmu_is_profile_key(table, column)
                                     : table->columns.at[column].role == PMU_COLUMN_KEY;
    bool is_label = is_own && !table->kind && !reader->is_profile && reader->use.is_for_metrics &&
                    !(table->columns.at[column].flags & PMU_COLUMN_HIDDEN);
    if (is_label)
        reader->parts[column] = pmu_part_of_column(table, column);
    if (is_label && !reader->parts[column])
        key = pmu_tag_key(name);
    bool is_tag = reader->is_profile ? is_own
                  : is_label         ? !reader->parts[column]
                  : noted            ? is_own && pmu_run_table_has_tag(noted, name)
                                     : strcmp(name, PMU_TAG_EXIT) == 0 ||
                                (table->kind && strcmp(name, PMU_TAG_RUN) == 0);
    size_t earlier;
    bool is_taken = (is_tag || (reader->use.keys && pmu_list_has(reader->use.keys, name))) &&
                    !pmu_tuples_find_key(&reader->aggregate->tuples, name, &earlier);
    reader->is_key[column] = is_own || is_taken;
    if (!is_taken)
        return;
    if (key.dimension == PMU_DIMENSION_TAG && !is_tag && (noted || reader->is_profile))
        key.dimension = PMU_DIMENSION_OTHER;
    if (key.type != PMU_KEY_FUNCTION && !(reader->is_profile && is_own))
        key.type = type_of_column(table, column);
    pmu_tuples_add_key(&reader->aggregate->tuples, key);
    pmu_vec_push(&reader->key_columns, column);
}

// ---- Rows ----

// The functions that have qualifiers, by the text that their cells show.
struct qualified_names {
    struct pmu_strings shown;
    pmu_u32_vec values;
};

static void qualified_names_deinit(struct qualified_names *names)
{
    pmu_strings_deinit(&names->shown);
    pmu_vec_deinit(&names->values);
}

static void read_qualifiers(struct pmu_table_reader *reader, struct qualified_names *names)
{
    pmu_each (note, &reader->table->notes) {
        struct pmu_span shown, qualifier;
        if (note->kind != PMU_NOTE_TEXT ||
            !pmu_span_starts(pmu_span_of(note->key), PMU_QUALIFIER_NOTE) ||
            !pmu_span_cut(pmu_span_of(note->text), '\t', &shown, &qualifier))
            continue;
        PMU_AUTO_FREE char *suffix = pmu_format(" (%s)", qualifier.at);
        size_t size = shown.size - (pmu_span_ends(shown, suffix) ? strlen(suffix) : 0);
        PMU_AUTO_FREE char *name = pmu_span_copy(pmu_span_head(shown, size));
        uint32_t id = pmu_strings_intern(&names->shown, shown);
        pmu_vec_extend_to(&names->values, (size_t)id + 1);
        names->values.at[id] = pmu_value_of_function(
            &reader->aggregate->tuples, (struct pmu_function_name){name, qualifier.at, ""});
    }
}

static bool is_address(const char *text)
{
    return pmu_cell_of_number(pmu_span_of(text)).kind == PMU_CELL_ADDRESS;
}

// A function without a name shows as its address, after "MODULE+" unless `module` has that.
static pmu_value_id read_function(struct pmu_tuples *tuples, const struct qualified_names *names,
                                  char *text, const struct pmu_cell *module)
{
    uint32_t id = pmu_strings_find(&names->shown, pmu_span_of(text));
    if (id && id < names->values.count)
        return names->values.at[id];
    struct pmu_function_name function = {text, "", ""};
    char *plus = strrchr(text, '+');
    if (module && module->kind == PMU_CELL_TEXT && is_address(text)) {
        function.module = strcmp(module->text, PMU_UNKNOWN_NAME) == 0 ? "" : module->text;
    } else if (!module && plus && plus != text && is_address(plus + 1)) {
        *plus = '\0';
        function = (struct pmu_function_name){plus + 1, "", text};
    }
    return pmu_value_of_function(tuples, function);
}

static void read_rows(struct pmu_table_reader *reader)
{
    const struct pmu_table *table = reader->table;
    struct pmu_tuples *tuples = &reader->aggregate->tuples;
    PMU_AUTO(qualified_names_deinit) struct qualified_names names = {0};
    read_qualifiers(reader, &names);
    size_t module = 0;
    bool has_module = pmu_table_find_column(table, "dso", &module);
    PMU_AUTO_FREE pmu_value_id *values = pmu_alloc(tuples->keys.count, sizeof(*values));
    PMU_AUTO_BUFFER text = {0};
    for (size_t row = 0; row < table->row_count; row++) {
        const struct pmu_cell *cells = pmu_table_row(table, row);
        for (size_t key = 0; key < tuples->keys.count; key++) {
            text.count = 0;
            if (key < reader->key_columns.count)
                pmu_put_cell(&text, cells[reader->key_columns.at[key]]);
            else
                pmu_put_decimal(&text, pmu_occurrence_of_row(reader, cells));
            pmu_buffer_text(&text);
            values[key] =
                table->kind && tuples->keys.at[key].type == PMU_KEY_FUNCTION
                    ? read_function(tuples, &names, text.at, has_module ? &cells[module] : NULL)
                    : pmu_value_of_text(tuples, pmu_buffer_span(&text));
        }
        pmu_vec_push(&reader->tuples, pmu_tuple_of_values(tuples, values));
        pmu_aggregate_add_row(reader->aggregate, reader->tuples.at[row]);
    }
    pmu_strings_deinit(&reader->texts); // there may be one for each row
}

// ---- Runs ----

// Takes the noted runs, with only the tags and events that the table still has. False if they do
// not fit its rows.
static bool take_noted_runs(struct pmu_table_reader *reader, const struct pmu_run_table *noted)
{
    struct pmu_aggregate *aggregate = reader->aggregate;
    PMU_AUTO(pmu_run_outline_deinit) struct pmu_run_outline outline = {0};
    pmu_outline_table(&outline, noted, reader->table);
    pmu_condense_runs(noted, &outline, &aggregate->runs);
    pmu_each (group, &aggregate->runs.groups)
        pmu_set_tuple_of_group(aggregate, group);
    if (pmu_aggregate_has_runs_of_rows(aggregate))
        return true;
    pmu_run_table_deinit(&aggregate->runs);
    aggregate->runs = (struct pmu_run_table){0};
    return false;
}

static struct pmu_run_group *add_group_of_set(struct pmu_aggregate *aggregate, pmu_tuple set)
{
    struct pmu_run_group *group = pmu_run_table_add_group(&aggregate->runs);
    const struct pmu_tuples *tuples = &aggregate->tuples;
    for (size_t key = 0; key < tuples->keys.count; key++)
        if (tuples->keys.at[key].dimension == PMU_DIMENSION_TAG)
            pmu_run_table_set(&aggregate->runs, &group->tags,
                              pmu_span_of(tuples->keys.at[key].name),
                              pmu_span_of(pmu_tuple_text(tuples, set, key)));
    group->tuple = set;
    return group;
}

// A group for each set of tags in the rows. It sampled the events that some row has a value for.
static void infer_groups(struct pmu_aggregate *aggregate)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map group_of_set = {0}; // plus one
    PMU_AUTO(pmu_map_deinit) struct pmu_map sampled = {0};
    pmu_each (row, &aggregate->rows) {
        pmu_tuple set = pmu_run_set_of_row(aggregate, *row);
        uint64_t *group = pmu_map_slot(&group_of_set, set);
        if (!*group) {
            add_group_of_set(aggregate, set);
            *group = aggregate->runs.groups.count;
        }
        for (uint32_t event = 0; event < aggregate->events.count; event++)
            if (pmu_cost_of(&aggregate->own, event, *row).is_known &&
                (*pmu_map_slot(&sampled, pmu_pair(set, event)))++ == 0)
                pmu_run_table_add_event(&aggregate->runs, &aggregate->runs.groups.at[*group - 1],
                                        pmu_span_of(aggregate->events.at[event].name));
    }
}

// Without notes of its runs, each value of `run`, or else each set of tags, is a run.
// The totals in the notes tell of a group only if it has all the runs.
static void infer_runs(struct pmu_table_reader *reader)
{
    const struct pmu_table *table = reader->table;
    struct pmu_aggregate *aggregate = reader->aggregate;
    aggregate->runs.is_inferred = true;
    infer_groups(aggregate);
    uint64_t runs = pmu_notes_total(&table->notes, PMU_RUNS_NOTE),
             uncounted = pmu_notes_total(&table->notes, PMU_UNCOUNTED_NOTE);
    size_t key, groups = aggregate->runs.groups.count;
    bool has_numbers = pmu_tuples_find_key(&aggregate->tuples, PMU_TAG_RUN, &key);
    bool is_undivided =
        !reader->is_profile && !pmu_notes_find(&table->notes, PMU_ROWS_FILTERED_NOTE);
    pmu_each (candidate, &aggregate->tuples.keys)
        is_undivided &= candidate->dimension != PMU_DIMENSION_TAG;
    pmu_each (group, &aggregate->runs.groups) {
        if (runs == 1 && !uncounted && (groups == 1 || !reader->is_profile)) {
            group->is_timed = pmu_notes_total(&table->notes, PMU_TIMED_RUNS_NOTE) == 1;
            group->elapsed_ns = pmu_notes_total(&table->notes, PMU_ELAPSED_NOTE);
        } else if (!has_numbers && runs > 1 && is_undivided) {
            group->runs = runs;
        } else if (!has_numbers && runs + uncounted > 1) {
            group->certainty = PMU_RUNS_UNKNOWN;
        } else if (!has_numbers && !runs && reader->is_profile) {
            group->certainty = PMU_RUNS_PRESUMED;
        }
    }
    if (reader->use.is_for_metrics && reader->is_profile && has_numbers && groups && runs > groups)
        pmu_notes_warn(&aggregate->notes,
                       "a table is of %" PRIu64 " runs, but only those that have rows are counted",
                       runs);
}

// ---- Notes ----

static struct pmu_error *read_notes(struct pmu_table_reader *reader)
{
    struct pmu_aggregate *aggregate = reader->aggregate;
    const struct pmu_notes *notes = &reader->table->notes;
    pmu_each (note, notes)
        if (!pmu_is_run_note(note->key) && !pmu_is_note_of_events(note->key, &aggregate->events))
            pmu_copy_note(&aggregate->notes, note);
    if (reader->is_profile && !pmu_notes_find(notes, PMU_RUNS_NOTE) &&
        !pmu_notes_find(notes, PMU_UNCOUNTED_NOTE))
        pmu_notes_add(&aggregate->notes, PMU_UNCOUNTED_NOTE, 1);
    aggregate->has_children &= !pmu_notes_find(notes, PMU_CODE_FILTERED_NOTE);
    const struct pmu_note *interval = pmu_notes_find(notes, PMU_INTERVAL_NOTE);
    struct pmu_span text = pmu_span_of(interval ? interval->text : "");
    if (interval && pmu_tuples_have(&aggregate->tuples, PMU_DIMENSION_TIME) &&
        (!pmu_parse_u64(pmu_span_take_word(&text), &aggregate->interval) || !aggregate->interval))
        return pmu_damaged("the table's interval, '%s', is not in nanoseconds", interval->text);
    return NULL;
}

// The rows of an event fall short of its total if some were cut, here or in a part of the table.
static bool lacks_rows(const struct pmu_aggregate *aggregate)
{
    for (size_t event = 0; event < aggregate->events.count; event++) {
        uint64_t samples = 0;
        pmu_each (row, &aggregate->rows)
            samples += pmu_cost_of(&aggregate->own, event, *row).samples;
        if (samples < aggregate->events.at[event].cost.samples)
            return true;
    }
    return pmu_notes_find(&aggregate->notes, "rows_cut");
}

struct pmu_error *pmu_aggregate_of_table(struct pmu_aggregate *aggregate,
                                         const struct pmu_table *table,
                                         const struct pmu_run *carrier, struct pmu_table_use use)
{
    pmu_aggregate_init(aggregate);
    PMU_AUTO(reader_deinit)
    struct pmu_table_reader reader = {aggregate, table, use, pmu_is_profile_table(table)};
    reader.is_key = pmu_alloc(table->columns.count, sizeof(bool));
    reader.is_cost = pmu_alloc(table->columns.count, sizeof(bool));
    reader.parts = pmu_alloc(table->columns.count, sizeof(*reader.parts));
    PMU_AUTO_RUN_TABLE noted = {0};
    bool is_noted = (table->kind || reader.is_profile) && pmu_read_run_notes(&noted, &table->notes);
    for (uint32_t column = 0; column < table->columns.count; column++)
        take_column_as_key(&reader, column, is_noted ? &noted : NULL);
    if (use.is_for_metrics && !table->kind)
        pmu_tuples_add_key(&aggregate->tuples, pmu_key_named(PMU_RUN_SET_KEY));
    read_rows(&reader);
    // To metrics, the samples in a call tree or a listing are figures like any other.
    if (reader.is_profile || !use.is_for_metrics)
        PMU_TRY(pmu_read_table_costs(&reader));
    if (use.is_for_metrics)
        PMU_TRY(pmu_read_table_figures(&reader));
    PMU_TRY(read_notes(&reader));
    if (!is_noted || !take_noted_runs(&reader, &noted))
        infer_runs(&reader);
    bool is_cut = lacks_rows(aggregate);
    pmu_each (group, &aggregate->runs.groups)
        group->flags |= is_cut ? PMU_RUNS_LACK_ROWS : 0;
    pmu_aggregate_inherit(aggregate, carrier);
    if (use.tuples) {
        *use.tuples = reader.tuples;
        reader.tuples = (pmu_u32_vec){0};
    }
    return NULL;
}
