// The tables of likwid-perfctr, drawn with bars or as CSV. Each region and group is a run.
#include <inttypes.h>

#include "formats/read/count_builder.h"
#include "formats/read/number_text.h"
#include "formats/read/stat/header_footer.h"
#include "formats/read/text.h"

// The lines that begin the output of a command, and the facts that they give.
static const char *const banner[][2] = {
    {"CPU name", PMU_FACT_CPU}, {"CPU type", "cpu_type"}, {"CPU clock", "cpu_clock"}};

enum table_kind {
    NO_TABLE,
    REGION_INFO,
    EVENTS,
    METRICS
};

struct column {
    uint32_t cpu;
    const char *place; // such as likwid-mpirun's "host:rank:cpu"; "" for a CPU
};

typedef PMU_VEC(struct pmu_span) cell_vec;

struct report {
    uint64_t line_number;
    cell_vec cells;
    struct pmu_arena arena;
    const char *machine[PMU_COUNT_OF(banner)]; // or NULL

    struct pmu_count_builder builder;
    bool has_events, has_metrics;
    struct pmu_decimal elapsed;
    uint64_t summary_rows;

    enum table_kind table;
    bool has_bars, has_counters;
    bool is_summary;   // a STAT table: its columns are Sum, Min, Max and Avg
    bool is_redundant; // and the table that it sums up is there too
    PMU_VEC(struct column) columns;
};

static void report_deinit(struct report *report)
{
    pmu_vec_deinit(&report->cells);
    pmu_arena_deinit(&report->arena);
    pmu_count_builder_deinit(&report->builder);
    pmu_vec_deinit(&report->columns);
}

static const char *keep(struct report *report, struct pmu_span text)
{
    return pmu_arena_copy(&report->arena, pmu_span_trim(text)).at;
}

// Rows of CSV are padded with empty cells.
static void split(struct pmu_span line, cell_vec *cells)
{
    char separator = pmu_span_take(&line, "|") ? '|' : ',';
    cells->count = 0;
    pmu_each_part (cell, line, separator)
        pmu_vec_push(cells, pmu_span_trim(cell));
    while (cells->count && !cells->at[cells->count - 1].size)
        cells->count--;
}

static bool parse_cpu(struct pmu_span heading, uint32_t *cpu)
{
    return pmu_is_among(pmu_span_take_word(&heading), "HWThread Core") &&
           pmu_parse_u32(pmu_span_trim(heading), cpu);
}

static enum table_kind table_headed_by(const cell_vec *cells)
{
    if (cells->count < 2)
        return NO_TABLE;
    uint32_t cpu = 0;
    struct pmu_span first = cells->at[0], last = cells->at[cells->count - 1];
    if (!parse_cpu(last, &cpu) && !pmu_span_is(last, "Avg") && !pmu_span_starts(last, "%ile") &&
        !pmu_span_contains(last, ":"))
        return NO_TABLE;
    return pmu_span_is(first, "Event")         ? EVENTS
           : pmu_span_is(first, "Metric")      ? METRICS
           : pmu_span_is(first, "Region Info") ? REGION_INFO
                                               : NO_TABLE;
}

static struct pmu_error *end_run(struct report *report)
{
    struct pmu_run *run = pmu_count_builder_run(&report->builder);
    pmu_run_set_fact(run, PMU_FACT_SOURCE, "%s", pmu_likwid_importer.name);
    pmu_run_set_fact(run, PMU_FACT_SYSTEM_WIDE, "1");
    for (size_t i = 0; i < PMU_COUNT_OF(banner); i++)
        if (report->machine[i])
            pmu_run_set_fact(run, banner[i][1], "%s", report->machine[i]);
    pmu_run_add_loss(run, PMU_LOSS_SUMMARY, 0, report->summary_rows);
    if (report->elapsed.digits && !pmu_count_builder_is_empty(&report->builder))
        pmu_count_builder_set_seconds(&report->builder, PMU_FACT_ELAPSED,
                                      pmu_decimal_value(report->elapsed));
    report->has_events = report->has_metrics = false;
    report->elapsed = (struct pmu_decimal){0};
    report->summary_rows = 0;
    return pmu_count_builder_end(&report->builder);
}

