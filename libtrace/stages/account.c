#include "libtrace/stages/account.h"

#include <inttypes.h>

#include "libtrace/aggregate/slices.h"
#include "libtrace/model/trace_findings.h"

enum {
    MATTERS = 100, // a loss of one part in so many can change a conclusion
    // Throttling lasts until the next tick: at most 10 ms, or so many samples at the usual rate.
    SAMPLES_PER_THROTTLE = 40,
};

struct accountant {
    struct pmu_sink sink;
    struct pmu_notes *notes;
    struct pmu_run_table *runs;
    uint64_t samples, counts, tables; // of the run
    uint64_t all_samples;             // with those that were filtered out
};

static struct accountant *accountant_of(struct pmu_sink *sink)
{
    return PMU_OWNER(sink, struct accountant, sink);
}

static struct pmu_error *take_samples(struct pmu_sink *sink, struct pmu_run *run,
                                      const struct pmu_batch *batch)
{
    accountant_of(sink)->samples += pmu_batch_samples(batch);
    return pmu_send_samples(sink->next, run, batch);
}

static struct pmu_error *take_counts(struct pmu_sink *sink, struct pmu_run *run,
                                     const struct pmu_count *counts, size_t count)
{
    accountant_of(sink)->counts += count;
    return pmu_send_counts(sink->next, run, counts, count);
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    struct accountant *accountant = accountant_of(sink);
    accountant->tables++;
    pmu_notes_merge_warnings(accountant->notes, &table->notes);
    return pmu_send_table(sink->next, run, table);
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    struct accountant *accountant = accountant_of(sink);
    accountant->tables++;
    pmu_notes_merge_warnings(accountant->notes, &aggregate->notes);
    return pmu_send_aggregate(sink->next, run, aggregate);
}

static bool was_sampled(const struct pmu_run *run)
{
    for (size_t id = 1; id < run->catalog.events.count; id++)
        if (run->catalog.events.at[id].kind == PMU_EVENT_SAMPLED)
            return true;
    return false;
}

static void add_totals(struct accountant *accountant, const struct pmu_run *run)
{
    struct pmu_notes *notes = accountant->notes;
    bool is_placeholder = pmu_run_fact(run, PMU_FACT_PLACEHOLDER);
    pmu_notes_add(notes, PMU_RUNS_NOTE, !is_placeholder);
    if (is_placeholder)
        return;
    if (pmu_exit_is_failure(pmu_run_tag(run, PMU_TAG_EXIT)))
        pmu_notes_add(notes, PMU_FAILED_RUNS_NOTE, 1);
    if (accountant->runs)
        pmu_run_table_add_run(accountant->runs, run);
    if (was_sampled(run)) {
        pmu_notes_add(notes, "samples", accountant->samples);
        pmu_notes_add(notes, PMU_LOSS_LOST, 0);
    }
    if (accountant->counts)
        pmu_notes_add(notes, "counts", accountant->counts);
    double elapsed;
    if (pmu_run_fact_real(run, PMU_FACT_ELAPSED, &elapsed) && elapsed >= 0 && elapsed < 1e9) {
        pmu_notes_add(notes, PMU_TIMED_RUNS_NOTE, 1);
        pmu_notes_add(notes, PMU_ELAPSED_NOTE, (uint64_t)llround(elapsed * 1e9));
    }
}

static void add_losses(struct accountant *accountant, const struct pmu_run *run)
{
    pmu_each (loss, &run->catalog.losses)
        if (loss->amount)
            pmu_notes_add(accountant->notes, pmu_text(&run->catalog, loss->reason), loss->amount);
    accountant->all_samples += accountant->samples + pmu_run_loss(run, PMU_LOSS_FILTERED);
}

static void add_remarks(struct pmu_notes *notes, const struct pmu_run *run)
{
    for (const char *const *fact = pmu_noted_facts; *fact; fact++) {
        const char *value = pmu_run_fact(run, *fact);
        if (value && *value)
            pmu_notes_merge_text(notes, *fact, value);
    }
    const char *file = pmu_run_tag(run, PMU_TAG_FILE);
    bool has_name = file && *file && strcmp(file, PMU_STANDARD_INPUT_NAME) != 0;
    pmu_each (remark, &run->catalog.remarks)
        if (remark->kind == PMU_REMARK_WARNING)
            pmu_notes_warn(notes, "%s%s%s", has_name ? file : "", has_name ? ": " : "",
                           pmu_text(&run->catalog, remark->value));
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct accountant *accountant = accountant_of(sink);
    pmu_findings_report(run, accountant->notes);
    if (!accountant->tables || accountant->samples || accountant->counts)
        add_totals(accountant, run);
    add_losses(accountant, run);
    add_remarks(accountant->notes, run);
    accountant->samples = accountant->counts = accountant->tables = 0;
    return pmu_send_end(sink->next, run);
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct pmu_notes *notes = accountant_of(sink)->notes;
    uint64_t samples = accountant_of(sink)->all_samples - pmu_notes_total(notes, PMU_LOSS_FILTERED);
    pmu_count_whole_runs_once(notes);
    samples += pmu_notes_total(notes, PMU_LOSS_FILTERED);
    uint64_t lost = pmu_notes_total(notes, PMU_LOSS_LOST);
    uint64_t throttled = pmu_notes_total(notes, PMU_LOSS_THROTTLED);
    if (lost && lost >= samples / MATTERS)
        pmu_notes_warn(
            notes,
            "%" PRIu64 " records were lost while recording, beside %" PRIu64
            " samples kept, so totals are too low; record with a larger -m or a lower rate",
            lost, samples);
    if (throttled && throttled >= samples / MATTERS / SAMPLES_PER_THROTTLE)
        pmu_notes_warn(notes,
                       "the kernel throttled sampling %" PRIu64
                       " times, so totals are too low; record at a lower rate",
                       throttled);
    return pmu_send_finish(sink->next);
}

struct pmu_sink *pmu_accountant_create(struct pmu_notes *notes, struct pmu_run_table *runs,
                                       struct pmu_sink *next)
{
    static const struct pmu_sink_ops ops = {
        .samples = take_samples,
        .counts = take_counts,
        .table = take_table,
        .aggregate = take_aggregate,
        .end = end,
        .finish = finish,
        .destroy = pmu_sink_free,
    };
    struct accountant *accountant = PMU_NEW(struct accountant);
    *accountant = (struct accountant){{&ops, next, next->wants}, notes, runs};
    return &accountant->sink;
}
