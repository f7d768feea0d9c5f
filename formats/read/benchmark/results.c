#include "formats/read/benchmark/results.h"

#include <inttypes.h>

#include "formats/read/number_text.h"
#include "libtrace/aggregate/keys.h"

// ---- Runs ----

static bool is_taken(const struct pmu_run *run, const char *name)
{
    return pmu_is_builtin_key(name) || pmu_run_tag(run, name) ||
           pmu_span_is_one_of(pmu_span_of(name),
                              "event " PMU_TAG_RUN " " PMU_TAG_FILE " " PMU_TAG_EXIT
                              " " PMU_TAG_COMMAND " " PMU_TAG_HOST);
}

void pmu_set_parameter(struct pmu_run *run, struct pmu_span name, struct pmu_span value)
{
    PMU_AUTO_FREE char *key = pmu_span_copy(name);
    if (!*key || is_taken(run, key)) {
        free(key);
        key = pmu_format("param_%.*s", PMU_SPAN_ARGS(name));
    }
    // A name that comes yet again must still tell the runs apart.
    const char *earlier = pmu_run_tag(run, key);
    PMU_AUTO_FREE char *text = pmu_format("%.200s%s%.*s", earlier ? earlier : "",
                                          earlier ? "/" : "", PMU_SPAN_ARGS(value));
    pmu_run_set_tag(run, key, text);
}

void pmu_add_result(struct pmu_count_builder *builder, struct pmu_result figure)
{
    if (!figure.name.size)
        return;
    struct pmu_parsed_count parsed = PMU_BLANK_COUNT;
    PMU_AUTO_FREE char *other_name = pmu_format("counter_%.*s", PMU_SPAN_ARGS(figure.name));
    parsed.name = figure.name;
    pmu_each (known, &builder->events)
        if (pmu_span_is(figure.name, pmu_text(&builder->run->catalog, known->name)))
            parsed.name = pmu_span_of(other_name);
    parsed.unit = pmu_span_of(figure.unit ? figure.unit : "");
    // Fifteen digits leave out what a change of unit has added to the last ones.
    PMU_AUTO_FREE char *digits = pmu_format("%.15g", figure.value);
    if (!pmu_parse_ungrouped(pmu_span_of(digits), &parsed.count.value))
        parsed.count.status = PMU_COUNT_MISSING;
    if (figure.error > 0 && isfinite(figure.error / figure.value)) {
        parsed.count.spread_pct = 100 * figure.error / fabs(figure.value);
        parsed.count.parts |= PMU_COUNT_HAS_SPREAD;
    }
    pmu_count_builder_add(builder, &parsed);
}

// ---- Text and JSON ----

struct pmu_error *pmu_read_all_lines(struct pmu_input *input, struct pmu_buffer *text)
{
    PMU_AUTO_BUFFER scratch = {0};
    struct pmu_error *error = NULL;
    for (struct pmu_line line; pmu_next_line(input, &line, &error); pmu_put_char(text, '\n'))
        pmu_put_span(text, pmu_with_plain_blanks(line.text, &scratch));
    return error;
}

double pmu_json_number(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool has_key(struct pmu_span text, const char *key, const char *value_start)
{
    PMU_AUTO_FREE char *quoted = pmu_format("\"%s\"", key);
    for (struct pmu_span before; pmu_span_cut_text(text, quoted, &before, &text);) {
        text = pmu_span_trim(text);
        if (pmu_span_take(&text, ":") && pmu_span_starts(pmu_span_trim(text), value_start))
            return true;
    }
    return false;
}

bool pmu_has_json_list(struct pmu_span head, const char *list_key, const char *other_key)
{
    return has_key(head, list_key, "[") && has_key(head, other_key, "");
}

// Google Benchmark writes these words, which JSON lacks. No string spans lines.
static void put_as_strict_json(struct pmu_buffer *out, struct pmu_span text)
{
    static const char *const words[] = {"-NaN", "NaN", "-Infinity", "Infinity"};
    bool is_in_string = false;
    while (text.size) {
        for (size_t i = 0; !is_in_string && i < PMU_COUNT_OF(words); i++)
            if (pmu_span_take(&text, words[i]))
                pmu_put(out, "null");
        if (pmu_span_starts(text, "\"") || pmu_span_starts(text, "\n"))
            is_in_string = text.at[0] == '"' && !is_in_string;
        size_t size = is_in_string && pmu_span_starts(text, "\\") ? 2 : 1;
        pmu_put_span(out, pmu_span_head(text, size));
        text = pmu_span_after(text, size);
    }
}

static bool starts_object(struct pmu_span text)
{
    text = pmu_span_after(text, pmu_span_leading(text, " \t").size);
    return pmu_span_take(&text, "{") &&
           pmu_span_starts(pmu_span_after(text, pmu_span_leading(text, " \t\n").size), "\"");
}

struct pmu_error *pmu_read_json_documents(const struct pmu_import *import, pmu_json_reader *read)
{
    PMU_AUTO_BUFFER lines = {0};
    PMU_AUTO_BUFFER strict = {0};
    PMU_TRY(pmu_read_all_lines(import->input, &lines));
    put_as_strict_json(&strict, pmu_buffer_span(&lines));
    bool has_document = false;
    for (struct pmu_text text = {pmu_buffer_span(&strict)}; text.rest.size;) {
        if (!starts_object(text.rest)) {
            pmu_text_take_line(&text);
            continue;
        }
        uint64_t line = text.line + 1;
        json_auto_t *document = NULL;
        PMU_TRY(pmu_text_take_json(&text, JSON_DECODE_INT_AS_REAL, &document));
        PMU_TRY(pmu_error_within(read(document, import->sink), "line %" PRIu64, line));
        has_document = true;
    }
    return has_document ? NULL : pmu_fail("no line starts a JSON object");
}
