#include "libtrace/symbols/find_kernel.h"

#include <unistd.h>

enum {
    // A module's first symbol lies within this many bytes of its load address.
    MAX_MODULE_LEAD = 4096
};

static struct pmu_kallsyms *open_kallsyms(struct pmu_file_finder *finder, const char *path,
                                          struct pmu_found *found)
{
    struct pmu_kallsyms *kallsyms = NULL;
    struct pmu_error *error = pmu_load_kallsyms(finder, path, &kallsyms);
    if (error)
        pmu_found_note(found, PMU_IMAGE_MISSING, path, "%s", error->message);
    pmu_error_destroy(error);
    return kallsyms;
}

char *pmu_running_build_id(const char *module)
{
    PMU_AUTO_FREE char *path = module
                                   ? pmu_format("/sys/module/%s/notes/.note.gnu.build-id", module)
                                   : pmu_copy_string("/sys/kernel/notes");
    PMU_AUTO_BUFFER notes = {0};
    pmu_error_destroy(pmu_read_file(path, &notes));
    return pmu_build_id_in_notes(pmu_buffer_span(&notes));
}

static bool is_running_kernel(struct pmu_file_finder *finder, const struct pmu_search *search)
{
    const char *build_id = pmu_search_text(search, search->module.build_id);
    if (!finder->own_kernel_id)
        finder->own_kernel_id = pmu_running_build_id(NULL);
    return build_id[0] ? pmu_build_id_matches(build_id, finder->own_kernel_id)
                       : pmu_is_this_release(finder, search);
}

static const char *anchor_of(const struct pmu_search *search)
{
    return search->module.anchor ? pmu_search_text(search, search->module.anchor) : "_text";
}

static void use_vmlinux(const struct pmu_search *search, struct pmu_binary *vmlinux,
                        struct pmu_found *found)
{
    const struct pmu_elf *file = vmlinux->file;
    const char *build_id = pmu_search_text(search, search->module.build_id);
    uint64_t anchor = 0;
    if (build_id[0] && !pmu_build_id_matches(build_id, file->build_id))
        pmu_found_note(found, PMU_IMAGE_REFUSED, file->path, "it has %s%s",
                       file->build_id[0] ? "build id " : "no build id", file->build_id);
    else if (!pmu_elf_symbol_address(file, anchor_of(search), &anchor))
        pmu_found_note(found, PMU_IMAGE_REFUSED, file->path, "it lacks the symbol %s",
                       anchor_of(search));
    else if (build_id[0])
        pmu_found_note(found, PMU_IMAGE_VERIFIED, file->path, "same build id");
    else
        pmu_found_note(found, PMU_IMAGE_UNCHECKED, file->path,
                       "the recording has no build id for it");
    if (pmu_found_is_usable(found)) {
        found->binary = vmlinux;
        found->slide = search->module.base - anchor;
    }
}

static void find_vmlinux(struct pmu_file_finder *finder, const struct pmu_search *search,
                         struct pmu_found *found)
{
    static const char *const places[][2] = {
        {"/usr/lib/debug/boot/vmlinux-", ""},
        {"/usr/lib/debug/lib/modules/", "/vmlinux"},
        {"/lib/modules/", "/build/vmlinux"},
        {"/boot/vmlinux-", ""},
    };
    const char *release = pmu_run_fact(search->run, PMU_FACT_KERNEL);
    const char *build_id = pmu_search_text(search, search->module.build_id);
    if (!build_id[0])
        return;
    PMU_AUTO(pmu_list_deinit) struct pmu_list paths = {0};
    for (size_t i = 0; release && i < PMU_COUNT_OF(places); i++)
        pmu_add_path(&paths, "%s%s%s%s", pmu_symfs(&finder->cache), places[i][0], release,
                     places[i][1]);
    pmu_elf_cache_add_paths(&finder->cache, &paths, build_id, "vmlinux");
    struct pmu_binary *vmlinux = pmu_elf_cache_pick(&finder->cache, &paths, build_id);
    if (vmlinux)
        use_vmlinux(search, vmlinux, found);
}

// Takes the kernel's symbols and their slide, and leaves the status to the caller.
static struct pmu_kallsyms *take_kallsyms(struct pmu_file_finder *finder,
                                          const struct pmu_search *search, const char *path,
                                          struct pmu_found *found)
{
    struct pmu_kallsyms *kallsyms = open_kallsyms(finder, path, found);
    if (!kallsyms)
        return NULL;
    uint64_t anchor = pmu_kallsyms_anchor(kallsyms, anchor_of(search));
    if (!anchor) {
        pmu_found_note(found, PMU_IMAGE_REFUSED, path, "it lacks the symbol %s", anchor_of(search));
        return NULL;
    }
    found->table = &kallsyms->symbols;
    found->slide = search->module.base - anchor;
    return kallsyms;
}

// perf record keeps a copy, which is quicker to read than the kernel's own.
static void find_cached_kallsyms(struct pmu_file_finder *finder, const struct pmu_search *search,
                                 struct pmu_found *found)
{
    const char *build_id = pmu_search_text(search, search->module.build_id);
    if (!build_id[0] || strchr(build_id, '/'))
        return;
    pmu_each (root, &finder->cache.roots) {
        PMU_AUTO_FREE char *path = pmu_format("%s/[kernel.kallsyms]/%s/kallsyms", *root, build_id);
        if (access(path, R_OK) != 0)
            continue;
        if (take_kallsyms(finder, search, path, found))
            pmu_found_note(found, PMU_IMAGE_VERIFIED, path, "same build id");
        return;
    }
}

