#include "libtrace/reports/branches/row_builder.h"

static void forget_sums(struct pmu_row_builder *builder)
{
    pmu_set_deinit(&builder->wholes);
    pmu_vec_deinit(&builder->totals);
    pmu_set_deinit(&builder->sum_keys);
    pmu_vec_deinit(&builder->sums);
    pmu_histograms_deinit(&builder->lines.histograms);
}

void pmu_row_builder_deinit(struct pmu_row_builder *builder)
{
    forget_sums(builder);
    pmu_vec_deinit(&builder->keys);
    pmu_vec_deinit(&builder->modules);
    pmu_vec_deinit(&builder->functions);
    pmu_vec_deinit(&builder->source_lines);
    pmu_aggregate_deinit(&builder->lines);
    pmu_comparison_deinit(&builder->comparison);
    pmu_vec_deinit(&builder->entries);
    pmu_vec_deinit(&builder->ends);
    for (size_t outcome = 0; outcome < PMU_OUTCOMES; outcome++)
        pmu_vec_deinit(&builder->cycles[outcome]);
    pmu_buffer_deinit(&builder->text);
}

// ---- Names ----

static const char **cached(pmu_text_cache *cache, pmu_id id)
{
    pmu_vec_extend_to(cache, (size_t)id + 1);
    return &cache->at[id];
}

const char *pmu_module_text(struct pmu_row_builder *builder, pmu_id module)
{
    const char **text = cached(&builder->modules, module);
    if (!*text)
        *text = pmu_table_keep(builder->table, pmu_span_of(pmu_module_name(builder->run, module)));
    return *text;
}

const char *pmu_function_text(struct pmu_row_builder *builder, struct pmu_code_location at)
{
    const char **text = cached(&builder->functions, at.symbol);
    if (!*text || !at.symbol) { // outside any function, an address stands for it
        size_t start = builder->text.count;
        pmu_put_function_at(&builder->text, builder->merged, at);
        *text =
            pmu_table_keep(builder->table, pmu_span_after(pmu_buffer_span(&builder->text), start));
        builder->text.count = start;
    }
    return *text;
}

// "+0x10" within a function, after its name unless that is `known`.
static void put_end(struct pmu_row_builder *builder, struct pmu_code_location at, pmu_id known)
{
    const struct pmu_symbol *symbol = &builder->run->catalog.symbols.at[at.symbol];
    if (!symbol->name) {
        pmu_put_symoff(&builder->text, builder->merged, at);
        return;
    }
    if (at.symbol != known)
        pmu_put(&builder->text, pmu_function_text(builder, at));
    pmu_put(&builder->text, "+0x");
    pmu_put_hex(&builder->text, at.offset - symbol->offset);
}

// "main+0x10..+0x2c", or "main+0x2c..work+0x0".
static const char *place_of(struct pmu_row_builder *builder, const struct pmu_code_location *ends)
{
    put_end(builder, ends[0], 0);
    if (ends[1].module != ends[0].module || ends[1].offset != ends[0].offset) {
        pmu_put(&builder->text, "..");
        put_end(builder, ends[1], ends[0].symbol);
    }
    return pmu_built_text(builder).text;
}

static void put_place_parts(struct pmu_row_builder *builder, const struct pmu_code_location *ends,
                            struct pmu_cell *parts)
{
    for (size_t end = 0; end < 2; end++) {
        const struct pmu_symbol *symbol = &builder->run->catalog.symbols.at[ends[end].symbol];
        if (!symbol->name)
            continue;
        put_end(builder, ends[end], 0);
        parts[PMU_FROM_PLACE + end] = pmu_built_text(builder);
        if (ends[end].symbol == ends[0].symbol)
            parts[PMU_FROM_OFFSET + end] = pmu_cell_address(ends[end].offset - symbol->offset);
    }
}

// ---- The keys of an item ----

static bool has_key(const struct pmu_row_builder *builder, enum pmu_key_origin origin, unsigned end)
{
    pmu_each (key, &builder->keys)
        if (key->origin == origin && key->end == end)
            return true;
    return false;
}

bool pmu_sums_by_source(const struct pmu_row_builder *builder)
{
    return has_key(builder, PMU_FROM_LINE, 0) || has_key(builder, PMU_FROM_INLINE, 0) ||
           has_key(builder, PMU_FROM_INLINE_CHAIN, 0);
}

