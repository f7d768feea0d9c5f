// Looks inside compressed and re-encoded input.
#pragma once

#include "libtrace/base/input.h"

// If `input` starts as zstd, gzip, UTF-16 with a byte-order mark, or text with lone CRs, sets
// `inner` to an input of the plain bytes, which reads from it; otherwise to NULL. Other well-known
// wrappings are errors that say how to take them off.
PMU_MUST_CHECK struct pmu_error *pmu_unwrap(struct pmu_input *input, struct pmu_input **inner);

// Whether these bytes start with the magic number of a wrapping, ours or not.
bool pmu_starts_wrapped(struct pmu_span head);
