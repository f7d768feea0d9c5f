// Flame graphs, in one SVG file that needs no other.
#pragma once

#include "libtrace/base/output.h"
#include "libtrace/reports/profile/call_stacks.h"

struct pmu_flame_options {
    const char *title; // or NULL
    bool hangs_down;   // the root is at the top, as suits a tree of callers
};

// Draws a graph for each of the stacks, one below another, and then the footer of `notes`, to which
// it adds what it cuts off.
PMU_MUST_CHECK struct pmu_error *pmu_write_flame_graph(const struct pmu_stack_sets *sets,
                                                       struct pmu_notes *notes,
                                                       const struct pmu_flame_options *options,
                                                       struct pmu_output *output);

// flame_script.c: zoom and search. Where scripts do not run, the picture is still whole. It needs
// the constants `margin`, `width`, `inset` and `letter`, in pixels.
extern const char pmu_flame_script[];
