// The script of a flame graph: zoom and search. Where scripts do not run, the picture is still
// whole.
#pragma once

// It needs the constants `margin`, `width`, `inset` and `letter`, in pixels.
extern const char pmu_flame_script[];
