// Decides which lines a report has, and says why it lacks others.
#include "libtrace/analysis/metrics/schemes.h"

enum {
    MOST_LISTED = 6 // names in one message
};

struct selection {
    struct pmu_metric_report *report;
    struct pmu_schemes *schemes;
    bool takes_all;
    bool *is_read; // by series: a metric of the report reads it
    bool *is_met;  // by request
    bool has_any;  // something has its events in the input, counted or not
};

void pmu_put_choice_obstacle(struct pmu_buffer *out, const struct pmu_choice *choice)
{
    if (choice->rivals)
        pmu_putf(out, "depends on the CPU model; give --model (one of %s)", choice->rivals);
    else if (choice->formula.is_undefined && !choice->cpu)
        pmu_put(out, "depends on the CPU model, and its events are not in the input");
    else
        pmu_put_formula_obstacle(out, &choice->formula);
}

static bool reads_elapsed_time(const struct pmu_formula *formula)
{
    pmu_each (term, &formula->terms)
        if (strcmp(term->name, PMU_ELAPSED_EVENT) == 0)
            return true;
    return false;
}

// Unasked, an event is shown only if no metric reads it. Time is of interest in any case.
static bool is_of_interest(const struct selection *selection, const struct pmu_request *request,
                           const struct pmu_formula *formula)
{
    const struct pmu_readings *readings = selection->report->readings;
    if (pmu_list_has_name(&selection->report->options->extra_names, request->name))
        return true;
    if (!formula->terms.count || (readings->splits_runs && reads_elapsed_time(formula)))
        return false;
    uint32_t series = formula->terms.at[0].offers.at[0];
    return request->metric || !selection->is_read[series] ||
           pmu_seconds_in(readings->series.at[series].unit) > 0;
}

// The first choice, in any scheme, that gives the slot a formula of its own.
static const struct pmu_choice *find_bound(const struct selection *selection, struct pmu_slot slot,
                                           const struct pmu_scheme **owner)
{
    const struct pmu_schemes *schemes = selection->schemes;
    const struct pmu_request *request = &schemes->requests.at[slot.request];
    pmu_each (scheme, &schemes->schemes) {
        const struct pmu_choice *choice =
            pmu_scheme_choice(schemes, scheme, slot.core, slot.request, slot.modes);
        const struct pmu_formula *formula = &choice->formula;
        if (!pmu_formula_is_bound(formula) || (slot.core && !formula->uses_core) ||
            (slot.modes && !formula->uses_modes) ||
            (selection->takes_all && !is_of_interest(selection, request, formula)))
            continue;
        *owner = scheme;
        return choice;
    }
    return NULL;
}

// A formula that is one event has that event's unit.
static const char *unit_of(const struct pmu_request *request, const struct pmu_formula *formula,
                           const struct pmu_scheme *scheme)
{
    if (request->metric && request->metric->unit)
        return request->metric->unit;
    pmu_each (step, &formula->steps)
        if (step->op != PMU_OP_EVENT && step->op != PMU_OP_NAME)
            return NULL;
    return formula->terms.count ? scheme->offers[formula->terms.at[0].offers.at[0]].unit : NULL;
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
    for (uint32_t i = 0; i < report->measures.count; i++)
        if (report->measures.at[i].name == measure.name)
            return i;
    pmu_vec_push(&report->measures, measure);
    return (uint32_t)report->measures.count - 1;
}

static void add_slot(struct selection *selection, struct pmu_slot slot)
{
    pmu_each (known, &selection->schemes->slots)
        if (known->core == slot.core && known->measure == slot.measure)
            return;
    pmu_vec_push(&selection->schemes->slots, slot);
}

