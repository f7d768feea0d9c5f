#include "libtrace/reports/branches/report.h"

#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/aggregate/run_notes.h"
#include "libtrace/base/sort.h"
#include "libtrace/reports/branches/jackknife.h"
#include "libtrace/reports/branches/line_up.h"

static const double confidence = 0.95;

// A source of stacks, and its values for the keys that do not describe code.
struct placed_source {
    pmu_tuple context;
    const struct pmu_source_tallies *tallies;
};

struct report {
    struct pmu_row_builder builder;
    struct pmu_branch_profile *profile;
    struct pmu_code_reader code;
    struct pmu_arena texts;
    PMU_VEC(struct placed_source) sources; // by variant and context
    struct pmu_table line_keys, variants;  // the first is by a row of the comparison
    size_t baseline;
    size_t measure, change, place, rank; // columns; 0 for one that the table lacks

    PMU_VEC(pmu_fold_set) folds;              // by variant
    PMU_VEC(struct pmu_jackknife) jackknives; // with a baseline, by entry
};

static void report_deinit(struct report *report)
{
    pmu_row_builder_deinit(&report->builder);
    pmu_code_reader_deinit(&report->code);
    pmu_arena_deinit(&report->texts);
    pmu_vec_deinit(&report->sources);
    pmu_table_deinit(&report->line_keys);
    pmu_table_deinit(&report->variants);
    pmu_vec_deinit(&report->folds);
    pmu_vec_deinit(&report->jackknives);
}

// ---- Keys and variants ----

static struct pmu_error *set_keys(struct report *report)
{
    struct pmu_row_builder *builder = &report->builder;
    struct pmu_tuples *tuples = &builder->lines.tuples;
    PMU_TRY(pmu_read_report_keys(builder->request, &builder->keys, &report->texts));
    pmu_each (key, &builder->keys) {
        bool is_by = builder->request->by && key == builder->keys.at;
        struct pmu_key own = {key->name, PMU_DIMENSION_OTHER,
                              key->origin == PMU_FROM_ADDRESS  ? PMU_KEY_ADDRESS
                              : key->origin == PMU_FROM_CYCLES ? PMU_KEY_NUMBER
                                                               : PMU_KEY_TEXT};
        if (key->origin == PMU_FROM_ROW && (!is_by || pmu_is_builtin_key(key->name))) {
            PMU_TRY(pmu_check_sort_key(&report->profile->aggregate, key->name));
            own.type = pmu_key_named(key->name).type;
        }
        pmu_tuples_add_key(tuples, own);
    }
    builder->comparison =
        pmu_comparison_of(&builder->lines, builder->request->by ? builder->keys.at->name : NULL);
    return NULL;
}

static pmu_tuple context_of(struct report *report, struct pmu_stack_source source)
{
    const struct pmu_aggregate *aggregate = &report->profile->aggregate;
    struct pmu_tuples *tuples = &report->builder.lines.tuples;
    pmu_tuple context = 0;
    for (size_t i = 0, key; i < report->builder.keys.count; i++) {
        struct pmu_report_key wanted = report->builder.keys.at[i];
        struct pmu_function_name value = {"", "", ""};
        if (wanted.origin == PMU_FROM_EVENT)
            value.name = aggregate->events.at[source.event].name;
        else if (wanted.origin == PMU_FROM_ROW &&
                 pmu_tuples_find_key(&aggregate->tuples, wanted.name, &key))
            value = pmu_value_parts(&aggregate->tuples,
                                    pmu_tuple_values(&aggregate->tuples, source.row)[key]);
        context = pmu_tuple_with(tuples, context, i, pmu_value_of_function(tuples, value));
    }
    return context;
}

// Variants come in their natural order: 2 before 10, and 0.25 seconds before 0.5.
static int compare_sources(const void *left, const void *right, void *tuples)
{
    pmu_tuple a = ((const struct placed_source *)left)->context;
    pmu_tuple b = ((const struct placed_source *)right)->context;
    if (a == b)
        return 0;
    const struct pmu_key *key = ((const struct pmu_tuples *)tuples)->keys.at;
    const char *x = pmu_tuple_text(tuples, a, 0), *y = pmu_tuple_text(tuples, b, 0);
    int order = key->type == PMU_KEY_SECONDS
                    ? pmu_cell_compare(pmu_key_cell(key, x), pmu_key_cell(key, y))
                    : strverscmp(x, y);
    return order ? order : pmu_tuples_compare(tuples, a, b);
}

