// Numbers as people read them: rounded, grouped, and in a unit that suits them.
#pragma once

#include "libtrace/base/buffer.h"

enum {
    PMU_USUAL_DIGITS = 4, // significant ones
    PMU_MAX_DECIMALS = 15,
};

// "1,234,567"
void pmu_put_grouped(struct pmu_buffer *out, uint64_t value);

// With its thousands grouped. "n/a" for NaN, and "<0.01" for what would wrongly read 0.00.
// Negative decimals round to tens, hundreds and so on.
void pmu_put_figure(struct pmu_buffer *out, double number, int decimals);

// The decimals that leave a number so many significant digits. They may be negative.
int pmu_place_of_digit(double number, int significant_digits);

// The usual digits, but all before the point, and none after it for a whole number.
int pmu_usual_decimals(double number);

// 127.7 ms, not 127,700,000 ns.
struct pmu_scale {
    double factor;    // a number times this is in `unit`
    const char *unit; // such as "ms", "MB", "G" or "G cycles"; "" for none
};

// One scale for numbers in `unit`, which may be NULL. `least` and `greatest` are their smallest and
// largest magnitudes other than 0. Times and bytes take a prefix, as do counts of ten million or
// more. A rate or a percentage stays as it is.
struct pmu_scale pmu_scale_for(const char *unit, double least, double greatest);
