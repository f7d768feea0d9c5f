// Finds perf stat's output among the other lines of a log. One log may hold all three dialects.
#include <inttypes.h>

#include "formats/counts/stat_runs.h"
#include "formats/counts/vocabulary.h"

#define HEADER "Performance counter stats for "

enum {
    LONGEST_ROW = 64 * 1024,
    LINES_ALWAYS_TRIED = 10 * 1000,
    LONGEST_QUOTE = 60, // of a line, in a message
};

enum dialect {
    TEXT,
    CSV,
    JSON
};

static const struct pmu_importer *const importer_of[] = {
    [TEXT] = &pmu_stat_importer,
    [CSV] = &pmu_stat_csv_importer,
    [JSON] = &pmu_stat_json_importer,
};

struct log {
    const struct pmu_import *import;
    struct pmu_stat_runs runs;
    struct pmu_stat_csv csv;
    struct pmu_stat_row row;
    enum dialect dialect; // of the last row

    struct pmu_buffer line; // with those that continue it
    uint64_t line_number;
    bool may_be_cut;              // the input ends in this line, without a newline
    struct pmu_buffer margin;     // what stood before the last header, such as a mail's "> "
    struct pmu_buffer last_other; // the last line that was no row, which may name columns

    bool has_header;   // anywhere so far
    bool is_in_block;  // between a header and its elapsed time
    bool is_in_footer; // after the elapsed time
    bool follows_row;
    uint32_t last_parts;             // of the last row with an event
    enum pmu_marks marks;            // that fit all the counts of the block
    enum pmu_stat_evidence evidence; // the best for the rows without a time or header
    uint64_t first_loose_line;       // of those rows
    uint64_t dropped_line;           // where they were dropped and nobody has been told
    struct pmu_error *doubt;         // about the line before, which holds if a row follows it
};

static void log_deinit(struct log *log)
{
    pmu_stat_runs_deinit(&log->runs);
    pmu_buffer_deinit(&log->line);
    pmu_buffer_deinit(&log->margin);
    pmu_buffer_deinit(&log->last_other);
    pmu_error_destroy(log->doubt);
}

static void replace(struct pmu_buffer *buffer, struct pmu_span text)
{
    buffer->count = 0;
    pmu_put_span(buffer, text);
}

static struct pmu_run *run_at_hand(struct log *log)
{
    bool is_series = !log->runs.is_framed && !pmu_ledger_is_empty(&log->runs.series);
    return pmu_ledger_run(is_series ? &log->runs.series : &log->runs.block);
}

// ---- Headers and footers ----

// What follows the header's words, or NULL. `margin` is what comes before them.
static struct pmu_span subject_of(struct pmu_span line, struct pmu_span *margin)
{
    const char *found = line.size ? memmem(line.at, line.size, HEADER, strlen(HEADER)) : NULL;
    if (!found)
        return (struct pmu_span){0};
    *margin = pmu_span_head(line, (size_t)(found - line.at));
    return pmu_span_trim(pmu_span_after(line, margin->size + strlen(HEADER)));
}

// "'./app 1' (5 runs):", "'system wide':", "'CPU(s) 0-3':" or "process id '123':"
static void describe_subject(struct pmu_run *run, struct pmu_span subject)
{
    struct pmu_span kind, quoted;
    pmu_span_cut(subject, '\'', &kind, &quoted);
    const char *quote = quoted.size ? memrchr(quoted.at, '\'', quoted.size) : NULL;
    struct pmu_span name = quote ? pmu_span_head(quoted, (size_t)(quote - quoted.at)) : quoted;
    struct pmu_span rest = pmu_span_trim(pmu_span_after(quoted, name.size + 1));
    uint64_t repeats = 0;
    if (pmu_span_take(&rest, "(") && pmu_parse_u64(pmu_span_take_word(&rest), &repeats))
        pmu_run_set_fact(run, PMU_FACT_REPEATS, "%" PRIu64, repeats);
    bool is_system_wide = pmu_span_is(name, "system wide") || pmu_span_starts(name, "CPU(s) ");
    pmu_run_set_fact(run, PMU_FACT_SOURCE, "%s", pmu_stat_importer.name);
    pmu_run_set_fact(run, PMU_FACT_SYSTEM_WIDE, "%d", is_system_wide);
    PMU_AUTO_FREE char *text = pmu_span_copy(name);
    if (kind.size || is_system_wide)
        pmu_run_set_fact(run, "target", "%.*s%s", PMU_SPAN_ARGS(kind), text);
    else
        pmu_run_set_tag(run, PMU_TAG_COMMAND, text);
}

