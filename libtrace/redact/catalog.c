// Copies the marked rows of a catalog. Each row is built member by member, so that a new member is
// left out until it is named here.
#include <linux/perf_event.h>

#include "libtrace/model/names.h"
#include "libtrace/redact/copy.h"

// Loops over the ids of the marked rows.
#define pmu_each_marked(id, copy, dictionary)                \
    for (pmu_id id = 1; id < (copy)->dictionary.count; id++) \
        if ((copy)->dictionary.at[id])

// Adds the copy of a row, and notes its new id.
#define ADD_ROW(copy, dictionary, id, ...)                                        \
    do {                                                                          \
        (copy)->dictionary.at[id] = (pmu_id)(copy)->to->catalog.dictionary.count; \
        pmu_vec_push(&(copy)->to->catalog.dictionary, __VA_ARGS__);               \
    } while (0)

// The members of an attr from config1 on can hold addresses.
static pmu_id copy_attr(struct pmu_copy *copy, pmu_id string)
{
    if (!string)
        return 0;
    struct pmu_span attr = copy->from->catalog.strings.at[string];
    struct pmu_span middle = pmu_span_head(attr, offsetof(struct perf_event_attr, config1));
    PMU_AUTO_BUFFER kept = {0};
    pmu_put_span(&kept, pmu_span_head(attr, offsetof(struct perf_event_attr, size)));
    pmu_put_little_endian(&kept, PERF_ATTR_SIZE_VER0, sizeof(uint32_t));
    pmu_put_span(&kept, pmu_span_after(middle, offsetof(struct perf_event_attr, config)));
    pmu_put_repeated(&kept, 0, PERF_ATTR_SIZE_VER0 - kept.count);
    return pmu_intern(&copy->to->catalog, pmu_buffer_span(&kept));
}

// An event without samples counted none, so every event is kept, under its old id.
static void copy_events(struct pmu_copy *copy, pmu_fields fields)
{
    for (pmu_id id = 1; id < copy->from->catalog.events.count; id++) {
        const struct pmu_event *old = &copy->from->catalog.events.at[id];
        struct pmu_event event = {.fields = old->fields & fields,
                                  .period = old->period,
                                  .frequency = old->frequency,
                                  .branch_filter = old->branch_filter,
                                  .group = old->group,
                                  .kind = old->kind};
        event.name = pmu_copy_text(copy, PMU_TEXT_NAME, old->name);
        event.pmu = pmu_copy_text(copy, PMU_TEXT_NAME, old->pmu);
        event.unit = pmu_copy_text(copy, PMU_TEXT_NAME, old->unit);
        event.attr = copy_attr(copy, old->attr);
        pmu_vec_push(&copy->to->catalog.events, event);
    }
}

static void copy_threads(struct pmu_copy *copy, struct pmu_map *new_space)
{
    pmu_each_marked (id, copy, threads) {
        const struct pmu_thread *old = &copy->from->catalog.threads.at[id];
        uint64_t *space = pmu_map_slot(new_space, old->space);
        *space = *space || !old->space ? *space : new_space->values.count;
        ADD_ROW(copy, threads, id,
                (struct pmu_thread){.pid = old->pid,
                                    .tid = old->tid,
                                    .comm = pmu_copy_text(copy, PMU_TEXT_NAME, old->comm),
                                    .space = (uint32_t)*space});
    }
    pmu_count_dropped(copy, "threads", copy->threads.count - copy->to->catalog.threads.count);
}

// ---- Addresses ----

static bool is_secret(const struct pmu_copy *copy, pmu_id module, uint64_t address)
{
    // A sample that skids out of the kernel has the kernel's mode, but a program's address.
    bool goes_by_address =
        copy->is_64_bit && copy->from->catalog.modules.at[module].kind == PMU_MODULE_UNMAPPED;
    return (!goes_by_address && pmu_is_kernel_module(copy->from, module)) ||
           pmu_is_beyond_user_space(address, copy->is_64_bit);
}

static uint64_t copy_address(struct pmu_copy *copy, pmu_id module, uint64_t address)
{
    return is_secret(copy, module, address)
               ? pmu_fake_address_in_module(copy->texts->addresses,
                                            copy->from->catalog.modules.at[module].base, address)
               : address;
}

