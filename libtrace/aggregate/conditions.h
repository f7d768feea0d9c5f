// The filters as conditions on keys, which remember what they have matched. They serve samples,
// counts, tags and table rows alike.
#pragma once

#include "libtrace/aggregate/function.h"
#include "libtrace/base/list.h"
#include "libtrace/model/notes.h"

struct pmu_time_window {
    bool is_set;
    uint64_t from, to; // nanoseconds from the start of the run; `to` is outside
};

enum pmu_chain_option {
    PMU_FOCUS,
    PMU_IGNORE,
    PMU_HIDE,
    PMU_CHAIN_OPTIONS,
};

// An empty list keeps everything.
struct pmu_filter {
    struct pmu_list events, comms, pids, tids, cpus, modules, symbols;
    struct pmu_list where; // KEY=VALUE
    struct pmu_time_window time;
    struct pmu_list chains[PMU_CHAIN_OPTIONS]; // regular expressions, for stages/callers.h
    // Nothing that it leaves will be merged later, so a whole run need not be marked as a slice.
    bool is_last;
};

bool pmu_filter_is_empty(const struct pmu_filter *filter);

// Whether it picks among the rows of a run, and not only among runs.
bool pmu_filter_picks_rows(const struct pmu_filter *filter);

bool pmu_filter_looks_at_chains(const struct pmu_filter *filter);

// Of --focus and --ignore, like the `hash` of a condition.
uint32_t pmu_hash_chain_filters(const struct pmu_filter *filter);

// Whether --where has a condition on this tag.
bool pmu_filter_names_tag(const struct pmu_filter *filter, const char *key);

// Whether an item of -e means this event: by its whole name, or without its modifiers or its PMU.
bool pmu_event_name_matches(const char *item, const char *name);

// The keys that have a filter of their own. Any other key is a tag.
enum pmu_filter_key {
    PMU_BY_EVENT,
    PMU_BY_COMM,
    PMU_BY_PID,
    PMU_BY_TID,
    PMU_BY_CPU,
    PMU_BY_MODULE,
    PMU_BY_SYMBOL,
    PMU_BY_TAG,
};

struct pmu_alternative {
    char *value;
    uint64_t first, last; // for a number or a range of them
    bool has_matched;
};

// Holds if any of its choices matches.
struct pmu_condition {
    enum pmu_filter_key kind;
    char *key; // the name of its tag or column
    PMU_VEC(struct pmu_alternative) choices;
    uint32_t hash;            // of the key and the choices, in any order; 0 without choices
    bool was_asked;           // some input had the key
    struct pmu_strings found; // the first values that were asked about, for suggestions
};

// The built-in keys, by enum pmu_filter_key, and then the tags.
struct pmu_conditions {
    struct pmu_condition *at;
    size_t count, capacity;
};

PMU_MUST_CHECK struct pmu_error *pmu_conditions_init(struct pmu_conditions *conditions,
                                                     const struct pmu_filter *filter);
void pmu_conditions_deinit(struct pmu_conditions *conditions);

static inline bool pmu_condition_is_set(const struct pmu_condition *condition)
{
    return condition->choices.count > 0;
}

// These hold for a condition that is not set, and otherwise never for NULL or PMU_ABSENT.
bool pmu_condition_holds(struct pmu_condition *condition, const char *value);
bool pmu_condition_holds_function(struct pmu_condition *condition,
                                  struct pmu_function_name function);
bool pmu_condition_holds_number(struct pmu_condition *condition, uint32_t value);

#define PMU_INLINING_HINT " (an inlined function shows only with -s inline)"

// What to add to a message that `typed` matched nothing: near misses, or else the values that there
// were, if they are few. Returns the text of `hint`.
const char *pmu_put_match_hint(struct pmu_buffer *hint, const struct pmu_condition *condition,
                               const char *typed);

// The words of the warnings that a filter matched nothing. A hint may follow a semicolon.
#define PMU_NO_FRAME_WARNING "matches no function or module in any call chain"
#define PMU_NO_MATCH_WARNING "nothing in the input "
#define PMU_NO_RUN_WARNING "--where left no run"

// Fails for an event or a key that no input had, and warns of other choices that matched nothing.
PMU_MUST_CHECK struct pmu_error *pmu_conditions_review(const struct pmu_conditions *conditions,
                                                       struct pmu_notes *notes);
