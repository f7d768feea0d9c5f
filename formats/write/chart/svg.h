// What all pictures share: the document, text, shapes, colours and the steps of an axis.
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
void pmu_svg_line(struct pmu_buffer *out, double x1, double y1, double x2, double y2,
                  const char *stroke);
// Light enough for dark text. A negative width reaches to the left.
void pmu_svg_box(struct pmu_buffer *out, double x, double y, double width, double height,
                 const char *fill);

// The colour of the series with this number.
const char *pmu_series_colour(size_t number);

// The least of 1, 2, 5, 10, 20 and so on, or of their tenths, that is no less than `value`.
double pmu_round_step(double value);

// The first `count` characters of UTF-8 text.
struct pmu_span pmu_first_characters(struct pmu_span text, size_t count);
