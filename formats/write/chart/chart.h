// What a chart shows, whatever it is written as: plots of named series of points.
// A zeroed chart is empty. figure.h lays one out on the page.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/strings.h"

// As many series as readers can tell apart in grey.
enum {
    PMU_MOST_FILLS = 12,
    PMU_MOST_LINES = 16,
    PMU_STYLE_OF_REST = 10, // the plainest fill
};

enum pmu_plot_kind {
    PMU_PLOT_BARS,         // for each category, a bar of each series
    PMU_PLOT_STACKED_BARS, // the same, end to end
    PMU_PLOT_LINES,
    PMU_PLOT_HISTOGRAM, // the keys are whole numbers above 0
    PMU_PLOT_TIMELINE,  // stacked; each series has a point for every stretch of time
};

struct pmu_point {
    size_t series;
    double key;     // for bars, the number of the category
    double key_end; // in a timeline
    double value;   // NaN if it is missing
    double lo, hi;  // NaN without an interval, and infinite for an unbounded one
    // On a line, the key as the user wrote it; in a histogram, the label of a peak; or NULL.
    const char *text;
};

struct pmu_plot_series {
    const char *name; // a plot whose only series has "" gets no legend
    size_t style;
};

// What an axis measures.
struct pmu_quantity {
    const char *name;
    const char *unit; // or NULL
};

struct pmu_plot {
    enum pmu_plot_kind kind;
    const char *title, *subtitle; // or NULL
    struct pmu_quantity key, value;
    bool is_relative; // 1 means no change
    int decimals;     // of the figures on bars; negative to choose
    PMU_VEC(const char *) categories;
    size_t summaries; // how many of the last categories sum up the others
    PMU_VEC(struct pmu_plot_series) series;
    PMU_VEC(struct pmu_point) points; // in any order
};

struct pmu_chart {
    PMU_VEC(struct pmu_plot) plots;
    struct pmu_buffer remarks; // sentences that a reader needs, each with a blank after it
    struct pmu_strings texts;
};

#define PMU_AUTO_CHART PMU_AUTO(pmu_chart_deinit) struct pmu_chart

void pmu_chart_deinit(struct pmu_chart *chart);

// The pointer holds until the next plot is added.
struct pmu_plot *pmu_chart_add_plot(struct pmu_chart *chart, enum pmu_plot_kind kind);

// Empties `text`, and returns a copy that lasts as long as the chart.
const char *pmu_chart_take_text(struct pmu_chart *chart, struct pmu_buffer *text);

// The number of the series of this name, which is added in a style of its own if it is new.
size_t pmu_plot_find_series(struct pmu_plot *plot, const char *name);
