// The notes of a report as people read them below its table.
#pragma once

#include "libtrace/base/list.h"
#include "libtrace/model/notes.h"

// One line of what the report is made of, then a sentence for each note that matters. With
// `is_verbose`, every note as "key: value" follows that line. Warnings are left out. The lines are
// not escaped yet.
struct pmu_list pmu_footer_lines(const struct pmu_notes *notes, bool is_verbose);

// The warnings, with those that are alike as one, unless `is_verbose`. Two are alike if they differ
// only in their numbers and in a subject before the last colon, such as a file's name.
struct pmu_list pmu_warning_lines(const struct pmu_notes *notes, bool is_verbose);
