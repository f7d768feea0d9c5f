// What the name of a user's column or tag says of it. Case and separators make no difference.
#pragma once

#include "libtrace/model/table.h"

// Whether a word of the name is among `words`.
bool pmu_has_word_among(struct pmu_span name, const char *words);

// Whether its words, joined, are among `words`, as those of "Geo. Mean" are "geomean".
bool pmu_is_spelled_as(struct pmu_span name, const char *words);

// Whether it may number repeats, as "run" and "Trial ID" do. Its values must bear that out.
bool pmu_names_repeats(struct pmu_span name);

// Whether it heads the results of one repeat, as "run1" and "Trial 2" do.
bool pmu_names_one_repeat(struct pmu_span name);

// The parts that one run may be divided into.
enum pmu_run_part {
    PMU_NO_PART,
    PMU_PART_AT_ONCE, // CPUs and threads, which together take as long as the slowest
    PMU_PART_IN_TURN, // functions and intervals, whose times add up
};

// `value` is any of the column's. "cpu" is a part if that is "3" or "CPU3", and not if it is
// "zen4".
enum pmu_run_part pmu_part_named(struct pmu_span name, struct pmu_span value);

// The same for a column of a table, by all of its values.
enum pmu_run_part pmu_part_of_column(const struct pmu_table *table, size_t column);

// Whether a value is a number, alone or after the first word of the column's name.
bool pmu_is_numbered(struct pmu_span name, struct pmu_span value);

// The unit of time that a name ends in, or NULL.
const char *pmu_time_unit_in(struct pmu_span name);

// Whether it names the time that a run took, as "elapsed", "wall_ms" and "Time (s)" do.
bool pmu_names_elapsed(struct pmu_span name);
