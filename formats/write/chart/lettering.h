// Fits text into a figure. Widths are in points. We cannot know the reader's font, so they are
// estimates that cover both DejaVu Sans at 7 pt and Computer Modern at 8 pt, which are wide fonts.
#pragma once

#include "libtrace/base/arena.h"
#include "libtrace/base/buffer.h"

enum {
    PMU_LINE_HEIGHT = 9
};

// It owns the texts that it returns. They are printable, but for a newline between two lines.
struct pmu_lettering {
    bool is_latex;
    struct pmu_arena arena;
};

// Of the longest line.
double pmu_text_width(const struct pmu_lettering *lettering, const char *text);

// 0 for "".
double pmu_text_height(const char *text);

// One line, shortened as a name is in a table.
const char *pmu_fit_line(struct pmu_lettering *lettering, const char *text, double width);

// Shortens the names in place, keeping what tells them apart.
void pmu_fit_names(struct pmu_lettering *lettering, const char **names, size_t count, double width);

// Breaks a line that is wider than `width` in two, between words if it can. The halves of one that
// is nearly twice as wide may be a character too wide.
const char *pmu_break_name(struct pmu_lettering *lettering, const char *name, double width);

// Breaks a text at its blanks, into lines of about the same length.
const char *pmu_wrap_text(struct pmu_lettering *lettering, const char *text, double width);

// A short form with so many significant digits at most, such as "0.25", "16k" or "1e-9".
const char *pmu_short_number(struct pmu_lettering *lettering, double number, int digits);
