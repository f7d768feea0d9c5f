// Decides which lines a report has.
#include "libtrace/base/map.h"
#include "libtrace/reports/metrics/missing_events.h"

struct selection {
    struct pmu_metric_report *report;
    struct pmu_bound_formulas *formulas;
    bool *is_read;                  // by series: a metric of the report reads it
    bool *is_named;                 // by series: a formula names its modes, as in cycles:k
    struct pmu_map measure_of_name; // from a text of the report to a position, plus one
    struct pmu_map has_slot;        // by core and measure
};

static bool reads_elapsed_time(const struct pmu_formula *formula)
{
    pmu_each (term, &formula->terms)
        if (strcmp(term->name, PMU_ELAPSED_EVENT) == 0)
            return true;
    return false;
}

// Logs print the nodes of the top-down tree under other names, such as "Backend Bound".
static bool is_shown_as_node(const struct selection *selection, const char *name)
{
    PMU_AUTO_FREE char *node = pmu_format("tma_%s", name);
    pmu_each (measure, &selection->report->measures)
        if (pmu_names_equal(measure->request.name, node))
            return true;
    return false;
}

// Without -M, an event is shown only if no metric reads it, or if it is a time.
static bool is_of_interest(const struct selection *selection, const struct pmu_request *request,
                           const struct pmu_formula *formula)
{
    const struct pmu_readings *readings = selection->report->readings;
    if (pmu_list_has_name(&selection->report->options->extra_names, request->name))
        return true;
    if (!formula->terms.count || (readings->splits_runs && reads_elapsed_time(formula)))
        return false;
    uint32_t series = formula->terms.at[0].available.at[0];
    if (!request->metric && formula->is_printed && is_shown_as_node(selection, request->name))
        return false;
    return request->metric || !selection->is_read[series] ||
           pmu_seconds_in(readings->series.at[series].unit) > 0;
}

static void mark_named_modes(struct selection *selection, const struct pmu_formula_set *set)
{
    const struct pmu_bound_formulas *formulas = selection->formulas;
    for (struct pmu_slot slot = {0}; slot.core < formulas->cores.count; slot.core++) {
        for (slot.request = 0; slot.request < formulas->requests.count; slot.request++) {
            const struct pmu_request *request = &formulas->requests.at[slot.request];
            const struct pmu_formula *formula = &pmu_bound_choice(formulas, set, slot)->formula;
            if (!request->metric || request->modes || !pmu_formula_is_bound(formula))
                continue;
            pmu_each (term, &formula->terms)
                pmu_each (series, &term->available)
                    selection->is_named[*series] |= term->modes != 0;
        }
    }
}

// kernel_utilization names cycles:k. That alone is no reason to give the other metrics of its
// group a row for the kernel, beside the one that they have.
static bool is_by_product(const struct selection *selection, const struct pmu_formula_set *set,
                          struct pmu_slot slot, const struct pmu_formula *formula)
{
    const struct pmu_bound_formulas *formulas = selection->formulas;
    if (!slot.modes || !formulas->requests.at[slot.request].group ||
        !pmu_formula_is_bound(
            &pmu_bound_choice(formulas, set, (struct pmu_slot){slot.core, slot.request})->formula))
        return false;
    pmu_each (term, &formula->terms)
        if (term->modes && !selection->is_named[term->available.at[0]])
            return false;
    return true;
}

// The first choice, in any formula set, that gives the slot a formula of its own.
static const struct pmu_choice *find_bound(const struct selection *selection, struct pmu_slot slot,
                                           const struct pmu_formula_set **owner)
{
    const struct pmu_bound_formulas *formulas = selection->formulas;
    const struct pmu_request *request = &formulas->requests.at[slot.request];
    pmu_each (set, &formulas->sets) {
        const struct pmu_choice *choice = pmu_bound_choice(formulas, set, slot);
        const struct pmu_formula *formula = &choice->formula;
        if (!pmu_formula_is_bound(formula) || (slot.core && !formula->uses_core) ||
            (slot.modes && !formula->uses_modes) || is_by_product(selection, set, slot, formula) ||
            (formulas->takes_all && !is_of_interest(selection, request, formula)))
            continue;
        *owner = set;
        return choice;
    }
    return NULL;
}

// A formula that is one event has that event's unit.
static const char *unit_of(const struct pmu_request *request, const struct pmu_formula *formula,
                           const struct pmu_formula_set *set)
{
    if (request->metric && request->metric->unit)
        return request->metric->unit;
    pmu_each (step, &formula->steps)
        if (step->op != PMU_OP_EVENT && step->op != PMU_OP_NAME)
            return NULL;
    return formula->terms.count ? set->available[formula->terms.at[0].available.at[0]].unit : NULL;
}

