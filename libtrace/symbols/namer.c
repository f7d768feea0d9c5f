#include "libtrace/symbols/namer.h"

#include <elf.h>
#include <unistd.h>

#include "libtrace/symbols/held_files.h"
#include "libtrace/symbols/mapping_time.h"
#include "libtrace/symbols/preload.h"
#include "libtrace/symbols/qualifier.h"

enum {
    PREFETCH_DISTANCE = 8,
    BLOCK_SIZE = 256,
    RECENT_BLOCKS = 64 * 1024,
    MOST_BLOCKS = 64,       // that learn of a new function
    CHECK_PERIOD = 5000000, // nanoseconds
};

void pmu_namer_deinit(struct pmu_namer *namer)
{
    pmu_each (slot, &namer->modules) {
        if (*slot) {
            pmu_found_deinit(&(*slot)->found);
            pmu_vec_deinit(&(*slot)->function_of_entry);
        }
        free(*slot);
    }
    pmu_vec_deinit(&namer->modules);
    pmu_map_deinit(&namer->named_jit_locations);
    free(namer->recent);
    *namer = (struct pmu_namer){0};
}

static struct pmu_named_module *state_of(struct pmu_namer *namer, pmu_id module)
{
    pmu_vec_extend_to(&namer->modules, (size_t)module + 1);
    if (!namer->modules.at[module])
        namer->modules.at[module] = PMU_NEW(struct pmu_named_module);
    return namer->modules.at[module];
}

static struct pmu_mapping first_mapping(struct pmu_namer *namer, pmu_id module)
{
    const struct pmu_catalog *catalog = &namer->run->catalog;
    for (size_t *id = &namer->mappings_seen; *id < catalog->mappings.count; ++*id) {
        struct pmu_named_module *state = state_of(namer, catalog->mappings.at[*id].module);
        if (!state->mapping)
            state->mapping = (pmu_id)*id;
    }
    return catalog->mappings.at[state_of(namer, module)->mapping];
}

static void add_segments(struct pmu_catalog *catalog, pmu_id module, const struct pmu_found *found)
{
    pmu_each (segment, &found->binary->file->segments) {
        struct pmu_segment row = {segment->offset, segment->size, segment->address, module,
                                  segment->is_code};
        if (found->is_by_address) {
            row.offset = segment->address + found->slide;
            row.size = segment->memory_size;
        }
        if (row.size)
            pmu_set_intern(&catalog->segments, &row);
    }
}

// Once a file has been used its verdict can only get worse, since what came from it stays.
static bool is_news(const struct pmu_image *old, const struct pmu_found *found)
{
    if (old->status < PMU_IMAGE_UNCHECKED)
        return old->module ? found->status > old->status : found->detail != NULL;
    return (found->status == PMU_IMAGE_UNCHECKED && old->status == PMU_IMAGE_VERIFIED) ||
           (found->binary && !old->machine);
}

static void add_image(struct pmu_run *run, pmu_id module, const struct pmu_found *found)
{
    struct pmu_catalog *catalog = &run->catalog;
    struct pmu_image image = *pmu_image_of(run, module);
    if (found->binary)
        add_segments(catalog, module, found);
    if (!is_news(&image, found))
        return;
    if (image.status != PMU_IMAGE_UNCHECKED) {
        image.module = module;
        image.status = found->status;
        image.path = pmu_intern_text(catalog, found->path);
        image.detail = pmu_intern_text(catalog, found->detail);
    }
    if (found->binary) {
        image.machine = found->binary->file->machine;
        image.bits = found->binary->file->bits;
        image.is_big_endian = found->binary->file->is_big_endian;
    }
    pmu_vec_push(&catalog->images, image);
}

void pmu_namer_bind(struct pmu_namer *namer, pmu_id module, struct pmu_found found)
{
    struct pmu_named_module *state = state_of(namer, module);
    pmu_found_deinit(&state->found);
    pmu_vec_deinit(&state->function_of_entry);
    *state = (struct pmu_named_module){PMU_SOUGHT_FOR_NAMES, found, state->mapping, namer->passes,
                                       .has_changed = state->has_changed};
    namer->has_jit_maps |= found.jit_map != NULL;
    add_image(namer->run, module, &found);
}

static struct pmu_search search_for(struct pmu_namer *namer, pmu_id module, bool needs_names)
{
    return (struct pmu_search){namer->run, namer->run->catalog.modules.at[module],
                               first_mapping(namer, module), needs_names};
}

static const struct pmu_symbolizer_options *options_of(const struct pmu_namer *namer)
{
    return namer->finder->cache.options;
}

