#include "libtrace/stages/account.h"

#include <inttypes.h>

#include "libtrace/aggregate/conditions.h"
#include "libtrace/aggregate/slices.h"
#include "libtrace/model/trace_findings.h"

// The warnings of losses have their totals before or after these words.
#define LOST_WORDS " records were lost while recording, beside "
#define THROTTLED_WORDS "the kernel throttled sampling "
#define INPUT_WORDS "in one input: "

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
    struct pmu_notes all; // the samples and losses of all inputs, be they runs or tables
    uint64_t inputs;
    struct pmu_notes misses; // for each warning that a filter matched nothing, how many had it
    struct pmu_notes shares; // the warnings of tables that give a share of their own samples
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

// ---- The warnings of inputs ----

// Where the words start that say that a filter matched nothing, or NULL.
static const char *find_miss(const char *warning)
{
    if (strstr(warning, PMU_NO_FRAME_WARNING))
        return warning;
    return strstr(warning, PMU_NO_MATCH_WARNING) ?: strstr(warning, PMU_NO_RUN_WARNING);
}

// Whether a warning of an input holds for whatever that input is merged with. One of losses is made
// anew from all totals. That a filter matched nothing holds only if it did so in every input.
static bool always_holds(struct accountant *accountant, const char *warning, bool is_new)
{
    const char *miss = find_miss(warning);
    if (miss && is_new) {
        PMU_AUTO_FREE char *without_hint = pmu_span_copy(pmu_span(miss, strcspn(miss, ";")));
        pmu_notes_add(&accountant->misses, without_hint, 1);
    }
    return !miss && !strstr(warning, LOST_WORDS) && !strstr(warning, THROTTLED_WORDS);
}

// Accounts for the notes of a table or a partial result, and returns those that go on with it.
// pmu-lbr's has them twice.
static struct pmu_notes take_notes(struct accountant *accountant, const struct pmu_notes *notes)
{
    bool is_first = !accountant->tables++;
    struct pmu_notes passed = {0};
    pmu_each (note, notes) {
        if (note->kind == PMU_NOTE_TOTAL && is_first)
            pmu_copy_note(&accountant->all, note);
        bool is_warning = note->kind == PMU_NOTE_WARNING;
        bool holds = !is_warning || always_holds(accountant, note->text, is_first);
        bool is_share = is_warning && strchr(note->text, '%');
        if (is_warning && holds)
            pmu_copy_note(is_share ? &accountant->shares : accountant->notes, note);
        if ((holds && !is_share) || accountant->sink.wants & PMU_WANT_COPY)
            pmu_copy_note(&passed, note);
    }
    return passed;
}

static struct pmu_error *take_table(struct pmu_sink *sink, struct pmu_run *run,
                                    const struct pmu_table *table)
{
    PMU_AUTO(pmu_notes_deinit)
    struct pmu_notes notes = take_notes(accountant_of(sink), &table->notes);
    struct pmu_table view = *table;
    view.notes = notes;
    return pmu_send_table(sink->next, run, &view);
}

static struct pmu_error *take_aggregate(struct pmu_sink *sink, struct pmu_run *run,
                                        struct pmu_aggregate *aggregate)
{
    pmu_replace_notes(&aggregate->notes, take_notes(accountant_of(sink), &aggregate->notes));
    return pmu_send_aggregate(sink->next, run, aggregate);
}

// ---- Runs ----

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
    if (!pmu_run_only_counts(run)) {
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
    pmu_each (loss, &run->catalog.losses) {
        if (!loss->amount)
            continue;
        pmu_notes_add(accountant->notes, pmu_text(&run->catalog, loss->reason), loss->amount);
        pmu_notes_add(&accountant->all, pmu_text(&run->catalog, loss->reason), loss->amount);
    }
    pmu_notes_add(&accountant->all, "samples", accountant->samples);
}

