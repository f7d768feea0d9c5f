// The output of toplev, of pmu-tools: its nodes and metrics, as they were printed.
//   text: [TIME] [PLACE] [AREA] NAME UNIT VALUE [<] [[RUNNING%]] [+- SPREAD] [<==]
//   text before 2020: [TIME] [PLACE] [AREA] NAME: VALUE [+- SPREAD] UNIT [[RUNNING%]] [<==]
//   CSV: [TIME] [PLACE] NAME VALUE UNIT DESCRIPTION SAMPLE SPREAD RUNNING ...
#include <ctype.h>
#include <inttypes.h>

#include "formats/read/stat/header_footer.h"
#include "formats/read/stat/row.h"

enum {
    SHORTEST_GAP = 2, // of blanks between the columns of text
    PLACE_KINDS = 6,
};

#define SEPARATORS ",;\t|:"
#define AREAS "FE BE BAD RET BE/* BE_aux Bottleneck Info Info.*"
#define ROOTS "Frontend_Bound* Backend_Bound* Bad_Speculation* Retiring*"

struct row {
    struct pmu_parsed_count parsed; // its name is the whole path of a node
    bool is_summary, is_node, is_csv;
};

// toplev prints a node for each core or for each thread, and each core type has its own nodes.
// These are the nodes of one such kind of place.
struct nodes {
    struct pmu_strings names;
    struct pmu_map last_visits; // by place: the last interval in which it came, plus one
    uint64_t rows, visits;
};

struct log {
    const char *separators;
    struct pmu_count_builder builder;
    struct pmu_buffer version;
    bool follows_row;
    uint64_t summary_rows;
    struct nodes nodes[PLACE_KINDS];
};

static void forget_nodes(struct log *log)
{
    for (struct nodes *nodes = log->nodes; nodes < log->nodes + PLACE_KINDS; nodes++) {
        pmu_strings_deinit(&nodes->names);
        pmu_map_deinit(&nodes->last_visits);
        nodes->rows = nodes->visits = 0;
    }
}

static void log_deinit(struct log *log)
{
    forget_nodes(log);
    pmu_count_builder_deinit(&log->builder);
    pmu_buffer_deinit(&log->version);
}

// ---- Rows ----

// A spreadsheet may have made a whole number of a time. In text, that is a CPU.
static bool take_time(struct pmu_span word, struct row *row)
{
    row->is_summary = pmu_span_is(word, "SUMMARY");
    return row->is_summary ||
           ((row->is_csv || !pmu_is_digits(word)) && pmu_parse_interval(word, &row->parsed.count));
}

// Takes "S0-C1-T0", "C1", "CPU3" or "3", each perhaps with a core type, off the start of a word.
// A long place leaves no blank before the area.
static struct pmu_span take_place(struct pmu_span word, struct row *row)
{
    struct pmu_span rest = word;
    bool is_cpu = pmu_span_take(&rest, "CPU") || (rest.size && pmu_is_digit(rest.at[0]));
    struct pmu_span place = pmu_span_leading(rest, is_cpu ? "0123456789" : "0123456789SDCT-");
    while (place.size && !pmu_is_digit(place.at[place.size - 1]))
        place.size--;
    rest = place.size ? pmu_span_after(rest, place.size) : word;
    pmu_span_take(&rest, "-");
    const char *type = pmu_span_take(&rest, "core")   ? "cpu_core"
                       : pmu_span_take(&rest, "atom") ? "cpu_atom"
                                                      : "";
    if (rest.size && !pmu_span_is_one_of(rest, AREAS))
        return word;
    row->parsed.pmu = pmu_span_of(type);
    if (!is_cpu || !pmu_parse_u32(place, &row->parsed.count.cpu))
        row->parsed.place = place;
    return rest;
}

static void set_running(struct pmu_span pct, struct row *row)
{
    struct pmu_decimal value;
    if (pmu_parse_ungrouped(pmu_span_trim(pct), &value) && value.digits > 0) {
        row->parsed.count.running_pct = pmu_decimal_value(value);
        row->parsed.count.parts |= PMU_COUNT_HAS_RUNNING_PCT;
    }
}

