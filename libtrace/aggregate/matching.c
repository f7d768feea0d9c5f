#include "libtrace/aggregate/matching.h"

enum {
    // A function with fewer samples may be absent from another variant by chance.
    TELLING_SAMPLES = 10
};

// A function in a module. Its stem is its name without a qualifier or positions in the source, and
// is a `function` too, whether or not any row has just that.
struct function {
    uint32_t stem;
    uint32_t variants; // that have it
    uint64_t samples;
    bool is_counted; // it has amounts, which are not left to chance as few samples are
    bool has_row;
    // Of a stem, about the functions that have it.
    uint32_t qualified, partial; // how many differ from it; how many some variant lacks
    uint32_t variants_of_any;
    bool meets_qualified; // some run has both the stem itself and another
};

struct matcher {
    struct pmu_comparison *comparison;
    struct pmu_tuples *tuples;
    const pmu_u32_vec *rows;
    size_t key;
    PMU_SET(uint64_t) identities;       // pairs of the values of the module and the function
    PMU_VEC(struct function) functions; // by identity
    pmu_u32_vec function_of_row;
};

static void matcher_deinit(struct matcher *matcher)
{
    pmu_set_deinit(&matcher->identities);
    pmu_vec_deinit(&matcher->functions);
    pmu_vec_deinit(&matcher->function_of_row);
}

static pmu_value_id value_of(const struct pmu_tuples *tuples, pmu_tuple row, size_t key)
{
    return key < tuples->keys.count ? pmu_tuple_values(tuples, row)[key] : 0;
}

// The name of an inlined lambda has its line and column, as in "{unnamed@app.cc:3:10}".
static pmu_value_id stem_of(struct pmu_tuples *tuples, pmu_value_id value)
{
    struct pmu_function_name function = pmu_value_parts(tuples, value);
    bool has_lambda = strchr(function.name, '@');
    if (!*function.qualifier && !has_lambda)
        return value;
    PMU_AUTO_BUFFER stem = {0};
    bool follows_colon = false;
    for (const char *c = function.name; *c; c++) {
        if (has_lambda && follows_colon && pmu_is_digit(*c))
            continue;
        follows_colon = *c == ':';
        pmu_put_char(&stem, *c);
    }
    return pmu_value_of_text(tuples, pmu_buffer_span(&stem));
}

static void find_functions(struct matcher *matcher)
{
    size_t module_key;
    pmu_tuples_find_key(matcher->tuples, "dso", &module_key);
    for (size_t i = 0; i < matcher->rows->count; i++) {
        const pmu_tuple *row = &matcher->rows->at[i];
        pmu_value_id module =
            module_key == matcher->comparison->by ? 0 : value_of(matcher->tuples, *row, module_key);
        pmu_value_id value = value_of(matcher->tuples, *row, matcher->key);
        uint32_t id = pmu_set_intern(&matcher->identities, &(uint64_t){pmu_pair(module, value)});
        pmu_vec_push(&matcher->function_of_row, id);
        if (id < matcher->functions.count && matcher->functions.at[id].has_row)
            continue;
        uint64_t stem_identity = pmu_pair(module, stem_of(matcher->tuples, value));
        uint32_t stem = pmu_set_intern(&matcher->identities, &stem_identity);
        pmu_vec_extend_to(&matcher->functions, matcher->identities.count);
        matcher->functions.at[stem].qualified += id != stem;
        matcher->functions.at[id].stem = stem;
        matcher->functions.at[id].has_row = true;
    }
}

// Whether the pair is new to the set.
static bool is_first(struct pmu_map *seen, uint32_t a, uint32_t b)
{
    return (*pmu_map_slot(seen, pmu_pair(a, b)))++ == 0;
}

