#include "libtrace/reports/metrics/report.h"

#include <inttypes.h>

#include "libtrace/base/search.h"
#include "libtrace/model/count.h"
#include "libtrace/reports/metrics/missing_events.h"
#include "libtrace/reports/metrics/topdown.h"

// A smaller "+-" of perf stat -r is not worth a warning.
static const double negligible_spread = 0.01;
// A counter that ran for less of the time than this was multiplexed.
static const double whole_time_pct = 99.5;
// Multiplexing alone puts the top-down tree's roots this far out of range.
static const double tolerated_excess_pct = 2;

struct computation {
    struct pmu_metric_report *report;
    struct pmu_buffer text;              // the caveats of the value at hand
    PMU_VEC(struct pmu_run_in_row) runs; // of that value
    double *shares; // by slot: of the time, that was spent on its core type; NaN without one
    double least_running_pct;
    size_t too_few_samples;
    const char *idle_core; // a core type that was counted, and on which nothing ran
};

void pmu_metric_report_deinit(struct pmu_metric_report *report)
{
    pmu_vec_deinit(&report->measures);
    pmu_vec_deinit(&report->lines);
    pmu_vec_deinit(&report->values);
    pmu_notes_deinit(&report->notes);
    pmu_bound_formulas_destroy(report->formulas);
    pmu_strings_deinit(&report->texts);
    pmu_arena_deinit(&report->arena);
}

// ---- Caveats ----

static struct pmu_buffer *next_caveat(struct pmu_buffer *text)
{
    pmu_put(text, text->count ? "; " : "");
    return text;
}

// A caveat that could change a conclusion.
static void put_warning(struct computation *computation, const struct pmu_measure *measure,
                        const char *text)
{
    pmu_put(next_caveat(&computation->text), text);
    pmu_notes_warn(&computation->report->notes, "%s: %s",
                   measure->request.group ? measure->request.group : measure->name, text);
}

// The same for one that does not depend on the metric.
static void put_general_warning(struct computation *computation, const char *text)
{
    pmu_put(next_caveat(&computation->text), text);
    pmu_notes_warn(&computation->report->notes, "%s", text);
}

static void put_modes_caveat(struct pmu_buffer *text, const struct pmu_measure *measure,
                             unsigned modes)
{
    if (!modes || strchr(measure->name, ':'))
        return;
    if (modes == PMU_COUNTS_USER || modes == PMU_COUNTS_KERNEL) {
        pmu_putf(next_caveat(text), "%s mode only", modes == PMU_COUNTS_USER ? "user" : "kernel");
    } else {
        pmu_put(next_caveat(text), "of events with :");
        pmu_put_modes(text, modes);
    }
}

static void put_formula_caveats(struct computation *computation, const struct pmu_measure *measure,
                                const struct pmu_formula *formula)
{
    struct pmu_metric_report *report = computation->report;
    pmu_each (caveat, &formula->caveats) {
        if (caveat->is_warning)
            put_warning(computation, measure, caveat->text);
        else
            pmu_put(next_caveat(&computation->text), caveat->text);
    }
    pmu_each (term, &formula->terms)
        if (report->readings->splits_runs && strcmp(term->name, PMU_ELAPSED_EVENT) == 0)
            pmu_put(next_caveat(&computation->text), "elapsed is not the row's alone");
}

// Vendors' deeper nodes are estimates that may pass 100% by design.
static bool is_impossible_share(const struct pmu_measure *measure,
                                const struct pmu_measurement *outcome)
{
    const struct pmu_metric *metric = measure->request.metric;
    struct pmu_estimate estimate = outcome->evidence.estimate;
    return pmu_is_topdown_node(metric) && !metric->parent &&
           (fmax(estimate.value, estimate.interval.hi) < -tolerated_excess_pct ||
            fmin(estimate.value, estimate.interval.lo) > 100 + tolerated_excess_pct);
}

