// Picks the unit in which people read a set of numbers: 127.7 ms, not 127,700,000 ns.
#pragma once

struct pmu_scale {
    double factor;    // a number times this is in `unit`
    const char *unit; // such as "ms", "MB", "G" or "G cycles"; "" for none
};

// One scale for numbers in `unit`, which may be NULL. `least` and `greatest` are their smallest and
// largest magnitudes other than 0. Times and bytes take a prefix, as do counts of ten million or
// more. A rate or a percentage stays as it is.
struct pmu_scale pmu_scale_for(const char *unit, double least, double greatest);
