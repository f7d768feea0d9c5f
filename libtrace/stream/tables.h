// A table to and from the rows that the record format stores for it.
#pragma once

#include "libtrace/model/table.h"
#include "libtrace/stream/layouts.h"

// The rows borrow the table's text.
struct pmu_heading_row pmu_heading_to_row(const struct pmu_column *column);
struct pmu_cell_row pmu_cell_to_row(struct pmu_cell cell);
struct pmu_note_row pmu_note_to_row(const struct pmu_note *note);

// These build a table from a zeroed one, in this order.
PMU_MUST_CHECK struct pmu_error *
pmu_table_take_headings(struct pmu_table *table, const struct pmu_heading_row *rows, size_t count);
void pmu_table_take_cells(struct pmu_table *table, const struct pmu_cell_row *rows, size_t count);
void pmu_take_note_rows(struct pmu_notes *notes, const struct pmu_note_row *rows, size_t count);
PMU_MUST_CHECK struct pmu_error *pmu_table_take_kind(struct pmu_table *table, struct pmu_span kind);
