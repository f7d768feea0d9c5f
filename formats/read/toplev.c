// The output of toplev, of pmu-tools: its nodes and metrics, as they were printed.
//   text: [TIME] [PLACE] [AREA] NAME UNIT VALUE [<] [[RUNNING%]] [+- SPREAD] [<==]
//   text before 2020: [TIME] [PLACE] [AREA] NAME: VALUE [+- SPREAD] UNIT [[RUNNING%]] [<==]
//   CSV: [TIME] [PLACE] NAME VALUE UNIT DESCRIPTION SAMPLE SPREAD RUNNING ...
#include <ctype.h>
#include <inttypes.h>

#include "formats/read/count_builder.h"
#include "formats/read/number_text.h"
#include "formats/read/stat/header_footer.h"

enum {
    LONGEST_ROW = 64 * 1024,
    SHORTEST_GAP = 2, // of blanks between the columns of text
};

#define AREAS "FE BE BAD RET BE/* BE_aux Bottleneck Info Info.*"
#define ROOTS "Frontend_Bound* Backend_Bound* Bad_Speculation* Retiring*"

enum evidence {
    OTHER,
    BROKEN,    // it starts as a row
    PLAUSIBLE, // a row if it is among rows
    CONVINCING,
};

struct row {
    struct pmu_parsed_count parsed; // its name is the whole path of a node
    bool is_summary, is_node, is_csv;
};

// toplev prints a node for each core or for each thread, and each core type has its own nodes.
enum {
    PLACE_KINDS = 6
};

struct node {
    uint64_t rows;
    unsigned place_kind;
};

struct log {
    const struct pmu_import *import;
    struct pmu_count_builder builder;
    struct pmu_buffer place, key, version;
    bool follows_row;
    uint64_t summary_rows, sent;

    // Of the run, to tell whether nodes are hidden.
    struct pmu_strings printed; // each name and place, in the current interval
    struct pmu_strings node_names, visits;
    PMU_VEC(struct node) nodes; // by name
    uint64_t visits_of_kind[PLACE_KINDS];
};

static void forget_run(struct log *log)
{
    pmu_strings_deinit(&log->printed);
    pmu_strings_deinit(&log->node_names);
    pmu_strings_deinit(&log->visits);
    pmu_vec_deinit(&log->nodes);
    memset(log->visits_of_kind, 0, sizeof(log->visits_of_kind));
    log->summary_rows = 0;
}

static void log_deinit(struct log *log)
{
    forget_run(log);
    pmu_count_builder_deinit(&log->builder);
    pmu_buffer_deinit(&log->place);
    pmu_buffer_deinit(&log->key);
    pmu_buffer_deinit(&log->version);
}

// ---- Rows ----

static bool take_time(struct pmu_span word, struct row *row)
{
    struct pmu_decimal seconds;
    row->is_summary = pmu_span_is(word, "SUMMARY");
    if (pmu_is_digits(word) || !pmu_parse_ungrouped(word, &seconds) ||
        !pmu_nanoseconds_of(seconds, &row->parsed.count.time))
        return row->is_summary;
    row->parsed.count.parts |= PMU_COUNT_HAS_TIME;
    return true;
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

static enum evidence parse_text(struct pmu_span line, struct row *row)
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
        return row->is_node || (has_area && is_set_off) ? BROKEN : OTHER;
    if (row->is_node || (has_area && !is_tree))
        return CONVINCING;
    bool has_prefix = row->parsed.count.parts || row->parsed.place.size;
    return has_prefix || pmu_span_is(name, "MUX") || (is_set_off && !is_value_first) ? PLAUSIBLE
                                                                                     : OTHER;
}

static struct pmu_span take_field(struct pmu_span *rest, char separator)
{
    size_t size = 0;
    for (bool is_quoted = false; size < rest->size && (is_quoted || rest->at[size] != separator);)
        is_quoted ^= rest->at[size++] == '"';
    struct pmu_span field = pmu_span_trim(pmu_span_head(*rest, size));
    *rest = pmu_span_after(*rest, size + 1);
    if (field.size > 1 && field.at[0] == '"')
        field = pmu_span(field.at + 1, field.size - 2);
    return field;
}

