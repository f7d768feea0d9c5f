// Edges and calls summed by symbol, line or module.
#include "libtrace/reports/branches/draft.h"

static const struct {
    const char *key;
    const char *columns[2];
} spellings[] = {
    {"dso", {"dso", "to_dso"}},
    {"sym", {"sym", "to_sym"}},
    {"symbol", {"sym", "to_sym"}},
    {"srcline", {"srcline", "to_srcline"}},
    {"kind", {"kind"}},
    {"dso_from", {"dso"}},
    {"symbol_from", {"sym"}},
    {"srcline_from", {"srcline"}},
    {"addr_from", {"from"}},
    {"dso_to", {"to_dso"}},
    {"symbol_to", {"to_sym"}},
    {"srcline_to", {"to_srcline"}},
    {"addr_to", {"to"}},
    {"to_dso", {"to_dso"}},
    {"to_sym", {"to_sym"}},
    {"to_srcline", {"to_srcline"}},
};

static struct pmu_error *add_key(const char *key, struct pmu_list *columns)
{
    struct pmu_suggestion suggestion = {.typed = key};
    for (size_t i = 0; i < PMU_COUNT_OF(spellings); i++) {
        pmu_suggestion_offer(&suggestion, spellings[i].key);
        if (strcmp(spellings[i].key, key) != 0)
            continue;
        for (size_t end = 0; end < 2 && spellings[i].columns[end]; end++)
            if (!pmu_list_has(columns, spellings[i].columns[end]))
                pmu_list_add(columns, pmu_span_of(spellings[i].columns[end]));
        return NULL;
    }
    PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
    return pmu_misuse("-s: no key '%s'; the keys are dso, sym, srcline and kind, and for one end "
                      "symbol_from, symbol_to and the like%s",
                      key, hint);
}

struct pmu_error *pmu_rollup_columns(const struct pmu_list *keys, struct pmu_list *columns)
{
    pmu_each (key, keys)
        PMU_TRY(add_key(*key, columns));
    return NULL;
}

enum {
    COUNT,
    PCT,
    MISPREDICTS,
    RANK,
    FIGURES
};

static const struct pmu_column figures[FIGURES] = {
    PMU_SUM_COLUMN("count", PMU_COLUMN_COMPARED),
    PMU_FIGURE_COLUMN("pct", 2, PMU_COLUMN_SHARE | PMU_COLUMN_COMPARED),
    PMU_SUM_COLUMN("mispredicts", 0),
    {PMU_COLUMN_RANK, .flags = PMU_COLUMN_HIDDEN},
};

// The sums' columns: the variant if there is one, the keys, and the figures.
struct layout {
    size_t first_key, first_figure;
    pmu_u32_vec source; // the column of the table of edges that each comes from
};

static void add_column(struct pmu_table *sums, struct layout *layout, const struct pmu_table *edges,
                       struct pmu_column column)
{
    pmu_vec_push(&layout->source, (uint32_t)pmu_column_named(edges, column.name));
    pmu_table_add_column(sums, column);
}

// The number of the distinct combination of a row's keys, from the column `first` on.
static uint32_t number_keys(struct pmu_strings *seen, const struct layout *layout,
                            const struct pmu_cell *edge, size_t first)
{
    PMU_AUTO_BUFFER key = {0};
    for (size_t i = first; i < layout->first_figure; i++) {
        pmu_put_cell(&key, edge[layout->source.at[i]]);
        pmu_put_char(&key, '\0');
    }
    return pmu_strings_intern(seen, pmu_buffer_span(&key)) - 1;
}

static void add_edge(struct pmu_table *sums, const struct layout *layout, size_t row,
                     const struct pmu_cell *edge)
{
    if (row == sums->row_count) {
        struct pmu_cell *keys = pmu_table_add_row(sums);
        for (size_t i = 0; i < layout->first_figure; i++)
            keys[i] = pmu_copy_cell(sums, edge[layout->source.at[i]]);
    }
    struct pmu_cell *sum = pmu_table_row(sums, row) + layout->first_figure;
    const uint32_t *source = layout->source.at + layout->first_figure;
    sum[COUNT] = pmu_cell_count(sum[COUNT].count + edge[source[COUNT]].count);
    sum[PCT] = pmu_cell_real(sum[PCT].real + edge[source[PCT]].real);
    if (edge[source[MISPREDICTS]].kind != PMU_CELL_MISSING)
        sum[MISPREDICTS] = pmu_cell_count(sum[MISPREDICTS].count + edge[source[MISPREDICTS]].count);
}

struct ordering {
    size_t rank;
    const uint64_t *totals; // by rank
};

static int compare_sums(const struct pmu_cell *a, const struct pmu_cell *b, void *context)
{
    const struct ordering *ordering = context;
    uint64_t x = a[ordering->rank].count, y = b[ordering->rank].count;
    int order = PMU_COMPARE(ordering->totals[y], ordering->totals[x]);
    return order ? order : PMU_COMPARE(x, y);
}

static void prefix_modules(struct pmu_table *edges, const char *dso, const char *sym)
{
    size_t module = pmu_column_named(edges, dso), symbol = pmu_column_named(edges, sym);
    PMU_AUTO_BUFFER text = {0};
    for (size_t i = 0; i < edges->row_count; i++) {
        struct pmu_cell *row = pmu_table_row(edges, i);
        pmu_put_module_prefix(&text, pmu_span_of(row[module].text), pmu_span_of(row[symbol].text));
        pmu_put(&text, row[symbol].text);
        row[symbol] = pmu_take_text_cell(edges, &text);
    }
}

void pmu_roll_up(struct pmu_table *table, const struct pmu_list *columns, const char *by)
{
    if (!pmu_list_has(columns, "dso"))
        prefix_modules(table, "dso", "sym");
    if (!pmu_list_has(columns, "to_dso"))
        prefix_modules(table, "to_dso", "to_sym");
    struct pmu_table sums = {0};
    sums.kind = pmu_table_keep(&sums, pmu_span_of(table->kind));
    struct layout layout = {by ? 1 : 0, (by ? 1 : 0) + columns->count};
    if (by)
        add_column(&sums, &layout, table, (struct pmu_column){by});
    pmu_each (name, columns)
        add_column(&sums, &layout, table, (struct pmu_column){*name});
    for (size_t i = 0; i < FIGURES; i++)
        add_column(&sums, &layout, table, figures[i]);

    PMU_AUTO(pmu_strings_deinit) struct pmu_strings rows = {0};
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings ranks = {0};
    PMU_AUTO_FREE uint64_t *totals = pmu_alloc(table->row_count, sizeof(*totals));
    struct ordering ordering = {layout.first_figure + RANK, totals};
    for (size_t i = 0; i < table->row_count; i++) {
        const struct pmu_cell *edge = pmu_table_row(table, i);
        size_t row = number_keys(&rows, &layout, edge, 0);
        uint32_t rank = number_keys(&ranks, &layout, edge, layout.first_key);
        add_edge(&sums, &layout, row, edge);
        pmu_table_row(&sums, row)[ordering.rank] = pmu_cell_count(rank);
        totals[rank] += edge[layout.source.at[layout.first_figure + COUNT]].count;
    }
    pmu_table_sort(&sums, compare_sums, &ordering);
    pmu_vec_deinit(&layout.source);
    pmu_table_deinit(table);
    *table = sums;
}
