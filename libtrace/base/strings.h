// Interned strings, or any bytes: equal contents have equal, dense ids, and id 0 is the empty
// string. The text never moves and has a NUL after it. A zeroed table is ready for use.
#pragma once

#include "libtrace/base/arena.h"
#include "libtrace/base/set.h"

struct pmu_strings {
    struct pmu_span *at;
    size_t count, capacity;
    struct pmu_index index;
    struct pmu_arena arena;
};

void pmu_strings_deinit(struct pmu_strings *strings);
uint32_t pmu_strings_intern(struct pmu_strings *strings, struct pmu_span text);

// The id of `text`, or PMU_NOT_FOUND.
uint32_t pmu_strings_find(const struct pmu_strings *strings, struct pmu_span text);

static inline struct pmu_span pmu_strings_get(const struct pmu_strings *strings, uint32_t id)
{
    return id ? strings->at[id] : pmu_span("", 0);
}

// The table's own copy of `text`. Equal texts share one address.
static inline const char *pmu_strings_keep(struct pmu_strings *strings, struct pmu_span text)
{
    return pmu_strings_get(strings, pmu_strings_intern(strings, text)).at;
}
