// Lines up the places of a function that was compiled differently for two variants.
#pragma once

#include "libtrace/reports/branches/row_builder.h"

// Where a function's size differs between variants, its entries get their source lines as their
// place. Those with the same lines in one variant are told apart by how often they ran.
void pmu_place_moved_code(struct pmu_row_builder *builder);
