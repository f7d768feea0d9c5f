// Finds perf stat's output among the other lines of a log. One log may hold all three dialects.
#include <inttypes.h>

#include "formats/read/known_names.h"
#include "formats/read/stat/header_footer.h"
#include "formats/read/stat/run_builder.h"
#include "formats/read/stat/title.h"

enum {
    LONGEST_QUOTE = 60,       // of a line, in a message
    SKIPPED_SIZE = 16 * 1024, // of the other lines that are looked at together
    HEAD_SIZE = 64 * 1024,    // in which the decimal mark is looked for
};

struct log {
    struct pmu_stat_runs runs;
    struct pmu_stat_style style;
    struct pmu_stat_row row;
    struct pmu_stat_columns columns;

    struct pmu_buffer line; // with those that continue it
    uint64_t line_number;
    bool may_be_cut;                    // the input ends in this line, without a newline
    struct pmu_buffer margin;           // what stood before the last header, such as a mail's "> "
    struct pmu_buffer skipped;          // recent lines that were no rows
    const struct pmu_importer *foreign; // another kind of input among them

    bool has_header;   // anywhere so far
    bool is_in_block;  // between a header and its elapsed time
    bool is_in_footer; // after the elapsed time
    bool follows_row;
    uint32_t last_parts;             // of the last row with an event
    enum pmu_stat_evidence evidence; // the best of any loose row: one with no time or header
    uint64_t first_loose_line;       // of the loose rows
    uint64_t dropped_line;           // the first dropped row that has not been warned of
    struct pmu_error *pending_error; // the line before is broken: an error if a row follows it
    uint64_t pending_line;
};

static void log_deinit(struct log *log)
{
    pmu_stat_runs_deinit(&log->runs);
    pmu_buffer_deinit(&log->line);
    pmu_buffer_deinit(&log->margin);
    pmu_stat_columns_deinit(&log->columns);
    pmu_buffer_deinit(&log->skipped);
    pmu_error_destroy(log->pending_error);
}

static struct pmu_span trim_end(struct pmu_span text)
{
    while (text.size && pmu_is_blank(text.at[text.size - 1]))
        text.size--;
    return text;
}

static struct pmu_run *current_run(struct log *log)
{
    bool is_series = !log->runs.is_framed && !pmu_count_builder_is_empty(&log->runs.series);
    return pmu_count_builder_run(is_series ? &log->runs.series : &log->runs.block);
}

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

static void note_dropped(struct log *log, uint64_t line_number)
{
    if (!log->dropped_line)
        log->dropped_line = line_number;
}

// In a log with headers or times, rows that have neither are taken for the workload's own output,
// unless one of them is convincing.
static void drop_workload_rows(struct log *log)
{
    struct pmu_count_builder *block = &log->runs.block;
    if (log->runs.is_framed || log->evidence == PMU_STAT_CONVINCING ||
        pmu_count_builder_is_empty(block))
        return;
    bool names_event = false;
    for (size_t i = 0; i < block->held.count; i++)
        names_event |= pmu_is_known_event(pmu_count_builder_get(block, i).name);
    pmu_count_builder_deinit(block);
    if (names_event)
        note_dropped(log, log->first_loose_line);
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
    if (log->has_header || !pmu_count_builder_is_empty(&log->runs.series))
        drop_workload_rows(log);
    log->is_in_block = log->is_in_footer = false;
    log->evidence = PMU_STAT_OTHER;
    return pmu_stat_runs_end_block(&log->runs);
}

static struct pmu_error *read_header(struct log *log, struct pmu_span subject)
{
    log->has_header = true;
    PMU_TRY(end_block(log));
    log->is_in_block = log->runs.is_framed = true;
    log->follows_row = false;
    log->runs.dialect = PMU_STAT_TEXT;
    pmu_stat_columns_deinit(&log->columns);
    pmu_stat_runs_begin_block(&log->runs);
    pmu_stat_describe(pmu_count_builder_run(&log->runs.block), subject);
    warn_of_dropped_rows(log, log->runs.block.run);
    return NULL;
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
    pmu_stat_columns_deinit(&log->columns);
    log->is_in_block = log->follows_row = false;
    log->is_in_footer = log->runs.is_framed = true;
    pmu_count_builder_set_seconds(&log->runs.block, fact, pmu_decimal_value(seconds));
    if (is_elapsed)
        pmu_stat_describe_spread(log->runs.block.run, pmu_buffer_span(&log->line));
    return NULL;
}

