#include "libtrace/symbols/namer.h"

#include "libtrace/symbols/namer_files.h"
#include "libtrace/symbols/qualifier.h"

enum {
    GROUP_SIZE = 256, // of locations whose cache misses overlap
    BLOCK_SIZE = 256,
    RECENT_BLOCKS = 64 * 1024,
    MOST_BLOCKS = 64, // that learn of a new function
};

void pmu_namer_deinit(struct pmu_namer *namer)
{
    pmu_each (slot, &namer->modules) {
        if (*slot) {
            pmu_found_deinit(&(*slot)->found);
            free((*slot)->function_of_entry);
        }
        free(*slot);
    }
    pmu_vec_deinit(&namer->modules);
    pmu_map_deinit(&namer->named_jit_locations);
    free(namer->recent);
    *namer = (struct pmu_namer){0};
}

static struct pmu_extent extent_at(const struct pmu_found *found, uint64_t address)
{
    struct pmu_extent extent = {0};
    if (found->binary)
        extent = pmu_binary_extent(found->binary, address);
    else if (found->table)
        extent = pmu_table_extent(found->table, address);
    return extent.size || !found->extra ? extent : pmu_table_extent(found->extra, address);
}

// The kernel names such code as a whole, and that name is the module's.
static pmu_id kernel_code_symbol(struct pmu_namer *namer, pmu_id module)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    struct pmu_mapping mapping = pmu_namer_first_mapping(namer, module);
    const struct pmu_module *row = &catalog->modules.at[module];
    struct pmu_symbol symbol = {mapping.size ? mapping.start : row->base, mapping.size, module,
                                row->name};
    return pmu_set_intern(&catalog->symbols, &symbol);
}

pmu_id pmu_add_jit_symbol(struct pmu_catalog *catalog, pmu_id module, const struct pmu_jit_map *map,
                          const struct pmu_jit_function *function)
{
    struct pmu_symbol symbol = {function->address, function->size, module,
                                pmu_intern_text(catalog, pmu_jit_name(map, function))};
    return pmu_set_intern(&catalog->symbols, &symbol);
}

pmu_id pmu_add_jit_scope(struct pmu_catalog *catalog, const struct pmu_jit_map *map,
                         const struct pmu_jit_function *function, uint64_t offset, uint64_t *end)
{
    const struct pmu_jit_line *line = pmu_jit_line_at(map, function, offset, end);
    if (!line)
        return 0;
    struct pmu_scope scope = {pmu_intern_text(catalog, pmu_jit_name(map, function)),
                              pmu_intern(catalog, pmu_strings_get(&map->names, line->file)),
                              line->line};
    return pmu_set_intern(&catalog->scopes, &scope);
}

// The first function at an address. Later ones, and all those of a dump, are in other copies of the
// module: see jit_reuse.h.
static pmu_id jit_symbol(struct pmu_namer *namer, pmu_id module, uint64_t address)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    struct pmu_jit_map *map =
        catalog->modules.at[module].copy ? NULL : pmu_namer_jit_map(namer, module);
    struct pmu_jit_answer answer =
        map ? pmu_jit_map_find(map, address, 0) : (struct pmu_jit_answer){0};
    // A recorder holds samples back only for a dump, which is sure to come, and only on its last
    // pass.
    const struct pmu_symbolizer_options *options = pmu_namer_options(namer);
    bool may_wait = !options->jit_watch || (catalog->modules.at[module].anchor &&
                                            namer->is_host_only && !options->has_second_pass);
    namer->awaits_jit_names |= map && !answer.function && may_wait;
    return answer.function && !answer.rival && !answer.function->code
               ? pmu_add_jit_symbol(catalog, module, map, answer.function)
               : 0;
}

// A runtime's map also lists code that it loads from files of its own, as .NET's does. Such code
// lies at the same offset in every process, so the map of the first one will do.
static pmu_id listed_symbol(struct pmu_namer *namer, pmu_id module, uint64_t offset)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    struct pmu_mapping mapping = pmu_namer_first_mapping(namer, module);
    struct pmu_jit_map *map = pmu_namer_map_of_file(namer, module);
    uint64_t shift = mapping.start - mapping.offset;
    struct pmu_jit_answer answer =
        map ? pmu_jit_map_find(map, offset + shift, UINT64_MAX) : (struct pmu_jit_answer){0};
    if (!answer.function || answer.newest->address - mapping.start >= mapping.size)
        return 0;
    struct pmu_jit_function function = *answer.newest;
    function.address -= shift;
    return pmu_add_jit_symbol(catalog, module, map, &function);
}

bool pmu_namer_may_rename(struct pmu_namer *namer, pmu_id location)
{
    return pmu_namer_options(namer)->jit_watch || !pmu_naming_of(namer->run, location).symbol ||
           pmu_map_find(&namer->named_jit_locations, location);
}

static const char *build_of(const struct pmu_catalog *catalog, pmu_id module,
                            const struct pmu_found *found)
{
    const struct pmu_module *row = &catalog->modules.at[module];
    return row->build_id || !found->binary ? pmu_text(catalog, row->build_id)
                                           : found->binary->file->build_id;
}

