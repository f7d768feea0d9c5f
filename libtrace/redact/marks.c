// Finds the rows of a catalog that are still in use. A row refers only to earlier ones, so one pass
// from the last row to the first follows every chain.
#include "libtrace/insn/insn.h"
#include "libtrace/model/names.h"
#include "libtrace/model/ranges.h"
#include "libtrace/redact/copy.h"

bool pmu_is_kernel_module(const struct pmu_run *run, pmu_id id)
{
    const struct pmu_module *module = &run->catalog.modules.at[id];
    return module->kind == PMU_MODULE_KERNEL || module->kind == PMU_MODULE_KERNEL_MODULE ||
           module->kind == PMU_MODULE_KERNEL_CODE || module->mode == PMU_MODE_KERNEL ||
           module->mode == PMU_MODE_GUEST_KERNEL || module->mode == PMU_MODE_HYPERVISOR;
}

static void mark_locations(struct pmu_copy *copy)
{
    const struct pmu_catalog *catalog = &copy->from->catalog;
    for (size_t id = catalog->frames.count; --id;) {
        if (copy->frames.at[id]) {
            pmu_mark(&copy->frames, catalog->frames.at[id].caller);
            pmu_mark(&copy->locations, catalog->frames.at[id].location);
        }
    }
    for (size_t id = catalog->edges.count; --id;) {
        if (copy->edges.at[id]) {
            pmu_mark(&copy->locations, catalog->edges.at[id].from);
            pmu_mark(&copy->locations, catalog->edges.at[id].to);
        }
    }
}

// Adds the locations, and the functions around them, to `used`.
static void mark_names(struct pmu_copy *copy, struct pmu_ranges *used)
{
    const struct pmu_catalog *catalog = &copy->from->catalog;
    for (pmu_id id = 1; id < catalog->locations.count; id++) {
        if (!copy->locations.at[id])
            continue;
        const struct pmu_location *place = &catalog->locations.at[id];
        struct pmu_naming naming = pmu_naming_of(copy->from, id);
        const struct pmu_symbol *symbol = &catalog->symbols.at[naming.symbol];
        if (!copy->symbols.at[naming.symbol] && !symbol->is_data)
            pmu_ranges_add(used, symbol->module, symbol->offset, symbol->size, 1);
        pmu_mark(&copy->modules, place->module);
        pmu_mark(&copy->modules, symbol->module);
        pmu_mark(&copy->symbols, naming.symbol);
        pmu_mark(&copy->scopes, copy->keeps_lines ? naming.scope : 0);
        pmu_mark(&copy->code, pmu_code_at(copy->from, place->module, place->offset));
    }
}

// A listing names the functions that the code calls.
static void mark_targets(struct pmu_copy *copy, struct pmu_decoder *decoder,
                         const struct pmu_code *piece)
{
    const struct pmu_run *run = copy->from;
    struct pmu_machine_code code = {
        piece->bytes, pmu_shown_address(run, piece->module, piece->offset),
        pmu_isa_of(pmu_image_of(run, piece->module)->machine, piece->kind == PMU_CODE_THUMB)};
    PMU_AUTO(pmu_free_at) pmu_insn_vec insns = {0};
    if (piece->kind != PMU_CODE_DATA)
        pmu_decode_all(decoder, &code, NULL, 0, &insns);
    pmu_each (insn, &insns) {
        if (pmu_insn_has_target(insn)) {
            uint64_t offset = pmu_offset_of_address(run, piece->module, insn->target);
            pmu_mark(&copy->symbols, pmu_function_at(run, piece->module, offset));
        }
    }
}

// The kernel's code has addresses in it, so none is kept.
static void mark_code(struct pmu_copy *copy, struct pmu_ranges *used)
{
    const struct pmu_run *run = copy->from;
    struct pmu_decoder *decoder = pmu_flow_decoder_create();
    for (pmu_id id = 1; id < run->catalog.code.count; id++) {
        const struct pmu_code *piece = &run->catalog.code.at[id];
        bool is_used = copy->code.at[id] || pmu_ranges_find(used, piece->module, piece->offset);
        bool is_kernel = pmu_is_kernel_module(run, piece->module) ||
                         pmu_shown_address(run, piece->module, piece->offset) >> 63;
        if (is_used && is_kernel && copy->keeps_code)
            pmu_count_dropped(copy, "kernel_code_bytes", piece->bytes.size);
        copy->code.at[id] = is_used && !is_kernel && copy->keeps_code;
        if (copy->code.at[id])
            mark_targets(copy, decoder, piece);
    }
    pmu_decoder_destroy(decoder);
}

static void mark_lines(struct pmu_copy *copy)
{
    const struct pmu_catalog *catalog = &copy->from->catalog;
    pmu_each (line, &catalog->code_lines)
        if (copy->code.at[pmu_code_at(copy->from, line->module, line->offset)])
            pmu_mark(&copy->scopes, line->scope);
    for (size_t id = catalog->scopes.count; --id;)
        if (copy->scopes.at[id])
            pmu_mark(&copy->scopes, catalog->scopes.at[id].outer);
}

void pmu_mark_what_is_reached(struct pmu_copy *copy)
{
    const struct pmu_catalog *catalog = &copy->from->catalog;
    pmu_vec_extend_to(&copy->threads, catalog->threads.count);
    pmu_vec_extend_to(&copy->modules, catalog->modules.count);
    pmu_vec_extend_to(&copy->locations, catalog->locations.count);
    pmu_vec_extend_to(&copy->frames, catalog->frames.count);
    pmu_vec_extend_to(&copy->edges, catalog->edges.count);
    pmu_vec_extend_to(&copy->symbols, catalog->symbols.count);
    pmu_vec_extend_to(&copy->scopes, catalog->scopes.count);
    pmu_vec_extend_to(&copy->code, catalog->code.count);

    PMU_AUTO(pmu_ranges_deinit) struct pmu_ranges used = {0};
    mark_locations(copy);
    mark_names(copy, &used);
    mark_code(copy, &used);
    mark_lines(copy);
}