// The fact that a line such as "1.5 +- 0.1 seconds time elapsed" gives, or NULL.
static const char *parse_footer(struct pmu_span line, struct pmu_span *number)
{
    *number = pmu_span_take_word(&line);
    struct pmu_span word = pmu_span_take_word(&line);
    if (pmu_span_is(word, "+-")) {
        pmu_span_take_word(&line);
        word = pmu_span_take_word(&line);
    }
    if (!pmu_span_is(word, "seconds"))
        return NULL;
    line = pmu_span_trim(line);
    return pmu_span_starts(line, "time elapsed") ? PMU_FACT_ELAPSED
           : pmu_span_is(line, "user")           ? PMU_FACT_USER_TIME
           : pmu_span_is(line, "sys")            ? PMU_FACT_SYSTEM_TIME
                                                 : NULL;
}

static bool starts_new_command(struct pmu_span line)
{
    return pmu_span_contains(line, "perf stat ") || pmu_span_contains(line, "# started on ");
}

// ---- Lines ----

static struct pmu_error *unreadable(const struct log *log, const char *problem)
{
    struct pmu_span text = pmu_span_trim(pmu_buffer_span(&log->line));
    PMU_AUTO_BUFFER quote = {0};
    for (struct pmu_span word;
         quote.count < LONGEST_QUOTE && (word = pmu_span_take_word(&text)).size;)
        pmu_putf(&quote, "%s%.*s", quote.count ? " " : "",
                 PMU_SPAN_ARGS(pmu_span_head(word, LONGEST_QUOTE)));
    return pmu_damaged("line %" PRIu64 ": cannot read '%s' as a count: %s", log->line_number,
                       pmu_buffer_text(&quote), problem ? problem : "mend or remove the line");
}

// In a log with headers, loose rows that do not convince are the workload's own output.
static void drop_workload_rows(struct log *log)
{
    struct pmu_ledger *block = &log->runs.block;
    if (log->runs.is_framed || log->evidence == PMU_STAT_CONVINCING || pmu_ledger_is_empty(block))
        return;
    bool names_event = false;
    for (size_t i = 0; i < block->held.count; i++)
        names_event |= pmu_is_known_event(pmu_ledger_reading(block, i).name);
    pmu_ledger_deinit(block);
    if (names_event)
        log->dropped_line = log->first_loose_line;
}

static void warn_of_dropped_rows(struct log *log, struct pmu_run *run)
{
    if (log->dropped_line)
        pmu_run_warn(run,
                     "line %" PRIu64 " looks like a count, but was taken for the workload's output",
                     log->dropped_line);
    log->dropped_line = 0;
}

static struct pmu_error *end_block(struct log *log)
{
    if (log->has_header || !pmu_ledger_is_empty(&log->runs.series))
        drop_workload_rows(log);
    log->is_in_block = log->is_in_footer = false;
    log->evidence = PMU_STAT_OTHER;
    log->marks = PMU_MARKS_EITHER;
    return pmu_stat_runs_end_block(&log->runs);
}

static struct pmu_error *read_header(struct log *log, struct pmu_span subject)
{
    log->has_header = true;
    PMU_TRY(end_block(log));
    log->is_in_block = log->runs.is_framed = true;
    log->follows_row = false;
    log->dialect = TEXT;
    log->last_other.count = 0;
    describe_subject(pmu_ledger_run(&log->runs.block), subject);
    warn_of_dropped_rows(log, log->runs.block.run);
    return NULL;
}

static struct pmu_error *fit_marks(struct log *log, enum pmu_marks marks)
{
    if (!log->is_in_block || log->import->options->decimal_mark)
        return NULL;
    log->marks &= marks;
    return log->marks ? NULL
                      : unreadable(log, "the block mixes decimal marks; give --decimal-mark");
}

static struct pmu_error *read_footer(struct log *log, const char *fact, struct pmu_span number)
{
    struct pmu_decimal seconds;
    bool is_elapsed = strcmp(fact, PMU_FACT_ELAPSED) == 0;
    if (!is_elapsed && !log->is_in_footer)
        return NULL;
    if (is_elapsed && log->is_in_footer)
        PMU_TRY(end_block(log));
    if (!pmu_parse_ungrouped(number, &seconds) || seconds.digits < 0)
        return unreadable(log, NULL);
    PMU_TRY(fit_marks(log, pmu_numeral_marks(number)));
    log->is_in_block = log->follows_row = false;
    log->is_in_footer = log->runs.is_framed = true;
    pmu_ledger_set_seconds(&log->runs.block, fact, pmu_decimal_value(seconds));
    return NULL;
}

