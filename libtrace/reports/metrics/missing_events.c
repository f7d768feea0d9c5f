#include "libtrace/reports/metrics/missing_events.h"

enum {
    MOST_LISTED = 6 // names in one message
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
                                          const struct pmu_request *request,
                                          struct pmu_slot *nearest)
{
    const struct pmu_choice *best = NULL;
    struct pmu_slot slot = {.request = (uint32_t)(request - formulas->requests.at)};
    size_t mode_count = request->modes ? 1 : formulas->modes.count;
    pmu_each (set, &formulas->sets) {
        for (slot.core = 0; slot.core < formulas->cores.count; slot.core++) {
            for (slot.modes = 0; slot.modes < mode_count; slot.modes++) {
                const struct pmu_choice *choice = pmu_bound_choice(formulas, set, slot);
                if (best && distance_of(choice) >= distance_of(best))
                    continue;
                best = choice;
                if (nearest)
                    *nearest = slot;
            }
        }
    }
    return best;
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
static bool put_hint(struct pmu_buffer *out, struct pmu_metric_report *report,
                     const struct pmu_request *request, const struct pmu_choice *choice)
{
    const struct pmu_definitions *definitions = report->options->definitions;
    const struct pmu_definition *own =
        pmu_look_up_name(definitions, pmu_span_of(request->name)).newest;
    bool is_typed = !request->metric || (own && own->source.path);
    if (!choice->formula.lacks.count || choice->formula.is_uncounted)
        return false;
    if (pmu_run_table_has_tag(&report->readings->run_table, choice->formula.lacks.at[0])) {
        pmu_putf(out, "; '%s' is a key: --keys names those of a table, and -s those of the rows",
                 choice->formula.lacks.at[0]);
        return true;
    }
    struct pmu_suggestion suggestion = {.typed = choice->formula.lacks.at[0]};
    PMU_AUTO_IDENTITY identity = {0};
    pmu_each (series, &report->readings->series) {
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

static void put_failure(struct pmu_buffer *out, struct pmu_metric_report *report,
                        const struct pmu_request *request)
{
    const struct pmu_choice *choice = pmu_find_nearest(report->formulas, request, NULL);
    if (request->metric || choice->formula.is_uncounted) {
        pmu_putf(out, "%s: ", request->shown);
        pmu_put_choice_obstacle(out, choice);
    } else {
        pmu_putf(out, "'%s' is no metric, no group and no event of the input", request->name);
    }
    if (!put_hint(out, report, request, choice) && !choice->disagreeing_models &&
        !choice->formula.obstacle && !choice->formula.is_uncounted)
        put_input_events(out, report->readings);
}

static void warn_of_group(struct pmu_metric_report *report, const char *group)
{
    const struct pmu_bound_formulas *formulas = report->formulas;
    PMU_AUTO(pmu_list_deinit) struct pmu_list names = {0};
    PMU_AUTO(pmu_list_deinit) struct pmu_list lacks = {0};
    const struct pmu_choice *blocked = NULL;
    for (size_t i = 0; i < formulas->requests.count; i++) {
        const struct pmu_request *request = &formulas->requests.at[i];
        const struct pmu_choice *choice = pmu_find_nearest(formulas, request, NULL);
        if (request->group != group || formulas->is_met[i] || pmu_is_passed_over(request, choice) ||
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
    pmu_notes_warn(&report->notes, "no value for %s", pmu_buffer_text(&text));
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
static void note_uncounted_events(struct pmu_metric_report *report)
{
    const struct pmu_readings *readings = report->readings;
    for (size_t i = 0; i < readings->series.count; i++) {
        const struct pmu_event_series *series = &readings->series.at[i];
        const char *why_uncounted = why_never_counted(report->formulas, i);
        if (!why_uncounted || series->is_incidental || series->kind == PMU_SERIES_PRINTED)
            continue;
        PMU_AUTO_FREE char *key = pmu_copy_string(why_uncounted);
        for (char *blank; (blank = strchr(key, ' '));)
            *blank = '_';
        pmu_notes_merge_text(&report->notes, key, series->name);
    }
}

static struct pmu_error *fail_for_nothing(struct pmu_metric_report *report)
{
    const struct pmu_bound_formulas *formulas = report->formulas;
    if (formulas->takes_all)
        return pmu_fail("no event of the input has a count");
    // The request to tell of is the first that --model would settle, or else the first that is
    // defined for this CPU.
    const struct pmu_request *failed = formulas->requests.at;
    int best_rank = -1;
    pmu_each (request, &formulas->requests) {
        const struct pmu_choice *choice = pmu_find_nearest(formulas, request, NULL);
        int rank = choice->disagreeing_models ? 2 : !choice->formula.is_undefined;
        if (!formulas->is_met[request - formulas->requests.at] && rank > best_rank) {
            failed = request;
            best_rank = rank;
        }
    }
    const struct pmu_choice *choice = pmu_find_nearest(formulas, failed, NULL);
    PMU_AUTO_BUFFER text = {0};
    if (failed->group && choice->formula.is_undefined && choice->cpu)
        return pmu_fail("%s has no formulas for %s; --metric-file can load the vendor's",
                        failed->group, pmu_cpu_model_name(choice->cpu));
    put_failure(&text, report, failed);
    if (choice->formula.is_undefined && !choice->cpu)
        pmu_putf(&text, "; 'pmu-ratio -M %s --model MODEL --print-events' lists them",
                 failed->group ? failed->group : failed->name);
    return choice->disagreeing_models ? pmu_misuse("%s", pmu_buffer_text(&text))
                                      : pmu_fail("%s", pmu_buffer_text(&text));
}

struct pmu_error *pmu_report_missing_events(struct pmu_metric_report *report)
{
    const struct pmu_bound_formulas *formulas = report->formulas;
    const char *last_group = NULL;
    bool has_any = false;
    for (size_t i = 0; i < formulas->requests.count; i++) {
        const struct pmu_request *request = &formulas->requests.at[i];
        // The elapsed time does not count as a member of a group.
        has_any |= formulas->is_met[i] &&
                   !(request->group && strcmp(request->name, PMU_ELAPSED_EVENT) == 0);
        if (formulas->is_met[i] || formulas->takes_all)
            continue;
        if (request->group) {
            if (request->group != last_group)
                warn_of_group(report, request->group);
            last_group = request->group;
            continue;
        }
        PMU_AUTO_BUFFER text = {0};
        put_failure(&text, report, request);
        if (!request->metric && !pmu_find_nearest(formulas, request, NULL)->formula.is_uncounted)
            return pmu_misuse("%s", pmu_buffer_text(&text));
        pmu_notes_warn(&report->notes, "%s", pmu_buffer_text(&text));
    }
    if (formulas->takes_all) {
        warn_of_group(report, NULL);
        note_uncounted_events(report);
    }
    return has_any ? NULL : fail_for_nothing(report);
}
