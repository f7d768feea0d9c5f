#include "libtrace/analysis/profile/places.h"

#include "libtrace/model/names.h"

void pmu_places_deinit(struct pmu_places *places)
{
    pmu_vec_deinit(&places->label_of_location);
    pmu_vec_deinit(&places->label_of_symbol);
    pmu_vec_deinit(&places->label_of_module);
}

static void catch_up(struct pmu_places *places)
{
    const struct pmu_catalog *catalog = &places->run->catalog;
    pmu_vec_extend_to(&places->label_of_location, catalog->locations.count);
    pmu_vec_extend_to(&places->label_of_symbol, catalog->symbols.count);
    pmu_vec_extend_to(&places->label_of_module, catalog->modules.count);
}

pmu_label pmu_label_of_scope(struct pmu_places *places, pmu_id location, pmu_id scope)
{
    return pmu_label_of_subject(
        places->labels, PMU_PLACE_FACETS,
        (struct pmu_key_subject){places->run, location, scope,
                                 .is_inlining_shown = places->is_inlining_shown});
}

// Unless the keys tell instructions apart, the locations of a function or module share a label.
pmu_label pmu_places_make_label(struct pmu_places *places, pmu_id location)
{
    uint64_t facets =
        places->labels->facets | (places->is_inlining_shown ? PMU_BIT(PMU_FACET_INSTRUCTION) : 0);
    struct pmu_naming naming = pmu_naming_of(places->run, location);
    uint32_t *known = &places->label_of_location.at[location];
    if (!(facets & (PMU_BIT(PMU_FACET_FUNCTION) | PMU_BIT(PMU_FACET_INSTRUCTION))))
        known = &places->label_of_module.at[places->run->catalog.locations.at[location].module];
    else if (!(facets & PMU_BIT(PMU_FACET_INSTRUCTION)) && naming.symbol)
        known = &places->label_of_symbol.at[naming.symbol];
    if (!*known)
        *known = pmu_label_of_scope(places, location, naming.scope) + 1;
    places->label_of_location.at[location] = *known;
    return *known - 1;
}

void pmu_places_label(struct pmu_places *places, const struct pmu_batch *batch, pmu_label *labels)
{
    catch_up(places);
    const pmu_id *locations = batch->location;
    const uint32_t *known = places->label_of_location.at;
    size_t count = batch->count;
    for (size_t row = 0; row < count; row++) // with no branch to guess, cache misses overlap
        labels[row] = known[locations[row]] - 1;
    for (size_t row = 0; row < count; row++) {
        if (labels[row] == PMU_NOT_FOUND)
            labels[row] = pmu_label_of_place(places, locations[row]);
    }
}

void pmu_places_add_line_texts(struct pmu_places *places, pmu_label tags, bool has_inliners,
                               struct pmu_line_texts *texts)
{
    const struct pmu_catalog *catalog = &places->run->catalog;
    struct pmu_label_set *labels = places->labels;
    size_t key;
    if (catalog->sources.count <= 1 || !pmu_labels_find_key(labels, "srcline", &key))
        return;
    PMU_AUTO_SOURCE_INDEX index = {places->run};
    for (pmu_id location = 0; location < places->label_of_location.count; location++) {
        uint32_t known = places->label_of_location.at[location];
        if (!known)
            continue;
        pmu_id scope = pmu_naming_of(places->run, location).scope;
        pmu_line_texts_add(texts, labels, pmu_labels_join(labels, tags, known - 1),
                           pmu_source_line_text(&index, scope));
        while (has_inliners && (scope = catalog->scopes.at[scope].outer)) {
            pmu_label call = pmu_label_of_scope(places, location, scope);
            pmu_line_texts_add(texts, labels, pmu_labels_join(labels, tags, call),
                               pmu_source_line_text(&index, scope));
        }
    }
}
