// A figure as SVG. Each panel is a group whose origin is that of its axes, so y is negative there.
#include <math.h>

#include "formats/write/chart/render.h"
#include "formats/write/chart/styles.h"
#include "formats/write/chart/svg.h"

// In points.
static const double ascent = 6.8;  // from the top of a line to its baseline
static const double middle = 2.5;  // from the middle of a digit to its baseline
static const double label_gap = 2; // from a label to what it is about
static const double tick_length = 2, cap = 1.5, symbol_size = 1.8, edge = 2;

static const char css[] = "svg{font-family:Helvetica,Arial,sans-serif;font-size:7px}";

static const char hatchings[] =
    "<defs><pattern id=\"hatch1\" width=\"2.2\" height=\"2.2\" patternUnits=\"userSpaceOnUse\" "
    "patternTransform=\"rotate(45)\"><path d=\"M1 0v2.2\" stroke=\"#000\" stroke-width=\".4\"/>"
    "</pattern>\n<pattern id=\"hatch2\" width=\"3\" height=\"3\" patternUnits=\"userSpaceOnUse\">"
    "<circle cx=\"1.5\" cy=\"1.5\" r=\".5\"/></pattern></defs>\n";

#define CENTRED "text-anchor=\"middle\""

// Returns the top of the next line.
static double put_lines(struct pmu_buffer *out, double x, double top, const char *attributes,
                        const char *text)
{
    pmu_each_part (line, pmu_span_of(text), '\n') {
        pmu_svg_text(out, x, top + ascent, attributes, line);
        top += PMU_LINE_HEIGHT;
    }
    return top;
}

static void put_lines_upwards(struct pmu_buffer *out, double x, double last_baseline,
                              const char *attributes, const char *text)
{
    put_lines(out, x, last_baseline - ascent + PMU_LINE_HEIGHT - pmu_text_height(text), attributes,
              text);
}

static void put_path_data(struct pmu_buffer *out, const struct pmu_vertex *at, size_t count)
{
    pmu_put(out, "d=\"");
    for (size_t i = 0; i < count; i++)
        pmu_putf(out, "%s%.2f %.2f", i ? " L" : "M", at[i].x, at[i].y);
}

static void put_area(struct pmu_buffer *out, struct pmu_style style, const struct pmu_vertex *at,
                     size_t count)
{
    pmu_putf(out, "<path class=\"area\" fill=\"#%06x\" stroke=\"#222\" stroke-width=\".25\" ",
             style.fill);
    put_path_data(out, at, count);
    pmu_put(out, " Z\"/>\n");
    if (style.hatching) {
        pmu_putf(out, "<path fill=\"url(#hatch%d)\" ", style.hatching);
        put_path_data(out, at, count);
        pmu_put(out, " Z\"/>\n");
    }
}

static void put_stroke(struct pmu_buffer *out, struct pmu_style style, bool is_filled,
                       const struct pmu_vertex *at, size_t count)
{
    pmu_putf(out, "<path class=\"curve\" stroke=\"#%06x\" stroke-width=\".8\" ", style.stroke);
    if (is_filled)
        pmu_putf(out, "fill=\"#%06x\" fill-opacity=\"%g\" ", style.stroke, style.tint);
    else
        pmu_put(out, "fill=\"none\" stroke-linejoin=\"round\" ");
    double scale = is_filled ? PMU_DASH_OF_OUTLINES : 1;
    if (style.dash > 0)
        pmu_putf(out, "stroke-dasharray=\"%g %g\" ", style.dash * scale, style.gap * scale);
    put_path_data(out, at, count);
    pmu_put(out, "\"/>\n");
}

static void put_symbol(struct pmu_buffer *out, struct pmu_style style, struct pmu_vertex at)
{
    static const char *const shapes[] = {
        [PMU_CIRCLE] = "M-1 0A1 1 0 0 0 1 0A1 1 0 0 0 -1 0",
        [PMU_SQUARE] = "M-.9 -.9H.9V.9H-.9",
        [PMU_TRIANGLE] = "M0 -1.25L1.1 .7H-1.1",
        [PMU_DIAMOND] = "M0 -1.25L1 0L0 1.25L-1 0",
    };
    pmu_putf(out,
             "<path class=\"symbol\" transform=\"translate(%.2f %.2f) scale(%g)\" fill=\"#%06x\" "
             "stroke=\"#%06x\" stroke-width=\".3\" d=\"%sZ\"/>\n",
             at.x, at.y, symbol_size, style.is_hollow ? 0xffffff : style.stroke, style.stroke,
             shapes[style.symbol]);
}