static struct pmu_error *read_table_header(struct report *report, enum table_kind table)
{
    const cell_vec *cells = &report->cells;
    report->table = table;
    report->has_counters = pmu_span_is(cells->at[1], "Counter");
    size_t first = report->has_counters ? 2 : 1;
    report->is_summary = pmu_span_is(cells->at[first], "Sum");
    bool comes_again =
        table == METRICS ? report->has_metrics : report->has_events || report->has_metrics;
    report->is_redundant = report->is_summary && (table != EVENTS || report->has_events);
    if (comes_again && !report->is_summary)
        PMU_TRY(end_run(report));
    report->has_events |= table == EVENTS;
    report->has_metrics |= table == METRICS;
    report->columns.count = 0;
    for (size_t i = first; i < cells->count; i++) {
        struct column column = {PMU_ABSENT, ""};
        if (!parse_cpu(cells->at[i], &column.cpu) && !report->is_summary)
            column.place = keep(report, cells->at[i]);
        pmu_vec_push(&report->columns, column);
    }
    return NULL;
}

static struct pmu_error *parse_value(const struct report *report, struct pmu_span text,
                                     struct pmu_count *count)
{
    if (pmu_span_is(text, "-"))
        count->status = PMU_COUNT_NOT_COUNTED;
    else if (!pmu_parse_ungrouped(text, &count->value) && !pmu_parse_absence(text, &count->status))
        return pmu_damaged("line %" PRIu64 ": '%.*s' is no number; mend or remove the line",
                           report->line_number, PMU_SPAN_ARGS(pmu_span_head(text, 40)));
    return NULL;
}

// A region lasts as long as its slowest thread. Of the tables that give the time, the one with the
// most decimals holds.
static struct pmu_error *read_runtime(struct report *report, const struct pmu_span *values)
{
    enum {
        MAX_COLUMN = 2
    };
    struct pmu_decimal longest = {0};
    for (size_t i = 0; i < report->columns.count; i++) {
        struct pmu_count count = {0};
        PMU_TRY(parse_value(report, values[i], &count));
        if ((!report->is_summary || i == MAX_COLUMN) &&
            pmu_decimal_value(count.value) > pmu_decimal_value(longest))
            longest = count.value;
    }
    if (longest.digits && (!report->elapsed.digits || longest.exponent < report->elapsed.exponent))
        report->elapsed = longest;
    return NULL;
}

// An uncore event is counted by several boxes, which add up: each is a place. Options such as
// ":EDGEDETECT" make another event.
static struct pmu_error *read_values(struct report *report, struct pmu_span name,
                                     struct pmu_span counter, const struct pmu_span *values)
{
    struct pmu_span options;
    PMU_AUTO_BUFFER full_name = {0};
    PMU_AUTO_BUFFER place = {0};
    pmu_put_span(&full_name, name);
    if (pmu_span_cut(counter, ':', &counter, &options))
        pmu_putf(&full_name, ":%.*s", PMU_SPAN_ARGS(options));
    bool is_box = counter.size && !pmu_span_is_one_of(counter, "PMC* FIXC*");
    for (size_t i = 0; i < (report->is_summary ? 1 : report->columns.count); i++) {
        struct pmu_parsed_count parsed = PMU_BLANK_COUNT;
        PMU_TRY(parse_value(report, values[i], &parsed.count));
        place.count = 0;
        pmu_put(&place, report->columns.at[i].place);
        if (is_box)
            pmu_putf(&place, "%s%.*s", place.count ? " " : "", PMU_SPAN_ARGS(counter));
        parsed.name = pmu_buffer_span(&full_name);
        parsed.place = pmu_buffer_span(&place);
        parsed.count.cpu = report->columns.at[i].cpu;
        parsed.is_printed = report->table == METRICS;
        pmu_count_builder_add(&report->builder, &parsed);
    }
    return NULL;
}

