#include "libtrace/aggregate/merged_catalog.h"

#include <inttypes.h>

#include "libtrace/model/names.h"

void pmu_merged_catalog_init(struct pmu_merged_catalog *merged, enum pmu_source_detail detail)
{
    *merged = (struct pmu_merged_catalog){pmu_run_create(), detail};
    pmu_tuples_init(&merged->functions);
    for (size_t end = 0; end < 2; end++)
        pmu_tuples_add_key(&merged->functions, pmu_key_named("sym"));
    merged->names.tuples = &merged->functions;
}

static void forget_run(struct pmu_merged_catalog *merged)
{
    pmu_vec_deinit(&merged->strings);
    pmu_vec_deinit(&merged->modules);
    pmu_vec_deinit(&merged->locations);
    pmu_vec_deinit(&merged->edges);
    pmu_vec_deinit(&merged->symbols);
    pmu_vec_deinit(&merged->scopes);
    pmu_vec_deinit(&merged->pending_scopes);
}

void pmu_merged_catalog_deinit(struct pmu_merged_catalog *merged)
{
    forget_run(merged);
    pmu_map_deinit(&merged->module_of_identity);
    pmu_display_names_deinit(&merged->names);
    pmu_tuples_deinit(&merged->functions);
    pmu_vec_deinit(&merged->function_of_symbol);
    pmu_run_destroy(merged->run);
}

// Whether `id` is none or has been translated, in which case `ids` has the answer.
static inline bool is_known(pmu_u32_vec *ids, pmu_id id)
{
    pmu_vec_extend_to(ids, (size_t)id + 1);
    return !id || ids->at[id];
}

static pmu_id take_string(struct pmu_merged_catalog *merged, const struct pmu_run *from,
                          pmu_id string)
{
    if (!is_known(&merged->strings, string))
        merged->strings.at[string] =
            pmu_intern(&merged->run->catalog, from->catalog.strings.at[string]);
    return merged->strings.at[string];
}

// A build id or hash names a file wherever it lies. Without one, everything known of the file must
// agree. So it must for an id from perf's header, which has an inode too, until a file bears it
// out.
static pmu_id identity_of(struct pmu_merged_catalog *merged, const struct pmu_run *from, pmu_id id,
                          uint64_t generation)
{
    const struct pmu_catalog *catalog = &from->catalog;
    const struct pmu_module *module = &catalog->modules.at[id];
    PMU_AUTO_BUFFER text = {0};
    pmu_putf(&text, "%" PRIu32 " %" PRIx64 " %s/", module->kind, module->base,
             pmu_text(catalog, module->name));
    // A JIT's copies are different code at the same addresses.
    if (module->kind == PMU_MODULE_JIT)
        pmu_putf(&text, "%" PRIu32 " ", module->copy);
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
    return pmu_intern(&merged->run->catalog, pmu_buffer_span(&text));
}

static void take_image(struct pmu_merged_catalog *merged, const struct pmu_run *from, pmu_id id)
{
    struct pmu_image image = *pmu_image_of(from, id);
    const struct pmu_image *known = pmu_image_of(merged->run, merged->modules.at[id]);
    if (!image.module || (known->module && known->status >= image.status))
        return;
    image.module = merged->modules.at[id];
    image.path = take_string(merged, from, image.path);
    image.detail = take_string(merged, from, image.detail);
    pmu_vec_push(&merged->run->catalog.images, image);
}

// What the merged catalog has from `offset` to the end of the piece of code that holds it.
static struct pmu_span known_bytes(const struct pmu_merged_catalog *merged, pmu_id module,
                                   uint64_t offset)
{
    pmu_id id = pmu_code_at(merged->run, module, offset);
    const struct pmu_code *code = &merged->run->catalog.code.at[id];
    return id ? pmu_span_after(code->bytes, offset - code->offset) : pmu_span("", 0);
}

static bool has_other_code(const struct pmu_merged_catalog *merged, pmu_id known,
                           const struct pmu_run *from, pmu_id module)
{
    pmu_each (code, &from->catalog.code) {
        if (code->module != module)
            continue;
        struct pmu_span old = known_bytes(merged, known, code->offset);
        if (!pmu_span_equal(pmu_span_head(old, code->bytes.size),
                            pmu_span_head(code->bytes, old.size)))
            return true;
    }
    return false;
}

