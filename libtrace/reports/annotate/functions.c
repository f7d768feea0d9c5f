#include "libtrace/reports/annotate/functions.h"

#include "libtrace/code/loop_forest.h"
#include "libtrace/model/names.h"

void pmu_functions_deinit(struct pmu_functions *functions)
{
    pmu_each (function, functions)
        pmu_vec_deinit(&function->locations);
    pmu_vec_deinit(functions);
    pmu_costs_deinit(&functions->costs);
    pmu_vec_deinit(&functions->order);
}

static struct pmu_function function_around(const struct pmu_run *store, pmu_id location)
{
    struct pmu_location place = store->catalog.locations.at[location];
    struct pmu_function function = {place.module, pmu_naming_of(store, location).symbol};
    const struct pmu_symbol *symbol = &store->catalog.symbols.at[function.symbol];
    pmu_id piece = pmu_code_at(store, place.module, place.offset);
    const struct pmu_code *code = &store->catalog.code.at[piece];
    function.start = function.symbol ? symbol->offset : piece ? code->offset : place.offset;
    function.end = symbol->size ? symbol->offset + symbol->size : code->offset + code->bytes.size;
    return function;
}

static int compare_locations(const void *left, const void *right, void *context)
{
    const struct pmu_location *places = context;
    const struct pmu_location *a = &places[*(const pmu_id *)left];
    const struct pmu_location *b = &places[*(const pmu_id *)right];
    return a->module != b->module ? PMU_COMPARE(a->module, b->module)
                                  : PMU_COMPARE(a->offset, b->offset);
}

static int compare_shares(const void *left, const void *right, void *context)
{
    const double *shares = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return shares[a] != shares[b] ? PMU_COMPARE(shares[b], shares[a]) : PMU_COMPARE(a, b);
}

struct pmu_functions pmu_functions_of(const struct pmu_annotation *annotation)
{
    const struct pmu_run *store = annotation->store;
    PMU_AUTO_VEC(pmu_id) sampled = {0};
    for (pmu_id location = 0; location < store->catalog.locations.count; location++) {
        if (pmu_costs_have(&annotation->costs, location))
            pmu_vec_push(&sampled, location);
    }
    struct pmu_functions functions = {0};
    if (!sampled.count)
        return functions;
    qsort_r(sampled.at, sampled.count, sizeof(pmu_id), compare_locations,
            store->catalog.locations.at);

    struct identity {
        pmu_id module, symbol;
        uint64_t start;
    };
    PMU_SET(struct identity) known = {0};
    pmu_vec_reserve(&functions, 1);
    pmu_vec_reserve(&functions.order, 1);
    pmu_each (location, &sampled) {
        struct pmu_function found = function_around(store, *location);
        uint32_t number =
            pmu_set_intern(&known, &(struct identity){found.module, found.symbol, found.start});
        if (number == functions.count) {
            pmu_vec_push(&functions, found);
            pmu_vec_push(&functions.order, number);
        }
        functions.at[number].end = PMU_MAX(functions.at[number].end, found.end);
        pmu_vec_push(&functions.at[number].locations, *location);
        pmu_costs_add_item(&functions.costs, number, &annotation->costs, *location);
    }
    pmu_set_deinit(&known);

    PMU_AUTO_FREE double *shares = pmu_alloc(functions.count, sizeof(*shares));
    for (size_t i = 0; i < functions.count; i++)
        shares[i] = pmu_costs_top_share(&functions.costs, &annotation->events, i);
    qsort_r(functions.order.at, functions.count, sizeof(uint32_t), compare_shares, shares);
    return functions;
}

// ---- Instructions ----

// Adds the function's instructions from the piece that holds `offset` up to the next gap in the
// stored code. Those below `*listed` are there already.
static void add_code(struct pmu_code_reader *code, const struct pmu_function *function,
                     uint64_t offset, uint64_t *listed, pmu_code_rows *rows)
{
    for (const struct pmu_decoded_code *piece = NULL;
         offset >= *listed && offset < function->end &&
         (piece = pmu_decoded_bytes_at(code, function->module, offset));
         offset = *listed) {
        pmu_each (insn, &piece->insns) {
            uint64_t at = pmu_insn_offset(piece, insn);
            if (at >= *listed && at < function->end)
                pmu_vec_push(rows, (struct pmu_code_row){*insn, at, piece});
        }
        *listed = piece->offset + PMU_MIN(piece->code.bytes.size, function->end - piece->offset);
    }
}