static void put_value_caveats(struct computation *computation, const struct pmu_measure *measure,
                              struct pmu_estimate estimate)
{
    const struct pmu_metric_options *options = computation->report->options;
    if (estimate.value > 100 && measure->request.metric &&
        pmu_names_equal(measure->request.metric->name, "peak_pct"))
        put_general_warning(computation, "more than 100% of the peak: --peak is too low for "
                                         "these CPUs and vectors, or operations were overcounted");
    if (options->center == PMU_CENTER_MEDIAN && !isnan(estimate.value) &&
        isnan(estimate.interval.lo)) {
        PMU_AUTO_FREE char *text =
            pmu_format("too few runs: the %g%% interval of a median needs %zu",
                       100 * options->confidence, pmu_fewest_for_median(options->confidence));
        put_general_warning(computation, text);
    }
}

static void put_outcome_caveats(struct computation *computation, const struct pmu_measure *measure,
                                const struct pmu_measurement *outcome)
{
    struct pmu_buffer *text = &computation->text;
    if (outcome->has_hole) {
        PMU_AUTO_FREE char *hole =
            pmu_format("some intervals, CPUs or rows lack %s, so it has no total; "
                       "split them with -s, or filter them out",
                       outcome->missing->name);
        put_warning(computation, measure, hole);
        return;
    }
    if (outcome->missing) {
        pmu_putf(next_caveat(text), "lacks %s", outcome->missing->name);
        pmu_put_reason_for_lack(text, pmu_count_status_name(outcome->status));
        return;
    }
    if (outcome->obstacle) {
        put_warning(computation, measure, outcome->obstacle);
        return;
    }
    if (outcome->lacks_single_runs) {
        put_general_warning(computation,
                            "--center needs the value of each run, but the input adds up or "
                            "averages runs, or has the events in different ones");
        return;
    }
    if (outcome->presumes_one_run)
        put_warning(computation, measure,
                    "a table does not say how many runs it adds up, and is taken for one; keep "
                    "its notes, as tsv does");
    if (isnan(outcome->evidence.estimate.value) && outcome->share != 0)
        pmu_put(next_caveat(text), "a divisor is zero, or the formula has no value");
    if (outcome->running_pct < whole_time_pct)
        pmu_putf(next_caveat(text), PMU_MULTIPLEXED ": counted %.0f%% of the time",
                 outcome->running_pct);
    if (is_impossible_share(measure, outcome))
        put_warning(computation, measure,
                    "a share is outside 0 to 100%, so the counts do not fit the CPU model");
    if (outcome->is_by_samples && computation->runs.count == 1)
        pmu_notes_set(&computation->report->notes, "intervals",
                      "of sampling error alone, without the noise between runs");
    if (outcome->is_unpaired)
        pmu_put(next_caveat(text), "its events are from different runs");
    if (outcome->skips_runs)
        pmu_put(next_caveat(text), "runs that lack its events are left out");
    if (outcome->is_averaged &&
        (measure->request.metric || computation->report->options->names.count))
        put_warning(computation, measure,
                    "the plain mean of several printed values, not the ratio of their totals");
    else if (outcome->is_averaged)
        pmu_put(next_caveat(text), "the plain mean of several printed values");
    if (outcome->repeat_spread > negligible_spread)
        put_warning(computation, measure,
                    "perf stat -r prints the mean, but perf 6.1 the last run's count, and the log "
                    "does not tell which wrote it; pmu-rec --stat -r keeps every run");
    if (outcome->uses_spread)
        pmu_put(next_caveat(text), "the interval is from the spread that the input states");
    computation->least_running_pct = fmin(computation->least_running_pct, outcome->running_pct);
}

// ---- Values ----

