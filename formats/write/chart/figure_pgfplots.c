// A figure as pgfplots: a picture for each panel, as wide as the line, in the document's font.
#include <math.h>

#include "formats/write/chart/render.h"
#include "formats/write/chart/styles.h"
#include "formats/write/escape.h"
#include "formats/write/table/latex_float.h"

enum {
    VERTICES_PER_LINE = 5
};

#define FONT "\\fontsize{8}{9}\\selectfont"

static const char axis_style[] =
    "  clip=false, axis lines*=left, scaled ticks=false, xminorticks=false, yminorticks=false,\n"
    "  tick align=outside, major tick length=2pt, tick style={black}, grid style={black!13},\n"
    "  tick label style={inner sep=2pt}, y tick label style={align=right},\n"
    "  x tick label style={text height=5.5pt, text depth=1.5pt},\n"
    "  label style={align=center, inner sep=1pt},\n";

// TikZ's own patterns need a library, which only a preamble can load. These need none, and are
// declared once in a document.
static const char hatchings[] =
    "\\ifdefined\\pmuhatch\\else\n"
    "\\pgfdeclarepatternformonly{pmu1}{\\pgfqpoint{-1pt}{-1pt}}{\\pgfqpoint{4pt}{4pt}}"
    "{\\pgfqpoint{3pt}{3pt}}%\n"
    "  {\\pgfsetlinewidth{0.4pt}\\pgfpathmoveto{\\pgfqpoint{-1pt}{-1pt}}"
    "\\pgfpathlineto{\\pgfqpoint{4pt}{4pt}}\\pgfusepath{stroke}}%\n"
    "\\pgfdeclarepatternformonly{pmu2}{\\pgfpointorigin}{\\pgfqpoint{3pt}{3pt}}"
    "{\\pgfqpoint{3pt}{3pt}}%\n"
    "  {\\pgfpathcircle{\\pgfqpoint{1.5pt}{1.5pt}}{0.5pt}\\pgfusepath{fill}}%\n"
    "\\gdef\\pmuhatch#1{\\pgfsetfillpattern{pmu#1}{black}\\pgfpathrectanglecorners\n"
    "  {\\pgfpointanchor{path picture bounding box}{south west}}%\n"
    "  {\\pgfpointanchor{path picture bounding box}{north east}}\\pgfusepath{fill}}%\n"
    "\\fi\n";

static void put_text(struct pmu_buffer *out, const char *text)
{
    pmu_put_char(out, '{');
    pmu_each_part (line, pmu_span_of(text), '\n') {
        pmu_put(out, line.at == text ? "" : "\\\\");
        // In a list of labels, three dots would ask for a range.
        for (struct pmu_span before; pmu_span_contains(line, "...");) {
            pmu_span_cut_text(line, "...", &before, &line);
            pmu_put_for_latex(out, before);
            pmu_put(out, ".{}.{}.{}");
        }
        pmu_put_for_latex(out, line);
    }
    pmu_put_char(out, '}');
}

// TeX counts to 16383 with five decimals. Where the numbers of a linear axis need more, they are
// written from its start, and in a power of ten of their unit. The ticks keep their own labels.
static void put_coordinate(struct pmu_buffer *out, const struct pmu_axis *axis, double value)
{
    double half_span = fabs(axis->end / 2 - axis->start / 2);
    if (!axis->is_logarithmic && fabs(axis->start) > 100 * half_span)
        value -= axis->start;
    if (!axis->is_logarithmic && (half_span > 1000 || half_span < 0.01))
        value /= pow(10, floor(log10(half_span)));
    pmu_putf(out, "%.6g", value);
}

static void put_vertex(struct pmu_buffer *out, const struct pmu_panel *panel, size_t vertex)
{
    pmu_put_char(out, '(');
    put_coordinate(out, &panel->x, panel->vertices.at[vertex].x);
    pmu_put_char(out, ',');
    put_coordinate(out, &panel->y, panel->vertices.at[vertex].y);
    pmu_put_char(out, ')');
}

static void put_colour(struct pmu_buffer *out, const char *key, uint32_t colour)
{
    pmu_putf(out, "%s={rgb,255:red,%u;green,%u;blue,%u}", key, colour >> 16, colour >> 8 & 0xff,
             colour & 0xff);
}

