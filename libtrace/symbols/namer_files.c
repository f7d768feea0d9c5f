#include "libtrace/symbols/namer_files.h"

#include <elf.h>
#include <unistd.h>

#include "libtrace/symbols/held_files.h"
#include "libtrace/symbols/mapping_time.h"

enum {
    CHECK_PERIOD = 5000000, // nanoseconds
};

struct pmu_named_module *pmu_namer_module(struct pmu_namer *namer, pmu_id module)
{
    pmu_vec_extend_to(&namer->modules, (size_t)module + 1);
    if (!namer->modules.at[module])
        namer->modules.at[module] = PMU_NEW(struct pmu_named_module);
    return namer->modules.at[module];
}

struct pmu_mapping pmu_namer_first_mapping(struct pmu_namer *namer, pmu_id module)
{
    const struct pmu_catalog *catalog = &namer->run->catalog;
    for (size_t *id = &namer->mappings_seen; *id < catalog->mappings.count; ++*id) {
        struct pmu_named_module *state = pmu_namer_module(namer, catalog->mappings.at[*id].module);
        if (!state->mapping)
            state->mapping = (pmu_id)*id;
    }
    return catalog->mappings.at[pmu_namer_module(namer, module)->mapping];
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
    struct pmu_named_module *state = pmu_namer_module(namer, module);
    pmu_found_deinit(&state->found);
    free(state->function_of_entry);
    *state = (struct pmu_named_module){PMU_SOUGHT_FOR_NAMES, found, state->mapping, namer->passes,
                                       .has_changed = state->has_changed};
    namer->has_jit_maps |= found.jit_map != NULL;
    add_image(namer->run, module, &found);
}

static struct pmu_found find(struct pmu_namer *namer, const struct pmu_search *search)
{
    const struct pmu_symbolizer_options *options = pmu_namer_options(namer);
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

struct pmu_named_module *pmu_namer_seek(struct pmu_namer *namer, pmu_id module, bool needs_names)
{
    struct pmu_named_module *state = pmu_namer_module(namer, module);
    if (state->sought >= (needs_names ? PMU_SOUGHT_FOR_NAMES : PMU_SOUGHT_FOR_CODE))
        return state;
    struct pmu_search search = {namer->run, namer->run->catalog.modules.at[module],
                                pmu_namer_first_mapping(namer, module), needs_names};
    pmu_namer_bind(namer, module, find(namer, &search));
    if (!needs_names && !state->found.binary && search.module.kind != PMU_MODULE_FILE)
        state->sought = PMU_SOUGHT_FOR_CODE;
    return state;
}

static void read_watched_map(struct pmu_namer *namer, pmu_id module)
{
    struct pmu_named_module *state = pmu_namer_module(namer, module);
    struct pmu_catalog *catalog = &namer->run->catalog;
    const struct pmu_module *row = &catalog->modules.at[module];
    if (!state->found.jit_map)
        pmu_namer_bind(namer, module, (struct pmu_found){.jit_map = PMU_NEW(struct pmu_jit_map)});
    struct pmu_found *found = &state->found;
    struct pmu_jit_source *source = &state->source;
    pmu_jit_watch_read(pmu_namer_options(namer)->jit_watch,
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
    struct pmu_named_module *state = pmu_namer_module(namer, module);
    bool is_new_pass = state->pass != namer->passes;
    state->pass = namer->passes;
    if (!pmu_namer_options(namer)->jit_watch) {
        if (is_new_pass && !pmu_catch_up_with_jit(namer->run, &state->found))
            state->sought = PMU_NOT_SOUGHT;
        pmu_namer_seek(namer, module, true);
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
    bool is_live = pmu_may_be_live(namer->finder, &(struct pmu_search){namer->run});
    for (pmu_id module = 1; module < namer->modules.count; module++) {
        struct pmu_named_module *state = namer->modules.at[module];
        struct pmu_elf *file = state && state->found.binary ? state->found.binary->file : NULL;
        if (!file || !(is_live ? pmu_elf_drop_if_rewritten(file) : pmu_elf_is_lost(file)))
            continue;
        pmu_found_deinit(&state->found);
        state->sought = PMU_NOT_SOUGHT;
        state->has_changed = true;
    }
}

void pmu_namer_note_foreign_modules(struct pmu_namer *namer)
{
    const struct pmu_held_files *held = pmu_namer_options(namer)->held_files;
    struct pmu_run *run = namer->run;
    PMU_AUTO_BUFFER list = {0};
    for (pmu_id module = 1; held && module < namer->modules.count; module++) {
        struct pmu_named_module *state = namer->modules.at[module];
        if (!state || !state->sought || state->is_own)
            continue;
        state->is_own = pmu_ran_in_our_root(held, run, &run->catalog.modules.at[module]);
        if (!state->is_own)
            pmu_putf(&list, "%s%u", list.count ? "," : "", module);
    }
    const char *stated = pmu_run_fact(run, PMU_FACT_FOREIGN_MODULES);
    if (held && strcmp(stated ? stated : "", pmu_buffer_text(&list)) != 0)
        pmu_run_set_fact(run, PMU_FACT_FOREIGN_MODULES, "%s", list.at);
}

const struct pmu_found *pmu_namer_file(struct pmu_namer *namer, pmu_id module)
{
    return &pmu_namer_seek(namer, module, false)->found;
}

static bool may_be_plain_code(const struct pmu_namer *namer, const struct pmu_module *file)
{
    const char *path = pmu_text(&namer->run->catalog, file->path);
    if (file->kind != PMU_MODULE_FILE || file->build_id || file->hash)
        return false;
    if (pmu_namer_options(namer)->jit_watch || pmu_undeleted_path(path).size < strlen(path))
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
        if (!pmu_namer_options(namer)->jit_watch && access(map, F_OK) != 0)
            return 0;
        struct pmu_module jit = pmu_jit_module(catalog, thread->pid);
        return pmu_set_intern(&catalog->modules, &jit);
    }
    return 0;
}

struct pmu_jit_map *pmu_namer_map_of_file(struct pmu_namer *namer, pmu_id module)
{
    struct pmu_named_module *state = pmu_namer_module(namer, module);
    struct pmu_mapping mapping = pmu_namer_first_mapping(namer, module);
    if (!state->has_sought_jit && mapping.size &&
        may_be_plain_code(namer, &namer->run->catalog.modules.at[module]))
        state->jit = jit_of_space(namer, mapping.space);
    state->has_sought_jit = true;
    return state->jit ? pmu_namer_jit_map(namer, state->jit) : NULL;
}

static bool was_rewritten(const struct pmu_binary *binary)
{
    return binary && (pmu_elf_drop_if_rewritten(binary->file) || was_rewritten(binary->debug));
}

void pmu_namer_warn_of_troubles(struct pmu_namer *namer)
{
    for (pmu_id module = 1; module < namer->modules.count; module++) {
        const struct pmu_named_module *state = namer->modules.at[module];
        const char *trouble =
            state && state->found.binary ? pmu_binary_trouble(state->found.binary) : NULL;
        if (state && state->has_changed && state->sought && !state->found.binary)
            pmu_run_warn(namer->run,
                         "%s changed during the recording or while it was read, so some of its "
                         "names, lines or code are missing",
                         pmu_module_name(namer->run, module));
        if (state && was_rewritten(state->found.binary))
            pmu_run_warn(namer->run,
                         "%s changed while it was read, so some of its names, lines or code may be "
                         "missing or wrong",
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