static pmu_id add_symbol(struct pmu_catalog *catalog, const struct pmu_found *found,
                         struct pmu_symbol symbol, const struct pmu_extent *extent)
{
    if (!extent->entry)
        return pmu_set_intern(&catalog->symbols, &symbol);
    PMU_AUTO_BUFFER qualifier = {0};
    bool is_binarys = found->binary && extent->table == &found->binary->symbols;
    pmu_put_qualifier(&qualifier,
                      &(struct pmu_symbol_ref){extent->table, extent->entry,
                                               is_binarys ? found->binary : NULL,
                                               build_of(catalog, symbol.module, found)});
    symbol.name = pmu_intern_text(catalog, pmu_symbol_table_name(extent->table, extent->entry));
    symbol.qualifier = pmu_intern(catalog, pmu_buffer_span(&qualifier));
    return pmu_set_intern(&catalog->symbols, &symbol);
}

// The same, but spares a function's name and qualifier from being worked out twice.
static pmu_id add_function(struct pmu_catalog *catalog, struct pmu_named_module *state,
                           struct pmu_symbol symbol, const struct pmu_extent *extent)
{
    if (!extent->table)
        return add_symbol(catalog, &state->found, symbol, extent);
    if (!state->function_of_entry)
        state->function_of_entry = pmu_alloc(extent->table->entries.count, sizeof(pmu_id));
    pmu_id *known = &state->function_of_entry[extent->entry - extent->table->entries.at];
    if (!*known)
        *known = add_symbol(catalog, &state->found, symbol, extent);
    return *known;
}

// Most new locations are near an old one, and a search of large tables misses every cache.
static pmu_id *recent_near(struct pmu_namer *namer, pmu_id module, uint64_t offset)
{
    if (!namer->recent)
        namer->recent = pmu_alloc(RECENT_BLOCKS, sizeof(*namer->recent));
    return &namer->recent[(pmu_hash_mix(0, module) + offset / BLOCK_SIZE) % RECENT_BLOCKS];
}

// Or none. A block remembers the function at its start. One that starts later is in the next
// block's.
static inline pmu_id recent_function(struct pmu_namer *namer, pmu_id module, uint64_t offset)
{
    pmu_id found = 0;
    for (uint64_t ahead = 0; ahead <= BLOCK_SIZE; ahead += BLOCK_SIZE) {
        pmu_id id = *recent_near(namer, module, offset + ahead);
        const struct pmu_symbol *guess = &namer->run->catalog.symbols.at[id];
        bool holds = (guess->module == module) & (offset - guess->offset < guess->size);
        found = holds ? id : found;
    }
    return found;
}

static pmu_id symbol_at(struct pmu_namer *namer, pmu_id module, uint64_t offset,
                        enum pmu_location_role role)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    if (catalog->modules.at[module].kind == PMU_MODULE_KERNEL_CODE)
        return kernel_code_symbol(namer, module);
    if (catalog->modules.at[module].kind == PMU_MODULE_JIT)
        return jit_symbol(namer, module, offset);
    bool is_data = role == PMU_AT_DATA;
    pmu_id recent = is_data ? 0 : recent_function(namer, module, offset);
    if (recent)
        return recent;

    struct pmu_named_module *state = pmu_namer_seek(namer, module, true);
    uint64_t address = 0;
    if (!pmu_found_address(&state->found, offset, role, &address))
        return is_data || state->found.binary ? 0 : listed_symbol(namer, module, offset);
    struct pmu_extent extent = extent_at(&state->found, address);
    if (!extent.size || (is_data && !extent.entry))
        return 0;
    struct pmu_symbol symbol = {offset - (address - extent.address), extent.size, module,
                                .is_data = is_data};
    if (is_data || (state->found.extra && extent.table == state->found.extra))
        return add_symbol(catalog, &state->found, symbol, &extent);
    pmu_id function = add_function(catalog, state, symbol, &extent);
    uint64_t size = extent.is_undivided ? PMU_MIN(extent.size, MOST_BLOCKS * BLOCK_SIZE) : 0;
    for (uint64_t at = 0; at < size; at += BLOCK_SIZE)
        *recent_near(namer, module, symbol.offset + at + BLOCK_SIZE - 1) = function;
    if (size < extent.size && size)
        *recent_near(namer, module, offset) = function;
    return function;
}

pmu_id pmu_namer_function(struct pmu_namer *namer, pmu_id module, uint64_t offset)
{
    pmu_id known = pmu_function_at(namer->run, module, offset);
    if (namer->run->catalog.symbols.at[known].name)
        return known;
    pmu_id found = symbol_at(namer, module, offset, PMU_AT_INSTRUCTION);
    return found ? found : known;
}