// A copy that lasts as long as the report.
static void *keep(struct pmu_metric_report *report, const void *bytes, size_t size)
{
    void *copy = pmu_arena_alloc(&report->arena, size + 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

// Keeps what will be needed of it. A report may have very many values, and the mean of one run
// tells nothing of its noise.
static const struct pmu_evidence *keep_evidence(struct pmu_metric_report *report,
                                                const struct pmu_question *question,
                                                const struct pmu_measurement *outcome)
{
    struct pmu_evidence evidence = outcome->evidence;
    bool keeps_terms = report->options->keeps_terms && !outcome->missing && !outcome->obstacle;
    if (evidence.sorted.count < 2 && isnan(evidence.estimate.variance) &&
        question->center == PMU_CENTER_MEAN && !keeps_terms)
        return pmu_no_value.evidence;
    evidence.of_run = keep(report, evidence.of_run, question->run_count * sizeof(*evidence.of_run));
    evidence.sorted.at = keep(report, evidence.sorted.at, evidence.sorted.count * sizeof(double));
    evidence.terms =
        keeps_terms ? keep(report, evidence.terms, question->formula->terms.count * sizeof(double))
                    : NULL;
    return keep(report, &evidence, sizeof(evidence));
}

static void estimate_value(struct computation *computation, size_t position,
                           struct pmu_value *value)
{
    struct pmu_metric_report *report = computation->report;
    struct pmu_slot slot = report->formulas->slots.at[position];
    struct pmu_measure *measure = &report->measures.at[slot.measure];
    const struct pmu_formula *formula = &value->choice->formula;
    struct pmu_question question = {formula,
                                    report->readings->series.at,
                                    computation->runs.at,
                                    computation->runs.count,
                                    report->options->confidence,
                                    report->options->center};
    PMU_AUTO(pmu_arena_deinit) struct pmu_arena scratch = {0};
    struct pmu_measurement outcome = pmu_estimate(question, &scratch);
    struct pmu_estimate *estimate = &outcome.evidence.estimate;
    value->runs = outcome.runs;
    computation->shares[position] = outcome.share;
    value->fewest_samples = outcome.fewest_samples;
    if (outcome.fewest_samples < (double)report->options->min_samples) {
        pmu_putf(&computation->text, "fewer than %" PRIu64 " samples",
                 report->options->min_samples);
        computation->too_few_samples++;
        return;
    }
    if (formula->uses_modes)
        put_modes_caveat(&computation->text, measure, report->formulas->modes.at[slot.modes]);
    put_formula_caveats(computation, measure, formula);
    if (outcome.share == 0 && slot.core) {
        computation->idle_core = report->formulas->cores.at[slot.core];
        pmu_putf(next_caveat(&computation->text), "nothing ran on %s", computation->idle_core);
    }
    put_outcome_caveats(computation, measure, &outcome);
    put_value_caveats(computation, measure, *estimate);
    // A share that is what the others leave of 100% is still no less than 0.
    if (pmu_is_topdown_node(measure->request.metric) && estimate->value >= 0 &&
        estimate->interval.lo < 0)
        estimate->interval.lo = 0;
    value->value = estimate->value;
    value->interval = estimate->interval;
    measure->has_value |= !isnan(value->value);
    value->evidence = keep_evidence(report, &question, &outcome);
}

static void find_runs(struct computation *computation, const struct pmu_repeats *repeats,
                      uint32_t row, uint32_t variant)
{
    const struct pmu_readings *readings = computation->report->readings;
    const struct pmu_amount *amounts = readings->amounts.at;
    size_t count = readings->amounts.count;
    double time = pmu_readings_time(readings, row, variant);
    computation->runs.count = 0;
    pmu_each (run, &repeats->runs) {
        uint64_t cell = pmu_pair(row, *run);
        size_t first = PMU_FIRST_WHERE(i, count, pmu_pair(amounts[i].row, amounts[i].run) >= cell);
        size_t end = first;
        while (end < count && pmu_pair(amounts[end].row, amounts[end].run) == cell)
            end++;
        pmu_vec_push(&computation->runs,
                     (struct pmu_run_in_row){&readings->sets.at[readings->runs.at[*run].set],
                                             {end > first ? amounts + first : NULL, end - first},
                                             time});
    }
}

// Says so where the core types that have a value leave out part of the run. `values` has that of
// each slot, a variant_count apart.
static void put_coverage_caveat(struct computation *computation, struct pmu_value *values,
                                size_t position)
{
    struct pmu_metric_report *report = computation->report;
    const struct pmu_bound_formulas *formulas = report->formulas;
    struct pmu_value *value = &values[position * report->variant_count];
    uint32_t measure = formulas->slots.at[position].measure;
    if (isnan(value->value) || !(computation->shares[position] < 1))
        return;
    double covered_pct = 0;
    for (size_t i = 0; i < formulas->slots.count; i++) {
        const struct pmu_value *other = &values[i * report->variant_count];
        if (formulas->slots.at[i].measure == measure && !isnan(other->value))
            covered_pct += 100 * fmin(computation->shares[i], 1);
    }
    if (covered_pct >= whole_time_pct)
        return;
    PMU_AUTO_FREE char *text = pmu_format(
        "covers %.0f%% of the run: the rest was on a core type that did not count it", covered_pct);
    computation->text.count = 0;
    pmu_put(&computation->text, value->caveat);
    // Rows differ in their shares, and would each add a warning.
    if (report->options->names.count)
        pmu_notes_warn(&report->notes,
                       "%s: not every core type counted it, so it covers only part of the run; "
                       "keep the command on one type with taskset",
                       report->measures.at[measure].request.group
                           ?: report->measures.at[measure].name);
    pmu_put(next_caveat(&computation->text), text);
    value->caveat = pmu_strings_keep(&report->texts, pmu_buffer_span(&computation->text));
}

// `values` is as for put_coverage_caveat().
static void compute_variant(struct computation *computation, struct pmu_value *values, uint32_t row,
                            uint32_t variant)
{
    struct pmu_metric_report *report = computation->report;
    const struct pmu_bound_formulas *formulas = report->formulas;
    const struct pmu_repeats *repeats = pmu_readings_repeats(report->readings, row, variant);
    if (!repeats)
        return;
    find_runs(computation, repeats, row, variant);
    uint32_t set = formulas->set_of_repeats.at[repeats - report->readings->repeats.at];
    for (size_t i = 0; i < formulas->slots.count; i++) {
        struct pmu_value *value = &values[i * report->variant_count];
        if (!repeats->runs.count) {
            value->runs = 0;
            value->caveat = "no value where every run failed";
            continue;
        }
        value->choice = pmu_bound_choice(formulas, &formulas->sets.at[set], formulas->slots.at[i]);
        computation->text.count = 0;
        if (pmu_formula_is_bound(&value->choice->formula))
            estimate_value(computation, i, value);
        else
            pmu_put_choice_obstacle(&computation->text, value->choice);
        value->caveat = pmu_strings_keep(&report->texts, pmu_buffer_span(&computation->text));
    }
    for (size_t i = 0; i < formulas->slots.count; i++)
        put_coverage_caveat(computation, values, i);
}

static void compute_row(struct computation *computation, uint32_t row)
{
    struct pmu_metric_report *report = computation->report;
    const struct pmu_bound_formulas *formulas = report->formulas;
    size_t first_value = report->values.count, variants = report->variant_count;
    for (size_t i = 0; i < formulas->slots.count * variants; i++)
        pmu_vec_push(&report->values, pmu_no_value);
    for (uint32_t variant = 0; formulas->slots.count && variant < variants; variant++)
        compute_variant(computation, &report->values.at[first_value + variant], row, variant);
    for (size_t i = 0; i < formulas->slots.count; i++) {
        struct pmu_slot slot = formulas->slots.at[i];
        const char *core = slot.core ? formulas->cores.at[slot.core] : formulas->only_core;
        struct pmu_report_line line = {row, slot.measure, core, first_value + i * variants};
        pmu_vec_push(&report->lines, line);
    }
}

// Those that were asked for, or else the elapsed time, or where there is none, all.
static void choose_watched_measures(struct pmu_metric_report *report)
{
    size_t elapsed;
    bool is_timed = pmu_report_find_measure(report, PMU_ELAPSED_EVENT, &elapsed) &&
                    report->measures.at[elapsed].has_value;
    pmu_each (measure, &report->measures) {
        bool is_watched =
            report->options->names.count || !is_timed || measure == &report->measures.at[elapsed];
        pmu_each (name, &report->options->extra_names)
            is_watched |= pmu_measure_answers_to(measure, *name);
        measure->is_watched = is_watched && measure->has_value;
    }
}

// Says whose formulas were used, where that was not given.
static void note_models(struct pmu_metric_report *report)
{
    const struct pmu_bound_formulas *formulas = report->formulas;
    pmu_each (set, &formulas->sets) {
        pmu_each (slot, &formulas->slots) {
            const struct pmu_choice *choice = pmu_bound_choice(formulas, set, *slot);
            if (!choice->cpu || !pmu_formula_is_bound(&choice->formula))
                continue;
            const char *model = pmu_cpu_model_name(choice->cpu);
            if (!choice->agreeing_models) {
                const struct pmu_definition *formula =
                    pmu_formula_named(report->options->definitions,
                                      formulas->requests.at[slot->request].name, choice->cpu);
                if (!formula || !formula->source.path)
                    pmu_notes_merge_text(&report->notes, "model", model);
                continue;
            }
            pmu_notes_merge_text(&report->notes, "models_by_event_names", choice->agreeing_models);
            if (set->cpuid)
                pmu_notes_warn(&report->notes,
                               "the CPU %s is not one that has formulas here; those of %s fit its "
                               "events, but may not hold",
                               set->cpuid, model);
        }
    }
}

static void note_the_rest(struct computation *computation)
{
    struct pmu_metric_report *report = computation->report;
    note_models(report);
    bool has_value = false;
    pmu_each (measure, &report->measures)
        has_value |= measure->has_value;
    if (!has_value && computation->idle_core)
        pmu_notes_warn(&report->notes,
                       "nothing ran on %s, which alone counted these metrics; keep the command "
                       "there with taskset",
                       computation->idle_core);
    if (computation->least_running_pct < whole_time_pct)
        pmu_notes_warn(&report->notes,
                       "counters were multiplexed: the least was counted %.0f%% of the time, and "
                       "scaled up",
                       computation->least_running_pct);
    if (computation->too_few_samples)
        pmu_notes_add(&report->notes, "values_with_too_few_samples", computation->too_few_samples);
    pmu_each (value, &report->values) {
        if (!isnan(value->interval.lo) || !isnan(value->change_interval.lo)) {
            pmu_notes_set(&report->notes, "confidence", "%g%%", 100 * report->options->confidence);
            break;
        }
    }
    if (report->options->center != PMU_CENTER_MEAN)
        pmu_notes_set(&report->notes, "center", "%s", pmu_center_name(report->options->center));
}

struct pmu_error *pmu_report_compute(struct pmu_metric_report *report,
                                     const struct pmu_metric_options *options,
                                     const struct pmu_readings *readings)
{
    *report = (struct pmu_metric_report){options, readings,
                                         .variant_count = readings->variants.row_count};
    if (!readings->runs.count)
        return pmu_fail("there are no counts, samples or rows to compute from");
    PMU_TRY(pmu_find_baseline(&readings->variants, options->baseline, &report->baseline));
    PMU_TRY(pmu_report_choose_formulas(report));
    PMU_TRY(pmu_report_select(report));
    report->shows_cores = readings->shows_cores || report->formulas->cores.count > 1;

    PMU_AUTO_FREE double *shares = pmu_alloc(report->formulas->slots.count, sizeof(*shares));
    struct computation computation = {report, .shares = shares, .least_running_pct = 100};
    for (uint32_t row = 0; row < readings->rows.row_count; row++)
        compute_row(&computation, row);
    pmu_buffer_deinit(&computation.text);
    pmu_vec_deinit(&computation.runs);
    choose_watched_measures(report);
    pmu_report_check_runs(report);
    if (options->adds_geomean)
        pmu_report_add_geomean(report);
    if (report->baseline != PMU_NO_BASELINE)
        pmu_report_compare(report);
    note_the_rest(&computation);
    return NULL;
}
