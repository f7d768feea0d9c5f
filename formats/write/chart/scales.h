// Chooses the ends, the unit and the ticks of a plot's axes.
#pragma once

#include "formats/write/chart/figure.h"

// These two bring the points into the unit that they choose, and set the ends and the title, which
// is still one line.
void pmu_scale_keys(struct pmu_panel *panel);
void pmu_scale_values(struct pmu_panel *panel);

// Needs the length of the axis. For bars, the labels are still whole.
void pmu_add_key_ticks(struct pmu_panel *panel);