// Tries the dialect of the last row first. A faint row is accepted only in that dialect.
static enum pmu_stat_evidence parse_row(struct log *log, struct pmu_span line)
{
    enum pmu_stat_evidence best = PMU_STAT_OTHER;
    const char *problem = NULL;
    if (log->columns.is_set)
        best = pmu_stat_parse_columns(line, &log->columns, &log->row);
    if (best != PMU_STAT_OTHER) {
        log->runs.dialect = log->columns.dialect;
        return best;
    }
    line = trim_end(line);
    for (unsigned turn = 0; turn < PMU_STAT_DIALECTS; turn++) {
        enum pmu_stat_dialect dialect = (log->runs.dialect + turn) % PMU_STAT_DIALECTS;
        enum pmu_stat_evidence evidence = pmu_stat_parse(dialect, line, &log->style, &log->row);
        // An unknown name after a footer, or in another dialect than the rows above, is doubtful.
        if (evidence == PMU_STAT_PLAUSIBLE && !pmu_is_known_event(log->row.parsed.name) &&
            (log->is_in_footer || (turn && log->evidence == PMU_STAT_CONVINCING)))
            evidence = PMU_STAT_FAINT;
        bool is_among_rows = !turn && (log->is_in_block || log->follows_row);
        if (evidence > PMU_STAT_FAINT || (evidence == PMU_STAT_FAINT && is_among_rows)) {
            log->runs.follows_gap |= dialect != log->runs.dialect;
            log->runs.dialect = dialect;
            return evidence;
        }
        if (evidence == PMU_STAT_FAINT && log->row.parsed.count.parts & PMU_COUNT_HAS_RUNNING)
            note_dropped(log, log->line_number);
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
    const struct pmu_parsed_count *parsed = &log->row.parsed;
    bool has_time = parsed->count.parts & PMU_COUNT_HAS_TIME;
    if (log->pending_error && evidence == PMU_STAT_CONVINCING && !log->is_in_block)
        return PMU_TAKE(log->pending_error);
    if (log->may_be_cut && log->follows_row && log->runs.dialect == PMU_STAT_CSV &&
        parsed->name.size && log->last_parts & ~parsed->count.parts & PMU_COUNT_HAS_RUNNING)
        return unreadable(log, "the input ends inside it");
    if (log->is_in_footer || (log->is_in_block && log->runs.dialect != PMU_STAT_TEXT))
        PMU_TRY(end_block(log));
    if (has_time || (evidence == PMU_STAT_CONVINCING && log->runs.follows_gap))
        drop_workload_rows(log);
    if (pmu_count_builder_is_empty(&log->runs.block)) {
        log->first_loose_line = log->line_number;
        log->evidence = PMU_STAT_OTHER;
    }
    if (!has_time)
        log->evidence = PMU_MAX(log->evidence, evidence);
    if (parsed->name.size)
        log->last_parts = parsed->count.parts;
    if (parsed->name.size && evidence == PMU_STAT_CONVINCING)
        pmu_stat_columns_deinit(&log->columns);
    log->follows_row = true;
    PMU_TRY(pmu_stat_runs_add(&log->runs, &log->row, log->line_number));
    if (evidence == PMU_STAT_CONVINCING)
        warn_of_dropped_rows(log, current_run(log));
    return NULL;
}

// Whether a line that could not be parsed starts like the rows around it, and so may be damaged.
static bool resembles_rows(const struct log *log, struct pmu_span line)
{
    line = pmu_span_trim(line);
    bool is_after_row = log->follows_row && log->may_be_cut;
    size_t size = pmu_span_leading(line, "0123456789.").size;
    if (log->follows_row && log->runs.dialect == PMU_STAT_JSON)
        return is_after_row && pmu_span_starts(line, "{");
    if (log->last_parts & PMU_COUNT_HAS_TIME && !log->is_in_block && !log->is_in_footer)
        return pmu_stat_is_time(pmu_span_head(line, size)) || (is_after_row && size == line.size);
    if (log->runs.dialect == PMU_STAT_CSV && !is_after_row &&
        !pmu_span_contains(line, log->style.separator))
        return false;
    // The table of perf stat --table has lines such as "0.0017 (+0.0003) ####".
    bool is_measurement = pmu_span_contains(line, " (+") || pmu_span_contains(line, " (-");
    return (size || pmu_span_starts(line, "<") || pmu_stat_has_aligned_value(line)) &&
           !is_measurement && (log->is_in_block || log->follows_row);
}

// Looks for other kinds of input among the skipped lines, since files may have been concatenated.
static void examine_skipped(struct log *log)
{
    static const struct pmu_importer *const kinds[] = {&pmu_likwid_importer, &pmu_toplev_importer,
                                                       &pmu_script_importer};
    for (size_t i = 0; i < PMU_COUNT_OF(kinds) && !log->foreign && log->skipped.count; i++)
        if (kinds[i]->recognize(pmu_buffer_span(&log->skipped)) >= PMU_LIKELY)
            log->foreign = kinds[i];
    log->skipped.count = 0;
}

static void note_skipped(struct log *log, struct pmu_span line)
{
    pmu_put_span(&log->skipped, pmu_span_head(line, SKIPPED_SIZE));
    pmu_put_char(&log->skipped, '\n');
    if (log->skipped.count >= SKIPPED_SIZE)
        examine_skipped(log);
}

// A prompt with the command, the banner that -o writes, or the heading of -I or --metric-only.
static struct pmu_error *read_start(struct log *log, struct pmu_span line, bool is_heading)
{
    struct pmu_stat_runs *runs = &log->runs;
    runs->follows_start = true;
    runs->follows_mark |= is_heading || pmu_span_contains(line, PMU_STAT_BANNER);
    if (is_heading || log->is_in_footer)
        return NULL;
    PMU_TRY(end_block(log));
    return pmu_stat_runs_end(runs);
}

static struct pmu_error *read_other(struct log *log, struct pmu_span line, bool is_broken)
{
    note_skipped(log, line);
    if (is_broken && (log->is_in_block || log->follows_row || log->columns.is_set ||
                      pmu_span_contains(line, "\"counter-")))
        return unreadable(log, log->row.problem);
    bool is_doubtful = resembles_rows(log, line);
    if (is_doubtful && log->may_be_cut && log->follows_row)
        return unreadable(log, "the input ends inside it");
    if (is_doubtful)
        pmu_run_warn(current_run(log), "line %" PRIu64 " is among counts, but is none",
                     log->line_number);
    if (is_broken) {
        log->pending_error = unreadable(log, log->row.problem);
        log->pending_line = log->line_number;
    }
    if (!log->columns.has_time)
        pmu_stat_columns_deinit(&log->columns);
    bool is_due = log->is_in_block && pmu_count_builder_is_empty(&log->runs.block);
    bool is_heading = pmu_stat_parse_heading(line, is_due, &log->columns);
    is_heading |= pmu_stat_heads_intervals(line);
    log->follows_row &= pmu_span_starts(pmu_span_trim(line), "#");
    log->runs.follows_gap = true;
    if (is_heading || pmu_stat_starts_command(line))
        return read_start(log, line, is_heading);
    if (!is_doubtful && !is_broken && !log->is_in_block && !pmu_span_starts(line, ","))
        pmu_stat_keep_title_line(&log->runs.echoed, line);
    return NULL;
}

static struct pmu_error *read_line(struct log *log)
{
    struct pmu_span line = pmu_buffer_span(&log->line), margin, number;
    if (!line.size)
        return NULL;
    struct pmu_span subject = pmu_stat_subject(line, &margin);
    const char *fact = pmu_stat_parse_footer(line, &number);
    enum pmu_stat_evidence evidence = PMU_STAT_OTHER;
    if (!subject.at && !fact && line.size <= PMU_MAX_STAT_ROW_SIZE)
        evidence = parse_row(log, line);
    if (evidence > PMU_STAT_BROKEN)
        PMU_TRY(read_row(log, evidence));
    if (log->pending_error)
        note_dropped(log, log->pending_line);
    pmu_error_destroy(PMU_TAKE(log->pending_error));
    if (subject.at)
        return read_header(log, subject);
    if (fact)
        return read_footer(log, fact, number);
    return evidence > PMU_STAT_BROKEN ? NULL : read_other(log, line, evidence == PMU_STAT_BROKEN);
}

// What `text` adds to the current line: the rest of a row, or of an indented JSON object.
static struct pmu_span continuation(struct log *log, struct pmu_span text)
{
    struct pmu_span before = pmu_span_trim(pmu_buffer_span(&log->line)), none = {0};
    if (!before.size || before.size > PMU_MAX_STAT_ROW_SIZE || text.size > PMU_MAX_STAT_ROW_SIZE)
        return none;
    if (pmu_span_is(before, "{") || pmu_span_starts(before, "{  \"")) {
        text = pmu_span_trim(text);
        return !pmu_span_contains(before, "}") && (text.at[0] == '"' || text.at[0] == '}') ? text
                                                                                           : none;
    }
    if (pmu_stat_finishes_unit(before, text) && parse_row(log, before) <= PMU_STAT_FAINT)
        return pmu_span_trim(text);
    if ((log->runs.dialect != PMU_STAT_TEXT && log->follows_row) || log->columns.is_set ||
        pmu_span_contains(before, PMU_STAT_HEADER) || pmu_span_contains(text, PMU_STAT_HEADER) ||
        pmu_stat_starts_command(before))
        return none;
    return pmu_stat_text_continuation(before, text);
}

// A workload that does not end its line, as with a row of dots, leaves it before perf's next row.
static struct pmu_span without_workload(struct log *log, struct pmu_span line)
{
    struct pmu_span rest = pmu_stat_marked_start(line);
    if (!rest.size || line.size > PMU_MAX_STAT_ROW_SIZE)
        return line;
    struct pmu_stat_style style = log->style;
    bool is_row = false;
    for (enum pmu_stat_dialect dialect = 0; dialect < PMU_STAT_DIALECTS; dialect++) {
        if (pmu_stat_parse(dialect, line, &style, &log->row) == PMU_STAT_CONVINCING)
            return line;
        is_row |= pmu_stat_parse(dialect, rest, &style, &log->row) == PMU_STAT_CONVINCING &&
                  (dialect != PMU_STAT_TEXT || log->row.parsed.count.status ||
                   pmu_stat_has_aligned_value(rest));
    }
    return is_row ? rest : line;
}

static struct pmu_error *read_lines(struct log *log, struct pmu_input *input)
{
    PMU_AUTO_BUFFER scratch = {0};
    struct pmu_error *error = NULL;
    for (struct pmu_line next; pmu_next_line(input, &next, &error);) {
        struct pmu_span text = pmu_plain_text(next.text, &scratch), margin;
        if (pmu_stat_subject(text, &margin).at) {
            log->margin.count = 0;
            pmu_put_span(&log->margin, trim_end(margin));
        }
        text = without_workload(log, pmu_stat_without_margin(text, pmu_buffer_span(&log->margin)));
        if (!pmu_span_trim(text).size)
            continue;
        struct pmu_span added = continuation(log, text);
        if (added.size) {
            log->line.count = trim_end(pmu_buffer_span(&log->line)).size;
            pmu_put(&log->line,
                    pmu_span_starts(pmu_span_trim(pmu_buffer_span(&log->line)), "{") ? "  " : " ");
        } else {
            PMU_TRY(read_line(log));
            log->line.count = 0;
            log->line_number = next.number;
        }
        pmu_put_span(&log->line, added.size ? added : text);
        log->may_be_cut = next.is_unterminated;
    }
    return pmu_error_first(read_line(log), error);
}

static struct pmu_error *import_log(const struct pmu_import *import)
{
    PMU_AUTO(log_deinit) struct log log = {{import->options, {import->sink}, {import->sink}}};
    struct pmu_span head = pmu_span_head(pmu_input_glance(import->input, HEAD_SIZE), HEAD_SIZE);
    while (head.size && head.at[head.size - 1] != '\n')
        head.size--;
    log.style.numbers = pmu_stat_learn_numbers(head, import->options->decimal_mark);
    const char *separator = import->options->separator;
    if (separator) {
        if (!*separator || strlen(separator) >= sizeof(log.style.separator))
            return pmu_misuse("--separator takes 1 to %zu bytes", sizeof(log.style.separator) - 1);
        memcpy(log.style.separator, separator, strlen(separator));
        log.style.is_fixed = true;
    }
    struct pmu_error *error = read_lines(&log, import->input);
    if (!error && !pmu_stat_has_sent(&log.runs) && !log.runs.block.run && !log.runs.series.run)
        error = PMU_TAKE(log.pending_error);
    if (error)
        PMU_TRY(pmu_import_salvage(import, current_run(&log), error));
    if (log.pending_error)
        note_dropped(&log, log.pending_line);
    if (log.has_header)
        drop_workload_rows(&log);
    warn_of_dropped_rows(&log, current_run(&log));
    examine_skipped(&log);
    if (log.foreign)
        pmu_warn_of_foreign_input(current_run(&log), log.foreign->name);
    pmu_list_deinit(&log.runs.echoed); // no run follows them
    PMU_TRY(end_block(&log));
    PMU_TRY(pmu_stat_runs_end(&log.runs));
    return pmu_stat_has_sent(&log.runs) ? NULL : pmu_fail("there are no counts of perf stat in it");
}

const struct pmu_importer pmu_stat_importer = {PMU_STAT_KIND, true, pmu_recognize_stat, import_log};
const struct pmu_importer pmu_stat_csv_importer = {PMU_STAT_CSV_KIND, true, NULL, import_log};
const struct pmu_importer pmu_stat_json_importer = {PMU_STAT_JSON_KIND, true, NULL, import_log};
