// Makes long names fit on a terminal.
#pragma once

#include "libtrace/base/buffer.h"

// Puts a name that pmu_put_for_terminal() wrote in at most `width` columns, and returns how many
// it took. Template arguments go first, from the innermost, then parameters, then the middle.
size_t pmu_put_shortened(struct pmu_buffer *out, struct pmu_span name, size_t width);
