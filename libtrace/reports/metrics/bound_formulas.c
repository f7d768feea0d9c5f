#include "libtrace/reports/metrics/bound_formulas.h"

#include "libtrace/model/count.h"

// Whether a set of repeated runs has a series. The greatest value of any run holds.
enum presence {
    ABSENT,
    UNCOUNTED, // plus the enum pmu_count_status
    COUNTED = UNCOUNTED + PMU_COUNT_MISSING + 1,
};

static size_t choice_count(const struct pmu_bound_formulas *formulas)
{
    return formulas->cores.count * formulas->requests.count * formulas->modes.count;
}

static size_t choice_position(const struct pmu_bound_formulas *formulas, struct pmu_slot slot)
{
    return (slot.core * formulas->requests.count + slot.request) * formulas->modes.count +
           slot.modes;
}

const struct pmu_choice *pmu_bound_choice(const struct pmu_bound_formulas *formulas,
                                          const struct pmu_formula_set *set, struct pmu_slot slot)
{
    return &set->choices[choice_position(formulas, slot)];
}

void pmu_bound_formulas_destroy(struct pmu_bound_formulas *formulas)
{
    if (!formulas)
        return;
    pmu_each (set, &formulas->sets) {
        for (size_t i = 0; i < choice_count(formulas); i++)
            pmu_choice_deinit(&set->choices[i]);
        free(set->choices);
        free(set->available);
        pmu_list_deinit(&set->constants);
    }
    pmu_vec_deinit(&formulas->requests);
    free(formulas->is_met);
    pmu_set_deinit(&formulas->cores);
    pmu_set_deinit(&formulas->modes);
    pmu_vec_deinit(&formulas->sets);
    pmu_vec_deinit(&formulas->set_of_repeats);
    pmu_vec_deinit(&formulas->slots);
    pmu_strings_deinit(&formulas->texts);
    free(formulas);
}

// One name for an event on every kind of core.
static const char *name_without_core(struct pmu_bound_formulas *formulas, const char *name,
                                     const struct pmu_identity *identity)
{
    if (!identity->core.size || identity->is_raw || identity->is_altered ||
        identity->has_unknown_terms)
        return name;
    PMU_AUTO_BUFFER text = {0};
    pmu_put_span(&text, identity->base);
    pmu_put(&text, identity->modes ? ":" : "");
    pmu_put_modes(&text, identity->modes);
    return pmu_strings_keep(&formulas->texts, pmu_buffer_span(&text));
}

// Lists the kinds of core and the modes in the input. Without -M, requests every metric and event.
static void survey_events(struct pmu_metric_report *report)
{
    struct pmu_bound_formulas *formulas = report->formulas;
    const struct pmu_definitions *definitions = report->options->definitions;
    for (size_t i = 0; formulas->takes_all && i < definitions->metrics.count; i++) {
        const struct pmu_metric *metric = definitions->metrics.at[i];
        pmu_vec_push(&formulas->requests, (struct pmu_request){metric->name, metric->name, metric});
    }
    pmu_vec_push(&formulas->cores, NULL);
    pmu_vec_push(&formulas->modes, 0);
    PMU_AUTO_IDENTITY identity = {0};
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings asked = {0};
    pmu_each (series, &report->readings->series) {
        pmu_identify_event(definitions, NULL, false, pmu_span_of(series->name), &identity);
        pmu_set_intern(&formulas->modes, &identity.modes);
        const char *core = pmu_strings_keep(&formulas->texts, identity.core);
        if (*core)
            pmu_set_intern(&formulas->cores, &core);
        const char *name = name_without_core(formulas, series->name, &identity);
        // The spellings of one event are one request.
        pmu_identify_event(definitions, NULL, false, pmu_span_of(name), &identity);
        pmu_putf(&identity.key, " %u %.*s", identity.modes, PMU_SPAN_ARGS(identity.core));
        size_t known = asked.count;
        if (formulas->takes_all && !series->is_incidental &&
            pmu_strings_intern(&asked, pmu_buffer_span(&identity.key)) >= known)
            pmu_vec_push(&formulas->requests, (struct pmu_request){name, name});
    }
    if (formulas->cores.count == 2 && !pmu_span_starts(pmu_span_of(formulas->cores.at[1]), "cpu_"))
        formulas->only_core = formulas->cores.at[--formulas->cores.count];
}

