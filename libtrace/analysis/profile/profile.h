// Samples, and profiles made earlier, added up by key. graph.h has the views of call chains.
#pragma once

#include "libtrace/analysis/profile/columns.h"
#include "libtrace/base/list.h"
#include "libtrace/model/sink.h"

enum {
    PMU_DEFAULT_INTERVAL = 100 * 1000 * 1000 // nanoseconds
};

struct pmu_profile_options {
    // Built-in keys and tags. Without any: the keys of the first input if that is a table, and
    // otherwise the default ones.
    struct pmu_list keys;
    const char *default_keys; // a comma list; NULL for comm, dso and sym
    uint64_t interval; // nanoseconds; unless it is 0, `time` is a key even if it is not listed
    bool has_children; // adds the cost of callees to their callers
    bool has_graph;    // keeps call chains for graph.h
    bool omits_rows;   // and nothing else, so that there is no flat table
    // Takes the inlined calls in perf script text for functions, as they were printed.
    bool keeps_printed_inlining;
    bool has_source;    // asks for source text from local files, for the key srcline
    bool is_for_people; // leaves out the notes that only serve merging
};

// A last sink. It takes samples, and the tables that pmu_is_profile_table() accepts; any other
// table is an error, and counts are left out with a warning. `options` must outlive it.
PMU_MUST_CHECK struct pmu_error *pmu_profile_create(const struct pmu_profile_options *options,
                                                    struct pmu_sink **sink);

// Fills an empty table with all that was sent, the costliest row first. The columns are the keys
// and then those of columns.h; so are the notes. An event's cell is missing where no run of the
// row had that event. A key that is neither built in nor a tag of any run is a usage error.
PMU_MUST_CHECK struct pmu_error *pmu_profile_table(struct pmu_sink *sink, struct pmu_table *table);

struct pmu_totals;

// All that was sent, for the other views. It fails as pmu_profile_table() does.
PMU_MUST_CHECK struct pmu_error *pmu_profile_totals(struct pmu_sink *sink,
                                                    struct pmu_totals **totals);
