// What tables and figures share in LaTeX: the caption, the label and the notes.
#pragma once

#include "formats/write/table/render.h"

// Whether it has a caption or a label, and so needs an environment that floats.
bool pmu_latex_is_float(const struct pmu_render_options *options);

// Appends \caption and \label, as far as they are given.
void pmu_put_latex_caption(struct pmu_buffer *out, const struct pmu_render_options *options);

// Appends the warnings as comments, after the footer if `has_footer`.
void pmu_put_latex_comments(struct pmu_buffer *out, const struct pmu_notes *notes, bool is_verbose,
                            bool has_footer);
