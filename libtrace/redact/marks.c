// Finds the rows of a catalog that are still in use.
#include "libtrace/insn/insn.h"
#include "libtrace/model/names.h"
#include "libtrace/model/ranges.h"
#include "libtrace/redact/copy.h"

bool pmu_is_kernel_module(const struct pmu_run *run, pmu_id id)
{
    const struct pmu_module *module = &run->catalog.modules.at[id];
    return pmu_is_kernel_code(module->kind) || module->mode == PMU_MODE_KERNEL ||
           module->mode == PMU_MODE_GUEST_KERNEL || module->mode == PMU_MODE_HYPERVISOR;
}

static bool is_marked(const struct pmu_copy *copy, enum pmu_dictionary dictionary, pmu_id id)
{
    return copy->new.ids[dictionary].at[id];
}

// Marks all that the marked rows refer to, but strings. A row refers only to earlier ones, so one
// pass from the last row to the first follows every chain.
static void follow_references(struct pmu_copy *copy)
{
    for (enum pmu_dictionary from = PMU_DICTIONARY_LIMIT; --from > PMU_STRINGS;) {
        const struct pmu_layout *layout = &pmu_dictionary_layouts[from];
        const struct pmu_set *rows = pmu_dictionary_rows(&copy->from->catalog, from);
        for (pmu_id id = (pmu_id)rows->count; --id;) {
            const char *row = (const char *)rows->at + id * layout->row_size;
            for (unsigned i = 0; is_marked(copy, from, id) && i < layout->member_count; i++) {
                enum pmu_dictionary to = layout->members[i].refers_to;
                if (to > PMU_STRINGS && (to != PMU_SCOPES || copy->keeps_lines))
                    pmu_mark(copy, to,
                             *(const pmu_id *)(const void *)(row + layout->members[i].offset));
            }
        }
    }
}

// Marks each row of a dictionary that meets a condition.
#define MARK_WHERE(copy, dictionary, row, set, condition) \
    pmu_each (row, &(copy)->from->catalog.set)            \
        if (condition)                                    \
    pmu_mark(copy, dictionary, (pmu_id)((row) - (copy)->from->catalog.set.at))

static bool is_last_naming(const struct pmu_run *run, const struct pmu_naming *naming)
{
    struct pmu_naming last = pmu_naming_of(run, naming->location);
    return last.symbol == naming->symbol && last.scope == naming->scope;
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
            pmu_mark(copy, PMU_SYMBOLS, pmu_function_at(run, piece->module, offset));
        }
    }
}

// The module and linkage name of the function that holds an offset, which all its parts share.
static uint64_t function_key(const struct pmu_run *run, pmu_id module, uint64_t offset)
{
    const struct pmu_scope *scopes = run->catalog.scopes.at;
    pmu_id scope = pmu_scope_at(run, module, offset);
    while (scopes[scope].outer)
        scope = scopes[scope].outer;
    return scopes[scope].linkage_name ? pmu_pair(module, scopes[scope].linkage_name) : 0;
}

// A compiler's profile needs the cold parts of the marked functions too.
static void mark_other_parts(struct pmu_copy *copy)
{
    const struct pmu_run *run = copy->from;
    PMU_AUTO(pmu_map_deinit) struct pmu_map functions = {0};
    for (pmu_id id = 1; id < run->catalog.code.count; id++) {
        const struct pmu_code *piece = &run->catalog.code.at[id];
        uint64_t key = function_key(run, piece->module, piece->offset);
        if (key && is_marked(copy, PMU_CODE, id))
            pmu_map_slot(&functions, key);
    }
    MARK_WHERE(copy, PMU_CODE, piece, code,
               pmu_map_find(&functions, function_key(run, piece->module, piece->offset)));
}

// Keeps the code at the marked locations, and the rest of their functions. The kernel's code has
// addresses in it, so none of that is kept.
static void mark_code(struct pmu_copy *copy)
{
    const struct pmu_run *run = copy->from;
    const struct pmu_catalog *catalog = &run->catalog;
    PMU_AUTO(pmu_ranges_deinit) struct pmu_ranges functions = {0};
    for (pmu_id id = 1; id < catalog->symbols.count; id++) {
        const struct pmu_symbol *symbol = &catalog->symbols.at[id];
        if (is_marked(copy, PMU_SYMBOLS, id) && !symbol->is_data)
            pmu_ranges_add(&functions, symbol->module, symbol->offset, symbol->size, 1);
    }
    for (pmu_id id = 1; id < catalog->locations.count; id++) {
        const struct pmu_location *loc = &catalog->locations.at[id];
        if (is_marked(copy, PMU_LOCATIONS, id))
            pmu_mark(copy, PMU_CODE, pmu_code_at(run, loc->module, loc->offset));
    }
    mark_other_parts(copy);
    struct pmu_decoder *decoder = pmu_flow_decoder_create();
    for (pmu_id id = 1; id < catalog->code.count; id++) {
        const struct pmu_code *piece = &catalog->code.at[id];
        if (!is_marked(copy, PMU_CODE, id) &&
            !pmu_ranges_find(&functions, piece->module, piece->offset))
            continue;
        bool is_kernel = pmu_is_kernel_module(run, piece->module) ||
                         pmu_shown_address(run, piece->module, piece->offset) >> 63;
        copy->new.ids[PMU_CODE].at[id] = !is_kernel;
        if (is_kernel)
            pmu_count_dropped(copy, "kernel_code_bytes", piece->bytes.size);
        else
            mark_targets(copy, decoder, piece);
    }
    pmu_decoder_destroy(decoder);
}

void pmu_mark_what_is_reached(struct pmu_copy *copy)
{
    struct pmu_run *run = copy->from;
    pmu_vec_extend_to(&copy->new.ids[PMU_STRINGS], run->catalog.strings.count);
    for (enum pmu_dictionary each = PMU_STRINGS + 1; each < PMU_DICTIONARY_LIMIT; each++)
        pmu_vec_extend_to(&copy->new.ids[each], pmu_dictionary_rows(&run->catalog, each)->count);
    // An event without samples counted none, so every event is kept, under its old id.
    MARK_WHERE(copy, PMU_EVENTS, event, events, true);
    follow_references(copy);
    MARK_WHERE(copy, PMU_NAMINGS, naming, namings,
               is_marked(copy, PMU_LOCATIONS, naming->location) && is_last_naming(run, naming));
    follow_references(copy);
    if (copy->keeps_code)
        mark_code(copy);
    MARK_WHERE(copy, PMU_CODE_LINES, line, code_lines,
               is_marked(copy, PMU_CODE, pmu_code_at(run, line->module, line->offset)));
    follow_references(copy);

    PMU_AUTO(pmu_map_deinit) struct pmu_map spaces = {0};
    for (pmu_id id = 0; id < run->catalog.threads.count; id++)
        pmu_map_slot(&spaces,
                     is_marked(copy, PMU_THREADS, id) ? run->catalog.threads.at[id].space : 0);
    MARK_WHERE(copy, PMU_MAPPINGS, mapping, mappings,
               is_marked(copy, PMU_MODULES, mapping->module) &&
                   pmu_map_find(&spaces, mapping->space));
    MARK_WHERE(copy, PMU_IMAGES, image, images,
               is_marked(copy, PMU_MODULES, image->module) &&
                   image == pmu_image_of(run, image->module));
    // A kernel's segments hold the addresses that it was linked for, where it may well have run.
    MARK_WHERE(copy, PMU_SEGMENTS, segment, segments,
               is_marked(copy, PMU_MODULES, segment->module) &&
                   !pmu_is_kernel_module(run, segment->module) && !(segment->address >> 63));
}
