#include "libtrace/reports/annotate/branch_figures.h"

#include "libtrace/model/names.h"
#include "libtrace/reports/branches/report.h"

void pmu_margins_deinit(struct pmu_margins *margins)
{
    pmu_flow_deinit(&margins->flow);
    pmu_code_reader_deinit(&margins->code);
    free(margins->endings);
}

void pmu_margins_init(struct pmu_margins *margins, struct pmu_branch_profile *profile,
                      struct pmu_notes *notes)
{
    const struct pmu_run *run = profile->atlas.run;
    pmu_code_reader_init(&margins->code, run);
    pmu_flow_init(&margins->flow, profile, &margins->code, 0, PMU_DETAIL_RANGES);
    margins->endings = pmu_alloc(run->catalog.locations.count, sizeof(*margins->endings));
    pmu_each (range, &margins->flow.ranges) {
        struct pmu_ending *ending = &margins->endings[range->end];
        ending->taken += range->taken.count;
        if (range->timed > (ending->most_timed ? ending->most_timed->timed : 0))
            ending->most_timed = range;
    }
    // Where the stacks give no ranges, the listing just has no margin.
    pmu_error_destroy(pmu_check_branch_input(profile, PMU_DETAIL_RANGES, notes));
    if (margins->flow.counters[PMU_STACKS]) {
        pmu_flow_account(&margins->flow, notes);
        pmu_warn_of_dropped_ranges(notes);
    }
}

struct pmu_margin pmu_margin_at(struct pmu_margins *margins, pmu_id module, uint64_t offset)
{
    size_t first = pmu_flow_first_range(&margins->flow, module, 0);
    if (first == margins->flow.ranges.count || margins->flow.ranges.at[first].module != module)
        return (struct pmu_margin){0};
    struct pmu_run *run = margins->flow.atlas->run;
    uint64_t executed = pmu_flow_executed(&margins->flow, module, offset);
    struct pmu_margin margin = {pmu_cell_count(executed)};
    pmu_id location = pmu_set_find(&run->catalog.locations, &(struct pmu_location){offset, module});
    struct pmu_ending ending = margins->endings[location == PMU_NOT_FOUND ? 0 : location];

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
