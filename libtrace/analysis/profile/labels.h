// A label is a value for each key, under one dense id that holds across runs. A key may have no
// value in it, so a row's label is put together from parts: its thread's, its place's, its run's.
// Label 0 has no values, and value 0 is none.
#pragma once

#include "libtrace/analysis/profile/keys.h"

enum {
    PMU_MAX_KEYS = 32
};

typedef uint32_t pmu_label;

struct pmu_join {
    pmu_label first, result;
};

struct pmu_label_set {
    struct pmu_key keys[PMU_MAX_KEYS];
    size_t key_count;
    uint64_t facets; // a bit for each that some key has
    pmu_wants wants;
    struct pmu_strings key_names, values;
    struct pmu_set rows; // of `width` values each, of which those past the keys are 0
    size_t width;
    PMU_VEC(struct pmu_join) last_join; // by the second label
    struct pmu_buffer scratch;
};

// Takes at least one key. It is a usage error to give too many, or one twice.
PMU_MUST_CHECK struct pmu_error *pmu_labels_init(struct pmu_label_set *labels,
                                                 const struct pmu_list *keys);
void pmu_labels_deinit(struct pmu_label_set *labels);

bool pmu_labels_find_key(const struct pmu_label_set *labels, const char *name, size_t *key);

// The pointer holds until the next label is made.
static inline const uint32_t *pmu_label_values(const struct pmu_label_set *labels, pmu_label label)
{
    return (const uint32_t *)labels->rows.at + (size_t)label * labels->width;
}

// `values` has `width` items, with zeros past the keys.
pmu_label pmu_label_of_values(struct pmu_label_set *labels, const uint32_t *values);

// The values that the built-in keys with one of these facets give to a subject.
pmu_label pmu_label_of_subject(struct pmu_label_set *labels, uint64_t facets,
                               struct pmu_key_subject subject);

pmu_label pmu_label_of_tags(struct pmu_label_set *labels, const struct pmu_run *run);

// The values of two labels that have no key in common. It is fastest if `a` is the one that
// changes less often.
pmu_label pmu_labels_join(struct pmu_label_set *labels, pmu_label a, pmu_label b);

// The values that a label has for the keys with one of these facets.
pmu_label pmu_label_part(struct pmu_label_set *labels, pmu_label label, uint64_t facets);

// An order that depends on the text alone.
int pmu_labels_compare(const struct pmu_label_set *labels, pmu_label a, pmu_label b);

// A value's text without its qualifier.
struct pmu_span pmu_value_name(const struct pmu_label_set *labels, uint32_t value);
// Empty if it has none.
struct pmu_span pmu_value_qualifier(const struct pmu_label_set *labels, uint32_t value);
