// What a file of runs holds, as far as that decides who may read it and whether it must be kept.
#pragma once

#include <stdatomic.h>

#include "libtrace/model/sink.h"

struct pmu_contents {
    atomic_bool is_private;
    atomic_bool has_data; // more than the headers of runs
    atomic_bool has_failed_run;
};

// Leaves the file to its owner alone, now and when it is complete.
void pmu_make_private(struct pmu_contents *contents, int fd);

// A stage that notes the contents of the file that its runs are on their way to. Before a sampled
// run gets there, it makes the file private, also one that the shell opened.
struct pmu_contents_watch {
    struct pmu_sink sink;
    struct pmu_contents *contents; // which watches on several threads may share
    int fd;
};

struct pmu_contents_watch pmu_contents_watch(struct pmu_contents *contents, int fd,
                                             struct pmu_sink *next);

static inline bool pmu_went_well(const struct pmu_contents *contents)
{
    return contents->has_data && !contents->has_failed_run;
}

// Whether the file holds intact records of a recording that went well. It reads all of the file.
bool pmu_holds_good_recording(const char *path);

// Whether the file came straight from a recorder, and so may be the only copy of its runs.
bool pmu_holds_original(const char *path);
