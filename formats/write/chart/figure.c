#include "formats/write/chart/figure.h"

#include <math.h>

#include "formats/write/chart/marks.h"
#include "formats/write/chart/scales.h"

enum {
    MOST_THICK_BARS = 40, // on their side; more are thin, and have no figures
    MOST_TWO_LINE_NAMES = 25,
    // Points.
    EDGE = 2,
    TEXT_WIDTH = PMU_FIGURE_WIDTH - 2 * EDGE,
    TITLE_WIDTH = TEXT_WIDTH * 5 / 6, // as it is bold
    USUAL_HEIGHT = 105,
    HISTOGRAM_HEIGHT = 75,
    WIDEST_CATEGORY = 105,
    UPRIGHT_LENGTH = 195, // about what upright bars have to share
    THICK_BAR = 8,
    THIN_BAR = 4,
    STACKED_BAR = 11,
    TITLE_GAP = 2,
};

void pmu_figure_deinit(struct pmu_chart_figure *figure)
{
    pmu_each (panel, &figure->panels) {
        pmu_vec_deinit(&panel->x.ticks);
        pmu_vec_deinit(&panel->y.ticks);
        pmu_vec_deinit(&panel->vertices);
        pmu_vec_deinit(&panel->marks);
    }
    pmu_vec_deinit(&figure->panels);
    pmu_arena_deinit(&figure->lettering.arena);
}

// ---- The legend ----

// Many long names are cut to share two columns.
static void fit_series(struct pmu_plot *plot, struct pmu_lettering *lettering)
{
    const char *names[PMU_MOST_LINES];
    size_t count = plot->series.count;
    for (size_t i = 0; i < count; i++)
        names[i] = plot->series.at[i].name;
    pmu_fit_names(lettering, names, count,
                  TEXT_WIDTH / (count > 4 ? 2.0 : 1.0) - PMU_SWATCH_WIDTH - 3 * PMU_SWATCH_GAP);
    for (size_t i = 0; i < count; i++)
        plot->series.at[i].name = names[i];
}

// It has as few rows as hold its entries.
static void lay_out_legend(struct pmu_panel *panel)
{
    struct pmu_legend *legend = &panel->legend;
    size_t count = panel->plot->series.count, rows = 0;
    do {
        rows++;
        *legend = (struct pmu_legend){legend->kind, (count + rows - 1) / rows,
                                      .height = (double)rows * PMU_LINE_HEIGHT};
        for (size_t column = 0; column < legend->columns; column++) {
            double widest = 0;
            for (size_t i = column; i < count; i += legend->columns)
                widest =
                    fmax(widest, pmu_text_width(panel->lettering, panel->plot->series.at[i].name));
            legend->column_widths[column] = PMU_SWATCH_WIDTH + widest + 3 * PMU_SWATCH_GAP;
            legend->width += legend->column_widths[column];
        }
    } while (legend->width > TEXT_WIDTH && legend->columns > 1);
}

// A plot shares the legend of the one above if it has the same series.
static bool needs_legend(const struct pmu_plot *plot, const struct pmu_plot *above)
{
    if (!plot->series.count || (plot->series.count == 1 && !*plot->series.at[0].name))
        return false;
    if (!above || above->kind != plot->kind || above->series.count != plot->series.count)
        return true;
    for (size_t i = 0; i < plot->series.count; i++)
        if (strcmp(above->series.at[i].name, plot->series.at[i].name) != 0)
            return true;
    return false;
}

static enum pmu_mark_kind kind_of_swatch(const struct pmu_plot *plot)
{
    if (plot->kind == PMU_PLOT_HISTOGRAM && *plot->series.at[0].name)
        return PMU_MARK_OUTLINE;
    return plot->kind == PMU_PLOT_LINES ? PMU_MARK_CURVE : PMU_MARK_AREA;
}

// ---- The axes ----