static pmu_id take_module(struct pmu_merged_catalog *merged, const struct pmu_run *from,
                          pmu_id module)
{
    if (is_known(&merged->modules, module))
        return merged->modules.at[module];
    struct pmu_module row = from->catalog.modules.at[module];
    uint64_t *known = NULL;
    // A file that was rewritten in place is known only by its code. It becomes a later generation.
    for (;; row.generation++) {
        pmu_id identity = identity_of(merged, from, module, row.generation);
        known = pmu_map_slot(&merged->module_of_identity, identity);
        if (!*known || row.build_id || row.hash ||
            !has_other_code(merged, (pmu_id)*known, from, module))
            break;
    }
    merged->may_repeat |= *known != 0;
    if (!*known) {
        row.name = take_string(merged, from, row.name);
        row.path = take_string(merged, from, row.path);
        row.build_id = take_string(merged, from, row.build_id);
        row.anchor = take_string(merged, from, row.anchor);
        *known = merged->run->catalog.modules.count;
        pmu_vec_push(&merged->run->catalog.modules, row);
    }
    merged->modules.at[module] = (pmu_id)*known;
    take_image(merged, from, module);
    return merged->modules.at[module];
}

static bool is_symbolic(const struct pmu_run *run, pmu_id module)
{
    return run->catalog.modules.at[module].kind == PMU_MODULE_SYMBOLIC;
}

static pmu_id take_symbol(struct pmu_merged_catalog *merged, const struct pmu_run *from,
                          pmu_id symbol)
{
    if (is_known(&merged->symbols, symbol))
        return merged->symbols.at[symbol];
    struct pmu_symbol row = from->catalog.symbols.at[symbol];
    row.name = take_string(merged, from, row.name);
    row.qualifier = take_string(merged, from, row.qualifier);
    // Each run makes up its own offsets for a dump without addresses. Here the name sets them.
    if (is_symbolic(from, row.module))
        row.offset = pmu_pair(row.name, 0);
    row.module = take_module(merged, from, row.module);
    return merged->symbols.at[symbol] = pmu_set_intern(&merged->run->catalog.symbols, &row);
}

static pmu_id take_scope(struct pmu_merged_catalog *merged, const struct pmu_run *from,
                         pmu_id scope)
{
    const struct pmu_scope *scopes = from->catalog.scopes.at;
    // A chain may be too deep for recursion. It is taken from the outermost scope in.
    pmu_u32_vec *pending = &merged->pending_scopes;
    for (pmu_id id = scope; !is_known(&merged->scopes, id); id = scopes[id].outer)
        pmu_vec_push(pending, id);
    while (pending->count) {
        pmu_id id = pending->at[--pending->count];
        struct pmu_scope row = scopes[id];
        row.function = take_string(merged, from, row.function);
        row.linkage_name = take_string(merged, from, row.linkage_name);
        row.file = take_string(merged, from, row.file);
        row.outer = merged->scopes.at[row.outer];
        merged->scopes.at[id] = (pmu_id)merged->run->catalog.scopes.count;
        if (merged->has_run)
            merged->scopes.at[id] = pmu_set_intern(&merged->run->catalog.scopes, &row);
        else
            pmu_vec_push(&merged->run->catalog.scopes, row);
    }
    return merged->scopes.at[scope];
}

pmu_value_id pmu_merged_function(struct pmu_merged_catalog *merged, pmu_id symbol)
{
    const struct pmu_catalog *catalog = &merged->run->catalog;
    const struct pmu_symbol *row = &catalog->symbols.at[symbol];
    if (!is_known(&merged->function_of_symbol, symbol) && row->name) {
        PMU_AUTO_BUFFER scratch = {0};
        struct pmu_function_name function = pmu_function_of_symbol(catalog, row, &scratch);
        merged->function_of_symbol.at[symbol] = pmu_value_of_function(&merged->functions, function);
        pmu_display_names_add(&merged->names, 0); // makes room for the value
    }
    return merged->function_of_symbol.at[symbol];
}

struct pmu_function_name pmu_shown_function(struct pmu_merged_catalog *merged, pmu_id symbol)
{
    pmu_value_id value = pmu_merged_function(merged, symbol);
    struct pmu_function_name function = pmu_value_parts(&merged->functions, value);
    if (pmu_display_name(&merged->names, value) == function.name)
        function.qualifier = "";
    return function;
}

void pmu_merged_catalog_put_qualifier(struct pmu_buffer *text, struct pmu_merged_catalog *merged,
                                      pmu_id symbol)
{
    const char *qualifier = pmu_shown_function(merged, symbol).qualifier;
    if (*qualifier)
        pmu_putf(text, " (%s)", qualifier);
}

