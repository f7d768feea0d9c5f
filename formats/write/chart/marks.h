// Turns the points of a plot into the marks of a panel.
#pragma once

#include "formats/write/chart/figure.h"

// A plot whose points are in order of series and key, and its panel.
struct pmu_drawing {
    struct pmu_plot *plot;
    struct pmu_panel *panel;
    struct pmu_lettering *lettering;
    bool is_sideways;               // the keys run down the side
    struct pmu_axis *keys, *values; // the panel's axes
};

// The share of a category's length that its bars take.
#define PMU_BAR_SHARE 0.8

// The figure that goes with a bar.
const char *pmu_bar_label(const struct pmu_drawing *drawing, const struct pmu_point *point);

// Needs the axes, and may add to the panel's headroom.
void pmu_draw_marks(const struct pmu_drawing *drawing);
