// A chart laid out for one column of a paper. All is decided here, so that SVG and pgfplots show
// the same picture. Lengths are in points, and texts are as lettering.h makes them.
#pragma once

#include "formats/write/chart/axis.h"
#include "formats/write/chart/chart.h"

enum {
    PMU_FIGURE_WIDTH = 240,
    PMU_LABEL_DISTANCE = 4, // from an axis to the labels of its ticks
    PMU_SWATCH_WIDTH = 16,
    PMU_SWATCH_GAP = 3, // before a legend's name, and twice after it
    PMU_PANEL_GAP = 6,
};

enum pmu_mark_kind {
    PMU_MARK_BOX,       // between two corners
    PMU_MARK_AREA,      // a polygon
    PMU_MARK_OUTLINE,   // of an area that lets others show through
    PMU_MARK_CURVE,     // with symbols
    PMU_MARK_ERROR_BAR, // from the low end to the high one
    PMU_MARK_RULE,      // a dashed line
    PMU_MARK_LABEL,
};

// Where a label is, seen from its vertex.
enum pmu_label_place {
    PMU_LABEL_ABOVE,
    PMU_LABEL_RIGHT,
    PMU_LABEL_UPWARDS, // above, and turned to read upwards
    PMU_LABEL_INSIDE,
};

// In the units of the axes.
struct pmu_vertex {
    double x, y;
};

#define PMU_NO_STYLE SIZE_MAX

struct pmu_mark {
    enum pmu_mark_kind kind;
    size_t style;         // of its series; an error bar or a label with PMU_NO_STYLE is black
    size_t first, count;  // its vertices
    size_t symbol_stride; // a curve has a symbol on every vertex of so many
    bool is_open[2];      // an error bar goes on beyond the axis at that end
    const char *text;
    enum pmu_label_place place;
};

// It has the plot's series, row by row.
struct pmu_legend {
    enum pmu_mark_kind kind;
    size_t columns; // 0 if the panel has no legend
    double column_widths[PMU_MOST_LINES], width, height;
};

// From the top, it has the title, the subtitle, the legend, the headroom and the axes.
struct pmu_panel {
    struct pmu_plot
        *plot; // whose points are in order of series and key, and whose texts are fitted
    struct pmu_lettering *lettering;
    struct pmu_legend legend;
    double headroom; // for labels that stand out
    double left;     // of the axes
    double y_title_distance;
    double height;
    struct pmu_axis x, y;
    bool is_sideways;               // the keys run down the side
    struct pmu_axis *keys, *values; // those two
    PMU_VEC(struct pmu_vertex) vertices;
    PMU_VEC(struct pmu_mark) marks; // from the back to the front
};

struct pmu_chart_figure {
    PMU_VEC(struct pmu_panel) panels;
    const char *remarks;
    double height;
    struct pmu_lettering lettering;
};

#define PMU_AUTO_FIGURE PMU_AUTO(pmu_figure_deinit) struct pmu_chart_figure

// Fills a figure that is zeroed but for `lettering.is_latex`. It changes the chart, which must
// outlive it.
void pmu_figure_lay_out(struct pmu_chart_figure *figure, struct pmu_chart *chart);
void pmu_figure_deinit(struct pmu_chart_figure *figure);
