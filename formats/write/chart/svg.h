// What figures and flame graphs share: the document, and text.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/model/notes.h"

struct pmu_svg_page {
    double width, height;
    const char *unit;  // of both, such as "pt"; "" for pixels
    const char *style; // CSS
};

// Appends all that comes before the drawing, with the notes as its description.
void pmu_svg_open(struct pmu_buffer *out, struct pmu_svg_page page, const struct pmu_notes *notes);

// `attributes` are written as they are, and `text` is escaped.
void pmu_svg_text(struct pmu_buffer *out, double x, double y, const char *attributes,
                  struct pmu_span text);
