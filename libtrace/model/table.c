#include "libtrace/model/table.h"

#include <inttypes.h>

void pmu_table_deinit(struct pmu_table *table)
{
    pmu_vec_deinit(&table->columns);
    pmu_vec_deinit(&table->cells);
    pmu_vec_deinit(&table->row_ids);
    pmu_notes_deinit(&table->notes);
    pmu_strings_deinit(&table->texts);
    pmu_vec_deinit(&table->column_of_text);
    pmu_vec_deinit(&table->title);
    *table = (struct pmu_table){0};
}

void pmu_table_copy(struct pmu_table *copy, const struct pmu_table *table)
{
    copy->kind = table->kind ? pmu_table_keep(copy, pmu_span_of(table->kind)) : NULL;
    pmu_each (column, &table->columns)
        pmu_table_add_column(copy, *column);
    pmu_each (cell, &table->cells)
        pmu_vec_push(&copy->cells,
                     cell->kind == PMU_CELL_TEXT ? pmu_table_text(copy, cell->text) : *cell);
    copy->row_count = table->row_count;
    pmu_notes_merge(&copy->notes, &table->notes);
}

const char *pmu_table_keep(struct pmu_table *table, struct pmu_span text)
{
    uint32_t id = pmu_strings_intern(&table->texts, text);
    return table->texts.at[id].at;
}

void pmu_table_add_phrase(struct pmu_table *table, const char *text, bool is_code)
{
    pmu_vec_push(&table->title,
                 (struct pmu_phrase){pmu_table_keep(table, pmu_span_of(text)), is_code});
}

void pmu_table_rename_column(struct pmu_table *table, size_t column, const char *name)
{
    uint32_t id = pmu_strings_intern(&table->texts, pmu_span_of(name));
    table->columns.at[column].name = table->texts.at[id].at;
    pmu_vec_extend_to(&table->column_of_text, (size_t)id + 1);
    if (!table->column_of_text.at[id])
        table->column_of_text.at[id] = (uint32_t)column + 1;
}

size_t pmu_table_add_columns(struct pmu_table *table, const struct pmu_column *columns,
                             size_t count)
{
    size_t old_width = table->columns.count;
    for (size_t i = 0; i < count; i++) {
        struct pmu_column column = columns[i];
        if (column.label)
            column.label = pmu_table_keep(table, pmu_span_of(column.label));
        if (column.group)
            column.group = pmu_table_keep(table, pmu_span_of(column.group));
        pmu_vec_push(&table->columns, column);
        pmu_table_rename_column(table, old_width + i, column.name);
    }
    pmu_vec_extend_to(&table->cells, table->row_count * table->columns.count);
    for (size_t row = table->row_count; count && row-- > 0;) {
        struct pmu_cell *cells = pmu_table_row(table, row);
        memmove(cells, table->cells.at + row * old_width, old_width * sizeof(*cells));
        memset(cells + old_width, 0, count * sizeof(*cells));
    }
    return old_width;
}

size_t pmu_table_add_column(struct pmu_table *table, struct pmu_column column)
{
    return pmu_table_add_columns(table, &column, 1);
}

struct pmu_cell *pmu_table_add_row(struct pmu_table *table)
{
    pmu_vec_reserve(&table->cells, table->columns.count);
    pmu_vec_extend_to(&table->cells, (table->row_count + 1) * table->columns.count);
    return pmu_table_row(table, table->row_count++);
}

bool pmu_table_find_column(const struct pmu_table *table, const char *name, size_t *column)
{
    uint32_t id = pmu_strings_find(&table->texts, pmu_span_of(name));
    if (id >= table->column_of_text.count || !table->column_of_text.at[id])
        return false;
    // The search starts where the column was put, and goes on only if columns have moved since.
    for (size_t i = 0; i < table->columns.count; i++) {
        size_t candidate = (table->column_of_text.at[id] - 1 + i) % table->columns.count;
        if (table->columns.at[candidate].name == table->texts.at[id].at) {
            *column = candidate;
            return true;
        }
    }
    return false;
}

// In place, as a large table takes longer to allocate than to move.
void pmu_table_pick_rows(struct pmu_table *table, const size_t *rows, size_t count)
{
    size_t width = table->columns.count, size = width * sizeof(struct pmu_cell);
    // By row: where it is, and which one is in its place.
    PMU_AUTO_FREE size_t *position = pmu_alloc(2 * table->row_count, sizeof(*position));
    size_t *occupant = position + table->row_count;
    for (size_t row = 0; row < table->row_count; row++)
        position[row] = occupant[row] = row;
    PMU_AUTO_FREE char *spare = pmu_alloc(1, size);
    for (size_t i = 0; width && i < count; i++) {
        size_t from = position[rows[i]];
        if (from == i)
            continue;
        memcpy(spare, pmu_table_row(table, i), size);
        memcpy(pmu_table_row(table, i), pmu_table_row(table, from), size);
        memcpy(pmu_table_row(table, from), spare, size);
        position[occupant[from] = occupant[i]] = from;
    }
    table->cells.count = count * width;
    table->row_count = count;
    pmu_u32_vec ids = {0};
    for (size_t i = 0; table->row_ids.count && i < count; i++)
        pmu_vec_push(&ids, table->row_ids.at[rows[i]]);
    pmu_vec_deinit(&table->row_ids);
    table->row_ids = ids;
}

