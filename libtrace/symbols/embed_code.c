#include <linux/perf_event.h>

#include "libtrace/base/sort.h"
#include "libtrace/insn/insn.h"
#include "libtrace/symbols/embed.h"
#include "libtrace/symbols/jit_reuse.h"

enum {
    // How much is stored from the end of a branch on, where no function's bounds are known.
    UNBOUNDED_SIZE = 4096
};

void pmu_heat_deinit(struct pmu_heat *heat)
{
    pmu_each (weights, &heat->events)
        pmu_vec_deinit(weights);
    pmu_vec_deinit(&heat->events);
}

void pmu_heat_add(struct pmu_heat *heat, const struct pmu_batch *batch)
{
    for (size_t row = 0; row < batch->count; row++) {
        pmu_vec_extend_to(&heat->events, (size_t)batch->event[row] + 1);
        pmu_u64_vec *weights = &heat->events.at[batch->event[row]];
        pmu_vec_extend_to(weights, (size_t)batch->location[row] + 1);
        weights->at[batch->location[row]] += PMU_MAX(batch->period[row], 1);
    }
}

struct stretch {
    uint64_t offset, size;
    pmu_id module, symbol;
};

struct embedder {
    struct pmu_namer *namer;
    struct pmu_run *run;
    struct pmu_code_choice choice;
    PMU_SET(struct stretch) stretches;
    struct pmu_decoder *decoder;
    pmu_insn_vec insns;
};

static bool wants_lines(const struct embedder *embedder, pmu_id module)
{
    return embedder->choice.with_lines &&
           pmu_module_is_chosen(embedder->namer->finder->cache.options->profiled, embedder->run,
                                module);
}

static void choose_function(struct embedder *embedder, pmu_id id)
{
    const struct pmu_symbol *symbol = &embedder->run->catalog.symbols.at[id];
    if (symbol->size && !symbol->is_data)
        pmu_set_intern(&embedder->stretches,
                       &(struct stretch){symbol->offset, symbol->size, symbol->module, id});
}

static void choose_sampled(struct embedder *embedder, const pmu_u64_vec *weights, bool only_hot)
{
    size_t symbol_count = embedder->run->catalog.symbols.count;
    PMU_AUTO_FREE uint64_t *of_symbol = pmu_alloc(symbol_count, sizeof(*of_symbol));
    uint64_t total = 0;
    for (pmu_id location = 0; location < weights->count; location++) {
        of_symbol[pmu_naming_of(embedder->run, location).symbol] += weights->at[location];
        total += weights->at[location];
    }
    uint64_t least = only_hot && total ? (total - 1) / PMU_HOT_SHARE + 1 : 1;
    for (pmu_id symbol = 1; symbol < symbol_count; symbol++)
        if (of_symbol[symbol] >= least)
            choose_function(embedder, symbol);
}

static void choose_around(struct embedder *embedder, pmu_id location)
{
    const struct pmu_catalog *catalog = &embedder->run->catalog;
    const struct pmu_location *loc = &catalog->locations.at[location];
    pmu_id symbol = pmu_naming_of(embedder->run, location).symbol;
    if (catalog->symbols.at[symbol].size)
        choose_function(embedder, symbol);
    else if (pmu_module_has_image(catalog->modules.at[loc->module].kind))
        pmu_set_intern(&embedder->stretches,
                       &(struct stretch){loc->offset, UNBOUNDED_SIZE, loc->module});
}

// A compiler's profile gives 0 to the lines that never ran, in whichever part of a function.
static void choose_other_parts(struct embedder *embedder)
{
    PMU_AUTO(pmu_free_at) pmu_u64_vec starts = {0};
    for (size_t i = 0, count = embedder->stretches.count; i < count; i++, starts.count = 0) {
        struct stretch known = embedder->stretches.at[i];
        bool is_done =
            !embedder->namer->renews && pmu_scope_at(embedder->run, known.module, known.offset);
        if (!known.symbol || is_done || !wants_lines(embedder, known.module) ||
            embedder->run->catalog.modules.at[known.module].kind == PMU_MODULE_JIT)
            continue;
        uint64_t address = 0;
        struct pmu_lines *lines =
            pmu_found_lines(pmu_namer_file(embedder->namer, known.module), known.offset, &address);
        if (lines)
            pmu_lines_function_parts(lines, address, &starts);
        pmu_each (start, &starts) {
            uint64_t offset = pmu_offset_of_address(embedder->run, known.module, *start);
            choose_function(embedder, pmu_namer_function(embedder->namer, known.module, offset));
        }
    }
}

