// Makes text fit a width. All of it is text that pmu_put_for_terminal() wrote.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/strings.h"

// The width of a text, in the units of some format.
typedef size_t pmu_measurer(struct pmu_span text, bool is_code);

// In the columns of a terminal.
size_t pmu_measure_columns(struct pmu_span text, bool is_code);

struct pmu_room {
    size_t width;
    pmu_measurer *measure;
    bool is_code;
};

// Replaces the names that are too wide by shorter ones, which `store` keeps. What tells least goes
// first: namespaces within brackets, template arguments and parameters, the outer scopes, and then
// the middle. Names that differ still do, as they keep the words in which they differ.
void pmu_shorten_names(struct pmu_span *texts, size_t count, struct pmu_room room,
                       struct pmu_strings *store);

// Puts one name in at most `width` columns, and returns how many it took.
size_t pmu_put_shortened(struct pmu_buffer *out, struct pmu_span name, size_t width);

struct pmu_span pmu_start_that_fits(struct pmu_span text, struct pmu_room room);

// Puts that, with an ellipsis for the rest.
void pmu_put_start(struct pmu_buffer *out, struct pmu_span text, struct pmu_room room);

// Removes and returns the words that fit, or a part of the first if it does not.
struct pmu_span pmu_take_wrapped(struct pmu_span *text, struct pmu_room room);
