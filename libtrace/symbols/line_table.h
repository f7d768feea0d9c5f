// DWARF's tables of source files and lines, in versions 2 to 5. libdw reads them too, but several
// times more slowly, and it mixes the rows of discarded code in among the real ones.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "libtrace/base/buffer.h"
#include "libtrace/base/cursor.h"

#define PMU_NO_FILE UINT32_MAX

enum {
    // Linkers point what they discarded at 0, or at 1 where 0 would end a list.
    PMU_LAST_TOMBSTONE = 1
};

// The source position of the code from this address to that of the next row.
struct pmu_line_row {
    uint64_t address;
    uint32_t file; // PMU_NO_FILE where the code ends
    uint32_t line, discriminator;
    uint32_t body; // 0; left to the caller
};

typedef PMU_VEC(struct pmu_line_row) pmu_line_rows;

struct pmu_source_file {
    const char *folder, *name; // either may be NULL
};

typedef PMU_VEC(struct pmu_source_file) pmu_source_files;

// Its texts and bytes lie in the file.
struct pmu_line_table {
    const char *directory; // where the compiler ran, or NULL
    pmu_source_files files;

    // The program that makes the rows, and what its opcodes mean.
    struct pmu_cursor program;
    struct pmu_span operand_counts; // of the standard opcodes
    uint8_t instruction_size, line_range;
    int8_t line_base;
};

// Reads the list of a unit's files, which is empty if it has no table. False if that is damaged.
bool pmu_line_table_init(struct pmu_line_table *table, Dwarf_Die *unit);
void pmu_line_table_deinit(struct pmu_line_table *table);

// Fills an empty list, in order of address. False, and no rows, if the program is damaged.
bool pmu_read_line_rows(const struct pmu_line_table *table, pmu_line_rows *rows);

// Puts the whole path of a file, or nothing if the table has none of that number.
void pmu_put_file_path(struct pmu_buffer *text, const struct pmu_line_table *table,
                       uint64_t number);

// Where the compiler ran, or NULL.
static inline const char *pmu_unit_directory(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
}
