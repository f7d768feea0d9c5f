// What render.c chooses between.
#pragma once

#include "formats/write/chart/figure.h"
#include "formats/write/table/render.h"

void pmu_put_figure_as_svg(struct pmu_buffer *out, struct pmu_chart_figure *figure,
                           const struct pmu_render_options *options, const struct pmu_notes *notes);
void pmu_put_figure_as_pgfplots(struct pmu_buffer *out, const struct pmu_chart_figure *figure,
                                const struct pmu_render_options *options,
                                const struct pmu_notes *notes);