// The innermost function first, as in "dot < multiply < main".
static void put_inline_chain(struct pmu_row_builder *builder, struct pmu_code_location at)
{
    const struct pmu_scope *scopes = builder->run->catalog.scopes.at;
    PMU_AUTO_BUFFER scratch = {0};
    for (pmu_id scope = at.scope; scopes[scope].outer; scope = scopes[scope].outer) {
        pmu_put_function_name(&builder->text,
                              pmu_function_of_scope(builder->run, 0, scope, &scratch));
        pmu_put(&builder->text, " < ");
    }
    pmu_put_function_at(&builder->text, builder->merged, at);
}

static pmu_value_id take_value(struct pmu_row_builder *builder)
{
    pmu_value_id value = pmu_value_of_text(&builder->lines.tuples, pmu_buffer_span(&builder->text));
    builder->text.count = 0;
    return value;
}

static pmu_value_id value_of_item(struct pmu_row_builder *builder, const struct pmu_view_item *item,
                                  struct pmu_report_key key)
{
    struct pmu_code_location at = item->ends[key.end];
    if (key.origin == PMU_FROM_FUNCTION || key.origin == PMU_FROM_INLINE) {
        struct pmu_function_name function =
            key.origin == PMU_FROM_INLINE && builder->run->catalog.scopes.at[at.scope].outer
                ? pmu_function_of_scope(builder->run, 0, at.scope, &builder->text)
                : pmu_function_shown_at(builder->merged, at, &builder->text);
        builder->text.count = 0;
        if (has_key(builder, PMU_FROM_MODULE, key.end))
            function.module = "";
        return pmu_value_of_function(&builder->lines.tuples, function);
    }
    if (key.origin == PMU_FROM_MODULE)
        pmu_put(&builder->text, pmu_module_name(builder->run, at.module));
    else if (key.origin == PMU_FROM_LINE)
        pmu_put_source_line(&builder->text, builder->run, at.scope);
    else if (key.origin == PMU_FROM_ADDRESS)
        pmu_put_cell(&builder->text, pmu_address_cell(builder, at));
    else if (key.origin == PMU_FROM_INLINE_CHAIN)
        put_inline_chain(builder, at);
    else if (key.origin == PMU_FROM_CYCLES && item->cycles)
        pmu_put_decimal(&builder->text, item->cycles);
    else if (key.origin == PMU_FROM_KIND && pmu_branch_kind_name(item->kind))
        pmu_put(&builder->text, pmu_branch_kind_name(item->kind));
    return take_value(builder);
}

static pmu_tuple tuple_of_item(struct pmu_row_builder *builder, const struct pmu_view_item *item)
{
    struct pmu_tuples *tuples = &builder->lines.tuples;
    pmu_tuple tuple = builder->context;
    for (size_t i = 0; i < builder->keys.count; i++)
        if (builder->keys.at[i].origin >= PMU_FROM_KIND)
            tuple =
                pmu_tuple_with(tuples, tuple, i, value_of_item(builder, item, builder->keys.at[i]));
    return tuple;
}

// Only the functions that have a qualifier need a note.
static pmu_tuple functions_of_item(struct pmu_row_builder *builder,
                                   const struct pmu_view_item *item)
{
    pmu_value_id values[2] = {0};
    for (unsigned end = 0; end < 2; end++) {
        pmu_id symbol = item->ends[end].symbol;
        if (builder->run->catalog.symbols.at[symbol].qualifier &&
            (!pmu_is_summing(builder) || has_key(builder, PMU_FROM_FUNCTION, end)))
            values[end] = pmu_merged_function(builder->merged, symbol);
    }
    return values[0] || values[1] ? pmu_tuple_of_values(&builder->merged->functions, values) : 0;
}

// ---- Items into rows ----

static void add_sums(struct pmu_branch_sums *sums, const struct pmu_branch_sums *more)
{
    sums->weight += more->weight;
    sums->count += more->count;
    pmu_outcomes_add(&sums->taken, more->taken);
    pmu_outcomes_add(&sums->not_taken, more->not_taken);
    sums->cycles += more->cycles;
    sums->timed += more->timed;
    sums->saturated += more->saturated;
    sums->trips += more->trips;
    sums->exits += more->exits;
    sums->timed_insns += more->timed_insns;
    pmu_penalty_add(&sums->penalty, more->penalty);
}

