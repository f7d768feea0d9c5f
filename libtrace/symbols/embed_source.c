#include <fcntl.h>
#include <unistd.h>

#include "libtrace/symbols/embed.h"
#include "libtrace/symbols/mapping_time.h"

// Files that share a doubt get one warning.
struct doubt {
    const char *first;
    size_t count;
};

struct doubts {
    struct doubt edited, unchecked, oversized, foreign;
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

static bool is_foreign(const struct pmu_run *run, pmu_id module)
{
    const char *list = pmu_run_fact(run, PMU_FACT_FOREIGN_MODULES);
    uint32_t listed = 0;
    pmu_each_part (id, pmu_span_of(list ? list : ""), ',')
        if (pmu_parse_u32(id, &listed) && listed == module)
            return true;
    return false;
}

// A program of another root may name any path, so its sources are never looked for in ours.
static int open_source(struct pmu_namer *namer, pmu_id module, const char *name,
                       struct doubts *doubts)
{
    const char *symfs = pmu_symfs(&namer->finder->cache);
    const struct pmu_root *root = pmu_namer_file(namer, module)->root;
    if (root)
        return pmu_open_in_root(root, name);
    if (is_foreign(namer->run, module)) {
        PMU_AUTO_CLOSE int folder = open(symfs, O_PATH | O_CLOEXEC);
        if (folder < 0 && access(name, F_OK) == 0)
            add_doubt(&doubts->foreign, name);
        return pmu_open_in_root(&(struct pmu_root){folder}, name);
    }
    PMU_AUTO_FREE char *in_symfs = pmu_format("%s/%s", symfs, name);
    int fd = name[0] == '/' ? pmu_open_in_root(NULL, in_symfs) : -1;
    return fd >= 0 ? fd : pmu_open_in_root(NULL, name);
}

static void store_file(struct pmu_namer *namer, pmu_id module, pmu_id file, struct doubts *doubts)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    const char *name = pmu_text(catalog, file);
    module = pmu_jit_original(catalog, module);
    PMU_AUTO_CLOSE int fd = open_source(namer, module, name, doubts);
    struct pmu_file_stamp stamp;
    if (!pmu_stamp_open_file(fd, &stamp))
        return;
    if (stamp.size > PMU_MAX_STORED_SOURCE) {
        add_doubt(&doubts->oversized, name);
        return;
    }
    PMU_AUTO_BUFFER text = {0};
    pmu_read_from(fd, 0, stamp.size, &text);
    if (!text.count)
        return;
    const struct pmu_binary *binary = pmu_namer_file(namer, module)->binary;
    const struct pmu_module *row = &catalog->modules.at[module];
    if (!binary && row->kind != PMU_MODULE_JIT)
        add_doubt(&doubts->unchecked, name);
    else if (stamp.modified >
             (binary ? binary->file->stamp.modified : pmu_mapping_time(namer->run, row, 0).latest))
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
    warn(run, &doubts.foreign,
         "not read, since its program ran in a container or ended too soon to tell; if it is the "
         "right one, give --symfs /");
    warn(run, &doubts.oversized, "too large to store");
}
