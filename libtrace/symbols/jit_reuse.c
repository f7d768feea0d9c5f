#include "libtrace/symbols/jit_reuse.h"

#include <inttypes.h>

enum {
    NAMELESS_COPY = 1, // the oldest function's comes next
    UNSURE_SHARE = 20, // samples without a name get a warning from one part in so many
};

struct pmu_jit_location {
    size_t map_size; // when `is_reused` was last worked out
    bool is_reused;
    uint32_t function;  // the position in the map of the one that it last had, plus one
    pmu_id moved;       // where it was moved for that one
    uint64_t last_time; // of a sample here
};

struct pmu_jit_chain {
    size_t pass; // the batch in which it was checked
    bool may_move;
};

void pmu_jit_reuse_deinit(struct pmu_jit_reuse *reuse)
{
    pmu_vec_deinit(&reuse->path);
    pmu_vec_deinit(&reuse->states);
    pmu_vec_deinit(&reuse->frames);
    free(reuse->doubt);
    *reuse = (struct pmu_jit_reuse){0};
}

static struct pmu_catalog *catalog_of(const struct pmu_jit_reuse *reuse)
{
    return &reuse->namer->run->catalog;
}

static struct pmu_jit_location *state_of(struct pmu_jit_reuse *reuse, pmu_id location)
{
    pmu_vec_extend_to(&reuse->states, (size_t)location + 1);
    return &reuse->states.at[location];
}

static const struct pmu_module *module_of(const struct pmu_catalog *catalog, pmu_id location)
{
    return &catalog->modules.at[catalog->locations.at[location].module];
}

static uint64_t address_of(const struct pmu_catalog *catalog, pmu_id location)
{
    const struct pmu_location *row = &catalog->locations.at[location];
    return row->offset - (row->role == PMU_AT_RETURN);
}

// Or NULL, if the location is in no JIT.
static struct pmu_jit_map *map_of(struct pmu_jit_reuse *reuse, pmu_id location)
{
    const struct pmu_catalog *catalog = catalog_of(reuse);
    if (module_of(catalog, location)->kind != PMU_MODULE_JIT)
        return NULL;
    return pmu_namer_jit_map(reuse->namer, catalog->locations.at[location].module);
}

// Whether the location needs a copy of its module.
static bool is_reused(struct pmu_jit_reuse *reuse, pmu_id location)
{
    struct pmu_jit_map *map = map_of(reuse, location);
    if (!map)
        return false;
    struct pmu_jit_location *state = state_of(reuse, location);
    uint64_t address = address_of(catalog_of(reuse), location);
    if (!state->is_reused && state->map_size != map->functions.count)
        state->is_reused = pmu_jit_map_is_dump(map) ? !!pmu_jit_map_find(map, address, 0).function
                                                    : pmu_jit_map_is_reused(map, address);
    state->map_size = map->functions.count;
    return state->is_reused;
}

static bool has_name(const struct pmu_run *run, pmu_id location, const char *name)
{
    pmu_id symbol = pmu_naming_of(run, location).symbol;
    return strcmp(pmu_text(&run->catalog, run->catalog.symbols.at[symbol].name), name) == 0;
}

static pmu_id in_copy(struct pmu_catalog *catalog, pmu_id location, uint32_t copy)
{
    struct pmu_location row = catalog->locations.at[location];
    struct pmu_module module = catalog->modules.at[row.module];
    module.copy = copy;
    return pmu_intern_location(catalog, pmu_set_intern(&catalog->modules, &module), row.offset,
                               row.role);
}

const struct pmu_jit_function *pmu_dumped_function(struct pmu_namer *namer, pmu_id module,
                                                   const struct pmu_jit_map **map)
{
    const struct pmu_module *row = &namer->run->catalog.modules.at[module];
    if (row->kind != PMU_MODULE_JIT || row->copy <= NAMELESS_COPY)
        return NULL;
    size_t position = row->copy - (NAMELESS_COPY + 1);
    *map = pmu_namer_jit_map(namer, module);
    return *map && pmu_jit_map_is_dump(*map) && position < (*map)->functions.count
               ? &(*map)->functions.at[position]
               : NULL;
}