static enum pmu_stat_evidence parse_as(enum dialect dialect, struct pmu_span line, char mark,
                                       struct pmu_stat_csv *csv, struct pmu_stat_row *row)
{
    return dialect == TEXT  ? pmu_stat_parse_text(line, mark, row)
           : dialect == CSV ? pmu_stat_parse_csv(line, mark, csv, row)
                            : pmu_stat_parse_json(line, row);
}

static bool may_have_columns(const struct log *log)
{
    struct pmu_span header = pmu_span_trim(pmu_buffer_span(&log->last_other));
    return header.size &&
           (log->is_in_block
                ? !log->runs.block.last_event
                : pmu_span_take(&header, "#") && pmu_span_is(pmu_span_take_word(&header), "time") &&
                      !pmu_span_ends(header, "events"));
}

// Tries the dialect of the last row first. Only there does a faint row count.
static enum pmu_stat_evidence parse_row(struct log *log, struct pmu_span line)
{
    enum pmu_stat_evidence best = PMU_STAT_OTHER;
    const char *problem = NULL;
    if (may_have_columns(log))
        best = pmu_stat_parse_columns(line, pmu_buffer_span(&log->last_other), &log->row);
    if (best != PMU_STAT_OTHER)
        return best;
    for (unsigned turn = 0; turn < PMU_COUNT_OF(importer_of); turn++) {
        enum dialect dialect = (log->dialect + turn) % PMU_COUNT_OF(importer_of);
        enum pmu_stat_evidence evidence =
            parse_as(dialect, line, log->import->options->decimal_mark, &log->csv, &log->row);
        bool is_among_rows = !turn && (log->is_in_block || log->follows_row);
        if (evidence > PMU_STAT_FAINT || (evidence == PMU_STAT_FAINT && is_among_rows)) {
            log->dialect = dialect;
            return evidence;
        }
        if (evidence == PMU_STAT_BROKEN) {
            best = evidence;
            problem = problem ? problem : log->row.problem;
        }
    }
    log->row.problem = problem;
    return best;
}

static struct pmu_error *read_row(struct log *log, enum pmu_stat_evidence evidence)
{
    const struct pmu_reading *reading = &log->row.reading;
    bool has_time = reading->count.parts & PMU_COUNT_HAS_TIME;
    if (log->doubt && evidence == PMU_STAT_CONVINCING && !log->is_in_block)
        return PMU_TAKE(log->doubt);
    if (log->may_be_cut && log->follows_row && log->dialect == CSV && reading->name.size &&
        log->last_parts & ~reading->count.parts & PMU_COUNT_HAS_RUNNING)
        return unreadable(log, "the input ends inside it");
    if (log->is_in_footer || (log->is_in_block && log->dialect != TEXT))
        PMU_TRY(end_block(log));
    if (has_time || (evidence == PMU_STAT_CONVINCING && log->runs.follows_gap))
        drop_workload_rows(log);
    PMU_TRY(fit_marks(log, log->row.marks));
    if (pmu_ledger_is_empty(&log->runs.block)) {
        log->first_loose_line = log->line_number;
        log->evidence = PMU_STAT_OTHER;
    }
    if (!has_time)
        log->evidence = PMU_MAX(log->evidence, evidence);
    if (reading->name.size)
        log->last_parts = reading->count.parts;
    log->follows_row = true;
    PMU_TRY(pmu_stat_runs_add(&log->runs, &log->row, importer_of[log->dialect]->name));
    if (evidence == PMU_STAT_CONVINCING)
        warn_of_dropped_rows(log, run_at_hand(log));
    return NULL;
}

// Whether a line that is no row starts as the rows around it do.
static bool starts_like_row(const struct log *log, struct pmu_span line)
{
    line = pmu_span_trim(line);
    bool is_after_row = log->follows_row && log->may_be_cut;
    size_t size = 0;
    while (size < line.size && (pmu_is_digit(line.at[size]) || line.at[size] == '.'))
        size++;
    if (log->follows_row && log->dialect == JSON)
        return is_after_row && pmu_span_starts(line, "{");
    if (log->last_parts & PMU_COUNT_HAS_TIME && !log->is_in_block && !log->is_in_footer)
        return pmu_stat_is_time(pmu_span_head(line, size)) || (is_after_row && size == line.size);
    // The table of perf stat --table has lines such as "0.0017 (+0.0003) ####".
    bool is_measurement = pmu_span_contains(line, " (+") || pmu_span_contains(line, " (-");
    return (size || pmu_span_starts(line, "<")) && !is_measurement &&
           (log->is_in_block || log->follows_row);
}

