#include "libtrace/analysis/atlas.h"

#include <inttypes.h>

#include "libtrace/model/names.h"

#define QUALIFIERS_DIFFER UINT64_MAX

void pmu_atlas_init(struct pmu_atlas *atlas, enum pmu_source_detail detail)
{
    *atlas = (struct pmu_atlas){pmu_run_create(), detail};
}

static void forget_run(struct pmu_atlas *atlas)
{
    pmu_vec_deinit(&atlas->modules);
    pmu_vec_deinit(&atlas->locations);
    pmu_vec_deinit(&atlas->edges);
    pmu_vec_deinit(&atlas->symbols);
    pmu_vec_deinit(&atlas->scopes);
}

void pmu_atlas_deinit(struct pmu_atlas *atlas)
{
    forget_run(atlas);
    pmu_map_deinit(&atlas->module_of_identity);
    pmu_map_deinit(&atlas->qualifier_of_name);
    pmu_run_destroy(atlas->run);
}

// Whether `id` is none or has been translated, in which case `ids` has the answer.
static inline bool is_known(pmu_u32_vec *ids, pmu_id id)
{
    pmu_vec_extend_to(ids, (size_t)id + 1);
    return !id || ids->at[id];
}

static pmu_id take_string(struct pmu_atlas *atlas, const struct pmu_run *from, pmu_id string)
{
    return pmu_intern(&atlas->run->catalog, pmu_strings_get(&from->catalog.strings, string));
}

// A build id or hash names a file wherever it lies. Without one, everything known of the file must
// agree. So it must for an id from perf's header, which has an inode too, until a file bears it
// out.
static pmu_id identity_of(struct pmu_atlas *atlas, const struct pmu_run *from, pmu_id id,
                          uint64_t generation)
{
    const struct pmu_catalog *catalog = &from->catalog;
    const struct pmu_module *module = &catalog->modules.at[id];
    PMU_AUTO_BUFFER text = {0};
    pmu_putf(&text, "%" PRIu32 " %" PRIx64 " %s/", module->kind, module->base,
             pmu_text(catalog, module->name));
    enum pmu_image_status status = pmu_image_of(from, id)->status;
    bool is_in_doubt =
        module->inode && (status == PMU_IMAGE_REFUSED || status == PMU_IMAGE_UNCHECKED);
    pmu_putf(&text, "%s %" PRIx64 " ", pmu_text(catalog, module->build_id), module->hash);
    if (!module->hash && (!module->build_id || is_in_doubt)) {
        const char *host = module->inode ? pmu_run_tag(from, PMU_TAG_HOST) : NULL;
        pmu_putf(&text, "%d %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %s",
                 module->inode && status == PMU_IMAGE_REFUSED, host ? host : "", module->device,
                 module->inode, generation, pmu_text(catalog, module->path));
        // For a text dump, only the file that the user named tells one program from another.
        if (!module->inode)
            pmu_putf(&text, " %s", pmu_text(catalog, pmu_image_of(from, id)->path));
    }
    return pmu_intern(&atlas->run->catalog, pmu_buffer_span(&text));
}

static void take_image(struct pmu_atlas *atlas, const struct pmu_run *from, pmu_id id)
{
    struct pmu_image image = *pmu_image_of(from, id);
    const struct pmu_image *known = pmu_image_of(atlas->run, atlas->modules.at[id]);
    if (!image.module || (known->module && known->status >= image.status))
        return;
    image.module = atlas->modules.at[id];
    image.path = take_string(atlas, from, image.path);
    image.detail = take_string(atlas, from, image.detail);
    pmu_vec_push(&atlas->run->catalog.images, image);
}

// What the atlas has from `offset` to the end of the piece of code that holds it.
static struct pmu_span known_bytes(const struct pmu_atlas *atlas, pmu_id module, uint64_t offset)
{
    pmu_id id = pmu_code_at(atlas->run, module, offset);
    const struct pmu_code *code = &atlas->run->catalog.code.at[id];
    return id ? pmu_span_after(code->bytes, offset - code->offset) : pmu_span("", 0);
}

static bool has_other_code(const struct pmu_atlas *atlas, pmu_id known, const struct pmu_run *from,
                           pmu_id module)
{
    pmu_each (code, &from->catalog.code) {
        if (code->module != module)
            continue;
        struct pmu_span old = known_bytes(atlas, known, code->offset);
        if (!pmu_span_equal(pmu_span_head(old, code->bytes.size),
                            pmu_span_head(code->bytes, old.size)))
            return true;
    }
    return false;
}

