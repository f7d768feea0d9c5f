#include "libtrace/aggregate/code_tuples.h"

#include "libtrace/model/names.h"

void pmu_code_tuples_deinit(struct pmu_code_tuples *code)
{
    pmu_vec_deinit(&code->tuple_of_location);
    pmu_vec_deinit(&code->tuple_of_symbol);
    pmu_vec_deinit(&code->tuple_of_module);
}

static void catch_up(struct pmu_code_tuples *code)
{
    const struct pmu_catalog *catalog = &code->run->catalog;
    pmu_vec_extend_to(&code->tuple_of_location, catalog->locations.count);
    pmu_vec_extend_to(&code->tuple_of_symbol, catalog->symbols.count);
    pmu_vec_extend_to(&code->tuple_of_module, catalog->modules.count);
}

pmu_tuple pmu_tuple_of_scope(struct pmu_code_tuples *code, pmu_id location, pmu_id scope)
{
    return pmu_tuple_of_subject(
        code->tuples, PMU_CODE_DIMENSIONS,
        (struct pmu_key_subject){code->run, location, scope,
                                 .is_inlining_shown = code->is_inlining_shown});
}

// Unless the keys tell instructions apart, the locations of a function or module share a tuple.
pmu_tuple pmu_make_tuple_of_location(struct pmu_code_tuples *code, pmu_id location)
{
    uint64_t dimensions = code->tuples->dimensions |
                          (code->is_inlining_shown ? PMU_BIT(PMU_DIMENSION_INSTRUCTION) : 0);
    struct pmu_naming naming = pmu_naming_of(code->run, location);
    uint32_t *known = &code->tuple_of_location.at[location];
    if (!(dimensions & (PMU_BIT(PMU_DIMENSION_FUNCTION) | PMU_BIT(PMU_DIMENSION_INSTRUCTION))))
        known = &code->tuple_of_module.at[code->run->catalog.locations.at[location].module];
    else if (!(dimensions & PMU_BIT(PMU_DIMENSION_INSTRUCTION)) && naming.symbol)
        known = &code->tuple_of_symbol.at[naming.symbol];
    if (!*known)
        *known = pmu_tuple_of_scope(code, location, naming.scope) + 1;
    code->tuple_of_location.at[location] = *known;
    return *known - 1;
}

void pmu_tuples_of_locations(struct pmu_code_tuples *code, const struct pmu_batch *batch,
                             pmu_tuple *tuples)
{
    catch_up(code);
    const pmu_id *locations = batch->location;
    const uint32_t *known = code->tuple_of_location.at;
    size_t count = batch->count;
    for (size_t row = 0; row < count; row++) // with no branch to guess, cache misses overlap
        tuples[row] = known[locations[row]] - 1;
    for (size_t row = 0; row < count; row++) {
        if (tuples[row] == PMU_NOT_FOUND)
            tuples[row] = pmu_tuple_of_location(code, locations[row]);
    }
}

void pmu_add_line_texts(struct pmu_code_tuples *code, pmu_tuple tags, bool has_inliners,
                        struct pmu_line_texts *texts)
{
    const struct pmu_catalog *catalog = &code->run->catalog;
    struct pmu_tuples *tuples = code->tuples;
    size_t key;
    if (catalog->sources.count <= 1 || !pmu_tuples_find_key(tuples, "srcline", &key))
        return;
    PMU_AUTO_SOURCE_INDEX index = {code->run};
    for (pmu_id location = 0; location < code->tuple_of_location.count; location++) {
        uint32_t known = code->tuple_of_location.at[location];
        if (!known)
            continue;
        pmu_id scope = pmu_naming_of(code->run, location).scope;
        pmu_line_texts_add(texts, tuples, pmu_tuples_join(tuples, tags, known - 1),
                           pmu_source_line_text(&index, scope));
        while (has_inliners && (scope = catalog->scopes.at[scope].outer)) {
            pmu_tuple call = pmu_tuple_of_scope(code, location, scope);
            pmu_line_texts_add(texts, tuples, pmu_tuples_join(tuples, tags, call),
                               pmu_source_line_text(&index, scope));
        }
    }
}