static struct pmu_error *find_variants(struct report *report)
{
    const struct pmu_branch_request *request = report->builder.request;
    struct pmu_comparison *comparison = &report->builder.comparison;
    pmu_each (tallies, &report->profile->aggregate.branches.of_source)
        pmu_vec_push(&report->sources,
                     (struct placed_source){context_of(report, tallies->source), tallies});
    pmu_vec_reserve(&report->sources, 0);
    qsort_r(report->sources.at, report->sources.count, sizeof(*report->sources.at), compare_sources,
            &report->builder.lines.tuples);
    pmu_each (source, &report->sources) {
        uint32_t variant = pmu_comparison_variant(comparison, source->context);
        pmu_vec_extend_to(&report->folds, (size_t)variant + 1);
        report->folds.at[variant] |= 1U << source->tallies->source.fold;
    }
    if (request->by && comparison->variants.count && !comparison->variants.at[0] &&
        !pmu_is_builtin_key(report->builder.keys.at->name))
        return pmu_misuse("--by: %s has no tag '%s'; set one with pmu-cat --tag, or use file, run, "
                          "event or comm",
                          comparison->variants.count > 1 ? "part of the input" : "the input",
                          request->by);
    PMU_AUTO_TABLE no_rows = {0};
    pmu_comparison_tables(comparison, &no_rows, &report->variants);
    return pmu_find_baseline(&report->variants, request->baseline, &report->baseline);
}

// ---- Columns and rows ----

// A view hides the columns that only -s has.
static bool is_shown(const struct pmu_row_builder *builder, const struct pmu_column *column)
{
    if (pmu_is_summing(builder))
        return column->role == PMU_COLUMN_ADDITIVE || column->flags & PMU_COLUMN_OF_SUMS;
    return !(column->flags & PMU_COLUMN_HIDDEN) &&
           (builder->request->disassembles || !(column->flags & PMU_COLUMN_LISTING));
}

// The call fails as long as any name is there twice, so only its last result counts.
static struct pmu_error *rename_tags(const struct pmu_row_builder *builder)
{
    struct pmu_error *error = NULL;
    for (size_t i = 0; i < builder->keys.count; i++) {
        if (builder->keys.at[i].origin != PMU_FROM_ROW)
            continue;
        pmu_error_destroy(error);
        error = pmu_dedupe_column_names(builder->table, i, 1);
    }
    return error;
}

static struct pmu_error *add_columns(struct report *report)
{
    struct pmu_row_builder *builder = &report->builder;
    struct pmu_table *table = builder->table;
    const struct pmu_branch_view *view = builder->request->view;
    PMU_AUTO_FREE char *kind = pmu_format("lbr-%s", view->name);
    table->kind = pmu_table_keep(table, pmu_span_of(kind));
    pmu_each (key, &builder->keys)
        pmu_table_add_column(table, (struct pmu_column){key->heading ? key->heading : key->name});
    for (size_t i = 0; i < view->column_count; i++) {
        struct pmu_column column = view->columns[i];
        if (!is_shown(builder, &column))
            continue;
        column.flags &= ~(unsigned)PMU_COLUMN_HIDDEN;
        builder->positions[i] = pmu_table_add_column(table, column) + 1;
        // A sum may lack the view's own measure.
        if ((view->measure && strcmp(column.name, view->measure) == 0) ||
            (!report->measure && strcmp(column.name, "pct") == 0))
            report->measure = builder->positions[i] - 1;
    }
    static const struct pmu_column changes[] = {
        PMU_FIGURE_COLUMN("change", 2, PMU_COLUMN_COMPARED),
        PMU_FIGURE_COLUMN("change_lo", 2, PMU_COLUMN_COMPARED),
        PMU_FIGURE_COLUMN("change_hi", 2, PMU_COLUMN_COMPARED),
    };
    if (builder->request->baseline)
        report->change = pmu_table_add_columns(table, changes, PMU_COUNT_OF(changes));
    if (!pmu_is_summing(builder))
        report->place = pmu_table_add_column(table, (struct pmu_column){PMU_COLUMN_SYMOFF});
    report->rank = pmu_table_add_column(
        table, (struct pmu_column){PMU_COLUMN_RANK, .flags = PMU_COLUMN_HIDDEN});
    static const struct pmu_column parts[PMU_PLACE_PARTS] = {
        {"from_place", .flags = PMU_COLUMN_HIDDEN},
        {"to_place", .flags = PMU_COLUMN_HIDDEN},
        {"from_offset", .flags = PMU_COLUMN_HIDDEN},
        {"to_offset", .flags = PMU_COLUMN_HIDDEN},
    };
    if (builder->request->splits_places && !pmu_is_summing(builder))
        builder->place_parts = pmu_table_add_columns(table, parts, PMU_PLACE_PARTS);
    return rename_tags(builder);
}

