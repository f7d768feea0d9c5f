// The functions that a JIT lists in its map or its dump, each with the time from which it holds.
// A later one takes the place of earlier ones wherever it overlaps them.
#pragma once

#include "libtrace/base/arena.h"
#include "libtrace/base/buffer.h"
#include "libtrace/base/map.h"
#include "libtrace/base/strings.h"

// When something happened, on the samples' clock: later than `after`, and no later than `by`.
struct pmu_time_bounds {
    uint64_t after, by;
};

#define PMU_ANY_TIME ((struct pmu_time_bounds){0, UINT64_MAX})

struct pmu_jit_function {
    uint64_t address, size;
    struct pmu_time_bounds start; // when it began to hold
    uint32_t name;                // among the map's `names`
    uint32_t older;               // the one before it in its cell, plus one
    // Only a dump has these.
    const char *code;
    uint32_t first_line, line_count;
};

// It holds from this offset in its function on.
struct pmu_jit_line {
    uint32_t offset, file, line; // the file is among the map's `names`; 0 if there is no line
};

// What jitdump.c keeps.
struct pmu_jit_dump {
    bool has_header, is_swapped, is_v8, uses_cycle_counter;
    uint32_t machine;
    struct pmu_arena code;
    PMU_VEC(struct pmu_jit_line) lines;
    struct pmu_buffer next_lines;      // the record with the lines of the code that comes next
    struct pmu_map function_of_number; // plus one
};

// A zeroed map is empty.
struct pmu_jit_map {
    uint64_t file_size;          // when it was last read
    uint64_t size_taken;         // of the whole lines or records so far
    struct pmu_buffer last_text; // the end of those lines
    struct pmu_strings names;
    PMU_VEC(struct pmu_jit_function) functions; // oldest first
    // A function lies in a cell of the least size, a power of two, that is above its own.
    struct pmu_map newest_of_cell; // plus one
    uint64_t cell_sizes;           // a bit for each that is in use
    pmu_u32_vec covering;          // scratch
    struct pmu_jit_dump dump;
};

static inline bool pmu_jit_map_is_dump(const struct pmu_jit_map *map)
{
    return map->dump.has_header;
}

// Adds the lines that a perf-PID.map has gained, which have no times. A last one without its
// newline may be half written, and counts only if `is_complete`. False if the file was written
// anew.
bool pmu_jit_map_read_text(struct pmu_jit_map *map, int fd, bool is_complete);
void pmu_jit_map_destroy(struct pmu_jit_map *map);

// NULL if it has no size or no name. The pointer holds until the map grows.
struct pmu_jit_function *pmu_jit_map_add(struct pmu_jit_map *map, uint64_t address, uint64_t size,
                                         struct pmu_span name, struct pmu_time_bounds start);
// Adds lines of "ADDRESS SIZE NAME", and passes over any others.
void pmu_jit_map_add_lines(struct pmu_jit_map *map, struct pmu_span lines,
                           struct pmu_time_bounds start);

// What was at an address. The pointers hold until the map grows.
struct pmu_jit_answer {
    const struct pmu_jit_function *function; // NULL if none covers it
    const struct pmu_jit_function *rival;    // one of another name that may have held instead
    const struct pmu_jit_function *newest;   // of all that cover it
};

// Some JITs list their code only after running it, so the first name also holds for earlier times.
// A time of 0 is not known.
struct pmu_jit_answer pmu_jit_map_find(struct pmu_jit_map *map, uint64_t address, uint64_t time);

// Whether an address has had several names.
bool pmu_jit_map_is_reused(struct pmu_jit_map *map, uint64_t address);

// How many older functions cover an address of this one.
uint32_t pmu_jit_map_count_older(struct pmu_jit_map *map, const struct pmu_jit_function *function,
                                 uint64_t address);

// The line at an offset in a function, or NULL. *end gets the offset of the next.
const struct pmu_jit_line *pmu_jit_line_at(const struct pmu_jit_map *map,
                                           const struct pmu_jit_function *function, uint64_t offset,
                                           uint64_t *end);

static inline const char *pmu_jit_name(const struct pmu_jit_map *map,
                                       const struct pmu_jit_function *function)
{
    return pmu_strings_get(&map->names, function->name).at;
}
