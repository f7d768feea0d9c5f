#include "formats/read/script/locations.h"

#include "libtrace/model/names.h"

// A symbol without an address gets this much of a made-up module to itself.
#define SYMBOLIC_SIZE ((uint64_t)1 << 32)

void pmu_script_locator_deinit(struct pmu_script_locator *locator)
{
    pmu_map_deinit(&locator->module_of_dso);
    pmu_map_deinit(&locator->start_of_symbol);
    pmu_map_deinit(&locator->names_of_location);
    pmu_set_deinit(&locator->named);
    pmu_vec_deinit(&locator->location_of_named);
}

// As perf report names it.
static struct pmu_span name_module(struct pmu_span path)
{
    struct pmu_span name = pmu_base_name(path);
    if (pmu_span_starts(name, "perf-") && pmu_span_ends(name, ".map"))
        return pmu_span_of(PMU_JIT_NAME);
    return path.size ? name : pmu_span_of(PMU_UNKNOWN_NAME);
}

static pmu_id printed_module(struct pmu_script_locator *locator, struct pmu_span dso,
                             enum pmu_module_kind kind, enum pmu_mode mode)
{
    struct pmu_catalog *catalog = &locator->run->catalog;
    pmu_id path = pmu_intern(catalog, dso);
    uint64_t *id = pmu_map_slot(&locator->module_of_dso, pmu_pair(path, kind << 8 | mode));
    if (!*id) {
        struct pmu_module module = {.path = path, .kind = kind, .mode = mode};
        module.name = pmu_intern(catalog, name_module(dso));
        *id = pmu_set_intern(&catalog->modules, &module);
    }
    return (pmu_id)*id;
}

bool pmu_script_is_in_kernel(const struct pmu_printed_location *printed)
{
    return printed->address >> 63 || pmu_span_starts(printed->dso, "[kernel.") ||
           pmu_span_contains(pmu_base_name(printed->dso), "vmlinux") ||
           pmu_span_ends(printed->dso, ".ko");
}

static pmu_id module_of_build(struct pmu_catalog *catalog, struct pmu_span build_id)
{
    pmu_id id = pmu_intern(catalog, build_id);
    struct pmu_module module = {
        .name = id, .build_id = id, .kind = PMU_MODULE_PRINTED, .mode = PMU_MODE_USER};
    return pmu_set_intern(&catalog->modules, &module);
}

// Data in no file has no offset, and data in no known module has no location.
static struct pmu_location data_location(struct pmu_script_locator *locator, struct pmu_span dso)
{
    struct pmu_location location = {.role = PMU_AT_DATA};
    if (dso.size)
        location.module = printed_module(locator, dso.at[0] == '[' ? dso : pmu_span_of("[anon]"),
                                         PMU_MODULE_MEMORY, PMU_MODE_USER);
    return location;
}

struct pmu_location pmu_script_resolve(struct pmu_script_locator *locator,
                                       const struct pmu_printed_location *printed,
                                       enum pmu_location_role role)
{
    struct pmu_location location = {.offset = printed->address, .role = role};
    if (printed->build_id.size)
        location.module = module_of_build(&locator->run->catalog, printed->build_id);
    if (location.module || pmu_script_tasks_resolve(locator->tasks, printed, &location))
        return location;
    if (role == PMU_AT_DATA && !printed->symbol.size &&
        (!printed->dso.size || printed->dso.at[0] == '[' ||
         pmu_span_starts(printed->dso, "//anon")))
        return data_location(locator, printed->dso);
    location.module = printed_module(
        locator, printed->dso, printed->dso.size ? PMU_MODULE_PRINTED : PMU_MODULE_UNMAPPED,
        pmu_script_is_in_kernel(printed) ? PMU_MODE_KERNEL : PMU_MODE_USER);
    return location;
}