// Defines "series N" for the marks of a kind.
static void put_style(struct pmu_buffer *out, enum pmu_mark_kind kind, size_t number)
{
    static const char *const symbols[] = {"*, mark size=1.7pt", "square*, mark size=1.5pt",
                                          "triangle*, mark size=2.2pt",
                                          "diamond*, mark size=2.2pt"};
    struct pmu_style style = pmu_style_of(number);
    pmu_putf(out, "  series %zu/.style={", number + 1);
    if (kind == PMU_MARK_AREA) {
        put_colour(out, "draw=black!85, line width=0.25pt, fill", style.fill);
        if (style.hatching)
            pmu_putf(out, ", path picture={\\pmuhatch%d}", style.hatching);
        pmu_put(out, "},\n");
        return;
    }
    put_colour(out, "line width=0.8pt, line join=round, draw", style.stroke);
    double scale = kind == PMU_MARK_OUTLINE ? PMU_DASH_OF_OUTLINES : 1;
    if (style.dash > 0)
        pmu_putf(out, ", dash pattern=on %gpt off %gpt", style.dash * scale, style.gap * scale);
    if (kind == PMU_MARK_OUTLINE) {
        pmu_putf(out, ", fill opacity=%g", style.tint);
        put_colour(out, ", fill", style.stroke);
    } else {
        pmu_putf(out, ",\n    mark=%s, mark options={solid, line width=0.5pt, ",
                 symbols[style.symbol]);
        put_colour(out, "fill", style.is_hollow ? 0xffffff : style.stroke);
        pmu_put_char(out, '}');
    }
    pmu_put(out, "},\n");
}

static void put_axis(struct pmu_buffer *out, char name, const struct pmu_axis *axis)
{
    pmu_putf(out, "  %cmin=", name);
    put_coordinate(out, axis, fmin(axis->start, axis->end));
    pmu_putf(out, ", %cmax=", name);
    put_coordinate(out, axis, fmax(axis->start, axis->end));
    if (axis->is_logarithmic)
        pmu_putf(out, ", %cmode=log", name);
    if (axis->start > axis->end)
        pmu_putf(out, ", %c dir=reverse", name);
    if (axis->has_grid)
        pmu_putf(out, ", %cmajorgrids", name);
    pmu_putf(out, ", %clabel=", name);
    put_text(out, axis->title);
    pmu_putf(out, ",\n  %ctick={", name);
    pmu_each (tick, &axis->ticks) {
        pmu_put(out, tick == axis->ticks.at ? "" : ",");
        put_coordinate(out, axis, tick->value);
    }
    pmu_putf(out, "},\n  %cticklabels={", name);
    pmu_each (tick, &axis->ticks) {
        put_text(out, tick->label);
        pmu_put_char(out, ',');
    }
    pmu_put(out, "},\n");
}

static void put_vertices(struct pmu_buffer *out, const struct pmu_panel *panel,
                         const struct pmu_mark *mark, const char *between)
{
    for (size_t i = 0; i < mark->count; i++) {
        pmu_put(out, !i ? "" : i % VERTICES_PER_LINE ? between : "\n  ");
        put_vertex(out, panel, mark->first + i);
    }
}

static void put_mark(struct pmu_buffer *out, const struct pmu_panel *panel,
                     const struct pmu_mark *mark)
{
    static const char *const places[] = {
        [PMU_LABEL_ABOVE] = "anchor=base, align=center, yshift=2pt",
        [PMU_LABEL_RIGHT] = "anchor=west, xshift=2pt",
        [PMU_LABEL_UPWARDS] = "rotate=90, anchor=west, xshift=2pt",
        [PMU_LABEL_INSIDE] = "anchor=center",
    };
    switch (mark->kind) {
    case PMU_MARK_BOX:
        pmu_putf(out, "\\path[series %zu] ", mark->style + 1);
        put_vertices(out, panel, mark, " rectangle ");
        break;
    case PMU_MARK_AREA:
    case PMU_MARK_OUTLINE:
    case PMU_MARK_CURVE:
        pmu_putf(out, "\\addplot[forget plot, series %zu", mark->style + 1);
        if (mark->symbol_stride > 1)
            pmu_putf(out, ", mark repeat=%zu", mark->symbol_stride);
        pmu_put(out, "] coordinates {\n  ");
        put_vertices(out, panel, mark, " ");
        pmu_put(out, mark->kind == PMU_MARK_AREA ? "} -- cycle" : "}");
        break;
    case PMU_MARK_ERROR_BAR:
        pmu_putf(out, "\\draw[%s-%s, line width=0.5pt", mark->is_open[0] ? "<" : "|",
                 mark->is_open[1] ? ">" : "|");
        if (pmu_ink_of(mark))
            put_colour(out, ", draw", pmu_ink_of(mark));
        pmu_put(out, "] ");
        put_vertices(out, panel, mark, " -- ");
        break;
    case PMU_MARK_RULE:
        pmu_put(out, "\\draw[black!65, dash pattern=on 2pt off 2pt] ");
        put_vertices(out, panel, mark, " -- ");
        break;
    case PMU_MARK_LABEL:
        pmu_putf(out, "\\node[inner sep=0pt, %s", places[mark->place]);
        if (pmu_ink_of(mark))
            put_colour(out, ", text", pmu_ink_of(mark));
        pmu_put(out, "] at ");
        put_vertex(out, panel, mark->first);
        put_text(out, mark->text);
        break;
    }
    pmu_put(out, ";\n");
}