// A node's unit is a share of something, as in "% Slots". Most others only name a kind of metric.
static void set_unit(struct pmu_span unit, struct row *row)
{
    unit = pmu_span_take_word(&unit);
    if (pmu_span_starts(unit, "%"))
        row->parsed.unit = pmu_span_of("%");
    else if (!pmu_span_ends(unit, "Metric") && !pmu_span_is_one_of(unit, "Count Fraction [* <*"))
        row->parsed.unit = unit;
}

// Python writes a decimal point and groups with commas, whatever the locale.
static bool set_value(struct pmu_span text, struct row *row)
{
    struct pmu_count *count = &row->parsed.count;
    if (row->is_csv)
        return pmu_parse_ungrouped(text, &count->value) || pmu_parse_absence(text, &count->status);
    return pmu_is_among(text, "nan -nan inf") ? pmu_parse_absence(text, &count->status)
                                              : pmu_parse_grouped(text, '.', &count->value);
}

// Reads what follows the name. False unless it has one value, with a unit on the right side of it.
static bool take_measure(struct pmu_span rest, bool is_value_first, struct row *row)
{
    struct pmu_span before, pct, unit = pmu_span_trim(rest), word;
    if (pmu_span_cut(rest, '[', &before, &pct) && pmu_span_cut(pct, '%', &pct, &word))
        set_running(pct, row);
    for (size_t words = 0;; words++) {
        word = pmu_span_take_word(&rest);
        struct pmu_span value = word, sign;
        pmu_span_cut(value, '<', &value, &sign);
        bool is_share = is_value_first && pmu_span_cut(value, '%', &value, &sign);
        if (!word.size || words > 2)
            return false;
        if (!set_value(value, row))
            continue;
        before = rest;
        if (pmu_span_is(pmu_span_take_word(&before), "+-") && pmu_span_take_word(&before).size)
            rest = before;
        set_unit(is_share ? pmu_span_of("%") : is_value_first ? rest : unit, row);
        word = pmu_span_take_word(&rest);
        return is_value_first ? !words
                              : words && (!word.size || pmu_span_is_one_of(word, "<* [* +-"));
    }
}

static enum pmu_stat_evidence parse_text(struct pmu_span line, struct row *row)
{
    struct pmu_span word = pmu_span_take_word(&line);
    if (take_time(word, row))
        word = pmu_span_take_word(&line);
    word = take_place(word, row);
    if (!word.size)
        word = pmu_span_take_word(&line);
    bool has_area = pmu_span_is_one_of(word, AREAS);
    bool is_tree = has_area && !pmu_span_is_one_of(word, "Bottleneck Info*");
    struct pmu_span name = has_area ? pmu_span_take_word(&line) : word;
    // A name without an area may be several words, such as "Package Energy".
    while (!has_area && !pmu_span_ends(name, ":") && line.size > 1 && line.at[0] == ' ' &&
           isalpha((unsigned char)line.at[1]))
        name = pmu_span_join(name, pmu_span_take_word(&line));
    bool is_value_first = pmu_span_ends(name, ":");
    name.size -= is_value_first;
    row->parsed.name = name;
    row->is_node = is_tree && (pmu_span_is_one_of(name, ROOTS) || pmu_span_starts(name, "..."));
    bool is_set_off = pmu_span_leading(line, " \t").size >= SHORTEST_GAP;
    if (!name.size || !take_measure(line, is_value_first, row))
        return row->is_node || (has_area && is_set_off) ? PMU_STAT_BROKEN : PMU_STAT_OTHER;
    if (row->is_node || (has_area && !is_tree))
        return PMU_STAT_CONVINCING;
    bool has_prefix = row->parsed.count.parts || row->parsed.place.size;
    return has_prefix || pmu_span_is(name, "MUX") || (is_set_off && !is_value_first)
               ? PMU_STAT_FAINT
               : PMU_STAT_OTHER;
}

