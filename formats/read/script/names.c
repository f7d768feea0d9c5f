// The names that perf script prints beside an address.
#include "libtrace/model/names.h"
#include "formats/read/script/printed.h"
#include "formats/read/script/words.h"

// Removes a final "+0x1a".
static bool take_offset(struct pmu_span *text, uint64_t *offset)
{
    struct pmu_span rest = *text, digits;
    if (!pmu_take_hex_suffix(&rest, "+0x", &digits) || !pmu_parse_hex(digits, offset))
        return false;
    *text = rest;
    return true;
}

// The bracket that matches the last one of the text, or NULL.
static const char *find_opening_bracket(struct pmu_span text)
{
    const char *last = memrchr(text.at, '(', text.size);
    if (!last || memchr(last, ')', (size_t)(pmu_span_end(text) - last)) == pmu_span_end(text) - 1)
        return last;
    size_t depth = 0;
    for (size_t at = text.size; at--;) {
        depth += text.at[at] == ')';
        if (text.at[at] == '(' && --depth == 0)
            return text.at + at;
    }
    return NULL;
}

// Removes a final " (dso)". In a branch entry, no blank precedes it.
static struct pmu_span take_dso(struct pmu_span *text)
{
    const char *open = pmu_span_ends(*text, ")") ? find_opening_bracket(*text) : NULL;
    if (!open)
        return pmu_span("", 0);
    struct pmu_span before = pmu_span_between(text->at, open), rest = before;
    uint64_t offset = 0;
    if (before.size && !pmu_is_blank(open[-1]) && !take_offset(&rest, &offset) &&
        !pmu_span_ends(before, PMU_UNKNOWN_NAME))
        return pmu_span("", 0); // the parameters of a function
    struct pmu_span dso = pmu_span_between(open + 1, pmu_span_end(*text) - 1);
    take_offset(&dso, &offset); // -F dsoff
    *text = pmu_span_trim(before);
    return dso;
}

void pmu_script_read_names(struct pmu_span text, struct pmu_printed_location *printed)
{
    text = pmu_span_trim(text);
    struct pmu_span dso = take_dso(&text);
    printed->has_dso = dso.size;
    printed->dso = pmu_span_is(dso, PMU_UNKNOWN_NAME) || pmu_span_is(dso, "unknown")
                       ? pmu_span_head(dso, 0)
                       : dso;
    printed->has_symbol_offset = take_offset(&text, &printed->symbol_offset);
    printed->symbol = pmu_span_is(text, PMU_UNKNOWN_NAME) ? pmu_span("", 0) : text;
}

// What perf prints where it finds no line: "libc.so.6[27249]", "main+23" or "??:?".
static bool is_line_placeholder(struct pmu_span text)
{
    bool has_bracket = pmu_span_ends(text, "]");
    struct pmu_span rest = pmu_span_head(text, text.size - has_bracket), digits;
    return pmu_span_ends(text, ":?") ||
           pmu_take_hex_suffix(&rest, has_bracket ? "[" : "+", &digits);
}

bool pmu_script_read_source_line(struct pmu_span text, struct pmu_printed_frame *frame)
{
    text = pmu_span_trim(text);
    bool is_inlined = pmu_span_ends(text, " (inlined)");
    text.size -= is_inlined ? strlen(" (inlined)") : 0;
    struct pmu_span file, number;
    uint64_t line = 0;
    if (!(pmu_span_cut_last(text, ':', &file, &number) && pmu_parse_u64(number, &line)) &&
        !is_line_placeholder(text))
        return false;
    if (line && line <= UINT32_MAX) {
        frame->file = file;
        frame->line = (uint32_t)line;
    }
    frame->is_inlined |= is_inlined;
    return true;
}
