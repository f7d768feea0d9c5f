#include "libtrace/reports/metrics/missing_events.h"

enum {
    MOST_LISTED = 6 // names in one message
};

struct missing {
    struct pmu_metric_report *report;
    const struct pmu_bound_formulas *formulas;
    bool takes_all;
    const bool *is_met; // by request
};

void pmu_put_choice_obstacle(struct pmu_buffer *out, const struct pmu_choice *choice)
{
    if (choice->disagreeing_models)
        pmu_putf(out, "depends on the CPU model; give --model (one of %s)",
                 choice->disagreeing_models);
    else if (choice->formula.is_undefined && !choice->cpu)
        pmu_put(out, "depends on the CPU model, and its events are not in the input");
    else
        pmu_put_formula_obstacle(out, &choice->formula);
}

bool pmu_is_passed_over(const struct pmu_request *request, const struct pmu_choice *choice)
{
    const struct pmu_formula *formula = &choice->formula;
    return (request->group && formula->is_undefined) ||
           (request->is_optional && !formula->is_uncounted && !choice->disagreeing_models);
}

static size_t distance_of(const struct pmu_choice *choice)
{
    const struct pmu_formula *formula = &choice->formula;
    if (choice->disagreeing_models)
        return 0;
    return formula->is_undefined ? SIZE_MAX : 2 * formula->lacks.count + !formula->is_uncounted;
}

const struct pmu_choice *pmu_find_nearest(const struct pmu_bound_formulas *formulas,
                                          uint32_t position, struct pmu_slot *nearest)
{
    const struct pmu_choice *best = NULL;
    size_t mode_count = formulas->requests.at[position].modes ? 1 : formulas->modes.count;
    pmu_each (set, &formulas->sets) {
        for (struct pmu_slot slot = {0, 0, position}; slot.core < formulas->cores.count;
             slot.core++) {
            for (slot.modes = 0; slot.modes < mode_count; slot.modes++) {
                const struct pmu_choice *choice =
                    pmu_bound_choice(formulas, set, slot.core, position, slot.modes);
                if (!best || distance_of(choice) < distance_of(best)) {
                    best = choice;
                    *nearest = slot;
                }
            }
        }
    }
    return best;
}

static const struct pmu_choice *nearest_choice(const struct pmu_bound_formulas *formulas,
                                               const struct pmu_request *request)
{
    struct pmu_slot slot;
    return pmu_find_nearest(formulas, (uint32_t)(request - formulas->requests.at), &slot);
}

static void put_some(struct pmu_buffer *out, const struct pmu_list *names)
{
    for (size_t i = 0; i < names->count && i < MOST_LISTED; i++)
        pmu_putf(out, "%s%s", i ? ", " : "", names->at[i]);
    if (names->count > MOST_LISTED)
        pmu_putf(out, " and %zu more", names->count - MOST_LISTED);
}

static void put_input_events(struct pmu_buffer *out, const struct pmu_readings *readings)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list names = {0};
    pmu_each (series, &readings->series)
        if (!series->is_incidental)
            pmu_list_add(&names, pmu_span_of(series->name));
    pmu_put(out, names.count ? "; the input has " : "; the input has no events");
    put_some(out, &names);
}

