#include "formats/write/table/shorten.h"

#include "formats/utf8.h"
#include "formats/write/escape.h"

#define ELLIPSIS "..."

enum {
    ELLIPSIS_WIDTH = sizeof(ELLIPSIS) - 1,
    DEEPEST_SHOWN = 3,
};

// The size of an operator's name at the start of `text`, whose brackets are not brackets; or 0.
static size_t operator_size(struct pmu_span text)
{
    struct pmu_span rest = text;
    if (!pmu_span_take(&rest, "operator") && !pmu_span_take(&rest, "->"))
        return 0;
    while (text.at[0] == 'o' && rest.size && strchr("<>=-", rest.at[0]))
        rest = pmu_span_after(rest, 1);
    return text.size - rest.size;
}

// Replaces what lies `depth` pairs of `brackets` deep by an ellipsis, where that is shorter.
static void elide(struct pmu_buffer *name, const char brackets[2], size_t depth)
{
    struct pmu_span text = pmu_buffer_span(name);
    size_t kept = 0, level = 0, inside_from = 0;
    for (size_t at = 0; at < text.size;) {
        size_t size = operator_size(pmu_span_after(text, at));
        if (!size && text.at[at] == brackets[0] && ++level == depth)
            inside_from = kept + 1;
        if (!size && text.at[at] == brackets[1] && level && level-- == depth &&
            kept - inside_from > ELLIPSIS_WIDTH) {
            memset(name->at + inside_from, '.', ELLIPSIS_WIDTH);
            kept = inside_from + ELLIPSIS_WIDTH;
        }
        size = PMU_MAX(size, 1);
        memmove(name->at + kept, text.at + at, size);
        kept += size;
        at += size;
    }
    name->count = kept;
}

static bool fits(const struct pmu_buffer *name, size_t width)
{
    return pmu_terminal_width(pmu_buffer_span(name)) <= width;
}

static void put_without_middle(struct pmu_buffer *out, struct pmu_span name, size_t width)
{
    size_t room = width - PMU_MIN(width, ELLIPSIS_WIDTH);
    size_t left = pmu_terminal_width(name), head = 0;
    bool is_cut = false;
    while (left > room - head) {
        struct pmu_character character = pmu_take_character(&name);
        size_t columns = pmu_terminal_width(character.bytes);
        left -= columns;
        is_cut |= head + columns > room / 2;
        if (!is_cut) {
            pmu_put_span(out, character.bytes);
            head += columns;
        }
    }
    pmu_put_repeated(out, '.', width - room);
    pmu_put_span(out, name);
}

size_t pmu_put_shortened(struct pmu_buffer *out, struct pmu_span name, size_t width)
{
    PMU_AUTO_BUFFER shorter = {0};
    pmu_put_span(&shorter, name);
    for (size_t depth = DEEPEST_SHOWN; depth && !fits(&shorter, width); depth--)
        elide(&shorter, "<>", depth);
    if (!fits(&shorter, width))
        elide(&shorter, "()", 1);
    size_t start = out->count;
    if (fits(&shorter, width))
        pmu_put_span(out, pmu_buffer_span(&shorter));
    else
        put_without_middle(out, pmu_buffer_span(&shorter), width);
    return pmu_terminal_width(pmu_span_after(pmu_buffer_span(out), start));
}
