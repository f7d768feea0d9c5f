#include "formats/write/layout/page.h"

#include "formats/write/layout/designs.h"
#include "formats/write/table/arrange.h"
#include "formats/write/table/numbers.h"
#include "libtrace/aggregate/cost_columns.h"

enum {
    LONGEST_IN_TITLE = 80 // bytes of a value
};

struct page {
    struct pmu_table *table;
    const struct pmu_design *design;
    PMU_VEC(struct pmu_column_name) names; // by column
    struct pmu_span subject;               // of the columns that have one
    bool has_several_subjects;
    pmu_u32_vec shown;
    size_t moved; // how many values are in the title
};

// From 1, or 0 if it is not there.
static unsigned position_among(const char *words, struct pmu_span wanted)
{
    unsigned position = 1;
    pmu_each_word (word, pmu_span_of(words ? words : "")) {
        if (pmu_span_equal(word, wanted))
            return position;
        position++;
    }
    return 0;
}

static bool is_hidden(const struct pmu_column *column)
{
    return column->flags & PMU_COLUMN_HIDDEN;
}

static void find_names(struct page *page)
{
    pmu_vec_reserve(&page->names, page->table->columns.count);
    for (size_t i = 0; i < page->table->columns.count; i++) {
        struct pmu_column_name name = pmu_name_of_column(page->table, i);
        pmu_vec_push(&page->names, name);
        page->has_several_subjects |=
            name.subject.size && page->subject.size && !pmu_span_equal(name.subject, page->subject);
        if (name.subject.size)
            page->subject = name.subject;
    }
}

// ---- Picking ----

static bool is_meant_by(const struct page *page, size_t number, struct pmu_span word)
{
    const struct pmu_column *column = &page->table->columns.at[number];
    struct pmu_span measure = page->names.at[number].measure;
    size_t children;
    // The cost with callees stands in for a row's own, which is mostly 0 in the rows on top.
    if (pmu_span_is(measure, "cost") &&
        pmu_find_event_column(page->table, "children", page->names.at[number].subject, &children))
        return false;
    if (!column->label && position_among(page->design->shown, measure))
        return pmu_span_equal(word, measure);
    if (column->role == PMU_COLUMN_KEY)
        return pmu_span_is(word, "*");
    return pmu_span_is(word, "+") && !pmu_look_of(page->table, number).measure;
}

// The column that the rows are sorted by is among them, unless a layout has labelled and hidden it.
static void pick_columns(struct page *page)
{
    const struct pmu_table *table = page->table;
    PMU_AUTO_FREE bool *is_picked = pmu_alloc(table->columns.count, sizeof(*is_picked));
    pmu_each_word (word, pmu_span_of(page->design->shown)) {
        for (uint32_t i = 0; i < table->columns.count; i++) {
            if (!is_hidden(&table->columns.at[i]) && is_meant_by(page, i, word)) {
                pmu_vec_push(&page->shown, i);
                is_picked[i] = true;
            }
        }
    }
    for (uint32_t i = 0; i < table->columns.count; i++)
        if (!is_picked[i] && table->columns.at[i].is_sort_key && !table->columns.at[i].label)
            pmu_vec_push(&page->shown, i);
    pmu_each (number, &page->shown) {
        struct pmu_column *column = &table->columns.at[*number];
        unsigned position = position_among(page->design->spare, page->names.at[*number].measure);
        bool is_last = number + 1 == page->shown.at + page->shown.count; // as is a tree's name
        if (position && !column->is_sort_key &&
            (column->role != PMU_COLUMN_KEY || (page->design->has_spare_keys && !is_last)))
            column->spare = UINT16_MAX - position;
    }
}

// Blank cells, which stand for the one above, do not count.
static bool has_one_value(const struct pmu_table *table, size_t column)
{
    for (size_t row = 1; row < table->row_count; row++) {
        struct pmu_cell cell = pmu_table_row(table, row)[column];
        if ((cell.kind != PMU_CELL_TEXT || *cell.text) &&
            pmu_cell_compare(cell, pmu_table_row(table, 0)[column]))
            return false;
    }
    return table->row_count > 0;
}

// False if the column is to stay. Otherwise it says nothing, or the title now does.
static bool take_single_value(struct page *page, size_t number)
{
    struct pmu_table *table = page->table;
    const struct pmu_column *column = &table->columns.at[number];
    struct pmu_look look = pmu_look_of(table, number);
    bool is_key = column->role == PMU_COLUMN_KEY;
    if (page->names.at[number].subject.size || !has_one_value(table, number))
        return false;
    PMU_AUTO_BUFFER value = {0};
    pmu_put_cell(&value, pmu_table_row(table, 0)[number]);
    PMU_AUTO_FREE char *setting = pmu_format("%s=%s", column->name, pmu_buffer_text(&value));
    if ((!value.count && !column->label) ||
        position_among(page->design->usual, pmu_span_of(setting)))
        return true;
    if (look.is_context && strcmp(pmu_buffer_text(&value), PMU_UNKNOWN_NAME) == 0)
        return true;
    if (value.count > LONGEST_IN_TITLE || !(look.is_context || (is_key && table->row_count > 1)))
        return false;
    // Rows that were cut may differ, and shares are of those too.
    bool is_partial = !page->moved++ && pmu_notes_total(&table->notes, "rows_cut");
    PMU_AUTO_FREE char *label = pmu_format("%s %s ", is_partial ? "; all rows have" : ",",
                                           look.label ? look.label : column->name);
    pmu_table_add_phrase(table, label, false);
    pmu_table_add_phrase(table, pmu_buffer_text(&value), look.style >= PMU_STYLE_NAME);
    return true;
}

