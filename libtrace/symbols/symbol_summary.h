// Says what a run holds for each of its modules.
#pragma once

#include "libtrace/symbols/symbolizer.h"

void pmu_summarize_symbols(struct pmu_symbol_summary *summary, const struct pmu_run *run);
