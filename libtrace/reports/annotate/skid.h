// Skid: a sample lands some instructions after the one that caused its event. It shows where a
// load event sits on an instruction that loads nothing. Samples are never moved.
#pragma once

#include "libtrace/reports/annotate/annotation.h"

// A row for each event: event, samples, exact, exact_pct, cause, checked, impossible and
// impossible_pct. It has the notes of pmu_note_skid() too.
void pmu_skid_table(struct pmu_annotation *annotation, struct pmu_table *table);

// Adds the notes of the events with their exact samples, "impossible_samples(EVENT)" and
// "impossible_pct(EVENT)", and a warning for each event that has such samples.
void pmu_note_skid(struct pmu_annotation *annotation, struct pmu_notes *notes);