static void count_occurrences(struct matcher *matcher)
{
    enum {
        PLAIN = 1,
        QUALIFIED = 2
    };
    const struct pmu_comparison *comparison = matcher->comparison;
    const struct pmu_aggregate *aggregate = comparison->aggregate;
    PMU_AUTO(pmu_map_deinit) struct pmu_map kinds_in_run = {0};
    PMU_AUTO(pmu_map_deinit) struct pmu_map function_in_variant = {0};
    PMU_AUTO(pmu_map_deinit) struct pmu_map stem_in_variant = {0};
    PMU_AUTO_FREE bool *has_amounts = pmu_alloc(aggregate->tuples.all.count, sizeof(bool));
    pmu_each (amount, &aggregate->amounts)
        has_amounts[amount->row] |=
            amount->value != 0 && !aggregate->series.at[amount->series].is_incidental;
    for (size_t i = 0; i < matcher->rows->count; i++) {
        pmu_tuple row = matcher->rows->at[i];
        uint32_t id = matcher->function_of_row.at[i];
        struct function *function = &matcher->functions.at[id];
        struct function *stem = &matcher->functions.at[function->stem];
        if (!stem->qualified || !(has_amounts[row] || pmu_costs_have_samples(&aggregate->own, row)))
            continue;
        function->is_counted |= has_amounts[row];
        pmu_value_id run = value_of(matcher->tuples, row, comparison->run_set);
        uint64_t *kinds = pmu_map_slot(&kinds_in_run, pmu_pair(function->stem, run));
        *kinds |= function == stem ? PLAIN : QUALIFIED;
        stem->meets_qualified |= *kinds == (PLAIN | QUALIFIED);
        pmu_value_id variant = value_of(matcher->tuples, row, comparison->by);
        function->variants += is_first(&function_in_variant, id, variant);
        stem->variants_of_any += is_first(&stem_in_variant, function->stem, variant);
        for (size_t event = 0; event < aggregate->events.count; event++)
            function->samples += pmu_cost_of(&aggregate->own, event, row).samples;
    }
    pmu_each (function, &matcher->functions) {
        struct function *stem = &matcher->functions.at[function->stem];
        stem->partial += function->has_row && function->variants < stem->variants_of_any;
    }
}

// Some variant lacks the function, but has another of its name that may be it.
static bool may_have_other_rows(const struct function *function, const struct function *stem)
{
    return function->variants < stem->variants_of_any &&
           (function->is_counted || function->samples >= TELLING_SAMPLES) &&
           (stem->partial > 1 || (stem->has_row && function != stem));
}

static void match_key(struct matcher *matcher, pmu_tuple *matched, struct pmu_notes *notes)
{
    struct pmu_tuples *tuples = matcher->tuples;
    find_functions(matcher);
    count_occurrences(matcher);
    // The least, so that the order of the inputs does not matter.
    PMU_AUTO_FREE char *example = NULL;
    for (size_t i = 0; i < matcher->rows->count; i++) {
        const struct function *function = &matcher->functions.at[matcher->function_of_row.at[i]];
        const struct function *stem = &matcher->functions.at[function->stem];
        struct pmu_function_name name =
            pmu_value_parts(tuples, value_of(tuples, matched[i], matcher->key));
        bool are_one = stem->qualified == 1 && !stem->meets_qualified;
        if (are_one && *name.qualifier) {
            pmu_value_id plain = pmu_value_of_text(tuples, pmu_span_of(name.name));
            matched[i] = pmu_tuple_with(tuples, matched[i], matcher->key, plain);
        } else if (!are_one && may_have_other_rows(function, stem)) {
            PMU_AUTO_BUFFER text = {0};
            pmu_put_function_name(&text, name);
            if (example && strcmp(pmu_buffer_text(&text), example) >= 0)
                continue;
            free(example);
            example = pmu_span_copy(pmu_buffer_span(&text));
        }
    }
    if (example)
        pmu_notes_warn(
            notes,
            "functions such as '%s' are only in some variants, and others have a "
            "function of that name; if a build changed a qualifier or a line, one function has "
            "several rows",
            example);
}

void pmu_match_functions(struct pmu_comparison *comparison, const pmu_u32_vec *rows,
                         pmu_tuple *matched, struct pmu_notes *notes)
{
    struct pmu_tuples *tuples = &comparison->aggregate->tuples;
    for (size_t key = 0; rows->count && key < tuples->keys.count; key++) {
        PMU_AUTO(matcher_deinit) struct matcher matcher = {comparison, tuples, rows, key};
        if (tuples->keys.at[key].type == PMU_KEY_FUNCTION && key != comparison->by)
            match_key(&matcher, matched, notes);
    }
}
