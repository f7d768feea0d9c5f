// An axis of a figure: where it ends, and its ticks.
#pragma once

#include "formats/write/chart/lettering.h"

struct pmu_tick {
    double value;
    const char *label;
};

struct pmu_axis {
    double start, end; // the values at the left or the bottom, and at the other end
    bool is_logarithmic, has_grid;
    double length; // in points
    const char *title;
    PMU_VEC(struct pmu_tick) ticks;
};

// How many points from the axis's start a value lies, and the reverse.
double pmu_axis_position(const struct pmu_axis *axis, double value);
double pmu_axis_value_at(const struct pmu_axis *axis, double position);

// Moves the ends outwards to round numbers.
void pmu_axis_round_ends(struct pmu_axis *axis);

// Gives it ticks at round numbers, as many as have room.
void pmu_axis_add_round_ticks(struct pmu_axis *axis, struct pmu_lettering *lettering,
                              bool is_vertical);

// Whether the labels of a horizontal axis stay clear of each other.
bool pmu_axis_labels_fit(const struct pmu_axis *axis, const struct pmu_lettering *lettering);

// Keeps every second tick, or every third and so on, as it takes to make them fit.
void pmu_axis_thin_ticks(struct pmu_axis *axis, const struct pmu_lettering *lettering);
