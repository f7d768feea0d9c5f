// What a recording says about itself: its tags, facts, events, modules, losses and history.
#pragma once

#include "libtrace/model/sink.h"

// A last sink that adds a row to `table` for each, with the columns run, section, key and value,
// and notes the totals "samples", "period", "branches" and "lost".
struct pmu_sink *pmu_info_create(struct pmu_table *table);