static void note_presence(uint8_t *presence, const struct pmu_amount *amount)
{
    uint8_t found =
        (uint8_t)(amount->parts || amount->has_hole ? COUNTED : UNCOUNTED + amount->status);
    presence[amount->series] = PMU_MAX(presence[amount->series], found);
}

// A table by set of repeats and series. To be freed.
static uint8_t *find_presence(const struct pmu_readings *readings)
{
    size_t width = readings->series.count;
    uint8_t *presence = pmu_alloc(readings->repeats.count, width);
    pmu_each (amount, &readings->amounts)
        note_presence(presence + readings->runs.at[amount->run].repeats * width, amount);
    pmu_each (run, &readings->runs)
        pmu_each (amount, &readings->sets.at[run->set].defaults)
            note_presence(presence + run->repeats * width, amount);
    return presence;
}

static struct pmu_error *find_cpu(struct pmu_metric_report *report,
                                  const struct pmu_repeats *repeats, struct pmu_formula_set *set,
                                  const struct pmu_cpu_model **cpu)
{
    const struct pmu_metric_options *options = report->options;
    set->cpuid = repeats->has_several_cpus ? NULL : repeats->cpuid;
    const struct pmu_cpu_model *recorded =
        set->cpuid ? pmu_cpu_model_find(options->definitions, set->cpuid) : NULL;
    *cpu = recorded;
    if (repeats->has_several_cpus)
        pmu_notes_warn(&report->notes, "runs from different CPUs are taken together; tell them "
                                       "apart with --by or -s");
    if (!options->model)
        return NULL;
    set->cpuid = options->model;
    PMU_TRY(pmu_cpu_model_parse(options->definitions, options->model, cpu));
    if (recorded && recorded != *cpu)
        pmu_notes_warn(&report->notes, "--model %s overrides the recording's CPU, which is %s",
                       options->model, pmu_cpu_model_name(recorded));
    return NULL;
}

static void choose_for_core(const struct pmu_bound_formulas *formulas, struct pmu_formula_set *set,
                            const struct pmu_bind_context *context, uint32_t core)
{
    PMU_AUTO(pmu_chooser_deinit) struct pmu_chooser chooser;
    pmu_chooser_init(&chooser, context);
    for (struct pmu_slot slot = {core}; slot.request < formulas->requests.count; slot.request++) {
        const struct pmu_request *request = &formulas->requests.at[slot.request];
        // A request such as ipc:u has one formula, which is stored at modes 0.
        for (slot.modes = 0; slot.modes < (request->modes ? 1 : formulas->modes.count);
             slot.modes++)
            set->choices[choice_position(formulas, slot)] = pmu_choose(
                &chooser, request->name, request->modes ?: formulas->modes.at[slot.modes]);
    }
}