static enum pmu_stat_evidence parse_csv(struct pmu_span line, const char *separator,
                                        struct row *row)
{
    row->is_csv = true;
    struct pmu_span field = pmu_take_field(&line, separator);
    if (take_time(field, row))
        field = pmu_take_field(&line, separator);
    if (!take_place(field, row).size)
        field = pmu_take_field(&line, separator);
    row->parsed.name = field;
    row->is_node = pmu_span_is_one_of(field, ROOTS) && !pmu_span_contains(field, " ");
    struct pmu_span value = pmu_take_field(&line, separator),
                    unit = pmu_take_field(&line, separator);
    value.size -= pmu_span_ends(value, "%");
    bool has_unit = unit.size && !pmu_decimal_marks(unit);
    bool is_share = pmu_span_starts(unit, "% ") && !pmu_span_starts(unit, "%  "); // perf's has two
    if (!field.size || !set_value(value, row) || !has_unit)
        return is_share || (row->is_node && value.size) ? PMU_STAT_BROKEN : PMU_STAT_OTHER;
    set_unit(unit, row);
    for (int unused = 0; unused < 3; unused++)
        pmu_take_field(&line, separator);
    set_running(pmu_take_field(&line, separator), row);
    if (row->is_node || is_share)
        return pmu_span_starts(unit, "%") ? PMU_STAT_CONVINCING : PMU_STAT_OTHER;
    return row->parsed.count.parts ? PMU_STAT_FAINT : PMU_STAT_OTHER;
}

static enum pmu_stat_evidence parse_row(struct pmu_span line, const char *separators,
                                        struct row *row)
{
    enum pmu_stat_evidence best = PMU_STAT_OTHER;
    for (; line.size <= PMU_MAX_STAT_ROW_SIZE; separators++) {
        *row = (struct row){PMU_BLANK_COUNT};
        enum pmu_stat_evidence evidence = !*separators ? parse_text(line, row)
                                          : memchr(line.at, *separators, line.size)
                                              ? parse_csv(line, (char[]){*separators, 0}, row)
                                              : PMU_STAT_OTHER;
        best = PMU_MAX(best, evidence);
        row->parsed.is_printed = true;
        if (evidence >= PMU_STAT_FAINT || !*separators)
            break;
    }
    return best;
}

// "# 4.8-full-perf on Intel(R) Core(TM) i7 CPU [skl]"
static bool is_version(struct pmu_span line)
{
    return pmu_span_take(&line, "# ") && line.size && pmu_is_digit(line.at[0]) &&
           pmu_span_contains(line, " on ");
}

// ---- Runs ----

// Notes the last count that was added.
static void note_node(struct log *log, const struct pmu_parsed_count *parsed)
{
    unsigned type = !parsed->pmu.size ? 0 : pmu_span_is(parsed->pmu, "cpu_core") ? 1 : 2;
    struct nodes *nodes = &log->nodes[2 * type + pmu_span_contains(parsed->place, "-T")];
    const struct pmu_count *count = &log->builder.held.at[log->builder.held.count - 1];
    uint64_t *last = pmu_map_slot(&nodes->last_visits, pmu_pair(count->cpu, count->place));
    nodes->visits += *last != log->builder.intervals + 1;
    *last = log->builder.intervals + 1;
    nodes->rows++;
    pmu_strings_intern(&nodes->names, parsed->name);
}

static struct pmu_error *end_run(struct log *log)
{
    if (pmu_count_builder_is_empty(&log->builder))
        return NULL;
    struct pmu_run *run = log->builder.run;
    for (const struct nodes *nodes = log->nodes; nodes < log->nodes + PLACE_KINDS; nodes++)
        if (nodes->rows < nodes->visits * (nodes->names.count - 1))
            pmu_run_warn(run, "toplev left nodes out where they were below their thresholds, so "
                              "their means over intervals or CPUs are too high; run it with -v");
    pmu_run_add_loss(run, PMU_LOSS_SUMMARY, 0, log->summary_rows);
    log->summary_rows = 0;
    forget_nodes(log);
    return pmu_count_builder_end(&log->builder);
}

static void begin_run(struct log *log, const struct row *row)
{
    struct pmu_run *run = pmu_count_builder_run(&log->builder);
    struct pmu_span version, cpu;
    pmu_run_set_fact(run, PMU_FACT_SOURCE, "%s", pmu_toplev_importer.name);
    if (pmu_span_cut_text(pmu_buffer_span(&log->version), " on ", &version, &cpu))
        pmu_run_set_fact(run, PMU_FACT_CPU, "%.*s", PMU_SPAN_ARGS(cpu));
    if (row->is_csv) // the column of names, which users give as a key
        pmu_run_set_tag(run, "Area", "all");
    log->builder.is_from_start = true;
}

