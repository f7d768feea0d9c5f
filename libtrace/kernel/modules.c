#include "libtrace/kernel/modules.h"

#include "libtrace/model/names.h"

// A module at one distance from its offsets in one space.
struct pmu_module_placement {
    uint64_t shift;
    uint32_t space;
    pmu_id original;
};

struct pmu_known_file {
    uint64_t generation; // the first that a mapping of it had
    pmu_id module;
};

void pmu_modules_deinit(struct pmu_modules *modules)
{
    pmu_strings_deinit(&modules->texts);
    pmu_map_deinit(&modules->build_id_of_path);
    pmu_map_deinit(&modules->jitdump_of_pid);
    pmu_set_deinit(&modules->identities);
    pmu_vec_deinit(&modules->last_of_identity);
    pmu_set_deinit(&modules->placements);
    pmu_vec_deinit(&modules->module_of_placement);
    pmu_map_deinit(&modules->copies);
}

uint32_t pmu_modules_intern_build_id(struct pmu_modules *modules, const struct pmu_build_id *id)
{
    static const char digits[] = "0123456789abcdef";
    char hex[2 * PMU_MAX_BUILD_ID_SIZE];
    bool is_zero = true;
    for (size_t i = 0; i < id->size; i++) {
        hex[2 * i] = digits[id->bytes[i] >> 4];
        hex[2 * i + 1] = digits[id->bytes[i] & 0xf];
        is_zero &= id->bytes[i] == 0;
    }
    return is_zero ? 0 : pmu_strings_intern(&modules->texts, pmu_span(hex, 2 * id->size));
}

void pmu_modules_set_build_id(struct pmu_modules *modules, struct pmu_span path,
                              const struct pmu_build_id *id, bool is_in_table)
{
    uint32_t text = pmu_modules_intern_build_id(modules, id);
    uint32_t key = pmu_strings_intern(&modules->texts, path);
    const uint64_t *told = pmu_map_find(&modules->build_id_of_path, key);
    bool is_ambiguous = is_in_table && told && *told != text;
    *pmu_map_slot(&modules->build_id_of_path, key) = is_ambiguous ? 0 : text;
}

static bool is_anonymous(struct pmu_span path)
{
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                           "[heap]", "[stack",    "[anon:"};
    for (size_t i = 0; i < PMU_COUNT_OF(prefixes); i++)
        if (pmu_span_starts(path, prefixes[i]))
            return true;
    return path.size == 0;
}

// simpleperf describes compiled Java by mappings of a file of its own.
static bool is_java_cache(struct pmu_span path)
{
    return pmu_span_contains(path, "_jit_app_cache") ||
           pmu_span_contains(path, "_jit_zygote_cache");
}

static bool is_bytecode(struct pmu_span path)
{
    static const char *const marks[] = {".dex", ".vdex", ".odex", ".apk", ".jar", "dalvik-DEX"};
    for (size_t i = 0; i < PMU_COUNT_OF(marks); i++)
        if (pmu_span_contains(path, marks[i]))
            return true;
    return is_java_cache(path);
}

static enum pmu_module_kind kind_in_kernel(struct pmu_span path)
{
    if (pmu_span_starts(path, "[kernel.kallsyms") || pmu_span_starts(path, "[guest.kernel") ||
        pmu_span_starts(pmu_base_name(path), "vmlinux"))
        return PMU_MODULE_KERNEL;
    bool is_module = pmu_span_starts(path, "/") || pmu_span_starts(path, "[");
    return is_module ? PMU_MODULE_KERNEL_MODULE : PMU_MODULE_KERNEL_CODE;
}

// A JIT that keeps its code unwritable maps it twice, from a file in memory. A loader never shares.
static bool is_second_view(const struct pmu_region *region, struct pmu_span path)
{
    return region->is_shared && region->is_code && !region->build_id &&
           (pmu_span_ends(path, " (deleted)") || pmu_span_starts(path, "/dev/shm/"));
}