static struct pmu_error *add_formula_set(struct pmu_metric_report *report,
                                         const struct pmu_repeats *repeats, const uint8_t *presence)
{
    struct pmu_bound_formulas *formulas = report->formulas;
    const struct pmu_readings *readings = report->readings;
    pmu_vec_push(
        &formulas->sets,
        (struct pmu_formula_set){
            .available = pmu_alloc(readings->series.count, sizeof(struct pmu_available_event)),
            .choices = pmu_alloc(choice_count(formulas), sizeof(struct pmu_choice))});
    struct pmu_formula_set *set = &formulas->sets.at[formulas->sets.count - 1];
    for (size_t i = 0; i < readings->series.count; i++) {
        const struct pmu_event_series *series = &readings->series.at[i];
        const char *why_uncounted =
            presence[i] == COUNTED ? NULL : pmu_count_status_name(presence[i] - UNCOUNTED);
        if (presence[i] != ABSENT)
            set->available[i] = (struct pmu_available_event){
                series->name, series->unit, why_uncounted, series->kind == PMU_SERIES_PRINTED};
    }
    const struct pmu_cpu_model *cpu = NULL;
    PMU_TRY(find_cpu(report, repeats, set, &cpu));
    pmu_each (constant, &repeats->constants)
        pmu_list_add(&set->constants, pmu_span_of(*constant));
    if (set->cpuid && pmu_span_starts(pmu_span_of(set->cpuid), "0x"))
        pmu_vec_push(&set->constants, pmu_format("midr=%s", set->cpuid));
    pmu_each (constant, &report->options->constants)
        pmu_list_add(&set->constants, pmu_span_of(*constant));

    const struct pmu_definitions *definitions = report->options->definitions;
    for (uint32_t core = 0; core < formulas->cores.count; core++) {
        struct pmu_bind_context context = {
            .definitions = definitions,
            .cpu = pmu_cpu_model_of_pmu(definitions, cpu, formulas->cores.at[core]),
            .constants = &set->constants,
            .available = set->available,
            .available_count = readings->series.count,
            .is_hybrid = formulas->cores.count > 1,
            .core = formulas->cores.at[core],
        };
        context.is_cpu_certain = context.cpu != NULL;
        choose_for_core(formulas, set, &context, core);
    }
    return NULL;
}

// A key is shown anyway, so -M may name one beside what it asks for.
static void drop_requests_for_keys(pmu_requests *requests, const struct pmu_table *rows)
{
    size_t kept = 0, column;
    pmu_each (request, requests)
        if (request->metric || !pmu_table_find_column(rows, request->name, &column))
            requests->at[kept++] = *request;
    requests->count = kept ?: requests->count;
}

struct pmu_error *pmu_report_choose_formulas(struct pmu_metric_report *report)
{
    const struct pmu_readings *readings = report->readings;
    struct pmu_bound_formulas *formulas = report->formulas = PMU_NEW(struct pmu_bound_formulas);
    formulas->takes_all = !report->options->names.count;
    pmu_each (name, &report->options->names)
        pmu_request_by_name(report->options->definitions, *name, &formulas->requests);
    drop_requests_for_keys(&formulas->requests, &readings->rows);
    survey_events(report);
    pmu_each (name, &report->options->extra_names)
        pmu_request_by_name(report->options->definitions, *name, &formulas->requests);
    formulas->is_met = pmu_alloc(formulas->requests.count, sizeof(bool));

    PMU_AUTO_FREE uint8_t *all_presence = find_presence(readings);
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings signatures = {0};
    PMU_AUTO_BUFFER signature = {0};
    for (size_t i = 0; i < readings->repeats.count; i++) {
        const struct pmu_repeats *repeats = &readings->repeats.at[i];
        pmu_vec_push(&formulas->set_of_repeats, 0);
        if (!repeats->runs.count)
            continue;
        const uint8_t *presence = all_presence + i * readings->series.count;
        signature.count = 0;
        pmu_put_bytes(&signature, presence, readings->series.count);
        pmu_putf(&signature, "%d%s", repeats->has_several_cpus,
                 repeats->cpuid ? repeats->cpuid : "");
        pmu_each (constant, &repeats->constants)
            pmu_putf(&signature, "\n%s", *constant);
        uint32_t set = pmu_strings_intern(&signatures, pmu_buffer_span(&signature)) - 1;
        formulas->set_of_repeats.at[i] = set;
        if (set == formulas->sets.count)
            PMU_TRY(add_formula_set(report, repeats, presence));
    }
    return NULL;
}