static void find_live_kallsyms(struct pmu_file_finder *finder, const struct pmu_search *search,
                               struct pmu_found *found)
{
    const char *build_id = pmu_search_text(search, search->module.build_id);
    if (!is_running_kernel(finder, search)) {
        pmu_found_note(found, PMU_IMAGE_MISSING, "", "%s the kernel that runs here",
                       build_id[0] && finder->own_kernel_id[0] ? "it is not"
                                                               : "nothing shows that it is");
        return;
    }
    struct pmu_kallsyms *kallsyms = take_kallsyms(finder, search, PMU_LIVE_KALLSYMS, found);
    if (!kallsyms)
        return;
    if (finder->cache.options->embed == PMU_EMBED_HOST)
        found->extra = pmu_kallsyms_module(kallsyms, "bpf");
    if (build_id[0] || !found->slide)
        pmu_note_running_kernel(finder, search, PMU_LIVE_KALLSYMS, found);
    else
        pmu_found_note(found, PMU_IMAGE_UNCHECKED, PMU_LIVE_KALLSYMS,
                       "the recording has it at another address, as after another boot, and has no "
                       "build id for it");
}

void pmu_find_kernel(struct pmu_file_finder *finder, const struct pmu_search *search,
                     struct pmu_found *found)
{
    const char *given = finder->cache.options->kallsyms;
    found->is_by_address = true;
    if (!search->module.base) {
        pmu_found_note(found, PMU_IMAGE_MISSING, "",
                       "the recording lacks its address, as where kernel.kptr_restrict hides it");
        return;
    }
    if (finder->vmlinux)
        use_vmlinux(search, finder->vmlinux, found);
    if (!pmu_found_is_usable(found) && given && take_kallsyms(finder, search, given, found))
        pmu_found_note(found, PMU_IMAGE_UNCHECKED, given, "a kallsyms file has no build id");
    if (finder->vmlinux || given)
        return;
    if (finder->cache.options->embed != PMU_EMBED_HOST) {
        find_vmlinux(finder, search, found);
        if (!pmu_found_is_usable(found) && search->needs_names)
            find_cached_kallsyms(finder, search, found);
    }
    if (!pmu_found_is_usable(found) && search->needs_names)
        find_live_kallsyms(finder, search, found);
}

// "[nf-nat]" is "nf_nat" to the kernel. To be freed.
static char *plain_module_name(const char *shown)
{
    shown += shown[0] == '[';
    char *name = pmu_span_copy(pmu_span(shown, strcspn(shown, "]")));
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

static bool is_running_module(struct pmu_file_finder *finder, const struct pmu_search *search,
                              const char *name)
{
    const char *build_id = pmu_search_text(search, search->module.build_id);
    if (!build_id[0])
        return pmu_is_this_release(finder, search);
    PMU_AUTO_FREE char *live = pmu_running_build_id(name);
    return pmu_build_id_matches(build_id, live);
}

// Each module moves on its own at every boot, so kallsyms serves only where it has not moved.
static void find_module_in_kallsyms(struct pmu_file_finder *finder, const struct pmu_search *search,
                                    struct pmu_found *found)
{
    PMU_AUTO_FREE char *name = plain_module_name(pmu_search_text(search, search->module.name));
    const char *given = finder->cache.options->kallsyms, *path = given ? given : PMU_LIVE_KALLSYMS;
    if (!given && !is_running_module(finder, search, name))
        return;
    struct pmu_kallsyms *kallsyms = open_kallsyms(finder, path, found);
    struct pmu_symbol_table *table = kallsyms ? pmu_kallsyms_module(kallsyms, name) : NULL;
    if (!table)
        return;
    size_t last_in_lead = pmu_symbol_table_rank(table, search->module.base + MAX_MODULE_LEAD - 1);
    if (!last_in_lead || table->entries.at[last_in_lead - 1].address < search->module.base) {
        pmu_found_note(found, PMU_IMAGE_REFUSED, path, "it has the module at another address");
        return;
    }
    found->table = table;
    table->origin = search->module.base;
    if (given)
        pmu_found_note(found, PMU_IMAGE_UNCHECKED, path, "a kallsyms file has no build id");
    else
        pmu_note_running_kernel(finder, search, path, found);
}

void pmu_find_kernel_module(struct pmu_file_finder *finder, const struct pmu_search *search,
                            struct pmu_found *found)
{
    found->is_by_address = true;
    if (!search->needs_names)
        return;
    PMU_AUTO(pmu_list_deinit) struct pmu_list paths = {0};
    pmu_each (executable, &finder->executables) {
        if (pmu_build_id_matches(pmu_search_text(search, search->module.build_id),
                                 executable->binary->file->build_id)) {
            executable->is_used = true;
            pmu_add_path(&paths, "%s", executable->path);
        }
    }
    pmu_add_path(&paths, "%s%s", pmu_symfs(&finder->cache),
                 pmu_search_text(search, search->module.path));
    find_module_in_kallsyms(finder, search, found);
    if (!found->table && search->module.base && pmu_find_by_build_id(finder, search, &paths, found))
        found->slide = search->module.base;
    pmu_found_note(found, PMU_IMAGE_MISSING, "", "no list of symbols was found for it, and %s",
                   search->module.build_id ? "no file with its build id"
                                           : "it has no build id to find a file by");
}
