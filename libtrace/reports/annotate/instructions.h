// Annotated code: a row for each instruction of the hottest functions.
#pragma once

#include "libtrace/reports/annotate/annotation.h"

#define PMU_LISTING_KIND "agg-annotate"

// The values of loop_mark.
#define PMU_LOOP_HEAD "head"
#define PMU_LOOP_BACK_EDGE "back_edge"
#define PMU_LOOP_WHOLE "head,back_edge"

enum {
    // With fewer in a function's hottest stretch, chance decides which instruction leads.
    PMU_ENOUGH_SAMPLES_PER_INSN = 100
};

struct pmu_listing_options {
    size_t most_functions;
    double least_share; // in percent, of any function but the hottest
    // One function alone, as a flat profile with the key dso shows it; or NULL.
    const char *module, *symbol;
};

// Fills an empty table. The columns are dso, sym and addr; each event's, where pct is of the
// function; latencies and branch figures, if there are any; and loop_depth, insn, srcline and
// source. Hidden are function, which numbers them, sym_pct(EVENT), loop_mark, target, bytes and
// inline.
PMU_MUST_CHECK struct pmu_error *pmu_listing_table(struct pmu_annotation *annotation,
                                                   const struct pmu_listing_options *options,
                                                   struct pmu_table *table);
