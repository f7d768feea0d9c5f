#include "formats/write/table/arrange.h"

#include "formats/write/layout/designs.h"
#include "libtrace/aggregate/cost_columns.h"
#include "libtrace/model/event_name.h"

static struct pmu_error *unknown_column(const struct pmu_table *table, const char *option,
                                        const char *name)
{
    PMU_AUTO_BUFFER known = {0};
    struct pmu_suggestion suggestion = {.typed = name};
    pmu_each (column, &table->columns) {
        pmu_putf(&known, "%s%s", known.count ? ", " : "", column->name);
        pmu_suggestion_offer(&suggestion, column->name);
    }
    PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
    return pmu_misuse("%s: no column '%s' among %s%s", option, name, pmu_buffer_text(&known), hint);
}

// What a column of one core type is called where the types are added up, or NULL. To be freed.
static char *joined_name(const char *name)
{
    PMU_AUTO_BUFFER joined = {0};
    struct pmu_span measure, event;
    bool has_measure = pmu_split_event_name(name, &measure, &event);
    if (!pmu_put_without_core_type(&joined, has_measure ? event : pmu_span_of(name)))
        return NULL;
    return has_measure ? pmu_format("%.*s(%s)", PMU_SPAN_ARGS(measure), pmu_buffer_text(&joined))
                       : pmu_copy_string(pmu_buffer_text(&joined));
}

static bool is_joined_as(const struct pmu_column *column, const char *name)
{
    PMU_AUTO_FREE char *joined = joined_name(column->name);
    return joined && name && strcmp(joined, name) == 0;
}

// Adds the numbers of the columns that `name` stands for.
static struct pmu_error *find_columns(const struct pmu_table *table, const char *option,
                                      const char *name, pmu_u32_vec *found)
{
    size_t exact = 0, before = found->count;
    if (pmu_table_find_column(table, name, &exact)) {
        pmu_vec_push(found, (uint32_t)exact);
        return NULL;
    }
    for (uint32_t i = 0; i < table->columns.count; i++) {
        const struct pmu_column *column = &table->columns.at[i];
        const char *label = column->label ? column->label : pmu_look_of(table, i).label;
        struct pmu_span rest = pmu_span_of(column->name);
        if ((pmu_span_take(&rest, name) && pmu_span_starts(rest, "(")) ||
            (label && strcmp(label, name) == 0) || is_joined_as(column, name))
            pmu_vec_push(found, i);
    }
    return found->count > before ? NULL : unknown_column(table, option, name);
}

struct sort_key {
    uint32_t column;
    int direction; // 1 from the least, -1 from the greatest
    // The columns of an event's core types are neighbouring keys, which are weighed and added up.
    bool adds_to_last;
    double weight;
};

typedef PMU_VEC(struct sort_key) sort_keys;

static struct pmu_cell sort_value(const sort_keys *keys, const struct sort_key *first,
                                  const struct pmu_cell *row)
{
    const struct sort_key *end = first + 1;
    while (end < keys->at + keys->count && end->adds_to_last)
        end++;
    if (end == first + 1)
        return row[first->column];
    double sum = NAN, part = 0;
    for (const struct sort_key *key = first; key < end; key++)
        if (pmu_cell_number(row[key->column], &part))
            sum = (isnan(sum) ? 0 : sum) + part * key->weight;
    return pmu_cell_real(sum);
}

static int compare_rows(const struct pmu_cell *a, const struct pmu_cell *b, void *context)
{
    const sort_keys *keys = context;
    pmu_each (key, keys) {
        if (key->adds_to_last)
            continue;
        struct pmu_cell left = sort_value(keys, key, a), right = sort_value(keys, key, b);
        int order = pmu_cell_compare(left, right);
        bool has_missing = left.kind == PMU_CELL_MISSING || right.kind == PMU_CELL_MISSING;
        if (order)
            return has_missing ? order : order * key->direction;
    }
    return 0;
}

static int usual_direction(const struct pmu_table *table, size_t column)
{
    if (table->columns.at[column].role == PMU_COLUMN_KEY)
        return 1;
    for (size_t row = 0; row < table->row_count; row++) {
        enum pmu_cell_kind kind = pmu_table_row(table, row)[column].kind;
        if (kind != PMU_CELL_MISSING)
            return kind == PMU_CELL_TEXT || kind == PMU_CELL_ADDRESS ? 1 : -1;
    }
    return 1;
}

char *pmu_sort_column(const char *word, int *direction)
{
    struct pmu_span name = pmu_span_of(word);
    *direction = pmu_span_ends(name, ":asc") ? 1 : pmu_span_ends(name, ":desc") ? -1 : 0;
    if (*direction)
        name.size = (size_t)(strrchr(word, ':') - word);
    return pmu_span_copy(name);
}

// What a cell counts for in a sum over core types, or 0 if it cannot be added. A share is of its
// own type's total.
static double weight_of(const struct pmu_table *table, const struct pmu_column *column)
{
    struct pmu_span measure, event;
    if (column->role == PMU_COLUMN_ADDITIVE)
        return 1;
    if (!(column->flags & PMU_COLUMN_SHARE) ||
        !pmu_split_event_name(column->name, &measure, &event))
        return 0;
    PMU_AUTO_FREE char *name = pmu_span_copy(event);
    const struct pmu_note *total = pmu_find_event_note(&table->notes, "total", name);
    return total ? (double)total->total : 0;
}

