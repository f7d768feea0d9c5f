#include "libtrace/symbols/jit_map.h"

#include "libtrace/symbols/files.h"

static uint64_t end_of(const struct pmu_table_entry *line)
{
    return line ? line->address + PMU_MIN(line->size, UINT64_MAX - line->address) : 0;
}

// Goes through the lines by address. Of those passed, only two matter: the one that reaches
// farthest, and the one that does so among those with another name.
static void find_rivals(struct pmu_jit_map *map)
{
    pmu_symbol_table_sort(&map->symbols);
    const struct pmu_table_entry *farthest = NULL, *runner_up = NULL;
    pmu_each (line, &map->symbols.entries) {
        bool is_same = farthest && strcmp(farthest->name, line->name) == 0;
        const struct pmu_table_entry *rival = is_same ? runner_up : farthest;
        uint64_t end = PMU_MIN(end_of(rival), end_of(line));
        if (rival && end > line->address) {
            pmu_vec_push(&map->rivals, (struct pmu_jit_rivals){rival->name, line->name});
            pmu_ranges_add(&map->rivals_of_range, 0, line->address, end - line->address,
                           (uint32_t)map->rivals.count);
        }
        if (end_of(line) > end_of(farthest)) {
            runner_up = rival;
            farthest = line;
        } else if (!is_same && end_of(line) > end_of(runner_up)) {
            runner_up = line;
        }
    }
}

struct pmu_jit_map *pmu_jit_map_create(struct pmu_buffer text, bool is_complete)
{
    struct pmu_jit_map *map = PMU_NEW(struct pmu_jit_map);
    map->text = text;
    for (struct pmu_span rest = pmu_plain_lines(&map->text), line; rest.size;) {
        struct pmu_table_entry entry = {.is_sized = true};
        if ((!pmu_span_cut(rest, '\n', &line, &rest) && !is_complete) ||
            !pmu_parse_hex(pmu_span_take_word(&line), &entry.address) ||
            !pmu_parse_hex(pmu_span_take_word(&line), &entry.size) || !pmu_span_trim(line).size)
            continue;
        entry.name = pmu_end_in_place(&map->text, pmu_span_trim(line));
        pmu_vec_push(&map->symbols.entries, entry);
    }
    map->symbols.keep_mangled = true;
    find_rivals(map);
    pmu_symbol_table_seal(&map->symbols, PMU_ALIAS_LAST);
    return map;
}

void pmu_jit_map_destroy(struct pmu_jit_map *map)
{
    if (!map)
        return;
    pmu_buffer_deinit(&map->text);
    pmu_symbol_table_deinit(&map->symbols);
    pmu_vec_deinit(&map->rivals);
    pmu_ranges_deinit(&map->rivals_of_range);
    free(map);
}

const struct pmu_jit_rivals *pmu_jit_map_rivals(struct pmu_jit_map *map, uint64_t address)
{
    uint32_t rank = pmu_ranges_find(&map->rivals_of_range, 0, address);
    return rank ? &map->rivals.at[rank - 1] : NULL;
}
