#include "libtrace/analysis/profile/totals.h"

#include <inttypes.h>

void pmu_warn_of_no_callers(const struct pmu_totals *totals, struct pmu_notes *notes)
{
    const pmu_u64_vec *chainless = &totals->chainless_samples;
    bool has_any_chain = false;
    for (size_t event = 0; event < totals->events.count; event++)
        has_any_chain |= totals->events.at[event].cost.samples >
                         (event < chainless->count ? chainless->at[event] : 0);
    if (totals->sampled_runs && !has_any_chain) {
        pmu_notes_warn(notes, "the samples have no call chains; record with -g");
        return;
    }
    pmu_each (event, &totals->events.order) {
        const struct pmu_event_total *total = &totals->events.at[*event];
        if (*event < chainless->count && chainless->at[*event])
            pmu_notes_warn(notes,
                           "%" PRIu64 " of %" PRIu64 " samples of %s have no call chains, so the "
                           "shares of callers are too low; record with -g",
                           chainless->at[*event], total->cost.samples, total->name);
    }
}
