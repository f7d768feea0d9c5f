// How series look. No two differ in colour alone, so they stay apart in grey.
#pragma once

#include "formats/write/chart/figure.h"

// The steps of a histogram are short, so the dashes of an outline are scaled by this.
#define PMU_DASH_OF_OUTLINES 0.5

enum pmu_hatching {
    PMU_HATCH_NONE,
    PMU_HATCH_RISING,
    PMU_HATCH_DOTS,
};

enum pmu_symbol_shape {
    PMU_CIRCLE,
    PMU_SQUARE,
    PMU_TRIANGLE,
    PMU_DIAMOND,
};

// Colours are 0xRRGGBB.
struct pmu_style {
    // Of bars and areas.
    uint32_t fill;
    enum pmu_hatching hatching;

    // Of curves and outlines.
    uint32_t stroke;
    double dash, gap; // in points; 0 for a solid line
    enum pmu_symbol_shape symbol;
    bool is_hollow;
    double tint; // the opacity of what an outline encloses
};

struct pmu_style pmu_style_of(size_t number);

// The colour of an error bar or a label.
uint32_t pmu_ink_of(const struct pmu_mark *mark);