static struct pmu_found find(struct pmu_namer *namer, const struct pmu_search *search)
{
    const struct pmu_symbolizer_options *options = options_of(namer);
    bool is_file = search->module.kind == PMU_MODULE_FILE;
    const struct pmu_held_file *held =
        options->held_files ? pmu_held_file_of(options->held_files, namer->run, &search->module)
                            : NULL;
    bool is_last_chance = held && held->is_out_of_reach && !options->has_second_pass;
    if ((namer->is_host_only && is_file && !is_last_chance) ||
        (namer->needs_proof && search->module.kind == PMU_MODULE_JIT))
        return (struct pmu_found){0};
    if (held) {
        const struct pmu_elf *file = held->binary->file;
        pmu_elf_cache_attach_debug(&namer->finder->cache, held->binary, file->path);
        return (struct pmu_found){PMU_IMAGE_VERIFIED, pmu_path_through_root(file->root, file->path),
                                  pmu_copy_string("kept while recording"), held->binary,
                                  .root = file->root};
    }
    struct pmu_found found = pmu_find_module(namer->finder, search);
    if (namer->needs_proof && found.status != PMU_IMAGE_VERIFIED)
        pmu_found_deinit(&found);
    namer->lacked_file |= is_file && !found.binary;
    return found;
}

static struct pmu_named_module *seek(struct pmu_namer *namer, pmu_id module, bool needs_names)
{
    struct pmu_named_module *state = state_of(namer, module);
    if (state->sought >= (needs_names ? PMU_SOUGHT_FOR_NAMES : PMU_SOUGHT_FOR_CODE))
        return state;
    struct pmu_search search = search_for(namer, module, needs_names);
    pmu_namer_bind(namer, module, find(namer, &search));
    if (!needs_names && !state->found.binary && search.module.kind != PMU_MODULE_FILE)
        state->sought = PMU_SOUGHT_FOR_CODE;
    return state;
}

static void read_watched_map(struct pmu_namer *namer, pmu_id module)
{
    struct pmu_named_module *state = state_of(namer, module);
    struct pmu_catalog *catalog = &namer->run->catalog;
    const struct pmu_module *row = &catalog->modules.at[module];
    if (!state->found.jit_map)
        pmu_namer_bind(namer, module, (struct pmu_found){.jit_map = PMU_NEW(struct pmu_jit_map)});
    struct pmu_found *found = &state->found;
    struct pmu_jit_source *source = &state->source;
    pmu_jit_watch_read(options_of(namer)->jit_watch,
                       pmu_pid_of_jit_map(pmu_text(catalog, row->path)), row->anchor,
                       found->jit_map, source);
    found->root = source->root;
    found->is_cut = source->is_cut;
    PMU_AUTO_FREE char *path = pmu_path_through_root(source->root, source->path);
    if (source->parts)
        pmu_found_note(found, PMU_IMAGE_VERIFIED, path, "read while recording");
    else
        pmu_found_note(found, PMU_IMAGE_MISSING, path, "this process wrote nothing to it");
    add_image(namer->run, module, found);
}

pmu_id pmu_jit_original(struct pmu_catalog *catalog, pmu_id module)
{
    struct pmu_module original = catalog->modules.at[module];
    if (original.kind != PMU_MODULE_JIT || !original.copy)
        return module;
    original.copy = 0;
    return pmu_set_intern(&catalog->modules, &original);
}

struct pmu_jit_map *pmu_namer_jit_map(struct pmu_namer *namer, pmu_id module)
{
    module = pmu_jit_original(&namer->run->catalog, module);
    struct pmu_named_module *state = state_of(namer, module);
    bool is_new_pass = state->pass != namer->passes;
    state->pass = namer->passes;
    if (!options_of(namer)->jit_watch) {
        if (is_new_pass && pmu_found_is_stale(&state->found))
            state->sought = PMU_NOT_SOUGHT;
        seek(namer, module, true);
    } else if (is_new_pass || !state->found.jit_map) {
        read_watched_map(namer, module);
    }
    return state->found.jit_map;
}

void pmu_namer_drop_changed_files(struct pmu_namer *namer)
{
    uint64_t now = pmu_read_clock(CLOCK_MONOTONIC);
    if (now - namer->last_check < CHECK_PERIOD)
        return;
    namer->last_check = now;
    if (!pmu_may_be_live(namer->finder, &(struct pmu_search){namer->run}))
        return;
    for (pmu_id module = 1; module < namer->modules.count; module++) {
        struct pmu_named_module *state = namer->modules.at[module];
        if (!state || !state->found.binary || !pmu_elf_drop_if_rewritten(state->found.binary->file))
            continue;
        pmu_found_deinit(&state->found);
        state->sought = PMU_NOT_SOUGHT;
        state->has_changed = true;
    }
}