static void add_remarks(struct accountant *accountant, const struct pmu_run *run)
{
    struct pmu_notes *notes = accountant->notes;
    for (const char *const *fact = pmu_noted_facts; *fact; fact++) {
        const char *value = pmu_run_fact(run, *fact);
        if (value && *value)
            pmu_notes_merge_text(notes, *fact, value);
    }
    const char *file = pmu_run_tag(run, PMU_TAG_FILE);
    bool has_name = file && *file && strcmp(file, PMU_STANDARD_INPUT_NAME) != 0;
    pmu_each (remark, &run->catalog.remarks)
        if (remark->kind == PMU_REMARK_WARNING &&
            always_holds(accountant, pmu_text(&run->catalog, remark->value), true))
            pmu_notes_warn(notes, "%s%s%s", has_name ? file : "", has_name ? ": " : "",
                           pmu_text(&run->catalog, remark->value));
}

// A trace is decoded before it is filtered, so each slice has the findings of the whole.
static void add_findings(struct pmu_notes *notes, const struct pmu_run *run)
{
    PMU_AUTO(pmu_notes_deinit) struct pmu_notes findings = {0};
    pmu_findings_report(run, &findings);
    pmu_notes_merge(notes, &findings);
    struct pmu_slice slice;
    if (pmu_parse_slice(pmu_run_fact(run, PMU_FACT_SLICE), &slice))
        pmu_each (finding, &findings)
            pmu_note_whole_run(notes, slice, finding->key, finding->total);
}

static struct pmu_error *end(struct pmu_sink *sink, struct pmu_run *run)
{
    struct accountant *accountant = accountant_of(sink);
    add_findings(accountant->notes, run);
    if (!accountant->tables || accountant->samples || accountant->counts)
        add_totals(accountant, run);
    add_losses(accountant, run);
    add_remarks(accountant, run);
    accountant->inputs++;
    accountant->samples = accountant->counts = accountant->tables = 0;
    return pmu_send_end(sink->next, run);
}

// ---- All inputs ----

// A loss is of the whole of its run. But the samples of runs that were dropped are no measure of
// it, and the totals do not tell them from the others that were filtered out.
static void warn_of_losses(const struct pmu_notes *all, struct pmu_notes *notes)
{
    uint64_t samples = pmu_notes_total(all, "samples");
    if (!pmu_notes_total(all, PMU_RUNS_FILTERED_NOTE) &&
        !pmu_notes_total(notes, PMU_RUNS_FILTERED_NOTE))
        samples += pmu_notes_total(all, PMU_LOSS_FILTERED);
    uint64_t lost = pmu_notes_total(all, PMU_LOSS_LOST);
    uint64_t throttled = pmu_notes_total(all, PMU_LOSS_THROTTLED);
    if (lost && lost >= samples / MATTERS)
        pmu_notes_warn(
            notes,
            "%" PRIu64 LOST_WORDS "%" PRIu64
            " samples kept, so totals are too low; record with a larger -m or a lower rate",
            lost, samples);
    if (throttled && throttled >= samples / MATTERS / SAMPLES_PER_THROTTLE)
        pmu_notes_warn(notes,
                       THROTTLED_WORDS "%" PRIu64
                                       " times, so totals are too low; record at a lower rate",
                       throttled);
}

static struct pmu_error *finish(struct pmu_sink *sink)
{
    struct accountant *accountant = accountant_of(sink);
    pmu_each (miss, &accountant->misses)
        if (miss->total >= accountant->inputs)
            pmu_notes_warn(accountant->notes, "%s", miss->key);
    pmu_each (share, &accountant->shares) {
        bool needs_mark = accountant->inputs > 1 && !strstr(share->text, INPUT_WORDS);
        pmu_notes_warn(accountant->notes, "%s%s", needs_mark ? INPUT_WORDS : "", share->text);
    }
    pmu_count_whole_runs_once(accountant->notes);
    pmu_count_whole_runs_once(&accountant->all);
    pmu_notes_merge_warnings(accountant->notes, &accountant->all);
    warn_of_losses(&accountant->all, accountant->notes);
    return pmu_send_finish(sink->next);
}

static void destroy(struct pmu_sink *sink)
{
    pmu_notes_deinit(&accountant_of(sink)->all);
    pmu_notes_deinit(&accountant_of(sink)->misses);
    pmu_notes_deinit(&accountant_of(sink)->shares);
    free(sink);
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
        .destroy = destroy,
    };
    struct accountant *accountant = PMU_NEW(struct accountant);
    *accountant = (struct accountant){{&ops, next, next->wants}, notes, runs};
    return &accountant->sink;
}
