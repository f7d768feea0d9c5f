#include "libtrace/reports/annotate/functions.h"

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

enum {
    DATA_WORD_SIZE = 4
};

struct decoding {
    const struct pmu_annotation *annotation;
    const struct pmu_function *function;
    size_t next; // the first of its locations that has no row yet
    pmu_code_rows *rows;
};

static uint64_t sampled_offset(const struct decoding *decoding, size_t number)
{
    pmu_id location = decoding->function->locations.at[number];
    return decoding->annotation->store->catalog.locations.at[location].offset;
}

static bool has_sample_until(const struct decoding *decoding, uint64_t offset)
{
    return decoding->next < decoding->function->locations.count &&
           sampled_offset(decoding, decoding->next) <= offset;
}

static void add_bare_sample(struct decoding *decoding)
{
    struct pmu_code_row row = {.offset = sampled_offset(decoding, decoding->next),
                               .location = decoding->function->locations.at[decoding->next],
                               .is_sampled = true};
    row.insn.address =
        pmu_shown_address(decoding->annotation->store, decoding->function->module, row.offset);
    pmu_vec_push(decoding->rows, row);
    decoding->next++;
}

static void add_instruction(struct decoding *decoding, struct pmu_code_row row)
{
    while (has_sample_until(decoding, row.offset) &&
           sampled_offset(decoding, decoding->next) < row.offset)
        add_bare_sample(decoding);
    row.is_sampled = has_sample_until(decoding, row.offset);
    if (row.is_sampled)
        row.location = decoding->function->locations.at[decoding->next++];
    pmu_vec_push(decoding->rows, row);
}

// Adds the function's instructions from `offset` to the end of a piece, and returns that end.
static uint64_t decode_piece(struct decoding *decoding, pmu_id piece, uint64_t offset)
{
    const struct pmu_run *store = decoding->annotation->store;
    const struct pmu_code *stored = &store->catalog.code.at[piece];
    struct pmu_machine_code code = pmu_stored_code(store, piece);
    code.address += offset - stored->offset;
    code.bytes = pmu_span_head(pmu_span_after(code.bytes, offset - stored->offset),
                               decoding->function->end - offset);

    PMU_AUTO(pmu_free_at) pmu_u64_vec starts = {0};
    for (size_t i = decoding->next; i < decoding->function->locations.count; i++) {
        uint64_t distance = sampled_offset(decoding, i) - offset;
        if (distance < code.bytes.size)
            pmu_vec_push(&starts, code.address + distance);
    }
    PMU_AUTO(pmu_free_at) pmu_insn_vec insns = {0};
    if (stored->kind != PMU_CODE_DATA)
        pmu_decode_all(decoding->annotation->decoder, &code, starts.at, starts.count, &insns);
    for (size_t at = 0; stored->kind == PMU_CODE_DATA && at < code.bytes.size; at += DATA_WORD_SIZE)
        pmu_vec_push(&insns, (struct pmu_insn){
                                 code.address + at,
                                 .size = (uint32_t)PMU_MIN(code.bytes.size - at, DATA_WORD_SIZE)});
    pmu_each (insn, &insns)
        add_instruction(
            decoding, (struct pmu_code_row){*insn, offset + (insn->address - code.address), piece});
    return offset + code.bytes.size;
}

void pmu_decode_function(const struct pmu_annotation *annotation,
                         const struct pmu_function *function, pmu_code_rows *rows)
{
    const struct pmu_run *store = annotation->store;
    struct decoding decoding = {annotation, function, 0, rows};
    for (uint64_t offset = function->start; offset < function->end;) {
        pmu_id piece = pmu_code_at(store, function->module, offset);
        if (piece) {
            uint64_t end = decode_piece(&decoding, piece, offset);
            offset = end > offset ? end : function->end;
            continue;
        }
        // Across a gap in the code, the next sample is the only sign of where it resumes.
        while (has_sample_until(&decoding, offset))
            add_bare_sample(&decoding);
        if (!has_sample_until(&decoding, UINT64_MAX))
            break;
        uint64_t sampled = sampled_offset(&decoding, decoding.next);
        piece = pmu_code_at(store, function->module, sampled);
        offset = piece ? PMU_MAX(store->catalog.code.at[piece].offset, offset + 1) : sampled;
    }
    while (has_sample_until(&decoding, UINT64_MAX))
        add_bare_sample(&decoding);
}
