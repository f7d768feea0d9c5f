// The columns and notes that profiles have for each event.
//
// Columns: pct(EVENT), samples(EVENT), and EVENT, which is the sum of its periods.
// Notes: "events", a comma list; "unit(EVENT)", if it has one; and "total(EVENT)" and
// "total_samples(EVENT)", which count the rows that were cut as well.
#pragma once

#include "libtrace/aggregate/cells.h"
#include "libtrace/aggregate/interval_totals.h"

#define PMU_PROFILE_KIND "agg"
#define PMU_INTERVAL_NOTE "interval"

// Whether a name is like "samples(cycles)", which only pmu-agg writes.
bool pmu_is_cost_column(struct pmu_span name);

// Whether the table is a flat profile, by its kind or, if it has none, by its columns.
bool pmu_is_profile_table(const struct pmu_table *table);

// Splits a name of the form MEASURE(EVENT), or returns false.
bool pmu_split_event_name(const char *name, struct pmu_span *measure, struct pmu_span *event);

// The event that a column named samples(EVENT) is about, or a NULL span for any other name.
struct pmu_span pmu_event_of_samples_column(const char *name);

// Finds the column named MEASURE(EVENT), or EVENT if `measure` is NULL.
bool pmu_find_event_column(const struct pmu_table *table, const char *measure,
                           struct pmu_span event, size_t *column);

// Finds the note named MEASURE(EVENT), or returns NULL.
const struct pmu_note *pmu_find_event_note(const struct pmu_notes *notes, const char *measure,
                                           const char *event);

// Adds to the total of that name.
void pmu_add_event_note(struct pmu_notes *notes, const char *measure, const char *event,
                        uint64_t amount);
// Sets it to 100 * part / whole, unless the whole is 0.
void pmu_set_share_note(struct pmu_notes *notes, const char *measure, const char *event,
                        uint64_t part, uint64_t whole);

// Adds `column` under the name NAME(EVENT).
void pmu_add_event_column(struct pmu_table *table, struct pmu_column column, const char *event);

// Adds the columns of each event, perhaps with children(EVENT) and children_pct(EVENT).
void pmu_add_cost_columns(struct pmu_table *table, const struct pmu_event_totals *events,
                          bool has_children);

// Fills pct, samples and the period of one event, and returns the next cell.
struct pmu_cell *pmu_put_own_cost(struct pmu_cell *cells, struct pmu_cost cost, uint64_t whole);

// Fills the cost columns of a row from an item of the costs, and returns the next cell. `children`
// may be NULL.
struct pmu_cell *pmu_put_cost_cells(struct pmu_cell *cells,
                                    const struct pmu_interval_totals *totals, pmu_tuple row,
                                    const struct pmu_costs *own, const struct pmu_costs *children,
                                    size_t item);

// Adds the notes above, and "exact_samples(EVENT)" and "exact_pct(EVENT)" for events that have
// exact samples, or for all if `is_exactness_asked`.
void pmu_note_events(struct pmu_notes *notes, const struct pmu_event_totals *events,
                     bool is_exactness_asked);

// Whether pmu_note_events() would write a note of this key.
bool pmu_is_note_of_events(const char *key, const struct pmu_event_totals *events);

// Renames each of these key columns to "tag(NAME)" if it is a tag that has the name of another
// column. It is a usage error if two columns still have one name, as an event can cause.
PMU_MUST_CHECK struct pmu_error *pmu_dedupe_column_names(struct pmu_table *table, size_t first_key,
                                                         size_t keys);

// The key that a column holds: its name, or the NAME of "tag(NAME)".
struct pmu_span pmu_key_of_column(const char *name);
