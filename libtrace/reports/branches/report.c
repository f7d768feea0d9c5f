#include "libtrace/reports/branches/report.h"

#include <inttypes.h>

#include "libtrace/model/names.h"
#include "libtrace/reports/branches/draft.h"

// The positions of the columns that are not the view's own.
struct frame {
    size_t change, place, rank;
};

static int compare_variants(const void *left, const void *right, void *catalog)
{
    return strverscmp(pmu_text(catalog, *(const pmu_id *)left),
                      pmu_text(catalog, *(const pmu_id *)right));
}

// In their natural order, but for the baseline, which comes first.
static struct pmu_error *list_variants(const struct pmu_branch_profile *profile,
                                       const char *baseline, pmu_u32_vec *variants)
{
    struct pmu_catalog *catalog = &profile->atlas.run->catalog;
    PMU_AUTO_FREE bool *is_listed = pmu_alloc(catalog->strings.count, sizeof(bool));
    pmu_each (source, &profile->sources) {
        if (!is_listed[source->variant])
            pmu_vec_push(variants, source->variant);
        is_listed[source->variant] = true;
    }
    const char *by = profile->options.by;
    if (by && is_listed[0])
        return pmu_misuse("--by: %s has no tag '%s'; set one with pmu-cat --tag, or use file, run "
                          "or " PMU_EVENT_KEY,
                          variants->count > 1 ? "part of the input" : "the input", by);
    pmu_vec_reserve(variants, 0);
    qsort_r(variants->at, variants->count, sizeof(pmu_id), compare_variants, catalog);
    if (!baseline)
        return NULL;
    for (size_t i = 0; i < variants->count; i++) {
        pmu_id variant = variants->at[i];
        if (strcmp(pmu_text(catalog, variant), baseline) == 0) {
            memmove(variants->at + 1, variants->at, i * sizeof(variant));
            variants->at[0] = variant;
            return NULL;
        }
    }
    return pmu_misuse("--baseline: no input has %s=%s", by, baseline);
}

static struct pmu_error *add_columns(struct pmu_draft *draft, const char *by, struct frame *frame)
{
    struct pmu_table *table = draft->table;
    const struct pmu_branch_view *view = draft->request->view;
    PMU_AUTO_FREE char *kind = pmu_format("lbr-%s", view->name);
    table->kind = pmu_table_keep(table, pmu_span_of(kind));
    if (by)
        pmu_table_add_column(table, (struct pmu_column){by});
    draft->first_column = table->columns.count;
    for (size_t i = 0; i < view->column_count; i++) {
        struct pmu_column column = view->columns[i];
        if (strcmp(column.name, "disasm") != 0 || draft->request->disassembles)
            pmu_table_add_column(table, column);
    }
    if (draft->request->baseline)
        frame->change = pmu_table_add_column(
            table, (struct pmu_column)PMU_FIGURE_COLUMN("change", 2, PMU_COLUMN_COMPARED));
    frame->place = pmu_table_add_column(
        table, (struct pmu_column){PMU_COLUMN_SYMOFF, .flags = by ? 0 : PMU_COLUMN_HIDDEN});
    frame->rank = pmu_table_add_column(
        table, (struct pmu_column){PMU_COLUMN_RANK, .flags = PMU_COLUMN_HIDDEN});
    for (size_t i = 1; by && i < table->columns.count; i++)
        if (strcmp(table->columns.at[i].name, by) == 0)
            return pmu_misuse("--by: the tag '%s' is named like a column; use another name", by);
    return NULL;
}

// Entries about the same place in different variants.
struct group {
    uint64_t weight, count;
    const char *place;
};

struct ranking {
    const struct pmu_draft *draft;
    PMU_VEC(struct group) groups;
    pmu_u32_vec group_of_entry;
};

struct group_key {
    uint64_t place;  // the address of its text
    uint64_t module; // the name of one, if the place is found in several
};