// The modes are part of the name only where there are several.
static bool select_on_core(struct selection *selection, uint32_t position, uint32_t core)
{
    const struct pmu_schemes *schemes = selection->schemes;
    const struct pmu_request *request = &schemes->requests.at[position];
    const struct pmu_scheme *scheme = NULL;
    size_t found = 0;
    for (struct pmu_slot slot = {core, 0, position}; slot.modes < schemes->modes.count;
         slot.modes++)
        found += find_bound(selection, slot, &scheme) != NULL;
    for (struct pmu_slot slot = {core, 0, position}; slot.modes < schemes->modes.count;
         slot.modes++) {
        const struct pmu_choice *choice = find_bound(selection, slot, &scheme);
        // Unasked, each event has been requested in its own modes.
        if (!choice || (selection->takes_all && !request->metric && slot.modes &&
                        !pmu_list_has(&selection->report->options->extra_names, request->name)))
            continue;
        unsigned modes = request->modes ? request->modes
                         : found > 1    ? schemes->modes.at[slot.modes]
                                        : 0;
        slot.measure =
            add_measure(selection, request, modes, unit_of(request, &choice->formula, scheme));
        add_slot(selection, slot);
        pmu_each (term, &choice->formula.terms)
            pmu_each (series, &term->offers)
                selection->is_read[*series] |= request->metric != NULL;
    }
    return found > 0;
}

static size_t distance_of(const struct pmu_choice *choice)
{
    const struct pmu_formula *formula = &choice->formula;
    if (choice->rivals)
        return 0;
    return formula->is_undefined ? SIZE_MAX : 2 * formula->lacks.count + !formula->is_uncounted;
}

// The slot in which a request comes nearest to having a formula.
static const struct pmu_choice *find_nearest(const struct pmu_schemes *schemes, uint32_t position,
                                             struct pmu_slot *nearest)
{
    const struct pmu_choice *best = NULL;
    size_t mode_count = schemes->requests.at[position].modes ? 1 : schemes->modes.count;
    pmu_each (scheme, &schemes->schemes) {
        for (struct pmu_slot slot = {0, 0, position}; slot.core < schemes->cores.count;
             slot.core++) {
            for (slot.modes = 0; slot.modes < mode_count; slot.modes++) {
                const struct pmu_choice *choice =
                    pmu_scheme_choice(schemes, scheme, slot.core, position, slot.modes);
                if (!best || distance_of(choice) < distance_of(best)) {
                    best = choice;
                    *nearest = slot;
                }
            }
        }
    }
    return best;
}

static const struct pmu_choice *nearest_choice(const struct pmu_schemes *schemes,
                                               const struct pmu_request *request)
{
    struct pmu_slot slot;
    return find_nearest(schemes, (uint32_t)(request - schemes->requests.at), &slot);
}

static void select_request(struct selection *selection, uint32_t position)
{
    const struct pmu_request *request = &selection->schemes->requests.at[position];
    for (uint32_t core = 0; core < selection->schemes->cores.count; core++)
        selection->is_met[position] |= select_on_core(selection, position, core);
    // Time alone is not what a group was asked for.
    selection->has_any |= selection->is_met[position] &&
                          !(request->group && strcmp(request->name, PMU_ELAPSED_EVENT) == 0);
    if (selection->is_met[position] || selection->takes_all)
        return;
    // What was asked for gets a line that says why it has no value, unless the CPU has no such
    // thing.
    struct pmu_slot slot = {0};
    const struct pmu_choice *choice = find_nearest(selection->schemes, position, &slot);
    selection->has_any |= choice->formula.is_uncounted;
    if (request->group && choice->formula.is_undefined)
        return;
    slot.measure = add_measure(selection, request, request->modes,
                               request->metric ? request->metric->unit : NULL);
    add_slot(selection, slot);
}

// ---- Saying what is missing ----

static void put_some(struct pmu_buffer *out, const struct pmu_list *names)
{
    for (size_t i = 0; i < names->count && i < MOST_LISTED; i++)
        pmu_putf(out, "%s%s", i ? ", " : "", names->at[i]);
    if (names->count > MOST_LISTED)
        pmu_putf(out, " and %zu more", names->count - MOST_LISTED);
}

