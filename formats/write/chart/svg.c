#include "formats/write/chart/svg.h"

#include "formats/write/escape.h"
#include "formats/write/table/footer.h"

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
