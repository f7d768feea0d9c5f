// The notes of a report as people read them below its table.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/list.h"
#include "libtrace/model/notes.h"

// One line of what the report is made of, then a sentence for each note that matters. With
// `is_verbose`, every note as "key: value" follows that line. Warnings are left out. The lines are
// not escaped yet.
struct pmu_list pmu_footer_lines(const struct pmu_notes *notes, bool is_verbose);

// The warnings, with those that are alike as one, unless `is_verbose`. Two are alike if they differ
// only in their numbers and in a subject before the last colon, such as a file's name.
struct pmu_list pmu_warning_lines(const struct pmu_notes *notes, bool is_verbose);

// Adds those to `lines`, each after "Warning: ".
void pmu_add_warning_lines(struct pmu_list *lines, const struct pmu_notes *notes, bool is_verbose);

// As "key: value". `put_text` is one of the functions of escape.h.
void pmu_put_note(struct pmu_buffer *out, const struct pmu_note *note,
                  void (*put_text)(struct pmu_buffer *, struct pmu_span));
