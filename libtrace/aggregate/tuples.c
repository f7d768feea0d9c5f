#include "libtrace/aggregate/tuples.h"

// Most tuples have this width, as hashing is much faster when the size is a constant.
enum {
    NARROW = 4
};

// Finds or adds a row that has `id` in it. Most ids are in one row only, and new ids come in order,
// so the first row of each is kept by its id and spared the cache misses of the hash index.
__attribute__((always_inline)) static inline uint32_t
intern_row(struct pmu_set *set, const void *row, size_t size, pmu_u32_vec *first_rows, uint32_t id)
{
    pmu_vec_extend_to(first_rows, (size_t)id + 1);
    uint32_t *first = &first_rows->at[id];
    if (!*first) {
        if (set->count == set->capacity)
            set->at = pmu_vec_regrow(set->at, &set->capacity, set->count + 1, size);
        memcpy((char *)set->at + set->count * size, row, size);
        set->indexed = ++set->count;
        *first = (uint32_t)set->count;
    }
    return pmu_rows_differ((char *)set->at + (*first - 1) * size, row, size)
               ? pmu_set_look_up(set, row, size, true)
               : *first - 1;
}

static pmu_value_id intern_value(struct pmu_tuples *tuples, struct pmu_key_value value)
{
    return intern_row(&tuples->values.any, &value, sizeof(value), &tuples->first_values,
                      value.name);
}

static pmu_tuple intern_scratch(struct pmu_tuples *tuples)
{
    pmu_value_id *row = tuples->scratch, newest = 0;
    for (size_t i = 0; i < tuples->keys.count; i++)
        newest = PMU_MAX(newest, row[i]);
    if (tuples->width == NARROW)
        return intern_row(&tuples->all, row, NARROW * sizeof(*row), &tuples->first_tuples, newest);
    return intern_row(&tuples->all, row, tuples->width * sizeof(*row), &tuples->first_tuples,
                      newest);
}

// Leaves only tuple 0, at the width that the keys need.
static void fit_width(struct pmu_tuples *tuples)
{
    tuples->width = PMU_MAX(tuples->keys.count, (size_t)NARROW);
    free(tuples->scratch);
    tuples->scratch = pmu_alloc(tuples->width, sizeof(*tuples->scratch));
    pmu_set_release(&tuples->all);
    tuples->first_tuples.count = 0;
    intern_scratch(tuples);
}

void pmu_tuples_init(struct pmu_tuples *tuples)
{
    *tuples = (struct pmu_tuples){0};
    pmu_value_of_text(tuples, pmu_span_of(""));
    fit_width(tuples);
}

void pmu_tuples_deinit(struct pmu_tuples *tuples)
{
    pmu_vec_deinit(&tuples->keys);
    pmu_strings_deinit(&tuples->strings);
    pmu_set_deinit(&tuples->values);
    pmu_set_release(&tuples->all);
    pmu_vec_deinit(&tuples->first_values);
    pmu_vec_deinit(&tuples->first_tuples);
    pmu_vec_deinit(&tuples->last_join);
    free(tuples->scratch);
    pmu_buffer_deinit(&tuples->output.text);
    pmu_buffer_deinit(&tuples->output.scratch);
}

static uint32_t intern(struct pmu_tuples *tuples, const char *text)
{
    return *text ? pmu_strings_intern(&tuples->strings, pmu_span_of(text)) : 0;
}

static const char *text_of(const struct pmu_tuples *tuples, uint32_t string)
{
    return pmu_strings_get(&tuples->strings, string).at;
}

void pmu_tuples_add_key(struct pmu_tuples *tuples, struct pmu_key key)
{
    key.name = text_of(tuples, intern(tuples, key.name));
    pmu_vec_push(&tuples->keys, key);
    tuples->dimensions |= PMU_BIT(key.dimension);
    tuples->wants |= key.wants;
    fit_width(tuples);
}

void pmu_tuples_set_dimension(struct pmu_tuples *tuples, size_t key, enum pmu_dimension dimension)
{
    tuples->keys.at[key].dimension = dimension;
    tuples->dimensions = 0;
    pmu_each (each, &tuples->keys)
        tuples->dimensions |= PMU_BIT(each->dimension);
}

bool pmu_tuples_find_key(const struct pmu_tuples *tuples, const char *name, size_t *key)
{
    for (*key = 0; *key < tuples->keys.count; ++*key) {
        if (strcmp(tuples->keys.at[*key].name, name) == 0)
            return true;
    }
    return false;
}

pmu_value_id pmu_value_of_function(struct pmu_tuples *tuples, struct pmu_function_name function)
{
    struct pmu_key_value value = {intern(tuples, function.name)};
    value.qualifier = intern(tuples, function.qualifier);
    value.module = intern(tuples, function.module);
    return intern_value(tuples, value);
}

pmu_value_id pmu_value_of_text(struct pmu_tuples *tuples, struct pmu_span text)
{
    struct pmu_key_value value = {pmu_strings_intern(&tuples->strings, text)};
    return intern_value(tuples, value);
}

