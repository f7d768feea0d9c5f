#include "libtrace/aggregate/compare.h"

#include "libtrace/aggregate/cells.h"
#include "libtrace/aggregate/display_names.h"

enum {
    LONGEST_LIST = 200 // of the variants in an error, in bytes
};

struct pmu_comparison pmu_comparison_of(struct pmu_aggregate *aggregate, const char *by)
{
    struct pmu_comparison comparison = {aggregate, aggregate->tuples.keys.count};
    if (by)
        pmu_tuples_find_key(&aggregate->tuples, by, &comparison.by);
    pmu_tuples_find_key(&aggregate->tuples, PMU_RUN_SET_KEY, &comparison.run_set);
    return comparison;
}

void pmu_comparison_deinit(struct pmu_comparison *comparison)
{
    pmu_set_deinit(&comparison->rows);
    pmu_set_deinit(&comparison->variants);
}

static pmu_tuple without_variant(struct pmu_comparison *comparison, pmu_tuple tuple)
{
    struct pmu_tuples *tuples = &comparison->aggregate->tuples;
    // In one step, as a tuple that is made on the way would be kept.
    PMU_AUTO_FREE pmu_value_id *values = pmu_alloc(tuples->keys.count, sizeof(*values));
    for (size_t key = 0; key < tuples->keys.count; key++) {
        bool is_kept = key != comparison->by && key != comparison->run_set;
        values[key] = is_kept ? pmu_tuple_values(tuples, tuple)[key] : 0;
    }
    return pmu_tuple_of_values(tuples, values);
}

uint32_t pmu_comparison_row(struct pmu_comparison *comparison, pmu_tuple tuple)
{
    return pmu_set_intern(&comparison->rows, &(pmu_tuple){without_variant(comparison, tuple)});
}

uint32_t pmu_comparison_variant(struct pmu_comparison *comparison, pmu_tuple tuple)
{
    const struct pmu_tuples *tuples = &comparison->aggregate->tuples;
    pmu_value_id value =
        comparison->by < tuples->keys.count ? pmu_tuple_values(tuples, tuple)[comparison->by] : 0;
    return pmu_set_intern(&comparison->variants, &value);
}

pmu_tuple pmu_comparison_tags(struct pmu_comparison *comparison, pmu_tuple tuple)
{
    return without_variant(comparison, pmu_run_set_of_row(comparison->aggregate, tuple));
}

static struct pmu_cell cell_of(const struct pmu_tuples *tuples, size_t key, pmu_value_id value,
                               struct pmu_table *table)
{
    if (!value)
        return (struct pmu_cell){0};
    PMU_AUTO_BUFFER text = {0};
    pmu_put_value(&text, tuples, value);
    return pmu_copy_cell(table, pmu_key_cell(&tuples->keys.at[key], pmu_buffer_text(&text)));
}

void pmu_comparison_tables(const struct pmu_comparison *comparison, struct pmu_table *rows,
                           struct pmu_table *variants)
{
    const struct pmu_tuples *tuples = &comparison->aggregate->tuples;
    PMU_AUTO_VEC(size_t) shown = {0};
    for (size_t key = 0; key < tuples->keys.count; key++) {
        if (key == comparison->by || key == comparison->run_set)
            continue;
        pmu_vec_push(&shown, key);
        pmu_table_add_column(rows, (struct pmu_column){tuples->keys.at[key].name});
    }
    pmu_each (row, &comparison->rows) {
        struct pmu_cell *cells = pmu_table_add_row(rows);
        pmu_each (key, &shown)
            *cells++ = cell_of(tuples, *key, pmu_tuple_values(tuples, *row)[*key], rows);
    }
    bool has_by = comparison->by < tuples->keys.count;
    pmu_table_add_column(variants,
                         (struct pmu_column){has_by ? tuples->keys.at[comparison->by].name : ""});
    pmu_each (value, &comparison->variants)
        *pmu_table_add_row(variants) = cell_of(tuples, comparison->by, *value, variants);
}

struct pmu_error *pmu_find_baseline(const struct pmu_table *variants, const char *name,
                                    size_t *baseline)
{
    *baseline = PMU_NO_BASELINE;
    if (!name)
        return NULL;
    PMU_AUTO_BUFFER all = {0};
    for (size_t i = 0; i < variants->row_count; i++) {
        PMU_AUTO_BUFFER shown = {0};
        pmu_put_cell(&shown, *pmu_table_row(variants, i));
        if (strcmp(pmu_buffer_text(&shown), name) == 0) {
            *baseline = i;
            return NULL;
        }
        if (all.count < LONGEST_LIST)
            pmu_putf(&all, "%s%s", i ? ", " : "", shown.at);
    }
    return pmu_misuse("--baseline: no run has %s=%s; the values are %s",
                      variants->columns.at[0].name, name, pmu_buffer_text(&all));
}