static struct pmu_report_entry *add_entry(struct pmu_row_builder *builder,
                                          const struct pmu_view_item *item, pmu_tuple tuple)
{
    pmu_vec_push(&builder->entries,
                 (struct pmu_report_entry){.module = item->ends[0].module,
                                           .tuple = tuple,
                                           .functions = functions_of_item(builder, item),
                                           .variant = builder->variant,
                                           .whole = builder->whole});
    return &builder->entries.at[builder->entries.count - 1];
}

static void add_rows(struct pmu_row_builder *builder, struct pmu_report_entry *entry,
                     const struct pmu_view_item *item)
{
    builder->entry = entry;
    entry->size = entry->order = (struct pmu_row_size){item->sums.weight, item->sums.count};
    entry->first_row = (uint32_t)builder->table->row_count;
    builder->request->view->add_rows(builder, item);
    for (size_t row = entry->first_row; builder->place_parts && row < builder->table->row_count;
         row++)
        put_place_parts(builder, item->ends,
                        pmu_table_row(builder->table, row) + builder->place_parts);
}

static void add_to_sum(struct pmu_row_builder *builder, const struct pmu_view_item *item)
{
    pmu_tuple tuple = tuple_of_item(builder, item);
    uint32_t sum = pmu_set_intern(&builder->sum_keys, &tuple);
    if (sum == builder->sums.count) {
        add_entry(builder, item, tuple);
        pmu_vec_extend_to(&builder->sums, (size_t)sum + 1);
    }
    add_sums(&builder->sums.at[sum], &item->sums);
    for (unsigned outcome = 0; item->range && outcome < PMU_OUTCOMES; outcome++)
        pmu_each (bin, &builder->cycles[outcome])
            pmu_histograms_add(&builder->lines.histograms,
                               (struct pmu_bin_key){sum, outcome, bin->value}, bin->count);
}

void pmu_set_context(struct pmu_row_builder *builder, pmu_tuple context)
{
    const struct pmu_tuples *tuples = &builder->lines.tuples;
    size_t time;
    pmu_value_id interval = 0;
    if (builder->request->sort.count > 1 && pmu_tuples_find_key(tuples, "time", &time)) {
        interval = pmu_tuple_values(tuples, context)[time];
        if (!builder->table->title.count)
            pmu_table_add_phrase(builder->table, ", with shares of each interval", false);
    }
    builder->context = context;
    builder->variant = pmu_comparison_variant(&builder->comparison, context);
    builder->whole =
        pmu_set_intern(&builder->wholes, &(uint64_t){pmu_pair(builder->variant, interval)});
    pmu_vec_extend_to(&builder->totals, builder->wholes.count);
}

bool pmu_add_item(struct pmu_row_builder *builder, const struct pmu_view_item *item)
{
    struct pmu_selection *selection = &builder->request->selection;
    bool is_picked = pmu_selection_has(selection, builder->merged, item->ends[0]);
    if (builder->request->view->is_of_edges)
        is_picked |= pmu_selection_has(selection, builder->merged, item->ends[1]);
    if (!is_picked)
        return false;
    builder->totals.at[builder->whole].weight += item->sums.weight;
    builder->totals.at[builder->whole].count += item->sums.count;
    is_picked = pmu_selection_starts_at(selection, builder->merged, item->ends[0]);
    if (is_picked && item->range)
        pmu_range_histograms(&builder->flow, item->range, builder->cycles);
    if (pmu_is_summing(builder)) {
        if (is_picked)
            add_to_sum(builder, item);
        return is_picked;
    }
    // Even without rows, an entry may show that another one's source line is ambiguous.
    bool has_variants = builder->comparison.variants.count > 1;
    if (!is_picked && !has_variants)
        return false;
    struct pmu_report_entry *entry = add_entry(builder, item, builder->context);
    entry->place = place_of(builder, item->ends);
    for (size_t end = 0; has_variants && end < 2; end++)
        pmu_vec_push(&builder->ends, item->ends[end]);
    if (is_picked) {
        builder->lacks_addresses |= !pmu_has_address(builder->run, item->ends[0]);
        add_rows(builder, entry, item);
    }
    return is_picked;
}

