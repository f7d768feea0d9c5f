#include "libtrace/reports/metrics/pooling.h"

#include <inttypes.h>

#include "libtrace/aggregate/column_names.h"
#include "libtrace/aggregate/merge.h"
#include "libtrace/metrics/definitions.h"

// Divides the run groups into classes: it has a number for each group, equal within a class.
typedef pmu_u32_vec partition;

#define AUTO_PARTITION PMU_AUTO(pmu_free_at) partition

struct survey {
    struct pmu_aggregate *aggregate;
    struct pmu_run_table *runs;
    const struct pmu_pooling *pooling;
    struct pmu_notes *notes;
    struct pmu_strings tags;  // all that are no keys, in order of arrival
    partition variants, rows; // by --by, and by the other tags among the keys
    size_t variant_count;
    struct pmu_list shared, apart; // the tags that tell runs apart, by whether variants share them
};

static void survey_deinit(struct survey *survey)
{
    pmu_strings_deinit(&survey->tags);
    pmu_vec_deinit(&survey->variants);
    pmu_vec_deinit(&survey->rows);
    pmu_list_deinit(&survey->shared);
    pmu_list_deinit(&survey->apart);
}

// ---- Repeats ----

// "iter" numbers repeats as 1, 2, 3, and is a setting as 10, 100, 1000. So the numbers must follow
// one another with few gaps, unless they are ids of runs.
static bool are_values_numbering(const struct pmu_run_table *runs, const char *tag, bool are_ids)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map seen = {0};
    double least = INFINITY, greatest = -INFINITY;
    pmu_each (group, &runs->groups) {
        const char *value = pmu_run_property(&group->tags, tag);
        double number = 0;
        if (!value || !*value)
            continue;
        if (pmu_is_numbered(pmu_span_of(tag), pmu_span_of(value)))
            value += strcspn(value, "0123456789");
        if (!pmu_parse_real(pmu_span_of(value), &number) || number != floor(number) ||
            fabs(number) >= 0x1p63)
            return false;
        pmu_map_slot(&seen, (uint64_t)(int64_t)number);
        least = fmin(least, number);
        greatest = fmax(greatest, number);
    }
    return are_ids || (double)seen.keys.count > 0.75 * (greatest - least + 1);
}

// Whether runs that differ in this tag are still repeats.
static bool numbers_repeats(const struct survey *survey, const char *tag)
{
    const struct pmu_pooling *pooling = survey->pooling;
    struct pmu_span name = pmu_span_of(tag);
    if (pmu_list_has_name(pooling->repeats, tag))
        return true;
    if (!pmu_names_repeats(name) || pmu_list_has_name(pooling->keys, tag))
        return false;
    // Unless it is a column, the tag `run` is our own.
    return pmu_has_word_among(name, "seed") ||
           (strcmp(tag, PMU_TAG_RUN) == 0 && !pmu_list_has(&pooling->columns, tag)) ||
           are_values_numbering(survey->runs, tag, pmu_has_word_among(name, "run"));
}

// ---- Partitions ----

// An id of the runs' texts; 0 if the group lacks the tag, or has it only from a line of its log.
static uint32_t value_of(const struct survey *survey, size_t position, const char *tag)
{
    const struct pmu_run_group *group = &survey->runs->groups.at[position];
    const char *value = pmu_run_property(&group->tags, tag);
    if (!value || pmu_is_title_tag(pmu_run_property(&group->facts, PMU_FACT_TITLE_TAGS), tag))
        return 0;
    return pmu_strings_intern(&survey->runs->texts, pmu_span_of(value));
}

static partition partition_by(const struct survey *survey, const char *tag)
{
    partition values = {0};
    for (size_t i = 0; i < survey->runs->groups.count; i++)
        pmu_vec_push(&values, tag ? value_of(survey, i, tag) : 0);
    return values;
}

// Divides the classes further, numbers them from 0, and returns how many there then are.
static size_t refine(partition *classes, const partition *other)
{
    PMU_SET(uint64_t) pairs = {0};
    for (size_t i = 0; i < classes->count; i++)
        classes->at[i] =
            pmu_set_intern(&pairs, &(uint64_t){pmu_pair(classes->at[i], other->at[i])});
    size_t count = pairs.count;
    pmu_set_deinit(&pairs);
    return count;
}

static void refine_by(const struct survey *survey, partition *classes, const char *tag)
{
    AUTO_PARTITION values = partition_by(survey, tag);
    refine(classes, &values);
}

// The runs that are averaged into one value.
static partition cells_of(const struct survey *survey)
{
    partition cells = partition_by(survey, NULL);
    refine(&cells, &survey->rows);
    refine(&cells, &survey->variants);
    return cells;
}

