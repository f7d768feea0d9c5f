#include "formats/write/chart/render.h"

enum {
    MOST_BARS = 400,   // in a plot
    PAGE_HEIGHT = 640, // points of text on a usual page
};

bool pmu_is_chart_format(const char *format)
{
    return pmu_span_is_one_of(pmu_span_of(format), "svg pgfplots");
}

struct pmu_error *pmu_render_chart(struct pmu_buffer *out, const char *format,
                                   struct pmu_chart *chart,
                                   const struct pmu_render_options *options,
                                   const struct pmu_notes *notes)
{
    if (!chart->plots.count)
        return pmu_fail("there is nothing to plot");
    pmu_each (plot, &chart->plots) {
        if (!plot->points.count)
            return pmu_fail("there is nothing to plot for %s", plot->value.name);
        size_t bars = plot->kind == PMU_PLOT_BARS ? plot->points.count : plot->categories.count;
        if (bars > MOST_BARS)
            return pmu_misuse("a chart of %zu bars would be unreadable; keep at most %d with --top",
                              bars, MOST_BARS);
    }
    PMU_AUTO_FIGURE figure = {.lettering.is_latex = strcmp(format, "svg") != 0};
    pmu_figure_lay_out(&figure, chart);
    if (!figure.lettering.is_latex) {
        pmu_put_figure_as_svg(out, &figure, options, notes);
        return NULL;
    }
    if (figure.height > PAGE_HEIGHT)
        return pmu_misuse("the figure would be %.0f pt high, and a page holds %d; pick fewer "
                          "metrics, events or rows, as with -M, -e or --top",
                          figure.height, PAGE_HEIGHT);
    pmu_put_figure_as_pgfplots(out, &figure, options, notes);
    return NULL;
}
