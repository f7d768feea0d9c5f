#include "libtrace/symbols/embed.h"
#include "libtrace/symbols/files.h"

// Files that share a doubt get one warning.
struct doubt {
    const char *first;
    size_t count;
};

struct doubts {
    struct doubt edited, unchecked, oversized;
};

static void add_doubt(struct doubt *doubt, const char *path)
{
    if (!doubt->count++)
        doubt->first = path;
}

static void warn(struct pmu_run *run, const struct doubt *doubt, const char *trouble)
{
    if (doubt->count == 1)
        pmu_run_warn(run, "source file %s: %s", doubt->first, trouble);
    else if (doubt->count)
        pmu_run_warn(run, "source file %s and %zu more: %s", doubt->first, doubt->count - 1,
                     trouble);
}

static void store_file(struct pmu_namer *namer, pmu_id module, pmu_id file, struct doubts *doubts)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    const char *name = pmu_text(catalog, file);
    PMU_AUTO_FREE char *in_symfs = pmu_format("%s/%s", pmu_symfs(&namer->finder->cache), name);
    struct pmu_file_stamp stamp;
    const char *path = name[0] == '/' && pmu_stamp_file(in_symfs, &stamp) ? in_symfs : name;
    if (!pmu_stamp_file(path, &stamp))
        return;
    if (stamp.size > PMU_MAX_STORED_SOURCE) {
        add_doubt(&doubts->oversized, name);
        return;
    }
    PMU_AUTO_BUFFER text = {0};
    pmu_error_destroy(pmu_read_file(path, &text));
    if (!text.count || text.count > PMU_MAX_STORED_SOURCE)
        return;
    const struct pmu_binary *binary = pmu_namer_file(namer, module)->binary;
    if (!binary)
        add_doubt(&doubts->unchecked, name);
    else if (stamp.modified > binary->file->stamp.modified)
        add_doubt(&doubts->edited, name);
    pmu_vec_push(
        &catalog->sources,
        (struct pmu_source){pmu_arena_copy(&catalog->arena, pmu_buffer_span(&text)), file});
}

void pmu_embed_sources(struct pmu_namer *namer)
{
    struct pmu_run *run = namer->run;
    struct doubts doubts = {0};
    PMU_AUTO(pmu_map_deinit) struct pmu_map is_tried = {0};
    pmu_each (line, &run->catalog.code_lines) {
        for (pmu_id scope = line->scope; scope; scope = run->catalog.scopes.at[scope].outer) {
            pmu_id file = run->catalog.scopes.at[scope].file;
            if (file && !(*pmu_map_slot(&is_tried, file))++ && !pmu_source_text(run, file).at)
                store_file(namer, line->module, file, &doubts);
        }
    }
    warn(run, &doubts.edited,
         "changed after the binary was built, so the text may not match the line numbers");
    warn(run, &doubts.unchecked,
         "may have changed, and the binary that was built from it is no longer here to tell");
    warn(run, &doubts.oversized, "too large to store");
}