// Whether two runs of one class differ in a tag. Many inputs do not tell their host or command, so
// the lack of those is no difference.
static bool varies_within(const struct survey *survey, const partition *classes, const char *tag)
{
    bool may_lack = pmu_span_is_one_of(pmu_span_of(tag), PMU_TAG_HOST " " PMU_TAG_COMMAND);
    PMU_AUTO(pmu_map_deinit) struct pmu_map seen = {0}; // by class: a value, plus one
    for (size_t i = 0; i < classes->count; i++) {
        uint64_t value = value_of(survey, i, tag), *first = pmu_map_slot(&seen, classes->at[i]);
        if (!value && may_lack)
            continue;
        if (*first && *first != value + 1)
            return true;
        *first = value + 1;
    }
    return false;
}

// Whether some value of the tag is found in every variant.
static bool is_shared(const struct survey *survey, const char *tag)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map seen = {0};
    PMU_AUTO(pmu_map_deinit) struct pmu_map variants_of_value = {0};
    for (size_t i = 0; i < survey->variants.count; i++) {
        uint32_t value = value_of(survey, i, tag);
        if (!(*pmu_map_slot(&seen, pmu_pair(value, survey->variants.at[i])))++ &&
            ++*pmu_map_slot(&variants_of_value, value) == survey->variant_count)
            return true;
    }
    return false;
}

// ---- The tags that tell runs apart ----

static void start_survey(struct survey *survey)
{
    struct pmu_tuples *tuples = &survey->aggregate->tuples;
    size_t by = 0, key;
    if (survey->pooling->by)
        pmu_tuples_find_key(tuples, survey->pooling->by, &by);
    for (size_t i = 0; i < survey->runs->groups.count; i++) {
        const struct pmu_run_group *group = &survey->runs->groups.at[i];
        pmu_tuple tags = pmu_tuple_with(tuples, group->tuple, 0, 0);
        pmu_vec_push(&survey->variants, pmu_tuple_values(tuples, tags)[by]);
        pmu_vec_push(&survey->rows, pmu_tuple_with(tuples, tags, by, 0));
        pmu_each (tag, &group->tags)
            if (!pmu_tuples_find_key(tuples, tag->key, &key) &&
                !pmu_span_is_one_of(pmu_span_of(tag->key), PMU_RUN_SET_KEY " " PMU_SLICE_TAG))
                pmu_strings_intern(&survey->tags, pmu_span_of(tag->key));
    }
    refine(&survey->rows, &survey->rows);
    survey->variant_count = refine(&survey->variants, &survey->variants);
}

// Whether every run has a value of its own for other reasons than what was run.
static bool is_incidental(const struct survey *survey, const char *tag)
{
    if (strcmp(tag, PMU_TAG_FILE) == 0)
        return !pmu_list_has(&survey->pooling->columns, tag) || numbers_repeats(survey, tag);
    return strcmp(tag, PMU_TAG_EXIT) == 0 || numbers_repeats(survey, tag);
}

// A tag with one value in each variant only describes the variant. The command, and a tag that the
// variants do not share, count only as far as they do not follow from the other tags.
static void find_differences(struct survey *survey)
{
    AUTO_PARTITION cells = cells_of(survey);
    PMU_AUTO(pmu_list_deinit) struct pmu_list others = {0};
    for (size_t id = 1; id < survey->tags.count; id++) {
        const char *tag = survey->tags.at[id].at;
        if (is_incidental(survey, tag) || strcmp(tag, PMU_TAG_COMMAND) == 0 ||
            !varies_within(survey, &survey->variants, tag))
            continue;
        pmu_list_add(is_shared(survey, tag) ? &survey->shared : &others, pmu_span_of(tag));
    }
    pmu_each (tag, &survey->shared)
        refine_by(survey, &cells, *tag);
    pmu_each (tag, &others) {
        if (varies_within(survey, &cells, *tag))
            pmu_list_add(&survey->apart, pmu_span_of(*tag));
        refine_by(survey, &cells, *tag);
    }
    // A command may hold its seed. Each run has a `run` of its own, which explains nothing.
    for (size_t id = 1; id < survey->tags.count; id++) {
        const char *tag = survey->tags.at[id].at;
        if (numbers_repeats(survey, tag) && strcmp(tag, PMU_TAG_RUN) != 0)
            refine_by(survey, &cells, tag);
    }
    if (!is_incidental(survey, PMU_TAG_COMMAND) && varies_within(survey, &cells, PMU_TAG_COMMAND))
        pmu_list_add(is_shared(survey, PMU_TAG_COMMAND) ? &survey->shared : &survey->apart,
                     pmu_span_of(PMU_TAG_COMMAND));
}