static enum evidence parse_csv(struct pmu_span line, char separator, struct row *row)
{
    row->is_csv = true;
    struct pmu_span field = take_field(&line, separator);
    // A spreadsheet may have made a whole number of a time. A CPU always has letters here.
    if (pmu_is_digits(field) && pmu_parse_u64(field, &row->parsed.count.time)) {
        row->parsed.count.time *= 1000000000;
        row->parsed.count.parts |= PMU_COUNT_HAS_TIME;
    }
    if (row->parsed.count.parts || take_time(field, row))
        field = take_field(&line, separator);
    if (!take_place(field, row).size)
        field = take_field(&line, separator);
    row->parsed.name = field;
    row->is_node = pmu_span_is_one_of(field, ROOTS) && !pmu_span_contains(field, " ");
    struct pmu_span value = take_field(&line, separator), unit = take_field(&line, separator);
    value.size -= pmu_span_ends(value, "%");
    bool has_unit = unit.size && !pmu_decimal_marks(unit);
    bool is_share = pmu_span_starts(unit, "% ") && !pmu_span_starts(unit, "%  "); // perf's has two
    if (!field.size || !set_value(value, row) || !has_unit)
        return is_share || (row->is_node && value.size) ? BROKEN : OTHER;
    set_unit(unit, row);
    for (int unused = 0; unused < 3; unused++)
        take_field(&line, separator);
    set_running(take_field(&line, separator), row);
    if (row->is_node || is_share)
        return pmu_span_starts(unit, "%") ? CONVINCING : OTHER;
    return row->parsed.count.parts ? PLAUSIBLE : OTHER;
}

