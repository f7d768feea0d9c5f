// pmu-ratio: rates and ratios from counts, samples or tables, with intervals.
#include "libtrace/kernel/generic_events.h"
#include "libtrace/metrics/plan.h"
#include "libtrace/stages/count_totals.h"
#include "libtrace/stages/coverage.h"
#include "tools/ratio/show.h"

static struct pmu_error *print_events(struct pmu_job *job, const struct pmu_metric_options *options,
                                      const struct pmu_cpu_model *cpu)
{
    PMU_AUTO_BUFFER events = {0};
    struct pmu_plan_options plan = {options->definitions, cpu, &options->constants,
                                    .has_small_cores = cpu && cpu->atom};
    PMU_TRY(pmu_plan_events(&plan, &options->names, &events));
    pmu_putf(&pmu_job_output(job)->pending, "%s\n", pmu_buffer_text(&events));
    return NULL;
}

static struct pmu_error *list(struct pmu_job *job, const struct pmu_ratio_settings *settings,
                              const struct pmu_cpu_model *cpu)
{
    const struct pmu_metric_options *options = &settings->report;
    PMU_AUTO_TABLE table = {0};
    if (settings->lists_models)
        pmu_list_cpu_models(options->definitions, &table);
    else
        PMU_TRY(pmu_list_metrics(options->definitions, cpu, &options->names, &table));
    return pmu_job_write_table(job, &table);
}

// Other events, and the formulas that read them, differ from one core type to the next.
static bool is_generic_event(const char *name)
{
    struct perf_event_attr attr = {0};
    enum pmu_timer timer;
    PMU_AUTO_FREE char *bare = pmu_span_copy(pmu_span(name, strcspn(name, ":#")));
    return pmu_find_generic_event(bare, &attr, &timer) && attr.type != PERF_TYPE_RAW;
}

static struct pmu_error *compute(struct pmu_job *job, struct pmu_ratio_settings *settings)
{
    PMU_AUTO(pmu_readings_deinit) struct pmu_readings readings = {0};
    PMU_AUTO_SINK *collector = NULL;
    settings->collect.filters_code = job->filter.symbols.count || job->filter.modules.count;
    settings->collect.readings.keeps_failed_runs = pmu_filter_names_tag(&job->filter, PMU_TAG_EXIT);
    job->filter.is_last = true;
    settings->collect.table_keys = job->import.keys;
    settings->collect.repeats = job->import.repeats;
    PMU_TRY(pmu_collector_create(&settings->collect, &readings, &job->notes, &collector));
    // The format must not change a gate's verdict.
    job->joins_core_types = (job->joins_core_types || settings->gates.count) &&
                            !readings.shows_cores &&
                            !pmu_names_core_type(&settings->report.names) &&
                            !pmu_names_core_type(&settings->report.extra_names) &&
                            !pmu_names_core_type(&settings->formulas);
    job->suits_formulas = is_generic_event;
    PMU_AUTO_SINK *totals = settings->gates.count && job->joins_core_types
                                ? pmu_count_totals_create(is_generic_event, collector)
                                : NULL;
    PMU_AUTO_SINK *audit = pmu_coverage_audit_create(&job->notes, true, totals ?: collector);
    PMU_TRY(pmu_job_read(job, audit));
    // A warning, such as that a filter matched nothing, tells why.
    pmu_each (note, &job->notes)
        if (!readings.runs.count && note->kind == PMU_NOTE_WARNING)
            return pmu_fail("there is nothing to compute from: %s", note->text);

    PMU_AUTO_METRIC_REPORT report = {0};
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings trips = {0};
    // A gate would judge the geometric mean too, and the format must not change a verdict.
    if (!settings->gates.count && pmu_ratio_draws_suite(job, &settings->report, &readings))
        settings->report.adds_geomean = true;
    PMU_TRY(pmu_report_compute(&report, &settings->report, &readings));
    pmu_each (gate, &settings->gates)
        PMU_TRY(pmu_report_check_gate(&report, gate, &trips));
    pmu_ratio_rank_rows(job, &report);
    pmu_readings_drop_runs(&readings);
    PMU_TRY(pmu_ratio_show(job, &report, settings->view));
    PMU_TRY(pmu_output_flush(pmu_job_output(job)));
    for (size_t id = 1; id < trips.count; id++) {
        pmu_job_say(job, "gate: %s", trips.at[id].at);
        job->status = PMU_EXIT_GATE;
    }
    return NULL;
}

static struct pmu_error *run(struct pmu_job *job, void *untyped)
{
    struct pmu_ratio_settings *settings = untyped;
    PMU_AUTO_DEFINITIONS definitions = {0};
    const struct pmu_cpu_model *cpu = NULL;
    PMU_TRY(pmu_ratio_finish_settings(settings, &definitions));
    if (settings->report.model)
        PMU_TRY(pmu_cpu_model_parse(&definitions, settings->report.model, &cpu));
    if (settings->prints_events)
        return print_events(job, &settings->report, cpu);
    if (settings->lists_metrics || settings->lists_models)
        return list(job, settings, cpu);
    return compute(job, settings);
}

