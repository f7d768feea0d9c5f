// Writes a chart as svg or pgfplots.
#pragma once

#include "formats/write/chart/figure.h"
#include "formats/write/table/render.h"

bool pmu_is_chart_format(const char *format);

// The chart is used up. `notes` go into the file, but not into the picture.
PMU_MUST_CHECK struct pmu_error *pmu_render_chart(struct pmu_buffer *out, const char *format,
                                                  struct pmu_chart *chart,
                                                  const struct pmu_render_options *options,
                                                  const struct pmu_notes *notes);

// The two that it chooses between.
void pmu_put_figure_as_svg(struct pmu_buffer *out, struct pmu_chart_figure *figure,
                           const struct pmu_render_options *options, const struct pmu_notes *notes);
void pmu_put_figure_as_pgfplots(struct pmu_buffer *out, const struct pmu_chart_figure *figure,
                                const struct pmu_render_options *options,
                                const struct pmu_notes *notes);
