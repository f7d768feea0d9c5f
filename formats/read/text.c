#include "formats/read/text.h"

#include <inttypes.h>

#include "formats/utf8.h"

struct pmu_span pmu_text_take_line(struct pmu_text *text)
{
    struct pmu_span line;
    pmu_span_cut(text->rest, '\n', &line, &text->rest);
    text->line++;
    pmu_span_take(&line, PMU_BYTE_ORDER_MARK);
    while (line.size && line.at[line.size - 1] == '\r')
        line.size--;
    return line;
}

struct pmu_error *pmu_text_take_json(struct pmu_text *text, size_t flags, json_t **value)
{
    json_error_t end;
    *value = json_loadb(text->rest.at, text->rest.size, flags | JSON_DISABLE_EOF_CHECK, &end);
    if (!*value)
        return pmu_fail("line %" PRIu64 ": the JSON is cut or malformed: %s",
                        text->line + (uint64_t)PMU_MAX(end.line, 1), end.text);
    for (int i = 0; i < end.position; i++)
        text->line += text->rest.at[i] == '\n';
    text->rest = pmu_span_after(text->rest, (size_t)end.position);
    return NULL;
}

struct pmu_span pmu_take_field(struct pmu_span *rest, const char *separator)
{
    struct pmu_span start = *rest, field, after;
    while (pmu_span_starts(*rest, "\"") &&
           pmu_span_cut(pmu_span_after(*rest, 1), '"', &field, &after))
        *rest = after;
    if (pmu_span_starts(*rest, "<not ") && pmu_span_cut(*rest, '>', &field, &after))
        *rest = after;
    if (separator[1])
        pmu_span_cut_text(*rest, separator, &field, rest);
    else // quicker
        pmu_span_cut(*rest, separator[0], &field, rest);
    field = pmu_span_trim(pmu_span_join(start, field));
    bool is_quoted = field.size > 1 && field.at[0] == '"' && pmu_span_ends(field, "\"");
    return is_quoted ? pmu_span_trim(pmu_span(field.at + 1, field.size - 2)) : field;
}
