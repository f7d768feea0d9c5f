#include "libtrace/stages/filter_table.h"

// The EVENT of a name such as "samples(EVENT)"; else the whole name.
static struct pmu_span subject_of(const char *name)
{
    struct pmu_span measure, subject;
    if (!pmu_span_cut(pmu_span_of(name), '(', &measure, &subject) || !pmu_span_ends(subject, ")"))
        return pmu_span_of(name);
    return pmu_span_head(subject, subject.size - 1);
}

// Whether a column or note is about an event that -e leaves out. In pmu-agg's tables the events
// are those with a samples() column; in a user's, all but the keys.
static bool is_about_other_event(struct pmu_conditions *conditions, const struct pmu_table *table,
                                 const char *name)
{
    struct pmu_condition *events = &conditions->at[PMU_BY_EVENT];
    size_t column;
    if (!pmu_condition_is_set(events) || pmu_table_find_column(table, events->key, &column))
        return false;
    PMU_AUTO_FREE char *event = pmu_span_copy(subject_of(name));
    PMU_AUTO_FREE char *samples = pmu_format("samples(%s)", event);
    bool is_event = pmu_table_find_column(table, samples, &column) ||
                    (!table->kind && pmu_table_find_column(table, event, &column) &&
                     table->columns.at[column].role != PMU_COLUMN_KEY);
    return is_event && !pmu_condition_holds(events, event);
}

// Clears `keep` for the rows where the condition fails.
static struct pmu_error *apply(struct pmu_condition *condition, const struct pmu_run *run,
                               const struct pmu_table *table, bool *keep)
{
    size_t column;
    if (pmu_table_find_column(table, condition->key, &column)) {
        PMU_AUTO_BUFFER text = {0};
        condition->was_asked = true;
        for (size_t row = 0; row < table->row_count; row++) {
            text.count = 0;
            pmu_put_cell(&text, pmu_table_row(table, row)[column]);
            keep[row] &= pmu_condition_holds(condition, pmu_buffer_text(&text));
        }
    } else if (condition->kind == PMU_BY_TAG) {
        if (!pmu_condition_holds(condition, pmu_run_tag(run, condition->key)))
            memset(keep, 0, table->row_count * sizeof(*keep));
    } else if (condition->kind != PMU_BY_EVENT) {
        return pmu_fail("the table has no column '%s' to filter by; filter where it is made, or "
                        "add that key there",
                        condition->key);
    }
    return NULL;
}

static void lower_total(struct pmu_notes *notes, const char *key, uint64_t amount)
{
    const struct pmu_note *note = pmu_notes_find(notes, key);
    if (note && note->kind == PMU_NOTE_TOTAL)
        pmu_notes_add(notes, key, 0 - PMU_MIN(amount, note->total));
}

// Takes what a column loses out of the totals that pmu-agg notes for it.
static void discount(struct pmu_notes *notes, const char *column, uint64_t dropped)
{
    bool is_samples = pmu_span_starts(pmu_span_of(column), "samples(");
    PMU_AUTO_FREE char *key =
        is_samples ? pmu_format("total_%s", column) : pmu_format("total(%s)", column);
    lower_total(notes, key, dropped);
    if (is_samples && dropped) {
        lower_total(notes, "samples", dropped);
        pmu_notes_add(notes, PMU_LOSS_FILTERED, dropped);
    }
}

static void copy_notes(struct pmu_conditions *conditions, const struct pmu_table *table,
                       struct pmu_notes *kept)
{
    pmu_each (note, &table->notes) {
        struct pmu_notes one = {.at = (struct pmu_note *)note, .count = 1};
        if (!is_about_other_event(conditions, table, note->key))
            pmu_notes_merge(kept, &one);
    }
}

static void copy_cells(const struct pmu_table *table, const bool *keep, const size_t *columns,
                       struct pmu_table *kept)
{
    for (size_t row = 0; row < table->row_count; row++) {
        if (!keep[row])
            continue;
        struct pmu_cell *cells = pmu_table_add_row(kept);
        for (size_t i = 0; i < kept->columns.count; i++) {
            struct pmu_cell cell = pmu_table_row(table, row)[columns[i]];
            cells[i] = cell.kind == PMU_CELL_TEXT ? pmu_table_text(kept, cell.text) : cell;
        }
    }
}

struct pmu_error *pmu_filter_table(struct pmu_conditions *conditions, const struct pmu_run *run,
                                   const struct pmu_table *table, struct pmu_table *kept)
{
    PMU_AUTO_FREE bool *keep = pmu_alloc(table->row_count, sizeof(*keep));
    memset(keep, true, table->row_count * sizeof(*keep));
    pmu_each (condition, conditions)
        if (pmu_condition_is_set(condition))
            PMU_TRY(apply(condition, run, table, keep));

    kept->kind = table->kind;
    copy_notes(conditions, table, &kept->notes);
    PMU_AUTO_FREE size_t *columns = pmu_alloc(table->columns.count, sizeof(*columns));
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct pmu_column *column = &table->columns.at[i];
        bool is_kept = !is_about_other_event(conditions, table, column->name);
        uint64_t dropped = 0;
        for (size_t row = 0; row < table->row_count; row++)
            if (!(is_kept && keep[row]) && pmu_table_row(table, row)[i].kind == PMU_CELL_COUNT)
                dropped += pmu_table_row(table, row)[i].count;
        discount(&kept->notes, column->name, dropped);
        if (is_kept)
            columns[pmu_table_add_column(kept, *column)] = i;
    }
    copy_cells(table, keep, columns, kept);
    if (kept->row_count < table->row_count)
        pmu_notes_add(&kept->notes, "rows_filtered_out", table->row_count - kept->row_count);
    return NULL;
}