const struct pmu_found *pmu_namer_file(struct pmu_namer *namer, pmu_id module)
{
    return &seek(namer, module, false)->found;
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
    struct pmu_mapping mapping = first_mapping(namer, module);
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
    const struct pmu_symbolizer_options *options = options_of(namer);
    bool may_wait = !options->jit_watch || (catalog->modules.at[module].anchor &&
                                            namer->is_host_only && !options->has_second_pass);
    namer->awaits_jit_names |= map && !answer.function && may_wait;
    return answer.function && !answer.rival && !answer.function->code
               ? pmu_add_jit_symbol(catalog, module, map, answer.function)
               : 0;
}

static bool may_be_plain_code(const struct pmu_namer *namer, const struct pmu_module *file)
{
    const char *path = pmu_text(&namer->run->catalog, file->path);
    if (file->kind != PMU_MODULE_FILE || file->build_id || file->hash)
        return false;
    if (options_of(namer)->jit_watch || pmu_undeleted_path(path).size < strlen(path))
        return true;
    PMU_AUTO_FREE char *local = pmu_format("%s%s", pmu_symfs(&namer->finder->cache), path);
    PMU_AUTO_CLOSE int fd = pmu_open_in_root(NULL, local);
    char magic[SELFMAG];
    return read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) != 0;
}

// None unless its process may have a map.
static pmu_id jit_of_space(struct pmu_namer *namer, uint32_t space)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    pmu_each (thread, &catalog->threads) {
        if (thread->space != space)
            continue;
        PMU_AUTO_FREE char *map =
            pmu_format("%s" PMU_JIT_MAP_PATH, pmu_symfs(&namer->finder->cache), thread->pid);
        if (!options_of(namer)->jit_watch && access(map, F_OK) != 0)
            return 0;
        struct pmu_module jit = pmu_jit_module(catalog, thread->pid);
        return pmu_set_intern(&catalog->modules, &jit);
    }
    return 0;
}

// A runtime's map also lists code that it loads from files of its own, as .NET's does. Such code
// lies at the same offset in every process, so the map of the first one will do.
static pmu_id listed_symbol(struct pmu_namer *namer, pmu_id module, uint64_t offset)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    struct pmu_named_module *state = state_of(namer, module);
    struct pmu_mapping mapping = first_mapping(namer, module);
    if (!state->has_sought_jit && mapping.size &&
        may_be_plain_code(namer, &catalog->modules.at[module]))
        state->jit = jit_of_space(namer, mapping.space);
    state->has_sought_jit = true;
    struct pmu_jit_map *map = state->jit ? pmu_namer_jit_map(namer, state->jit) : NULL;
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
    return options_of(namer)->jit_watch || !pmu_naming_of(namer->run, location).symbol ||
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
    if (extent->entry) {
        PMU_AUTO_BUFFER qualifier = {0};
        symbol.name = pmu_intern_text(catalog, pmu_symbol_table_name(extent->table, extent->entry));
        bool is_binarys = found->binary && extent->table == &found->binary->symbols;
        pmu_put_qualifier(&qualifier,
                          &(struct pmu_symbol_ref){extent->table, extent->entry,
                                                   is_binarys ? found->binary : NULL,
                                                   build_of(catalog, symbol.module, found)});
        symbol.qualifier = pmu_intern(catalog, pmu_buffer_span(&qualifier));
    }
    return pmu_set_intern(&catalog->symbols, &symbol);
}

// The same, but spares a function's name and qualifier from being worked out twice.
static pmu_id add_function(struct pmu_catalog *catalog, struct pmu_named_module *state,
                           struct pmu_symbol symbol, const struct pmu_extent *extent)
{
    if (!extent->table)
        return add_symbol(catalog, &state->found, symbol, extent);
    size_t entry = (size_t)(extent->entry - extent->table->entries.at);
    pmu_vec_extend_to(&state->function_of_entry, entry + 1);
    pmu_id *known = &state->function_of_entry.at[entry];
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

static pmu_id symbol_at(struct pmu_namer *namer, pmu_id module, uint64_t offset,
                        enum pmu_location_role role)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    if (catalog->modules.at[module].kind == PMU_MODULE_KERNEL_CODE)
        return kernel_code_symbol(namer, module);
    if (catalog->modules.at[module].kind == PMU_MODULE_JIT)
        return jit_symbol(namer, module, offset);
    bool is_data = role == PMU_AT_DATA;
    // A block remembers the function at its start. One that starts later is in the next block's.
    for (uint64_t ahead = 0; !is_data && ahead <= BLOCK_SIZE; ahead += BLOCK_SIZE) {
        pmu_id id = *recent_near(namer, module, offset + ahead);
        const struct pmu_symbol *guess = &catalog->symbols.at[id];
        if (guess->module == module && offset - guess->offset < guess->size)
            return id;
    }

