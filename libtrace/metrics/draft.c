#include "libtrace/metrics/draft.h"

struct pmu_draft_mark pmu_draft_mark(const struct pmu_formula *formula)
{
    return (struct pmu_draft_mark){
        formula->steps.count,  formula->terms.count,  formula->caveats.count,
        formula->lacks.count,  formula->uses_modes,   formula->uses_core,
        formula->is_uncounted, formula->is_undefined, formula->obstacle};
}

void pmu_draft_take_back(struct pmu_formula *formula, struct pmu_draft_mark mark)
{
    formula->steps.count = mark.steps;
    while (formula->terms.count > mark.terms)
        free(formula->terms.at[--formula->terms.count].available.at);
    while (formula->caveats.count > mark.caveats)
        free(formula->caveats.at[--formula->caveats.count].text);
    while (formula->lacks.count > mark.lacks)
        free(formula->lacks.at[--formula->lacks.count]);
    formula->uses_modes = mark.uses_modes;
    formula->uses_core = mark.uses_core;
    formula->is_uncounted = mark.is_uncounted;
    formula->is_undefined = mark.is_undefined;
    formula->obstacle = mark.obstacle;
}

void pmu_draft_add_caveat(struct pmu_formula *formula, char *text, bool is_warning)
{
    if (pmu_formula_has_caveat(formula, text))
        free(text);
    else
        pmu_vec_push(&formula->caveats, (struct pmu_caveat){text, is_warning});
}

bool pmu_draft_add_lack(struct pmu_formula *formula, const char *lack)
{
    if (!pmu_list_has(&formula->lacks, lack))
        pmu_list_add(&formula->lacks, pmu_span_of(lack));
    return false;
}

void pmu_draft_leave_out(struct pmu_formula *formula, struct pmu_draft_mark mark, bool is_warning)
{
    PMU_AUTO_BUFFER text = {0};
    for (size_t i = mark.lacks; i < formula->lacks.count && !formula->is_undefined; i++)
        pmu_putf(&text, "%s%s", text.count ? ", " : "computed without ", formula->lacks.at[i]);
    pmu_draft_take_back(formula, mark);
    if (text.count)
        pmu_draft_add_caveat(formula, pmu_copy_string(pmu_buffer_text(&text)), is_warning);
}
