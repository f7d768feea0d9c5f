// The first stage: it numbers the runs and tags them.
#pragma once

#include "libtrace/base/list.h"
#include "libtrace/model/sink.h"

// The caller changes all but `tags` between inputs.
struct pmu_tagger_input {
    const char *file;            // NULL for standard input, where a run keeps the tag that it has
    const struct pmu_list *tags; // KEY=VALUE
    uint64_t created, written;   // of the input, in nanoseconds since 1970; 0 if unknown
};

// Sets the tags `run` and `file` and the user's, and, where they are not yet known, the start time
// and when the run was written. `input` must outlive the stage.
struct pmu_sink *pmu_tagger_create(const struct pmu_tagger_input *input, struct pmu_sink *next);

// A path without its extension, and without a .gz or .zst after that.
struct pmu_span pmu_path_stem(struct pmu_span path);

// The last `count` components of a path, or all of it.
struct pmu_span pmu_path_tail(struct pmu_span path, size_t count);

// Gives each path its `file` tag: the base name without its extension, with as much of the path,
// and then the extension, as tells it from the others.
void pmu_name_files(const struct pmu_list *paths, struct pmu_list *names);
