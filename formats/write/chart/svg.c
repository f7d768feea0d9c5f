#include "formats/write/chart/svg.h"

#include "formats/write/escape.h"
#include "formats/write/table/format.h"

void pmu_svg_open(struct pmu_buffer *out, struct pmu_svg_page page, const struct pmu_notes *notes)
{
    pmu_putf(out,
             "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f%s\" height=\"%.0f%s\" "
             "viewBox=\"0 0 %.0f %.0f\">\n<desc>\n",
             page.width, page.unit, page.height, page.unit, page.width, page.height);
    pmu_each (note, notes) {
        pmu_put_note(out, note, pmu_put_for_xml);
        pmu_put_char(out, '\n');
    }
    pmu_putf(out,
             "</desc>\n<style>%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
             page.style);
}

void pmu_svg_text(struct pmu_buffer *out, double x, double y, const char *attributes,
                  struct pmu_span text)
{
    pmu_putf(out, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
    pmu_put_for_xml(out, text);
    pmu_put(out, "</text>\n");
}

void pmu_svg_line(struct pmu_buffer *out, double x1, double y1, double x2, double y2,
                  const char *stroke)
{
    pmu_putf(out, "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" stroke=\"%s\"/>\n", x1, y1,
             x2, y2, stroke);
}

void pmu_svg_box(struct pmu_buffer *out, double x, double y, double width, double height,
                 const char *fill)
{
    pmu_putf(out,
             "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"%s\" "
             "fill-opacity=\".6\"/>\n",
             fmin(x, x + width), y, fabs(width), height, fill);
}

// Okabe and Ito's, which readers with any colour vision tell apart.
const char *pmu_series_colour(size_t number)
{
    static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                          "#e69f00", "#56b4e9", "#777777", "#f0e442"};
    return colours[number % PMU_COUNT_OF(colours)];
}

double pmu_round_step(double value)
{
    double power = pow(10, floor(log10(value)));
    return power * (value <= power ? 1 : value <= 2 * power ? 2 : value <= 5 * power ? 5 : 10);
}

struct pmu_span pmu_first_characters(struct pmu_span text, size_t count)
{
    size_t size = 0;
    while (size < text.size && ((text.at[size] & 0xc0) == 0x80 || count--))
        size++;
    return pmu_span_head(text, size);
}