struct pmu_function_name pmu_value_parts(const struct pmu_tuples *tuples, pmu_value_id value)
{
    struct pmu_key_value parts = tuples->values.at[value];
    return (struct pmu_function_name){text_of(tuples, parts.name), text_of(tuples, parts.qualifier),
                                      text_of(tuples, parts.module)};
}

pmu_tuple pmu_tuple_of_values(struct pmu_tuples *tuples, const pmu_value_id *values)
{
    for (size_t key = 0; key < tuples->keys.count; key++)
        tuples->scratch[key] = values[key];
    return intern_scratch(tuples);
}

pmu_tuple pmu_tuple_with(struct pmu_tuples *tuples, pmu_tuple tuple, size_t key, pmu_value_id value)
{
    memcpy(tuples->scratch, pmu_tuple_values(tuples, tuple), tuples->width * sizeof(value));
    tuples->scratch[key] = value;
    return intern_scratch(tuples);
}

static struct pmu_key_output *empty_output(struct pmu_tuples *tuples)
{
    tuples->output.text.count = 0;
    tuples->output.qualifier = tuples->output.module = "";
    return &tuples->output;
}

static pmu_value_id value_of_output(struct pmu_tuples *tuples)
{
    struct pmu_key_output *output = &tuples->output;
    return pmu_value_of_function(tuples,
                                 (struct pmu_function_name){pmu_buffer_text(&output->text),
                                                            output->qualifier, output->module});
}

pmu_tuple pmu_tuple_of_subject(struct pmu_tuples *tuples, uint64_t dimensions,
                               struct pmu_key_subject subject)
{
    for (size_t i = 0; i < tuples->keys.count; i++) {
        const struct pmu_key *key = &tuples->keys.at[i];
        tuples->scratch[i] = 0;
        if (dimensions & PMU_BIT(key->dimension)) {
            key->of_sample(empty_output(tuples), &subject);
            tuples->scratch[i] = value_of_output(tuples);
        }
    }
    return intern_scratch(tuples);
}

pmu_tuple pmu_tuple_of_count(struct pmu_tuples *tuples, const struct pmu_run *run,
                             const struct pmu_count *count)
{
    for (size_t i = 0; i < tuples->keys.count; i++) {
        tuples->scratch[i] = 0;
        if (tuples->keys.at[i].of_count) {
            tuples->keys.at[i].of_count(empty_output(tuples), run, count);
            tuples->scratch[i] = value_of_output(tuples);
        }
    }
    return intern_scratch(tuples);
}

pmu_tuple pmu_tuples_join(struct pmu_tuples *tuples, pmu_tuple a, pmu_tuple b)
{
    if (!a || !b)
        return a | b;
    pmu_vec_extend_to(&tuples->last_join, (size_t)b + 1);
    struct pmu_join *last = &tuples->last_join.at[b];
    if (last->first != a) {
        for (size_t i = 0; i < tuples->width; i++)
            tuples->scratch[i] = pmu_tuple_values(tuples, a)[i] | pmu_tuple_values(tuples, b)[i];
        *last = (struct pmu_join){a, intern_scratch(tuples)};
    }
    return last->result;
}

pmu_tuple pmu_tuple_part(struct pmu_tuples *tuples, pmu_tuple tuple, uint64_t dimensions)
{
    if (!(dimensions & tuples->dimensions))
        return 0;
    for (size_t i = 0; i < tuples->keys.count; i++) {
        bool is_kept = dimensions & PMU_BIT(tuples->keys.at[i].dimension);
        tuples->scratch[i] = is_kept ? pmu_tuple_values(tuples, tuple)[i] : 0;
    }
    return intern_scratch(tuples);
}

void pmu_put_value(struct pmu_buffer *text, const struct pmu_tuples *tuples, pmu_value_id value)
{
    struct pmu_function_name shown = pmu_value_parts(tuples, value);
    if (pmu_tuples_have(tuples, PMU_DIMENSION_MODULE))
        shown.module = "";
    pmu_put_function_name(text, shown);
}

int pmu_values_compare(const struct pmu_tuples *tuples, pmu_value_id left, pmu_value_id right)
{
    struct pmu_function_name a = pmu_value_parts(tuples, left), b = pmu_value_parts(tuples, right);
    if (a.module == b.module || pmu_tuples_have(tuples, PMU_DIMENSION_MODULE)) {
        int order = strcmp(a.name, b.name);
        return order ? order : strcmp(a.qualifier, b.qualifier);
    }
    PMU_AUTO_BUFFER a_text = {0};
    PMU_AUTO_BUFFER b_text = {0};
    pmu_put_function_name(&a_text, a);
    pmu_put_function_name(&b_text, b);
    return strcmp(pmu_buffer_text(&a_text), pmu_buffer_text(&b_text));
}

int pmu_tuples_compare(const struct pmu_tuples *tuples, pmu_tuple a, pmu_tuple b)
{
    for (size_t i = 0; i < tuples->keys.count; i++) {
        pmu_value_id left = pmu_tuple_values(tuples, a)[i], right = pmu_tuple_values(tuples, b)[i];
        if (left != right)
            return pmu_values_compare(tuples, left, right);
    }
    return 0;
}
