// The last sink of pmu-agg. It adds samples, and profiles made earlier, to one aggregate. flat.h
// and graph.h have the views of that.
#pragma once

#include "libtrace/aggregate/aggregate.h"

struct pmu_profile_options {
    // Built-in keys and tags. Without any: the keys of the first input if that is a table, and
    // otherwise the default ones.
    struct pmu_list keys;
    bool may_follow_table;    // samples may come after such a table, so totals may not do
    const char *default_keys; // a comma list; NULL for comm, dso and sym
    uint64_t interval; // nanoseconds; unless it is 0, `time` is a key even if it is not listed
    bool has_children; // adds the cost of callees to their callers
    bool has_graph;    // keeps call chains for graph.h
    bool omits_rows;   // and nothing else, so that there is no flat table
    // Takes the inlined calls in perf script text for functions, as they were printed.
    bool keeps_printed_inlining;
    bool has_frame_kinds; // for call_stacks.h
    const char *by;       // a tag to compare stacks by, which keeps the runs apart; or NULL
    bool has_source;      // asks for source text from local files, for the key srcline
};

// A table that is no flat profile is an error, and counts are left out with a warning. At the
// finish, a key that is neither built in nor a tag of any run is a usage error.
// `options` must outlive the sink.
PMU_MUST_CHECK struct pmu_error *pmu_profile_create(const struct pmu_profile_options *options,
                                                    struct pmu_sink **sink);

// All that was sent, after the finish. It lasts as long as the sink.
struct pmu_aggregate *pmu_profile_aggregate(struct pmu_sink *sink);
