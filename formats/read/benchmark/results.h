// What the readers of benchmark results share. Each makes a run of every repeat.
#pragma once

#include "formats/read/count_builder.h"
#include "formats/read/text.h"

#define PMU_TAG_BENCHMARK "bench"
#define PMU_FACT_ITERATIONS "iterations"

// Sets a tag whose name is the user's. One that is built in, or that the run has already, gets
// "param_" before it.
void pmu_set_parameter(struct pmu_run *run, struct pmu_span name, struct pmu_span value);

struct pmu_result {
    struct pmu_span name;
    const char *unit; // or NULL
    double value;     // NaN if it is missing
    double error;     // the standard error, if it is a mean that has one; else 0
};

// A name that the run has already gets "counter_" before it.
void pmu_add_result(struct pmu_count_builder *builder, struct pmu_result figure);

// Whether the text has a JSON object with a list under `list_key`, and also `other_key`.
bool pmu_has_json_list(struct pmu_span head, const char *list_key, const char *other_key);

typedef struct pmu_error *pmu_json_reader(json_t *document, struct pmu_sink *sink);

// Reads each JSON object that starts a line, and passes over the text between them. All numbers
// are real, and NaN and Infinity are null.
PMU_MUST_CHECK struct pmu_error *pmu_read_json_documents(const struct pmu_import *import,
                                                         pmu_json_reader *read);

// "" for what is no string.
static inline struct pmu_span pmu_json_text(const json_t *value)
{
    return pmu_span_of(json_is_string(value) ? json_string_value(value) : "");
}

// NaN for what is no number.
double pmu_json_number(const json_t *value);

// Appends all of an input that is text, with LF for its line ends.
PMU_MUST_CHECK struct pmu_error *pmu_read_all_lines(struct pmu_input *input,
                                                    struct pmu_buffer *text);
