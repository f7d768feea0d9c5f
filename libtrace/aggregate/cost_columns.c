#include "libtrace/aggregate/cost_columns.h"

#include "libtrace/aggregate/keys.h"

bool pmu_split_event_name(const char *name, struct pmu_span *measure, struct pmu_span *event)
{
    if (!pmu_span_cut(pmu_span_of(name), '(', measure, event) || !pmu_span_ends(*event, ")"))
        return false;
    event->size--;
    return true;
}

// The X of "MEASURE(X)", or a NULL span.
static struct pmu_span subject_of(const char *name, const char *wanted)
{
    struct pmu_span measure, subject;
    return pmu_split_event_name(name, &measure, &subject) && pmu_span_is(measure, wanted)
               ? subject
               : pmu_span(NULL, 0);
}

struct pmu_span pmu_event_of_samples_column(const char *name)
{
    return subject_of(name, "samples");
}

struct pmu_span pmu_key_of_column(const char *name)
{
    return subject_of(name, "tag").at ? subject_of(name, "tag") : pmu_span_of(name);
}

bool pmu_is_cost_column(struct pmu_span name)
{
    return pmu_span_ends(name, ")") &&
           (pmu_span_starts(name, "samples(") || pmu_span_starts(name, "pct(") ||
            pmu_span_starts(name, "children(") || pmu_span_starts(name, "children_pct("));
}

bool pmu_is_profile_table(const struct pmu_table *table)
{
    if (table->kind)
        return strcmp(table->kind, PMU_PROFILE_KIND) == 0;
    pmu_each (column, &table->columns) {
        if (pmu_event_of_samples_column(column->name).at)
            return true;
    }
    return false;
}

bool pmu_find_event_column(const struct pmu_table *table, const char *measure,
                           struct pmu_span event, size_t *column)
{
    PMU_AUTO_FREE char *name =
        measure ? pmu_format("%s(%.*s)", measure, PMU_SPAN_ARGS(event)) : pmu_span_copy(event);
    return pmu_table_find_column(table, name, column);
}

const struct pmu_note *pmu_find_event_note(const struct pmu_notes *notes, const char *measure,
                                           const char *event)
{
    PMU_AUTO_FREE char *key = pmu_format("%s(%s)", measure, event);
    return pmu_notes_find(notes, key);
}

void pmu_add_event_column(struct pmu_table *table, struct pmu_column column, const char *event)
{
    PMU_AUTO_FREE char *name = pmu_format("%s(%s)", column.name, event);
    column.name = name;
    pmu_table_add_column(table, column);
}

static struct pmu_column share_column(const char *name)
{
    return (struct pmu_column){name, NULL, PMU_COLUMN_DERIVED, PMU_COLUMN_SHARE, .decimals = 2};
}

static struct pmu_column sum_column(const char *name)
{
    return (struct pmu_column){name, NULL, PMU_COLUMN_ADDITIVE};
}

void pmu_add_cost_columns(struct pmu_table *table, const struct pmu_event_totals *events,
                          bool has_children)
{
    pmu_each (event, &events->order) {
        const char *name = events->at[*event].name;
        pmu_add_event_column(table, share_column("pct"), name);
        pmu_add_event_column(table, sum_column("samples"), name);
        pmu_table_add_column(table, sum_column(name));
        if (has_children) {
            pmu_add_event_column(table, sum_column("children"), name);
            pmu_add_event_column(table, share_column("children_pct"), name);
        }
    }
}

struct pmu_cell *pmu_put_own_cost(struct pmu_cell *cells, struct pmu_cost cost, uint64_t whole)
{
    if (cost.is_known) {
        cells[0] = pmu_cell_percent(cost.period, whole);
        cells[1] = pmu_cell_count(cost.samples);
        cells[2] = pmu_cell_count(cost.period);
    }
    return cells + 3;
}

