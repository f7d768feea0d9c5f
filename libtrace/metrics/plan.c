#include "libtrace/metrics/plan.h"

#include <inttypes.h>

#include "libtrace/metrics/bind.h"
#include "libtrace/metrics/request.h"

enum {
    USUAL_COUNTERS = 4,
    ZEN_FLOPS_EVENT = 0x003, // takes a pair of counters
};

// An event in perf's spelling.
struct planned {
    const char *text;  // equal texts of a plan share an address
    bool is_grouped;   // it is of the core's PMU
    unsigned counters; // how many general ones it takes
    uint64_t extra;    // what it needs in a register that the events of a group share, or 0
    bool needs_slots;  // it can be read only in a group that `slots` leads
};

typedef PMU_VEC(struct planned) event_group;

// The events of one type of core.
struct plan {
    const struct pmu_definitions *definitions;
    const struct pmu_cpu_model *cpu;
    const struct pmu_list *absent;
    const char *core; // its PMU, or NULL if all cores are alike
    struct pmu_event_matcher matcher;
    struct pmu_strings texts;
    PMU_VEC(event_group) groups;
    event_group loose;
};

typedef PMU_VEC(struct plan) plan_vec; // all but the first are of small cores

static void plans_deinit(plan_vec *plans)
{
    pmu_each (plan, plans) {
        pmu_each (group, &plan->groups)
            pmu_vec_deinit(group);
        pmu_vec_deinit(&plan->groups);
        pmu_vec_deinit(&plan->loose);
        pmu_strings_deinit(&plan->texts);
        pmu_event_matcher_deinit(&plan->matcher);
    }
    pmu_vec_deinit(plans);
}

// Appends the terms that turn the encoding `from` into `to`.
static void put_changed_terms(struct pmu_buffer *out, struct pmu_encoding from,
                              struct pmu_encoding to)
{
    for (const struct pmu_config_field *field = pmu_config_fields; field->name; field++)
        if (pmu_field_value(field, from.config ^ to.config))
            pmu_putf(out, ",%s=%#" PRIx64, field->name, pmu_field_value(field, to.config));
    if (from.config1 != to.config1)
        pmu_putf(out, ",config1=%#" PRIx64, to.config1);
}

static void put_core_event(struct pmu_buffer *out, const struct plan *plan, struct pmu_span written,
                           const struct pmu_identity *identity)
{
    const struct pmu_definition *definition = identity->definition;
    const char *pmu = plan->core ? plan->core : "cpu";
    struct pmu_span name = pmu_unalias(plan->definitions, plan->cpu, identity->base);
    if (definition && identity->class == PMU_CLASS_VENDOR)
        name = pmu_span_of(definition->text);
    if (identity->is_raw || identity->has_unknown_terms) {
        if (pmu_span_take(&written, "cpu/"))
            pmu_putf(out, "%s/", pmu);
        pmu_put_span(out, written);
        return;
    }
    // perf does not know a name from a user's file, so such an event is written as its code.
    bool by_code = definition && definition->source.path && identity->class == PMU_CLASS_VENDOR &&
                   !definition->is_fixed && !definition->is_standard && !identity->is_altered;
    if (!by_code && !identity->is_altered && !plan->core) {
        pmu_put_span(out, name);
        return;
    }
    if (by_code) {
        pmu_putf(out, "%s/config=%#" PRIx64, pmu, identity->encoding.config);
        put_changed_terms(out, (struct pmu_encoding){identity->encoding.config},
                          identity->encoding);
        pmu_putf(out, ",name=%.*s/", PMU_SPAN_ARGS(name));
        return;
    }
    pmu_putf(out, "%s/%.*s", pmu, PMU_SPAN_ARGS(name));
    put_changed_terms(out, definition ? definition->encoding : (struct pmu_encoding){0},
                      identity->encoding);
    pmu_put_char(out, '/');
}

static struct planned spell(struct plan *plan, const char *name, unsigned modes)
{
    PMU_AUTO_IDENTITY identity = {0};
    PMU_AUTO_BUFFER text = {0};
    struct pmu_span written = pmu_span_of(name);
    pmu_identify_event(plan->definitions, plan->cpu, true, written, &identity);
    bool is_elsewhere = plan->core && identity.core.size && !pmu_span_is(identity.core, plan->core);
    bool is_grouped = !is_elsewhere &&
                      (identity.class == PMU_CLASS_VENDOR || identity.class == PMU_CLASS_GENERIC);
    bool is_verbatim = !is_grouped || identity.is_raw || identity.has_unknown_terms;
    if (is_grouped)
        put_core_event(&text, plan, written, &identity);
    else
        pmu_put_span(&text,
                     identity.modes ? written : pmu_unalias(plan->definitions, plan->cpu, written));
    if (modes && !(is_verbatim && identity.modes)) {
        pmu_put(&text, pmu_span_ends(pmu_buffer_span(&text), "/") ? "" : ":");
        pmu_put_modes(&text, modes);
    }
    const struct pmu_definition *definition = identity.definition;
    bool is_fixed = definition && definition->is_fixed && !identity.is_altered;
    bool is_paired = plan->cpu && pmu_cpu_model_is(plan->cpu, "zen") && identity.is_encoded &&
                     (identity.encoding.config & 0xf000000ff) == ZEN_FLOPS_EVENT;
    bool is_absent = plan->absent && pmu_list_has(plan->absent, pmu_buffer_text(&text));
    return (struct planned){
        .text = pmu_strings_keep(&plan->texts, pmu_buffer_span(&text)),
        .is_grouped = is_grouped && !pmu_span_starts(pmu_buffer_span(&identity.key), "unc_") &&
                      !identity.has_unknown_terms && !is_absent,
        .counters = is_fixed    ? 0
                    : is_paired ? 2
                                : 1,
        .extra = identity.encoding.config1,
        .needs_slots = is_fixed && pmu_span_starts(pmu_span_of(definition->text), "topdown-"),
    };
}

