// The table of functions and lines that Go's runtime needs for its tracebacks, and that stripping
// therefore leaves in place: .gopclntab, in the layouts of Go 1.16 and later.
#pragma once

#include "libtrace/symbols/elf_file.h"
#include "libtrace/symbols/symbol_table.h"

// Its spans lie in the file. A zeroed table has no functions.
struct pmu_go_table {
    const struct pmu_elf *elf;
    unsigned version; // 16, 18 or 20: the release that brought the layout
    uint64_t count, instruction_size;
    uint64_t text; // what the addresses of functions count from
    struct pmu_span names, unit_files, files, programs, functions;
    struct pmu_span function_data; // holds the inlined calls; empty if it was not found
};

// False if the file has a table that cannot be read.
bool pmu_go_table_init(struct pmu_go_table *table, const struct pmu_elf *elf);

void pmu_add_go_functions(struct pmu_symbol_table *symbols, const struct pmu_go_table *table);

// As pmu_lines_scope(). Sets *end to the next address whose scope may be another.
pmu_id pmu_go_scope(const struct pmu_go_table *table, struct pmu_catalog *catalog, uint64_t address,
                    pmu_id function, uint64_t *end);
