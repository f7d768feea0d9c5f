// The importer of perf script's text. It scans a window of whole lines in place, and widens the
// window when a sample does not fit in it.
#include <assert.h>
#include <inttypes.h>

#include "formats/read/importer.h"
#include "formats/read/script/builder.h"
#include "formats/read/script/scan.h"
#include "formats/read/script/words.h"
#include "formats/utf8.h"

enum {
    DETECTION_SIZE = 256 * 1024,
    WINDOW_SIZE = 64 * 1024,
    MAX_SAMPLE_TEXT = PMU_MAX_LINE_SIZE,
    CONVINCING_SAMPLES = 500, // of bare addresses: more than any log of counts starts with
    QUOTED_SIZE = 48,         // of a line, in a message
};

struct reader {
    const struct pmu_import *import;
    struct pmu_script_layout stated;
    struct pmu_script_scanner scanner;
    struct pmu_script_builder builder;
    struct pmu_buffer scratch;
    bool needs_layout;
    bool is_layout_early; // records took some of its room, so it is repeated at the first sample
    uint64_t skipped_lines, stray_lines, first_stray_line;
};

static void reader_deinit(struct reader *reader)
{
    pmu_script_scanner_deinit(&reader->scanner);
    pmu_buffer_deinit(&reader->scratch);
    pmu_script_builder_deinit(&reader->builder);
}

static struct pmu_span whole_lines(struct pmu_span bytes)
{
    const char *newline = memrchr(bytes.at, '\n', bytes.size);
    return pmu_span_head(bytes, newline ? (size_t)(newline - bytes.at) + 1 : 0);
}

static void detect_layout(struct reader *reader)
{
    struct pmu_span head = pmu_input_glance(reader->import->input, DETECTION_SIZE);
    bool is_cut = head.size >= DETECTION_SIZE;
    if (is_cut)
        head = whole_lines(pmu_span_head(head, DETECTION_SIZE));
    reader->scanner.layout = reader->stated;
    struct pmu_script_item_counts counts =
        pmu_script_detect_layout(&reader->scanner, pmu_with_plain_blanks(head, &reader->scratch));
    reader->is_layout_early = !reader->is_layout_early && is_cut && counts.of_kind[PMU_ITEM_RECORD];
    reader->needs_layout = false;
}

static struct pmu_error *end_run(struct reader *reader)
{
    struct pmu_run *run = reader->builder.run;
    pmu_run_add_loss(run, "skipped_lines", 0, reader->skipped_lines);
    if (reader->stray_lines)
        pmu_run_warn(run,
                     "skipped %" PRIu64
                     " %s among the samples that do not look like data, from line %" PRIu64,
                     reader->stray_lines, reader->stray_lines == 1 ? "line" : "lines",
                     reader->first_stray_line);
    reader->skipped_lines = reader->stray_lines = 0;
    return pmu_script_builder_finish(&reader->builder);
}

static void start_run(struct reader *reader)
{
    pmu_script_builder_deinit(&reader->builder);
    pmu_script_builder_init(&reader->builder, &reader->scanner.layout, reader->import->sink);
    pmu_run_set_fact(reader->builder.run, PMU_FACT_SOURCE, "%s", pmu_script_importer.name);
    reader->needs_layout = true;
    reader->is_layout_early = false;
}

static struct pmu_error *refuse(const struct pmu_script_item *item, const char *why)
{
    struct pmu_span text = pmu_span_trim(item->text);
    return pmu_damaged("line %" PRIu64 ": '%.*s%s' %s", item->line_number,
                       PMU_SPAN_ARGS(pmu_span_head(text, QUOTED_SIZE)),
                       text.size > QUOTED_SIZE ? "..." : "", why);
}

static struct pmu_error *take_sample(struct reader *reader, const struct pmu_script_item *item)
{
    const struct pmu_printed_sample *sample = &reader->scanner.sample;
    if (!pmu_script_builder_fits(&reader->builder, sample))
        return refuse(item, "has other fields than the samples before it; if it is whole, give "
                            "perf script's -F list with --script-fields");
    if (sample->payload.size + sample->extras.size >= PMU_MAX_BLOB_SIZE)
        return refuse(item, "has more text than the limit of 1 MiB");
    for (uint64_t i = 0; i <= sample->copies; i++)
        PMU_TRY(pmu_script_builder_add_sample(&reader->builder, sample));
    return NULL;
}

