#include "formats/write/chart/lettering.h"

#include <math.h>

#include "formats/utf8.h"
#include "formats/write/escape.h"
#include "formats/write/table/shorten.h"

static const double narrow = 2.9, usual = 4.6, capital = 6.4, wide = 7.2;

static double width_of_character(const struct pmu_lettering *lettering,
                                 struct pmu_character character)
{
    if (character.code >= 128) {
        // LaTeX spells out what its fonts lack.
        PMU_AUTO_BUFFER spelling = {0};
        pmu_put_for_latex(&spelling, character.bytes);
        bool is_spelled = lettering->is_latex && strstr(pmu_buffer_text(&spelling), "U+");
        return is_spelled ? 6 * capital : wide;
    }
    if (strchr(" !'(),-.:;I[]fijlrt|", (int)character.code))
        return narrow;
    if (strchr("#%&+<=>@MWmw", (int)character.code))
        return wide;
    return character.code >= 'A' && character.code <= 'Z' ? capital : usual;
}

double pmu_text_width(const struct pmu_lettering *lettering, const char *text)
{
    double widest = 0;
    pmu_each_part (line, pmu_span_of(text), '\n') {
        double width = 0;
        while (line.size)
            width += width_of_character(lettering, pmu_take_character(&line));
        widest = fmax(widest, width);
    }
    return widest;
}

double pmu_text_height(const char *text)
{
    double height = 0;
    pmu_each_part (line, pmu_span_of(text), '\n')
        height += PMU_LINE_HEIGHT;
    return height;
}

const char *pmu_fit_line(struct pmu_lettering *lettering, const char *text, double width)
{
    PMU_AUTO_BUFFER whole = {0};
    PMU_AUTO_BUFFER line = {0};
    pmu_put_for_terminal(&whole, pmu_span_of(text));
    size_t columns = (size_t)(width / narrow);
    do {
        line.count = 0;
        columns = pmu_put_shortened(&line, pmu_buffer_span(&whole), columns);
    } while (columns-- && pmu_text_width(lettering, pmu_buffer_text(&line)) > width);
    return pmu_arena_copy(&lettering->arena, pmu_buffer_span(&line)).at;
}

void pmu_fit_names(struct pmu_lettering *lettering, const char **names, size_t count, double width)
{
    PMU_AUTO_FREE const char **fitted = pmu_alloc(count, sizeof(*fitted));
    for (size_t i = 0; i < count; i++)
        fitted[i] = pmu_fit_line(lettering, names[i], width);
    for (size_t i = 0; i < count; i++) {
        size_t alike = 0, earlier = 0;
        for (size_t other = 0; other < count; other++) {
            alike += strcmp(fitted[i], fitted[other]) == 0;
            earlier = other == i ? alike : earlier;
        }
        const char *number = alike > 1 ? pmu_arena_format(&lettering->arena, " #%zu", earlier) : "";
        double room = width - pmu_text_width(lettering, number);
        names[i] = pmu_arena_format(&lettering->arena, "%s%s",
                                    pmu_fit_line(lettering, names[i], room), number);
    }
}

const char *pmu_break_name(struct pmu_lettering *lettering, const char *name, double width)
{
    double total = pmu_text_width(lettering, name), used = 0, least_cost = INFINITY;
    size_t best = 0;
    if (total <= width)
        return name;
    for (struct pmu_span rest = pmu_span_of(name); rest.size;) {
        used += width_of_character(lettering, pmu_take_character(&rest));
        double cost = fmax(used, total - used);
        bool ends_word = strchr(" /+", rest.at[-1]) || (rest.at[-1] == ':' && rest.at[0] != ':');
        cost -= ends_word && cost <= width ? width : 0;
        if (cost < least_cost) {
            least_cost = cost;
            best = (size_t)(rest.at - name);
        }
    }
    return pmu_arena_format(&lettering->arena, "%.*s\n%s", (int)best, name, name + best);
}

// Lines end at `goal`, and a word is cut only to `width`.
static const char *fill_lines(struct pmu_lettering *lettering, const char *text, double width,
                              double goal)
{
    PMU_AUTO_BUFFER lines = {0};
    double used = 0;
    pmu_each_word (whole, pmu_span_of(text)) {
        const char *word =
            pmu_fit_line(lettering, pmu_arena_copy(&lettering->arena, whole).at, width);
        double needed = pmu_text_width(lettering, word);
        if (lines.count) {
            bool fits = used + narrow + needed <= goal;
            pmu_put_char(&lines, fits ? ' ' : '\n');
            used = fits ? used + narrow : 0;
        }
        pmu_put(&lines, word);
        used += needed;
    }
    return pmu_arena_copy(&lettering->arena, pmu_buffer_span(&lines)).at;
}

const char *pmu_wrap_text(struct pmu_lettering *lettering, const char *text, double width)
{
    const char *lines = fill_lines(lettering, text, width, width);
    for (double goal = width - usual; strchr(lines, '\n') && goal > width / 2; goal -= usual) {
        const char *narrower = fill_lines(lettering, text, width, goal);
        if (pmu_text_height(narrower) > pmu_text_height(lines))
            break;
        lines = narrower;
    }
    return lines;
}

const char *pmu_short_number(struct pmu_lettering *lettering, double number, int digits)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    PMU_AUTO_FREE char *scientific = pmu_format("%.*e", digits - 1, fabs(number));
    double rounded = strtod(scientific, NULL);
    char *exponent = strchr(scientific, 'e');
    long power = strtol(exponent + 1, NULL, 10), prefix = power < 4 ? 0 : power / 3;
    const char *sign = number < 0 ? "−" : "";
    if (power >= -4 && prefix < (long)PMU_COUNT_OF(prefixes))
        return pmu_arena_format(&lettering->arena, "%s%.12g%s", sign,
                                rounded / pow(1000, (double)prefix), prefixes[prefix]);
    *exponent = '\0';
    return pmu_arena_format(&lettering->arena, "%s%.12ge%ld", sign, strtod(scientific, NULL),
                            power);
}