// Appends the likely mistake behind an event that is lacking, and returns whether there is one.
static bool put_hint(struct pmu_buffer *out, const struct missing *missing,
                     const struct pmu_request *request, const struct pmu_choice *choice)
{
    const struct pmu_definitions *definitions = missing->report->options->definitions;
    const struct pmu_definition *own =
        pmu_look_up_name(definitions, pmu_span_of(request->name)).newest;
    bool is_typed = !request->metric || (own && own->source.path);
    if (!choice->formula.lacks.count || choice->formula.is_uncounted)
        return false;
    if (pmu_run_table_has_tag(&missing->report->readings->aggregate.runs,
                              choice->formula.lacks.at[0])) {
        pmu_putf(out, "; '%s' is a key: --keys names those of a table, and -s those of the rows",
                 choice->formula.lacks.at[0]);
        return true;
    }
    struct pmu_suggestion suggestion = {.typed = choice->formula.lacks.at[0]};
    PMU_AUTO_IDENTITY identity = {0};
    pmu_each (series, &missing->report->readings->series) {
        pmu_identify_event(definitions, NULL, false, pmu_span_of(series->name), &identity);
        PMU_AUTO_FREE char *base = pmu_span_copy(identity.base);
        const char *at = own && own->source.path && own->text ? strstr(own->text, base) : NULL;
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

static void put_failure(struct pmu_buffer *out, const struct missing *missing,
                        const struct pmu_request *request)
{
    const struct pmu_choice *choice = nearest_choice(missing->formulas, request);
    if (request->metric || choice->formula.is_uncounted) {
        pmu_putf(out, "%s: ", request->shown);
        pmu_put_choice_obstacle(out, choice);
    } else {
        pmu_putf(out, "'%s' is no metric, no group and no event of the input", request->name);
    }
    if (!put_hint(out, missing, request, choice) && !choice->disagreeing_models &&
        !choice->formula.obstacle && !choice->formula.is_uncounted)
        put_input_events(out, missing->report->readings);
}

static void warn_of_group(const struct missing *missing, const char *group)
{
    const struct pmu_bound_formulas *formulas = missing->formulas;
    PMU_AUTO(pmu_list_deinit) struct pmu_list names = {0};
    PMU_AUTO(pmu_list_deinit) struct pmu_list lacks = {0};
    const struct pmu_choice *blocked = NULL;
    for (size_t i = 0; i < formulas->requests.count; i++) {
        const struct pmu_request *request = &formulas->requests.at[i];
        const struct pmu_choice *choice = nearest_choice(formulas, request);
        if (request->group != group || missing->is_met[i] || pmu_is_passed_over(request, choice) ||
            (!group && !choice->disagreeing_models))
            continue;
        pmu_list_add(&names, pmu_span_of(request->shown));
        if (choice->disagreeing_models || (choice->formula.obstacle && !blocked))
            blocked = choice;
        pmu_each (lack, &choice->formula.lacks)
            if (!pmu_list_has(&lacks, *lack))
                pmu_list_add(&lacks, pmu_span_of(*lack));
    }
    if (!names.count)
        return;
    PMU_AUTO_BUFFER text = {0};
    put_some(&text, &names);
    if (blocked && (blocked->disagreeing_models || !lacks.count)) {
        pmu_put(&text, ": ");
        pmu_put_choice_obstacle(&text, blocked);
    } else {
        pmu_put(&text, ", for lack of ");
        put_some(&text, &lacks);
    }
    pmu_notes_warn(&missing->report->notes, "no value for %s", pmu_buffer_text(&text));
}

// Why no formula set has a count of the series, or NULL if one has.
static const char *why_never_counted(const struct pmu_bound_formulas *formulas, size_t series)
{
    const char *why_uncounted = NULL;
    pmu_each (set, &formulas->sets) {
        const struct pmu_available_event *event = &set->available[series];
        if (event->name && !event->why_uncounted)
            return NULL;
        why_uncounted = why_uncounted ? why_uncounted : event->why_uncounted;
    }
    return why_uncounted;
}

// Without -M, an event that has no count gets no row, so a note such as "not_counted" names it.
static void note_uncounted_events(const struct missing *missing)
{
    const struct pmu_readings *readings = missing->report->readings;
    for (size_t i = 0; i < readings->series.count; i++) {
        const struct pmu_event_series *series = &readings->series.at[i];
        const char *why_uncounted = why_never_counted(missing->formulas, i);
        if (!why_uncounted || series->is_incidental || series->kind == PMU_SERIES_PRINTED)
            continue;
        PMU_AUTO_FREE char *key = pmu_copy_string(why_uncounted);
        for (char *blank; (blank = strchr(key, ' '));)
            *blank = '_';
        pmu_notes_merge_text(&missing->report->notes, key, series->name);
    }
}

// The unmet request to report: the first that --model would settle, or else the first that is
// defined for this CPU.
static const struct pmu_request *most_telling_failure(const struct missing *missing)
{
    const struct pmu_bound_formulas *formulas = missing->formulas;
    const struct pmu_request *best = formulas->requests.at;
    int best_rank = -1;
    for (size_t i = 0; i < formulas->requests.count; i++) {
        const struct pmu_choice *choice = nearest_choice(formulas, &formulas->requests.at[i]);
        int rank = choice->disagreeing_models ? 2 : !choice->formula.is_undefined;
        if (!missing->is_met[i] && rank > best_rank) {
            best = &formulas->requests.at[i];
            best_rank = rank;
        }
    }
    return best;
}

static struct pmu_error *fail_for_nothing(const struct missing *missing)
{
    if (missing->takes_all)
        return pmu_fail("no event of the input has a count");
    const struct pmu_request *failed = most_telling_failure(missing);
    const struct pmu_choice *choice = nearest_choice(missing->formulas, failed);
    PMU_AUTO_BUFFER text = {0};
    if (failed->group && choice->formula.is_undefined && choice->cpu)
        return pmu_fail("%s has no formulas for %s; --metric-file can load the vendor's",
                        failed->group, pmu_cpu_model_name(choice->cpu));
    put_failure(&text, missing, failed);
    if (choice->formula.is_undefined && !choice->cpu)
        pmu_putf(&text, "; 'pmu-ratio -M %s --model MODEL --print-events' lists them",
                 failed->group ? failed->group : failed->name);
    return choice->disagreeing_models ? pmu_misuse("%s", pmu_buffer_text(&text))
                                      : pmu_fail("%s", pmu_buffer_text(&text));
}

// Whether any request has a formula. The elapsed time does not count as a member of a group.
static bool has_any(const struct missing *missing)
{
    for (size_t i = 0; i < missing->formulas->requests.count; i++) {
        const struct pmu_request *request = &missing->formulas->requests.at[i];
        if (missing->is_met[i] &&
            !(request->group && strcmp(request->name, PMU_ELAPSED_EVENT) == 0))
            return true;
    }
    return false;
}

struct pmu_error *pmu_report_missing_events(struct pmu_metric_report *report, const bool *is_met)
{
    const struct missing *missing =
        &(struct missing){report, report->formulas, !report->options->names.count, is_met};
    const struct pmu_bound_formulas *formulas = missing->formulas;
    const char *last_group = NULL;
    for (size_t i = 0; i < formulas->requests.count && !missing->takes_all; i++) {
        const struct pmu_request *request = &formulas->requests.at[i];
        if (missing->is_met[i])
            continue;
        if (request->group) {
            if (request->group != last_group)
                warn_of_group(missing, request->group);
            last_group = request->group;
            continue;
        }
        PMU_AUTO_BUFFER text = {0};
        put_failure(&text, missing, request);
        if (!request->metric && !nearest_choice(formulas, request)->formula.is_uncounted)
            return pmu_misuse("%s", pmu_buffer_text(&text));
        pmu_notes_warn(&missing->report->notes, "%s", pmu_buffer_text(&text));
    }
    if (missing->takes_all) {
        warn_of_group(missing, NULL);
        note_uncounted_events(missing);
    }
    return has_any(missing) ? NULL : fail_for_nothing(missing);
}
