#include "libtrace/trace/pt_code.h"

#include <inttypes.h>

enum {
    MOST_BLOCK_INSNS = 256
};

struct pmu_pt_block_key {
    uint64_t offset;
    pmu_id module;
    uint32_t isa;
};

struct pmu_pt_module {
    bool is_searched;
    struct pmu_found found;
    uint64_t misses;
};

void pmu_pt_code_deinit(struct pmu_pt_code *code)
{
    pmu_vec_deinit(&code->insns);
    if (code->decoder)
        pmu_decoder_destroy(code->decoder);
    pmu_set_deinit(&code->keys);
    pmu_vec_deinit(&code->blocks);
    pmu_each (module, &code->modules)
        pmu_found_deinit(&module->found);
    pmu_vec_deinit(&code->modules);
}

static const struct pmu_found *file_of(struct pmu_pt_code *code, pmu_id id)
{
    const struct pmu_run *run = code->decoding->run;
    pmu_vec_extend_to(&code->modules, (size_t)id + 1);
    struct pmu_pt_module *module = &code->modules.at[id];
    if (module->is_searched)
        return &module->found;
    struct pmu_search search = {run, run->catalog.modules.at[id]};
    pmu_each (mapping, &run->catalog.mappings)
        if (mapping->module == id)
            search.mapping = *mapping;
    module->found = pmu_find_module(code->decoding->finder, &search);
    module->is_searched = true;
    return &module->found;
}

static bool holds_code(const struct pmu_found *found)
{
    return found->binary && !found->binary->file->is_debug_only;
}

bool pmu_pt_has_file(struct pmu_pt_code *code, pmu_id module)
{
    return holds_code(file_of(code, module));
}

static struct pmu_pt_block read_block(struct pmu_pt_code *code, struct pmu_pt_block_key key)
{
    struct pmu_machine_code bytes = {pmu_found_code(file_of(code, key.module), key.offset), 0,
                                     key.isa};
    struct pmu_pt_block block = {.first = (uint32_t)code->insns.count};
    if (!code->decoder)
        code->decoder = pmu_flow_decoder_create();
    for (uint64_t at = 0; at < bytes.bytes.size && block.count < MOST_BLOCK_INSNS;) {
        struct pmu_insn insn = pmu_decode(code->decoder, &bytes, at, NULL);
        if (insn.is_size_unknown)
            break;
        pmu_vec_push(&code->insns, pmu_intern_location(&code->decoding->run->catalog, key.module,
                                                       key.offset + at, PMU_AT_INSTRUCTION));
        block.count++;
        block.last = insn;
        at += insn.size;
        if (insn.kind != PMU_INSN_OTHER && insn.kind != PMU_INSN_UNDECODED)
            break;
    }
    return block;
}

struct pmu_pt_block pmu_pt_block_at(struct pmu_pt_code *code, struct pmu_location location,
                                    enum pmu_isa isa)
{
    struct pmu_pt_block_key key = {location.offset, location.module, isa};
    uint32_t id = pmu_set_intern(&code->keys, &key);
    if (id == code->blocks.count)
        pmu_vec_push(&code->blocks, read_block(code, key));
    if (!code->blocks.at[id].count)
        code->modules.at[location.module].misses++;
    return code->blocks.at[id];
}

uint32_t pmu_pt_insns_before(const struct pmu_pt_code *code, const struct pmu_pt_block *block,
                             uint64_t distance)
{
    const struct pmu_location *locations = code->decoding->run->catalog.locations.at;
    const pmu_id *insns = code->insns.at + block->first;
    for (uint32_t i = 0; i < block->count && distance <= block->last.address; i++)
        if (locations[insns[i]].offset - locations[insns[0]].offset == distance)
            return i;
    return PMU_NOT_FOUND;
}

static const char *advice_for(const struct pmu_module *module, const struct pmu_found *found)
{
    if (holds_code(found))
        return "its file has no instructions that we know there";
    if (module->kind == PMU_MODULE_KERNEL)
        return "name its file with --vmlinux, or record with intel_pt//u";
    if (module->kind == PMU_MODULE_VDSO)
        return "run pmu-sym on the recording host";
    if (module->kind == PMU_MODULE_UNMAPPED || module->kind == PMU_MODULE_JIT ||
        module->kind == PMU_MODULE_KERNEL_CODE)
        return "no file holds it";
    return "name its file with --exe, --symfs or --debug-dir";
}

char *pmu_pt_describe_module(const struct pmu_catalog *catalog, pmu_id id)
{
    const struct pmu_module *module = &catalog->modules.at[id];
    return pmu_format("%s (%s%s)", pmu_text(catalog, module->path ? module->path : module->name),
                      module->build_id ? "build id " : "no build id",
                      pmu_text(catalog, module->build_id));
}

// The module that is reached most comes first, as it stands for those like it.
void pmu_pt_report_missing_code(const struct pmu_pt_code *code)
{
    const struct pmu_catalog *catalog = &code->decoding->run->catalog;
    PMU_AUTO_VEC(uint64_t) order = {0};
    for (pmu_id id = 0; id < code->modules.count; id++)
        if (code->modules.at[id].misses)
            pmu_vec_push(&order,
                         pmu_pair((uint32_t)PMU_MIN(code->modules.at[id].misses, UINT32_MAX), id));
    pmu_vec_sort(&order, pmu_compare_u64);
    while (order.count) {
        pmu_id id = (pmu_id)order.at[--order.count];
        const struct pmu_pt_module *state = &code->modules.at[id];
        PMU_AUTO_FREE char *module = pmu_pt_describe_module(catalog, id);
        pmu_notes_warn(&code->decoding->findings,
                       "%s: the Intel PT trace is not decoded there, for lack of code (times "
                       "reached, %" PRIu64 "); %s",
                       module, state->misses, advice_for(&catalog->modules.at[id], &state->found));
    }
}
