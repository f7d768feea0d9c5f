// Many small allocations that never move and are freed together. A zeroed arena is empty.
#pragma once

#include "libtrace/base/memory.h"
#include "libtrace/base/span.h"

struct pmu_arena {
    struct pmu_arena_block *newest;
    char *free_at;
    size_t free_size, block_size;
};

void pmu_arena_deinit(struct pmu_arena *arena);

// Zeroed, and aligned to 8 bytes.
PMU_ALLOCATES void *pmu_arena_alloc(struct pmu_arena *arena, size_t size);

// A copy with a NUL after it.
struct pmu_span pmu_arena_copy(struct pmu_arena *arena, struct pmu_span bytes);
PMU_PRINTF(2, 3) const char *pmu_arena_format(struct pmu_arena *arena, const char *format, ...);