// The stacks of each context make a flow of their own. `left_out` has a bit for each group of
// stacks to do without. Returns what pmu_finish_rows() does.
static bool add_rows(struct report *report, uint32_t left_out)
{
    struct pmu_row_builder *builder = &report->builder;
    PMU_AUTO(pmu_free_at) pmu_source_list sources = {0};
    pmu_each (source, &report->sources) {
        pmu_set_context(builder, source->context);
        uint32_t group =
            pmu_group_of_fold(report->folds.at[builder->variant], source->tallies->source.fold);
        if (!(left_out >> group & 1))
            pmu_vec_push(&sources, source->tallies);
        if (source + 1 < report->sources.at + report->sources.count &&
            source[1].context == source->context)
            continue;
        pmu_flow_init(&builder->flow, report->profile, &report->code, &sources,
                      pmu_detail_of_request(builder->request));
        pmu_flow_account(&builder->flow, builder->notes);
        // Most views have a row for each range or edge. Room that is made at once has huge pages.
        if (!pmu_is_summing(builder))
            pmu_vec_reserve(&builder->table->cells,
                            builder->flow.transfers.count * builder->table->columns.count);
        builder->request->view->find_items(builder);
        pmu_flow_deinit(&builder->flow);
        sources.count = 0;
    }
    return pmu_finish_rows(builder);
}

// ---- Changes ----

// The figure that is compared, or NaN.
static double figure_of(const struct report *report, const struct pmu_report_entry *entry)
{
    double figure;
    const struct pmu_cell *cells = pmu_table_row(report->builder.table, entry->first_row);
    return entry->row_count && pmu_cell_number(cells[report->measure], &figure) ? figure : NAN;
}

// What an entry has in common with its replicates.
struct entry_key {
    uint64_t place, tuple_and_module;
};

static struct entry_key key_of(const struct pmu_report_entry *entry)
{
    return (struct entry_key){(uintptr_t)entry->place,
                              pmu_pair(entry->tuple, entry->place ? entry->module : 0)};
}

// Each replicate is added to the end of the report, and taken off again.
static void run_jackknife(struct report *report)
{
    struct pmu_row_builder *builder = &report->builder;
    PMU_SET(struct entry_key) keys = {0};
    pmu_each (entry, &builder->entries) {
        pmu_vec_push(&keys, key_of(entry));
        pmu_vec_push(&report->jackknives,
                     (struct pmu_jackknife){figure_of(report, entry), entry->order.weight});
    }
    uint32_t groups = 0;
    pmu_each (folds, &report->folds)
        groups |= pmu_groups_of_folds(*folds);
    struct pmu_table *table = builder->table;
    size_t rows = table->row_count, ends = builder->ends.count;
    struct pmu_notes *notes = builder->notes;
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes unwanted = {0};
    builder->notes = &unwanted;
    for (uint32_t bit = 1; bit <= groups && groups > 1; bit <<= 1) {
        add_rows(report, bit);
        for (size_t i = keys.count; i < builder->entries.count; i++) {
            const struct pmu_report_entry *entry = &builder->entries.at[i];
            struct entry_key key = key_of(entry);
            uint32_t own = pmu_set_find(&keys, &key);
            if (own != PMU_NOT_FOUND && pmu_groups_of_folds(report->folds.at[entry->variant]) & bit)
                pmu_jackknife_add(&report->jackknives.at[own], figure_of(report, entry),
                                  entry->order.weight);
        }
        builder->first_entry = builder->entries.count = keys.count;
        builder->ends.count = ends;
        table->row_count = table->row_ids.count = rows;
        table->cells.count = rows * table->columns.count;
    }
    builder->notes = notes;
    pmu_set_deinit(&keys);
}

static struct pmu_estimate estimate_of(const struct report *report,
                                       const struct pmu_report_entry *entry)
{
    return pmu_jackknife_estimate(&report->jackknives.at[entry - report->builder.entries.at],
                                  report->folds.at[entry->variant], confidence);
}