static pmu_id in_dumped_function(struct pmu_namer *namer, pmu_id location,
                                 const struct pmu_jit_map *map,
                                 const struct pmu_jit_function *function)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    pmu_id moved =
        in_copy(catalog, location, NAMELESS_COPY + 1 + (uint32_t)(function - map->functions.at));
    pmu_id module = catalog->locations.at[moved].module;
    if (!pmu_image_of(namer->run, module)->module) {
        struct pmu_image image = *pmu_image_of(namer->run, pmu_jit_original(catalog, module));
        image.module = module;
        image.machine = map->dump.machine;
        pmu_vec_push(&catalog->images, image);
    }
    struct pmu_naming old = pmu_naming_of(namer->run, moved);
    struct pmu_naming naming = {moved, pmu_add_jit_symbol(catalog, module, map, function),
                                old.scope};
    if (namer->wants_lines)
        naming.scope = pmu_add_jit_scope(
            catalog, map, function, address_of(catalog, moved) - function->address, &(uint64_t){0});
    if (naming.symbol != old.symbol || naming.scope != old.scope)
        pmu_vec_push(&catalog->namings, naming);
    return moved;
}

static pmu_id named_after(struct pmu_jit_reuse *reuse, pmu_id location, struct pmu_jit_map *map,
                          const struct pmu_jit_function *function)
{
    struct pmu_catalog *catalog = catalog_of(reuse);
    if (function->code)
        return in_dumped_function(reuse->namer, location, map, function);
    pmu_namer_name(reuse->namer, location);
    if (has_name(reuse->namer->run, location, pmu_jit_name(map, function)))
        return location;
    uint32_t older = pmu_jit_map_count_older(map, function, address_of(catalog, location));
    pmu_id moved = in_copy(catalog, location, NAMELESS_COPY + 1 + older);
    pmu_id symbol = pmu_add_jit_symbol(catalog, catalog->locations.at[moved].module, map, function);
    if (pmu_naming_of(reuse->namer->run, moved).symbol != symbol)
        pmu_vec_push(&catalog->namings, (struct pmu_naming){moved, symbol});
    return moved;
}

// Of the map or the dump.
static const char *path_of(struct pmu_jit_reuse *reuse, pmu_id location)
{
    struct pmu_catalog *catalog = catalog_of(reuse);
    pmu_id module = pmu_jit_original(catalog, catalog->locations.at[location].module);
    return pmu_text(catalog, pmu_image_of(reuse->namer->run, module)->path);
}

// Only pmu-rec sees when lines were written. For any other recorder, their order is all there is.
static bool goes_by_order(const struct pmu_jit_reuse *reuse)
{
    const char *source = pmu_run_fact(reuse->namer->run, PMU_FACT_SOURCE);
    return !source || strcmp(source, PMU_SOURCE_RECORDER) != 0;
}

pmu_id pmu_jit_resolve_location(struct pmu_jit_reuse *reuse, pmu_id location, uint64_t time)
{
    struct pmu_catalog *catalog = catalog_of(reuse);
    if (!is_reused(reuse, location) || module_of(catalog, location)->copy == NAMELESS_COPY)
        return location;
    struct pmu_jit_map *map = map_of(reuse, location);
    uint64_t address = address_of(catalog, location);
    struct pmu_jit_answer answer = pmu_jit_map_find(map, address, time);
    if (answer.rival && !reuse->doubt)
        reuse->doubt = pmu_format("%s gives several names to sampled code, such as '%s' and '%s' "
                                  "at 0x%" PRIx64,
                                  path_of(reuse, location), pmu_jit_name(map, answer.function),
                                  pmu_jit_name(map, answer.rival), address);
    reuse->is_unsure = answer.rival;
    if (answer.rival && goes_by_order(reuse))
        answer.function = answer.newest;
    else if (answer.rival || !answer.function)
        return in_copy(catalog, location, NAMELESS_COPY);
    struct pmu_jit_location *state = state_of(reuse, location);
    uint32_t rank = (uint32_t)(answer.function - map->functions.at) + 1;
    if (state->function != rank)
        state->moved = named_after(reuse, location, map, answer.function);
    state->function = rank;
    return state->moved;
}

static bool may_move(struct pmu_jit_reuse *reuse, pmu_id location)
{
    return module_of(catalog_of(reuse), location)->kind == PMU_MODULE_JIT &&
           pmu_namer_may_rename(reuse->namer, location) && is_reused(reuse, location);
}

static pmu_id move(struct pmu_jit_reuse *reuse, pmu_id location, uint64_t time)
{
    return may_move(reuse, location) ? pmu_jit_resolve_location(reuse, location, time) : location;
}