static void find_groups(struct ranking *ranking)
{
    const struct pmu_draft *draft = ranking->draft;
    // For each place: the last variant that had it, plus one, or that some variant has it twice.
    const uint64_t ambiguous = UINT64_MAX;
    PMU_AUTO(pmu_map_deinit) struct pmu_map seen = {0};
    pmu_each (entry, &draft->entries) {
        uint64_t *last = pmu_map_slot(&seen, (uintptr_t)entry->place);
        *last = *last > entry->variant ? ambiguous : entry->variant + 1U;
    }
    PMU_SET(struct group_key) keys = {0};
    pmu_vec_reserve(&ranking->groups, draft->entries.count);
    pmu_each (entry, &draft->entries) {
        struct group_key key = {(uintptr_t)entry->place};
        if (*pmu_map_find(&seen, key.place) == ambiguous)
            key.module = draft->run->catalog.modules.at[entry->subject.first.module].name;
        uint32_t id = pmu_set_intern(&keys, &key);
        pmu_vec_extend_to(&ranking->groups, (size_t)id + 1);
        ranking->groups.at[id].weight += entry->subject.weight;
        ranking->groups.at[id].count += entry->subject.count;
        ranking->groups.at[id].place = entry->place;
        pmu_vec_push(&ranking->group_of_entry, id);
    }
    pmu_set_deinit(&keys);
}

// Ids depend on the order of the input, so ties are settled by what is shown.
static int compare_entries(const void *left, const void *right, void *context)
{
    const struct ranking *ranking = context;
    const struct pmu_draft *draft = ranking->draft;
    uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
    const struct group *a = &ranking->groups.at[ranking->group_of_entry.at[i]];
    const struct group *b = &ranking->groups.at[ranking->group_of_entry.at[j]];
    if (a->weight != b->weight)
        return PMU_COMPARE(b->weight, a->weight);
    if (a->count != b->count)
        return PMU_COMPARE(b->count, a->count);
    if (a->place != b->place)
        return strcmp(a->place, b->place);
    const struct pmu_draft_entry *x = &draft->entries.at[i], *y = &draft->entries.at[j];
    if (a != b)
        return strcmp(pmu_module_name(draft->run, x->subject.first.module),
                      pmu_module_name(draft->run, y->subject.first.module));
    int order = x->variant != y->variant ? PMU_COMPARE(x->variant, y->variant)
                                         : PMU_COMPARE(y->subject.weight, x->subject.weight);
    const struct pmu_cell *row_x = pmu_table_row(draft->table, x->first_row);
    const struct pmu_cell *row_y = pmu_table_row(draft->table, y->first_row);
    for (size_t column = 0; !order && column < draft->table->columns.count; column++)
        order = pmu_cell_compare(row_x[column], row_y[column]);
    return order;
}

static struct pmu_cell change_of(const struct pmu_draft *draft, const struct pmu_draft_entry *entry,
                                 const struct pmu_draft_entry *baseline)
{
    size_t column = 0;
    double value = 0, base = 0;
    if (baseline->variant != 0 ||
        !pmu_table_find_column(draft->table, draft->request->view->measure, &column) ||
        !pmu_cell_number(pmu_table_row(draft->table, entry->first_row)[column], &value) ||
        !pmu_cell_number(pmu_table_row(draft->table, baseline->first_row)[column], &base))
        return (struct pmu_cell){0};
    return pmu_cell_real(value / base);
}

static void rank_rows(struct pmu_draft *draft, struct frame frame, const struct pmu_cell *variants)
{
    struct ranking ranking = {draft};
    find_groups(&ranking);
    size_t count = draft->entries.count;
    PMU_AUTO_FREE uint32_t *order = pmu_alloc(count, sizeof(*order));
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof(*order), compare_entries, &ranking);

    PMU_AUTO_VEC(size_t) rows = {0};
    const struct pmu_draft_entry *leader = NULL;
    for (size_t i = 0, rank = 0; i < count; i++) {
        const struct pmu_draft_entry *entry = &draft->entries.at[order[i]];
        if (!i || ranking.group_of_entry.at[order[i]] != ranking.group_of_entry.at[order[i - 1]]) {
            leader = entry;
            rank++;
        }
        if (!pmu_spot_has_address(draft->run, entry->subject.first))
            draft->table->columns.at[frame.place].flags = 0;
        for (size_t row = entry->first_row; row < entry->first_row + entry->row_count; row++) {
            struct pmu_cell *cells = pmu_table_row(draft->table, row);
            if (draft->first_column)
                cells[0] = variants[entry->variant];
            if (frame.change)
                cells[frame.change] = change_of(draft, entry, leader);
            cells[frame.place] = (struct pmu_cell){PMU_CELL_TEXT, .text = entry->place};
            cells[frame.rank] = pmu_cell_count(rank);
            pmu_vec_push(&rows, row);
        }
    }
    pmu_table_pick_rows(draft->table, rows.at, rows.count);
    pmu_vec_deinit(&ranking.groups);
    pmu_vec_deinit(&ranking.group_of_entry);
}