// A few names get two lines each, if they need them, with room to break between words.
static void fit_categories(struct pmu_plot *plot, struct pmu_lettering *lettering)
{
    double lines = plot->categories.count <= MOST_TWO_LINE_NAMES ? 1.7 : 1;
    pmu_fit_names(lettering, plot->categories.at, plot->categories.count, lines * WIDEST_CATEGORY);
    pmu_each (name, &plot->categories)
        *name = pmu_break_name(lettering, *name, WIDEST_CATEGORY);
}

// Bars stand upright if their names fit under them, and each has room for its figure.
static bool is_sideways(const struct pmu_plot *plot, const struct pmu_lettering *lettering)
{
    if (plot->kind != PMU_PLOT_BARS)
        return plot->kind == PMU_PLOT_STACKED_BARS;
    // A name may reach under a neighbour that has a short one, and the last one past the axis.
    double count = (double)plot->categories.count, previous = 0;
    double last = pmu_text_width(lettering, plot->categories.at[plot->categories.count - 1]);
    double room = fmin(UPRIGHT_LENGTH / count, (UPRIGHT_LENGTH - last / 2) / (count - 0.5));
    pmu_each (name, &plot->categories) {
        double width = pmu_text_width(lettering, *name) + TITLE_GAP;
        if (strchr(*name, '\n') || width + fmax(previous, room / 2) > 2 * room)
            return true;
        previous = width;
    }
    return plot->points.count < 2 || room * PMU_BAR_SHARE / (double)plot->series.count < THICK_BAR;
}

static double height_of_axes(struct pmu_panel *panel)
{
    const struct pmu_plot *plot = panel->plot;
    if (!panel->is_sideways)
        return plot->kind == PMU_PLOT_HISTOGRAM ? HISTOGRAM_HEIGHT : USUAL_HEIGHT;
    double bars = plot->kind == PMU_PLOT_STACKED_BARS
                      ? STACKED_BAR
                      : (double)plot->series.count *
                            (plot->points.count > MOST_THICK_BARS ? THIN_BAR : THICK_BAR);
    double category = bars / PMU_BAR_SHARE;
    pmu_each (name, &plot->categories)
        category = fmax(category, pmu_text_height(*name) + TITLE_GAP);
    double title = fmin(pmu_text_width(panel->lettering, plot->key.name), HISTOGRAM_HEIGHT);
    return fmax(category * (double)plot->categories.count, title);
}

// For the labels that stand out to the right of the axes.
static double right_margin(struct pmu_panel *panel)
{
    const struct pmu_axis *x = &panel->x;
    double margin = 0;
    pmu_each (tick, &x->ticks)
        margin = fmax(margin, pmu_axis_position(x, tick->value) - x->length +
                                  pmu_text_width(panel->lettering, tick->label) / 2);
    pmu_each (point, &panel->plot->points) {
        bool is_stacked = panel->plot->kind == PMU_PLOT_STACKED_BARS;
        if (!panel->is_sideways || (is_stacked && !isnan(point->value)))
            continue;
        double end = is_stacked ? x->end : fmin(fmax(fmax(point->value, point->hi), 0), x->end);
        margin = fmax(margin, pmu_axis_position(x, end) - x->length + PMU_LABEL_DISTANCE +
                                  pmu_text_width(panel->lettering, pmu_bar_label(panel, point)));
    }
    return margin;
}

static void lay_out_y_axis(struct pmu_panel *panel)
{
    panel->y.length = height_of_axes(panel);
    if (panel->is_sideways)
        pmu_add_key_ticks(panel);
    else
        pmu_axis_add_round_ticks(&panel->y, panel->lettering, true);
    panel->y.title = pmu_wrap_text(panel->lettering, panel->y.title, panel->y.length);
    double widest = 0;
    pmu_each (tick, &panel->y.ticks)
        widest = fmax(widest, pmu_text_width(panel->lettering, tick->label));
    panel->y_title_distance = PMU_LABEL_DISTANCE + widest + TITLE_GAP;
    panel->left = EDGE + pmu_text_height(panel->y.title) + panel->y_title_distance;
}