// Whether a frame or any of its callers may move. Each frame is checked once for a batch.
static bool chain_may_move(struct pmu_jit_reuse *reuse, pmu_id chain)
{
    const struct pmu_catalog *catalog = catalog_of(reuse);
    size_t pass = reuse->namer->passes;
    pmu_vec_extend_to(&reuse->frames, catalog->frames.count);
    reuse->path.count = 0;
    for (; chain && reuse->frames.at[chain].pass != pass; chain = catalog->frames.at[chain].caller)
        pmu_vec_push(&reuse->path, chain);
    bool moves = reuse->frames.at[chain].may_move;
    while (reuse->path.count) {
        pmu_id frame = reuse->path.at[--reuse->path.count];
        moves = moves || may_move(reuse, catalog->frames.at[frame].location);
        reuse->frames.at[frame] = (struct pmu_jit_chain){pass, moves};
    }
    return moves;
}

static pmu_id move_chain(struct pmu_jit_reuse *reuse, pmu_id chain, uint64_t time)
{
    struct pmu_catalog *catalog = catalog_of(reuse);
    if (!chain_may_move(reuse, chain))
        return chain;
    for (; reuse->frames.at[chain].may_move; chain = catalog->frames.at[chain].caller)
        pmu_vec_push(&reuse->path, move(reuse, catalog->frames.at[chain].location, time));
    while (reuse->path.count)
        chain = pmu_intern_frame(catalog, reuse->path.at[--reuse->path.count], chain);
    return chain;
}

static pmu_id move_edge(struct pmu_jit_reuse *reuse, pmu_id id, uint64_t time)
{
    struct pmu_edge edge = catalog_of(reuse)->edges.at[id];
    pmu_id from = move(reuse, edge.from, time), to = move(reuse, edge.to, time);
    return from == edge.from && to == edge.to ? id : pmu_intern_edge(catalog_of(reuse), from, to);
}

static pmu_id move_sample(struct pmu_jit_reuse *reuse, pmu_id location, uint64_t time)
{
    if (module_of(catalog_of(reuse), location)->kind != PMU_MODULE_JIT)
        return location;
    reuse->is_unsure = false;
    pmu_id moved = move(reuse, location, time);
    reuse->unsure_samples += reuse->is_unsure;
    state_of(reuse, moved)->last_time = reuse->is_unsure ? 0 : time;
    return moved;
}

void pmu_jit_resolve_batch(struct pmu_jit_reuse *reuse, struct pmu_batch *batch)
{
    bool has_times = pmu_batch_has(batch, PMU_FIELD_TIME);
    bool has_chains = pmu_batch_has(batch, PMU_FIELD_CHAIN);
    bool has_edges = pmu_batch_has(batch, PMU_FIELD_BRANCH_EDGE);
    for (size_t row = 0, branch = 0; row < batch->count; row++) {
        uint64_t time = has_times ? batch->time[row] : 0;
        batch->location[row] = move_sample(reuse, batch->location[row], time);
        if (has_chains)
            batch->chain[row] = move_chain(reuse, batch->chain[row], time);
        for (size_t i = 0; has_edges && i < batch->branch_count[row]; i++, branch++)
            batch->branch_edge[branch] = move_edge(reuse, batch->branch_edge[branch], time);
    }
    reuse->samples += batch->count;
}

void pmu_jit_warn_of_unsure(const struct pmu_jit_reuse *reuse)
{
    if (reuse->unsure_samples && goes_by_order(reuse))
        pmu_run_warn(reuse->namer->run,
                     "%s; the %" PRIu64 " samples there have the later name, though some may be of "
                     "earlier code; pmu-rec records which name held when",
                     reuse->doubt, reuse->unsure_samples);
    else if (reuse->doubt && !goes_by_order(reuse) &&
             reuse->unsure_samples * UNSURE_SHARE >= reuse->samples)
        pmu_run_warn(reuse->namer->run,
                     "%s; where it is not known which held at the time, a sample has no name",
                     reuse->doubt);
}

void pmu_jit_warn_of_late_lines(struct pmu_jit_reuse *reuse)
{
    struct pmu_run *run = reuse->namer->run;
    for (pmu_id id = 1; id < reuse->states.count; id++) {
        uint64_t time = reuse->states.at[id].last_time;
        if (!time || !pmu_naming_of(run, id).symbol || !is_reused(reuse, id))
            continue;
        uint64_t address = address_of(&run->catalog, id);
        if (pmu_jit_map_find(map_of(reuse, id), address, time).rival) {
            pmu_run_warn(run,
                         "%s listed new code at 0x%" PRIx64 " only after its samples were sent "
                         "on, so some names may be out of date; record into a file with -o",
                         path_of(reuse, id), address);
            return;
        }
    }
}
