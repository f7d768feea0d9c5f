#include "libtrace/analysis/branches/margin.h"

#include "libtrace/analysis/branches/flow.h"
#include "libtrace/model/names.h"

// What the ranges that end at one instruction add up to.
struct ending {
    uint64_t taken;
    const struct pmu_flow_range *most_timed;
};

struct pmu_margins {
    struct pmu_branch_profile profile;
    struct pmu_code_reader code;
    struct pmu_flow flow;
    struct ending *endings; // by location, after the finish
};

struct pmu_margins *pmu_margins_create(void)
{
    struct pmu_margins *margins = PMU_NEW(struct pmu_margins);
    pmu_branch_profile_init(&margins->profile, (struct pmu_branch_options){PMU_DETAIL_RANGES});
    return margins;
}

void pmu_margins_destroy(struct pmu_margins *margins)
{
    if (!margins)
        return;
    pmu_flow_deinit(&margins->flow);
    pmu_code_reader_deinit(&margins->code);
    pmu_branch_profile_deinit(&margins->profile);
    free(margins->endings);
    free(margins);
}

void pmu_margins_add(struct pmu_margins *margins, const struct pmu_run *run,
                     const struct pmu_batch *batch)
{
    pmu_branch_profile_add(&margins->profile, run, batch);
}

void pmu_margins_end_run(struct pmu_margins *margins, const struct pmu_run *run)
{
    pmu_branch_profile_end_run(&margins->profile, run);
}

uint32_t pmu_margins_module(struct pmu_margins *margins, const struct pmu_run *run, pmu_id module)
{
    // This may come after the run's end has been passed on, so nothing is remembered of the run.
    pmu_id id = pmu_atlas_module(&margins->profile.atlas, run, module);
    margins->profile.atlas.modules.at[module] = 0;
    return id;
}

bool pmu_margins_finish(struct pmu_margins *margins, struct pmu_notes *notes)
{
    const struct pmu_run *run = margins->profile.atlas.run;
    pmu_code_reader_init(&margins->code, run);
    pmu_flow_init(&margins->flow, &margins->profile, &margins->code, 0, PMU_DETAIL_RANGES);
    margins->endings = pmu_alloc(run->catalog.locations.count, sizeof(*margins->endings));
    pmu_each (range, &margins->flow.ranges) {
        struct ending *ending = &margins->endings[range->end];
        ending->taken += range->taken.count;
        if (range->timed > (ending->most_timed ? ending->most_timed->timed : 0))
            ending->most_timed = range;
    }
    if (margins->flow.counters[PMU_STACKS]) {
        pmu_flow_account(&margins->flow, notes);
        pmu_warn_of_dropped_ranges(notes);
    }
    return margins->flow.ranges.count > 0;
}

struct pmu_margin pmu_margin_at(struct pmu_margins *margins, uint32_t module, uint64_t offset)
{
    struct pmu_run *run = margins->profile.atlas.run;
    uint64_t executed = pmu_flow_executed(&margins->flow, module, offset);
    struct pmu_margin margin = {pmu_cell_count(executed)};
    pmu_id location = pmu_set_find(&run->catalog.locations, &(struct pmu_location){offset, module});
    struct ending ending = margins->endings[location == PMU_NOT_FOUND ? 0 : location];

    struct pmu_insn insn;
    if (executed && pmu_read_insn(&margins->code, module, offset, &insn, NULL) &&
        insn.is_conditional)
        margin.taken_pct = pmu_cell_real(100 * (double)ending.taken / (double)executed);
    if (ending.most_timed) {
        PMU_AUTO_HISTOGRAM histogram = {0};
        pmu_range_histogram(ending.most_timed, 0, &histogram);
        margin.cycles = pmu_cell_count(pmu_histogram_quantile(&histogram, 50));
        margin.cycles_from =
            pmu_cell_address(pmu_shown_address(run, module, ending.most_timed->start_offset));
    }
    return margin;
}