static struct pmu_error *set_children(void *target, const char *value)
{
    (void)value;
    *(enum pmu_children_choice *)target = PMU_WITH_CHILDREN;
    return NULL;
}

static struct pmu_error *clear_children(void *target, const char *value)
{
    (void)value;
    *(enum pmu_children_choice *)target = PMU_WITHOUT_CHILDREN;
    return NULL;
}

int main(int argc, char **argv)
{
    struct pmu_ratio_settings settings = {
        .report.confidence = 0.95, .peak = NAN, .view.digits = PMU_FITTING_DIGITS};
    const struct pmu_option options[] = {
        {'M', "metrics", "LIST", "metrics, events or groups, such as basic or tma", pmu_set_list,
         &settings.report.names},
        {'m', "metric", "NAME=EXPR", "define a metric and show it", pmu_set_repeated,
         &settings.formulas},
        {0, "metric-file", "FILE", "read metrics: ours, or JSON from Intel, Arm or perf",
         pmu_set_repeated, &settings.metric_files},
        {0, "model", "CPU", "the CPU's usual name or cpuid", pmu_set_text, &settings.report.model},
        {0, "set", "NAME=VALUE", "give a constant, such as smt_on=1", pmu_ratio_set_constant,
         &settings},
        {0, "peak", "GFLOPS", "also show the share of this peak", pmu_set_real, &settings.peak},
        {'s', "sort", "KEYS", "a row for each value of these keys or tags", pmu_ratio_set_keys,
         &settings},
        {0, "interval", "DURATION", "a row for each slice of time", pmu_set_duration,
         &settings.collect.interval},
        {0, "children", NULL, "include callees in a function's cost", set_children,
         &settings.collect.children},
        {0, "no-children", NULL, "only a function's own cost", clear_children,
         &settings.collect.children},
        {0, "by", "TAG", "a column for each value of this tag", pmu_set_text,
         &settings.collect.readings.by},
        {0, "baseline", "VALUE", "compare the others with this one", pmu_set_text,
         &settings.report.baseline},
        {0, "speedup", NULL, "show changes as baseline / variant", pmu_set_flag,
         &settings.report.shows_speedup},
        {0, "geomean", NULL, "add the geometric mean of the rows", pmu_set_flag,
         &settings.report.adds_geomean},
        {0, "center", "NAME", "summarize runs by their mean, median or min", pmu_ratio_set_center,
         &settings},
        {0, "ci", "PERCENT", "the confidence of intervals (95)", pmu_ratio_set_confidence,
         &settings},
        {0, "min-samples", "N", "show n/a if an event has fewer than N samples", pmu_set_number,
         &settings.report.min_samples},
        {0, "fail-above", "METRIC=PCT", "exit with 3 if it rose over PCT%, beyond noise",
         pmu_ratio_set_fail_above, &settings},
        {0, "fail-below", "METRIC=PCT", "exit with 3 if it fell over PCT%, beyond noise",
         pmu_ratio_set_fail_below, &settings},
        {0, "digits", "N", "decimals in text, md, latex and charts", pmu_ratio_set_digits,
         &settings},
        {0, "ratios", NULL, "only the changes, in text, md and latex", pmu_set_flag,
         &settings.view.shows_only_changes},
        {0, "transpose", NULL, "swap rows and columns in text, md and latex", pmu_set_flag,
         &settings.view.is_transposed},
        {0, "explain", NULL, "show each formula with its numbers", pmu_set_flag,
         &settings.report.keeps_terms},
        {0, "list", NULL, "list the metrics", pmu_set_flag, &settings.lists_metrics},
        {0, "list-models", NULL, "list the CPU models", pmu_set_flag, &settings.lists_models},
        {0, "print-events", NULL, "print the -e list that the metrics need", pmu_set_flag,
         &settings.prints_events},
        {0},
    };
    const struct pmu_tool tool = {
        .name = "pmu-ratio",
        .kind = PMU_TOOL_REPORTER,
        .summary = "Compute rates and ratios from counts, samples or tables, with intervals.",
        .operands = "[FILE]...",
        .examples = "  pmu-ratio -M tma stat.txt\n"
                    "  pmu-agg -s sym run.pmu | pmu-ratio -M ipc,cache_miss_pti\n"
                    "  pmu-ratio -m 'mpki=1000*{cache-misses}/instructions' stat.txt\n"
                    "  pmu-ratio --by v --baseline naive -f latex runs.pmu\n"
                    "  pmu-ratio --by file --baseline old --fail-above elapsed=5 old.pmu new.pmu\n",
        .options = options,
        .formats = (const char *const[]){"svg", "pgfplots", NULL},
        .run = run,
    };
    int status = pmu_main(&tool, &settings, argc, argv);
    pmu_ratio_settings_deinit(&settings);
    return status;
}