    struct pmu_named_module *state = seek(namer, module, true);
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
                                   namer->inline_naming, NULL)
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
        seek(namer, loc.module, false); // named by a text dump, which gives no ELF addresses
    }
    namer->has_jit_maps |= kind == PMU_MODULE_JIT && options_of(namer)->jit_watch;
    bool lacks_scope = !old.scope || (namer->renews && !catalog->scopes.at[old.scope].linkage_name);
    if (namer->wants_lines && lacks_scope && loc.role != PMU_AT_DATA && kind != PMU_MODULE_JIT) {
        pmu_id scope = scope_at(namer, loc.module, offset, naming.symbol);
        if (!old.scope || catalog->scopes.at[scope].linkage_name)
            naming.scope = scope;
    }
    if (naming.symbol != old.symbol || naming.scope != old.scope)
        pmu_vec_push(&catalog->namings, naming);
}

// The files are sought here at any number of threads, so that the catalog grows in the same order.
static void preload_new_locations(struct pmu_namer *namer)
{
    const struct pmu_catalog *catalog = &namer->run->catalog;
    struct pmu_preload preload = {namer->finder, namer->wants_lines};
    for (size_t id = namer->locations_seen; id < catalog->locations.count; id++) {
        struct pmu_location loc = catalog->locations.at[id];
        enum pmu_module_kind kind = catalog->modules.at[loc.module].kind;
        if ((kind != PMU_MODULE_FILE && kind != PMU_MODULE_KERNEL) || loc.role == PMU_AT_DATA ||
            pmu_naming_of(namer->run, (pmu_id)id).symbol)
            continue;
        bool is_new = state_of(namer, loc.module)->sought == PMU_NOT_SOUGHT;
        if (!is_new && !namer->wants_lines)
            continue;
        const struct pmu_found *found = pmu_namer_file(namer, loc.module);
        uint64_t address = 0;
        if (found->binary && pmu_found_address(found, loc.offset, loc.role, &address)) {
            pmu_preload_address(&preload, found->binary, address);
        } else if (is_new && kind == PMU_MODULE_KERNEL) {
            struct pmu_search search = search_for(namer, loc.module, true);
            pmu_preload_kernel(&preload, &search);
        }
    }
    pmu_preload_finish(&preload);
}

// Fetches in two steps what symbol_at() will first read for the locations that are coming up.
static void prefetch_guesses(struct pmu_namer *namer, size_t id)
{
    const struct pmu_catalog *catalog = &namer->run->catalog;
    if (id + 2 * (size_t)PREFETCH_DISTANCE >= catalog->locations.count)
        return;
    const struct pmu_location *near = &catalog->locations.at[id + PREFETCH_DISTANCE];
    const struct pmu_location *far = near + PREFETCH_DISTANCE;
    __builtin_prefetch(recent_near(namer, far->module, far->offset));
    for (uint64_t ahead = 0; ahead <= BLOCK_SIZE; ahead += BLOCK_SIZE)
        __builtin_prefetch(
            &catalog->symbols.at[*recent_near(namer, near->module, near->offset + ahead)].module);
}

void pmu_namer_catch_up(struct pmu_namer *namer)
{
    if (!namer->is_host_only)
        preload_new_locations(namer);
    for (size_t *id = &namer->locations_seen; *id < namer->run->catalog.locations.count; ++*id) {
        prefetch_guesses(namer, *id);
        pmu_namer_name(namer, (pmu_id)*id);
    }
}

void pmu_namer_revisit_jits(struct pmu_namer *namer)
{
    const struct pmu_catalog *catalog = &namer->run->catalog;
    namer->passes++;
    for (pmu_id id = 1; id < namer->locations_seen; id++) {
        pmu_id module = catalog->locations.at[id].module;
        if ((catalog->modules.at[module].kind == PMU_MODULE_JIT || state_of(namer, module)->jit) &&
            !pmu_naming_of(namer->run, id).symbol)
            pmu_namer_name(namer, id);
    }
}

void pmu_namer_warn_of_troubles(struct pmu_namer *namer)
{
    for (pmu_id module = 1; module < namer->modules.count; module++) {
        const struct pmu_named_module *state = namer->modules.at[module];
        const char *trouble =
            state && state->found.binary ? pmu_binary_trouble(state->found.binary) : NULL;
        if (state && state->has_changed && state->sought && !state->found.binary)
            pmu_run_warn(
                namer->run,
                "%s changed during the recording, so some of its names, lines or code are missing",
                pmu_module_name(namer->run, module));
        if (state && state->found.is_cut)
            pmu_run_warn(namer->run,
                         "%s is damaged or too large, so later code may have no name or "
                         "that of earlier code",
                         state->found.path);
        if (trouble)
            pmu_run_warn(namer->run, "%s: some debug information could not be read: %s",
                         pmu_module_name(namer->run, module), trouble);
    }
}