void pmu_add_range(struct pmu_row_builder *builder, const struct pmu_flow_range *range)
{
    double insns = range->timed && !range->insns ? NAN : (double)range->timed * range->insns;
    pmu_add_item(builder,
                 &(struct pmu_view_item){{pmu_code_location_of(builder->run, range->start),
                                          pmu_code_location_of(builder->run, range->end)},
                                         {range->cycles, range->taken.count, .timed = range->timed,
                                          .saturated = range->saturated, .timed_insns = insns},
                                         .range = range});
}

static void fill_shares(struct pmu_row_builder *builder, size_t column, bool is_of_weight)
{
    for (size_t i = builder->first_entry; i < builder->entries.count; i++) {
        const struct pmu_report_entry *entry = &builder->entries.at[i];
        struct pmu_row_size total = builder->totals.at[entry->whole];
        uint64_t part = is_of_weight ? entry->size.weight : entry->size.count;
        if (part)
            pmu_table_row(builder->table, entry->first_row)[column] =
                pmu_cell_percent(part, is_of_weight ? total.weight : total.count);
    }
}

bool pmu_finish_rows(struct pmu_row_builder *builder)
{
    for (uint32_t sum = 0; sum < builder->sums.count; sum++) {
        for (unsigned outcome = 0; outcome < PMU_OUTCOMES; outcome++)
            pmu_histograms_read(&builder->lines.histograms, sum, outcome,
                                &builder->cycles[outcome]);
        add_rows(builder, &builder->entries.at[builder->first_entry + sum],
                 &(struct pmu_view_item){.sums = builder->sums.at[sum]});
    }
    const struct pmu_branch_view *view = builder->request->view;
    for (size_t i = 0; i < view->column_count; i++)
        if (view->columns[i].flags & (PMU_COLUMN_OF_WEIGHT | PMU_COLUMN_OF_COUNT))
            fill_shares(builder, builder->positions[i] - 1,
                        view->columns[i].flags & PMU_COLUMN_OF_WEIGHT);
    bool has_weights = true;
    pmu_each (total, &builder->totals)
        has_weights &= total->weight > 0;
    forget_sums(builder);
    builder->first_entry = builder->entries.count;
    return has_weights;
}

// ---- For views ----

void pmu_add_row(struct pmu_row_builder *builder, const struct pmu_cell *cells)
{
    struct pmu_cell *row = pmu_table_add_row(builder->table);
    for (size_t i = 0; i < builder->request->view->column_count; i++)
        if (builder->positions[i])
            row[builder->positions[i] - 1] = cells[i];
    builder->entry->row_count++;
    pmu_vec_push(&builder->table->row_ids, builder->entry->functions);
}

struct pmu_cell pmu_line_cell(struct pmu_row_builder *builder, struct pmu_code_location at)
{
    const char **text = cached(&builder->source_lines, at.scope);
    if (!*text && pmu_put_source_line(&builder->text, builder->run, at.scope))
        *text = pmu_built_text(builder).text;
    return (struct pmu_cell){*text ? PMU_CELL_TEXT : PMU_CELL_MISSING, .text = *text};
}

void pmu_name_cells(struct pmu_row_builder *builder, struct pmu_cell *cells,
                    struct pmu_code_location at)
{
    cells[0] = (struct pmu_cell){PMU_CELL_TEXT, .text = pmu_module_text(builder, at.module)};
    cells[1] = (struct pmu_cell){PMU_CELL_TEXT, .text = pmu_function_text(builder, at)};
    cells[2] = pmu_line_cell(builder, at);
}

struct pmu_cell pmu_address_cell(const struct pmu_row_builder *builder, struct pmu_code_location at)
{
    if (!pmu_has_address(builder->run, at))
        return (struct pmu_cell){0};
    return pmu_cell_address(pmu_shown_address(builder->run, at.module, at.offset));
}

struct pmu_cell pmu_disassembly_cell(struct pmu_row_builder *builder,
                                     const struct pmu_view_item *item)
{
    if (builder->request->disassembles)
        pmu_put_disassembly(&builder->text, builder->flow.code, item->ends[0].module,
                            item->ends[0].offset, item->ends[1].offset);
    return pmu_built_text(builder);
}