static bool offsets_are_addresses(const struct pmu_copy *copy, pmu_id module)
{
    uint32_t kind = copy->from->catalog.modules.at[module].kind;
    return kind != PMU_MODULE_FILE && kind != PMU_MODULE_VDSO && kind != PMU_MODULE_SYMBOLIC;
}

static uint64_t copy_offset(struct pmu_copy *copy, pmu_id module, uint64_t offset)
{
    return offsets_are_addresses(copy, module) ? copy_address(copy, module, offset) : offset;
}

// Shows the mover, in ascending order, the addresses that no module's base places.
static void find_clusters(struct pmu_copy *copy)
{
    const struct pmu_catalog *catalog = &copy->from->catalog;
    PMU_AUTO(pmu_free_at) pmu_u64_vec addresses = {0};
    pmu_each_marked (id, copy, locations) {
        const struct pmu_location *place = &catalog->locations.at[id];
        if (!catalog->modules.at[place->module].base &&
            offsets_are_addresses(copy, place->module) &&
            is_secret(copy, place->module, place->offset))
            pmu_vec_push(&addresses, place->offset);
    }
    pmu_vec_sort(&addresses, pmu_compare_u64);
    pmu_each (address, &addresses)
        pmu_fake_address(copy->texts->addresses, *address);
}

// ---- Modules ----

static void copy_image(struct pmu_copy *copy, pmu_id module)
{
    const struct pmu_image *old = pmu_image_of(copy->from, module);
    if (!old->module)
        return;
    struct pmu_image image = {.module = copy->modules.at[module],
                              .status = old->status,
                              .machine = old->machine,
                              .bits = old->bits,
                              .is_big_endian = old->is_big_endian};
    image.path = pmu_copy_text(copy, PMU_TEXT_PATH, old->path);
    image.detail = pmu_intern_text(&copy->to->catalog, "the reason was redacted");
    pmu_vec_push(&copy->to->catalog.images, image);
}

static void copy_modules(struct pmu_copy *copy)
{
    const struct pmu_catalog *catalog = &copy->from->catalog;
    pmu_each_marked (id, copy, modules) {
        const struct pmu_module *old = &catalog->modules.at[id];
        struct pmu_module module = {.base = copy_address(copy, id, old->base),
                                    .device = old->device,
                                    .inode = old->inode,
                                    .generation = old->generation,
                                    .hash = old->hash,
                                    .kind = old->kind,
                                    .mode = old->mode,
                                    .copy = old->copy};
        module.name = pmu_copy_text(copy, PMU_TEXT_MODULE, old->name);
        module.path = pmu_copy_text(copy, PMU_TEXT_PATH, old->path);
        module.build_id = pmu_intern(&copy->to->catalog, catalog->strings.at[old->build_id]);
        module.anchor = pmu_copy_text(copy, PMU_TEXT_NAME, old->anchor);
        ADD_ROW(copy, modules, id, module);
    }
    pmu_each_marked (id, copy, modules)
        copy_image(copy, id);
    pmu_count_dropped(copy, "modules", copy->modules.count - copy->to->catalog.modules.count);
}

static void copy_mappings(struct pmu_copy *copy, struct pmu_map *new_space)
{
    pmu_each (old, &copy->from->catalog.mappings) {
        const uint64_t *space = pmu_map_find(new_space, old->space);
        if (!copy->modules.at[old->module] || (old->space && !space))
            continue;
        struct pmu_mapping mapping = {.size = old->size,
                                      .space = space ? (uint32_t)*space : 0,
                                      .module = copy->modules.at[old->module]};
        mapping.start = copy_address(copy, old->module, old->start);
        mapping.offset = copy_offset(copy, old->module, old->offset);
        pmu_vec_push(&copy->to->catalog.mappings, mapping);
    }
}

// A kernel's segments hold the addresses that it was linked for, where it may well have run.
static void copy_segments(struct pmu_copy *copy)
{
    pmu_each (old, &copy->from->catalog.segments)
        if (copy->modules.at[old->module] && !pmu_is_kernel_module(copy->from, old->module) &&
            !(old->address >> 63))
            pmu_vec_push(&copy->to->catalog.segments,
                         (struct pmu_segment){.offset = old->offset,
                                              .size = old->size,
                                              .address = old->address,
                                              .module = copy->modules.at[old->module],
                                              .is_code = old->is_code});
}