// The ticks depend on the axis's length, and that on what stands out. So it shrinks until all fits.
static void lay_out_x_axis(struct pmu_panel *panel)
{
    double room = PMU_FIGURE_WIDTH - EDGE - panel->left, excess = 0;
    panel->x.length = room;
    do {
        panel->x.length -= ceil(excess);
        if (panel->is_sideways)
            pmu_axis_add_round_ticks(&panel->x, panel->lettering, false);
        else
            pmu_add_key_ticks(panel);
        excess = panel->x.length + right_margin(panel) - room;
    } while (excess > 0);
    // The title is centred under the axis.
    panel->x.title = pmu_wrap_text(panel->lettering, panel->x.title, 2 * room - panel->x.length);
}

// ---- The whole ----

static int compare_points(const void *left, const void *right)
{
    const struct pmu_point *a = left, *b = right;
    return a->series != b->series ? PMU_COMPARE(a->series, b->series) : PMU_COMPARE(a->key, b->key);
}

// Up to the x axis, which may be left to do.
static void begin_panel(struct pmu_panel *panel, struct pmu_plot *plot,
                        struct pmu_lettering *lettering)
{
    pmu_vec_sort(&plot->points, compare_points);
    fit_series(plot, lettering);
    fit_categories(plot, lettering);
    plot->title = pmu_fit_line(lettering, plot->title ?: "", 2 * TITLE_WIDTH);
    plot->title = pmu_break_name(lettering, plot->title, TITLE_WIDTH);
    plot->subtitle = pmu_fit_line(lettering, plot->subtitle ?: "", TEXT_WIDTH);
    *panel = (struct pmu_panel){plot,
                                lettering,
                                {kind_of_swatch(plot)},
                                PMU_LINE_HEIGHT / 2.0,
                                .is_sideways = is_sideways(plot, lettering)};
    panel->keys = panel->is_sideways ? &panel->y : &panel->x;
    panel->values = panel->is_sideways ? &panel->x : &panel->y;
    pmu_scale_keys(panel);
    pmu_scale_values(panel);
    lay_out_y_axis(panel);
}

static double height_of_panel(const struct pmu_panel *panel)
{
    return pmu_text_height(panel->plot->title) + pmu_text_height(panel->plot->subtitle) +
           panel->legend.height + panel->headroom + panel->y.length + PMU_LABEL_DISTANCE +
           PMU_LINE_HEIGHT + pmu_text_height(panel->x.title);
}

void pmu_figure_lay_out(struct pmu_chart_figure *figure, struct pmu_chart *chart)
{
    double upright_left = 0;
    pmu_vec_extend_to(&figure->panels, chart->plots.count);
    for (size_t i = 0; i < chart->plots.count; i++) {
        begin_panel(&figure->panels.at[i], &chart->plots.at[i], &figure->lettering);
        if (!figure->panels.at[i].is_sideways)
            upright_left = fmax(upright_left, figure->panels.at[i].left);
    }
    bool has_open_interval = false;
    pmu_each (panel, &figure->panels) {
        // Their axes line up, so that a reader can compare them.
        if (!panel->is_sideways)
            panel->left = upright_left;
        lay_out_x_axis(panel);
        if (needs_legend(panel->plot, panel > figure->panels.at ? panel[-1].plot : NULL))
            lay_out_legend(panel);
        pmu_draw_marks(panel);
        panel->height = height_of_panel(panel);
        figure->height += panel->height + PMU_PANEL_GAP;
        pmu_each (mark, &panel->marks)
            has_open_interval |= mark->is_open[0] || mark->is_open[1];
    }
    if (has_open_interval)
        pmu_put(&chart->remarks, "An arrow marks one that goes on beyond the axis.");
    figure->remarks =
        pmu_wrap_text(&figure->lettering, pmu_buffer_text(&chart->remarks), TEXT_WIDTH);
    figure->height += pmu_text_height(figure->remarks);
}
