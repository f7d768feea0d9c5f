// Lays call trees and annotated code out for reading as text. Each function fills an empty table,
// with the same notes, that is only fit to be shown.
#pragma once

#include "libtrace/model/table.h"

// The costs, then the keys, with the last key that describes code at the end and indented.
void pmu_lay_out_tree(const struct pmu_table *tree, struct pmu_table *page);

// The figures, blank where there are none, then the address and the code. Functions get headings,
// source lines stand between their instructions, and loops are bracketed.
void pmu_lay_out_listing(const struct pmu_table *listing, struct pmu_table *page);