static bool has_only_call_stacks(const struct pmu_catalog *catalog)
{
    bool has_any = false;
    pmu_each (event, &catalog->events) {
        if (event->branch_filter & PERF_SAMPLE_BRANCH_CALL_STACK)
            has_any = true;
        else if (event->fields & PMU_FIELD(BRANCH_EDGE))
            return false;
    }
    return has_any;
}

static void name_targets(struct embedder *embedder, const struct pmu_code *row,
                         const struct pmu_elf *file, uint64_t address)
{
    struct pmu_machine_code code = {row->bytes, address,
                                    pmu_isa_of(file->machine, row->kind == PMU_CODE_THUMB)};
    embedder->insns.count = 0;
    pmu_decode_all(embedder->decoder, &code, NULL, 0, &embedder->insns);
    pmu_each (insn, &embedder->insns)
        if (pmu_insn_has_target(insn) && insn->target - address >= row->bytes.size)
            pmu_namer_function(embedder->namer, row->module,
                               pmu_offset_of_address(embedder->run, row->module, insn->target));
}

// "" if the stretch is no function of the file's symbol table.
static const char *linkage_name_of(const struct stretch *stretch, const struct pmu_found *found)
{
    uint64_t address = 0;
    if (!stretch->symbol ||
        !pmu_found_address(found, stretch->offset, PMU_AT_INSTRUCTION, &address))
        return "";
    const struct pmu_table_entry *entry = pmu_binary_extent(found->binary, address).entry;
    return entry && !entry->is_stub ? entry->name : "";
}

static void store_bytes(struct embedder *embedder, const struct stretch *stretch,
                        const struct pmu_found *found, struct pmu_span bytes)
{
    struct pmu_catalog *catalog = &embedder->run->catalog;
    pmu_id name = pmu_intern_text(catalog, linkage_name_of(stretch, found));
    uint64_t start = 0;
    pmu_found_address(found, stretch->offset, PMU_AT_INSTRUCTION, &start);
    for (size_t at = 0; at < bytes.size;) {
        uint64_t end = 0, next_end = 0;
        enum pmu_code_kind kind = pmu_binary_code_kind(found->binary, start + at, &end);
        while (end - start < bytes.size &&
               pmu_binary_code_kind(found->binary, end, &next_end) == kind)
            end = next_end;
        struct pmu_span piece = pmu_span_head(pmu_span_after(bytes, at), end - (start + at));
        struct pmu_code row = {pmu_arena_copy(&catalog->arena, piece), stretch->offset + at,
                               stretch->module, kind, name};
        pmu_vec_push(&catalog->code, row);
        if (kind != PMU_CODE_DATA && embedder->choice.with_targets)
            name_targets(embedder, &row, found->binary->file, start + at);
        at += piece.size;
    }
}

// Only code that was stored before can have some of its lines already.
static void add_line(struct pmu_catalog *catalog, const struct pmu_code_line *line,
                     bool is_new_code)
{
    if (line->scope && is_new_code)
        pmu_vec_push(&catalog->code_lines, *line);
    else if (line->scope)
        pmu_set_intern(&catalog->code_lines, line);
}

static void store_lines(struct pmu_namer *namer, const struct stretch *stretch, uint64_t size,
                        bool is_new_code)
{
    struct pmu_catalog *catalog = &namer->run->catalog;
    uint64_t start = 0;
    struct pmu_lines *lines =
        pmu_found_lines(pmu_namer_file(namer, stretch->module), stretch->offset, &start);
    pmu_id function = catalog->symbols.at[stretch->symbol].name;
    struct pmu_code_line line = {.offset = stretch->offset, .module = stretch->module};
    for (uint64_t at = 0, step = 0; lines && at < size; at += step) {
        uint64_t end = 0;
        pmu_id scope =
            pmu_lines_scope(lines, catalog, start + at, function, namer->inline_naming, &end);
        step = PMU_MIN(PMU_MAX(end - (start + at), 1), size - at);
        if (scope != line.scope) {
            add_line(catalog, &line, is_new_code);
            line = (struct pmu_code_line){stretch->offset + at, 0, stretch->module, scope};
        }
        line.size += step;
    }
    add_line(catalog, &line, is_new_code);
}