static bool has_event(const event_group *group, struct planned event)
{
    pmu_each (known, group)
        if (known->text == event.text)
            return true;
    return false;
}

static void add_event(event_group *group, struct planned event)
{
    if (!has_event(group, event))
        pmu_vec_push(group, event);
}

static bool have_other_extras(const event_group *some, const event_group *others)
{
    pmu_each (one, some)
        pmu_each (other, others)
            if (one->extra && other->extra && one->extra != other->extra)
                return true;
    return false;
}

// How many counters the group would take with these events in it. SIZE_MAX if it could never run.
static size_t counters_with(const event_group *group, const event_group *events)
{
    if (have_other_extras(group, events) || have_other_extras(events, events))
        return SIZE_MAX;
    size_t count = 0;
    pmu_each (event, group)
        count += event->counters;
    pmu_each (event, events)
        count += has_event(group, *event) ? 0 : event->counters;
    return count;
}

static size_t shared_count(const event_group *group, const event_group *events)
{
    size_t count = 0;
    pmu_each (event, events)
        count += has_event(group, *event);
    return count;
}

static size_t counter_limit(const struct plan *plan)
{
    return plan->cpu && plan->cpu->counters ? plan->cpu->counters : USUAL_COUNTERS;
}

// Puts events that fit together into the group that has most of them and room for the rest.
static void place_together(struct plan *plan, const event_group *events)
{
    event_group *best = NULL;
    pmu_each (group, &plan->groups)
        if (counters_with(group, events) <= counter_limit(plan) &&
            (!best || shared_count(group, events) > shared_count(best, events)))
            best = group;
    if (!best) {
        pmu_vec_push(&plan->groups, (event_group){0});
        best = &plan->groups.at[plan->groups.count - 1];
    }
    pmu_each (event, events)
        add_event(best, *event);
}

// Spreads over the groups the events of a formula that needs more counters than the CPU has.
static void place_anywhere(struct plan *plan, const event_group *events)
{
    PMU_AUTO_FREE event_group fixed = {0};
    pmu_each (event, events) {
        bool is_placed = false;
        pmu_each (group, &plan->groups)
            is_placed |= has_event(group, *event);
        if (!event->counters)
            add_event(&fixed, *event);
        else if (!is_placed)
            place_together(plan, &(event_group){event, 1});
    }
    if (fixed.count)
        place_together(plan, &fixed);
}

static void place_formula(struct plan *plan, const struct pmu_formula *formula, bool if_it_fits)
{
    PMU_AUTO_FREE event_group events = {0};
    pmu_each (term, &formula->terms) {
        if (pmu_names_equal(term->name, "elapsed"))
            continue;
        struct planned event = spell(plan, term->name, term->modes);
        if (event.needs_slots)
            add_event(&events, spell(plan, "slots", term->modes));
        add_event(event.is_grouped ? &events : &plan->loose, event);
    }
    bool fits = counters_with(&(event_group){0}, &events) <= counter_limit(plan);
    if (events.count && fits && if_it_fits)
        place_together(plan, &events);
    else if (!fits && !if_it_fits)
        place_anywhere(plan, &events);
}

static int rank_in_group(struct planned event)
{
    if (pmu_span_starts(pmu_span_of(event.text), "slots") || strstr(event.text, "/slots/"))
        return 0;
    return event.needs_slots ? 1 : 2;
}

static void put_groups(struct pmu_buffer *out, const struct plan *plan)
{
    pmu_each (group, &plan->groups) {
        const char *separator = "";
        pmu_putf(out, "%s%s", out->count ? "," : "", group->count > 1 ? "{" : "");
        for (int rank = 0; rank <= 2; rank++) {
            pmu_each (event, group) {
                if (rank_in_group(*event) != rank)
                    continue;
                pmu_putf(out, "%s%s", separator, event->text);
                separator = ",";
            }
        }
        pmu_put(out, group->count > 1 ? "}" : "");
    }
}

