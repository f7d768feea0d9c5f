// Compressed files and sections, whole and in memory.
#pragma once

#include "libtrace/base/buffer.h"

// Whether the bytes start as xz, gzip or zstd data does.
bool pmu_is_compressed(struct pmu_span bytes);

// Fills an empty buffer. False if the data is damaged, cut short, or holds more than `limit` bytes.
bool pmu_decompress(struct pmu_span packed, size_t limit, struct pmu_buffer *bytes);
