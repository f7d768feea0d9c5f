#include "libtrace/analysis/branches/sheet.h"

#include "libtrace/model/names.h"

bool pmu_sheet_has(struct pmu_sheet *sheet, struct pmu_spot spot)
{
    return pmu_selection_has(&sheet->request->selection, sheet->run, spot);
}

struct pmu_cell pmu_sheet_text(struct pmu_sheet *sheet)
{
    struct pmu_span text = pmu_buffer_span(&sheet->text);
    sheet->text.count = 0;
    return text.size ? pmu_table_span(sheet->table, text) : (struct pmu_cell){0};
}

// "main+0x10..+0x2c", or "main+0x2c..work+0x0".
static const char *place_of(struct pmu_sheet *sheet, struct pmu_spot first, struct pmu_spot second)
{
    const struct pmu_symbol *symbol = &sheet->run->catalog.symbols.at[first.symbol];
    pmu_put_spot(&sheet->text, sheet->run, first);
    if (symbol->name && second.symbol == first.symbol && second.offset != first.offset) {
        pmu_put(&sheet->text, "..+0x");
        pmu_put_hex(&sheet->text, second.offset - symbol->offset);
    } else if (second.module != first.module || second.offset != first.offset) {
        pmu_put(&sheet->text, "..");
        pmu_put_spot(&sheet->text, sheet->run, second);
    }
    return pmu_sheet_text(sheet).text;
}

bool pmu_sheet_begin(struct pmu_sheet *sheet, struct pmu_subject subject)
{
    if (!pmu_selection_starts_at(&sheet->request->selection, sheet->run, subject.first))
        return false;
    pmu_vec_push(&sheet->entries,
                 (struct pmu_sheet_entry){subject, place_of(sheet, subject.first, subject.second),
                                          sheet->variant, sheet->table->row_count});
    return true;
}

struct pmu_cell *pmu_sheet_add_row(struct pmu_sheet *sheet)
{
    sheet->entries.at[sheet->entries.count - 1].row_count++;
    return pmu_table_add_row(sheet->table) + sheet->first_column;
}

struct pmu_cell pmu_sheet_line(struct pmu_sheet *sheet, struct pmu_spot spot)
{
    pmu_put_source_line(&sheet->text, sheet->run, spot.scope);
    return pmu_sheet_text(sheet);
}

void pmu_sheet_name(struct pmu_sheet *sheet, struct pmu_cell *cells, struct pmu_spot spot)
{
    cells[0] = pmu_table_text(sheet->table, pmu_module_name(sheet->run, spot.module));
    pmu_put_spot_symbol(&sheet->text, sheet->run, spot);
    cells[1] = pmu_sheet_text(sheet);
    cells[2] = pmu_sheet_line(sheet, spot);
}

struct pmu_cell pmu_sheet_address(const struct pmu_sheet *sheet, struct pmu_spot spot)
{
    if (!pmu_spot_has_address(sheet->run, spot))
        return (struct pmu_cell){0};
    return pmu_cell_address(pmu_shown_address(sheet->run, spot.module, spot.offset));
}

struct pmu_cell pmu_sheet_disassembly(struct pmu_sheet *sheet, pmu_id module, uint64_t start,
                                      uint64_t end)
{
        pmu_put_disassembly(&sheet->text, sheet->flow.code, module, start, end);
    return pmu_sheet_text(sheet);
}

struct pmu_subject pmu_sheet_range(const struct pmu_sheet *sheet, const struct pmu_flow_range *range)
{
    return (struct pmu_subject){pmu_spot_of(sheet->run, range->start),
                                pmu_spot_of(sheet->run, range->end), range->cycles,
                                range->taken.count};
}
