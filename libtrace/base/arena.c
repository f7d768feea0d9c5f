#include "libtrace/base/arena.h"

enum {
    ALIGNMENT = 8,
    FIRST_BLOCK_SIZE = 1024,
    LARGEST_BLOCK_SIZE = 1024 * 1024
};

struct pmu_arena_block {
    struct pmu_arena_block *older;
    _Alignas(ALIGNMENT) char bytes[];
};

void pmu_arena_deinit(struct pmu_arena *arena)
{
    while (arena->newest) {
        struct pmu_arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
    *arena = (struct pmu_arena){0};
}

static void add_block(struct pmu_arena *arena, size_t needed)
{
    if (arena->block_size < LARGEST_BLOCK_SIZE)
        arena->block_size = arena->block_size ? arena->block_size * 2 : FIRST_BLOCK_SIZE;
    arena->free_size = PMU_MAX(needed, arena->block_size);
    struct pmu_arena_block *block = pmu_alloc(1, sizeof(*block) + arena->free_size);
    block->older = arena->newest;
    arena->newest = block;
    arena->free_at = block->bytes;
}

void *pmu_arena_alloc(struct pmu_arena *arena, size_t size)
{
    size_t aligned = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->newest || aligned > arena->free_size)
        add_block(arena, aligned);
    void *allocation = arena->free_at;
    arena->free_at += aligned;
    arena->free_size -= aligned;
    return allocation;
}

struct pmu_span pmu_arena_copy(struct pmu_arena *arena, struct pmu_span bytes)
{
    char *copy = pmu_arena_alloc(arena, bytes.size + 1);
    if (bytes.size)
        memcpy(copy, bytes.at, bytes.size);
    return pmu_span(copy, bytes.size);
}

const char *pmu_arena_format(struct pmu_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PMU_AUTO_FREE char *text = pmu_vformat(format, arguments);
    va_end(arguments);
    return pmu_arena_copy(arena, pmu_span_of(text)).at;
}