static struct pmu_error *read_row(struct report *report, struct pmu_span line)
{
    const cell_vec *cells = &report->cells;
    size_t first = report->has_counters ? 2 : 1;
    if (cells->count != first + report->columns.count || !cells->at[0].size ||
        (report->has_bars && !pmu_span_ends(line, "|")))
        return pmu_damaged("line %" PRIu64
                           ": the row does not have the %zu cells of its table; mend or "
                           "remove the line",
                           report->line_number, first + report->columns.count);
    struct pmu_span name = cells->at[0];
    if (pmu_span_ends(name, " STAT"))
        name.size -= strlen(" STAT");
    if (pmu_span_contains(name, "RDTSC") && pmu_span_ends(name, "[s]"))
        return read_runtime(report, cells->at + first);
    if (report->is_redundant) {
        report->summary_rows++;
        return NULL;
    }
    if (report->table != REGION_INFO)
        return read_values(report, name, report->has_counters ? cells->at[1] : pmu_span("", 0),
                           cells->at + first);
    if (pmu_span_is(name, "call count"))
        pmu_run_set_fact(pmu_count_builder_run(&report->builder), "call_count", "%.*s",
                         PMU_SPAN_ARGS(cells->at[first]));
    return NULL;
}

// At the last "Group ", since the name of a region may hold that word too.
static bool cut_at_group(struct pmu_span line, struct pmu_span *before, struct pmu_span *group)
{
    bool has_group = pmu_span_cut_text(line, "Group ", before, group);
    for (struct pmu_span more, rest; pmu_span_cut_text(*group, "Group ", &more, &rest);) {
        *before = pmu_span_join(*before, more);
        *group = rest;
    }
    return has_group;
}

// "Region NAME, Group 1: FLOPS_DP", or in CSV "TABLE,Region NAME,Group 1 Raw,FLOPS_DP,7".
static struct pmu_error *read_title(struct report *report, struct pmu_span line)
{
    bool is_csv = pmu_span_take(&line, "TABLE,");
    struct pmu_span region, number, group;
    bool has_group = cut_at_group(line, &region, &group);
    bool has_region =
        pmu_span_take(&region, "Region: ") || (has_group && pmu_span_take(&region, "Region "));
    if (!pmu_span_cut(group, is_csv ? ',' : ':', &number, &group) ? !has_region
                                                                  : region.size && !has_region)
        return NULL;
    if (is_csv && !pmu_span_ends(number, " Raw"))
        return NULL;
    if (report->has_events || report->has_metrics)
        PMU_TRY(end_run(report));
    struct pmu_run *run = pmu_count_builder_run(&report->builder);
    region = pmu_span_trim(region);
    region.size -= pmu_span_ends(region, ",");
    if (has_region)
        pmu_run_set_tag(run, "region", keep(report, region));
    pmu_span_cut(group, ',', &group, &number);
    if (group.size)
        pmu_run_set_tag(run, "group", keep(report, group));
    return NULL;
}

static struct pmu_error *read_banner(struct report *report, struct pmu_span line)
{
    struct pmu_span key, value, rest;
    pmu_span_cut(line, ':', &key, &value);
    pmu_span_cut(pmu_span_after(value, pmu_span_leading(value, ",").size), ',', &value, &rest);
    for (size_t i = 0; i < PMU_COUNT_OF(banner); i++) {
        if (pmu_span_is(key, banner[i][0])) {
            PMU_TRY(end_run(report));
            report->machine[i] = keep(report, value);
            return NULL;
        }
    }
    return read_title(report, line);
}

// "# GID|MetricsCount|CpuCount|Total runtime [s]|...", or the same with EventCount or commas.
static bool heads_timeline(struct pmu_span line)
{
    return pmu_span_contains(line, "GID") && pmu_span_contains(line, "CpuCount") &&
           pmu_span_contains(line, "Total runtime");
}