static struct pmu_error *read_other(struct log *log, struct pmu_span line, bool is_broken)
{
    if (is_broken && (log->is_in_block || log->follows_row || log->dialect == JSON))
        return unreadable(log, log->row.problem);
    if (starts_like_row(log, line)) {
        if (log->may_be_cut && log->follows_row)
            return unreadable(log, "the input ends inside it");
        pmu_run_warn(run_at_hand(log), "line %" PRIu64 " is among counts, but is none",
                     log->line_number);
    }
    if (is_broken)
        log->doubt = unreadable(log, log->row.problem);
    else if (!may_have_columns(log) || pmu_span_starts(pmu_span_trim(line), "#"))
        replace(&log->last_other, line);
    if (!pmu_span_starts(pmu_span_trim(line), "#"))
        log->follows_row = false;
    log->runs.follows_gap = true;
    if (!starts_new_command(line) || log->is_in_footer)
        return NULL;
    PMU_TRY(end_block(log));
    return pmu_stat_runs_end(&log->runs);
}

static struct pmu_error *read_line(struct log *log)
{
    struct pmu_span line = pmu_buffer_span(&log->line), margin, number;
    if (!line.size)
        return NULL;
    struct pmu_span subject = subject_of(line, &margin);
    const char *fact = parse_footer(line, &number);
    enum pmu_stat_evidence evidence = PMU_STAT_OTHER;
    if (!subject.at && !fact && line.size <= LONGEST_ROW)
        evidence = parse_row(log, line);
    // What follows a footer at once and does not convince is the next workload's output.
    if (evidence > PMU_STAT_BROKEN && (evidence == PMU_STAT_CONVINCING || !log->is_in_footer ||
                                       pmu_is_known_event(log->row.reading.name)))
        PMU_TRY(read_row(log, evidence));
    pmu_error_destroy(PMU_TAKE(log->doubt));
    if (subject.at)
        return read_header(log, subject);
    if (fact)
        return read_footer(log, fact, number);
    return evidence > PMU_STAT_BROKEN ? NULL : read_other(log, line, evidence == PMU_STAT_BROKEN);
}

// Takes off the margin, in which the digits of a time stamp may differ, a mail's quoting, and the
// terminal's echo of an interrupt.
static struct pmu_span without_margin(struct pmu_span line, struct pmu_span margin)
{
    size_t same = 0;
    while (same < margin.size && same < line.size &&
           (line.at[same] == margin.at[same] ||
            (pmu_is_digit(line.at[same]) && pmu_is_digit(margin.at[same]))))
        same++;
    if (same == margin.size)
        line = pmu_span_after(line, same);
    for (struct pmu_span rest = pmu_span_trim(line);
         pmu_span_take(&rest, ">") || pmu_span_take(&rest, "^C"); rest = pmu_span_trim(rest))
        line = rest;
    return line;
}

// What `text` adds to the line at hand: the rest of a row of text, or of an indented JSON object.
static struct pmu_span continuation(const struct log *log, struct pmu_span text)
{
    struct pmu_span before = pmu_span_trim(pmu_buffer_span(&log->line)), none = {0};
    if (!before.size || before.size > LONGEST_ROW || text.size > LONGEST_ROW)
        return none;
    if (pmu_span_is(before, "{") || pmu_span_starts(before, "{  \"")) {
        text = pmu_span_trim(text);
        return !pmu_span_contains(before, "}") && (text.at[0] == '"' || text.at[0] == '}') ? text
                                                                                           : none;
    }
    if ((log->dialect != TEXT && log->follows_row) || pmu_span_contains(before, HEADER) ||
        pmu_span_contains(text, HEADER) || starts_new_command(before))
        return none;
    return pmu_stat_text_continuation(before, text);
}

