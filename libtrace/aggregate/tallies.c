#include "libtrace/aggregate/tallies.h"

#include "libtrace/aggregate/merged_catalog.h"

void pmu_branch_tallies_deinit(struct pmu_branch_tallies *branches)
{
    pmu_each (source, &branches->of_source) {
        for (size_t kind = 0; kind < PMU_TALLY_KINDS; kind++) {
            pmu_set_deinit(&source->of_kind[kind].keys);
            pmu_vec_deinit(&source->of_kind[kind].counts);
        }
    }
    pmu_set_deinit(&branches->sources);
    pmu_vec_deinit(&branches->of_source);
    pmu_map_deinit(&branches->history);
}

static uint64_t fold_of(struct pmu_branch_tallies *branches, struct pmu_stack_source source)
{
    uint64_t *history = pmu_map_slot(&branches->history, pmu_pair(source.row, source.event));
    if (!*history || *history >> 32 != branches->inputs)
        *history = pmu_pair(branches->inputs, (uint32_t)*history + 1);
    uint32_t earlier_inputs = (uint32_t)*history - 1;
    return earlier_inputs ? PMU_FOLDS + earlier_inputs % PMU_FOLDS : source.fold;
}

struct pmu_source_tallies *pmu_open_source(struct pmu_branch_tallies *branches,
                                           struct pmu_stack_source source)
{
    if (branches->keeps_folds)
        source.fold = fold_of(branches, source);
    uint32_t at = pmu_set_intern(&branches->sources, &source);
    if (at == branches->of_source.count)
        pmu_vec_push(&branches->of_source, (struct pmu_source_tallies){source});
    branches->of_source.at[at].additions++;
    return &branches->of_source.at[at];
}

void pmu_add_tally(struct pmu_branch_tallies *branches, struct pmu_source_tallies *source,
                   const struct pmu_run *run, enum pmu_tally_kind kind, struct pmu_tally_key key,
                   uint64_t count)
{
    if (pmu_tally_is_retired(kind))
        return;
    if (branches->merged) {
        key.edge = pmu_merged_edge(branches->merged, run, key.edge);
        key.other = pmu_merged_edge(branches->merged, run, key.other);
    }
    // The first addition is often the only one, so it builds no index.
    struct pmu_tallies *tallies = &source->of_kind[kind];
    size_t at = tallies->keys.count;
    if (source->additions > 1)
        at = pmu_set_intern(&tallies->keys, &key);
    else
        pmu_vec_push(&tallies->keys, key);
    if (at == tallies->counts.count)
        pmu_vec_push(&tallies->counts, 0);
    tallies->counts.at[at] += count;
    branches->total += count;
}

struct pmu_error *pmu_check_tally_room(const struct pmu_branch_tallies *branches, uint64_t count)
{
    const uint64_t most = PMU_BIT(47);
    if (count > most || branches->total + count > most)
        return pmu_fail("the partial results count over 2^47 branches, which is the limit");
    return NULL;
}

uint64_t pmu_stack_counter_of(const struct pmu_source_tallies *source,
                              enum pmu_stack_counter counter)
{
    const struct pmu_tallies *counters = &source->of_kind[PMU_TALLY_COUNTER];
    uint64_t sum = 0;
    for (size_t i = 0; i < counters->keys.count; i++)
        sum += counters->keys.at[i].value == counter ? counters->counts.at[i] : 0;
    return sum;
}