// A recorder that has a second pass leaves this to it.
static void store_dumped(struct embedder *embedder, const struct stretch *stretch, bool needs_bytes,
                         bool needs_lines)
{
    struct pmu_namer *namer = embedder->namer;
    struct pmu_catalog *catalog = &embedder->run->catalog;
    const struct pmu_jit_map *map = NULL;
    const struct pmu_jit_function *function = pmu_dumped_function(namer, stretch->module, &map);
    if (!function || function->address != stretch->offset || function->size != stretch->size ||
        namer->finder->cache.options->has_second_pass)
        return;
    uint64_t size = PMU_MIN(function->size, PMU_MAX_STORED_FUNCTION);
    if (needs_bytes)
        pmu_vec_push(
            &catalog->code,
            (struct pmu_code){pmu_arena_copy(&catalog->arena, pmu_span(function->code, size)),
                              stretch->offset, stretch->module});
    for (uint64_t at = 0, end = 0; needs_lines && at < size; at = end) {
        pmu_id scope = pmu_add_jit_scope(catalog, map, function, at, &end);
        end = PMU_MIN(PMU_MAX(end, at + 1), size);
        if (scope)
            pmu_set_intern(
                &catalog->code_lines,
                &(struct pmu_code_line){stretch->offset + at, end - at, stretch->module, scope});
    }
}

// Whether code was stored without the linkage name that its file has.
static bool is_outdated(struct embedder *embedder, const struct stretch *stretch, pmu_id code)
{
    if (!embedder->namer->renews || embedder->run->catalog.code.at[code].linkage_name)
        return false;
    const struct pmu_found *found = pmu_namer_file(embedder->namer, stretch->module);
    return found->binary && *linkage_name_of(stretch, found);
}

static void store(struct embedder *embedder, const struct stretch *stretch)
{
    pmu_id code = pmu_code_at(embedder->run, stretch->module, stretch->offset);
    bool needs_bytes = !code || is_outdated(embedder, stretch, code);
    bool needs_lines =
        wants_lines(embedder, stretch->module) &&
        (needs_bytes || !pmu_scope_at(embedder->run, stretch->module, stretch->offset));
    if (!needs_bytes && !needs_lines)
        return;
    if (embedder->run->catalog.modules.at[stretch->module].kind == PMU_MODULE_JIT) {
        store_dumped(embedder, stretch, needs_bytes, needs_lines);
        return;
    }
    const struct pmu_found *found = pmu_namer_file(embedder->namer, stretch->module);
    if (!found->binary)
        return;
    uint64_t size = PMU_MIN(stretch->size, PMU_MAX_STORED_FUNCTION);
    if (needs_bytes)
        store_bytes(embedder, stretch, found,
                    pmu_span_head(pmu_found_code(found, stretch->offset), size));
    if (needs_lines)
        store_lines(embedder->namer, stretch, size, !code && !found->binary->file->is_debug_only);
}

// Stretches without bounds are joined where they overlap, and end where a function starts.
static void store_all(struct embedder *embedder)
{
    pmu_vec_sort_by(&embedder->stretches, symbol);
    pmu_vec_sort_by(&embedder->stretches, offset);
    pmu_vec_sort_by(&embedder->stretches, module);
    const struct stretch *all = embedder->stretches.at;
    for (size_t next = 0, count = embedder->stretches.count; next < count;) {
        struct stretch stretch = all[next++];
        while (!stretch.symbol && next < count && all[next].module == stretch.module &&
               all[next].offset - stretch.offset <= stretch.size) {
            stretch.size = all[next].offset - stretch.offset;
            if (all[next].symbol)
                break;
            stretch.size += all[next++].size;
        }
        store(embedder, &stretch);
    }
}

void pmu_embed_code(struct pmu_namer *namer, const struct pmu_heat *heat,
                    struct pmu_code_choice choice)
{
    struct embedder embedder = {
        .namer = namer, .run = namer->run, .choice = choice, .decoder = pmu_flow_decoder_create()};
    if (!has_only_call_stacks(&namer->run->catalog)) {
        pmu_each (edge, &namer->run->catalog.edges) {
            choose_around(&embedder, edge->from);
            choose_around(&embedder, edge->to);
        }
    }
    if (choice.with_all_parts)
        choose_other_parts(&embedder);
    pmu_each (weights, &heat->events)
        choose_sampled(&embedder, weights, choice.only_hot);
    store_all(&embedder);
    pmu_decoder_destroy(embedder.decoder);
    pmu_vec_deinit(&embedder.insns);
    pmu_set_deinit(&embedder.stretches);
}
