// Takes lines, fields and JSON values off the front of a text.
#pragma once

#include <jansson.h>

#include "libtrace/base/input.h"

struct pmu_text {
    struct pmu_span rest;
    uint64_t line; // the number of the last line taken
};

// Without its line end or byte-order mark.
struct pmu_span pmu_text_take_line(struct pmu_text *text);

// `flags` are those of json_loadb().
PMU_MUST_CHECK struct pmu_error *pmu_text_take_json(struct pmu_text *text, size_t flags,
                                                    json_t **value);

// A field of one line of a log, without the padding and quotes that a spreadsheet may have added.
// perf's "<not counted>" is one field, whatever the separator.
struct pmu_span pmu_take_field(struct pmu_span *rest, const char *separator);

// For a loop over the lines of an input. False at the end, and once there is an error.
static inline bool pmu_next_line(struct pmu_input *input, struct pmu_line *line,
                                 struct pmu_error **error)
{
    if (!*error)
        *error = pmu_input_line(input, line);
    return !*error && line->text.at;
}
