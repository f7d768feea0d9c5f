#include "libtrace/symbols/symbol_summary.h"

#include "libtrace/model/names.h"

enum holding {
    NAMES,
    LINES,
    CODE,
    SOURCE,
    HOLDING_LIMIT,
};

static void put_outcome(struct pmu_buffer *line, const struct pmu_catalog *catalog,
                        const struct pmu_image *image, uint64_t holdings)
{
    static const char *const words[HOLDING_LIMIT] = {"names", "lines", "code", "source"};
    const char *path = pmu_text(catalog, image->path);
    for (unsigned i = 0; i < HOLDING_LIMIT; i++)
        if (holdings & PMU_BIT(i))
            pmu_putf(line, "%s%s", holdings & (PMU_BIT(i) - 1) ? ", " : "", words[i]);
    if (!holdings)
        pmu_put(line, "no names");
    if (image->status >= PMU_IMAGE_UNCHECKED)
        pmu_putf(line, " from %s (%s)", path,
                 image->status == PMU_IMAGE_VERIFIED ? pmu_text(catalog, image->detail)
                                                     : "unchecked");
    else
        pmu_put(line, image->status == PMU_IMAGE_REFUSED ? " (file refused)" : " (no usable file)");
}

static bool is_jit_copy(const struct pmu_module *module)
{
    return module->kind == PMU_MODULE_JIT && module->copy;
}

void pmu_summarize_symbols(struct pmu_symbol_summary *summary, const struct pmu_run *run)
{
    const struct pmu_catalog *catalog = &run->catalog;
    PMU_AUTO_FREE uint64_t *holdings = pmu_alloc(catalog->modules.count, sizeof(*holdings));
    pmu_each (naming, &catalog->namings)
        holdings[catalog->locations.at[naming->location].module] |=
            (catalog->symbols.at[naming->symbol].name ? PMU_BIT(NAMES) : 0) |
            (naming->scope ? PMU_BIT(LINES) : 0);
    pmu_each (code, &catalog->code) {
        holdings[code->module] |= PMU_BIT(CODE);
        summary->code_bytes += code->bytes.size;
    }
    pmu_each (line, &catalog->code_lines)
        if (line->scope && pmu_source_text(run, catalog->scopes.at[line->scope].file).at)
            holdings[line->module] |= PMU_BIT(SOURCE);
    summary->source_files += catalog->sources.count - 1;
    // The copies of a JIT's module come after it.
    PMU_AUTO(pmu_map_deinit) struct pmu_map jit_of_path = {0};
    for (pmu_id module = 1; module < catalog->modules.count; module++) {
        const struct pmu_module *row = &catalog->modules.at[module];
        uint64_t *original = pmu_map_slot(&jit_of_path, pmu_pair(row->path, row->anchor));
        if (is_jit_copy(row))
            holdings[*original] |= holdings[module];
        else
            *original = module;
    }
    PMU_AUTO_BUFFER line = {0};
    for (pmu_id module = 1; module < catalog->modules.count; module++) {
        const struct pmu_image *image = pmu_image_of(run, module);
        if (!image->module || is_jit_copy(&catalog->modules.at[module]))
            continue;
        line.count = 0;
        pmu_putf(&line, "%s: ", pmu_module_name(run, module));
        put_outcome(&line, catalog, image, holdings[module]);
        pmu_strings_intern(&summary->modules, pmu_buffer_span(&line));
    }
}