// ---- Places and their names ----

static void copy_names(struct pmu_copy *copy)
{
    const struct pmu_catalog *catalog = &copy->from->catalog;
    pmu_each_marked (id, copy, symbols) {
        const struct pmu_symbol *old = &catalog->symbols.at[id];
        struct pmu_symbol symbol = {.offset = copy_offset(copy, old->module, old->offset),
                                    .size = old->size,
                                    .module = copy->modules.at[old->module],
                                    .is_data = old->is_data};
        symbol.name = pmu_copy_text(copy, PMU_TEXT_NAME, old->name);
        symbol.qualifier = pmu_copy_text(copy, PMU_TEXT_QUALIFIER, old->qualifier);
        ADD_ROW(copy, symbols, id, symbol);
    }
    pmu_each_marked (id, copy, scopes) {
        const struct pmu_scope *old = &catalog->scopes.at[id];
        struct pmu_scope scope = {.line = old->line, .outer = copy->scopes.at[old->outer]};
        scope.function = pmu_copy_text(copy, PMU_TEXT_NAME, old->function);
        scope.file = pmu_copy_text(copy, PMU_TEXT_PATH, old->file);
        ADD_ROW(copy, scopes, id, scope);
    }
}

static void copy_places(struct pmu_copy *copy)
{
    const struct pmu_catalog *catalog = &copy->from->catalog;
    pmu_each_marked (id, copy, locations) {
        const struct pmu_location *old = &catalog->locations.at[id];
        ADD_ROW(copy, locations, id,
                (struct pmu_location){.offset = copy_offset(copy, old->module, old->offset),
                                      .module = copy->modules.at[old->module],
                                      .role = old->role});
        struct pmu_naming old_naming = pmu_naming_of(copy->from, id);
        struct pmu_naming naming = {.location = copy->locations.at[id],
                                    .symbol = copy->symbols.at[old_naming.symbol],
                                    .scope = copy->scopes.at[old_naming.scope]};
        if (naming.symbol || naming.scope)
            pmu_vec_push(&copy->to->catalog.namings, naming);
    }
    pmu_each_marked (id, copy, frames) {
        const struct pmu_frame *old = &catalog->frames.at[id];
        ADD_ROW(copy, frames, id,
                (struct pmu_frame){.location = copy->locations.at[old->location],
                                   .caller = copy->frames.at[old->caller]});
    }
    pmu_each_marked (id, copy, edges) {
        const struct pmu_edge *old = &catalog->edges.at[id];
        ADD_ROW(copy, edges, id,
                (struct pmu_edge){.from = copy->locations.at[old->from],
                                  .to = copy->locations.at[old->to]});
    }
}

static void copy_code(struct pmu_copy *copy)
{
    const struct pmu_catalog *catalog = &copy->from->catalog;
    pmu_each_marked (id, copy, code) {
        const struct pmu_code *old = &catalog->code.at[id];
        ADD_ROW(copy, code, id,
                (struct pmu_code){.bytes = pmu_arena_copy(&copy->to->catalog.arena, old->bytes),
                                  .offset = old->offset,
                                  .module = copy->modules.at[old->module],
                                  .kind = old->kind});
    }
    pmu_each (old, &catalog->code_lines)
        if (copy->code.at[pmu_code_at(copy->from, old->module, old->offset)])
            pmu_vec_push(&copy->to->catalog.code_lines,
                         (struct pmu_code_line){.offset = old->offset,
                                                .size = old->size,
                                                .module = copy->modules.at[old->module],
                                                .scope = copy->scopes.at[old->scope]});
    pmu_count_dropped(copy, "source_files", catalog->sources.count - 1);
}

void pmu_copy_catalog(struct pmu_copy *copy, pmu_fields fields)
{
    PMU_AUTO(pmu_map_deinit) struct pmu_map new_space = {0};
    copy_events(copy, fields);
    copy_threads(copy, &new_space);
    copy_modules(copy);
    find_clusters(copy);
    copy_mappings(copy, &new_space);
    copy_segments(copy);
    copy_names(copy);
    copy_places(copy);
    copy_code(copy);
}
