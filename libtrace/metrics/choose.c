#include "libtrace/metrics/choose.h"

#include <math.h>

static bool could_have_core(const struct pmu_cpu_model *cpu, const char *core)
{
    if (!core || !pmu_span_starts(pmu_span_of(core), "cpu_"))
        return true;
    return strcmp(core, "cpu_core") == 0 ? cpu->atom != NULL : pmu_cpu_model_is(cpu, "atom");
}

// For each model, how many of the vendors' events of the input it has.
static void score_models(const struct pmu_bind_context *given, size_t *scores)
{
    const struct pmu_definitions *definitions = given->definitions;
    PMU_AUTO_IDENTITY identity = {0};
    for (size_t i = 0; i < given->available_count; i++) {
        const struct pmu_available_event *event = &given->available[i];
        if (!event->name || event->is_printed)
            continue;
        pmu_identify_event(definitions, NULL, false, pmu_span_of(event->name), &identity);
        if (!identity.is_foreign ||
            (given->is_hybrid && !pmu_span_is(identity.core, given->core ? given->core : "")))
            continue;
        for (size_t j = 0; j < definitions->cpus.count; j++) {
            const struct pmu_cpu_model *cpu = definitions->cpus.at[j];
            pmu_identify_event(definitions, cpu, false, pmu_span_of(event->name), &identity);
            scores[j] += identity.definition && could_have_core(cpu, given->core);
        }
    }
}

void pmu_chooser_init(struct pmu_chooser *chooser, const struct pmu_bind_context *context)
{
    *chooser = (struct pmu_chooser){pmu_event_matcher(context)};
    if (context->cpu)
        return;
    const struct pmu_definitions *definitions = context->definitions;
    PMU_AUTO_FREE size_t *scores = pmu_alloc(definitions->cpus.count, sizeof(*scores));
    score_models(context, scores);
    size_t best = 1;
    for (size_t i = 0; i < definitions->cpus.count; i++)
        best = PMU_MAX(best, scores[i]);
    for (size_t i = 0; i < definitions->cpus.count; i++) {
        struct pmu_bind_context supposed = *context;
        supposed.cpu = definitions->cpus.at[i];
        supposed.is_cpu_certain = false;
        if (scores[i] == best)
            pmu_vec_push(&chooser->candidates, pmu_event_matcher(&supposed));
    }
}

void pmu_chooser_deinit(struct pmu_chooser *chooser)
{
    pmu_event_matcher_deinit(&chooser->matcher);
    pmu_each (candidate, &chooser->candidates)
        pmu_event_matcher_deinit(candidate);
    pmu_vec_deinit(&chooser->candidates);
}

void pmu_choice_deinit(struct pmu_choice *choice)
{
    pmu_formula_deinit(&choice->formula);
    free(choice->agreeing_models);
    free(choice->disagreeing_models);
}

// The value when each event has an arbitrary count of its own.
static double probe(const struct pmu_formula *formula, uint64_t seed)
{
    PMU_AUTO_FREE double *terms = pmu_alloc(formula->terms.count, sizeof(*terms));
    PMU_AUTO_FREE double *results = pmu_alloc(formula->steps.count, sizeof(*results));
    for (size_t i = 0; i < formula->terms.count; i++) {
        uint64_t hash = pmu_hash_mix(pmu_hash_mix(1, seed), formula->terms.at[i].available.at[0]);
        terms[i] = 1 + (double)(pmu_hash_mix(hash, 0) % 1000003);
    }
    return pmu_formula_evaluate(formula, terms, results);
}

// Formulas are the same if they give the same values, however they are written.
static bool agree(const struct pmu_formula *a, const struct pmu_formula *b)
{
    enum {
        PROBES = 16
    };
    for (uint64_t seed = 0; seed < PROBES; seed++) {
        double left = probe(a, seed), right = probe(b, seed);
        if (isnan(left) != isnan(right) || fabs(left - right) > 1e-9 * (1 + fabs(left)))
            return false;
    }
    return true;
}

static bool is_computed(const struct pmu_formula *formula)
{
    return pmu_formula_is_bound(formula) && !formula->is_printed;
}

// Of two formulas that could not be computed, whether the first explains its failure better.
static bool tells_more(const struct pmu_formula *a, const struct pmu_formula *b)
{
    if (pmu_formula_is_bound(b) || a->is_undefined)
        return false;
    return b->is_undefined || (!a->obstacle && (b->obstacle || a->lacks.count < b->lacks.count));
}

// Models may agree on the value while one of them warns that it lacks a part.
static void pass_on_warnings(const struct pmu_formula *from, struct pmu_formula *to)
{
    pmu_each (caveat, &from->caveats) {
        PMU_AUTO_FREE char *text = pmu_format("on some models, %s", caveat->text);
        if (caveat->is_warning && !pmu_formula_has_caveat(to, caveat->text))
            pmu_formula_add_caveat(to, text, false);
    }
}

struct pmu_choice pmu_choose(struct pmu_chooser *chooser, const char *name, unsigned modes)
{
    struct pmu_choice choice = {.cpu = chooser->matcher.given.cpu};
    pmu_bind(&chooser->matcher, name, modes, &choice.formula);
    if (is_computed(&choice.formula))
        return choice;
    PMU_AUTO_FORMULA agreed = {0};
    PMU_AUTO_BUFFER models = {0};
    bool is_disputed = false;
    pmu_each (candidate, &chooser->candidates) {
        PMU_AUTO_FORMULA formula = {0};
        pmu_bind(candidate, name, modes, &formula);
        if (!is_computed(&formula)) {
            if (tells_more(&formula, &choice.formula))
                pmu_formula_swap(&formula, &choice.formula);
            continue;
        }
        if (models.count) {
            is_disputed |= !agree(&agreed, &formula);
            pass_on_warnings(&formula, &agreed);
        } else {
            pmu_formula_swap(&formula, &agreed);
            choice.cpu = candidate->given.cpu;
        }
        pmu_putf(&models, "%s%s", models.count ? ", " : "",
                 pmu_cpu_model_name(candidate->given.cpu));
    }
    if (models.count && !is_disputed) {
        pmu_formula_swap(&agreed, &choice.formula);
        choice.agreeing_models = pmu_copy_string(pmu_buffer_text(&models));
        return choice;
    }
    choice.cpu = chooser->matcher.given.cpu;
    if (is_disputed && pmu_formula_is_bound(&choice.formula)) {
        pmu_formula_add_caveat(&choice.formula, "to compute it from the counts, give --model",
                               false);
    } else if (is_disputed) {
        pmu_formula_deinit(&choice.formula);
        choice.disagreeing_models = pmu_copy_string(pmu_buffer_text(&models));
    }
    return choice;
}
