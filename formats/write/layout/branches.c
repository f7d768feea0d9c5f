#include "formats/write/layout/branches.h"

#include "libtrace/aggregate/cells.h"
#include "libtrace/reports/branches/report.h"

enum {
    LONGEST_BAR = 40
};

static bool is_empty(const struct pmu_table *table, size_t column)
{
    for (size_t row = 0; row < table->row_count; row++) {
        struct pmu_cell cell = pmu_table_row(table, row)[column];
        if (cell.kind != PMU_CELL_MISSING && (cell.kind != PMU_CELL_TEXT || *cell.text))
            return false;
    }
    return table->row_count > 0;
}

// The column that has the flag, or 0. That is never the first.
static size_t column_with(const struct pmu_table *table, unsigned flag)
{
    pmu_each (column, &table->columns)
        if (column->flags & flag)
            return (size_t)(column - table->columns.at);
    return 0;
}

void pmu_hide_detail(struct pmu_table *table)
{
    size_t listing = column_with(table, PMU_COLUMN_LISTING);
    bool has_listing = listing && !is_empty(table, listing);
    for (size_t i = 0; i < table->columns.count; i++) {
        struct pmu_column *column = &table->columns.at[i];
        // A listing needs room, so only the main figures stay beside it.
        bool is_main =
            column->role == PMU_COLUMN_KEY ||
            column->flags & (PMU_COLUMN_COMPARED | PMU_COLUMN_SHARE | PMU_COLUMN_LISTING);
        if (column->flags & PMU_COLUMN_FINE || is_empty(table, i) || (has_listing && !is_main))
            column->flags |= PMU_COLUMN_HIDDEN;
    }
}

static void replace_table(struct pmu_table *table, struct pmu_table *with)
{
    with->kind = pmu_table_keep(with, pmu_span_of(table->kind));
    pmu_notes_merge(&with->notes, &table->notes);
    pmu_table_deinit(table);
    *table = *with;
}

struct wide {
    struct pmu_table table;
    struct pmu_map variants;   // keyed by the address of the name
    pmu_u32_vec keys, figures; // columns of the long table
};

// Addresses differ between builds, so where there is a place, it stands for them.
static void choose_columns(struct wide *wide, const struct pmu_table *table)
{
    size_t place = column_with(table, PMU_COLUMN_LOCATION);
    for (uint32_t i = 1; i < table->columns.count; i++) {
        const struct pmu_column *column = &table->columns.at[i];
        if (column->flags & PMU_COLUMN_HIDDEN)
            continue;
        if (column->flags & PMU_COLUMN_COMPARED)
            pmu_vec_push(&wide->figures, i);
        else if (place ? i == place : column->role == PMU_COLUMN_KEY)
            pmu_vec_push(&wide->keys, i);
    }
    pmu_each (key, &wide->keys)
        pmu_table_add_column(&wide->table, table->columns.at[*key]);
    pmu_each (figure, &wide->figures) {
        pmu_each (name, &wide->variants.keys) {
            struct pmu_column column = table->columns.at[*figure];
            PMU_AUTO_FREE char *heading =
                pmu_format("%s(%s)", column.name,
                           pmu_table_row(table, *pmu_map_find(&wide->variants, *name))->text);
            column.name = heading;
            pmu_table_add_column(&wide->table, column);
        }
    }
}

static int compare_variants(const void *left, const void *right, void *table)
{
    return strverscmp(pmu_table_row(table, *(const uint64_t *)left)->text,
                      pmu_table_row(table, *(const uint64_t *)right)->text);
}

// Maps each variant to a row that has it, in the natural order of their names.
static void find_variants(struct wide *wide, struct pmu_table *table)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map found = {0};
    for (size_t row = 0; row < table->row_count; row++)
        *pmu_map_slot(&found, (uintptr_t)pmu_table_row(table, row)->text) = row;
    if (found.values.count)
        qsort_r(found.values.at, found.values.count, sizeof(uint64_t), compare_variants, table);
    pmu_each (row, &found.values)
        *pmu_map_slot(&wide->variants, (uintptr_t)pmu_table_row(table, *row)->text) = *row;
}

void pmu_variants_as_text(struct pmu_table *table)
{
    PMU_AUTO_BUFFER text = {0};
    for (size_t row = 0; row < table->row_count; row++, text.count = 0) {
        pmu_put_cell(&text, *pmu_table_row(table, row));
        *pmu_table_row(table, row) = pmu_table_text(table, pmu_buffer_text(&text));
    }
}