static void put_error_bar(struct pmu_buffer *out, const struct pmu_mark *mark, uint32_t colour,
                          const struct pmu_vertex *ends, bool is_sideways)
{
    pmu_putf(out, "<path class=\"error\" fill=\"none\" stroke=\"#%06x\" stroke-width=\".5\" ",
             colour);
    put_path_data(out, ends, 2);
    for (size_t end = 0; end < 2; end++) {
        // An arrow is a cap whose tips are bent back.
        double back = !mark->is_open[end] ? 0 : (end ? 2 : -2) * cap;
        double x = ends[end].x, y = ends[end].y;
        if (is_sideways)
            pmu_putf(out, " M%.2f %.2f l%g %g l%g %g", x - back, y - cap, back, cap, 0 - back, cap);
        else
            pmu_putf(out, " M%.2f %.2f l%g %g l%g %g", x - cap, y + back, cap, 0 - back, cap, back);
    }
    pmu_put(out, "\"/>\n");
}

static void put_label(struct pmu_buffer *out, const struct pmu_mark *mark, uint32_t colour,
                      struct pmu_vertex at)
{
    PMU_AUTO_BUFFER attributes = {0};
    pmu_putf(&attributes, "class=\"label\" fill=\"#%06x\"", colour);
    if (mark->place == PMU_LABEL_UPWARDS)
        pmu_putf(&attributes, " transform=\"rotate(-90 %.1f %.1f)\"", at.x, at.y);
    bool is_centred = mark->place == PMU_LABEL_ABOVE || mark->place == PMU_LABEL_INSIDE;
    pmu_put(&attributes, is_centred ? " " CENTRED : "");
    double last_baseline = at.y + (mark->place == PMU_LABEL_ABOVE ? -label_gap : middle);
    put_lines_upwards(out, at.x + (is_centred ? 0 : label_gap), last_baseline,
                      pmu_buffer_text(&attributes), mark->text);
}

// `at` is in points.
static void put_mark(struct pmu_buffer *out, const struct pmu_mark *mark,
                     const struct pmu_vertex *at, bool is_sideways)
{
    struct pmu_style style = pmu_style_of(mark->style);
    switch (mark->kind) {
    case PMU_MARK_BOX:
        put_area(out, style,
                 (struct pmu_vertex[]){at[0], {at[1].x, at[0].y}, at[1], {at[0].x, at[1].y}}, 4);
        break;
    case PMU_MARK_AREA:
        put_area(out, style, at, mark->count);
        break;
    case PMU_MARK_OUTLINE:
        put_stroke(out, style, true, at, mark->count);
        break;
    case PMU_MARK_CURVE:
        put_stroke(out, style, false, at, mark->count);
        for (size_t i = 0; i < mark->count; i += mark->symbol_stride)
            put_symbol(out, style, at[i]);
        break;
    case PMU_MARK_ERROR_BAR:
        put_error_bar(out, mark, pmu_ink_of(mark), at, is_sideways);
        break;
    case PMU_MARK_RULE:
        pmu_put(out, "<path class=\"rule\" stroke=\"#555\" stroke-width=\".4\" "
                     "stroke-dasharray=\"2 2\" ");
        put_path_data(out, at, 2);
        pmu_put(out, "\"/>\n");
        break;
    case PMU_MARK_LABEL:
        put_label(out, mark, pmu_ink_of(mark), at[0]);
        break;
    }
}

static void put_legend(struct pmu_buffer *out, const struct pmu_panel *panel, double top)
{
    const struct pmu_legend *legend = &panel->legend;
    double x = 0;
    pmu_put(out, "<g class=\"legend\">\n");
    for (size_t i = 0; i < panel->plot->series.count; i++) {
        size_t column = i % legend->columns, row = i / legend->columns;
        x = column ? x + legend->column_widths[column - 1] : (PMU_FIGURE_WIDTH - legend->width) / 2;
        double y = top + PMU_LINE_HEIGHT * ((double)row + 0.5), right = x + PMU_SWATCH_WIDTH;
        struct pmu_style style = pmu_style_of(panel->plot->series.at[i].style);
        struct pmu_vertex box[] = {{x, y + 3}, {x, y - 3}, {right, y - 3}, {right, y + 3}};
        if (legend->kind == PMU_MARK_CURVE) {
            put_stroke(out, style, false, (struct pmu_vertex[]){{x, y}, {right, y}}, 2);
            put_symbol(out, style, (struct pmu_vertex){(x + right) / 2, y});
        } else {
            put_mark(out,
                     &(struct pmu_mark){legend->kind, panel->plot->series.at[i].style, .count = 4},
                     box, false);
        }
        pmu_svg_text(out, right + PMU_SWATCH_GAP, y + middle, "class=\"name\"",
                     pmu_span_of(panel->plot->series.at[i].name));
    }
    pmu_put(out, "</g>\n");
}