static enum pmu_module_kind kind_in_process(const struct pmu_region *region, struct pmu_span path)
{
    if (is_anonymous(path) || is_java_cache(path) || is_second_view(region, path))
        return PMU_MODULE_JIT;
    if (pmu_span_starts(path, "[vdso"))
        return PMU_MODULE_VDSO;
    // Such as [vsyscall], for which there is no file to look for.
    return pmu_span_starts(path, "[") ? PMU_MODULE_UNMAPPED : PMU_MODULE_FILE;
}

void pmu_region_set_path(struct pmu_region *region, struct pmu_modules *modules,
                         struct pmu_span path)
{
    bool is_kernel = region->mode == PMU_MODE_KERNEL || region->mode == PMU_MODE_GUEST_KERNEL;
    region->kind = (uint8_t)(is_kernel ? kind_in_kernel(path) : kind_in_process(region, path));
    region->is_bytecode = !region->is_code && is_bytecode(path);
    region->path = pmu_strings_intern(&modules->texts, path);
    if (region->is_code && pmu_is_jitdump(path))
        *pmu_map_slot(&modules->jitdump_of_pid, region->pid) = region->path;
}

// "/lib/modules/6.1/snd-hda.ko.xz" is "[snd_hda]".
static pmu_id name_kernel_module(struct pmu_catalog *catalog, struct pmu_span path)
{
    struct pmu_span name = pmu_base_name(path);
    const char *extension = memmem(name.at, name.size, ".ko", 3);
    if (!extension)
        return pmu_intern(catalog, name);
    PMU_AUTO_FREE char *text = pmu_format("[%.*s]", (int)(extension - name.at), name.at);
    for (char *dash = text; (dash = strchr(dash, '-'));)
        *dash = '_';
    return pmu_intern_text(catalog, text);
}

// The path is "[kernel.kallsyms]" and then a symbol, whose address is the region's offset.
static void describe_kernel(struct pmu_catalog *catalog, const struct pmu_region *region,
                            struct pmu_span path, struct pmu_module *module)
{
    struct pmu_span name, anchor;
    if (pmu_span_cut(path, ']', &name, &anchor))
        name.size++;
    module->path = pmu_intern(catalog, name);
    module->name = pmu_intern(catalog, pmu_base_name(name));
    module->anchor = pmu_intern(catalog, anchor);
    module->base = region->offset;
}

static struct pmu_module identity_of(struct pmu_modules *modules, const struct pmu_region *region)
{
    struct pmu_catalog *catalog = modules->catalog;
    struct pmu_span path = pmu_strings_get(&modules->texts, region->path);
    struct pmu_module module = {.kind = region->kind, .mode = region->mode};
    if (region->kind == PMU_MODULE_JIT) {
        const uint64_t *dump = pmu_map_find(&modules->jitdump_of_pid, region->pid);
        module = pmu_jit_module(catalog, region->pid);
        module.anchor =
            pmu_intern(catalog, pmu_strings_get(&modules->texts, dump ? (uint32_t)*dump : 0));
        module.path = is_java_cache(path) ? pmu_intern(catalog, path) : module.path;
        return module;
    }
    if (region->kind == PMU_MODULE_KERNEL) {
        describe_kernel(catalog, region, path, &module);
    } else if (region->kind == PMU_MODULE_KERNEL_MODULE) {
        module.path = pmu_intern(catalog, path);
        module.name = name_kernel_module(catalog, path);
        module.base = region->start;
    } else {
        module.path = pmu_intern(catalog, path);
        module.name = pmu_intern(catalog, pmu_base_name(path));
        module.device = region->device;
        module.inode = region->inode;
        module.base = region->kind == PMU_MODULE_KERNEL_CODE ? region->start : 0;
    }
    uint32_t path_text = pmu_strings_find(&modules->texts, catalog->strings.at[module.path]);
    const uint64_t *told = pmu_map_find(&modules->build_id_of_path, path_text);
    uint32_t build_id = region->build_id || !told ? region->build_id : (uint32_t)*told;
    module.build_id = pmu_intern(catalog, pmu_strings_get(&modules->texts, build_id));
    return module;
}