static uint64_t total_of(const struct pmu_notes *notes, const char *key)
{
    const struct pmu_note *note = pmu_notes_find(notes, key);
    return note ? note->total : 0;
}

static struct pmu_error *judge_totals(const struct pmu_branch_request *request,
                                      struct pmu_notes *notes)
{
    const struct pmu_branch_view *view = request->view;
    uint64_t ranges = total_of(notes, "ranges");
    uint64_t without_code = total_of(notes, "ranges_without_code");
    uint64_t untimed = total_of(notes, "ranges_untimed(zero)");
    if (view->needs_code && ranges && without_code == ranges)
        return pmu_fail("--%s needs the program's code, and none is at hand; give the program "
                        "with --exe or --symfs, or use --blocks",
                        view->name);
    if (request->disassembles && ranges && without_code == ranges)
        pmu_notes_warn(notes, "there is no code to disassemble; give the program with --exe");
    if (view->detail >= PMU_DETAIL_RANGES && !ranges)
        pmu_notes_warn(notes, "no two neighbouring entries bound a possible range; see --edges");
    else if (view->detail >= PMU_DETAIL_RANGES && !total_of(notes, "ranges_timed"))
        pmu_notes_set(notes, "latency", "none: the entries carry no cycles");
    else if (view == &pmu_blocks_view && untimed > ranges / 4)
        pmu_notes_warn(
            notes,
            "%" PRIu64 " of %" PRIu64
            " ranges carry no cycles, so pct leaves them out; --sort-by count shows what ran most",
            untimed, ranges);
    pmu_warn_of_dropped_ranges(notes);
    pmu_selection_account(&request->selection, notes);
    return NULL;
}

static void draft_deinit(struct pmu_draft *draft)
{
    pmu_buffer_deinit(&draft->text);
    pmu_vec_deinit(&draft->entries);
}

struct pmu_error *pmu_branch_report(struct pmu_branch_profile *profile,
                                    struct pmu_branch_request *request, struct pmu_table *table,
                                    struct pmu_notes *notes)
{
    const struct pmu_branch_view *view = request->view;
    PMU_AUTO(draft_deinit) struct pmu_draft draft = {table, notes, request, profile->atlas.run};
    PMU_AUTO(pmu_free_at) pmu_u32_vec variants = {0};
    struct frame frame = {0};
    PMU_TRY(pmu_check_branch_input(profile, view->detail, notes));
    PMU_TRY(list_variants(profile, request->baseline, &variants));
    PMU_TRY(add_columns(&draft, profile->options.by, &frame));

    PMU_AUTO(pmu_code_reader_deinit) struct pmu_code_reader code = {0};
    pmu_code_reader_init(&code, draft.run);
    PMU_AUTO_FREE struct pmu_cell *names = pmu_alloc(variants.count, sizeof(*names));
    for (; draft.variant < variants.count; draft.variant++) {
        pmu_id variant = variants.at[draft.variant];
        names[draft.variant] = pmu_table_text(table, pmu_text(&draft.run->catalog, variant));
        pmu_flow_init(&draft.flow, profile, &code, variant, view->detail);
        pmu_flow_account(&draft.flow, notes);
        view->add_rows(&draft);
        pmu_flow_deinit(&draft.flow);
    }
    rank_rows(&draft, frame, names);
    return judge_totals(request, notes);
}

void pmu_keep_top_ranks(struct pmu_table *table, uint64_t count)
{
    size_t rank = 0;
    if (!count || !pmu_table_find_column(table, PMU_COLUMN_RANK, &rank))
        return;
    PMU_AUTO(pmu_map_deinit) struct pmu_map kept = {0};
    PMU_AUTO_VEC(size_t) rows = {0};
    for (size_t row = 0; row < table->row_count; row++) {
        uint64_t key = pmu_table_row(table, row)[rank].count;
        if (kept.values.count < count ? pmu_map_slot(&kept, key) : pmu_map_find(&kept, key))
            pmu_vec_push(&rows, row);
    }
    if (rows.count < table->row_count)
        pmu_notes_add(&table->notes, "rows_cut", table->row_count - rows.count);
    pmu_table_pick_rows(table, rows.at, rows.count);
}
