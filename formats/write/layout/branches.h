// Lays pmu-lbr's tables out for people. The figures stay as they are.
#pragma once

#include "libtrace/model/table.h"

// Hides the columns of fine detail, and those that have no value in any row.
void pmu_hide_detail(struct pmu_table *table);

// Makes text of the first column, where equal names then share an address.
void pmu_variants_as_text(struct pmu_table *table);

// Turns a table whose first column is the variant into one with a row for each place, and the
// compared columns once for each variant.
void pmu_set_side_by_side(struct pmu_table *table);

// Gives a histogram a bar in each row, and names each range only once.
void pmu_add_bars(struct pmu_table *table);

// Gives each line of the column "disasm" a row.
void pmu_spread_disassembly(struct pmu_table *table);