static bool do_titles_differ(const struct survey *survey, const partition *cells)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map titles = {0}; // by cell
    for (size_t i = 0; i < cells->count; i++) {
        const char *title = pmu_run_property(&survey->runs->groups.at[i].tags, PMU_TAG_TITLE);
        uint64_t *first = pmu_map_slot(&titles, cells->at[i]);
        if (title && *first && *first != (uintptr_t)title)
            return true;
        *first = title ? (uintptr_t)title : *first;
    }
    return false;
}

static void note_differences(const struct survey *survey, const partition *cells)
{
    const struct pmu_pooling *pooling = survey->pooling;
    AUTO_PARTITION all = partition_by(survey, NULL);
    for (size_t id = 1; id < survey->tags.count; id++) {
        const char *tag = survey->tags.at[id].at;
        if (is_incidental(survey, tag))
            continue;
        if (varies_within(survey, cells, tag))
            pmu_notes_merge_text(survey->notes, "pooled_runs_differ_in", tag);
        else if (strcmp(tag, PMU_TAG_COMMAND) != 0 && varies_within(survey, &all, tag) &&
                 !varies_within(survey, &survey->variants, tag))
            pmu_notes_merge_text(survey->notes, "variants_differ_in", tag);
    }
    if (!do_titles_differ(survey, cells))
        return;
    pmu_notes_merge_text(survey->notes, "pooled_runs_differ_in", PMU_TAG_TITLE);
    if (!pooling->are_keys_given && !numbers_repeats(survey, PMU_TAG_TITLE))
        pmu_notes_warn(survey->notes,
                       "runs with different titles are averaged; -s title gives each "
                       "a row, and --repeats title says that they are alike");
}

// ---- What every variant has ----

// What is counted of a class of the good runs that are kept.
struct tally {
    uint64_t runs;
    uint64_t taken;   // of those, so far
    size_t variants;  // that have any
    uint64_t fewest;  // runs in one of those
    double share;     // of the runs of the first of those
    bool is_lopsided; // its variants differ in the share of a kind
};

// A mean over unlike runs depends on their mix. So the kinds of run that some variant lacks are
// left out. Then, with `evens_out`: where the mixes still differ, each variant keeps as many of a
// kind as all of them have.
static void match_variants(const struct survey *survey, const partition *cells,
                           const partition *kinds, bool evens_out, bool *is_kept)
{
    AUTO_PARTITION parts = cells_of(survey); // a kind in a cell
    refine(&parts, kinds);
    size_t count = parts.count;
    PMU_AUTO_FREE struct tally *of_row = pmu_alloc(4 * count, sizeof(*of_row));
    struct tally *of_cell = of_row + count, *of_kind = of_cell + count, *of_part = of_kind + count;
    PMU_AUTO_VEC(size_t) good = {0};
    PMU_AUTO_VEC(size_t) firsts = {0}; // of each part
    for (size_t i = 0; i < count; i++) {
        const struct pmu_run_group *group = &survey->runs->groups.at[i];
        if (!is_kept[i] || (!survey->pooling->keeps_failed_runs && pmu_run_group_has_failed(group)))
            continue;
        pmu_vec_push(&good, i);
        if (!of_part[parts.at[i]].runs)
            pmu_vec_push(&firsts, i);
        of_row[survey->rows.at[i]].variants += !of_cell[cells->at[i]].runs;
        of_cell[cells->at[i]].runs += group->runs;
        of_part[parts.at[i]].runs += group->runs;
    }
    pmu_each (i, &firsts) {
        struct tally *kind = &of_kind[kinds->at[*i]];
        uint64_t runs = of_part[parts.at[*i]].runs;
        double share = (double)runs / (double)of_cell[cells->at[*i]].runs;
        if (!kind->variants)
            *kind = (struct tally){.fewest = runs, .share = share};
        kind->variants++;
        kind->fewest = PMU_MIN(kind->fewest, runs);
        of_row[survey->rows.at[*i]].is_lopsided |= share != kind->share;
    }
    pmu_each (i, &good) {
        const struct tally *row = &of_row[survey->rows.at[*i]], *kind = &of_kind[kinds->at[*i]];
        uint64_t *taken = &of_part[parts.at[*i]].taken;
        is_kept[*i] = evens_out ? !row->is_lopsided || *taken < kind->fewest
                                : kind->variants == row->variants;
        *taken += survey->runs->groups.at[*i].runs;
    }
}