static void put_events_at_hand(struct pmu_buffer *out, const struct pmu_readings *readings)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list names = {0};
    pmu_each (series, &readings->series)
        if (!series->is_incidental)
            pmu_list_add(&names, pmu_span_of(series->name));
    pmu_put(out, names.count ? "; the input has " : "; the input has no events");
    put_some(out, &names);
}

// Appends the likely mistake behind an event that is lacking, and returns whether there is one.
static bool put_hint(struct pmu_buffer *out, const struct selection *selection,
                     const struct pmu_request *request, const struct pmu_choice *choice)
{
    const struct pmu_definitions *definitions = selection->report->options->definitions;
    const struct pmu_definition *own =
        pmu_look_up_name(definitions, pmu_span_of(request->name)).newest;
    bool is_typed = !request->metric || (own && own->origin);
    if (!choice->formula.lacks.count || choice->formula.is_uncounted)
        return false;
    struct pmu_suggestion suggestion = {.typed = choice->formula.lacks.at[0]};
    PMU_AUTO_IDENTITY identity = {0};
    pmu_each (series, &selection->report->readings->series) {
        pmu_identify_event(definitions, NULL, false, pmu_span_of(series->name), &identity);
        PMU_AUTO_FREE char *base = pmu_span_copy(identity.base);
        const char *at = own && own->origin && own->text ? strstr(own->text, base) : NULL;
        if (at && strchr(base, '-') && (at == own->text || at[-1] != '{')) {
            pmu_putf(out, "; write {%s} in braces", base);
            return true;
        }
        if (identity.is_raw && !choice->cpu) {
            pmu_putf(out, "; a code such as %s needs --model", series->name);
            return true;
        }
        if (is_typed)
            pmu_suggestion_offer(&suggestion, series->name);
    }
    if (is_typed)
        pmu_suggest_metrics(definitions, &suggestion);
    PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
    pmu_put(out, hint);
    return *hint;
}

static void put_failure(struct pmu_buffer *out, const struct selection *selection,
                        const struct pmu_request *request)
{
    const struct pmu_choice *choice = nearest_choice(selection->schemes, request);
    if (request->metric || choice->formula.is_uncounted) {
        pmu_putf(out, "%s: ", request->shown);
        pmu_put_choice_obstacle(out, choice);
    } else {
        pmu_putf(out, "'%s' is no metric, no group and no event of the input", request->name);
    }
    if (!put_hint(out, selection, request, choice) && !choice->rivals &&
        !choice->formula.obstacle && !choice->formula.is_uncounted)
        put_events_at_hand(out, selection->report->readings);
}

static void warn_of_group(const struct selection *selection, const char *group)
{
    const struct pmu_schemes *schemes = selection->schemes;
    PMU_AUTO(pmu_list_deinit) struct pmu_list names = {0};
    PMU_AUTO(pmu_list_deinit) struct pmu_list lacks = {0};
    const struct pmu_choice *blocked = NULL;
    for (size_t i = 0; i < schemes->requests.count; i++) {
        const struct pmu_request *request = &schemes->requests.at[i];
        const struct pmu_choice *choice = nearest_choice(schemes, request);
        if (request->group != group || selection->is_met[i] || choice->formula.is_undefined ||
            (!group && !choice->rivals))
            continue;
        pmu_list_add(&names, pmu_span_of(request->shown));
        if (choice->rivals || (choice->formula.obstacle && !blocked))
            blocked = choice;
        pmu_each (lack, &choice->formula.lacks)
            if (!pmu_list_has(&lacks, *lack))
                pmu_list_add(&lacks, pmu_span_of(*lack));
    }
    if (!names.count)
        return;
    PMU_AUTO_BUFFER text = {0};
    put_some(&text, &names);
    if (blocked && (blocked->rivals || !lacks.count)) {
        pmu_put(&text, ": ");
        pmu_put_choice_obstacle(&text, blocked);
    } else {
        pmu_put(&text, ", for lack of ");
        put_some(&text, &lacks);
    }
    pmu_notes_warn(&selection->report->notes, "no value for %s", pmu_buffer_text(&text));
}