static void put_thin_line(struct pmu_buffer *out, const char *colour, struct pmu_vertex from,
                          struct pmu_vertex to)
{
    pmu_putf(out, "<path stroke=\"%s\" stroke-width=\".4\" ", colour);
    put_path_data(out, (struct pmu_vertex[]){from, to}, 2);
    pmu_put(out, "\"/>\n");
}

static void put_axes(struct pmu_buffer *out, const struct pmu_panel *panel)
{
    double right = panel->x.length, top = -panel->y.length;
    pmu_each (tick, &panel->x.ticks) {
        double x = pmu_axis_position(&panel->x, tick->value);
        if (panel->x.has_grid)
            put_thin_line(out, "#ddd", (struct pmu_vertex){x, 0}, (struct pmu_vertex){x, top});
        put_thin_line(out, "#000", (struct pmu_vertex){x, 0}, (struct pmu_vertex){x, tick_length});
        put_lines(out, x, PMU_LABEL_DISTANCE - 1, "class=\"x\" " CENTRED, tick->label);
    }
    pmu_each (tick, &panel->y.ticks) {
        double y = 0 - pmu_axis_position(&panel->y, tick->value);
        if (panel->y.has_grid)
            put_thin_line(out, "#ddd", (struct pmu_vertex){0, y}, (struct pmu_vertex){right, y});
        put_thin_line(out, "#000", (struct pmu_vertex){0, y}, (struct pmu_vertex){-tick_length, y});
        double last_baseline = y + middle + (pmu_text_height(tick->label) - PMU_LINE_HEIGHT) / 2;
        put_lines_upwards(out, -PMU_LABEL_DISTANCE, last_baseline,
                          "class=\"y\" text-anchor=\"end\"", tick->label);
    }
    pmu_putf(out,
             "<path fill=\"none\" stroke=\"#000\" stroke-width=\".4\" d=\"M0 %.2fV0H%.2f\"/>\n",
             top, right);
    put_lines(out, right / 2, PMU_LABEL_DISTANCE + PMU_LINE_HEIGHT, "class=\"x-title\" " CENTRED,
              panel->x.title);
    put_lines(out, -top / 2, -panel->y_title_distance - pmu_text_height(panel->y.title),
              "class=\"y-title\" transform=\"rotate(-90)\" " CENTRED, panel->y.title);
}

static void put_panel(struct pmu_buffer *out, const struct pmu_panel *panel, double top)
{
    top = put_lines(out, PMU_FIGURE_WIDTH / 2.0, top, "font-weight=\"bold\" " CENTRED,
                    panel->plot->title);
    top = put_lines(out, PMU_FIGURE_WIDTH / 2.0, top, CENTRED, panel->plot->subtitle);
    if (panel->legend.columns)
        put_legend(out, panel, top);
    pmu_putf(out, "<g class=\"panel\" transform=\"translate(%.2f %.2f)\">\n", panel->left,
             top + panel->legend.height + panel->headroom + panel->y.length);
    put_axes(out, panel);
    PMU_AUTO_FREE struct pmu_vertex *places = pmu_alloc(panel->vertices.count, sizeof(*places));
    for (size_t i = 0; i < panel->vertices.count; i++)
        places[i] = (struct pmu_vertex){pmu_axis_position(&panel->x, panel->vertices.at[i].x),
                                        0 - pmu_axis_position(&panel->y, panel->vertices.at[i].y)};
    pmu_each (mark, &panel->marks)
        put_mark(out, mark, places + mark->first, panel->is_sideways);
    pmu_put(out, "</g>\n");
}

void pmu_put_figure_as_svg(struct pmu_buffer *out, struct pmu_chart_figure *figure,
                           const struct pmu_render_options *options, const struct pmu_notes *notes)
{
    const char *caption = pmu_wrap_text(
        &figure->lettering, options->caption ? options->caption : "", PMU_FIGURE_WIDTH - 2 * edge);
    double height = ceil(figure->height + pmu_text_height(caption) + 2 * edge), top = edge;
    pmu_svg_open(out, (struct pmu_svg_page){PMU_FIGURE_WIDTH, height, "pt", css}, notes);
    pmu_put(out, hatchings);
    pmu_each (panel, &figure->panels) {
        put_panel(out, panel, top);
        top += panel->height + PMU_PANEL_GAP;
    }
    top = put_lines(out, PMU_FIGURE_WIDTH / 2.0, top - edge, CENTRED, figure->remarks);
    put_lines(out, PMU_FIGURE_WIDTH / 2.0, top + edge, "font-style=\"italic\" " CENTRED, caption);
    pmu_put(out, "</svg>\n");
}
