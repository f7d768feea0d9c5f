// Tables that say what could be measured, and what would be.
#pragma once

#include "libtrace/capture/selectors.h"
#include "libtrace/model/table.h"

// A row for each field of each attr that is not 0: event, field, value.
void pmu_tabulate_attrs(const struct pmu_selectors *selection, struct pmu_table *table);

// A row for each event whose name or kind holds `word`, which may be NULL: event, kind, type,
// config, config1. With `is_probing`, generic events that the kernel does not support are left out.
void pmu_tabulate_events(const struct pmu_machine *machine, const char *word, bool is_probing,
                         struct pmu_table *table);
