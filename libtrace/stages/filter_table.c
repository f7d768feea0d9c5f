#include "libtrace/stages/filter_table.h"

#include "libtrace/model/roster.h"

// What the conditions make of a table's rows and runs.
struct sifting {
    struct pmu_conditions *conditions;
    const struct pmu_run *run;
    const struct pmu_table *table;
    struct pmu_roster roster;
    bool *keeps_row, *keeps_group;
    bool drops_all_runs;
    const char *lost_tag;     // one that a condition asks for, and that the table does not keep
    uint64_t dropped_by_code; // rows
};

static void sifting_deinit(struct sifting *sifting)
{
    pmu_roster_deinit(&sifting->roster);
    free(sifting->keeps_row);
    free(sifting->keeps_group);
}

static bool *all_true(size_t count)
{
    return memset(pmu_alloc(count + 1, sizeof(bool)), true, count * sizeof(bool));
}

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

// Returns how many rows the condition fails in.
static uint64_t judge_rows(struct sifting *sifting, struct pmu_condition *condition, size_t column)
{
    PMU_AUTO_BUFFER text = {0};
    uint64_t failures = 0;
    condition->was_asked = true;
    for (size_t row = 0; row < sifting->table->row_count; row++) {
        text.count = 0;
        pmu_put_cell(&text, pmu_table_row(sifting->table, row)[column]);
        bool holds = pmu_condition_holds(condition, pmu_buffer_text(&text));
        // A function's name stands for all its namesakes, whose cells read "NAME (QUALIFIER)".
        const char *qualifier = condition->kind == PMU_BY_SYMBOL ? strstr(text.at, " (") : NULL;
        if (qualifier && pmu_span_ends(pmu_buffer_span(&text), ")")) {
            text.count = (size_t)(qualifier - text.at);
            holds |= pmu_condition_holds(condition, pmu_buffer_text(&text));
        }
        sifting->keeps_row[row] &= holds;
        failures += !holds;
    }
    return failures;
}

static struct pmu_error *apply(struct sifting *sifting, struct pmu_condition *condition)
{
    const struct pmu_roster *roster = &sifting->roster;
    bool is_of_runs = condition->kind == PMU_BY_TAG && pmu_roster_has_tag(roster, condition->key);
    for (size_t i = 0; is_of_runs && i < roster->groups.count; i++)
        sifting->keeps_group[i] &= pmu_condition_holds(
            condition, pmu_run_group_tag(&roster->groups.at[i], condition->key));
    size_t column;
    if (pmu_table_find_column(sifting->table, condition->key, &column)) {
        uint64_t failures = judge_rows(sifting, condition, column);
        // Any key that is not known as a tag may be one such as srcline.
        if (condition->kind >= PMU_BY_MODULE && !is_of_runs)
            sifting->dropped_by_code += failures;
    } else if (condition->kind == PMU_BY_TAG) {
        const char *value = pmu_run_tag(sifting->run, condition->key);
        sifting->drops_all_runs |= !is_of_runs && !pmu_condition_holds(condition, value);
        if (!is_of_runs && !value && sifting->table->kind)
            sifting->lost_tag = condition->key;
    } else if (condition->kind != PMU_BY_EVENT) {
        return pmu_fail("the table has no column '%s' to filter by; filter where it is made, or "
                        "add that key there",
                        condition->key);
    }
    return NULL;
}

// Drops the rows of a profile that were there only for the events that -e leaves out.
static void drop_rows_of_other_events(struct sifting *sifting)
{
    const struct pmu_table *table = sifting->table;
    PMU_AUTO_VEC(size_t) costs = {0};
    bool loses_events = false;
    for (size_t column = 0; column < table->columns.count; column++) {
        const char *name = table->columns.at[column].name;
        if (!pmu_span_starts(pmu_span_of(name), "samples(") &&
            !pmu_span_starts(pmu_span_of(name), "children("))
            continue;
        if (is_about_other_event(sifting->conditions, table, name))
            loses_events = true;
        else
            pmu_vec_push(&costs, column);
    }
    for (size_t row = 0; loses_events && row < table->row_count; row++) {
        bool has_cost = false;
        pmu_each (column, &costs) {
            double cost = 0;
            has_cost |= pmu_cell_number(pmu_table_row(table, row)[*column], &cost) && cost > 0;
        }
        sifting->keeps_row[row] &= has_cost;
    }
}

static struct pmu_error *sift(struct sifting *sifting)
{
    const struct pmu_table *table = sifting->table;
    struct pmu_roster *roster = &sifting->roster;
    pmu_roster_add_table(roster, table, sifting->run);
    sifting->keeps_row = all_true(table->row_count);
    sifting->keeps_group = all_true(roster->groups.count);
    pmu_each (condition, sifting->conditions)
        if (pmu_condition_is_set(condition))
            PMU_TRY(apply(sifting, condition));
    if (sifting->drops_all_runs) {
        memset(sifting->keeps_row, false, table->row_count * sizeof(bool));
        memset(sifting->keeps_group, false, roster->groups.count * sizeof(bool));
    }
    if (table->kind && strcmp(table->kind, "agg") == 0)
        drop_rows_of_other_events(sifting);
    PMU_AUTO_POOLS pools = {0};
    if (!roster->has_gaps && pmu_roster_find_pools(roster, table, &pools) &&
        !pmu_pools_sift_rows(&pools, roster, sifting->keeps_group, sifting->keeps_row))
        return pmu_fail("the table adds up runs that differ in their exit status; filter where it "
                        "is made, or add the key 'exit' there");
    return NULL;
}