// Fills three cells: the change and its interval.
static void put_change(const struct report *report, const struct pmu_report_entry *entry,
                       const struct pmu_report_entry *baseline, struct pmu_cell *cells)
{
    struct pmu_estimate own = estimate_of(report, entry), base = estimate_of(report, baseline);
    cells[0] = pmu_cell_real(own.value / base.value);
    if (entry == baseline)
        return;
    struct pmu_bounds bounds = pmu_bounds_of_ratio(own, base, confidence);
    cells[1] = pmu_cell_real(bounds.lo);
    cells[2] = pmu_cell_real(bounds.hi);
}

static void note_intervals(const struct report *report)
{
    struct pmu_notes *notes = report->builder.notes;
    pmu_notes_set(notes, "confidence", "%g%%", 100 * confidence);
    pmu_each (folds, &report->folds) {
        if (__builtin_popcount(*folds) == 1)
            pmu_notes_merge_text(notes, "intervals",
                                 "missing where a variant is one partial result, or a few stacks");
        else if (pmu_are_folds_of_one_run(*folds))
            pmu_notes_merge_text(notes, "intervals",
                                 "of sampling error alone, without the noise between runs");
    }
}

// ---- Ranking ----

static int compare_cells(const struct pmu_table *table, size_t a, size_t b)
{
    int order = 0;
    for (size_t column = 0; !order && column < table->columns.count; column++)
        order = pmu_cell_compare(pmu_table_row(table, a)[column], pmu_table_row(table, b)[column]);
    return order;
}

// An entry that has rows, with the size of its whole line, inverted to put the greatest first.
struct ranked {
    struct pmu_row_size size;
    const struct pmu_report_entry *entry;
};

// For lines of one size. Ids depend on the order of the input, so what is shown decides.
static int compare_ties(const void *left, const void *right, void *context)
{
    const struct report *report = context;
    const struct pmu_row_builder *builder = &report->builder;
    const struct pmu_report_entry *x = ((const struct ranked *)left)->entry;
    const struct pmu_report_entry *y = ((const struct ranked *)right)->entry;
    if (x->line != y->line) {
        const struct pmu_report_entry *a = &builder->entries.at[x->line];
        const struct pmu_report_entry *b = &builder->entries.at[y->line];
        if (!a->place)
            return compare_cells(&report->line_keys, x->line, y->line);
        int order = strcmp(a->place, b->place);
        if (!order)
            order = strcmp(pmu_module_name(builder->run, a->module),
                           pmu_module_name(builder->run, b->module));
        return order ? order : PMU_COMPARE(x->line, y->line);
    }
    if (x->variant != y->variant)
        return x->variant == report->baseline   ? -1
               : y->variant == report->baseline ? 1
                                                : PMU_COMPARE(x->variant, y->variant);
    return x->order.weight != y->order.weight
               ? PMU_COMPARE(y->order.weight, x->order.weight)
               : compare_cells(builder->table, x->first_row, y->first_row);
}

typedef PMU_VEC(struct ranked) ranking;

static void rank_entries(struct report *report, ranking *ranked)
{
    const struct pmu_row_builder *builder = &report->builder;
    PMU_AUTO_FREE struct pmu_row_size *lines = pmu_alloc(builder->entries.count, sizeof(*lines));
    pmu_each (entry, &builder->entries) {
        lines[entry->line].weight += entry->order.weight;
        lines[entry->line].count += entry->order.count;
    }
    pmu_each (entry, &builder->entries)
        if (entry->row_count)
            pmu_vec_push(
                ranked,
                (struct ranked){{~lines[entry->line].weight, ~lines[entry->line].count}, entry});
    pmu_vec_sort_by(ranked, size.count);
    pmu_vec_sort_by(ranked, size.weight);
    for (size_t first = 0, end = 0; first < ranked->count; first = end) {
        while (end < ranked->count &&
               !pmu_rows_differ(&ranked->at[first].size, &ranked->at[end].size, sizeof(*lines)))
            end++;
        qsort_r(ranked->at + first, end - first, sizeof(*ranked->at), compare_ties, report);
    }
}

static void put_key_cells(struct report *report, struct pmu_cell *cells,
                          const struct pmu_report_entry *entry)
{
    struct pmu_table *table = report->builder.table;
    size_t first = report->builder.request->by ? 1 : 0;
    if (first)
        cells[0] = pmu_copy_cell(table, *pmu_table_row(&report->variants, entry->variant));
    for (size_t key = first; key < report->builder.keys.count; key++)
        cells[key] =
            pmu_copy_cell(table, pmu_table_row(&report->line_keys, entry->line)[key - first]);
    if (report->place)
        cells[report->place] = (struct pmu_cell){PMU_CELL_TEXT, .text = entry->place};
}

