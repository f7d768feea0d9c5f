// Counts the samples without a name in the note "unsymbolized", and warns of each module that is
// missing, refused, unchecked or both hot and stripped, with its build id and its share. It goes
// after the filters.
#pragma once

#include "libtrace/model/module_choice.h"
#include "libtrace/model/notes.h"
#include "libtrace/model/sink.h"

// Only the `chosen` modules get warnings.
struct pmu_sink *pmu_naming_audit_create(struct pmu_notes *notes, struct pmu_module_choice chosen,
                                         struct pmu_sink *next);
