// kallsyms and JIT maps, and the symbol table that they fill.
#include "libtrace/symbols/listing.h"
#include "tests/fuzz/fuzz.h"

static void look_up_each(struct pmu_symbol_table *table)
{
    PMU_AUTO_BUFFER qualifier = {0};
    pmu_each (entry, &table->entries) {
        if (pmu_symbol_table_find(table, entry->address) != entry)
            abort();
        pmu_put_qualifier(&qualifier, table, entry);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    void (*const parsers[])(struct pmu_listing *, bool) = {pmu_parse_kallsyms, pmu_parse_jit_map};
    for (size_t i = 0; i < PMU_COUNT_OF(parsers); i++) {
        struct pmu_listing *listing = PMU_NEW(struct pmu_listing);
        pmu_put_bytes(&listing->text, bytes, size);
        parsers[i](listing, true);
        look_up_each(&listing->symbols);
        pmu_each (table, &listing->modules)
            look_up_each(table);
        pmu_listing_destroy(listing);
    }
    return 0;
}
