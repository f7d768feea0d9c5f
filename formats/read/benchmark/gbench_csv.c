// The CSV of Google Benchmark, as it writes it or as a spreadsheet has saved it again.
#include <ctype.h>
#include <inttypes.h>

#include "formats/read/benchmark/gbench.h"
#include "formats/read/table/raw_table.h"

#define TEXT_COLUMNS "name time_unit label error_message"
#define NUMBER_COLUMNS "iterations real_time cpu_time bytes_per_second items_per_second"

// A header and the rows below it.
struct table {
    struct pmu_arena arena;
    struct pmu_csv_record header, row; // the row at hand
    struct pmu_number_format format;
};

static void table_deinit(struct table *table)
{
    pmu_arena_deinit(&table->arena);
    pmu_vec_deinit(&table->header.cells);
    pmu_vec_deinit(&table->row.cells);
}

static size_t find_column(const pmu_span_vec *names, const char *name)
{
    size_t column = 0;
    while (column < names->count && !pmu_span_is_like(names->at[column], name))
        column++;
    return column;
}

static struct pmu_span cell_at(const struct table *table, const char *name)
{
    size_t column = find_column(&table->header.cells, name);
    return column < PMU_MIN(table->header.cells.count, table->row.cells.count)
               ? table->row.cells.at[column]
               : pmu_span("", 0);
}

static bool is_header(const pmu_span_vec *cells)
{
    static const char *const needed[] = {"name", "iterations", "real_time", "cpu_time",
                                         "time_unit"};
    for (size_t i = 0; i < PMU_COUNT_OF(needed); i++)
        if (find_column(cells, needed[i]) == cells->count)
            return false;
    return true;
}

static bool may_have_header(struct pmu_span text)
{
    return pmu_span_contains(text, "real_time") || pmu_span_contains(text, "Real_") ||
           pmu_span_contains(text, "REAL_");
}

// Takes all up to and with the next header. Google Benchmark describes the machine above it.
static bool take_header(struct pmu_text *text, struct table *table)
{
    table->header.arena = table->row.arena = &table->arena;
    while (text->rest.size) {
        struct pmu_span line = pmu_text_take_line(text);
        for (const char *c = ",;\t|"; *c && may_have_header(line); c++) {
            table->header.separator = table->row.separator = *c;
            if (pmu_take_csv_record(&(struct pmu_text){line}, &table->header) &&
                is_header(&table->header.cells))
                return true;
        }
    }
    return false;
}

// False at the next header, which stays.
static bool take_row(struct pmu_text *text, struct table *table)
{
    struct pmu_text ahead = *text;
    if (!pmu_take_csv_record(&ahead, &table->row) || is_header(&table->row.cells))
        return false;
    *text = ahead;
    return true;
}

// Counters are numbers that follow time_unit. Any other column is a key that the user has added.
static struct pmu_error *read_cell(const struct table *table, size_t column, json_t *row)
{
    struct pmu_span heading = table->header.cells.at[column], cell = table->row.cells.at[column];
    if (!heading.size || !cell.size || pmu_span_is_like(heading, "error_occurred"))
        return NULL;
    bool is_text = pmu_is_among(heading, TEXT_COLUMNS);
    bool is_number = pmu_is_among(heading, NUMBER_COLUMNS);
    PMU_AUTO_FREE char *name = pmu_span_copy(heading);
    for (char *c = name; *c && (is_text || is_number); c++)
        *c = (char)tolower((unsigned char)*c);
    bool is_absent = pmu_parse_absence(cell, &(uint32_t){0});
    is_number |= !is_text && column > find_column(&table->header.cells, "time_unit") &&
                 (is_absent || pmu_decimal_marks(cell));
    if (!is_number) {
        json_object_set_new_nocheck(is_text ? row : json_object_get(row, "tags"), name,
                                    json_stringn_nocheck(cell.at, cell.size));
        return NULL;
    }
    struct pmu_decimal value = {0};
    char usual_mark = table->row.separator == ';' ? '\0' : '.';
    const char *problem =
        is_absent ? NULL : pmu_read_number(table->format, cell, usual_mark, &value);
    json_object_set_new_nocheck(row, name,
                                is_absent ? json_null() : json_real(pmu_decimal_value(value)));
    return problem ? pmu_fail("%s '%.*s': %s", name, PMU_SPAN_ARGS(cell), problem) : NULL;
}

// Other output of the program may stand between the rows.
static struct pmu_error *read_row(const struct table *table, json_t *rows)
{
    struct pmu_span failure = cell_at(table, "error_occurred");
    bool has_message = cell_at(table, "error_message").size;
    bool is_skipped = has_message && pmu_span_is_like(failure, "false");
    bool has_failed = pmu_span_is_like(failure, "true") || (has_message && !is_skipped);
    if (!has_failed && !is_skipped && !cell_at(table, "time_unit").size &&
        !pmu_span_ends(cell_at(table, "name"), "_RMS"))
        return pmu_is_digits(cell_at(table, "iterations"))
                   ? pmu_fail("the row is cut, or has no time_unit")
                   : NULL;
    json_t *row =
        json_pack("{s{}sbsb}", "tags", "error_occurred", has_failed, "skipped", is_skipped);
    json_array_append_new(rows, row);
    for (size_t column = 0; column < table->row.cells.count; column++) {
        if (column < table->header.cells.count)
            PMU_TRY(read_cell(table, column, row));
        else if (table->row.cells.at[column].size)
            return pmu_fail("the row has more cells than the header");
    }
    return NULL;
}

static struct pmu_error *read_table(const struct pmu_import *import, struct pmu_text *text,
                                    struct table *table)
{
    table->format = pmu_number_format_of(import->options->decimal_mark);
    for (struct pmu_text ahead = *text; take_row(&ahead, table);) {
        pmu_learn_number(&table->format, cell_at(table, "real_time"));
        pmu_learn_number(&table->format, cell_at(table, "cpu_time"));
    }
    json_auto_t *rows = json_array();
    while (take_row(text, table))
        PMU_TRY(pmu_error_within(read_row(table, rows), "line %" PRIu64, text->line));
    return pmu_send_gbench_rows(rows, NULL, pmu_gbench_csv_importer.name, import->sink);
}

static enum pmu_likeness recognize(struct pmu_span head)
{
    if (!may_have_header(head))
        return PMU_UNLIKE;
    PMU_AUTO(table_deinit) struct table table = {0};
    return take_header(&(struct pmu_text){head}, &table) ? PMU_LIKELY : PMU_UNLIKE;
}

static struct pmu_error *import(const struct pmu_import *import)
{
    PMU_AUTO_BUFFER lines = {0};
    PMU_TRY(pmu_read_all_lines(import->input, &lines));
    PMU_AUTO(table_deinit) struct table table = {0};
    struct pmu_text text = {pmu_buffer_span(&lines)};
    if (!take_header(&text, &table))
        return pmu_fail("no line names the columns of Google Benchmark");
    do
        PMU_TRY(read_table(import, &text, &table));
    while (take_header(&text, &table));
    return NULL;
}

const struct pmu_importer pmu_gbench_csv_importer = {"gbench-csv", true, recognize, import};