static void add_keys(sort_keys *keys, const struct pmu_table *table, const pmu_u32_vec *columns,
                     int direction)
{
    PMU_AUTO_FREE bool *is_taken = pmu_alloc(columns->count, sizeof(*is_taken));
    for (size_t first = 0; first < columns->count; first++) {
        PMU_AUTO_FREE char *joined = joined_name(table->columns.at[columns->at[first]].name);
        size_t before = keys->count;
        for (size_t i = first; i < columns->count; i++) {
            const struct pmu_column *column = &table->columns.at[columns->at[i]];
            if (is_taken[i] || (i > first && !is_joined_as(column, joined)))
                continue;
            is_taken[i] = true;
            double weight = weight_of(table, column);
            struct sort_key key = {columns->at[i],
                                   direction ?: usual_direction(table, columns->at[i]),
                                   keys->count > before && weight > 0, weight};
            pmu_vec_push(keys, key);
        }
    }
}

static struct pmu_error *sort_rows(struct pmu_table *table, const struct pmu_list *sort_by)
{
    PMU_AUTO(pmu_free_at) sort_keys keys = {0};
    pmu_each (word, sort_by) {
        int direction;
        PMU_AUTO_FREE char *bare_name = pmu_sort_column(*word, &direction);
        PMU_AUTO(pmu_free_at) pmu_u32_vec columns = {0};
        PMU_TRY(find_columns(table, "--sort-by", bare_name, &columns));
        add_keys(&keys, table, &columns, direction);
    }
    pmu_each (key, &keys)
        table->columns.at[key->column].is_sort_key = true;
    if (keys.count)
        pmu_table_sort(table, compare_rows, &keys);
    return NULL;
}

static bool reaches(const struct pmu_table *table, size_t row, double limit)
{
    for (size_t i = 0; i < table->columns.count; i++) {
        double share = 0;
        if (table->columns.at[i].flags & PMU_COLUMN_SHARE &&
            pmu_cell_number(pmu_table_row(table, row)[i], &share) && share >= limit)
            return true;
    }
    return false;
}

static struct pmu_error *cut_rows(struct pmu_table *table,
                                  const struct pmu_arrangement *arrangement)
{
    uint64_t top = arrangement->top;
    double limit = arrangement->percent_limit;
    unsigned flags = 0;
    pmu_each (column, &table->columns)
        flags |= column->flags;
    if (limit > 0 && !(flags & PMU_COLUMN_SHARE) && table->row_count)
        return pmu_misuse("--percent-limit: this table has no percentages; use --top");
    if (!top && limit <= 0)
        return NULL;
    PMU_AUTO_VEC(size_t) kept = {0};
    size_t group = 0, kept_before_group = 0;
    bool has_groups =
        arrangement->top_within && pmu_table_find_column(table, arrangement->top_within, &group);
    for (size_t row = 0; row < table->row_count; row++) {
        if (has_groups && row &&
            pmu_cell_compare(pmu_table_row(table, row - 1)[group],
                             pmu_table_row(table, row)[group]))
            kept_before_group = kept.count;
        if (row >= table->row_count - table->summary_rows ||
            ((!top || kept.count - kept_before_group < top) &&
             (limit <= 0 || reaches(table, row, limit))))
            pmu_vec_push(&kept, row);
    }
    if (kept.count < table->row_count) {
        pmu_notes_add(&table->notes, "rows_cut", table->row_count - kept.count);
        pmu_table_pick_rows(table, kept.at, kept.count);
    }
    return NULL;
}

// Reorders an array of `order->count` items.
static void permute(void *items, size_t item_size, const pmu_u32_vec *order, char *scratch)
{
    if (order->count)
        memcpy(scratch, items, order->count * item_size);
    for (size_t i = 0; i < order->count; i++)
        memcpy((char *)items + i * item_size, scratch + order->at[i] * item_size, item_size);
}

void pmu_table_show_columns(struct pmu_table *table, const pmu_u32_vec *shown)
{
    PMU_AUTO(pmu_free_at) pmu_u32_vec order = {0};
    struct pmu_column *columns = table->columns.at;
    pmu_each (column, &table->columns)
        column->flags |= PMU_COLUMN_HIDDEN;
    pmu_each (number, shown) {
        if (columns[*number].flags & PMU_COLUMN_HIDDEN)
            pmu_vec_push(&order, *number);
        columns[*number].flags &= ~(unsigned)PMU_COLUMN_HIDDEN;
    }
    for (uint32_t number = 0; number < table->columns.count; number++)
        if (columns[number].flags & PMU_COLUMN_HIDDEN)
            pmu_vec_push(&order, number);
    PMU_AUTO_FREE char *scratch =
        pmu_alloc(order.count, sizeof(*columns) + sizeof(struct pmu_cell));
    permute(columns, sizeof(*columns), &order, scratch);
    for (size_t row = 0; row < table->row_count; row++)
        permute(pmu_table_row(table, row), sizeof(struct pmu_cell), &order, scratch);
}

static struct pmu_error *pick_columns(struct pmu_table *table, const struct pmu_list *fields)
{
    PMU_AUTO(pmu_free_at) pmu_u32_vec asked = {0};
    pmu_each (name, fields)
        PMU_TRY(find_columns(table, "--fields", *name, &asked));
    if (asked.count)
        pmu_table_show_columns(table, &asked);
    return NULL;
}

struct pmu_error *pmu_table_arrange(struct pmu_table *table,
                                    const struct pmu_arrangement *arrangement)
{
    PMU_TRY(sort_rows(table, &arrangement->sort_by));
    PMU_TRY(cut_rows(table, arrangement));
    return pick_columns(table, &arrangement->fields);
}
