// Pictures of branch profiles. `notes` go into them as a comment.
#pragma once

#include "libtrace/reports/branches/graph.h"

// An SVG plot of a table of --hist, in its own order: a panel for each range, and in it a series
// for each variant. `caption` may be NULL.
void pmu_put_latency_plot(struct pmu_buffer *out, const struct pmu_table *histograms,
                          const struct pmu_notes *notes, const char *caption);

// Control-flow graphs in Graphviz's language.
void pmu_put_graph(struct pmu_buffer *out, const struct pmu_graph *graph,
                   const struct pmu_notes *notes, const char *caption);
