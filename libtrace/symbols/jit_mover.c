#include "libtrace/symbols/jit_mover.h"

#include <inttypes.h>

enum {
    NAMELESS_COPY = 1, // the oldest function's comes next
    UNSURE_SHARE = 20, // samples without a name get a warning from one part in so many
};

struct pmu_jit_place {
    size_t map_size; // when `is_reused` was last worked out
    bool is_reused;
    uint32_t function;  // the position in the map of the one that it last had, plus one
    pmu_id moved;       // where it was moved for that one
    uint64_t last_time; // of a sample here
};

struct pmu_jit_chain {
    size_t pass; // of the namer, in which it was checked
    bool may_move;
};

void pmu_jit_mover_deinit(struct pmu_jit_mover *mover)
{
    pmu_u32_vec *vecs[] = {&mover->path, &mover->locations, &mover->chains, &mover->edges};
    for (size_t i = 0; i < PMU_COUNT_OF(vecs); i++)
        pmu_vec_deinit(vecs[i]);
    pmu_vec_deinit(&mover->places);
    pmu_vec_deinit(&mover->frames);
    free(mover->doubt);
    *mover = (struct pmu_jit_mover){0};
}

static struct pmu_catalog *catalog_of(const struct pmu_jit_mover *mover)
{
    return &mover->namer->run->catalog;
}