static uint32_t add_measure(struct selection *selection, const struct pmu_request *request,
                            unsigned named_modes, const char *unit)
{
    struct pmu_metric_report *report = selection->report;
    PMU_AUTO_BUFFER name = {0};
    pmu_putf(&name, "%s%s", request->shown, named_modes ? ":" : "");
    pmu_put_modes(&name, named_modes);
    uint32_t text = pmu_strings_intern(&report->texts, pmu_buffer_span(&name));
    struct pmu_measure measure = {*request, pmu_strings_get(&report->texts, text).at, unit};
    uint64_t *known = pmu_map_slot(&selection->measure_of_name, text);
    if (!*known) {
        pmu_vec_push(&report->measures, measure);
        *known = report->measures.count;
    }
    return (uint32_t)*known - 1;
}

static void add_slot(struct selection *selection, struct pmu_slot slot)
{
    if (!(*pmu_map_slot(&selection->has_slot, pmu_pair(slot.core, slot.measure)))++)
        pmu_vec_push(&selection->formulas->slots, slot);
}

static void mark_as_read(struct selection *selection, struct pmu_slot slot)
{
    pmu_each (set, &selection->formulas->sets) {
        const struct pmu_formula *formula =
            &pmu_bound_choice(selection->formulas, set, slot)->formula;
        for (size_t i = 0; pmu_formula_is_bound(formula) && i < formula->terms.count; i++)
            pmu_each (series, &formula->terms.at[i].available)
                selection->is_read[*series] = true;
    }
}

// The modes are part of the name only where there are several.
static bool select_on_core(struct selection *selection, uint32_t position, uint32_t core)
{
    const struct pmu_bound_formulas *formulas = selection->formulas;
    const struct pmu_request *request = &formulas->requests.at[position];
    const struct pmu_formula_set *set = NULL;
    size_t found = 0;
    for (struct pmu_slot slot = {core, position}; slot.modes < formulas->modes.count; slot.modes++)
        found += find_bound(selection, slot, &set) != NULL;
    for (struct pmu_slot slot = {core, position}; slot.modes < formulas->modes.count;
         slot.modes++) {
        const struct pmu_choice *choice = find_bound(selection, slot, &set);
        // Without -M, each event has a request of its own for each of its modes.
        if (!choice || (formulas->takes_all && !request->metric && slot.modes &&
                        !pmu_list_has(&selection->report->options->extra_names, request->name)))
            continue;
        unsigned modes = request->modes ?: (found > 1 ? formulas->modes.at[slot.modes] : 0);
        slot.measure =
            add_measure(selection, request, modes, unit_of(request, &choice->formula, set));
        add_slot(selection, slot);
        if (request->metric)
            mark_as_read(selection, slot);
    }
    return found > 0;
}

static void select_request(struct selection *selection, uint32_t position)
{
    const struct pmu_bound_formulas *formulas = selection->formulas;
    const struct pmu_request *request = &formulas->requests.at[position];
    for (uint32_t core = 0; core < formulas->cores.count; core++)
        formulas->is_met[position] |= select_on_core(selection, position, core);
    if (formulas->is_met[position] || formulas->takes_all)
        return;
    // A request without a formula still gets a line, which says why. The exception is a member of
    // a group that is not defined for this CPU, or that nobody meant to count.
    struct pmu_slot slot = {0};
    if (pmu_is_passed_over(request, pmu_find_nearest(formulas, request, &slot)))
        return;
    slot.measure = add_measure(selection, request, request->modes,
                               request->metric ? request->metric->unit : NULL);
    add_slot(selection, slot);
}

static int compare_slots(const void *left, const void *right)
{
    const struct pmu_slot *a = left, *b = right;
    return a->core != b->core ? PMU_COMPARE(a->core, b->core) : PMU_COMPARE(a->measure, b->measure);
}

struct pmu_error *pmu_report_select(struct pmu_metric_report *report)
{
    struct pmu_bound_formulas *formulas = report->formulas;
    PMU_AUTO_FREE bool *is_read = pmu_alloc(report->readings->series.count, sizeof(*is_read));
    PMU_AUTO_FREE bool *is_named = pmu_alloc(report->readings->series.count, sizeof(*is_named));
    struct selection selection = {report, formulas, is_read, is_named};
    pmu_each (set, &formulas->sets)
        mark_named_modes(&selection, set);
    for (uint32_t i = 0; i < formulas->requests.count; i++)
        select_request(&selection, i);
    pmu_map_deinit(&selection.measure_of_name);
    pmu_map_deinit(&selection.has_slot);
    pmu_vec_sort(&formulas->slots, compare_slots);
    return pmu_report_missing_events(report);
}