static const char *fault_of(const struct pmu_printed_sample *sample)
{
    static_assert(PMU_MAX_CHAIN_DEPTH == 65536 && PMU_MAX_BRANCHES == 65536, "as quoted");
    if (sample->frames.count > PMU_MAX_CHAIN_DEPTH)
        return "is past the limit of 65536 frames in a chain";
    if (sample->branches.count > PMU_MAX_BRANCHES)
        return "is past the limit of 65536 entries in a branch stack";
    return "looks like perf script's output, but is cut or altered";
}

static struct pmu_error *take_item(struct reader *reader, const struct pmu_script_item *item)
{
    bool has_samples = reader->builder.samples;
    if (item->kind == PMU_ITEM_PROSE || item->kind == PMU_ITEM_NOISE)
        pmu_script_builder_break_traces(&reader->builder);
    switch (item->kind) {
    case PMU_ITEM_SAMPLE:
        return take_sample(reader, item);
    case PMU_ITEM_RECORD:
        return pmu_script_tasks_apply(reader->builder.locator.tasks, item->text)
                   ? NULL
                   : refuse(item, "is not a whole PERF_RECORD_ line");
    case PMU_ITEM_COMMENT:
        if (has_samples && pmu_script_starts_header(item->text)) {
            PMU_TRY(end_run(reader));
            start_run(reader);
        }
        if (!reader->builder.samples)
            pmu_script_read_comment(item->text, reader->builder.run, &reader->builder.listed);
        return NULL;
    case PMU_ITEM_PROSE:
        PMU_TRY(pmu_refuse_joined_input(item->text, item->line_number));
        if (has_samples && !reader->stray_lines++)
            reader->first_stray_line = item->line_number;
        reader->skipped_lines++;
        return NULL;
    case PMU_ITEM_NOISE:
        PMU_TRY(pmu_refuse_joined_input(item->text, item->line_number));
        reader->skipped_lines++;
        return NULL;
    case PMU_ITEM_AMBIGUOUS:
        return pmu_fail(
            "line %" PRIu64 ": its numbers could be different fields, such as a tid or a "
            "period, an addr or a weight; give perf script's -F list with --script-fields",
            item->line_number);
    case PMU_ITEM_MALFORMED:
        return refuse(item, fault_of(&reader->scanner.sample));
    case PMU_ITEM_END:
        break;
    }
    return NULL;
}

static bool is_like_sample(enum pmu_script_item_kind kind)
{
    return kind == PMU_ITEM_SAMPLE || kind == PMU_ITEM_AMBIGUOUS || kind == PMU_ITEM_MALFORMED;
}

// Takes the items that are certainly whole, and says how many bytes they were.
static struct pmu_error *take_window(struct reader *reader, struct pmu_span window, bool is_last,
                                     size_t *taken)
{
    struct pmu_script_scanner *scanner = &reader->scanner;
    scanner->rest = window;
    scanner->has_seen_end = false;
    for (*taken = 0; *taken < window.size && !reader->needs_layout;) {
        uint64_t lines_taken = scanner->lines_taken;
        struct pmu_script_item item = pmu_script_scan(scanner);
        reader->needs_layout = reader->is_layout_early && is_like_sample(item.kind);
        if (reader->needs_layout ||
            (scanner->has_seen_end && !is_last && item.kind != PMU_ITEM_END)) {
            scanner->lines_taken = lines_taken;
            break;
        }
        PMU_TRY(take_item(reader, &item));
        *taken = window.size - scanner->rest.size;
    }
    return NULL;
}

// As take_window(), for text that may have no-break spaces for blanks.
static struct pmu_error *take_text(struct reader *reader, struct pmu_span text, bool is_last,
                                   size_t *taken)
{
    struct pmu_span plain = pmu_with_plain_blanks(text, &reader->scratch), rest = text;
    PMU_TRY(take_window(reader, plain, is_last, taken));
    if (plain.size == text.size)
        return NULL;
    for (size_t i = 0; i < *taken; i++)
        if (!pmu_span_take(&rest, PMU_NO_BREAK_SPACE))
            rest = pmu_span_after(rest, 1);
    *taken = text.size - rest.size;
    return NULL;
}