static pmu_id take_module(struct pmu_atlas *atlas, const struct pmu_run *from, pmu_id module)
{
    if (is_known(&atlas->modules, module))
        return atlas->modules.at[module];
    struct pmu_module row = from->catalog.modules.at[module];
    uint64_t *known = NULL;
    // A file that was rewritten in place is known only by its code. It becomes a later generation.
    for (;; row.generation++) {
        pmu_id identity = identity_of(atlas, from, module, row.generation);
        known = pmu_map_slot(&atlas->module_of_identity, identity);
        if (!*known || row.build_id || row.hash ||
            !has_other_code(atlas, (pmu_id)*known, from, module))
            break;
    }
    if (!*known) {
        row.name = take_string(atlas, from, row.name);
        row.path = take_string(atlas, from, row.path);
        row.build_id = take_string(atlas, from, row.build_id);
        row.anchor = take_string(atlas, from, row.anchor);
        *known = atlas->run->catalog.modules.count;
        pmu_vec_push(&atlas->run->catalog.modules, row);
    }
    atlas->modules.at[module] = (pmu_id)*known;
    take_image(atlas, from, module);
    return atlas->modules.at[module];
}

static bool is_symbolic(const struct pmu_run *run, pmu_id module)
{
    return run->catalog.modules.at[module].kind == PMU_MODULE_SYMBOLIC;
}

static pmu_id take_symbol(struct pmu_atlas *atlas, const struct pmu_run *from, pmu_id symbol)
{
    if (is_known(&atlas->symbols, symbol))
        return atlas->symbols.at[symbol];
    struct pmu_symbol row = from->catalog.symbols.at[symbol];
    row.name = take_string(atlas, from, row.name);
    row.qualifier = take_string(atlas, from, row.qualifier);
    // Each run makes up its own offsets for a dump without addresses. Here the name sets them.
    if (is_symbolic(from, row.module))
        row.offset = pmu_pair(row.name, 0);
    row.module = take_module(atlas, from, row.module);
    return atlas->symbols.at[symbol] = pmu_set_intern(&atlas->run->catalog.symbols, &row);
}

static pmu_id take_line(struct pmu_atlas *atlas, const struct pmu_run *from, pmu_id scope)
{
    if (is_known(&atlas->scopes, scope))
        return atlas->scopes.at[scope];
    const struct pmu_scope *old = &from->catalog.scopes.at[scope];
    struct pmu_scope row = {.file = take_string(atlas, from, old->file), .line = old->line};
    return atlas->scopes.at[scope] = pmu_set_intern(&atlas->run->catalog.scopes, &row);
}

static pmu_id take_scope(struct pmu_atlas *atlas, const struct pmu_run *from, pmu_id scope)
{
    if (atlas->detail < PMU_WHOLE_SOURCE)
        return take_line(atlas, from, scope);
    // All up to this one are taken, in order, since an outer scope comes before its inner ones.
    while (atlas->scopes.count <= scope) {
        struct pmu_scope row = from->catalog.scopes.at[atlas->scopes.count];
        row.function = take_string(atlas, from, row.function);
        row.file = take_string(atlas, from, row.file);
        row.outer = row.outer ? atlas->scopes.at[row.outer] : 0;
        pmu_vec_push(&atlas->scopes, pmu_set_intern(&atlas->run->catalog.scopes, &row));
    }
    return atlas->scopes.at[scope];
}

static void note_qualifier(struct pmu_atlas *atlas, pmu_id symbol)
{
    const struct pmu_symbol *row = &atlas->run->catalog.symbols.at[symbol];
    uint64_t *known = pmu_map_slot(&atlas->qualifier_of_name, row->name);
    uint64_t own = (uint64_t)row->qualifier + 1;
    *known = !*known || *known == own ? own : QUALIFIERS_DIFFER;
}

void pmu_atlas_put_qualifier(struct pmu_buffer *text, struct pmu_atlas *atlas, pmu_id symbol)
{
    const struct pmu_catalog *catalog = &atlas->run->catalog;
    const struct pmu_symbol *row = &catalog->symbols.at[symbol];
    if (row->name && row->qualifier &&
        *pmu_map_slot(&atlas->qualifier_of_name, row->name) == QUALIFIERS_DIFFER)
        pmu_putf(text, " (%s)", pmu_text(catalog, row->qualifier));
}

