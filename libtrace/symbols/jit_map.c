#include "libtrace/symbols/jit_map.h"

#include "libtrace/symbols/files.h"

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
    pmu_symbol_table_seal(&map->symbols, PMU_ALIAS_LAST);
    return map;
}

void pmu_jit_map_destroy(struct pmu_jit_map *map)
{
    if (!map)
        return;
    pmu_buffer_deinit(&map->text);
    pmu_symbol_table_deinit(&map->symbols);
    free(map);
}