static void put_plans(struct pmu_buffer *out, const plan_vec *plans)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list loose = {0};
    pmu_each (plan, plans) {
        put_groups(out, plan);
        pmu_each (event, &plan->loose)
            if (!pmu_list_has(&loose, event->text))
                pmu_list_add(&loose, pmu_span_of(event->text));
    }
    pmu_each (event, &loose)
        pmu_putf(out, "%s%s", out->count ? "," : "", *event);
}

static struct pmu_error *check_event_name(const struct plan *plan, const char *name)
{
    PMU_AUTO_IDENTITY identity = {0};
    pmu_identify_event(plan->definitions, plan->cpu, true, pmu_span_of(name), &identity);
    if (identity.class != PMU_CLASS_VENDOR || identity.is_encoded || strpbrk(name, ".:/"))
        return NULL;
    struct pmu_suggestion suggestion = {.typed = name};
    pmu_suggest_metrics(plan->definitions, &suggestion);
    PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
    return pmu_misuse("'%s' is no metric, group or event (pmu-ratio --list shows them)%s", name,
                      hint);
}

static struct pmu_error *cannot_plan(const struct plan *plan, const char *name,
                                     const struct pmu_formula *formula)
{
    if (!plan->cpu)
        return pmu_misuse("the events of %s depend on the CPU, which is not known; give --model if "
                          "pmu-ratio --list-models has it, or else formulas with --metric-file",
                          name);
    if (formula->is_undefined)
        return pmu_fail(
            "%s has no formula for %s; if its vendor has one, --metric-file can load it", name,
            pmu_cpu_model_name(plan->cpu));
    PMU_AUTO_BUFFER why = {0};
    pmu_put_formula_obstacle(&why, formula);
    return pmu_fail("%s: %s", name, pmu_buffer_text(&why));
}

// A code means something else on a small core, unless it was given for that core.
static bool suits_small_core(const struct plan *plan, const struct pmu_formula *formula)
{
    PMU_AUTO_IDENTITY identity = {0};
    pmu_each (term, &formula->terms) {
        pmu_identify_event(plan->definitions, plan->cpu, true, pmu_span_of(term->name), &identity);
        bool is_its_own = identity.definition && identity.definition->source.section;
        if (identity.core.size || (identity.class == PMU_CLASS_VENDOR && !is_its_own))
            return false;
    }
    return true;
}

// A group needs only one member that can be measured, on one type of core.
static struct pmu_error *plan_name(plan_vec *plans, const char *name, bool if_it_fits)
{
    PMU_AUTO_FREE pmu_requests requests = {0};
    PMU_AUTO_FORMULA failure = {0};
    bool has_any = false, has_failure = false;
    pmu_request_by_name(plans->at->definitions, name, &requests);
    pmu_each (request, &requests) {
        if (request->is_unlisted)
            continue;
        if (!request->metric)
            PMU_TRY(check_event_name(plans->at, name));
        pmu_each (plan, plans) {
            PMU_AUTO_FORMULA formula = {0};
            pmu_bind(&plan->matcher, request->name, request->modes, &formula);
            bool is_bound = pmu_formula_is_bound(&formula);
            if (is_bound && (plan == plans->at || suits_small_core(plan, &formula))) {
                place_formula(plan, &formula, if_it_fits);
                has_any |= requests.count == 1 || strcmp(request->name, "elapsed") != 0;
            } else if (!is_bound && !has_failure) {
                has_failure = true;
                pmu_formula_swap(&failure, &formula);
            }
        }
    }
    return has_any ? NULL : cannot_plan(plans->at, name, &failure);
}

static void add_plan(plan_vec *plans, const struct pmu_plan_options *options, const char *core)
{
    const struct pmu_definitions *definitions = options->definitions;
    const struct pmu_cpu_model *cpu = pmu_cpu_model_of_pmu(definitions, options->cpu, core);
    struct pmu_bind_context context = {definitions,
                                       cpu,
                                       .is_cpu_certain = true,
                                       .constants = options->constants,
                                       .is_planning = true,
                                       .is_hybrid = core != NULL};
    pmu_vec_push(
        plans, (struct plan){definitions, cpu, options->absent, core, pmu_event_matcher(&context)});
}

struct pmu_error *pmu_plan_events(const struct pmu_plan_options *options,
                                  const struct pmu_list *names, struct pmu_buffer *events)
{
    PMU_AUTO(plans_deinit) plan_vec plans = {0};
    add_plan(&plans, options, options->has_small_cores ? "cpu_core" : NULL);
    if (options->has_small_cores)
        add_plan(&plans, options, "cpu_atom");
    if (options->has_small_cores && options->has_low_power_cores)
        add_plan(&plans, options, "cpu_lowpower");
    // Formulas that fit the counters choose their groups first, and the others fill the gaps.
    pmu_each (name, names)
        PMU_TRY(plan_name(&plans, *name, true));
    pmu_each (name, names)
        PMU_TRY(plan_name(&plans, *name, false));
    put_plans(events, &plans);
    return NULL;
}
