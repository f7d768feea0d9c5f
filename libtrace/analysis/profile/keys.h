// The keys that samples are grouped by. A new one is a function and a row in keys.c.
#pragma once

#include "libtrace/base/list.h"
#include "libtrace/model/sink.h"

enum {
    PMU_CACHE_LINE_SIZE = 64,
    PMU_DATA_PAGE_SIZE = 4096,
};

// The one thing about a sample that decides a key's value, so that it is worked out once for each.
enum pmu_facet {
    // The first three describe a place in the code, each more finely than the one before.
    PMU_FACET_MODULE,
    PMU_FACET_FUNCTION,
    PMU_FACET_INSTRUCTION,
    PMU_FACET_THREAD,
    PMU_FACET_EVENT,
    PMU_FACET_CPU,
    PMU_FACET_TIME,
    PMU_FACET_DATA_ADDRESS,
    PMU_FACET_DATA_LINE,
    PMU_FACET_DATA_PAGE,
    PMU_FACET_DATA_LOCATION,
    PMU_FACET_DATA_SOURCE,
    PMU_FACET_TAG,
    PMU_FACET_LIMIT,
};

#define PMU_PLACE_FACETS \
    (PMU_BIT(PMU_FACET_MODULE) | PMU_BIT(PMU_FACET_FUNCTION) | PMU_BIT(PMU_FACET_INSTRUCTION))

// How the text of a value becomes a cell.
enum pmu_key_type {
    PMU_KEY_TEXT,
    PMU_KEY_NUMBER, // a count, if the text is one, and otherwise text
    PMU_KEY_ADDRESS,
    PMU_KEY_SECONDS,
};

// What a key is asked about.
struct pmu_key_subject {
    const struct pmu_run *run;
    uint64_t value;       // the facet's: an id, a number, or nanoseconds from the start of the run
    pmu_id scope;         // of a place: the step of its inline chain that is meant
    bool is_module_shown; // dso is among the keys
    bool is_inlining_shown; // sym names an inlined function, as the key inline does
};

// Comes between a symbol's name and its qualifier in the text of a value.
#define PMU_QUALIFIER_MARK '\0'

struct pmu_key {
    const char *name;
    enum pmu_facet facet;
    enum pmu_key_type type;
    pmu_wants wants;
    // Appends the value, or nothing if there is none. NULL for a tag.
    void (*put)(struct pmu_buffer *text, const struct pmu_key_subject *subject);
};

bool pmu_is_builtin_key(const char *name);

// The built-in key of that name, or else a tag, which points at `name`.
struct pmu_key pmu_key_named(const char *name);

void pmu_offer_builtin_keys(struct pmu_suggestion *suggestion);

static inline bool pmu_key_is_place(const struct pmu_key *key)
{
    return PMU_BIT(key->facet) & PMU_PLACE_FACETS;
}

// Whether the key's values are, or end in, the names of symbols.
bool pmu_key_names_symbols(const struct pmu_key *key);