// A node for each instruction. An indirect jump is taken to reach, by way of the last node, any
// instruction that nothing else reaches.
static struct pmu_cfg cfg_of(const pmu_code_rows *insns)
{
    struct pmu_cfg cfg = {0};
    uint64_t end = 0;
    pmu_each (row, insns) {
        pmu_vec_push(&cfg.starts, row->offset);
        end = row->offset + row->insn.size;
    }
    pmu_vec_push(&cfg.starts, end);
    uint32_t last = (uint32_t)insns->count;
    for (uint32_t node = 0; node < last; node++) {
        const struct pmu_insn *insn = &insns->at[node].insn;
        pmu_cfg_add_insn_arcs(&cfg, insn, insns->at[node].offset);
        if (insn->kind == PMU_INSN_JUMP && insn->is_indirect)
            pmu_cfg_add_arc(&cfg, (struct pmu_cfg_arc){node, last});
    }
    PMU_AUTO_FREE bool *is_reached = pmu_alloc(cfg.starts.count, sizeof(*is_reached));
    pmu_each (arc, &cfg.arcs)
        is_reached[arc->to] = true;
    for (uint32_t node = 1; node < last; node++)
        if (!is_reached[node])
            pmu_cfg_add_arc(&cfg, (struct pmu_cfg_arc){last, node});
    pmu_cfg_index_arcs(&cfg);
    return cfg;
}

static void mark_loops(const struct pmu_cfg *cfg, pmu_code_rows *insns)
{
    PMU_AUTO(pmu_loop_forest_deinit) struct pmu_loop_forest loops = pmu_loop_forest_of(cfg);
    for (uint32_t node = 0; node < insns->count; node++) {
        struct pmu_code_row *row = &insns->at[node];
        row->loop = pmu_loop_of(&loops, node);
        row->loop_depth = loops.at[row->loop].depth;
        row->begins_loop = pmu_is_loop_head(&loops, node);
        for (uint32_t arc = cfg->first_arc.at[node]; arc < cfg->first_arc.at[node + 1]; arc++) {
            uint32_t to = cfg->arcs.at[arc].to;
            row->ends_loop |= loops.at[pmu_common_loop(&loops, node, to)].head == to;
        }
    }
}

void pmu_list_function(struct pmu_annotation *annotation, const struct pmu_function *function,
                       pmu_code_rows *rows)
{
    const struct pmu_location *locations = annotation->store->catalog.locations.at;
    PMU_AUTO(pmu_free_at) pmu_code_rows insns = {0};
    uint64_t listed = function->start;
    add_code(&annotation->code, function, function->start, &listed, &insns);
    // After a gap in the code, a sample is the only sign of where it resumes.
    pmu_each (location, &function->locations)
        add_code(&annotation->code, function, locations[*location].offset, &listed, &insns);
    PMU_AUTO(pmu_cfg_deinit) struct pmu_cfg cfg = cfg_of(&insns);
    mark_loops(&cfg, &insns);

    size_t next = 0;
    pmu_each (location, &function->locations) {
        struct pmu_code_row row = {.offset = locations[*location].offset};
        row.insn.address = pmu_shown_address(annotation->store, function->module, row.offset);
        while (next < insns.count && insns.at[next].offset < row.offset)
            pmu_vec_push(rows, insns.at[next++]);
        if (next < insns.count && insns.at[next].offset == row.offset)
            row = insns.at[next++];
        else if (next) // it lies within the instruction before it, or after the code
            row.loop = insns.at[next - 1].loop;
        row.location = *location;
        row.is_sampled = true;
        pmu_vec_push(rows, row);
    }
    while (next < insns.count)
        pmu_vec_push(rows, insns.at[next++]);
}
