// Turns the points of a plot into the marks of a panel.
#pragma once

#include "formats/write/chart/figure.h"

// The share of a category's length that its bars take.
#define PMU_BAR_SHARE 0.8

// The figure that goes with a bar.
const char *pmu_bar_label(struct pmu_panel *panel, const struct pmu_point *point);

// Needs the axes, and may add to the panel's headroom.
void pmu_draw_marks(struct pmu_panel *panel);
