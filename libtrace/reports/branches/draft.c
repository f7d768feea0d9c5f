#include "libtrace/reports/branches/draft.h"

#include "libtrace/model/names.h"

bool pmu_draft_has(struct pmu_draft *draft, struct pmu_spot spot)
{
    return pmu_selection_has(&draft->request->selection, draft->flow.atlas, spot);
}

struct pmu_cell pmu_draft_text(struct pmu_draft *draft)
{
    return pmu_take_text_cell(draft->table, &draft->text);
}

// "main+0x10..+0x2c", or "main+0x2c..work+0x0".
static const char *place_of(struct pmu_draft *draft, struct pmu_spot first, struct pmu_spot second)
{
    const struct pmu_symbol *symbol = &draft->run->catalog.symbols.at[first.symbol];
    pmu_put_spot(&draft->text, draft->flow.atlas, first);
    if (symbol->name && second.symbol == first.symbol && second.offset != first.offset) {
        pmu_put(&draft->text, "..+0x");
        pmu_put_hex(&draft->text, second.offset - symbol->offset);
    } else if (second.module != first.module || second.offset != first.offset) {
        pmu_put(&draft->text, "..");
        pmu_put_spot(&draft->text, draft->flow.atlas, second);
    }
    return pmu_draft_text(draft).text;
}

bool pmu_draft_begin(struct pmu_draft *draft, struct pmu_subject subject)
{
    if (!pmu_selection_starts_at(&draft->request->selection, draft->flow.atlas, subject.first))
        return false;
    pmu_vec_push(&draft->entries,
                 (struct pmu_draft_entry){subject, place_of(draft, subject.first, subject.second),
                                          draft->variant, draft->table->row_count});
    return true;
}

struct pmu_cell *pmu_draft_add_row(struct pmu_draft *draft)
{
    draft->entries.at[draft->entries.count - 1].row_count++;
    return pmu_table_add_row(draft->table) + draft->first_column;
}

struct pmu_cell pmu_draft_line(struct pmu_draft *draft, struct pmu_spot spot)
{
    pmu_put_source_line(&draft->text, draft->run, spot.scope);
    return pmu_draft_text(draft);
}

void pmu_draft_name(struct pmu_draft *draft, struct pmu_cell *cells, struct pmu_spot spot)
{
    cells[0] = pmu_table_text(draft->table, pmu_module_name(draft->run, spot.module));
    pmu_put_spot_symbol(&draft->text, draft->flow.atlas, spot);
    cells[1] = pmu_draft_text(draft);
    cells[2] = pmu_draft_line(draft, spot);
}

struct pmu_cell pmu_draft_address(const struct pmu_draft *draft, struct pmu_spot spot)
{
    if (!pmu_spot_has_address(draft->run, spot))
        return (struct pmu_cell){0};
    return pmu_cell_address(pmu_shown_address(draft->run, spot.module, spot.offset));
}

struct pmu_cell pmu_draft_disassembly(struct pmu_draft *draft, pmu_id module, uint64_t start,
                                      uint64_t end)
{
    pmu_put_disassembly(&draft->text, draft->flow.code, module, start, end);
    return pmu_draft_text(draft);
}

struct pmu_subject pmu_draft_range(const struct pmu_draft *draft,
                                   const struct pmu_flow_range *range)
{
    return (struct pmu_subject){pmu_spot_of(draft->run, range->start),
                                pmu_spot_of(draft->run, range->end), range->cycles,
                                range->taken.count};
}
