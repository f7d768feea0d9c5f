#include "libtrace/model/catalog.h"

#define FOR_EACH_DICTIONARY(apply) \
    apply(remarks);                \
    apply(events);                 \
    apply(losses);                 \
    apply(threads);                \
    apply(modules);                \
    apply(mappings);               \
    apply(locations);              \
    apply(frames);                 \
    apply(edges);                  \
    apply(images);                 \
    apply(segments);               \
    apply(symbols);                \
    apply(scopes);                 \
    apply(namings);                \
    apply(code_lines);             \
    apply(code);                   \
    apply(sources)

void pmu_catalog_init(struct pmu_catalog *catalog)
{
    static _Atomic uint64_t last_serial;
    *catalog = (struct pmu_catalog){.serial = ++last_serial};
    pmu_intern_text(catalog, "");
#define ADD_ROW_ZERO(dictionary) pmu_vec_extend_to(&catalog->dictionary, 1)
    FOR_EACH_DICTIONARY(ADD_ROW_ZERO);
}

void pmu_catalog_deinit(struct pmu_catalog *catalog)
{
#define RELEASE(dictionary) pmu_set_deinit(&catalog->dictionary)
    FOR_EACH_DICTIONARY(RELEASE);
    pmu_strings_deinit(&catalog->strings);
    pmu_arena_deinit(&catalog->arena);
}
