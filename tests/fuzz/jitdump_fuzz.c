// A JIT's dump, in two parts, as a recorder reads it.
#include "libtrace/symbols/jitdump.h"
#include "tests/fuzz/fuzz.h"

static void look_up_each(struct pmu_jit_map *map)
{
    pmu_each (function, &map->functions) {
        uint64_t last = function->address + function->size - 1, end = 0;
        if (!pmu_jit_map_find(map, last, function->start.by).function)
            abort();
        volatile char last_byte = function->code[function->size - 1];
        (void)last_byte;
        const struct pmu_jit_line *line = pmu_jit_line_at(map, function, function->size - 1, &end);
        if (line && !pmu_strings_get(&map->names, line->file).size)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct pmu_span all = pmu_span(bytes, size);
    size_t first = pmu_jitdump_whole_size(pmu_span_head(all, size / 2));
    struct pmu_jitdump_clock clock = {size % 2};
    struct pmu_jit_map *map = PMU_NEW(struct pmu_jit_map);
    if (pmu_jit_map_add_dump(map, pmu_span_head(all, first), clock, PMU_ANY_TIME))
        pmu_jit_map_add_dump(map, pmu_span_after(all, first), clock, PMU_ANY_TIME);
    look_up_each(map);
    pmu_jit_map_destroy(map);
    return 0;
}
