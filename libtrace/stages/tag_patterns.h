// --tag-from: makes tags from the parts of another, as "file=t{threads}-m{size}" does.
#pragma once

#include "libtrace/base/list.h"
#include "libtrace/model/notes.h"
#include "libtrace/model/sink.h"

// Adds the NAME of each {NAME}. It is a usage error if the pattern does not say where one ends.
PMU_MUST_CHECK struct pmu_error *pmu_names_in_pattern(struct pmu_span pattern,
                                                      struct pmu_list *names);

struct pmu_tag_patterns {
    const struct pmu_list *rules; // TAG=PATTERN
    const char *path;             // of the input at hand, or NULL
    struct pmu_notes *notes;      // told of the runs that do not match
    bool needs_match;             // it is an error if no run does
};

// `patterns` must outlive the stage.
struct pmu_sink *pmu_tag_patterns_create(const struct pmu_tag_patterns *patterns,
                                         struct pmu_sink *next);