pmu_id pmu_merged_location(struct pmu_merged_catalog *merged, const struct pmu_run *from,
                           pmu_id location)
{
    if (is_known(&merged->locations, location))
        return merged->locations.at[location];
    struct pmu_catalog *catalog = &merged->run->catalog;
    struct pmu_location loc = from->catalog.locations.at[location];
    struct pmu_naming naming = pmu_naming_of(from, location);
    pmu_id symbol = take_symbol(merged, from, naming.symbol);
    pmu_id scope = take_scope(merged, from, naming.scope);
    if (is_symbolic(from, loc.module))
        loc.offset +=
            catalog->symbols.at[symbol].offset - from->catalog.symbols.at[naming.symbol].offset;
    pmu_id id = pmu_intern_location(catalog, take_module(merged, from, loc.module), loc.offset,
                                    PMU_AT_INSTRUCTION);

    struct pmu_naming known = pmu_naming_of(merged->run, id);
    bool names_it = symbol && !catalog->symbols.at[known.symbol].name &&
                    (!known.symbol || catalog->symbols.at[symbol].name);
    if (names_it)
        pmu_display_names_add(&merged->names, pmu_tuple_with(&merged->functions, 0, 0,
                                                             pmu_merged_function(merged, symbol)));
    if (names_it || (scope && !known.scope))
        pmu_vec_push(&catalog->namings, (struct pmu_naming){id, names_it ? symbol : known.symbol,
                                                            known.scope ? known.scope : scope});
    return merged->locations.at[location] = id;
}

pmu_id pmu_merged_edge(struct pmu_merged_catalog *merged, const struct pmu_run *from, pmu_id edge)
{
    if (is_known(&merged->edges, edge))
        return merged->edges.at[edge];
    pmu_id source = pmu_merged_location(merged, from, from->catalog.edges.at[edge].from);
    pmu_id target = pmu_merged_location(merged, from, from->catalog.edges.at[edge].to);
    return merged->edges.at[edge] = pmu_intern_edge(&merged->run->catalog, source, target);
}

static void take_code(struct pmu_merged_catalog *merged, const struct pmu_run *from)
{
    struct pmu_catalog *catalog = &merged->run->catalog;
    // All the questions come before any row is added, so that the index is sorted only once.
    PMU_AUTO_VEC(struct pmu_code) fresh = {0};
    pmu_each (code, &from->catalog.code) {
        struct pmu_code row = *code;
        row.module = merged->modules.at[row.module];
        if (!row.module)
            continue;
        pmu_id known = pmu_code_at(merged->run, row.module, row.offset);
        bool names_it = row.linkage_name && !catalog->code.at[known].linkage_name;
        if (!names_it && known_bytes(merged, row.module, row.offset).size >= row.bytes.size)
            continue;
        row.linkage_name = take_string(merged, from, row.linkage_name);
        row.bytes = pmu_arena_copy(&catalog->arena, row.bytes);
        pmu_vec_push(&fresh, row);
    }
    pmu_each (row, &fresh)
        pmu_vec_push(&catalog->code, *row);
}

static void take_sources(struct pmu_merged_catalog *merged, const struct pmu_run *from)
{
    struct pmu_catalog *catalog = &merged->run->catalog;
    pmu_each (source, &from->catalog.sources) {
        pmu_id file = take_string(merged, from, source->file);
        struct pmu_span old = pmu_source_text(merged->run, file);
        if (!file || (old.at && pmu_span_equal(old, source->text)))
            continue;
        struct pmu_span text =
            old.at ? pmu_span("", 0) : pmu_arena_copy(&catalog->arena, source->text);
        pmu_vec_push(&catalog->sources, (struct pmu_source){text, file});
    }
}

void pmu_merged_catalog_end_run(struct pmu_merged_catalog *merged, const struct pmu_run *from)
{
    struct pmu_catalog *catalog = &merged->run->catalog;
    pmu_vec_extend_to(&merged->modules, from->catalog.modules.count);
    pmu_each (segment, &from->catalog.segments) {
        struct pmu_segment row = *segment;
        row.module = merged->modules.at[row.module];
        if (row.module)
            pmu_set_intern(&catalog->segments, &row);
    }
    take_code(merged, from);
    for (size_t id = 1; merged->detail >= PMU_ALL_LINES && id < from->catalog.code_lines.count;
         id++) {
        struct pmu_code_line row = from->catalog.code_lines.at[id];
        row.module = merged->modules.at[row.module];
        if (row.module) {
            row.scope = take_scope(merged, from, row.scope);
            if (merged->may_repeat)
                pmu_set_intern(&catalog->code_lines, &row);
            else
                pmu_vec_push(&catalog->code_lines, row);
        }
    }
    if (merged->detail == PMU_WHOLE_SOURCE) {
        for (pmu_id id = 1; id < from->catalog.symbols.count; id++)
            if (merged->modules.at[from->catalog.symbols.at[id].module])
                take_symbol(merged, from, id);
        take_sources(merged, from);
    }
    merged->has_run = true;
    forget_run(merged);
}