static struct pmu_location locate_by_name(struct pmu_script_locator *locator,
                                          const struct pmu_printed_location *printed, pmu_id name,
                                          enum pmu_location_role role)
{
    pmu_id module = printed_module(locator, printed->dso, PMU_MODULE_SYMBOLIC, PMU_MODE_UNKNOWN);
    uint64_t *start = pmu_map_slot(&locator->start_of_symbol, pmu_pair(module, name));
    if (!*start)
        *start = locator->start_of_symbol.values.count * SYMBOLIC_SIZE;
    return (struct pmu_location){*start + printed->symbol_offset % SYMBOLIC_SIZE, module, role};
}

static struct pmu_symbol symbol_of(const struct pmu_printed_location *printed,
                                   struct pmu_location location, pmu_id name)
{
    struct pmu_symbol symbol = {
        .module = location.module, .name = name, .is_data = location.role == PMU_AT_DATA};
    if (!printed->has_address) {
        symbol.offset = location.offset - location.offset % SYMBOLIC_SIZE;
        symbol.size = SYMBOLIC_SIZE;
    } else if (printed->has_symbol_offset && printed->symbol_offset <= location.offset) {
        symbol.offset = location.offset - printed->symbol_offset;
    }
    return symbol;
}

static pmu_id add_named(struct pmu_script_locator *locator,
                        const struct pmu_printed_location *printed, struct pmu_location location,
                        const struct pmu_named_location *named)
{
    struct pmu_catalog *catalog = &locator->run->catalog;
    pmu_id id = pmu_set_intern(&catalog->locations, &location);
    uint64_t earlier_names = (*pmu_map_slot(&locator->names_of_location, id))++;
    struct pmu_module module = catalog->modules.at[location.module];
    if (earlier_names && module.kind != PMU_MODULE_FILE && module.kind != PMU_MODULE_VDSO) {
        module.copy += (uint32_t)earlier_names;
        location.module = pmu_set_intern(&catalog->modules, &module);
        id = pmu_set_intern(&catalog->locations, &location);
    }
    struct pmu_symbol symbol = symbol_of(printed, location, named->name);
    pmu_id symbol_id = named->name ? pmu_set_intern(&catalog->symbols, &symbol) : 0;
    pmu_vec_push(&catalog->namings, (struct pmu_naming){id, symbol_id, named->scope});
    return id;
}

pmu_id pmu_script_locate(struct pmu_script_locator *locator,
                         const struct pmu_printed_location *printed, pmu_id scope,
                         enum pmu_location_role role)
{
    struct pmu_catalog *catalog = &locator->run->catalog;
    pmu_id name = printed->symbol.size ? pmu_intern(catalog, printed->symbol) : 0;
    if (!printed->has_address && !name)
        return 0;
    struct pmu_location location = printed->has_address
                                       ? pmu_script_resolve(locator, printed, role)
                                       : locate_by_name(locator, printed, name, role);
    if (!location.module)
        return 0;
    if (!name && !scope)
        return pmu_set_intern(&catalog->locations, &location);
    struct pmu_named_location named = {location.offset, location.module, role, name, scope};
    uint32_t position = pmu_set_intern(&locator->named, &named);
    if (position == locator->location_of_named.count)
        pmu_vec_push(&locator->location_of_named, add_named(locator, printed, location, &named));
    return locator->location_of_named.at[position];
}

pmu_id pmu_script_locate_frames(struct pmu_script_locator *locator,
                                const struct pmu_printed_frame *frames, size_t count,
                                enum pmu_location_role role)
{
    struct pmu_catalog *catalog = &locator->run->catalog;
    pmu_id scope = 0;
    for (size_t i = count > 1 || frames->line ? count : 0; i--;) {
        struct pmu_scope row = {.line = frames[i].line, .outer = scope};
        row.function = pmu_intern(catalog, frames[i].printed.symbol);
        row.file = frames[i].line ? pmu_intern(catalog, frames[i].file) : 0;
        scope = pmu_set_intern(&catalog->scopes, &row);
    }
    return pmu_script_locate(locator, &frames[count - 1].printed, scope, role);
}
