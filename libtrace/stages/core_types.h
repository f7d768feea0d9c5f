// Makes one profile of a hybrid CPU's samples. Reports take events of one name for one event, and
// read the names when a run ends, so this stage then renames cpu_core/cycles/ and cpu_atom/cycles/
// to cycles. It does the same in partial results and profile tables, and notes each type's share.
#pragma once

#include "libtrace/model/notes.h"
#include "libtrace/model/sink.h"

// Whether formulas may read this event as the sum over the core types.
typedef bool pmu_event_test(const char *name);

// `suits_formulas` is NULL unless `next` computes metrics. A formula must not mix core types, so
// an input is then joined only if each of its events passes, and was sampled on all of its types.
struct pmu_sink *pmu_core_type_joiner_create(pmu_event_test *suits_formulas,
                                             struct pmu_notes *notes, struct pmu_sink *next);