static void warn_of_unmatched(const struct survey *survey, const bool *is_kept)
{
    uint64_t runs = 0;
    PMU_AUTO_BUFFER example = {0};
    for (size_t i = 0; i < survey->runs->groups.count; i++) {
        const struct pmu_run_group *group = &survey->runs->groups.at[i];
        for (size_t tag = 0; !is_kept[i] && !runs && tag < survey->shared.count; tag++)
            pmu_putf(&example, "%s%s=%s", tag ? ", " : "", survey->shared.at[tag],
                     pmu_run_property(&group->tags, survey->shared.at[tag]) ?: "");
        runs += is_kept[i] ? 0 : group->runs;
    }
    pmu_notes_add(survey->notes, "unmatched_runs", runs);
    pmu_notes_warn(survey->notes,
                   "variants are compared on the runs that all of them have, which leaves out "
                   "%" PRIu64 ", as of %s",
                   runs, pmu_buffer_text(&example));
}

// ---- The whole ----

// Puts the new keys after those of the run sets and the variants. `subset` may be NULL for all.
static struct pmu_error *regroup(const struct survey *survey, const struct pmu_list *keys,
                                 const struct pmu_subset *subset)
{
    struct pmu_aggregate *old = survey->aggregate;
    PMU_AUTO_AGGREGATE new = {0};
    pmu_aggregate_init(&new);
    size_t leading = survey->pooling->by ? 2 : 1;
    for (size_t i = 0; i < old->tuples.keys.count; i++) {
        pmu_tuples_add_key(&new.tuples, old->tuples.keys.at[i]);
        for (size_t key = 0; i + 1 == leading && key < keys->count; key++)
            pmu_tuples_add_key(&new.tuples, pmu_tag_key(keys->at[key]));
    }
    PMU_TRY(pmu_aggregate_merge(&new, old, subset));
    new.sampled_runs = old->sampled_runs;
    struct pmu_aggregate spent = *old;
    *old = new;
    new = spent;
    return NULL;
}

static struct pmu_error *split_unlike_runs(struct survey *survey)
{
    PMU_AUTO(pmu_list_deinit) struct pmu_list keys = {0};
    AUTO_PARTITION cells = cells_of(survey);
    pmu_each (tag, &survey->shared)
        pmu_list_add(&keys, pmu_span_of(*tag));
    pmu_each (tag, &survey->apart) {
        pmu_list_add(&keys, pmu_span_of(*tag));
        pmu_notes_warn(survey->notes,
                       "runs that differ in '%s' have rows of their own, which the variants do not "
                       "share; tag what they have in common, or name the keys with -s",
                       *tag);
    }
    pmu_each (tag, &keys)
        refine_by(survey, &cells, *tag);
    note_differences(survey, &cells);
    return keys.count ? regroup(survey, &keys, NULL) : NULL;
}

static struct pmu_error *pool_unlike_runs(struct survey *survey)
{
    AUTO_PARTITION cells = cells_of(survey);
    AUTO_PARTITION kinds = partition_by(survey, NULL);
    refine(&kinds, &survey->rows);
    pmu_each (tag, &survey->shared)
        refine_by(survey, &kinds, *tag);
    PMU_AUTO_SUBSET subset = pmu_subset_of(survey->aggregate);
    match_variants(survey, &cells, &kinds, false, subset.groups);
    match_variants(survey, &cells, &kinds, true, subset.groups);
    note_differences(survey, &cells);
    pmu_each (tag, &survey->apart) {
        refine_by(survey, &kinds, *tag);
        pmu_notes_warn(survey->notes,
                       "pooled runs differ in '%s', which the variants do not share, so their mix "
                       "may differ; --repeats %s says that it does not matter",
                       *tag, *tag);
    }
    for (size_t i = 0; i < kinds.count; i++)
        survey->runs->groups.at[i].kind = kinds.at[i];
    if (!memchr(subset.groups, false, kinds.count))
        return NULL;
    warn_of_unmatched(survey, subset.groups);
    return regroup(survey, &(struct pmu_list){0}, &subset);
}

struct pmu_error *pmu_pool_runs(struct pmu_aggregate *aggregate, const struct pmu_pooling *pooling,
                                struct pmu_notes *notes)
{
    PMU_AUTO(survey_deinit) struct survey survey = {aggregate, &aggregate->runs, pooling, notes};
    pmu_each (column, &pooling->columns)
        pmu_notes_merge_text(
            notes, numbers_repeats(&survey, *column) ? "table_repeats" : "table_keys", *column);
    start_survey(&survey);
    if (aggregate->runs.groups.count < 2)
        return NULL;
    find_differences(&survey);
    return pooling->are_keys_given ? pool_unlike_runs(&survey) : split_unlike_runs(&survey);
}