static enum evidence parse_row(struct pmu_span line, const char *separators, struct row *row)
{
    enum evidence best = OTHER;
    for (; line.size <= LONGEST_ROW; separators++) {
        *row = (struct row){PMU_BLANK_COUNT};
        enum evidence evidence = !*separators ? parse_text(line, row)
                                 : memchr(line.at, *separators, line.size)
                                     ? parse_csv(line, *separators, row)
                                     : OTHER;
        best = PMU_MAX(best, evidence);
        row->parsed.is_printed = true;
        if (evidence >= PLAUSIBLE || !*separators)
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

// toplev leaves out a node where it is below its threshold, so the mean of the rest is too high.
static void note_node(struct log *log, const struct row *row)
{
    const struct pmu_parsed_count *parsed = &row->parsed;
    unsigned type = !parsed->pmu.size ? 0 : pmu_span_is(parsed->pmu, "cpu_core") ? 1 : 2;
    unsigned kind = 2 * type + pmu_span_contains(parsed->place, "-T");
    size_t known = log->visits.count;
    struct pmu_span key = pmu_buffer_span(&log->key), place;
    pmu_span_cut(key, '\n', &place, &key);
    log->visits_of_kind[kind] += pmu_strings_intern(&log->visits, place) >= known;
    log->key.count = 0;
    pmu_putf(&log->key, "%u%.*s", kind, PMU_SPAN_ARGS(parsed->name));
    uint32_t id = pmu_strings_intern(&log->node_names, pmu_buffer_span(&log->key));
    pmu_vec_extend_to(&log->nodes, (size_t)id + 1);
    log->nodes.at[id] = (struct node){log->nodes.at[id].rows + 1, kind};
}

static struct pmu_error *end_run(struct log *log)
{
    if (pmu_count_builder_is_empty(&log->builder))
        return NULL;
    struct pmu_run *run = log->builder.run;
    pmu_each (node, &log->nodes)
        if (node->rows && node->rows < log->visits_of_kind[node->place_kind])
            pmu_run_warn(run, "toplev left nodes out where they were below their thresholds, so "
                              "their means over intervals or CPUs are too high; run it with -v");
    pmu_run_add_loss(run, PMU_LOSS_SUMMARY, 0, log->summary_rows);
    log->sent++;
    forget_run(log);
    return pmu_count_builder_end(&log->builder, log->import->sink);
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
    if (parsed.count.time != log->builder.time) {
        pmu_strings_deinit(&log->printed);
        pmu_strings_deinit(&log->visits);
    }
    log->key.count = 0;
    pmu_putf(&log->key, "%.*s %.*s %" PRIu32 "\n%.*s", PMU_SPAN_ARGS(parsed.place),
             PMU_SPAN_ARGS(parsed.pmu), parsed.count.cpu, PMU_SPAN_ARGS(parsed.name));
    bool comes_again = pmu_strings_find(&log->printed, pmu_buffer_span(&log->key)) != PMU_NOT_FOUND;
    if (has_time != (log->builder.intervals > 0) || parsed.count.time < log->builder.time ||
        (comes_again && row->is_node && !has_time))
        PMU_TRY(end_run(log));
    if (pmu_count_builder_is_empty(&log->builder))
        begin_run(log, row);
    pmu_strings_intern(&log->printed, pmu_buffer_span(&log->key));
    struct pmu_span parent, leaf;
    if (row->is_node && pmu_span_cut_last(parsed.name, '.', &parent, &leaf) && leaf.size)
        parsed.name = leaf;
    if (row->is_node)
        note_node(log, row);
    if (pmu_span_starts(parsed.place, "C")) { // toplev names no socket if there is only one
        log->place.count = 0;
        pmu_putf(&log->place, "S0-%.*s", PMU_SPAN_ARGS(parsed.place));
        parsed.place = pmu_buffer_span(&log->place);
    }
    return pmu_count_builder_add(&log->builder, log->import->sink, &parsed);
}

static struct pmu_span plain_line(struct pmu_span line, struct pmu_buffer *scratch)
{
    return pmu_span_trim(pmu_stat_without_margin(pmu_plain_text(line, scratch), pmu_span("", 0)));
}

static const char *separators_of(const struct pmu_import_options *options)
{
    return options && options->separator ? options->separator : ",;\t|:";
}

static struct pmu_error *read_line(struct log *log, struct pmu_line line)
{
    struct row row;
    enum evidence evidence = parse_row(line.text, separators_of(log->import->options), &row);
    if (evidence == BROKEN)
        return pmu_damaged("line %" PRIu64 ": cannot read it as a row of toplev; mend or remove "
                           "the line, and run toplev without --columns",
                           line.number);
    if (evidence == CONVINCING || (evidence == PLAUSIBLE && log->follows_row)) {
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

static struct pmu_error *read_lines(struct log *log)
{
    PMU_AUTO_BUFFER scratch = {0};
    for (;;) {
        struct pmu_line line;
        PMU_TRY(pmu_input_line(log->import->input, &line));
        if (!line.text.at)
            return NULL;
        line.text = plain_line(line.text, &scratch);
        PMU_TRY(read_line(log, line));
    }
}

static struct pmu_error *import_log(const struct pmu_import *import)
{
    PMU_AUTO(log_deinit) struct log log = {.import = import};
    struct pmu_error *error = read_lines(&log);
    if (error)
        PMU_TRY(pmu_import_salvage(import, pmu_count_builder_run(&log.builder), error));
    PMU_TRY(end_run(&log));
    return log.sent ? NULL
                    : pmu_fail("there are no rows of toplev in it; its --columns and --json are "
                               "not read");
}

static enum pmu_likeness recognize(struct pmu_span head)
{
    PMU_AUTO_BUFFER scratch = {0};
    bool has_version = false;
    pmu_each_part (line, head, '\n') {
        struct row row;
        line = plain_line(line, &scratch);
        has_version |= is_version(line) && pmu_span_ends(line, "]");
        if (!has_version && !pmu_span_contains(line, "_Bound") &&
            !pmu_span_contains(line, "Retiring") && !pmu_span_contains(line, "Bad_Speculation"))
            continue;
        if (parse_row(line, separators_of(NULL), &row) >= (has_version ? BROKEN : CONVINCING) ||
            (has_version && pmu_span_contains(line, "Area,Node,")))
            return PMU_LIKELY;
    }
    return PMU_UNLIKE;
}

const struct pmu_importer pmu_toplev_importer = {"toplev", true, recognize, import_log};