static struct pmu_jit_place *place_of(struct pmu_jit_mover *mover, pmu_id location)
{
    pmu_vec_extend_to(&mover->places, (size_t)location + 1);
    return &mover->places.at[location];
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
static struct pmu_jit_map *map_of(struct pmu_jit_mover *mover, pmu_id location)
{
    const struct pmu_catalog *catalog = catalog_of(mover);
    if (module_of(catalog, location)->kind != PMU_MODULE_JIT)
        return NULL;
    return pmu_namer_jit_map(mover->namer, catalog->locations.at[location].module);
}

static bool is_reused(struct pmu_jit_mover *mover, pmu_id location)
{
    struct pmu_jit_map *map = map_of(mover, location);
    if (!map)
        return false;
    struct pmu_jit_place *place = place_of(mover, location);
    if (!place->is_reused && place->map_size != map->functions.count)
        place->is_reused = pmu_jit_map_is_reused(map, address_of(catalog_of(mover), location));
    place->map_size = map->functions.count;
    return place->is_reused;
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

static pmu_id named_after(struct pmu_jit_mover *mover, pmu_id location, struct pmu_jit_map *map,
                          const struct pmu_jit_function *function)
{
    struct pmu_catalog *catalog = catalog_of(mover);
    pmu_namer_name(mover->namer, location);
    if (has_name(mover->namer->run, location, pmu_jit_name(map, function)))
        return location;
    uint32_t older = pmu_jit_map_count_older(map, function, address_of(catalog, location));
    pmu_id moved = in_copy(catalog, location, NAMELESS_COPY + 1 + older);
    pmu_id symbol = pmu_add_jit_symbol(catalog, catalog->locations.at[moved].module, map, function);
    if (pmu_naming_of(mover->namer->run, moved).symbol != symbol)
        pmu_vec_push(&catalog->namings, (struct pmu_naming){moved, symbol});
    return moved;
}

// Only pmu-rec sees when lines were written. For any other recorder, their order is all there is.
static bool goes_by_order(const struct pmu_jit_mover *mover)
{
    const char *source = pmu_run_fact(mover->namer->run, PMU_FACT_SOURCE);
    return !source || strcmp(source, PMU_SOURCE_RECORDER) != 0;
}

pmu_id pmu_jit_move_location(struct pmu_jit_mover *mover, pmu_id location, uint64_t time)
{
    struct pmu_catalog *catalog = catalog_of(mover);
    if (!is_reused(mover, location) || module_of(catalog, location)->copy == NAMELESS_COPY)
        return location;
    struct pmu_jit_map *map = map_of(mover, location);
    uint64_t address = address_of(catalog, location);
    struct pmu_jit_answer answer = pmu_jit_map_find(map, address, time);
    if (answer.rival && !mover->doubt)
        mover->doubt = pmu_format("%s gives several names to sampled code, such as '%s' and '%s' "
                                  "at 0x%" PRIx64,
                                  pmu_text(catalog, module_of(catalog, location)->path),
                                  pmu_jit_name(map, answer.function),
                                  pmu_jit_name(map, answer.rival), address);
    mover->is_unsure = answer.rival;
    if (answer.rival && goes_by_order(mover))
        answer.function = answer.newest;
    else if (answer.rival || !answer.function)
        return in_copy(catalog, location, NAMELESS_COPY);
    struct pmu_jit_place *place = place_of(mover, location);
    uint32_t rank = (uint32_t)(answer.function - map->functions.at) + 1;
    if (place->function != rank)
        place->moved = named_after(mover, location, map, answer.function);
    place->function = rank;
    return place->moved;
}

static bool may_move(struct pmu_jit_mover *mover, pmu_id location)
{
    return module_of(catalog_of(mover), location)->kind == PMU_MODULE_JIT &&
           pmu_namer_may_rename(mover->namer, location) && is_reused(mover, location);
}

static pmu_id move(struct pmu_jit_mover *mover, pmu_id location, uint64_t time)
{
    return may_move(mover, location) ? pmu_jit_move_location(mover, location, time) : location;
}

// Whether a frame or any of its callers may move. Each frame is checked once for a batch.
static bool chain_may_move(struct pmu_jit_mover *mover, pmu_id chain)
{
    const struct pmu_catalog *catalog = catalog_of(mover);
    size_t pass = mover->namer->passes;
    pmu_vec_extend_to(&mover->frames, catalog->frames.count);
    mover->path.count = 0;
    for (; chain && mover->frames.at[chain].pass != pass; chain = catalog->frames.at[chain].caller)
        pmu_vec_push(&mover->path, chain);
    bool moves = mover->frames.at[chain].may_move;
    while (mover->path.count) {
        pmu_id frame = mover->path.at[--mover->path.count];
        moves = moves || may_move(mover, catalog->frames.at[frame].location);
        mover->frames.at[frame] = (struct pmu_jit_chain){pass, moves};
    }
    return moves;
}

static pmu_id move_chain(struct pmu_jit_mover *mover, pmu_id chain, uint64_t time)
{
    struct pmu_catalog *catalog = catalog_of(mover);
    if (!chain_may_move(mover, chain))
        return chain;
    for (; mover->frames.at[chain].may_move; chain = catalog->frames.at[chain].caller)
        pmu_vec_push(&mover->path, move(mover, catalog->frames.at[chain].location, time));
    while (mover->path.count)
        chain = pmu_intern_frame(catalog, mover->path.at[--mover->path.count], chain);
    return chain;
}

static pmu_id move_edge(struct pmu_jit_mover *mover, pmu_id id, uint64_t time)
{
    struct pmu_edge edge = catalog_of(mover)->edges.at[id];
    pmu_id from = move(mover, edge.from, time), to = move(mover, edge.to, time);
    return from == edge.from && to == edge.to ? id : pmu_intern_edge(catalog_of(mover), from, to);
}

static pmu_id move_sample(struct pmu_jit_mover *mover, pmu_id location, uint64_t time)
{
    if (module_of(catalog_of(mover), location)->kind != PMU_MODULE_JIT)
        return location;
    mover->is_unsure = false;
    pmu_id moved = move(mover, location, time);
    mover->unsure_samples += mover->is_unsure;
    place_of(mover, moved)->last_time = mover->is_unsure ? 0 : time;
    return moved;
}

static pmu_id *copy_of(pmu_u32_vec *copy, const pmu_id *column, size_t count)
{
    pmu_vec_extend_to(copy, count + 1);
    return memcpy(copy->at, column, count * sizeof(*column));
}

void pmu_jit_move(struct pmu_jit_mover *mover, struct pmu_batch *batch)
{
    bool has_times = pmu_batch_has(batch, PMU_FIELD_TIME);
    bool has_chains = pmu_batch_has(batch, PMU_FIELD_CHAIN);
    bool has_edges = pmu_batch_has(batch, PMU_FIELD_BRANCH_EDGE) && batch->branch_total;
    batch->location = copy_of(&mover->locations, batch->location, batch->count);
    if (has_chains)
        batch->chain = copy_of(&mover->chains, batch->chain, batch->count);
    if (has_edges)
        batch->branch_edge = copy_of(&mover->edges, batch->branch_edge, batch->branch_total);
    for (size_t row = 0, branch = 0; row < batch->count; row++) {
        uint64_t time = has_times ? batch->time[row] : 0;
        batch->location[row] = move_sample(mover, batch->location[row], time);
        if (has_chains)
            batch->chain[row] = move_chain(mover, batch->chain[row], time);
        for (size_t i = 0; has_edges && i < batch->branch_count[row]; i++, branch++)
            batch->branch_edge[branch] = move_edge(mover, batch->branch_edge[branch], time);
    }
    mover->samples += batch->count;
}

void pmu_jit_warn_of_unsure(const struct pmu_jit_mover *mover)
{
    if (mover->unsure_samples && goes_by_order(mover))
        pmu_run_warn(mover->namer->run,
                     "%s; the %" PRIu64 " samples there have the later name, though some may be of "
                     "earlier code; pmu-rec records which name held when",
                     mover->doubt, mover->unsure_samples);
    else if (mover->doubt && !goes_by_order(mover) &&
             mover->unsure_samples * UNSURE_SHARE >= mover->samples)
        pmu_run_warn(mover->namer->run,
                     "%s; where it is not known which held at the time, a sample has no name",
                     mover->doubt);
}

void pmu_jit_warn_of_late_lines(struct pmu_jit_mover *mover)
{
    struct pmu_run *run = mover->namer->run;
    for (pmu_id id = 1; id < mover->places.count; id++) {
        uint64_t time = mover->places.at[id].last_time;
        if (!time || !pmu_naming_of(run, id).symbol || !is_reused(mover, id))
            continue;
        uint64_t address = address_of(&run->catalog, id);
        if (pmu_jit_map_find(map_of(mover, id), address, time).rival) {
            pmu_run_warn(run,
                         "%s listed new code at 0x%" PRIx64 " only after its samples were sent "
                         "on, so some names may be out of date; record into a file with -o",
                         pmu_text(&run->catalog, module_of(&run->catalog, id)->path), address);
            return;
        }
    }
}