// One key stays, and if there is one that is no context, it is that.
static void take_single_values(struct page *page)
{
    for (unsigned pass = 0; pass < 2; pass++) {
        bool is_context = pass == 0;
        size_t keys = 0, kept = 0;
        pmu_each (number, &page->shown)
            keys += page->table->columns.at[*number].role == PMU_COLUMN_KEY &&
                    (is_context || !pmu_look_of(page->table, *number).is_context);
        bool follows_name = false; // which an offset belongs to
        pmu_each (number, &page->shown) {
            bool is_key = page->table->columns.at[*number].role == PMU_COLUMN_KEY;
            struct pmu_look look = pmu_look_of(page->table, *number);
            bool must_stay =
                is_key && (keys == 1 || (follows_name && look.style == PMU_STYLE_CODE));
            if (look.is_context == is_context && !must_stay && take_single_value(page, *number)) {
                keys -= is_key;
                continue;
            }
            follows_name |= is_key && look.style == PMU_STYLE_NAME;
            page->shown.at[kept++] = *number;
        }
        page->shown.count = kept;
    }
}

// ---- Looks ----

// Returns the unit that the sums of an event's periods are then in.
static const char *scale_costs(struct pmu_table *table, size_t column, struct pmu_span event)
{
    PMU_AUTO_FREE char *name = pmu_span_copy(event);
    const struct pmu_note *unit = pmu_find_event_note(&table->notes, "unit", name);
    double least = INFINITY, greatest = 0, value;
    for (size_t row = 0; row < table->row_count; row++) {
        if (pmu_cell_number(pmu_table_row(table, row)[column], &value) && value > 0) {
            least = fmin(least, value);
            greatest = fmax(greatest, value);
        }
    }
    struct pmu_scale scale = pmu_scale_for(unit ? unit->text : NULL, least, greatest);
    for (size_t row = 0; scale.factor != 1 && row < table->row_count; row++)
        if (pmu_cell_number(pmu_table_row(table, row)[column], &value))
            pmu_table_row(table, row)[column] = pmu_cell_real(value * scale.factor);
    table->columns.at[column].decimals = least * scale.factor < 10 ? 2 : 1;
    return scale.unit;
}

// With several subjects, such as events or variants, each measure spans a column for each of them.
static void set_heading(struct page *page, size_t number, struct pmu_look look)
{
    struct pmu_table *table = page->table;
    struct pmu_column *column = &table->columns.at[number];
    struct pmu_column_name name = page->names.at[number];
    bool is_cost = pmu_span_is(name.measure, "cost") || pmu_span_is(name.measure, "children");
    const char *unit = is_cost && name.subject.size ? scale_costs(table, number, name.subject) : "";
    PMU_AUTO_BUFFER text = {0};
    pmu_put_span(&text, look.label ? pmu_span_of(look.label) : name.measure);
    column->group = look.group;
    if (page->has_several_subjects && name.subject.size) {
        PMU_AUTO_FREE char *group = pmu_format("%s%s%s", look.group ? look.group : "",
                                               look.group ? " " : "", pmu_buffer_text(&text));
        column->group = pmu_table_keep(table, pmu_span_of(group));
        text.count = 0;
        pmu_put_span(&text, name.subject);
    }
    if (*unit)
        pmu_putf(&text, " (%s)", unit);
    column->label = pmu_table_keep(table, pmu_buffer_span(&text));
}

static void set_look(struct page *page, size_t number)
{
    struct pmu_table *table = page->table;
    struct pmu_column *column = &table->columns.at[number];
    struct pmu_look look = pmu_look_of(table, number);
    if (!column->style)
        column->style = look.style;
    if (column->style == PMU_STYLE_PERCENT)
        column->decimals = page->design->share_decimals;
    if (!column->label)
        set_heading(page, number, look);
    struct pmu_cell blank = pmu_table_text(table, "");
    for (size_t row = 0; look.is_often_missing && row < table->row_count; row++)
        if (pmu_table_row(table, row)[number].kind == PMU_CELL_MISSING)
            pmu_table_row(table, row)[number] = blank;
}

// The design's words come before those of the table's maker.
static void start_title(struct page *page)
{
    struct pmu_table *table = page->table;
    pmu_table_add_phrase(table, page->design->title, false);
    struct pmu_phrase first = table->title.at[table->title.count - 1];
    memmove(table->title.at + 1, table->title.at, (table->title.count - 1) * sizeof(first));
    table->title.at[0] = first;
    if (page->subject.size && !page->has_several_subjects) {
        PMU_AUTO_FREE char *subject = pmu_span_copy(page->subject);
        pmu_table_add_phrase(table, " (", false);
        pmu_table_add_phrase(table, subject, true);
        pmu_table_add_phrase(table, ")", false);
    }
}

void pmu_lay_out_page(struct pmu_table *table, struct pmu_page_options options)
{
    struct page page = {table, pmu_design_of(table)};
    if (!page.design)
        return;
    find_names(&page);
    start_title(&page);
    for (uint32_t i = 0; options.has_fields && i < table->columns.count; i++)
        if (!is_hidden(&table->columns.at[i]))
            pmu_vec_push(&page.shown, i);
    if (!options.has_fields)
        pick_columns(&page);
    if (!options.has_fields && !options.is_piece)
        take_single_values(&page);
    pmu_each (number, &page.shown)
        set_look(&page, *number);
    pmu_table_show_columns(table, &page.shown);
    pmu_vec_deinit(&page.names);
    pmu_vec_deinit(&page.shown);
}
