#include "tools/ratio/settings.h"

#include "formats/metrics/load.h"

struct pmu_error *pmu_ratio_set_keys(void *target, const char *value)
{
    struct pmu_ratio_settings *settings = target;
    settings->collect.has_keys = true;
    pmu_list_add_split(&settings->collect.keys, pmu_span_of(value));
    return NULL;
}

struct pmu_error *pmu_ratio_set_center(void *target, const char *value)
{
    struct pmu_ratio_settings *settings = target;
    for (enum pmu_center center = 0; center < PMU_CENTER_LIMIT; center++) {
        if (strcmp(value, pmu_center_name(center)) == 0) {
            settings->report.center = center;
            return NULL;
        }
    }
    return pmu_misuse("'%s' is not mean, median or min", value);
}

static bool parse_percent(struct pmu_span text, double *percent)
{
    return pmu_parse_real(pmu_span_head(text, text.size - pmu_span_ends(text, "%")), percent);
}

struct pmu_error *pmu_ratio_set_confidence(void *target, const char *value)
{
    struct pmu_ratio_settings *settings = target;
    double percent = 0;
    if (!parse_percent(pmu_span_of(value), &percent) || percent < 50 || percent > 99.9999)
        return pmu_misuse("'%s' is not a percentage from 50 to 99.9999, such as 95", value);
    settings->report.confidence = percent / 100;
    return NULL;
}

struct pmu_error *pmu_ratio_set_digits(void *target, const char *value)
{
    struct pmu_ratio_settings *settings = target;
    uint64_t digits = 0;
    if (!pmu_parse_u64(pmu_span_of(value), &digits) || digits > PMU_MAX_DECIMALS)
        return pmu_misuse("'%s' is not a number from 0 to %d", value, PMU_MAX_DECIMALS);
    settings->view.digits = (int)digits;
    return NULL;
}

struct pmu_error *pmu_ratio_set_constant(void *target, const char *value)
{
    struct pmu_ratio_settings *settings = target;
    struct pmu_span name, text;
    double number = 0;
    if (!pmu_span_cut(pmu_span_of(value), '=', &name, &text) || !name.size ||
        !pmu_parse_constant(text, &number))
        return pmu_misuse("'%s' is not NAME=NUMBER", value);
    pmu_list_add(&settings->report.constants, pmu_span_of(value));
    return NULL;
}

// An event's name may hold '=' too, so the percentage follows the last.
static struct pmu_error *add_gates(struct pmu_ratio_settings *settings, const char *value,
                                   bool is_above)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list items = {0};
    pmu_list_add_split(&items, pmu_span_of(value));
    pmu_each (item, &items) {
        const char *equals = strrchr(*item, '=');
        struct pmu_gate gate = {.is_above = is_above};
        if (!equals || equals == *item || !parse_percent(pmu_span_of(equals + 1), &gate.percent) ||
            gate.percent < 0)
            return pmu_misuse("'%s' is not METRIC=PERCENT, such as elapsed=5", *item);
        gate.name = pmu_span_copy(pmu_span(*item, (size_t)(equals - *item)));
        pmu_vec_push(&settings->gates, gate);
    }
    return items.count ? NULL : pmu_misuse("give METRIC=PERCENT, such as elapsed=5");
}

struct pmu_error *pmu_ratio_set_fail_above(void *target, const char *value)
{
    return add_gates(target, value, true);
}

struct pmu_error *pmu_ratio_set_fail_below(void *target, const char *value)
{
    return add_gates(target, value, false);
}

void pmu_ratio_settings_deinit(struct pmu_ratio_settings *settings)
{
    pmu_list_deinit(&settings->collect.keys);
    pmu_list_deinit(&settings->report.names);
    pmu_list_deinit(&settings->report.extra_names);
    pmu_list_deinit(&settings->report.constants);
    pmu_list_deinit(&settings->formulas);
    pmu_list_deinit(&settings->metric_files);
    pmu_buffer_deinit(&settings->view.definition_options);
    pmu_each (gate, &settings->gates)
        free(gate->name);
    pmu_vec_deinit(&settings->gates);
}

static struct pmu_error *check(const struct pmu_ratio_settings *settings)
{
    if (settings->lists_metrics + settings->lists_models + settings->prints_events +
            settings->report.keeps_terms >
        1)
        return pmu_misuse("give only one of --list, --list-models, --print-events and --explain");
    if (settings->peak <= 0)
        return pmu_misuse("--peak takes a number of GFLOPS above 0");
    if (settings->report.baseline && !settings->collect.readings.by)
        return pmu_misuse("--baseline names a value of the tag after --by, so give --by too");
    if (settings->view.shows_only_changes && !settings->report.baseline)
        return pmu_misuse("--ratios compares with a baseline, so give --by and --baseline");
    if (settings->report.shows_speedup && !settings->report.baseline)
        return pmu_misuse("--speedup compares with a baseline, so give --by and --baseline");
    if (settings->report.keeps_terms &&
        (settings->report.center != PMU_CENTER_MEAN || settings->report.adds_geomean))
        return pmu_misuse("--explain shows how means are worked out, and does not go with "
                          "--geomean or another --center");
    if (settings->gates.count && !settings->report.baseline)
        return pmu_misuse("a gate compares with a baseline, so give --by and --baseline");
    if (settings->prints_events && !settings->report.names.count && !settings->formulas.count)
        return pmu_misuse("--print-events needs metrics; give -M or -m");
    return NULL;
}

// The next step of top-down needs the same definitions.
static void pass_on(struct pmu_ratio_settings *settings, const char *option, const char *value)
{
    pmu_putf(&settings->view.definition_options, " --%s ", option);
    pmu_put_for_shell(&settings->view.definition_options, value);
}

struct pmu_error *pmu_ratio_finish_settings(struct pmu_ratio_settings *settings,
                                            struct pmu_definitions *definitions)
{
    struct pmu_metric_options *report = &settings->report;
    report->definitions = settings->collect.readings.definitions = definitions;
    PMU_TRY(check(settings));
    PMU_TRY(pmu_load_builtin_metrics(definitions));
    pmu_each (path, &settings->metric_files) {
        PMU_TRY(pmu_load_metric_file(definitions, *path));
        pass_on(settings, "metric-file", *path);
    }
    if (report->model)
        pass_on(settings, "model", report->model);
    pmu_each (formula, &settings->formulas) {
        const struct pmu_metric *metric = NULL;
        PMU_TRY(pmu_load_formula(definitions, *formula, &metric));
        pmu_list_add(&report->names, pmu_span_of(metric->name));
        // A formula that names that column tells the two costs apart itself.
        if (settings->collect.children == PMU_CHILDREN_AS_INPUT && strstr(*formula, "{children("))
            settings->collect.children = PMU_WITHOUT_CHILDREN;
    }
    if (settings->peak > 0) {
        PMU_AUTO_FREE char *peak = pmu_format("peak_gflops=%.17g", settings->peak);
        pmu_list_add(&report->constants, pmu_span_of(peak));
        if (report->names.count)
            pmu_list_add(&report->names, pmu_span_of("peak_pct"));
    }
    pmu_each (gate, &settings->gates)
        pmu_list_add(report->names.count ? &report->names : &report->extra_names,
                     pmu_span_of(gate->name));
    return NULL;
}
