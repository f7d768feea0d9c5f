// Gives a table the design of its kind, for the formats for people.
#pragma once

#include "libtrace/model/table.h"

struct pmu_page_options {
    bool has_fields; // the user picked the columns, which then only get their looks
    bool is_piece;   // further rows may follow, so no column is judged by its values
};

// Picks, orders and labels the columns, scales their units, and writes the title. A key with one
// value moves there. Afterwards the table is only fit to be shown.
void pmu_lay_out_page(struct pmu_table *table, struct pmu_page_options options);