static pmu_id scope_at(struct pmu_namer *namer, pmu_id module, uint64_t offset, pmu_id symbol)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    uint64_t address = 0;
    struct pmu_lines *lines = pmu_found_lines(pmu_namer_file(namer, module), offset, &address);
    return lines ? pmu_lines_scope(lines, catalog, address, catalog->symbols.at[symbol].name,
                                   namer->inline_naming, &(uint64_t){0})
                 : 0;
}

void pmu_namer_name(struct pmu_namer *namer, pmu_id location)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    struct pmu_location loc = catalog->locations.at[location];
    enum pmu_module_kind kind = catalog->modules.at[loc.module].kind;
    if (!pmu_module_has_image(kind) && kind != PMU_MODULE_KERNEL_CODE)
        return;
    uint64_t offset = loc.offset - (loc.role == PMU_AT_RETURN);
    struct pmu_naming old = pmu_naming_of(namer->run, location);
    struct pmu_naming naming = {location, old.symbol, old.scope};
    if (!catalog->symbols.at[old.symbol].name) {
        pmu_id symbol = symbol_at(namer, loc.module, offset, loc.role);
        naming.symbol = symbol ? symbol : old.symbol;
        if (symbol && kind == PMU_MODULE_JIT)
            pmu_map_slot(&namer->named_jit_locations, location);
    } else if (kind == PMU_MODULE_FILE && !pmu_image_of(namer->run, loc.module)->module) {
        pmu_namer_seek(namer, loc.module,
                       false); // named by a text dump, which gives no ELF addresses
    }
    namer->has_jit_maps |= kind == PMU_MODULE_JIT && pmu_namer_options(namer)->jit_watch;
    bool lacks_scope = !old.scope || (namer->renews && !catalog->scopes.at[old.scope].linkage_name);
    if (namer->wants_lines && lacks_scope && loc.role != PMU_AT_DATA && kind != PMU_MODULE_JIT) {
        pmu_id scope = scope_at(namer, loc.module, offset, naming.symbol);
        if (!old.scope || catalog->scopes.at[scope].linkage_name)
            naming.scope = scope;
    }
    if (naming.symbol != old.symbol || naming.scope != old.scope)
        pmu_vec_push(&catalog->namings, naming);
}

struct look_up {
    const struct pmu_symbol_table *table;
    uint64_t address;
};

// Its table is NULL until that has been found.
static struct look_up look_up_of(const struct pmu_namer *namer, const struct pmu_location *loc)
{
    const struct pmu_named_module *state =
        loc->module < namer->modules.count ? namer->modules.at[loc->module] : NULL;
    struct look_up look_up = {0};
    if (state && pmu_found_address(&state->found, loc->offset, loc->role, &look_up.address))
        look_up.table = state->found.binary ? &state->found.binary->symbols : state->found.table;
    return look_up;
}

// Sets the function of each location that lies in a recent one, and gets the others' look-ups
// going.
static void guess_functions(struct pmu_namer *namer, const struct pmu_location *locations,
                            size_t count, pmu_id *functions)
{
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(recent_near(namer, locations[i].module, locations[i].offset));
    for (size_t i = 0; i < count; i++)
        functions[i] = recent_function(namer, locations[i].module,
                                       locations[i].offset - (locations[i].role == PMU_AT_RETURN));
    struct look_up open[GROUP_SIZE];
    size_t open_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!functions[i] && (open[open_count] = look_up_of(namer, &locations[i])).table)
            open_count++;
    for (unsigned stage = 0; stage < PMU_PREFETCH_STAGES; stage++)
        for (size_t i = 0; i < open_count; i++)
            pmu_symbol_table_prefetch(open[i].table, open[i].address, stage);
}

static void name_group(struct pmu_namer *namer, pmu_id first, size_t count)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    pmu_id functions[GROUP_SIZE];
    guess_functions(namer, &catalog->locations.at[first], count, functions);
    const struct pmu_naming *known = pmu_namings_by_location(namer->run);
    for (pmu_id id = first; id < first + count; id++) {
        if (functions[id - first] && !known[id].location && !namer->wants_lines &&
            catalog->locations.at[id].role != PMU_AT_DATA)
            pmu_vec_push(&catalog->namings, (struct pmu_naming){id, functions[id - first]});
        else
            pmu_namer_name(namer, id);
    }
}

void pmu_namer_catch_up(struct pmu_namer *namer)
{
    while (namer->locations_seen < namer->run->catalog.locations.count) {
        size_t count =
            PMU_MIN(GROUP_SIZE, namer->run->catalog.locations.count - namer->locations_seen);
        name_group(namer, (pmu_id)namer->locations_seen, count);
        namer->locations_seen += count;
    }
}

void pmu_namer_revisit_jits(struct pmu_namer *namer)
{
    const struct pmu_catalog *catalog = &namer->run->catalog;
    namer->passes++;
    for (pmu_id id = 1; id < namer->locations_seen; id++) {
        pmu_id module = catalog->locations.at[id].module;
        if ((catalog->modules.at[module].kind == PMU_MODULE_JIT ||
             pmu_namer_module(namer, module)->jit) &&
            !pmu_naming_of(namer->run, id).symbol)
            pmu_namer_name(namer, id);
    }
}
