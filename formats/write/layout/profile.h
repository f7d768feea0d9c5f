// Rearranges call trees and annotated code for people. Each function fills an empty table, with the
// same notes, that is only fit to be shown. `width` is pmu_letters_in_line().
#pragma once

#include "libtrace/model/table.h"

// The costs, then the keys, with the last key that describes code at the end and indented.
void pmu_lay_out_tree(const struct pmu_table *tree, size_t width, struct pmu_table *page);

// The figures, blank where there are none, then the address and the code. Functions get headings,
// source lines stand between their instructions, and loops are bracketed.
void pmu_lay_out_listing(const struct pmu_table *listing, size_t width, struct pmu_table *page);