// The title and the legend are centred on the line, and not on the axes.
static void put_heading_options(struct pmu_buffer *out, const struct pmu_panel *panel)
{
    const struct pmu_legend *legend = &panel->legend;
    double shift = (PMU_FIGURE_WIDTH - panel->x.length) / 2 - panel->left;
    if (*panel->plot->title) {
        pmu_put(out, "  title={");
        pmu_each_part (line, pmu_span_of(panel->plot->title), '\n') {
            pmu_put(out, line.at == panel->plot->title ? "\\textbf{" : "\\\\\\textbf{");
            pmu_put_for_latex(out, line);
            pmu_put_char(out, '}');
        }
        pmu_put(out, *panel->plot->subtitle ? "\\\\" : "");
        put_text(out, panel->plot->subtitle);
        pmu_putf(out,
                 "},\n  every axis title/.style={at={(0.5,1)}, anchor=south, align=center, "
                 "inner sep=1pt, shift={(%.1fpt,%.1fpt)}},\n",
                 shift, panel->headroom + legend->height);
    }
    if (!legend->columns)
        return;
    pmu_putf(out,
             "  legend columns=%zu, legend cell align=left, legend style={at={(0.5,1)}, "
             "anchor=south, shift={(%.1fpt,%.1fpt)},\n    draw=none, fill=none, inner sep=0pt, "
             "nodes={inner xsep=%dpt, inner ysep=0pt, text height=6.5pt, text depth=2.5pt},\n"
             "    /tikz/every even column/.append style={column sep=%dpt}},\n",
             legend->columns, shift, panel->headroom, PMU_SWATCH_GAP, PMU_SWATCH_GAP);
    pmu_putf(out, "  legend image code/.code={\\path[#1%s;},\n",
             legend->kind == PMU_MARK_CURVE
                 ? ", mark indices=2] plot coordinates {(0pt,0pt) (8pt,0pt) (16pt,0pt)}"
                 : "] (0pt,-2.5pt) rectangle (16pt,3pt)");
}

static void put_panel(struct pmu_buffer *out, const struct pmu_panel *panel)
{
    double margins = PMU_FIGURE_WIDTH - panel->x.length;
    pmu_put(out, "\\begin{tikzpicture}[font=" FONT ",\n");
    pmu_each (series, &panel->plot->series)
        put_style(out, panel->legend.kind, series->style);
    pmu_put(out, "]\n\\pgfplotsset{compat=1.12}\n");
    pmu_putf(out, "\\begin{axis}[scale only axis, width=\\linewidth-%.1fpt, height=%.1fpt,\n%s",
             margins, panel->y.length, axis_style);
    put_axis(out, 'x', &panel->x);
    put_axis(out, 'y', &panel->y);
    put_heading_options(out, panel);
    pmu_put(out, "]\n");
    for (size_t i = 0; panel->legend.columns && i < panel->plot->series.count; i++) {
        pmu_putf(out, "\\addlegendimage{series %zu}\\addlegendentry",
                 panel->plot->series.at[i].style + 1);
        put_text(out, panel->plot->series.at[i].name);
        pmu_put_char(out, '\n');
    }
    pmu_each (mark, &panel->marks)
        put_mark(out, panel, mark);
    // Every picture gets the width of the line, so that their axes line up.
    pmu_putf(out,
             "\\coordinate (origin) at (axis description cs:0,0);\n\\end{axis}\n"
             "\\path (origin) ++(-%.1fpt,0) -- ++(\\linewidth-1pt,0);\n\\end{tikzpicture}\\par\n",
             panel->left - 0.5);
}

static bool has_hatching(const struct pmu_chart_figure *figure)
{
    pmu_each (panel, &figure->panels)
        pmu_each (series, &panel->plot->series)
            if (panel->legend.kind == PMU_MARK_AREA && pmu_style_of(series->style).hatching)
                return true;
    return false;
}

void pmu_put_figure_as_pgfplots(struct pmu_buffer *out, const struct pmu_chart_figure *figure,
                                const struct pmu_render_options *options,
                                const struct pmu_notes *notes)
{
    bool is_float = pmu_latex_is_float(options);
    pmu_put(out, "% Needs \\usepackage{pgfplots}\n");
    pmu_put(out, is_float ? "\\begin{figure}\n\\centering\n" : "\\par{\\centering\n");
    pmu_put(out, has_hatching(figure) ? hatchings : "");
    pmu_each (panel, &figure->panels) {
        pmu_put(out, panel == figure->panels.at ? "" : "\\smallskip\n");
        put_panel(out, panel);
    }
    if (*figure->remarks) {
        pmu_put(out, "\\smallskip{" FONT " ");
        pmu_each_part (line, pmu_span_of(figure->remarks), '\n') {
            pmu_put_for_latex(out, line);
            pmu_put_char(out, '\n');
        }
        pmu_put(out, "\\par}\n");
    }
    pmu_put_latex_caption(out, options);
    pmu_put(out, is_float ? "\\end{figure}\n" : "}\n");
    pmu_put_latex_comments(out, notes, options->is_verbose, true);
}