// The first copy of the region's module.
static pmu_id original_of(struct pmu_modules *modules, const struct pmu_region *region)
{
    struct pmu_catalog *catalog = modules->catalog;
    struct pmu_module module = identity_of(modules, region);
    uint32_t identity = pmu_set_intern(&modules->identities, &module);
    pmu_vec_extend_to(&modules->last_of_identity, identity + 1);
    struct pmu_known_file *last = &modules->last_of_identity.at[identity];
    module.generation = module.inode ? region->generation : 0;
    module.mapped = module.inode ? region->time : 0;

    // Mappings that were read from /proc have no generation, and match any one.
    if (last->generation && module.generation && last->generation != module.generation)
        *last = (struct pmu_known_file){0};
    if (module.generation)
        last->generation = module.generation;
    const struct pmu_module *earlier = last->module ? &catalog->modules.at[last->module] : NULL;
    if (earlier && module.mapped <= earlier->mapped)
        return last->module;
    // A file that is overwritten keeps its inode, so each later mapping may be of other content.
    if (!module.build_id && modules->options.find_build_id)
        modules->options.find_build_id(modules->options.context, &module, earlier);
    if (!earlier || module.build_id != earlier->build_id || module.hash != earlier->hash)
        last->module = pmu_set_intern(&catalog->modules, &module);
    return last->module;
}

static pmu_id define_mapping(struct pmu_catalog *catalog, const struct pmu_region *region,
                             uint32_t space, pmu_id module)
{
    struct pmu_mapping mapping = {region->start, region->last - region->start + 1,
                                  region->start - pmu_region_shift(region), space, module};
    pmu_set_intern(&catalog->mappings, &mapping);
    return module;
}

static pmu_id place_copy(struct pmu_modules *modules, const struct pmu_region *region,
                         uint32_t space, pmu_id original)
{
    struct pmu_catalog *catalog = modules->catalog;
    uint64_t shift = pmu_region_shift(region);
    uint32_t placement = pmu_set_intern(&modules->placements,
                                        &(struct pmu_module_placement){shift, space, original});
    if (placement == modules->module_of_placement.count) {
        struct pmu_module copy = catalog->modules.at[original];
        copy.copy = (uint32_t)(*pmu_map_slot(&modules->copies, pmu_pair(space, original)))++;
        pmu_vec_push(&modules->module_of_placement, pmu_set_intern(&catalog->modules, &copy));
    }
    return define_mapping(catalog, region, space, modules->module_of_placement.at[placement]);
}

pmu_id pmu_module_of_code(struct pmu_modules *modules, struct pmu_region *region, uint32_t space)
{
    bool is_kernel = region->mode != PMU_MODE_USER;
    if (!region->bound_module || (!is_kernel && region->bound_space != space)) {
        pmu_id original = original_of(modules, region);
        if (region->kind == PMU_MODULE_KERNEL_CODE)
            define_mapping(modules->catalog, region, 0, original);
        region->bound_module = is_kernel ? original : place_copy(modules, region, space, original);
        region->bound_space = space;
    }
    return region->bound_module;
}

pmu_id pmu_module_of_memory(struct pmu_modules *modules, const struct pmu_region *region)
{
    struct pmu_span path = pmu_strings_get(&modules->texts, region->path), name = path;
    if (pmu_span_starts(path, "[stack"))
        name = pmu_span_of("[stack]");
    else if (!pmu_span_starts(path, "["))
        name = pmu_span_of("[anon]");
    struct pmu_module module = {.kind = PMU_MODULE_MEMORY, .mode = region->mode};
    module.name = module.path = pmu_intern(modules->catalog, name);
    return pmu_set_intern(&modules->catalog->modules, &module);
}

pmu_id pmu_module_of_unmapped(struct pmu_modules *modules, enum pmu_mode mode)
{
    struct pmu_module module = {.kind = PMU_MODULE_UNMAPPED, .mode = mode};
    module.name = pmu_intern_text(modules->catalog, PMU_UNKNOWN_NAME);
    return pmu_set_intern(&modules->catalog->modules, &module);
}
