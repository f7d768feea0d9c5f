// A table as it stands in a file, before its cells have types. A zeroed one is empty.
#pragma once

#include "formats/read/importer.h"
#include "formats/read/number_text.h"
#include "formats/utf8.h"
#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/base/list.h"

enum {
    PMU_MAX_TABLE_COLUMNS = 16 * 1024
};

#define PMU_MARKDOWN_FENCE "```"
#define PMU_EVENT_HEADINGS "event events counter event_name"

typedef PMU_VEC(struct pmu_span) pmu_span_vec;

struct pmu_raw_table {
    pmu_span_vec names;
    pmu_span_vec cells; // row after row
    pmu_u64_vec lines;  // on which each row starts
    struct pmu_arena arena;
    char separator;
    enum pmu_marks marks; // the decimal marks that its numbers fit
    bool are_marks_known; // the marks are known without a look at the numbers

    // What our tsv and json say of themselves.
    bool is_ours;
    bool lacks_end;
    const char *kind;
    bool has_roles;
    struct pmu_list key_columns, additive_columns;
    struct pmu_notes notes;
};

#define PMU_AUTO_RAW_TABLE PMU_AUTO(pmu_raw_table_deinit) struct pmu_raw_table

void pmu_raw_table_deinit(struct pmu_raw_table *raw);

static inline struct pmu_span pmu_raw_cell(const struct pmu_raw_table *raw, size_t row,
                                           size_t column)
{
    return raw->cells.at[row * raw->names.count + column];
}

// Adds a row, or fails if it has more cells than the header or fewer. Empty ones at the end do not
// count.
PMU_MUST_CHECK struct pmu_error *pmu_raw_add_row(struct pmu_raw_table *raw,
                                                 const pmu_span_vec *cells, uint64_t line);

// The first column whose name is among `words`, or SIZE_MAX.
size_t pmu_raw_find(const struct pmu_raw_table *raw, const char *words);

// Where the columns of pmu-agg's events begin, or SIZE_MAX if the table is no profile.
size_t pmu_raw_first_cost(const struct pmu_raw_table *raw);

// Whether a name says that its column tells rows apart, even if it holds numbers.
bool pmu_is_key_name(struct pmu_span name);
// Whether a word of the name, as in "mean_time" or "time (mean)", is among `words`.
bool pmu_has_word_among(struct pmu_span name, const char *words);
// Whether a word of the name is that of a ratio or a statistic.
bool pmu_is_derived_name(struct pmu_span name);

// ---- Readers. Each takes one table off the front of `text`. ----

struct pmu_text {
    struct pmu_span rest;
    uint64_t line; // the number of the last line taken
};

// Without its line end or byte-order mark.
struct pmu_span pmu_text_take_line(struct pmu_text *text);

bool pmu_is_our_tsv(struct pmu_span text);
PMU_MUST_CHECK struct pmu_error *pmu_read_raw_tsv(struct pmu_raw_table *raw, struct pmu_text *text);

enum pmu_likeness pmu_recognize_json(struct pmu_span whole);
PMU_MUST_CHECK struct pmu_error *pmu_read_raw_json(struct pmu_raw_table *raw,
                                                   struct pmu_text *text);

// Anyone's CSV, TSV or pipe table. `separator` is 0 if it is to be told from the text.
enum pmu_likeness pmu_recognize_csv(struct pmu_span head);
PMU_MUST_CHECK struct pmu_error *pmu_read_raw_csv(struct pmu_raw_table *raw, struct pmu_text *text,
                                                  char separator);

// ---- Numbers ----

// Narrows `marks` to those that all its numbers fit, if any does.
void pmu_raw_find_marks(struct pmu_raw_table *raw);

// The decimal marks with which a cell is a number, perhaps with a percent sign or unit after it.
enum pmu_marks pmu_cell_marks(struct pmu_span cell);

// A number, or the reason that there is none. `event` is what it counts, if anything.
struct pmu_raw_value {
    struct pmu_decimal number;
    uint32_t status; // enum pmu_count_status
    struct pmu_span unit;
};

// `marks` are those of the column.
PMU_MUST_CHECK struct pmu_error *pmu_raw_value(const struct pmu_raw_table *raw, size_t row,
                                               size_t column, enum pmu_marks marks,
                                               struct pmu_span event, struct pmu_raw_value *value);

// Converts a time that has a unit to seconds.
PMU_MUST_CHECK struct pmu_error *pmu_raw_to_seconds(const struct pmu_raw_table *raw, size_t row,
                                                    struct pmu_raw_value *value);

// Fails if the unit of an event's count is a multiple, such as "M", which no report would heed.
PMU_MUST_CHECK struct pmu_error *pmu_raw_check_unit(const struct pmu_raw_table *raw, size_t row,
                                                    struct pmu_span event, struct pmu_span unit);

// The marks that a column's numbers fit; the whole table's, where the column leaves it open.
enum pmu_marks pmu_raw_column_marks(const struct pmu_raw_table *raw, size_t column);

// Whether more of a column's cells are numbers than are other text.
bool pmu_raw_is_numeric(const struct pmu_raw_table *raw, size_t column);

// ---- What a raw table becomes ----

PMU_MUST_CHECK struct pmu_error *pmu_raw_to_table(const struct pmu_raw_table *raw,
                                                  struct pmu_table *table);

// Whether its rows are events.
bool pmu_raw_has_counts(const struct pmu_raw_table *raw);

// Sends a run for each set of keys, or each column of values. Each gets the remarks of `model`.
PMU_MUST_CHECK struct pmu_error *pmu_raw_send_counts(const struct pmu_raw_table *raw,
                                                     struct pmu_run *model, struct pmu_sink *sink);
