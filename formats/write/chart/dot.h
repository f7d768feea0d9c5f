// Control-flow graphs in Graphviz's language.
#pragma once

#include "libtrace/reports/branches/graph.h"

// `notes` go into it as a comment, and `caption` may be NULL.
void pmu_put_graph(struct pmu_buffer *out, const struct pmu_graph *graph,
                   const struct pmu_notes *notes, const char *caption);