// The first request that only wants a model, or else that the CPU has a formula for.
static const struct pmu_request *most_telling_failure(const struct selection *selection)
{
    const struct pmu_schemes *schemes = selection->schemes;
    const struct pmu_request *best = schemes->requests.at;
    int best_rank = -1;
    for (size_t i = 0; i < schemes->requests.count; i++) {
        const struct pmu_choice *choice = nearest_choice(schemes, &schemes->requests.at[i]);
        int rank = choice->rivals ? 2 : !choice->formula.is_undefined;
        if (!selection->is_met[i] && rank > best_rank) {
            best = &schemes->requests.at[i];
            best_rank = rank;
        }
    }
    return best;
}

static struct pmu_error *fail_for_nothing(const struct selection *selection)
{
    if (selection->takes_all)
        return pmu_fail("no event of the input has a count");
    const struct pmu_request *failed = most_telling_failure(selection);
    const struct pmu_choice *choice = nearest_choice(selection->schemes, failed);
    PMU_AUTO_BUFFER text = {0};
    if (failed->group && choice->formula.is_undefined && choice->cpu)
        return pmu_fail("%s has no formulas for %s; --metric-file can load the vendor's",
                        failed->group, pmu_cpu_model_name(choice->cpu));
    put_failure(&text, selection, failed);
    if (choice->formula.is_undefined && !choice->cpu)
        pmu_putf(&text, "; 'pmu-ratio -M %s --model MODEL --print-events' lists them",
                 failed->group ? failed->group : failed->name);
    return choice->rivals ? pmu_misuse("%s", pmu_buffer_text(&text))
                          : pmu_fail("%s", pmu_buffer_text(&text));
}

static struct pmu_error *report_gaps(const struct selection *selection)
{
    const struct pmu_schemes *schemes = selection->schemes;
    const char *last_group = NULL;
    for (size_t i = 0; i < schemes->requests.count && !selection->takes_all; i++) {
        const struct pmu_request *request = &schemes->requests.at[i];
        if (selection->is_met[i])
            continue;
        if (request->group) {
            if (request->group != last_group)
                warn_of_group(selection, request->group);
            last_group = request->group;
            continue;
        }
        PMU_AUTO_BUFFER text = {0};
        put_failure(&text, selection, request);
        if (!request->metric && !nearest_choice(schemes, request)->formula.is_uncounted)
            return pmu_misuse("%s", pmu_buffer_text(&text));
        pmu_notes_warn(&selection->report->notes, "%s", pmu_buffer_text(&text));
    }
    if (selection->takes_all)
        warn_of_group(selection, NULL);
    return selection->has_any ? NULL : fail_for_nothing(selection);
}

static int compare_slots(const void *left, const void *right)
{
    const struct pmu_slot *a = left, *b = right;
    return a->core != b->core ? PMU_COMPARE(a->core, b->core) : PMU_COMPARE(a->measure, b->measure);
}

struct pmu_error *pmu_report_select(struct pmu_metric_report *report)
{
    struct pmu_schemes *schemes = report->schemes;
    PMU_AUTO_FREE bool *is_read = pmu_alloc(report->readings->series.count, sizeof(*is_read));
    PMU_AUTO_FREE bool *is_met = pmu_alloc(schemes->requests.count, sizeof(*is_met));
    struct selection selection = {report, schemes, !report->options->names.count, is_read, is_met};
    for (uint32_t i = 0; i < schemes->requests.count; i++)
        select_request(&selection, i);
    pmu_vec_sort(&schemes->slots, compare_slots);
    return report_gaps(&selection);
}
