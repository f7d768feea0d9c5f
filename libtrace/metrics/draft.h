// A formula while it is being bound: what is added can be taken back if an alternative fails.
#pragma once

#include "libtrace/metrics/formula.h"

// How far a formula had come.
struct pmu_draft_mark {
    size_t steps, terms, caveats, lacks;
    bool uses_modes, uses_core, is_uncounted, is_undefined;
    const char *obstacle;
};

struct pmu_draft_mark pmu_draft_mark(const struct pmu_formula *formula);
void pmu_draft_take_back(struct pmu_formula *formula, struct pmu_draft_mark mark);

// Takes over `text`.
void pmu_draft_add_caveat(struct pmu_formula *formula, char *text, bool is_warning);

// Returns false, as binding then does.
bool pmu_draft_add_lack(struct pmu_formula *formula, const char *lack);

// Takes back a part that failed, and says what is left out, unless the CPU cannot count that.
void pmu_draft_leave_out(struct pmu_formula *formula, struct pmu_draft_mark mark, bool is_warning);
