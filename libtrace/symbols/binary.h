// A program or library together with its separate debug file: functions, lines and unwinding
// rules by ELF address. Each part is read when it is first asked for.
#pragma once

#include "libtrace/symbols/elf_symbols.h"
#include "libtrace/symbols/frame_bounds.h"
#include "libtrace/symbols/lines.h"

struct pmu_binary {
    struct pmu_elf *file;
    struct pmu_binary *debug;  // its separate debug file, or NULL
    struct pmu_binary *shared; // the file into which dwz moved part of its DWARF, or NULL
    const char *program;       // the path of the binary whose DWARF it holds, once that is known
    bool lacks_shared;
    bool keep_mangled;
    bool has_looked_for_debug;

    bool has_symbols_read, has_rules_read;
    bool is_stripped; // it has only the symbols that it exports
    struct pmu_symbol_table symbols;
    struct pmu_frame_bounds bounds;
    struct pmu_elf *debug_data; // the file in its .gnu_debugdata, or NULL
    const char *trouble;        // with its symbols
    pmu_code_marks marks;
    struct pmu_lines *lines;
    Dwarf_CFI *rules;
};

// Takes over the file.
struct pmu_binary *pmu_binary_create(struct pmu_elf *file, bool keep_mangled);
void pmu_binary_destroy(struct pmu_binary *binary);

// A function or variable.
struct pmu_extent {
    uint64_t address, size;         // the size is 0 if nothing was found
    struct pmu_symbol_table *table; // that holds the entry
    struct pmu_table_entry *entry;  // NULL if only the bounds are known
    bool is_undivided;              // every address in it has this extent
};

struct pmu_extent pmu_table_extent(struct pmu_symbol_table *table, uint64_t address);
struct pmu_extent pmu_binary_extent(struct pmu_binary *binary, uint64_t address);

// The file that has its DWARF, or NULL.
struct pmu_binary *pmu_binary_with_dwarf(struct pmu_binary *binary);
// NULL for a kernel module.
struct pmu_lines *pmu_binary_lines(struct pmu_binary *binary);

// What has been needed of its debug information and could not be read, in words; or NULL.
const char *pmu_binary_trouble(struct pmu_binary *binary);

// The kind of the code at an address, and in *end where the next kind starts.
enum pmu_code_kind pmu_binary_code_kind(struct pmu_binary *binary, uint64_t address, uint64_t *end);

// How to unwind from an address, from .eh_frame or .debug_frame; or NULL. To be freed.
Dwarf_Frame *pmu_binary_frame(struct pmu_binary *binary, uint64_t address);
