// Users' text stays text in whatever we write. Each function appends `text` so that it means only
// itself in that language. Bytes that are not UTF-8 are made visible where the language needs it.
#pragma once

#include "libtrace/base/buffer.h"

// Control characters and escape sequences become visible.
void pmu_put_for_terminal(struct pmu_buffer *out, struct pmu_span text);
void pmu_put_for_tsv(struct pmu_buffer *out, struct pmu_span text);
// With quotes, if it needs them, and an apostrophe before what pmu_is_formula(). A text with a
// control character is escaped: see pmu_read_escaped_field().
void pmu_put_for_csv(struct pmu_buffer *out, struct pmu_span text);
// One frame of a folded stack.
void pmu_put_for_folded(struct pmu_buffer *out, struct pmu_span text);
// With its quotes.
void pmu_put_for_json(struct pmu_buffer *out, struct pmu_span text);
void pmu_put_for_markdown(struct pmu_buffer *out, struct pmu_span text);
void pmu_put_for_latex(struct pmu_buffer *out, struct pmu_span text);
// For the inside of \texttt.
void pmu_put_for_latex_code(struct pmu_buffer *out, struct pmu_span text);
// For SVG content and attribute values.
void pmu_put_for_xml(struct pmu_buffer *out, struct pmu_span text);
// For the inside of a quoted DOT string.
void pmu_put_for_dot(struct pmu_buffer *out, struct pmu_span text);

// Undoes pmu_put_for_tsv().
void pmu_put_unescaped(struct pmu_buffer *out, struct pmu_span text);

// Gives back the text that pmu_put_for_json() wrote, from the string that a JSON parser made of it.
void pmu_put_with_stray_bytes(struct pmu_buffer *out, struct pmu_span text);

// Whether what stood between a csv field's quotes is exactly how pmu_put_for_csv() escapes some
// text. If so, the empty `name` has become that text.
bool pmu_read_escaped_field(struct pmu_buffer *name, struct pmu_span quoted);

// How many terminal columns the output of pmu_put_for_terminal() takes.
size_t pmu_terminal_width(struct pmu_span escaped);

enum {
    PMU_LATEX_UNITS = 10 // in a point
};

// About how wide LaTeX sets that output in its default fonts at 10 pt, in those units.
size_t pmu_latex_width(struct pmu_span escaped, bool is_code);

// Whether a spreadsheet would run `text`, leading apostrophes aside. "-O2" is harmless.
bool pmu_is_formula(struct pmu_span text);
