// Turns the browser's tables into lines. Each function replaces the lines of one page.
#pragma once

#include "tools/agg/browser.h"

void pmu_page_deinit(struct pmu_page *page);

// The name of the event at hand.
const char *pmu_browser_event(const struct pmu_browser *browser);

void pmu_fill_events_page(struct pmu_browser *browser);
void pmu_fill_symbols_page(struct pmu_browser *browser);
// Puts the cursor on the hottest instruction.
void pmu_fill_code_page(struct pmu_browser *browser);
void pmu_fill_text_page(struct pmu_browser *browser, const char *title,
                        const struct pmu_list *text);

// The text of a row's cell, to be freed; NULL if there is no such column.
char *pmu_cell_text(const struct pmu_table *table, size_t row, const char *column_name);
