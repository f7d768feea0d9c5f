// A tuple is a value for each key, under one dense id that holds across runs. A key may have no
// value in it, so the tuple of a row is joined from parts: its thread's, its location's, its run's.
// Tuple 0 has no values, and value 0 is none.
#pragma once

#include "libtrace/aggregate/keys.h"

typedef uint32_t pmu_tuple;
typedef uint32_t pmu_value_id;

// The strings of a struct pmu_function_name. Any other value has only a name, so a number and a
// text that read the same are one value, whichever input they came from.
struct pmu_key_value {
    uint32_t name, qualifier, module;
};

struct pmu_join {
    pmu_tuple first, result;
};

struct pmu_tuples {
    PMU_VEC(struct pmu_key) keys;
    uint64_t dimensions; // a bit for each that some key has
    pmu_wants wants;
    struct pmu_strings strings;
    PMU_SET(struct pmu_key_value) values;
    struct pmu_set all; // of `width` values each, of which those past the keys are 0
    size_t width;
    // Plus one: the first value with each name, and the first tuple with each value as its newest.
    pmu_u32_vec first_values, first_tuples;

    PMU_VEC(struct pmu_join) last_join; // by the second tuple
    pmu_value_id *scratch;
    struct pmu_key_output output;
};

void pmu_tuples_init(struct pmu_tuples *tuples);
void pmu_tuples_deinit(struct pmu_tuples *tuples);

// Copies the key's name. All keys must be added before the first tuple is made.
void pmu_tuples_add_key(struct pmu_tuples *tuples, struct pmu_key key);

// For a key whose name misled, as one that was taken for a tag and is the field of a tracepoint.
void pmu_tuples_set_dimension(struct pmu_tuples *tuples, size_t key, enum pmu_dimension dimension);

bool pmu_tuples_find_key(const struct pmu_tuples *tuples, const char *name, size_t *key);

static inline bool pmu_tuples_have(const struct pmu_tuples *tuples, enum pmu_dimension dimension)
{
    return tuples->dimensions & PMU_BIT(dimension);
}

// ---- Values ----

pmu_value_id pmu_value_of_function(struct pmu_tuples *tuples, struct pmu_function_name function);
pmu_value_id pmu_value_of_text(struct pmu_tuples *tuples, struct pmu_span text);

// Its texts last as long as the tuples.
struct pmu_function_name pmu_value_parts(const struct pmu_tuples *tuples, pmu_value_id value);

// The value as it is shown with its qualifier. A function without a name comes after its module,
// unless that is a key.
void pmu_put_value(struct pmu_buffer *text, const struct pmu_tuples *tuples, pmu_value_id value);

// In the order of their texts as they are shown.
int pmu_values_compare(const struct pmu_tuples *tuples, pmu_value_id left, pmu_value_id right);

// ---- Tuples ----

// By key. The pointer holds until the next tuple is made.
static inline const pmu_value_id *pmu_tuple_values(const struct pmu_tuples *tuples, pmu_tuple tuple)
{
    return (const pmu_value_id *)tuples->all.at + (size_t)tuple * tuples->width;
}

// The name part of one value; "" if it is missing.
static inline const char *pmu_tuple_text(const struct pmu_tuples *tuples, pmu_tuple tuple,
                                         size_t key)
{
    return pmu_value_parts(tuples, pmu_tuple_values(tuples, tuple)[key]).name;
}

// `values` is by key.
pmu_tuple pmu_tuple_of_values(struct pmu_tuples *tuples, const pmu_value_id *values);

// The same tuple with another value for one key.
pmu_tuple pmu_tuple_with(struct pmu_tuples *tuples, pmu_tuple tuple, size_t key,
                         pmu_value_id value);

// The values that the keys of these dimensions give to a subject.
pmu_tuple pmu_tuple_of_subject(struct pmu_tuples *tuples, uint64_t dimensions,
                               struct pmu_key_subject subject);

// The values that the built-in keys give to a count.
pmu_tuple pmu_tuple_of_count(struct pmu_tuples *tuples, const struct pmu_run *run,
                             const struct pmu_count *count);

// The values of two tuples that have no key in common. It is fastest if `a` is the one that
// changes less often.
pmu_tuple pmu_tuples_join(struct pmu_tuples *tuples, pmu_tuple a, pmu_tuple b);

// The values that a tuple has for the keys of these dimensions.
pmu_tuple pmu_tuple_part(struct pmu_tuples *tuples, pmu_tuple tuple, uint64_t dimensions);

// An order that depends on the texts alone, not on the order of the input.
int pmu_tuples_compare(const struct pmu_tuples *tuples, pmu_tuple a, pmu_tuple b);
