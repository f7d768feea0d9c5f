// Samples and periods, kept apart by event. Events of one name are one event across runs.
#pragma once

#include "libtrace/model/batch.h"
#include "libtrace/model/notes.h"
#include "libtrace/model/run.h"

struct pmu_cost {
    uint64_t samples, period;
    bool is_known; // the event was being sampled, so that 0 means 0
};

static inline void pmu_cost_add(struct pmu_cost *sum, struct pmu_cost cost)
{
    sum->samples += cost.samples;
    sum->period += cost.period;
    sum->is_known |= cost.is_known;
}

typedef PMU_VEC(struct pmu_cost) pmu_cost_vec;

// A cost for each event and item, be that a row or a node. A zeroed one is empty.
struct pmu_costs {
    PMU_VEC(pmu_cost_vec) events;
};

#define PMU_AUTO_COSTS PMU_AUTO(pmu_costs_deinit) struct pmu_costs

void pmu_costs_deinit(struct pmu_costs *costs);

// The pointer holds until the next call.
static inline struct pmu_cost *pmu_cost_at(struct pmu_costs *costs, size_t event, size_t item)
{
    pmu_vec_extend_to(&costs->events, event + 1);
    pmu_vec_extend_to(&costs->events.at[event], item + 1);
    return &costs->events.at[event].at[item];
}

static inline struct pmu_cost pmu_cost_of(const struct pmu_costs *costs, size_t event, size_t item)
{
    if (event >= costs->events.count || item >= costs->events.at[event].count)
        return (struct pmu_cost){0};
    return costs->events.at[event].at[item];
}

// Adds the costs of an item, for every event, to an item of `into`, which may be `from`.
void pmu_costs_add_item(struct pmu_costs *into, size_t into_item, const struct pmu_costs *from,
                        size_t from_item);

// Whether the item has a known cost for any event.
bool pmu_costs_have(const struct pmu_costs *costs, size_t item);

// Whether it has a cost above 0.
bool pmu_costs_have_samples(const struct pmu_costs *costs, size_t item);

struct pmu_event_total {
    const char *name, *unit;
    size_t rank;               // its earliest position among the events of any input
    struct pmu_cost cost;      // of all its samples, which percentages are of
    uint64_t exact;            // how many of them had an exact address
    bool is_exactness_unknown; // for some of them, as in a text dump
    // These two are set by pmu_event_totals_add(). An event of no core type has its own name and
    // number.
    const char *joined_name; // without its core type; one pointer for all the types
    uint32_t next_type;      // the same event on another core type, in a ring
};

// A zeroed one is empty.
struct pmu_event_totals {
    PMU_VEC(struct pmu_event_total);
    pmu_u32_vec order; // as reports list them, whatever the order of the inputs
    struct pmu_strings names, texts;
};

void pmu_event_totals_deinit(struct pmu_event_totals *events);

// Adds to the event of that name, which may be new, and tells its number. Fails if the units
// differ or a sum overflows. No part of a sum can overflow unless the sum does.
PMU_MUST_CHECK struct pmu_error *pmu_event_totals_add(struct pmu_event_totals *events,
                                                      struct pmu_event_total more, uint32_t *event);

// Brings `order` up to date with the ranks.
void pmu_event_totals_sort(struct pmu_event_totals *events);

// What one run has of one event.
struct pmu_run_event {
    struct pmu_cost cost;
    uint64_t exact;
    bool has_overflowed;
    uint32_t number; // among the totals, once the run is added, if the cost is known
};

// By the event's id in the run.
typedef PMU_VEC(struct pmu_run_event) pmu_run_events;

// Needs the batch's flags, to count exact samples.
void pmu_run_events_count(pmu_run_events *events, const struct pmu_run *run,
                          const struct pmu_batch *batch);

// Adds every event that the run sampled, even without getting a sample.
PMU_MUST_CHECK struct pmu_error *pmu_event_totals_add_run(struct pmu_event_totals *totals,
                                                          const struct pmu_run *run,
                                                          pmu_run_events *events);

// An item's period of an event on all core types together. Rows are ranked by this, also where
// each type has columns of its own.
static inline uint64_t pmu_joined_period(const struct pmu_costs *costs,
                                         const struct pmu_event_totals *events, uint32_t event,
                                         size_t item)
{
    uint64_t period = pmu_cost_of(costs, event, item).period;
    for (uint32_t i = events->at[event].next_type; i != event; i = events->at[i].next_type)
        period += pmu_cost_of(costs, i, item).period;
    return period;
}

// Orders two items, the costlier first: by the first event, then the second, and so on.
int pmu_costs_compare(const struct pmu_costs *costs, const struct pmu_event_totals *events,
                      size_t a, size_t b);

// The item's greatest share of any event, in percent.
double pmu_costs_top_share(const struct pmu_costs *costs, const struct pmu_event_totals *events,
                           size_t item);

// Whether a run only counts. The counts beside the samples of a recording are their totals.
bool pmu_run_only_counts(const struct pmu_run *run);

// For an input that had such runs: a warning that they are left out, or an error if that leaves
// nothing.
PMU_MUST_CHECK struct pmu_error *pmu_account_for_counts(const struct pmu_event_totals *events,
                                                        struct pmu_notes *notes);
