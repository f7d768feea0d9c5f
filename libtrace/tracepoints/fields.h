// The fields of tracepoints. A sample has them in its raw data, and its event's `format` says where
// they lie and how the kernel prints them.
#pragma once

#include "libtrace/model/batch.h"
#include "libtrace/model/run.h"

// In place of a field's name: all fields, as the kernel prints them.
#define PMU_TRACEPOINT_TEXT ""

// In an event's `format`, this comes between the tracepoint's format and the kernel's table of
// constant strings, if it has the latter.
#define PMU_STRINGS_HEADING "printk formats:\n"

enum {
    PMU_MAX_FORMAT_SIZE = 1024 * 1024,
    PMU_MAX_VALUE_SIZE = 8192,
};

// The `format` of an event, from the files `format` and `printk_formats` of tracefs.
void pmu_put_tracepoint_format(struct pmu_buffer *to, struct pmu_span format,
                               struct pmu_span strings);

// Whether some tracepoint of the run has the field. A name may start with "field.", so that it does
// not clash with a key or a tag.
bool pmu_run_has_field(const struct pmu_run *run, const char *name);

// The same, unless a tag of the run has the name.
static inline bool pmu_means_field(const struct pmu_run *run, const char *name)
{
    return pmu_run_has_field(run, name) && !pmu_run_tag(run, name);
}

// A text for each row of a batch. A zeroed one is empty.
struct pmu_field_values {
    struct pmu_buffer texts; // each ends with a NUL
    PMU_VEC(size_t) starts;  // by row; empty if no row has a value
};

void pmu_field_values_deinit(struct pmu_field_values *values);

// "" if the sample lacks the field.
static inline const char *pmu_field_value(const struct pmu_field_values *values, size_t row)
{
    return row < values->starts.count ? values->texts.at + values->starts.at[row] : "";
}

// Replaces `values` with those of one field, or with the whole text. A format that cannot be used
// gives the run a warning. Without libtraceevent, so does asking for the text, and asking for a
// field is an error.
PMU_MUST_CHECK struct pmu_error *pmu_decode_field(struct pmu_run *run,
                                                  const struct pmu_batch *batch, const char *name,
                                                  struct pmu_field_values *values);