void pmu_set_side_by_side(struct pmu_table *table)
{
    struct wide wide = {0};
    pmu_variants_as_text(table);
    find_variants(&wide, table);
    choose_columns(&wide, table);
    size_t rank = pmu_column_named(table, PMU_COLUMN_RANK);
    // Two modules of one name can give a variant a place twice. The second gets a row of its own.
    PMU_AUTO(pmu_map_deinit) struct pmu_map repeats = {0};
    PMU_AUTO(pmu_map_deinit) struct pmu_map rows = {0};
    for (size_t row = 0; row < table->row_count; row++) {
        const struct pmu_cell *cells = pmu_table_row(table, row);
        uint32_t variant = pmu_set_find(&wide.variants.keys, &(uint64_t){(uintptr_t)cells->text});
        uint32_t group = (uint32_t)cells[rank].count;
        uint32_t repeat = (uint32_t)(*pmu_map_slot(&repeats, pmu_pair(group, variant)))++;
        uint64_t *wide_row = pmu_map_slot(&rows, pmu_pair(group, repeat));
        if (!*wide_row) {
            pmu_table_add_row(&wide.table);
            *wide_row = wide.table.row_count;
        }
        struct pmu_cell *to = pmu_table_row(&wide.table, *wide_row - 1);
        pmu_each (key, &wide.keys)
            *to++ = pmu_copy_cell(&wide.table, cells[*key]);
        for (size_t i = 0; i < wide.figures.count; i++)
            to[i * wide.variants.keys.count + variant] =
                pmu_copy_cell(&wide.table, cells[wide.figures.at[i]]);
    }
    replace_table(table, &wide.table);
    pmu_map_deinit(&wide.variants);
    pmu_vec_deinit(&wide.keys);
    pmu_vec_deinit(&wide.figures);
}

static bool is_same_histogram(const struct pmu_cell *a, const struct pmu_cell *b, size_t rank)
{
    return a[rank].count == b[rank].count && pmu_cell_compare(a[0], b[0]) == 0;
}

void pmu_add_bars(struct pmu_table *table)
{
    size_t bar = pmu_table_add_column(table, (struct pmu_column){"bar", ""});
    size_t rank = pmu_column_named(table, PMU_COLUMN_RANK), pct = pmu_column_named(table, "pct");
    size_t cycles = pmu_column_named(table, "cycles"), peak = pmu_column_named(table, "peak_pct");
    PMU_AUTO_BUFFER text = {0};
    for (size_t first = 0, next = 0; first < table->row_count; first = next) {
        double highest = 0;
        const struct pmu_cell *leader = pmu_table_row(table, first);
        for (;
             next < table->row_count && is_same_histogram(leader, pmu_table_row(table, next), rank);
             next++)
            highest = fmax(highest, pmu_table_row(table, next)[pct].real);
        for (size_t row = first; row < next; row++, text.count = 0) {
            struct pmu_cell *cells = pmu_table_row(table, row);
            size_t length = (size_t)round(LONGEST_BAR * cells[pct].real / highest);
            pmu_put_repeated(&text, length ? '#' : '.', PMU_MAX(length, 1));
            if (cells[peak].kind != PMU_CELL_MISSING)
                pmu_putf(&text, "  peak of %.0f%%", cells[peak].real);
            for (size_t i = 0; row > first && i < table->columns.count; i++)
                if (table->columns.at[i].role == PMU_COLUMN_KEY && i != cycles)
                    cells[i] = pmu_table_text(table, "");
            cells[bar] = pmu_table_span(table, pmu_buffer_span(&text));
        }
    }
}

void pmu_spread_disassembly(struct pmu_table *table)
{
    size_t listing = column_with(table, PMU_COLUMN_LISTING);
    if (!listing || table->columns.at[listing].flags & PMU_COLUMN_HIDDEN)
        return;
    struct pmu_table spread = {0};
    pmu_each (column, &table->columns)
        pmu_table_add_column(&spread, *column);
    for (size_t row = 0; row < table->row_count; row++) {
        const struct pmu_cell *cells = pmu_table_row(table, row);
        struct pmu_span rest = pmu_span_of(cells[listing].text ? cells[listing].text : ""), line;
        for (bool is_first = true; is_first || rest.size; is_first = false) {
            pmu_span_cut(rest, '\n', &line, &rest);
            struct pmu_cell *to = pmu_table_add_row(&spread);
            for (size_t i = 0; i < table->columns.count; i++)
                to[i] = is_first ? pmu_copy_cell(&spread, cells[i]) : pmu_table_text(&spread, "");
            if (line.size)
                to[listing] = pmu_table_span(&spread, line);
        }
    }
    replace_table(table, &spread);
}
