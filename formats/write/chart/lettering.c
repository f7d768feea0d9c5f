#include "formats/write/chart/lettering.h"

#include <ctype.h>
#include <math.h>

#include "formats/utf8.h"
#include "formats/write/escape.h"
#include "formats/write/table/shorten.h"

static const double narrow = 2.9, usual = 4.6, capital = 6.4, wide = 7.2;

static double width_of_character(bool is_latex, struct pmu_character character)
{
    if (character.code >= 128) {
        // LaTeX spells out what its fonts lack.
        PMU_AUTO_BUFFER spelling = {0};
        pmu_put_for_latex(&spelling, character.bytes);
        bool is_spelled = is_latex && strstr(pmu_buffer_text(&spelling), "U+");
        return is_spelled ? 6 * capital : wide;
    }
    if (strchr(" !'(),-.:;I[]fijlrt|", (int)character.code))
        return narrow;
    if (strchr("#%&+<=>@MWmw", (int)character.code))
        return wide;
    return character.code >= 'A' && character.code <= 'Z' ? capital : usual;
}

static double width_of_line(bool is_latex, struct pmu_span line)
{
    double width = 0;
    while (line.size)
        width += width_of_character(is_latex, pmu_take_character(&line));
    return width;
}

double pmu_text_width(const struct pmu_lettering *lettering, const char *text)
{
    double widest = 0;
    pmu_each_part (line, pmu_span_of(text), '\n')
        widest = fmax(widest, width_of_line(lettering->is_latex, line));
    return widest;
}

double pmu_text_height(const char *text)
{
    double height = 0;
    pmu_each_part (line, pmu_span_of(text), '\n')
        height += PMU_LINE_HEIGHT;
    return height;
}

// These two count tenths of a point, so that the widths of parts add up exactly.
static size_t measure_in_svg(struct pmu_span text, bool is_code)
{
    (void)is_code;
    return (size_t)round(10 * width_of_line(false, text));
}

static size_t measure_in_latex(struct pmu_span text, bool is_code)
{
    (void)is_code;
    return (size_t)round(10 * width_of_line(true, text));
}

void pmu_fit_names(struct pmu_lettering *lettering, const char **names, size_t count, double width)
{
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings store = {0};
    PMU_AUTO_FREE struct pmu_span *fitted = pmu_alloc(count, sizeof(*fitted));
    for (size_t i = 0; i < count; i++) {
        PMU_AUTO_BUFFER printable = {0};
        pmu_put_for_terminal(&printable, pmu_span_of(names[i]));
        fitted[i] = pmu_arena_copy(&lettering->arena, pmu_buffer_span(&printable));
    }
    struct pmu_room room = {(size_t)(10 * width),
                            lettering->is_latex ? measure_in_latex : measure_in_svg};
    pmu_shorten_names(fitted, count, room, &store);
    for (size_t i = 0; i < count; i++)
        names[i] = pmu_arena_copy(&lettering->arena, fitted[i]).at;
}

const char *pmu_fit_line(struct pmu_lettering *lettering, const char *text, double width)
{
    pmu_fit_names(lettering, &text, 1, width);
    return text;
}

const char *pmu_break_name(struct pmu_lettering *lettering, const char *name, double width)
{
    double total = pmu_text_width(lettering, name), used = 0, least_cost = INFINITY;
    size_t best = 0;
    if (total <= width)
        return name;
    for (struct pmu_span rest = pmu_span_of(name); rest.size;) {
        used += width_of_character(lettering->is_latex, pmu_take_character(&rest));
        double cost = fmax(used, total - used);
        struct pmu_span head = pmu_span(name, (size_t)(rest.at - name));
        bool ends_word = strchr(" /+", rest.at[-1]) || pmu_span_ends(head, "::") ||
                         (pmu_span_ends(head, "..") && rest.at[0] != '.');
        bool ends_part = rest.at[-1] == '_' || (islower((unsigned char)rest.at[-1]) &&
                                                isupper((unsigned char)rest.at[0]));
        if (cost <= width)
            cost -= ends_word ? 2 * width : ends_part ? width : 0;
        if (cost < least_cost) {
            least_cost = cost;
            best = head.size;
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