static struct pmu_error *read_items(struct reader *reader)
{
    struct pmu_input *input = reader->import->input;
    for (size_t wanted = WINDOW_SIZE;;) {
        if (reader->needs_layout)
            detect_layout(reader);
        struct pmu_span bytes = pmu_input_glance(input, wanted);
        bool is_last = bytes.size < wanted;
        struct pmu_error *failure = is_last ? pmu_input_peek(input, wanted, &bytes) : NULL;
        bool is_whole = is_last && !failure;
        size_t taken = 0;
        struct pmu_error *error =
            take_text(reader, is_whole ? bytes : whole_lines(bytes), is_whole, &taken);
        PMU_TRY(pmu_error_first(failure, error));
        pmu_input_skip(input, taken);
        if (is_last && taken == bytes.size)
            return NULL;
        if (reader->needs_layout)
            continue;
        if (!taken && bytes.size > MAX_SAMPLE_TEXT)
            return pmu_damaged("line %" PRIu64
                               ": a sample or line is longer than the limit of %d bytes",
                               reader->scanner.lines_taken + 1, MAX_SAMPLE_TEXT);
        wanted = taken ? WINDOW_SIZE : PMU_MIN(2 * bytes.size, MAX_SAMPLE_TEXT + 1);
    }
}

static struct pmu_error *import(const struct pmu_import *import)
{
    PMU_AUTO(reader_deinit) struct reader reader = {.import = import};
    if (import->options->script_fields)
        PMU_TRY(pmu_script_state_fields(&reader.stated, import->options->script_fields));
    start_run(&reader);
    struct pmu_error *error = read_items(&reader);
    PMU_TRY(pmu_import_salvage(import, reader.builder.run, error));
    if (!reader.builder.samples && reader.skipped_lines)
        return pmu_fail(
            "no line reads as a sample of perf script; if the lines have few fields, give "
            "its -F list with --script-fields");
    return end_run(&reader);
}

static enum pmu_likeness recognize(struct pmu_span head)
{
    PMU_AUTO(pmu_script_scanner_deinit) struct pmu_script_scanner scanner = {0};
    PMU_AUTO_BUFFER scratch = {0};
    struct pmu_script_item_counts counts =
        pmu_script_detect_layout(&scanner, pmu_with_plain_blanks(head, &scratch));
    const size_t *count = counts.of_kind;
    size_t data = count[PMU_ITEM_SAMPLE] + count[PMU_ITEM_RECORD] + count[PMU_ITEM_AMBIGUOUS];
    uint32_t fields = scanner.layout.present;
    const uint32_t timed_event = PMU_PRINTS_TIME | PMU_PRINTS_EVENT;
    // Aligned numbers alone could be any table, such as that of perf stat.
    // A compiler's warning, with the numbered lines that it quotes, is like a bare call chain.
    const uint32_t context = PMU_PRINTS_TIME | PMU_PRINTS_TID | PMU_PRINTS_PID | PMU_PRINTS_DSO;
    if (fields & PMU_PRINTS_BRANCHES || (fields & PMU_PRINTS_CHAIN && fields & context) ||
        count[PMU_ITEM_RECORD] || (fields & timed_event) == timed_event ||
        (fields & PMU_PRINTS_DSO && data > count[PMU_ITEM_PROSE]) ||
        (fields & PMU_PRINTS_IP && data > count[PMU_ITEM_PROSE] + CONVINCING_SAMPLES))
        return PMU_LIKELY;
    // Beside numbers without a time or an event, a line of prose is likely to be a table's header.
    bool is_possible = count[PMU_ITEM_PROSE] ? fields & timed_event && data > count[PMU_ITEM_PROSE]
                                             : data || count[PMU_ITEM_MALFORMED];
    return is_possible || pmu_span_contains(head, "# captured on") ? PMU_POSSIBLE : PMU_UNLIKE;
}

const struct pmu_importer pmu_script_importer = {
    .name = "script", .is_text = true, .recognize = recognize, .import = import};
