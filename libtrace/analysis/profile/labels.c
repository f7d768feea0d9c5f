#include "libtrace/analysis/profile/labels.h"

// Labels come in a few widths, as hashing is much faster when the size is a constant.
enum {
    NARROW = 4,
    WIDE = 8,
};

struct pmu_error *pmu_labels_init(struct pmu_label_set *labels, const struct pmu_list *keys)
{
    if (keys->count > PMU_MAX_KEYS)
        return pmu_misuse("%zu keys are too many; the limit is %d", keys->count, PMU_MAX_KEYS);
    pmu_each (name, keys) {
        size_t earlier;
        if (pmu_labels_find_key(labels, *name, &earlier))
            return pmu_misuse("the key '%s' is given twice", *name);
        uint32_t kept = pmu_strings_intern(&labels->key_names, pmu_span_of(*name));
        struct pmu_key key = pmu_key_named(pmu_strings_get(&labels->key_names, kept).at);
        labels->keys[labels->key_count++] = key;
        labels->facets |= PMU_BIT(key.facet);
        labels->wants |= key.wants;
    }
    labels->width = labels->key_count <= NARROW ? NARROW
                    : labels->key_count <= WIDE ? WIDE
                                                : PMU_MAX_KEYS;
    pmu_label_of_values(labels, (uint32_t[PMU_MAX_KEYS]){0});
    return NULL;
}

void pmu_labels_deinit(struct pmu_label_set *labels)
{
    pmu_strings_deinit(&labels->key_names);
    pmu_strings_deinit(&labels->values);
    pmu_set_release(&labels->rows);
    pmu_vec_deinit(&labels->last_join);
    pmu_buffer_deinit(&labels->scratch);
    *labels = (struct pmu_label_set){0};
}

bool pmu_labels_find_key(const struct pmu_label_set *labels, const char *name, size_t *key)
{
    for (*key = 0; *key < labels->key_count; ++*key) {
        if (strcmp(labels->keys[*key].name, name) == 0)
            return true;
    }
    return false;
}

pmu_label pmu_label_of_values(struct pmu_label_set *labels, const uint32_t *values)
{
    if (labels->width == NARROW)
        return pmu_set_look_up(&labels->rows, values, NARROW * sizeof(*values), true);
    if (labels->width == WIDE)
        return pmu_set_look_up(&labels->rows, values, WIDE * sizeof(*values), true);
    return pmu_set_look_up(&labels->rows, values, PMU_MAX_KEYS * sizeof(*values), true);
}

pmu_label pmu_label_of_subject(struct pmu_label_set *labels, uint64_t facets,
                               struct pmu_key_subject subject)
{
    uint32_t values[PMU_MAX_KEYS] = {0};
    subject.is_module_shown = labels->facets & PMU_BIT(PMU_FACET_MODULE);
    for (size_t i = 0; i < labels->key_count; i++) {
        if (facets & PMU_BIT(labels->keys[i].facet)) {
            labels->scratch.count = 0;
            labels->keys[i].put(&labels->scratch, &subject);
            values[i] = pmu_strings_intern(&labels->values, pmu_buffer_span(&labels->scratch));
        }
    }
    return pmu_label_of_values(labels, values);
}

pmu_label pmu_label_of_tags(struct pmu_label_set *labels, const struct pmu_run *run)
{
    uint32_t values[PMU_MAX_KEYS] = {0};
    for (size_t i = 0; i < labels->key_count; i++) {
        const struct pmu_key *key = &labels->keys[i];
        const char *value = key->facet == PMU_FACET_TAG ? pmu_run_tag(run, key->name) : NULL;
        if (value)
            values[i] = pmu_strings_intern(&labels->values, pmu_span_of(value));
    }
    return pmu_label_of_values(labels, values);
}

pmu_label pmu_labels_join(struct pmu_label_set *labels, pmu_label a, pmu_label b)
{
    if (!a || !b)
        return a | b;
    pmu_vec_extend_to(&labels->last_join, (size_t)b + 1);
    struct pmu_join *last = &labels->last_join.at[b];
    if (last->first != a) {
        uint32_t values[PMU_MAX_KEYS];
        for (size_t i = 0; i < labels->width; i++)
            values[i] = pmu_label_values(labels, a)[i] | pmu_label_values(labels, b)[i];
        *last = (struct pmu_join){a, pmu_label_of_values(labels, values)};
    }
    return last->result;
}

pmu_label pmu_label_part(struct pmu_label_set *labels, pmu_label label, uint64_t facets)
{
    uint32_t values[PMU_MAX_KEYS] = {0};
    for (size_t i = 0; i < labels->key_count; i++) {
        if (facets & PMU_BIT(labels->keys[i].facet))
            values[i] = pmu_label_values(labels, label)[i];
    }
    return pmu_label_of_values(labels, values);
}

int pmu_labels_compare(const struct pmu_label_set *labels, pmu_label a, pmu_label b)
{
    for (size_t i = 0; i < labels->key_count; i++) {
        struct pmu_span left = pmu_strings_get(&labels->values, pmu_label_values(labels, a)[i]);
        struct pmu_span right = pmu_strings_get(&labels->values, pmu_label_values(labels, b)[i]);
        if (left.at != right.at) {
            int order = memcmp(left.at, right.at, PMU_MIN(left.size, right.size));
            return order ? order : PMU_COMPARE(left.size, right.size);
        }
    }
    return 0;
}

struct pmu_span pmu_value_name(const struct pmu_label_set *labels, uint32_t value)
{
    struct pmu_span name, qualifier;
    pmu_span_cut(pmu_strings_get(&labels->values, value), PMU_QUALIFIER_MARK, &name, &qualifier);
    return name;
}

struct pmu_span pmu_value_qualifier(const struct pmu_label_set *labels, uint32_t value)
{
    struct pmu_span text = pmu_strings_get(&labels->values, value);
    return pmu_span_after(text, pmu_value_name(labels, value).size + 1);
}
