// kallsyms and JIT maps, and the symbol table that they fill.
#include <sys/mman.h>

#include "libtrace/base/output.h"
#include "libtrace/symbols/files.h"
#include "libtrace/symbols/jit_map.h"
#include "libtrace/symbols/kallsyms.h"
#include "libtrace/symbols/qualifier.h"
#include "tests/fuzz/fuzz.h"

static void look_up_each(struct pmu_symbol_table *table)
{
    PMU_AUTO_BUFFER qualifier = {0};
    pmu_each (entry, &table->entries) {
        if (pmu_symbol_table_find(table, entry->address) != entry)
            abort();
        pmu_put_qualifier(&qualifier, &(struct pmu_symbol_ref){table, entry, NULL, ""});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    PMU_AUTO(pmu_input_destroy_at)
    struct pmu_input *input = pmu_input_from_memory(pmu_span(bytes, size));
    struct pmu_kallsyms *kallsyms = NULL;
    if (pmu_kallsyms_read(input, true, &kallsyms))
        abort();
    look_up_each(&kallsyms->symbols);
    pmu_each (table, &kallsyms->modules)
        look_up_each(table);
    pmu_kallsyms_destroy(kallsyms);

    struct pmu_jit_map *map = PMU_NEW(struct pmu_jit_map);
    PMU_AUTO_CLOSE int fd = memfd_create("map", 0); // it grows between two readings
    pmu_write_fully(fd, pmu_span(bytes, size / 2));
    pmu_jit_map_read_text(map, fd, false);
    pmu_write_fully(fd, pmu_span_after(pmu_span(bytes, size), size / 2));
    if (!pmu_jit_map_read_text(map, fd, true))
        abort();
    pmu_each (function, &map->functions) {
        uint64_t last = function->address + function->size - 1;
        struct pmu_jit_answer answer = pmu_jit_map_find(map, last, 0);
        if (!answer.function || (answer.rival != NULL) != pmu_jit_map_is_reused(map, last))
            abort();
    }
    pmu_jit_map_destroy(map);
    return 0;
}