struct row_order {
    const struct pmu_table *table;
    int (*compare)(const struct pmu_cell *, const struct pmu_cell *, void *);
    void *context;
};

static int compare_row_numbers(const void *left, const void *right, void *context)
{
    const struct row_order *order = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int result = order->compare(pmu_table_row(order->table, a), pmu_table_row(order->table, b),
                                order->context);
    return result ? result : PMU_COMPARE(a, b);
}

void pmu_table_sort(struct pmu_table *table,
                    int (*compare)(const struct pmu_cell *, const struct pmu_cell *, void *),
                    void *context)
{
    PMU_AUTO_FREE size_t *rows = pmu_alloc(table->row_count, sizeof(*rows));
    for (size_t i = 0; i < table->row_count; i++)
        rows[i] = i;
    qsort_r(rows, table->row_count - table->summary_rows, sizeof(*rows), compare_row_numbers,
            &(struct row_order){table, compare, context});
    pmu_table_pick_rows(table, rows, table->row_count);
}

bool pmu_cell_number(struct pmu_cell cell, double *value)
{
    switch (cell.kind) {
    case PMU_CELL_COUNT:
    case PMU_CELL_ADDRESS:
        *value = (double)cell.count;
        return true;
    case PMU_CELL_INTEGER:
        *value = (double)cell.integer;
        return true;
    case PMU_CELL_REAL:
        *value = cell.real;
        return true;
    case PMU_CELL_MISSING:
    case PMU_CELL_TEXT:
        break;
    }
    return false;
}

struct pmu_cell pmu_cell_of_number(struct pmu_span text)
{
    uint64_t whole = 0;
    double real = 0;
    if (pmu_parse_u64(text, &whole))
        return pmu_cell_count(whole);
    if (pmu_span_starts(text, "0x") && pmu_parse_hex(text, &whole))
        return pmu_cell_address(whole);
    if (pmu_span_starts(text, "-") && pmu_parse_u64(pmu_span_after(text, 1), &whole) &&
        whole <= INT64_MAX)
        return pmu_cell_integer(-(int64_t)whole);
    return pmu_parse_real(text, &real) ? pmu_cell_real(real) : (struct pmu_cell){0};
}

static int rank_of(struct pmu_cell cell)
{
    return cell.kind == PMU_CELL_MISSING ? 2 : cell.kind == PMU_CELL_TEXT;
}

int pmu_cell_compare(struct pmu_cell a, struct pmu_cell b)
{
    double a_value, b_value;
    if (!pmu_cell_number(a, &a_value) || !pmu_cell_number(b, &b_value)) {
        if (a.kind == PMU_CELL_TEXT && b.kind == PMU_CELL_TEXT)
            return a.text == b.text ? 0 : strcmp(a.text, b.text);
        return PMU_COMPARE(rank_of(a), rank_of(b));
    }
    if (a_value != b_value || a.kind == PMU_CELL_REAL || b.kind == PMU_CELL_REAL)
        return PMU_COMPARE(a_value, b_value);
    return PMU_COMPARE(a.count, b.count); // whole numbers of one sign, too close for a double
}

void pmu_put_cell(struct pmu_buffer *text, struct pmu_cell cell)
{
    switch (cell.kind) {
    case PMU_CELL_MISSING:
        break;
    case PMU_CELL_TEXT:
        pmu_put(text, cell.text);
        break;
    case PMU_CELL_COUNT:
        pmu_put_decimal(text, cell.count);
        break;
    case PMU_CELL_INTEGER:
        pmu_putf(text, "%" PRId64, cell.integer);
        break;
    case PMU_CELL_ADDRESS:
        pmu_put(text, "0x");
        pmu_put_hex(text, cell.count);
        break;
    case PMU_CELL_REAL:
        pmu_put_real(text, cell.real);
        break;
    }
}

void pmu_table_copy_description(struct pmu_table *to, const struct pmu_table *from)
{
    to->kind = pmu_table_keep(to, pmu_span_of(from->kind));
    if (from->legend)
        to->legend = pmu_table_keep(to, pmu_span_of(from->legend));
    pmu_each (phrase, &from->title)
        pmu_table_add_phrase(to, phrase->text, phrase->is_code);
    pmu_notes_merge(&to->notes, &from->notes);
}
