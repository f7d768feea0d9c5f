// One row of perf stat's output, in any of its three dialects.
#pragma once

#include "formats/read/count_builder.h"
#include "formats/read/number_text.h"
#include "formats/read/text.h"

enum {
    PMU_MAX_ROW_METRICS = 256,
    PMU_MAX_DECODED_SIZE = 16 * 1024,  // of a row's JSON strings that have escapes
    PMU_MAX_STAT_ROW_SIZE = 64 * 1024, // a longer line is the workload's
};

enum pmu_stat_dialect {
    PMU_STAT_TEXT,
    PMU_STAT_CSV,
    PMU_STAT_JSON,
    PMU_STAT_DIALECTS
};

// How sure it is that a line is a row, and not the workload's output.
enum pmu_stat_evidence {
    PMU_STAT_OTHER,     // it is no row
    PMU_STAT_BROKEN,    // it looks like a row, but is none
    PMU_STAT_FAINT,     // a number and a word: a row if it is among rows
    PMU_STAT_PLAUSIBLE, // a row, unless the log also has perf's headers or better rows
    PMU_STAT_CONVINCING,
};

struct pmu_stat_metric {
    struct pmu_span name, unit;
    struct pmu_span set; // stands for its core type, where --metric-only has it for several
    struct pmu_decimal value;
    uint32_t status; // enum pmu_count_status
};

// Its texts are in the line that it came from, or else in `decoded`.
struct pmu_stat_row {
    struct pmu_parsed_count parsed; // without a name if the row has only metrics
    struct pmu_span cgroup;
    struct pmu_span heading; // of the metrics from here on, such as "TopdownL1 (cpu_core)"
    struct pmu_span value;   // its count as it was printed
    bool is_summary;         // it is the total of the intervals above (--summary)
    bool has_cut_metric;     // perf printed a metric without its fraction
    bool has_decimals;       // in some metric
    const char *problem;     // why a broken row cannot be read, or NULL
    size_t metric_count, cell_count, decoded_size;
    struct pmu_stat_metric metrics[PMU_MAX_ROW_METRICS];
    struct pmu_span cells[PMU_MAX_ROW_METRICS]; // of --metric-only, before they have names
    char decoded[PMU_MAX_DECODED_SIZE];
};

void pmu_stat_row_clear(struct pmu_stat_row *row);

// `label` is what perf prints after the value, such as "%  tma_retiring".
bool pmu_stat_row_add_metric(struct pmu_stat_row *row, struct pmu_span value,
                             struct pmu_span label);

bool pmu_stat_row_add_cell(struct pmu_stat_row *row, struct pmu_span value);

// Sets the row's value, or the reason that it has none.
bool pmu_stat_row_set_value(struct pmu_stat_row *row, struct pmu_span text,
                            struct pmu_number_format numbers);

bool pmu_stat_row_set_runtime(struct pmu_stat_row *row, struct pmu_span nanoseconds);

// Sets the share of the time that the counter ran, or with `is_spread` its "+-".
bool pmu_stat_row_set_pct(struct pmu_stat_row *row, struct pmu_span number, bool is_spread);

// Seconds with nine decimals, as -I prints them.
bool pmu_stat_is_time(struct pmu_span word);
// "CPU3"
bool pmu_stat_parse_cpu(struct pmu_span word, uint32_t *cpu);
// A socket, die, cache, cluster, core or node, such as "S0-D0-C1".
bool pmu_stat_is_aggregate(struct pmu_span word);
// "name-123"
bool pmu_stat_is_thread(struct pmu_span text);

// perf takes an event's unit from a file, and some versions print that file's newline too.
// Whether `next` goes on from such a unit at the end of `line`.
bool pmu_stat_finishes_unit(struct pmu_span line, struct pmu_span next);

// Where a row may start in the middle of a line: at an interval's time or a JSON object. A NULL
// span if there is none.
struct pmu_span pmu_stat_marked_start(struct pmu_span line);

// ---- text_row.c, csv_row.c and json_row.c. Each parser clears the row first. ----

// `line` may be several lines that were joined because they continue one another.
enum pmu_stat_evidence pmu_stat_parse_text(struct pmu_span line, struct pmu_number_format numbers,
                                           struct pmu_stat_row *row);

// What `line` adds to the row of text in `before`, or nothing if it does not continue it.
struct pmu_span pmu_stat_text_continuation(struct pmu_span before, struct pmu_span line);

// Whether a number stands before a name with the gap that perf leaves there.
bool pmu_stat_has_aligned_value(struct pmu_span line);

// Takes the time and the place off a row of text.
struct pmu_span pmu_stat_take_text_prefix(struct pmu_span line, struct pmu_stat_row *row);

// What has been learnt of how the log writes its rows.
struct pmu_stat_style {
    struct pmu_number_format numbers;
    char separator[16]; // of -x
    bool is_fixed;      // the user named the separator
    bool has_comma;     // as the decimal mark of -x
};

// Tries the current separator, and unless that is fixed, any other that fits.
enum pmu_stat_evidence pmu_stat_parse_csv(struct pmu_span line, struct pmu_stat_style *style,
                                          struct pmu_stat_row *row);

enum pmu_stat_evidence pmu_stat_parse_json(struct pmu_span line, struct pmu_stat_row *row);

// ---- columns.c ----

// The heading of --metric-only. A zeroed one is none.
struct pmu_stat_columns {
    bool is_set, has_time, has_place;
    bool ends_in_separator;
    char separator[2];
    size_t padding; // empty fields that a spreadsheet added to each line
    enum pmu_stat_dialect dialect;
    struct pmu_list names;
};

void pmu_stat_columns_deinit(struct pmu_stat_columns *columns);

// Replaces the columns if `line` is a heading. Where one `is_due`, it may have any names.
bool pmu_stat_parse_heading(struct pmu_span line, bool is_due, struct pmu_stat_columns *columns);

// `line` still has the blanks at its end.
enum pmu_stat_evidence pmu_stat_parse_columns(struct pmu_span line,
                                              const struct pmu_stat_columns *columns,
                                              struct pmu_stat_row *row);

// ---- metric_cells.c ----

// The last word of a name from before perf had files of metrics, such as "insn per cycle".
bool pmu_stat_ends_phrase(struct pmu_span word);

bool pmu_stat_is_value(struct pmu_span cell);

// Whether a metric is labelled as only perf does, such as "MB/s  read_bandwidth".
bool pmu_stat_is_label(struct pmu_span name);

// The last step for a row of --metric-only in any dialect.
enum pmu_stat_evidence pmu_stat_finish_columns(struct pmu_stat_row *row);

// ---- dialect.c ----

enum pmu_stat_evidence pmu_stat_parse(enum pmu_stat_dialect dialect, struct pmu_span line,
                                      struct pmu_stat_style *style, struct pmu_stat_row *row);

// The decimal mark that the counts and footers at the start of an input show.
struct pmu_number_format pmu_stat_learn_numbers(struct pmu_span head, char given_mark);

enum pmu_likeness pmu_recognize_stat(struct pmu_span head);
