// The keys that samples and counts are grouped by. A new one is a function and a row in keys.c.
#pragma once

#include "libtrace/aggregate/function.h"
#include "libtrace/base/list.h"
#include "libtrace/model/sink.h"

enum {
    PMU_CACHE_LINE_SIZE = 64,
    PMU_DATA_PAGE_SIZE = 4096,
};

// The one thing about a sample that decides a key's value. A value is worked out once for each
// distinct thread, location and so on, not once for each sample.
enum pmu_dimension {
    // The first three describe code, each more finely than the one before.
    PMU_DIMENSION_MODULE,
    PMU_DIMENSION_FUNCTION,
    PMU_DIMENSION_INSTRUCTION,
    PMU_DIMENSION_THREAD,
    PMU_DIMENSION_EVENT,
    PMU_DIMENSION_CPU,
    PMU_DIMENSION_CGROUP,
    PMU_DIMENSION_TIME,
    PMU_DIMENSION_DATA_ADDRESS,
    PMU_DIMENSION_DATA_LINE,
    PMU_DIMENSION_DATA_PAGE,
    PMU_DIMENSION_DATA_LOCATION,
    PMU_DIMENSION_DATA_SOURCE,
    PMU_DIMENSION_THREAD_STATE,
    PMU_DIMENSION_FIELD, // of a tracepoint; the key is taken for a tag until the input shows that
    PMU_DIMENSION_TAG,   // the key has one value for a whole run
    PMU_DIMENSION_OTHER, // it divides counts or the rows of a table, and samples lack it
    PMU_DIMENSION_LIMIT,
};

#define PMU_CODE_DIMENSIONS                                            \
    (PMU_BIT(PMU_DIMENSION_MODULE) | PMU_BIT(PMU_DIMENSION_FUNCTION) | \
     PMU_BIT(PMU_DIMENSION_INSTRUCTION))

// What kind of cell a value becomes. A value that is not of the key's type stays text.
enum pmu_key_type {
    PMU_KEY_TEXT,
    PMU_KEY_FUNCTION,
    PMU_KEY_COUNT,
    PMU_KEY_ADDRESS,
    PMU_KEY_SECONDS,
    PMU_KEY_NUMBER, // of any kind
};

// What a key is asked about.
struct pmu_key_subject {
    const struct pmu_run *run;
    uint64_t value;         // the dimension's: an id, a number, or nanoseconds into the run
    pmu_id scope;           // of a location: the step of its inline chain that is meant
    bool is_inlining_shown; // sym names an inlined function, as the key inline does
};

// Where a key puts its value. One that is no function has only text, and a missing one none.
struct pmu_key_output {
    struct pmu_buffer text, scratch;
    const char *qualifier, *module;
};

struct pmu_key {
    const char *name;
    enum pmu_dimension dimension;
    enum pmu_key_type type;
    pmu_wants wants;
    void (*of_sample)(struct pmu_key_output *out, const struct pmu_key_subject *subject);
    // NULL for a key that no count has.
    void (*of_count)(struct pmu_key_output *out, const struct pmu_run *run,
                     const struct pmu_count *count);
};

// A tag, even if a built-in key has its name. It points at `name`.
static inline struct pmu_key pmu_tag_key(const char *name)
{
    return (struct pmu_key){name, PMU_DIMENSION_TAG, PMU_KEY_COUNT};
}

// The built-in key of that name, or else a tag, which points at `name`.
struct pmu_key pmu_key_named(const char *name);

static inline bool pmu_is_builtin_key(const char *name)
{
    return pmu_key_named(name).dimension != PMU_DIMENSION_TAG;
}

static inline bool pmu_key_is_of_code(const struct pmu_key *key)
{
    return PMU_BIT(key->dimension) & PMU_CODE_DIMENSIONS;
}

// The place of a count, such as "S0-D0-C3 user.slice/app". Either part may be empty.
struct pmu_count_place {
    struct pmu_span hardware; // a socket or a part of one, or a node such as "N0"
    struct pmu_span tasks;    // a cgroup, or a thread as COMM-TID
};

struct pmu_count_place pmu_place_of_count(const struct pmu_run *run, pmu_id place);

// A usage error unless the key is built in or among the `known` tags. `advice` ends the message if
// no key is close to it.
PMU_MUST_CHECK struct pmu_error *pmu_check_key(const char *name, const struct pmu_strings *known,
                                               const char *advice);
