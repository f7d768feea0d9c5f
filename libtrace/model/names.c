#include "libtrace/model/names.h"

#include "libtrace/model/ranges.h"

// Each `_seen` is the number of the dictionary's rows that its index has taken in.
struct pmu_names_index {
    PMU_VEC(struct pmu_naming) naming_of_location;
    struct pmu_map image_of_module, mapping_of_pair, source_of_file;
    struct pmu_ranges segments, addresses, functions, lines, code;
    size_t namings_seen, images_seen, mappings_seen, sources_seen;
    size_t segments_seen, symbols_seen, lines_seen, code_seen;
};

struct pmu_names_index *pmu_names_index_create(void)
{
    return PMU_NEW(struct pmu_names_index);
}

void pmu_names_index_destroy(struct pmu_names_index *index)
{
    pmu_vec_deinit(&index->naming_of_location);
    pmu_map_deinit(&index->image_of_module);
    pmu_map_deinit(&index->mapping_of_pair);
    pmu_map_deinit(&index->source_of_file);
    pmu_ranges_deinit(&index->segments);
    pmu_ranges_deinit(&index->addresses);
    pmu_ranges_deinit(&index->functions);
    pmu_ranges_deinit(&index->lines);
    pmu_ranges_deinit(&index->code);
    free(index);
}

static pmu_id find_id(struct pmu_map *map, uint64_t key)
{
    const uint64_t *id = pmu_map_find(map, key);
    return id ? (pmu_id)*id : 0;
}

const struct pmu_naming *pmu_namings_by_location(const struct pmu_run *run)
{
    const struct pmu_catalog *catalog = &run->catalog;
    struct pmu_names_index *index = run->index;
    pmu_vec_extend_to(&index->naming_of_location, catalog->locations.count);
    for (size_t *id = &index->namings_seen; *id < catalog->namings.count; ++*id)
        index->naming_of_location.at[catalog->namings.at[*id].location] = catalog->namings.at[*id];
    return index->naming_of_location.at;
}

const struct pmu_image *pmu_image_of(const struct pmu_run *run, pmu_id module)
{
    const struct pmu_catalog *catalog = &run->catalog;
    struct pmu_names_index *index = run->index;
    for (size_t *id = &index->images_seen; *id < catalog->images.count; ++*id)
        *pmu_map_slot(&index->image_of_module, catalog->images.at[*id].module) = *id;
    return &catalog->images.at[find_id(&index->image_of_module, module)];
}

static void index_segments(const struct pmu_run *run)
{
    struct pmu_names_index *index = run->index;
    for (size_t *id = &index->segments_seen; *id < run->catalog.segments.count; ++*id) {
        const struct pmu_segment *row = &run->catalog.segments.at[*id];
        pmu_ranges_add(&index->segments, row->module, row->offset, row->size, (pmu_id)*id);
        pmu_ranges_add(&index->addresses, row->module, row->address, row->size, (pmu_id)*id);
    }
}

uint64_t pmu_shown_address(const struct pmu_run *run, pmu_id module, uint64_t offset)
{
    index_segments(run);
    const struct pmu_segment *segment =
        &run->catalog.segments.at[pmu_ranges_find(&run->index->segments, module, offset)];
    return offset - segment->offset + segment->address;
}

uint64_t pmu_offset_of_address(const struct pmu_run *run, pmu_id module, uint64_t address)
{
    index_segments(run);
    const struct pmu_segment *segment =
        &run->catalog.segments.at[pmu_ranges_find(&run->index->addresses, module, address)];
    return address - segment->address + segment->offset;
}

pmu_id pmu_mapping_of(const struct pmu_run *run, pmu_id thread, pmu_id module)
{
    const struct pmu_catalog *catalog = &run->catalog;
    struct pmu_map *mappings = &run->index->mapping_of_pair;
    for (size_t *id = &run->index->mappings_seen; *id < catalog->mappings.count; ++*id) {
        const struct pmu_mapping *row = &catalog->mappings.at[*id];
        *pmu_map_slot(mappings, pmu_pair(row->space, row->module)) = *id;
    }
    pmu_id own = find_id(mappings, pmu_pair(catalog->threads.at[thread].space, module));
    return own ? own : find_id(mappings, pmu_pair(0, module));
}

