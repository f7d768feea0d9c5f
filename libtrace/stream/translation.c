#include "libtrace/stream/translation.h"

void pmu_translation_init(struct pmu_translation *translation)
{
    *translation = (struct pmu_translation){0};
    for (size_t i = 0; i < PMU_DICTIONARY_LIMIT; i++) {
        translation->unshifted[i] = 1;
        pmu_vec_push(&translation->ids[i], 0);
        pmu_vec_push(&translation->depths[i], 0);
    }
}

void pmu_translation_deinit(struct pmu_translation *translation)
{
    for (size_t i = 0; i < PMU_DICTIONARY_LIMIT; i++) {
        pmu_vec_deinit(&translation->ids[i]);
        pmu_vec_deinit(&translation->depths[i]);
    }
}

static size_t defined_rows(const struct pmu_translation *translation,
                           enum pmu_dictionary dictionary)
{
    return translation->is_shifted[dictionary] ? translation->ids[dictionary].count
                                               : translation->unshifted[dictionary];
}

static struct pmu_error *undefined(enum pmu_dictionary dictionary, uint32_t id)
{
    return pmu_damaged("row %u of %s is used before it is defined", id,
                       pmu_dictionary_layouts[dictionary].type);
}

static pmu_id *id_in(void *row, const struct pmu_member *member)
{
    return (pmu_id *)(void *)((char *)row + member->offset);
}

struct pmu_error *pmu_translate_rows(const struct pmu_translation *translation,
                                     const struct pmu_layout *layout, void *rows, size_t count)
{
    for (unsigned column = 0; column < layout->member_count; column++) {
        const struct pmu_member *member = &layout->members[column];
        const pmu_u32_vec *ids = &translation->ids[member->refers_to];
        pmu_id greatest = 0;
        for (size_t i = 0; member->refers_to && i < count; i++)
            greatest = PMU_MAX(greatest, *id_in((char *)rows + i * layout->row_size, member));
        if (greatest >= defined_rows(translation, member->refers_to))
            return undefined(member->refers_to, greatest);
        for (size_t i = 0; translation->is_shifted[member->refers_to] && i < count; i++) {
            pmu_id *id = id_in((char *)rows + i * layout->row_size, member);
            *id = ids->at[*id];
        }
    }
    return NULL;
}

// Where rows refer to others of their own dictionary, checks that each comes after the one that it
// refers to, so that no chain is a cycle, and that no chain is too long.
static struct pmu_error *check_chains(pmu_u32_vec *depths, enum pmu_dictionary dictionary,
                                      void *rows, size_t count)
{
    const struct pmu_layout *layout = &pmu_dictionary_layouts[dictionary];
    for (unsigned column = 0; column < layout->member_count; column++) {
        const struct pmu_member *member = &layout->members[column];
        for (size_t i = 0; member->refers_to == dictionary && i < count; i++) {
            pmu_id outer = *id_in((char *)rows + i * layout->row_size, member);
            if (outer >= depths->count)
                return undefined(dictionary, outer);
            if (depths->at[outer] >= PMU_MAX_CHAIN_DEPTH)
                return pmu_damaged("a chain is deeper than the limit of %d", PMU_MAX_CHAIN_DEPTH);
            pmu_vec_push(depths, depths->at[outer] + 1);
        }
    }
    return NULL;
}

// The file's next `count` rows are those of the catalog from `first` on.
static void add_ids(struct pmu_translation *translation, enum pmu_dictionary dictionary,
                    size_t first, size_t count)
{
    pmu_u32_vec *ids = &translation->ids[dictionary];
    translation->is_shifted[dictionary] |= count && first != translation->unshifted[dictionary];
    if (!translation->is_shifted[dictionary]) {
        translation->unshifted[dictionary] += count;
        return;
    }
    while (ids->count < translation->unshifted[dictionary])
        pmu_vec_push(ids, (pmu_id)ids->count);
    for (size_t i = 0; i < count; i++)
        pmu_vec_push(ids, (pmu_id)(first + i));
}

struct pmu_error *pmu_define(struct pmu_translation *translation, struct pmu_catalog *catalog,
                             enum pmu_dictionary dictionary, void *rows, size_t count)
{
    if (dictionary == PMU_STRINGS) {
        for (size_t i = 0; i < count; i++)
            add_ids(translation, dictionary, pmu_intern(catalog, ((struct pmu_span *)rows)[i]), 1);
        return NULL;
    }
    const struct pmu_layout *layout = &pmu_dictionary_layouts[dictionary];
    struct pmu_set *set = pmu_dictionary_rows(catalog, dictionary);
    if (set->count + count >= PMU_NOT_FOUND / 2)
        return pmu_damaged("%s has more rows than ids can tell apart", layout->type);
    PMU_TRY(check_chains(&translation->depths[dictionary], dictionary, rows, count));
    add_ids(translation, dictionary, set->count, count);
    PMU_TRY(pmu_translate_rows(translation, layout, rows, count));
    for (size_t i = 0; dictionary == PMU_EVENTS && i < count; i++) {
        struct pmu_event *event = (struct pmu_event *)rows + i;
        event->fields &= PMU_ALL_FIELDS; // or a copy would claim the columns that it has lost
        if (event->fields & (PMU_BRANCH_FIELDS | PMU_PER_BRANCH_FIELDS))
            event->fields |= PMU_BRANCH_FIELDS;
        translation->event_fields |= event->fields;
    }

    if (set->count + count > set->capacity)
        set->at = pmu_vec_regrow(set->at, &set->capacity, set->count + count, layout->row_size);
    memcpy((char *)set->at + set->count * layout->row_size, rows, count * layout->row_size);
    set->count += count;
    return NULL;
}

struct pmu_error *pmu_translate_batch(const struct pmu_translation *translation,
                                      struct pmu_batch *batch,
                                      const uint32_t greatest[PMU_FIELD_LIMIT])
{
    pmu_each_field (field, batch->fields) {
        enum pmu_dictionary dictionary = pmu_dictionary_of_field(field);
        const pmu_u32_vec *ids = &translation->ids[dictionary];
        if (dictionary && greatest[field] >= defined_rows(translation, dictionary))
            return undefined(dictionary, greatest[field]);
        if (!translation->is_shifted[dictionary])
            continue;
        pmu_id *column = pmu_batch_column(batch, field);
        for (size_t i = 0; i < pmu_batch_length(batch, field); i++)
            column[i] = ids->at[column[i]];
    }
    return NULL;
}

bool pmu_sample_ids_agree(const struct pmu_translation *translation)
{
    pmu_each_field (field, PMU_ALL_FIELDS)
        if (translation->is_shifted[pmu_dictionary_of_field(field)])
            return false;
    return true;
}