struct pmu_cell *pmu_put_cost_cells(struct pmu_cell *cells,
                                    const struct pmu_interval_totals *totals, pmu_tuple row,
                                    const struct pmu_costs *own, const struct pmu_costs *children,
                                    size_t item)
{
    pmu_each (event, &totals->aggregate->events.order) {
        uint64_t whole = pmu_whole_of_row(totals, *event, row);
        struct pmu_cost cost = pmu_cost_of(own, *event, item);
        struct pmu_cost inclusive = children ? pmu_cost_of(children, *event, item) : cost;
        cost.is_known |= inclusive.is_known;
        cells = pmu_put_own_cost(cells, cost, whole);
        if (!children)
            continue;
        if (inclusive.is_known) {
            cells[0] = pmu_cell_count(inclusive.period);
            cells[1] = pmu_cell_percent(inclusive.period, whole);
        }
        cells += 2;
    }
    return cells;
}

void pmu_add_event_note(struct pmu_notes *notes, const char *measure, const char *event,
                        uint64_t amount)
{
    PMU_AUTO_FREE char *key = pmu_format("%s(%s)", measure, event);
    pmu_notes_add(notes, key, amount);
}

void pmu_set_share_note(struct pmu_notes *notes, const char *measure, const char *event,
                        uint64_t part, uint64_t whole)
{
    PMU_AUTO_FREE char *key = pmu_format("%s(%s)", measure, event);
    if (whole)
        pmu_notes_set(notes, key, "%.2f", pmu_cell_percent(part, whole).real);
}

void pmu_note_events(struct pmu_notes *notes, const struct pmu_event_totals *events,
                     bool is_exactness_asked)
{
    PMU_AUTO_BUFFER names = {0};
    pmu_each (event, &events->order)
        pmu_putf(&names, "%s%s", names.count ? "," : "", events->at[*event].name);
    if (names.count)
        pmu_notes_set(notes, "events", "%s", pmu_buffer_text(&names));
    pmu_each (number, &events->order) {
        const struct pmu_event_total *event = &events->at[*number];
        PMU_AUTO_FREE char *unit_key = pmu_format("unit(%s)", event->name);
        if (*event->unit)
            pmu_notes_set(notes, unit_key, "%s", event->unit);
        pmu_add_event_note(notes, "total", event->name, event->cost.period);
        pmu_add_event_note(notes, "total_samples", event->name, event->cost.samples);
        if (event->exact || (is_exactness_asked && !event->is_exactness_unknown)) {
            pmu_add_event_note(notes, "exact_samples", event->name, event->exact);
            pmu_set_share_note(notes, "exact_pct", event->name, event->exact, event->cost.samples);
        }
    }
}

bool pmu_is_note_of_events(const char *key, const struct pmu_event_totals *events)
{
    struct pmu_span measure, event;
    if (!pmu_split_event_name(key, &measure, &event))
        return events->count && strcmp(key, "events") == 0;
    return pmu_strings_find(&events->names, event) != PMU_NOT_FOUND &&
           (pmu_span_is(measure, "unit") || pmu_span_is(measure, "total") ||
            pmu_span_is(measure, "total_samples") || pmu_span_starts(measure, "exact_"));
}

struct pmu_error *pmu_dedupe_column_names(struct pmu_table *table, size_t first_key, size_t keys)
{
    for (size_t i = first_key; i < first_key + keys; i++) {
        const char *name = table->columns.at[i].name;
        for (size_t other = 0; other < table->columns.count && !pmu_is_builtin_key(name); other++) {
            if (other == i || table->columns.at[other].name != name)
                continue;
            PMU_AUTO_FREE char *renamed = pmu_format("tag(%s)", name);
            pmu_table_rename_column(table, i, renamed);
        }
    }
    for (size_t i = 0, first = 0; i < table->columns.count; i++)
        if (pmu_table_find_column(table, table->columns.at[i].name, &first) && first != i)
            return pmu_misuse("two columns would be named '%s'; leave that key or event out",
                              table->columns.at[i].name);
    return NULL;
}
