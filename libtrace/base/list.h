// Lists of words, as users type them after an option. A zeroed list is empty.
#pragma once

#include "libtrace/base/span.h"
#include "libtrace/base/vec.h"

struct pmu_list {
    char **at;
    size_t count, capacity;
};

void pmu_list_deinit(struct pmu_list *list);
void pmu_list_add(struct pmu_list *list, struct pmu_span word);

// Adds the items of a comma list, trimmed, leaving out empty ones. A comma does not split inside
// <>, (), {} or [], or between the slashes of an event such as cpu/event=0x3c,umask=0/.
void pmu_list_add_split(struct pmu_list *list, struct pmu_span items);

bool pmu_list_has(const struct pmu_list *list, const char *word);

enum {
    PMU_MOST_SUGGESTIONS = 3
};

// Finds the known words that a mistyped or partial one most likely means. Set `typed`, offer every
// known word, and read `best`, which stays NULL if none is close.
struct pmu_suggestion {
    const char *typed;
    union {
        const char *best;
        const char *nearest[PMU_MOST_SUGGESTIONS];
    };
    size_t distances[PMU_MOST_SUGGESTIONS];
};

// What was typed is never suggested.
void pmu_suggestion_offer(struct pmu_suggestion *suggestion, const char *known);

// "; did you mean 'BEST' or 'NEXT'?", or "" without one. To be freed.
char *pmu_suggestion_text(const struct pmu_suggestion *suggestion);
