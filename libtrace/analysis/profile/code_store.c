#include "libtrace/analysis/profile/code_store.h"

void pmu_kept_ids_deinit(struct pmu_kept_ids *ids)
{
    free(ids->modules);
    free(ids->symbols);
    free(ids->scopes);
}

static pmu_id keep_string(const struct pmu_kept_ids *ids, pmu_id string)
{
    return pmu_intern(&ids->store->catalog, pmu_strings_get(&ids->run->catalog.strings, string));
}

// Keeps only what tells builds apart. `copy` counts those that nothing else does.
static pmu_id keep_module(const struct pmu_kept_ids *ids, const struct pmu_module *module)
{
    struct pmu_module kept = {.base = module->base,
                              .name = keep_string(ids, module->name),
                              .build_id = keep_string(ids, module->build_id),
                              .kind = module->kind};
    if (!module->build_id) {
        kept.path = keep_string(ids, module->path);
        kept.inode = module->inode;
        kept.generation = module->generation;
    }
    return pmu_set_intern(&ids->store->catalog.modules, &kept);
}

// What the store has from `offset` to the end of the piece that holds it.
static struct pmu_span stored_bytes(const struct pmu_run *store, pmu_id module, uint64_t offset)
{
    pmu_id id = pmu_code_at(store, module, offset);
    const struct pmu_code *code = &store->catalog.code.at[id];
    return id ? pmu_span_after(code->bytes, offset - code->offset) : pmu_span("", 0);
}

// Moves a module whose code contradicts the store's on to the next copy. False if there is none.
static bool separate_builds(struct pmu_kept_ids *ids)
{
    struct pmu_catalog *kept = &ids->store->catalog;
    pmu_each (code, &ids->run->catalog.code) {
        pmu_id *module = &ids->modules[code->module];
        struct pmu_span old = stored_bytes(ids->store, *module, code->offset);
        if (pmu_span_equal(pmu_span_head(old, code->bytes.size),
                           pmu_span_head(code->bytes, old.size)))
            continue;
        struct pmu_module next = kept->modules.at[*module];
        next.copy++;
        *module = pmu_set_intern(&kept->modules, &next);
        return true;
    }
    return false;
}

static void keep_modules(struct pmu_kept_ids *ids)
{
    const struct pmu_catalog *catalog = &ids->run->catalog;
    struct pmu_catalog *kept = &ids->store->catalog;
    pmu_each (module, &catalog->modules)
        ids->modules[module - catalog->modules.at] = keep_module(ids, module);
    while (separate_builds(ids))
        continue;
    pmu_each (image, &catalog->images) {
        if (image->machine)
            pmu_set_intern(&kept->images, &(struct pmu_image){
                                              .module = ids->modules[image->module],
                                              .machine = image->machine,
                                              .is_big_endian = image->is_big_endian,
                                          });
    }
    pmu_each (segment, &catalog->segments) {
        struct pmu_segment row = *segment;
        row.module = ids->modules[row.module];
        pmu_set_intern(&kept->segments, &row);
    }
}

static void keep_names(struct pmu_kept_ids *ids)
{
    const struct pmu_catalog *catalog = &ids->run->catalog;
    struct pmu_catalog *kept = &ids->store->catalog;
    pmu_each (symbol, &catalog->symbols) {
        struct pmu_symbol row = *symbol;
        row.module = ids->modules[row.module];
        row.name = keep_string(ids, row.name);
        row.qualifier = keep_string(ids, row.qualifier);
        ids->symbols[symbol - catalog->symbols.at] = pmu_set_intern(&kept->symbols, &row);
    }
    pmu_each (scope, &catalog->scopes) {
        struct pmu_scope row = {keep_string(ids, scope->function), keep_string(ids, scope->file),
                                scope->line, ids->scopes[scope->outer]};
        ids->scopes[scope - catalog->scopes.at] = pmu_set_intern(&kept->scopes, &row);
    }
    pmu_each (line, &catalog->code_lines) {
        struct pmu_code_line row = {line->offset, line->size, ids->modules[line->module],
                                    ids->scopes[line->scope]};
        pmu_set_intern(&kept->code_lines, &row);
    }
}

static void keep_bytes(const struct pmu_kept_ids *ids)
{
    const struct pmu_catalog *catalog = &ids->run->catalog;
    struct pmu_catalog *kept = &ids->store->catalog;
    pmu_each (code, &catalog->code) {
        struct pmu_code row = *code;
        row.module = ids->modules[row.module];
        if (stored_bytes(ids->store, row.module, row.offset).size < row.bytes.size) {
            row.bytes = pmu_arena_copy(&kept->arena, row.bytes);
            pmu_vec_push(&kept->code, row);
        }
    }
    // Where runs have different texts under one path, lines could come from the wrong one.
    pmu_each (source, &catalog->sources) {
        pmu_id file = keep_string(ids, source->file);
        struct pmu_span old = pmu_source_text(ids->store, file);
        if (!file || (old.at && pmu_span_equal(old, source->text)))
            continue;
        struct pmu_span text =
            old.at ? pmu_span("", 0) : pmu_arena_copy(&kept->arena, source->text);
        pmu_vec_push(&kept->sources, (struct pmu_source){text, file});
    }
}

struct pmu_kept_ids pmu_keep_code(struct pmu_run *store, const struct pmu_run *run)
{
    const struct pmu_catalog *catalog = &run->catalog;
    struct pmu_kept_ids ids = {store, run, pmu_alloc(catalog->modules.count, sizeof(pmu_id)),
                               pmu_alloc(catalog->symbols.count, sizeof(pmu_id)),
                               pmu_alloc(catalog->scopes.count, sizeof(pmu_id))};
    keep_modules(&ids);
    keep_names(&ids);
    keep_bytes(&ids);
    return ids;
}

pmu_id pmu_keep_location(const struct pmu_kept_ids *ids, pmu_id location)
{
    const struct pmu_location *place = &ids->run->catalog.locations.at[location];
    struct pmu_catalog *kept = &ids->store->catalog;
    pmu_id id =
        pmu_intern_location(kept, ids->modules[place->module], place->offset, PMU_AT_INSTRUCTION);
    struct pmu_naming naming = pmu_naming_of(ids->run, location);
    if (naming.symbol || naming.scope)
        pmu_set_intern(&kept->namings, &(struct pmu_naming){id, ids->symbols[naming.symbol],
                                                            ids->scopes[naming.scope]});
    return id;
}
