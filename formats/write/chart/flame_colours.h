// The colours of a flame graph, as 0xRRGGBB. All are light enough for dark text.
#pragma once

#include "libtrace/reports/profile/call_stacks.h"

// "user", "kernel" and so on; NULL for a context.
const char *pmu_frame_kind_name(enum pmu_frame_kind kind);

// The kind gives the hue, which is grey for a context. The name varies the shade, in the same way
// in every graph.
uint32_t pmu_colour_of_kind(enum pmu_frame_kind kind, const char *name);

// Red for more and blue for less, and deeper up to a factor of 2.
uint32_t pmu_colour_of_change(double change);