static void rank_rows(struct report *report)
{
    struct pmu_row_builder *builder = &report->builder;
    PMU_AUTO_TABLE variants = {0};
    pmu_comparison_tables(&builder->comparison, &report->line_keys, &variants);
    PMU_AUTO(pmu_free_at) ranking ranked = {0};
    rank_entries(report, &ranked);
    PMU_AUTO_VEC(size_t) rows = {0};
    const struct pmu_report_entry *leader = NULL;
    for (size_t i = 0, rank = 0; i < ranked.count; i++) {
        const struct pmu_report_entry *entry = ranked.at[i].entry;
        if (!leader || entry->line != leader->line) {
            leader = entry;
            rank++;
        }
        for (size_t row = entry->first_row; row < entry->first_row + entry->row_count; row++) {
            struct pmu_cell *cells = pmu_table_row(builder->table, row);
            put_key_cells(report, cells, entry);
            if (report->change && leader->variant == report->baseline)
                put_change(report, entry, leader, cells + report->change);
            cells[report->rank] = pmu_cell_count(rank);
            pmu_vec_push(&rows, row);
        }
    }
    pmu_table_pick_rows(builder->table, rows.at, rows.count);
    if (report->place)
        builder->table->columns.at[report->place].flags =
            builder->request->by || builder->lacks_addresses ? 0 : PMU_COLUMN_HIDDEN;
}

// ---- The whole report ----

struct pmu_error *pmu_branch_report(struct pmu_branch_profile *profile,
                                    struct pmu_branch_request *request, struct pmu_table *table,
                                    struct pmu_notes *notes)
{
    PMU_AUTO(report_deinit)
    struct report report = {{table, notes, request, profile->merged.run, &profile->merged},
                            profile};
    if (!request->is_partial || !profile->is_filtered || pmu_has_branch_stacks(profile))
        PMU_TRY(pmu_check_branch_input(profile, request->view->detail, notes));
    pmu_aggregate_init(&report.builder.lines);
    PMU_TRY(set_keys(&report));
    PMU_TRY(find_variants(&report));
    PMU_TRY(add_columns(&report));
    pmu_code_reader_init(&report.code, profile->merged.run);
    report.code.drops_insns = !request->view->lists_insns;
    if (!add_rows(&report, 0)) // then --percent-limit goes by the counts
        pmu_each (column, &table->columns)
            column->flags |= column->flags & PMU_COLUMN_OF_COUNT ? PMU_COLUMN_SHARE : 0;
    pmu_line_up(&report.builder);
    if (request->baseline) {
        run_jackknife(&report);
        note_intervals(&report);
    }
    rank_rows(&report);
    return pmu_check_branch_totals(request, notes);
}

void pmu_keep_top_ranks(struct pmu_table *table, uint64_t count, const char *within)
{
    size_t rank = 0, group = 0;
    if (!count || !pmu_table_find_column(table, PMU_COLUMN_RANK, &rank))
        return;
    bool has_groups = within && pmu_table_find_column(table, within, &group);
    uint64_t limit = count;
    PMU_AUTO(pmu_map_deinit) struct pmu_map kept = {0};
    PMU_AUTO_VEC(size_t) rows = {0};
    for (size_t row = 0; row < table->row_count; row++) {
        if (has_groups && row &&
            pmu_cell_compare(pmu_table_row(table, row - 1)[group],
                             pmu_table_row(table, row)[group]))
            limit = kept.values.count + PMU_MIN(count, table->row_count);
        uint64_t key = pmu_table_row(table, row)[rank].count;
        if (kept.values.count < limit ? pmu_map_slot(&kept, key) : pmu_map_find(&kept, key))
            pmu_vec_push(&rows, row);
    }
    if (rows.count < table->row_count)
        pmu_notes_add(&table->notes, "rows_cut", table->row_count - rows.count);
    pmu_table_pick_rows(table, rows.at, rows.count);
}

// A tag that is no key must not be noted, or a column of its name would be taken for it.
void pmu_note_branch_table(struct pmu_branch_profile *profile, struct pmu_table *table)
{
    pmu_note_qualifiers(&profile->merged.names, &table->row_ids, &table->notes);
    PMU_AUTO_RUN_TABLE runs = {0};
    pmu_aggregate_condense_runs(&profile->aggregate, &runs);
    pmu_write_run_notes(&runs, table);
}
