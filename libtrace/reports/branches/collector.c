#include "libtrace/reports/branches/collector.h"

#include "libtrace/reports/branches/partial.h"

struct collector {
    struct pmu_sink sink;
    struct pmu_branch_profile *profile;
    struct pmu_notes *notes;
    bool picks_samples;
    bool has_tallies; // the run at hand
};

static struct collector *collector_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct collector, sink);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    struct collector *collector = collector_of(sink);
    size_t stackless = pmu_branch_profile_add(collector->profile, run, batch);
    if (stackless)
        pmu_notes_add(collector->notes, "stacks_dropped(not_recorded)", stackless);
    return NULL;
}

static struct pmu_error *take_records(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_record *records, size_t count)
{
    struct collector *collector = collector_of(sink);
    for (size_t i = 0; i < count; i++) {
        if (records[i].type != PMU_RECORD_BRANCH_TALLIES)
            continue;
        if (collector->picks_samples)
            return pmu_fail("a partial result has no samples to filter; filter where it is made");
        PMU_TRY(pmu_read_partial(collector->profile, run, records[i].body));
        collector->has_tallies = true;
    }
    return NULL;
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    (void)run;
    struct collector *collector = collector_of(sink);
    bool is_ours = table->kind && pmu_span_starts(pmu_span_of(table->kind), "lbr-");
    // Of a partial result that a filter left out, only a table without rows comes.
    if (!collector->has_tallies && is_ours && !table->row_count) {
        pmu_notes_add(collector->notes, "partial_results_filtered_out", 1);
        return NULL;
    }
    if (!collector->has_tallies)
        return pmu_fail("a table holds no branch stacks; give a recording, or a partial result "
                        "from pmu-lbr -f pmu that no filter has divided");
    pmu_notes_merge(collector->notes, &table->notes);
    return NULL;
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    (void)aggregate;
    return take_table(sink, run, &(struct pmu_table){0});
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    collector_of(sink)->has_tallies = false;
    pmu_branch_profile_end_run(collector_of(sink)->profile, run);
    return NULL;
}

struct pmu_sink *pmu_branch_collector_create(struct pmu_branch_profile *profile,
                                             struct pmu_notes *notes, bool picks_samples)
{
    static const struct pmu_sink_ops ops = {
        .samples = take_samples,
        .records = take_records,
        .table = take_table,
        .aggregate = take_aggregate,
        .end = end,
        .destroy = pmu_sink_free,
    };
    struct collector *collector = PMU_NEW(struct collector);
    pmu_wants wants = PMU_BRANCH_PROFILE_WANTS | PMU_WANT_RECORDS;
    if (profile->options.lines != PMU_NO_LINES)
        wants |= PMU_WANT_LINES;
    if (profile->options.lines != PMU_ALL_LINES)
        wants |= PMU_WANT_BARE_CODE;
    *collector = (struct collector){{&ops, NULL, wants}, profile, notes, picks_samples};
    return &collector->sink;
}
