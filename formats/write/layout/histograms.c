#include "formats/write/layout/histograms.h"

#include <inttypes.h>
#include <math.h>

#include "libtrace/aggregate/cells.h"
#include "libtrace/reports/branches/report.h"

enum {
    LONGEST_BAR = 20,
    MOST_BINS = 24,
};

// The row after the last of one range and variant.
static size_t end_of_histogram(const struct pmu_table *table, size_t first)
{
    size_t rank = pmu_column_named(table, PMU_COLUMN_RANK), end = first;
    const struct pmu_cell *leader = pmu_table_row(table, first);
    while (end < table->row_count && pmu_table_row(table, end)[rank].count == leader[rank].count &&
           pmu_cell_compare(pmu_table_row(table, end)[0], leader[0]) == 0)
        end++;
    return end;
}

struct histogram {
    struct pmu_table *table;
    size_t cycles, count, pct, peak; // columns
    size_t first, end;               // rows
};

// A bin reaches up to `factor` times its first latency, and has at most one peak.
static size_t end_of_bin(const struct histogram *at, size_t row, double factor)
{
    double limit = factor * (double)pmu_table_row(at->table, row)[at->cycles].count;
    for (size_t peaks = 0; row < at->end; row++) {
        const struct pmu_cell *cells = pmu_table_row(at->table, row);
        peaks += cells[at->peak].kind != PMU_CELL_MISSING;
        if ((double)cells[at->cycles].count > limit || peaks > 1)
            break;
    }
    return row;
}

// The least that leaves few bins. It is 1 if rows were reordered or cut, as no bin would be true.
static double factor_of_bins(const struct histogram *at)
{
    double shares = 0, factor = 1;
    for (size_t row = at->first; row < at->end; row++) {
        const struct pmu_cell *cells = pmu_table_row(at->table, row);
        shares += cells[at->pct].real;
        if (row > at->first &&
            cells[at->cycles].count <= pmu_table_row(at->table, row - 1)[at->cycles].count)
            return 1;
    }
    while (fabs(shares - 100) < 1e-9 && factor < 2) {
        size_t bins = 0;
        for (size_t row = at->first; row < at->end; bins++)
            row = end_of_bin(at, row, factor);
        if (bins <= MOST_BINS)
            break;
        factor = 1 + fmax(1.25 * (factor - 1), 0.001);
    }
    return factor;
}

// Adds the rows after `first` to it.
static void join_bin(const struct histogram *at, size_t first, size_t end)
{
    struct pmu_cell *bin = pmu_table_row(at->table, first);
    for (size_t row = first + 1; row < end; row++) {
        const struct pmu_cell *cells = pmu_table_row(at->table, row);
        bin[at->count].count += cells[at->count].count;
        bin[at->pct].real += cells[at->pct].real;
        if (cells[at->peak].kind != PMU_CELL_MISSING)
            bin[at->peak] = cells[at->peak];
    }
    PMU_AUTO_FREE char *label = pmu_format("%" PRIu64 "..%" PRIu64, bin[at->cycles].count,
                                           pmu_table_row(at->table, end - 1)[at->cycles].count);
    bin[at->cycles] = pmu_table_text(at->table, label);
}

void pmu_join_into_bins(struct pmu_table *table)
{
    struct histogram at = {table, pmu_column_named(table, "cycles"),
                           pmu_column_named(table, "count"), pmu_column_named(table, "pct"),
                           pmu_column_named(table, "peak_pct")};
    pmu_each (column, &table->columns)
        if (column->is_sort_key)
            return;
    PMU_AUTO_VEC(size_t) kept = {0};
    for (; at.first < table->row_count; at.first = at.end) {
        at.end = end_of_histogram(table, at.first);
        double factor = factor_of_bins(&at);
        for (size_t row = at.first, end; row < at.end; row = end) {
            end = factor > 1 ? end_of_bin(&at, row, factor) : row + 1;
            if (end > row + 1)
                join_bin(&at, row, end);
            pmu_vec_push(&kept, row);
        }
    }
    table->columns.at[at.cycles].style = PMU_STYLE_FIGURE;
    pmu_table_pick_rows(table, kept.at, kept.count);
}

void pmu_add_bars(struct pmu_table *table)
{
    size_t bar =
        pmu_table_add_column(table, (struct pmu_column){"bar", .role = PMU_COLUMN_DERIVED});
    size_t rank = pmu_column_named(table, PMU_COLUMN_RANK), pct = pmu_column_named(table, "pct");
    size_t cycles = pmu_column_named(table, "cycles"), dso = pmu_column_named(table, "dso");
    PMU_AUTO_BUFFER text = {0};
    for (size_t first = 0, next = 0; first < table->row_count; first = next) {
        double highest = 0;
        for (size_t end = end_of_histogram(table, first); next < end; next++)
            highest = fmax(highest, pmu_table_row(table, next)[pct].real);
        for (size_t row = first; row < next; row++, text.count = 0) {
            struct pmu_cell *cells = pmu_table_row(table, row);
            size_t length = (size_t)round(LONGEST_BAR * cells[pct].real / highest);
            pmu_put_repeated(&text, length ? '#' : '.', PMU_MAX(length, 1));
            for (size_t i = 0; row > first && i < table->columns.count; i++)
                if ((table->columns.at[i].role == PMU_COLUMN_KEY || i == dso) && i != cycles &&
                    i != rank && cells[i].kind != PMU_CELL_MISSING)
                    cells[i] = pmu_table_text(table, "");
            cells[bar] = pmu_table_span(table, pmu_buffer_span(&text));
        }
    }
}
