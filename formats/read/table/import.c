// Tables as input: our own tsv, csv and json, and anyone's CSV or TSV. Each is a run, unless its
// rows are counts.
#include "formats/read/table/raw_table.h"

static struct pmu_error *read_raw_table(struct pmu_text *text, struct pmu_raw_table *raw)
{
    const char *separator = raw->options->separator;
    if (separator && strcmp(separator, "\\t") == 0)
        separator = "\t";
    if (separator && strlen(separator) != 1)
        return pmu_misuse("--separator takes one character for a table");
    if (pmu_recognize_json(text->rest) != PMU_UNLIKE)
        return pmu_read_raw_json(raw, text);
    if (pmu_is_our_tsv(text->rest))
        return pmu_read_raw_tsv(raw, text);
    raw->numbers = pmu_number_format_of(raw->options->decimal_mark);
    return pmu_read_raw_csv(raw, text, *(separator ?: ""));
}

// A mistyped key would be averaged over.
static struct pmu_error *check_keys(const struct pmu_raw_table *raw)
{
    pmu_each (key, &raw->options->keys) {
        bool is_found = raw->kind || pmu_raw_first_cost(raw) != SIZE_MAX;
        pmu_each (name, &raw->names)
            is_found |= pmu_names_equal(*key, name->at);
        if (!is_found)
            return pmu_misuse("--keys: the table has no column '%s'", *key);
    }
    return NULL;
}

// Gives our names to the exit status, and to the row numbers that pandas has read and saved again.
static void rename_columns(struct pmu_raw_table *raw)
{
    pmu_each (name, &raw->names) {
        if (name == raw->names.at && pmu_is_spelled_as(*name, "unnamed0"))
            *name = pmu_span_of("");
        else if (pmu_raw_find(raw, PMU_TAG_EXIT) == SIZE_MAX &&
                 pmu_is_spelled_as(*name, "exitcode exitstatus exitval returncode retcode") &&
                 !pmu_raw_census(raw, (size_t)(name - raw->names.at)).texts)
            *name = pmu_span_of(PMU_TAG_EXIT);
    }
}

static struct pmu_error *send_raw_table(struct pmu_raw_table *raw, struct pmu_run *run,
                                        struct pmu_sink *sink)
{
    if (raw->names.count > PMU_MAX_TABLE_COLUMNS)
        return pmu_fail("a table has %zu columns; the limit is %d", raw->names.count,
                        PMU_MAX_TABLE_COLUMNS);
    PMU_TRY(check_keys(raw));
    pmu_run_set_fact(run, PMU_FACT_SOURCE, "%s", pmu_table_importer.name);
    if (pmu_raw_is_users(raw)) {
        rename_columns(raw);
        pmu_raw_drop_summaries(raw);
    }
    if (pmu_raw_has_counts(raw))
        return pmu_raw_send_counts(raw, run, sink);
    PMU_AUTO_TABLE table = {0};
    PMU_TRY(pmu_raw_to_table(raw, &table));
    pmu_vec_deinit(&raw->cells); // they are as large as the table
    PMU_TRY(pmu_send_begin(sink, run));
    PMU_TRY(pmu_send_table(sink, run, &table));
    pmu_table_deinit(&table); // the end of a run may need the room
    return pmu_send_end(sink, run);
}

static bool has_more(struct pmu_text text)
{
    while (text.rest.size) {
        struct pmu_span line = pmu_span_trim(pmu_text_take_line(&text));
        if (line.size && line.at[0] != '#' && !pmu_span_starts(line, PMU_MARKDOWN_FENCE))
            return true;
    }
    return false;
}

// `cut` is the damage that ended the input early, if any; it is laid to the last table.
static struct pmu_error *import_table(const struct pmu_import *import, struct pmu_text *text,
                                      struct pmu_error **cut)
{
    PMU_AUTO_RAW_TABLE raw = {.options = import->options};
    PMU_AUTO_RUN *run = pmu_run_create();
    struct pmu_error *error = read_raw_table(text, &raw);
    if (error)
        text->rest.size = 0;
    if (!has_more(*text))
        error = pmu_error_first(error, PMU_TAKE(*cut));
    if (error)
        PMU_TRY(pmu_import_salvage(import, run, error));
    return send_raw_table(&raw, run, import->sink);
}

static struct pmu_error *import_tables(const struct pmu_import *import)
{
    struct pmu_text text = {0};
    struct pmu_error *cut = pmu_input_map_rest(import->input, &text.rest), *error = NULL;
    if (cut && (cut->kind != PMU_ERROR_DAMAGED || !import->options->salvage))
        return cut;
    while (cut && text.rest.size && text.rest.at[text.rest.size - 1] != '\n')
        text.rest.size--;
    pmu_span_take(&text.rest, PMU_BYTE_ORDER_MARK);
    do
        error = import_table(import, &text, &cut);
    while (!error && has_more(text));
    return pmu_error_first(error, cut);
}

static enum pmu_likeness recognize(struct pmu_span head)
{
    enum pmu_likeness json = pmu_recognize_json(head);
    if (json != PMU_UNLIKE)
        return json;
    return pmu_is_our_tsv(head) ? PMU_CERTAIN : pmu_recognize_csv(head);
}

const struct pmu_importer pmu_table_importer = {"table", true, recognize, import_tables};