static struct pmu_error *read_line(struct report *report, struct pmu_span line)
{
    if (!line.size || pmu_span_starts(line, "+-"))
        return NULL;
    if (heads_timeline(line))
        return pmu_fail("line %" PRIu64 ": likwid's timeline mode is not read; run likwid-perfctr "
                        "without -t, or use perf stat -I",
                        report->line_number);
    split(line, &report->cells);
    enum table_kind table = table_headed_by(&report->cells);
    bool has_bars = pmu_span_starts(line, "|");
    if (table != NO_TABLE) {
        report->has_bars = has_bars;
        return read_table_header(report, table);
    }
    bool is_row = report->has_bars
                      ? has_bars
                      : report->cells.count > 1 && !pmu_span_is_one_of(line, "TABLE,* STRUCT,*");
    if (report->table != NO_TABLE && is_row)
        return read_row(report, line);
    struct pmu_decimal number;
    if (has_bars && report->cells.count > 1 && !pmu_count_builder_is_empty(&report->builder) &&
        pmu_parse_ungrouped(report->cells.at[report->cells.count - 1], &number))
        pmu_run_warn(report->builder.run, "line %" PRIu64 " is a row without a table",
                     report->line_number);
    if (pmu_span_contains(line, PMU_STAT_HEADER))
        pmu_warn_of_foreign_input(pmu_count_builder_run(&report->builder), PMU_STAT_KIND);
    report->table = NO_TABLE;
    return read_banner(report, line);
}

// Removes colours and mail quoting. Also undoes what a spreadsheet does to CSV: quotes, another
// separator, and decimal commas.
static struct pmu_span normalize(struct pmu_span line, struct pmu_buffer *scratch)
{
    line = pmu_span_trim(pmu_plain_text(line, scratch));
    while (pmu_span_take(&line, ">"))
        line = pmu_span_trim(line);
    if (!line.size || line.at[0] == '|')
        return line;
    size_t size = 0;
    char separator = '\0';
    scratch->count = 0;
    pmu_vec_reserve(scratch, line.size); // it does not move if the line is in it
    for (size_t i = 0; i < line.size; i++) {
        char c = line.at[i];
        if (!separator && (c == ',' || c == ';' || c == '\t'))
            separator = c;
        if (c != '"')
            scratch->at[size++] = (char)(separator && c == separator ? ',' : c == ',' ? '.' : c);
    }
    return pmu_span(scratch->at, size);
}

static struct pmu_error *import_report(const struct pmu_import *import)
{
    PMU_AUTO(report_deinit) struct report report = {.builder.sink = import->sink};
    PMU_AUTO_BUFFER scratch = {0};
    struct pmu_error *error = NULL;
    for (struct pmu_line line; pmu_next_line(import->input, &line, &error);) {
        report.line_number = line.number;
        error = read_line(&report, normalize(line.text, &scratch));
    }
    if (error)
        PMU_TRY(pmu_import_salvage(import, pmu_count_builder_run(&report.builder), error));
    PMU_TRY(end_run(&report));
    return report.builder.runs_sent ? NULL
                                    : pmu_fail("there are no counts of likwid-perfctr in it");
}

static enum pmu_likeness recognize(struct pmu_span head)
{
    PMU_AUTO_BUFFER scratch = {0};
    PMU_AUTO(pmu_free_at) cell_vec cells = {0};
    pmu_each_part (line, head, '\n') {
        uint32_t cpu = 0;
        if (!pmu_span_contains(line, "Event") && !pmu_span_contains(line, "Metric"))
            continue;
        if (heads_timeline(line))
            return PMU_CERTAIN;
        split(normalize(line, &scratch), &cells);
        if (table_headed_by(&cells) != NO_TABLE &&
            (pmu_span_is(cells.at[1], "Counter") || parse_cpu(cells.at[1], &cpu)))
            return PMU_CERTAIN;
    }
    return PMU_UNLIKE;
}

const struct pmu_importer pmu_likwid_importer = {"likwid", true, recognize, import_report};