pmu_id pmu_atlas_location(struct pmu_atlas *atlas, const struct pmu_run *from, pmu_id location)
{
    if (is_known(&atlas->locations, location))
        return atlas->locations.at[location];
    struct pmu_catalog *catalog = &atlas->run->catalog;
    struct pmu_location place = from->catalog.locations.at[location];
    struct pmu_naming naming = pmu_naming_of(from, location);
    pmu_id symbol = take_symbol(atlas, from, naming.symbol);
    pmu_id scope = take_scope(atlas, from, naming.scope);
    if (is_symbolic(from, place.module))
        place.offset +=
            catalog->symbols.at[symbol].offset - from->catalog.symbols.at[naming.symbol].offset;
    pmu_id id = pmu_intern_location(catalog, take_module(atlas, from, place.module), place.offset,
                                    PMU_AT_INSTRUCTION);

    struct pmu_naming known = pmu_naming_of(atlas->run, id);
    bool names_it = symbol && !catalog->symbols.at[known.symbol].name &&
                    (!known.symbol || catalog->symbols.at[symbol].name);
    if (names_it)
        note_qualifier(atlas, symbol);
    if (names_it || (scope && !known.scope))
        pmu_vec_push(&catalog->namings, (struct pmu_naming){id, names_it ? symbol : known.symbol,
                                                            known.scope ? known.scope : scope});
    return atlas->locations.at[location] = id;
}

pmu_id pmu_atlas_edge(struct pmu_atlas *atlas, const struct pmu_run *from, pmu_id edge)
{
    if (is_known(&atlas->edges, edge))
        return atlas->edges.at[edge];
    pmu_id source = pmu_atlas_location(atlas, from, from->catalog.edges.at[edge].from);
    pmu_id target = pmu_atlas_location(atlas, from, from->catalog.edges.at[edge].to);
    return atlas->edges.at[edge] = pmu_intern_edge(&atlas->run->catalog, source, target);
}

static void take_code(struct pmu_atlas *atlas, const struct pmu_run *from)
{
    struct pmu_catalog *catalog = &atlas->run->catalog;
    // All the questions come before any row is added, so that the index is sorted only once.
    PMU_AUTO_VEC(struct pmu_code) fresh = {0};
    pmu_each (code, &from->catalog.code) {
        struct pmu_code row = *code;
        row.module = atlas->modules.at[row.module];
        if (!row.module || known_bytes(atlas, row.module, row.offset).size >= row.bytes.size)
            continue;
        row.bytes = pmu_arena_copy(&catalog->arena, row.bytes);
        pmu_vec_push(&fresh, row);
    }
    pmu_each (row, &fresh)
        pmu_vec_push(&catalog->code, *row);
}

static void take_sources(struct pmu_atlas *atlas, const struct pmu_run *from)
{
    struct pmu_catalog *catalog = &atlas->run->catalog;
    pmu_each (source, &from->catalog.sources) {
        pmu_id file = take_string(atlas, from, source->file);
        struct pmu_span old = pmu_source_text(atlas->run, file);
        if (!file || (old.at && pmu_span_equal(old, source->text)))
            continue;
        struct pmu_span text =
            old.at ? pmu_span("", 0) : pmu_arena_copy(&catalog->arena, source->text);
        pmu_vec_push(&catalog->sources, (struct pmu_source){text, file});
    }
}

void pmu_atlas_end_run(struct pmu_atlas *atlas, const struct pmu_run *from)
{
    struct pmu_catalog *catalog = &atlas->run->catalog;
    pmu_vec_extend_to(&atlas->modules, from->catalog.modules.count);
    pmu_each (segment, &from->catalog.segments) {
        struct pmu_segment row = *segment;
        row.module = atlas->modules.at[row.module];
        if (row.module)
            pmu_set_intern(&catalog->segments, &row);
    }
    take_code(atlas, from);
    for (size_t id = 1; atlas->detail >= PMU_ALL_LINES && id < from->catalog.code_lines.count;
         id++) {
        struct pmu_code_line row = from->catalog.code_lines.at[id];
        row.module = atlas->modules.at[row.module];
        if (row.module) {
            row.scope = take_scope(atlas, from, row.scope);
            pmu_set_intern(&catalog->code_lines, &row);
        }
    }
    if (atlas->detail == PMU_WHOLE_SOURCE) {
        for (pmu_id id = 1; id < from->catalog.symbols.count; id++)
            if (atlas->modules.at[from->catalog.symbols.at[id].module])
                take_symbol(atlas, from, id);
        take_sources(atlas, from);
    }
    forget_run(atlas);
}
