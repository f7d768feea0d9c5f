#include "libtrace/analysis/profile/places.h"

#include "libtrace/model/names.h"

void pmu_places_deinit(struct pmu_places *places)
{
    pmu_vec_deinit(&places->label_of_location);
    pmu_vec_deinit(&places->label_of_symbol);
    pmu_vec_deinit(&places->label_of_module);
    pmu_call_tree_deinit(&places->paths);
    pmu_vec_deinit(&places->path_of_frame);
    pmu_vec_deinit(&places->pending_frames);
    pmu_vec_deinit(&places->pending_scopes);
}

static void catch_up(struct pmu_places *places)
{
    const struct pmu_catalog *catalog = &places->run->catalog;
    pmu_vec_extend_to(&places->label_of_location, catalog->locations.count);
    pmu_vec_extend_to(&places->label_of_symbol, catalog->symbols.count);
    pmu_vec_extend_to(&places->label_of_module, catalog->modules.count);
}

static pmu_label label_in_scope(struct pmu_places *places, pmu_id location, pmu_id scope)
{
    return pmu_label_of_subject(
        places->labels, PMU_PLACE_FACETS,
        (struct pmu_key_subject){places->run, location, scope,
                                 .is_inlining_shown = places->is_inlining_shown});
}

// Unless the keys tell instructions apart, the locations of a function or module share a label.
static pmu_label make_label(struct pmu_places *places, pmu_id location)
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
        *known = label_in_scope(places, location, naming.scope) + 1;
    places->label_of_location.at[location] = *known;
    return *known - 1;
}

static inline pmu_label label_of(struct pmu_places *places, pmu_id location)
{
    uint32_t known = places->label_of_location.at[location];
    return known ? known - 1 : make_label(places, location);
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
            labels[row] = label_of(places, locations[row]);
    }
}

void pmu_places_add_line_texts(const struct pmu_places *places, struct pmu_line_texts *texts)
{
    size_t key;
    if (places->run->catalog.sources.count <= 1 ||
        !pmu_labels_find_key(places->labels, "srcline", &key))
        return;
    PMU_AUTO_SOURCE_INDEX index = {places->run};
    for (pmu_id location = 0; location < places->label_of_location.count; location++) {
        uint32_t known = places->label_of_location.at[location];
        if (known)
            pmu_line_texts_add(
                texts, pmu_label_values(places->labels, known - 1)[key],
                pmu_source_line_text(&index, pmu_naming_of(places->run, location).scope));
    }
}

// Adds the functions that a location was inlined into.
static pmu_node add_inliners(struct pmu_places *places, pmu_node path, pmu_id location)
{
    const struct pmu_scope *scopes = places->run->catalog.scopes.at;
    pmu_u32_vec *pending = &places->pending_scopes;
    pmu_id innermost = pmu_naming_of(places->run, location).scope;
    for (pmu_id scope = scopes[innermost].outer; scope; scope = scopes[scope].outer)
        pmu_vec_push(pending, scope);
    while (pending->count) {
        pmu_label label = label_in_scope(places, location, pending->at[--pending->count]);
        path = pmu_call_tree_child(&places->paths, path, label);
    }
    return path;
}

static pmu_node extend(struct pmu_places *places, pmu_node path, pmu_id location, bool is_inlined)
{
    if (is_inlined)
        path = add_inliners(places, path, location);
    return pmu_call_tree_child(&places->paths, path, label_of(places, location));
}

// Only frames that a sample uses are looked at, as only those are sure to have their names.
static pmu_node path_of(struct pmu_places *places, pmu_id frame, bool is_inlined)
{
    const struct pmu_frame *frames = places->run->catalog.frames.at;
    pmu_node *known = places->path_of_frame.at;
    pmu_u32_vec *pending = &places->pending_frames;
    for (; frame && !known[frame]; frame = frames[frame].caller)
        pmu_vec_push(pending, frame);
    pmu_node path = known[frame];
    while (pending->count) {
        frame = pending->at[--pending->count];
        path = known[frame] = extend(places, path, frames[frame].location, is_inlined);
    }
    return path;
}

static uint32_t mode_of(const struct pmu_catalog *catalog, pmu_id location)
{
    return catalog->modules.at[catalog->locations.at[location].module].mode;
}

// A precise sample's chain starts where the interrupt landed, a little after the sample: in the
// same function, or in one that it has called since. Neither is a caller. But the place where user
// code entered the kernel is.
static pmu_id skip_landing(const struct pmu_run *run, pmu_id chain, pmu_id location)
{
    const struct pmu_catalog *catalog = &run->catalog;
    const struct pmu_frame *landing = &catalog->frames.at[chain];
    if (mode_of(catalog, location) == PMU_MODE_KERNEL &&
        mode_of(catalog, landing->location) == PMU_MODE_USER)
        return chain;
    const struct pmu_frame *next = &catalog->frames.at[landing->caller];
    pmu_id sampled = pmu_naming_of(run, location).symbol;
    bool has_called = sampled && pmu_naming_of(run, landing->location).symbol != sampled &&
                      pmu_naming_of(run, next->location).symbol == sampled;
    return has_called ? next->caller : landing->caller;
}

void pmu_places_trace(struct pmu_places *places, const struct pmu_batch *batch, pmu_node *paths)
{
    catch_up(places);
    pmu_vec_extend_to(&places->path_of_frame, places->run->catalog.frames.count);
    size_t key;
    bool is_inlined =
        places->is_inlining_shown || pmu_labels_find_key(places->labels, "inline", &key);
    for (size_t row = 0; row < batch->count; row++) {
        pmu_id location = batch->location[row];
        pmu_id chain = pmu_batch_has(batch, PMU_FIELD_CHAIN) ? batch->chain[row] : 0;
        if (pmu_batch_has(batch, PMU_FIELD_FLAGS) && batch->flags[row] & PMU_SAMPLE_CHAIN_HAS_LEAF)
            chain = skip_landing(places->run, chain, location);
        paths[row] = extend(places, path_of(places, chain, is_inlined), location, is_inlined);
    }
}