static struct pmu_error *read_lines(struct log *log)
{
    PMU_AUTO_BUFFER scratch = {0};
    for (;;) {
        struct pmu_line next;
        struct pmu_error *error = pmu_input_line(log->import->input, &next);
        if (error || !next.text.at)
            return pmu_error_first(read_line(log), error);
        struct pmu_span text = pmu_plain_text(next.text, &scratch), margin;
        if (subject_of(text, &margin).at) {
            while (margin.size && pmu_is_blank(margin.at[margin.size - 1]))
                margin.size--;
            replace(&log->margin, margin);
        }
        text = without_margin(text, pmu_buffer_span(&log->margin));
        if (!pmu_span_trim(text).size)
            continue;
        struct pmu_span added = continuation(log, text);
        if (added.size) {
            pmu_put(&log->line,
                    pmu_span_starts(pmu_span_trim(pmu_buffer_span(&log->line)), "{") ? "  " : " ");
            pmu_put_span(&log->line, added);
        } else {
            PMU_TRY(read_line(log));
            replace(&log->line, text);
            log->line_number = next.number;
        }
        log->may_be_cut = next.is_unterminated;
    }
}

static struct pmu_error *import_log(const struct pmu_import *import)
{
    PMU_AUTO(log_deinit)
    struct log log = {
        .import = import,
        .runs.sink = import->sink,
        .marks = PMU_MARKS_EITHER,
    };
    const char *separator = import->options->separator;
    if (separator) {
        if (!*separator || strlen(separator) >= sizeof(log.csv.separator))
            return pmu_misuse("--separator takes 1 to %zu bytes", sizeof(log.csv.separator) - 1);
        memcpy(log.csv.separator, separator, strlen(separator));
        log.csv.is_fixed = true;
    }
    struct pmu_error *error = read_lines(&log);
    if (!error && !log.runs.sent && !log.runs.block.run && !log.runs.series.run)
        error = PMU_TAKE(log.doubt);
    if (error)
        PMU_TRY(pmu_import_salvage(import, run_at_hand(&log), error));
    PMU_TRY(end_block(&log));
    PMU_TRY(pmu_stat_runs_end(&log.runs));
    return log.runs.sent ? NULL : pmu_fail("there are no counts of perf stat in it");
}

// Whether a line far into a log is worth parsing: it has a mark of perf's in it.
static bool has_telltale(struct pmu_span line)
{
    static const char *const telltales[] = {"#",      "%",       "<not ",  "100.00",
                                            "100,00", "seconds", "cycles", "clock"};
    for (size_t i = 0; i < PMU_COUNT_OF(telltales); i++)
        if (pmu_span_contains(line, telltales[i]))
            return true;
    return false;
}

static enum pmu_likeness recognize(struct pmu_span head, enum dialect dialect)
{
    PMU_AUTO_BUFFER scratch = {0};
    struct pmu_stat_csv csv = {0};
    struct pmu_stat_row row;
    size_t lines = 0, plausible = 0;
    bool has_hint = false;
    while (head.size) {
        struct pmu_span line, number;
        pmu_span_cut(head, '\n', &line, &head);
        if (line.size > LONGEST_ROW || !pmu_span_trim(line).size ||
            (++lines > LINES_ALWAYS_TRIED && !has_telltale(line)))
            continue;
        line = without_margin(pmu_plain_text(line, &scratch), pmu_span("", 0));
        enum pmu_stat_evidence evidence = parse_as(dialect, line, 0, &csv, &row);
        const char *fact = dialect == TEXT ? parse_footer(line, &number) : NULL;
        if (evidence == PMU_STAT_CONVINCING || (fact && strcmp(fact, PMU_FACT_ELAPSED) == 0))
            return PMU_LIKELY;
        plausible += evidence == PMU_STAT_PLAUSIBLE;
        has_hint |= (evidence == PMU_STAT_PLAUSIBLE && pmu_is_known_event(row.reading.name)) ||
                    (evidence == PMU_STAT_BROKEN && row.problem) ||
                    (dialect == TEXT && pmu_span_contains(line, "#           time "));
    }
    return has_hint || 2 * plausible > lines ? PMU_POSSIBLE : PMU_UNLIKE;
}

static enum pmu_likeness recognize_text(struct pmu_span head)
{
    return pmu_span_contains(head, HEADER) ? PMU_CERTAIN : recognize(head, TEXT);
}

static enum pmu_likeness recognize_csv(struct pmu_span head)
{
    return recognize(head, CSV);
}

static enum pmu_likeness recognize_json(struct pmu_span head)
{
    if (pmu_span_contains(head, "\"counter-value\""))
        return PMU_LIKELY;
    return pmu_span_contains(head, "{\"") ? recognize(head, JSON) : PMU_UNLIKE;
}

const struct pmu_importer pmu_stat_importer = {"stat", true, recognize_text, import_log};
const struct pmu_importer pmu_stat_csv_importer = {"stat-csv", true, recognize_csv, import_log};
const struct pmu_importer pmu_stat_json_importer = {"stat-json", true, recognize_json, import_log};