// The sum of the counts that a column loses.
static uint64_t dropped_from(const struct sifting *sifting, size_t column, bool is_kept)
{
    uint64_t dropped = 0;
    for (size_t row = 0; row < sifting->table->row_count; row++) {
        struct pmu_cell cell = pmu_table_row(sifting->table, row)[column];
        if (!(is_kept && sifting->keeps_row[row]) && cell.kind == PMU_CELL_COUNT)
            dropped += cell.count;
    }
    return dropped;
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
        PMU_AUTO_FREE char *exact = pmu_format("exact_%s", column);
        lower_total(notes, exact, dropped);
        lower_total(notes, "samples", dropped);
        pmu_notes_add(notes, PMU_LOSS_FILTERED, dropped);
    }
}

// Takes the runs that are dropped out of the totals, and notes the others.
static void discount_runs(struct sifting *sifting, struct pmu_table *kept)
{
    static const char *const totals[] = {PMU_RUNS_NOTE, PMU_TIMED_RUNS_NOTE, PMU_ELAPSED_NOTE,
                                         PMU_FAILED_RUNS_NOTE, PMU_UNCOUNTED_NOTE};
    struct pmu_roster *roster = &sifting->roster;
    for (size_t i = 0; i < roster->groups.count; i++) {
        const struct pmu_run_group *group = &roster->groups.at[i];
        if (sifting->keeps_group[i])
            continue;
        pmu_notes_add(&kept->notes, "runs_filtered_out", group->runs);
        lower_total(&kept->notes, PMU_RUNS_NOTE, group->runs);
        lower_total(&kept->notes, PMU_TIMED_RUNS_NOTE, group->is_timed ? group->runs : 0);
        lower_total(&kept->notes, PMU_ELAPSED_NOTE, group->elapsed_ns);
        if (pmu_exit_is_failure(pmu_run_group_tag(group, PMU_TAG_EXIT)))
            lower_total(&kept->notes, PMU_FAILED_RUNS_NOTE, group->runs);
    }
    if (sifting->drops_all_runs && kept->kind) {
        pmu_notes_add(&kept->notes, PMU_RUNS_NOTE, 0);
        for (size_t i = 0; i < PMU_COUNT_OF(totals); i++)
            lower_total(&kept->notes, totals[i], UINT64_MAX);
    }
    pmu_roster_keep(roster, sifting->keeps_group);
    pmu_roster_write_notes(roster, kept);
}

static uint64_t total_of_event(const struct pmu_notes *notes, const char *measure,
                               struct pmu_span event)
{
    PMU_AUTO_FREE char *key = pmu_format("%s(%.*s)", measure, PMU_SPAN_ARGS(event));
    const struct pmu_note *note = pmu_notes_find(notes, key);
    return note ? note->total : 0;
}

// Unless all were, the rows do not tell how many of the samples that are left were exact.
static bool loses_exactness(const struct sifting *sifting, struct pmu_span event)
{
    const struct pmu_table *table = sifting->table;
    PMU_AUTO_FREE char *samples = pmu_format("samples(%.*s)", PMU_SPAN_ARGS(event));
    size_t column;
    return pmu_table_find_column(table, samples, &column) && dropped_from(sifting, column, true) &&
           total_of_event(&table->notes, "exact_samples", event) !=
               total_of_event(&table->notes, "total_samples", event);
}

static void copy_notes(const struct sifting *sifting, struct pmu_notes *kept)
{
    pmu_each (note, &sifting->table->notes) {
        struct pmu_notes one = {.at = (struct pmu_note *)note, .count = 1};
        bool is_stale =
            pmu_is_roster_note(note->key) || (pmu_span_starts(pmu_span_of(note->key), "exact_") &&
                                              loses_exactness(sifting, subject_of(note->key)));
        if (!is_stale && !is_about_other_event(sifting->conditions, sifting->table, note->key))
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
    PMU_AUTO(sifting_deinit) struct sifting sifting = {conditions, run, table};
    PMU_TRY(sift(&sifting));
    kept->kind = table->kind;
    copy_notes(&sifting, &kept->notes);
    PMU_AUTO_FREE size_t *columns = pmu_alloc(table->columns.count, sizeof(*columns));
    bool has_children = false;
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct pmu_column *column = &table->columns.at[i];
        bool is_kept = !is_about_other_event(conditions, table, column->name);
        discount(&kept->notes, column->name, dropped_from(&sifting, i, is_kept));
        has_children |= pmu_span_starts(pmu_span_of(column->name), "children(");
        if (is_kept)
            columns[pmu_table_add_column(kept, *column)] = i;
    }
    copy_cells(table, sifting.keeps_row, columns, kept);
    if (kept->row_count < table->row_count)
        pmu_notes_add(&kept->notes, "rows_filtered_out", table->row_count - kept->row_count);
    if (has_children && sifting.dropped_by_code)
        pmu_notes_add(&kept->notes, PMU_CODE_FILTERED_NOTE, sifting.dropped_by_code);
    if (sifting.lost_tag && sifting.drops_all_runs)
        pmu_notes_warn(&kept->notes,
                       "a table that does not keep the tag '%s' is left out, though its runs may "
                       "have had it; filter where it is made",
                       sifting.lost_tag);
    discount_runs(&sifting, kept);
    return NULL;
}
