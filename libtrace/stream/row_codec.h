// Arrays of structs to and from a chunk's columns, as a layout describes them.
#pragma once

#include "libtrace/stream/columns.h"
#include "libtrace/stream/layouts.h"

// Encodes as many of the rows as suit one chunk, at least one, and returns how many.
size_t pmu_encode_rows(struct pmu_column_encoder *encoder, const struct pmu_layout *layout,
                       const void *rows, size_t count);

// Appends a chunk's rows to `rows`, with their strings in `arena`. Ids are left as in the file.
PMU_MUST_CHECK struct pmu_error *pmu_decode_rows(struct pmu_column_decoder *decoder,
                                                 const struct pmu_layout *layout,
                                                 struct pmu_span payload, struct pmu_arena *arena,
                                                 struct pmu_buffer *rows);