static struct pmu_error *add_row(struct log *log, const struct row *row)
{
    struct pmu_parsed_count parsed = row->parsed;
    bool has_time = parsed.count.parts & PMU_COUNT_HAS_TIME;
    if (row->is_summary && log->builder.intervals) {
        log->summary_rows++;
        return NULL;
    }
    struct pmu_span parent, leaf;
    if (row->is_node && pmu_span_cut_last(parsed.name, '.', &parent, &leaf) && leaf.size)
        parsed.name = leaf;
    PMU_AUTO_BUFFER place = {0};
    if (pmu_span_starts(parsed.place, "C")) { // toplev names no socket if there is only one
        pmu_putf(&place, "S0-%.*s", PMU_SPAN_ARGS(parsed.place));
        parsed.place = pmu_buffer_span(&place);
    }
    if (has_time != (log->builder.intervals > 0) || parsed.count.time < log->builder.time ||
        (row->is_node && !has_time && pmu_count_builder_has(&log->builder, &parsed)))
        PMU_TRY(end_run(log));
    if (pmu_count_builder_is_empty(&log->builder))
        begin_run(log, row);
    PMU_TRY(pmu_count_builder_make_room(&log->builder, parsed.count.time));
    pmu_count_builder_add(&log->builder, &parsed);
    if (row->is_node)
        note_node(log, &parsed);
    return NULL;
}

static struct pmu_error *read_line(struct log *log, struct pmu_line line)
{
    struct row row;
    enum pmu_stat_evidence evidence = parse_row(line.text, log->separators, &row);
    if (evidence == PMU_STAT_BROKEN)
        return pmu_damaged("line %" PRIu64 ": cannot read it as a row of toplev; mend or remove "
                           "the line, and run toplev without --columns",
                           line.number);
    if (evidence == PMU_STAT_CONVINCING || (evidence == PMU_STAT_FAINT && log->follows_row)) {
        log->follows_row = true;
        return add_row(log, &row);
    }
    if (pmu_span_contains(line.text, PMU_STAT_HEADER))
        pmu_warn_of_foreign_input(pmu_count_builder_run(&log->builder), PMU_STAT_KIND);
    log->follows_row |= pmu_span_contains(line.text, "Multiplex"); // the heading of CSV
    if (!is_version(line.text))
        return NULL;
    // It comes before text and after CSV, and so between two runs in either.
    log->version.count = 0;
    pmu_put_span(&log->version, line.text);
    log->follows_row = true;
    return end_run(log);
}

static struct pmu_error *import_log(const struct pmu_import *import)
{
    PMU_AUTO(log_deinit)
    struct log log = {import->options->separator ?: SEPARATORS, {import->sink}};
    PMU_AUTO_BUFFER scratch = {0};
    struct pmu_error *error = NULL;
    for (struct pmu_line line; pmu_next_line(import->input, &line, &error);) {
        line.text = pmu_span_trim(pmu_stat_plain_line(line.text, &scratch));
        error = read_line(&log, line);
    }
    if (error)
        PMU_TRY(pmu_import_salvage(import, pmu_count_builder_run(&log.builder), error));
    PMU_TRY(end_run(&log));
    return log.builder.runs_sent
               ? NULL
               : pmu_fail("there are no rows of toplev in it; its --columns and --json are "
                          "not read");
}

static enum pmu_likeness recognize(struct pmu_span head)
{
    PMU_AUTO_BUFFER scratch = {0};
    bool has_version = false;
    pmu_each_part (line, head, '\n') {
        struct row row;
        line = pmu_span_trim(pmu_stat_plain_line(line, &scratch));
        has_version |= is_version(line) && pmu_span_ends(line, "]");
        if (!has_version && !pmu_span_contains(line, "_Bound") &&
            !pmu_span_contains(line, "Retiring") && !pmu_span_contains(line, "Bad_Speculation"))
            continue;
        if (parse_row(line, SEPARATORS, &row) >=
                (has_version ? PMU_STAT_BROKEN : PMU_STAT_CONVINCING) ||
            (has_version && pmu_span_contains(line, "Area,Node,")))
            return PMU_LIKELY;
    }
    return PMU_UNLIKE;
}

const struct pmu_importer pmu_toplev_importer = {"toplev", true, recognize, import_log};