uint64_t pmu_recorded_address(const struct pmu_run *run, pmu_id thread, pmu_id location)
{
    const struct pmu_location *loc = &run->catalog.locations.at[location];
    const struct pmu_mapping *mapping =
        &run->catalog.mappings.at[pmu_mapping_of(run, thread, loc->module)];
    return loc->offset - mapping->offset + mapping->start;
}

pmu_id pmu_function_at(const struct pmu_run *run, pmu_id module, uint64_t offset)
{
    struct pmu_names_index *index = run->index;
    for (size_t *id = &index->symbols_seen; *id < run->catalog.symbols.count; ++*id) {
        const struct pmu_symbol *row = &run->catalog.symbols.at[*id];
        if (!row->is_data)
            pmu_ranges_add(&index->functions, row->module, row->offset, row->size, (pmu_id)*id);
    }
    return pmu_ranges_find(&index->functions, module, offset);
}

pmu_id pmu_scope_at(const struct pmu_run *run, pmu_id module, uint64_t offset)
{
    struct pmu_names_index *index = run->index;
    for (size_t *id = &index->lines_seen; *id < run->catalog.code_lines.count; ++*id) {
        const struct pmu_code_line *row = &run->catalog.code_lines.at[*id];
        pmu_ranges_add(&index->lines, row->module, row->offset, row->size, row->scope);
    }
    return pmu_ranges_find(&index->lines, module, offset);
}

pmu_id pmu_code_at(const struct pmu_run *run, pmu_id module, uint64_t offset)
{
    struct pmu_names_index *index = run->index;
    for (size_t *id = &index->code_seen; *id < run->catalog.code.count; ++*id) {
        const struct pmu_code *row = &run->catalog.code.at[*id];
        pmu_ranges_add(&index->code, row->module, row->offset, row->bytes.size, (pmu_id)*id);
    }
    return pmu_ranges_find(&index->code, module, offset);
}

struct pmu_span pmu_source_text(const struct pmu_run *run, pmu_id file)
{
    const struct pmu_catalog *catalog = &run->catalog;
    struct pmu_names_index *index = run->index;
    for (size_t *id = &index->sources_seen; *id < catalog->sources.count; ++*id)
        *pmu_map_slot(&index->source_of_file, catalog->sources.at[*id].file) = *id;
    return catalog->sources.at[find_id(&index->source_of_file, file)].text;
}

struct pmu_module pmu_jit_module(struct pmu_catalog *catalog, uint32_t pid)
{
    PMU_AUTO_FREE char *path = pmu_format(PMU_JIT_MAP_PATH, pid);
    pmu_id name = pmu_intern_text(catalog, PMU_JIT_NAME);
    return (struct pmu_module){.name = name,
                               .path = pmu_intern_text(catalog, path),
                               .kind = PMU_MODULE_JIT,
                               .mode = PMU_MODE_USER};
}

const char *pmu_module_name(const struct pmu_run *run, pmu_id module)
{
    pmu_id name = run->catalog.modules.at[module].name;
    if (run->catalog.modules.at[module].kind == PMU_MODULE_JIT)
        return PMU_JIT_NAME; // in format 1.0, the name has the pid
    return name ? pmu_text(&run->catalog, name) : PMU_UNKNOWN_NAME;
}

void pmu_put_symbol_name(struct pmu_buffer *text, const struct pmu_run *run, pmu_id location)
{
    const struct pmu_catalog *catalog = &run->catalog;
    const struct pmu_location *loc = &catalog->locations.at[location];
    pmu_id id = pmu_naming_of(run, location).symbol;
    const struct pmu_symbol *symbol = &catalog->symbols.at[id];
    if (symbol->name) {
        pmu_put(text, pmu_text(catalog, symbol->name));
    } else if (!location || catalog->modules.at[loc->module].kind == PMU_MODULE_SYMBOLIC) {
        pmu_put(text, PMU_UNKNOWN_NAME);
    } else {
        pmu_put(text, "0x");
        pmu_put_hex(text, pmu_shown_address(run, loc->module, id ? symbol->offset : loc->offset));
    }
}

bool pmu_put_source_line(struct pmu_buffer *text, const struct pmu_run *run, pmu_id scope)
{
    const struct pmu_scope *row = &run->catalog.scopes.at[scope];
    if (!row->file || !row->line)
        return false;
    pmu_put_span(text, pmu_base_name(run->catalog.strings.at[row->file]));
    pmu_put_char(text, ':');
    pmu_put_decimal(text, row->line);
    return true;
}
