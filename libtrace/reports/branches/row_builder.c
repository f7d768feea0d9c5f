#include "libtrace/reports/branches/row_builder.h"

void pmu_row_builder_deinit(struct pmu_row_builder *builder)
{
    pmu_vec_deinit(&builder->keys);
    pmu_aggregate_deinit(&builder->lines);
    pmu_vec_deinit(&builder->entries);
    pmu_vec_deinit(&builder->totals);
    pmu_map_deinit(&builder->total_of_whole);
    pmu_vec_deinit(&builder->sums);
    pmu_map_deinit(&builder->entry_of_tuple);
    for (size_t outcome = 0; outcome < PMU_OUTCOMES; outcome++)
        pmu_vec_deinit(&builder->cycles[outcome]);
    pmu_buffer_deinit(&builder->text);
}

// ---- The keys of an item ----

// "main+0x10..+0x2c", or "main+0x2c..work+0x0".
static void put_place(struct pmu_row_builder *builder, struct pmu_code_location first,
                      struct pmu_code_location second)
{
    const struct pmu_symbol *symbol = &builder->run->catalog.symbols.at[first.symbol];
    pmu_put_symoff(&builder->text, builder->merged, first);
    if (symbol->name && second.symbol == first.symbol && second.offset != first.offset) {
        pmu_put(&builder->text, "..+0x");
        pmu_put_hex(&builder->text, second.offset - symbol->offset);
    } else if (second.module != first.module || second.offset != first.offset) {
        pmu_put(&builder->text, "..");
        pmu_put_symoff(&builder->text, builder->merged, second);
    }
}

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
    if (pmu_is_summing(builder))
        return tuple;
    put_place(builder, item->ends[0], item->ends[1]);
    return pmu_tuple_with(tuples, tuple, builder->keys.count, take_value(builder));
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
    sums->penalty.cycles += more->penalty.cycles;
    sums->penalty.mispredicts += more->penalty.mispredicts;
}

static void add_entry(struct pmu_row_builder *builder, const struct pmu_view_item *item,
                      pmu_tuple tuple)
{
    pmu_vec_push(
        &builder->entries,
        (struct pmu_report_entry){.tuple = tuple,
                                  .functions = functions_of_item(builder, item),
                                  .module = item->ends[0].module,
                                  .symbols = {item->ends[0].symbol, item->ends[1].symbol},
                                  .scopes = {item->ends[0].scope, item->ends[1].scope},
                                  .executions = item->range ? item->sums.count : item->sums.weight,
                                  .variant = builder->variant,
                                  .whole = builder->whole});
}

static void add_rows(struct pmu_row_builder *builder, size_t entry,
                     const struct pmu_view_item *item)
{
    builder->entry = &builder->entries.at[entry];
    builder->entry->weight = item->sums.weight;
    builder->entry->count = item->sums.count;
    builder->entry->first_row = (uint32_t)builder->table->row_count;
    builder->total = &builder->totals.at[builder->entry->whole];
    builder->request->view->add_rows(builder, item);
}

static void add_alone(struct pmu_row_builder *builder, const struct pmu_view_item *item)
{
    builder->lacks_addresses |= !pmu_has_address(builder->run, item->ends[0]);
    add_entry(builder, item, tuple_of_item(builder, item));
    for (unsigned outcome = 0; item->range && outcome < PMU_OUTCOMES; outcome++)
        pmu_range_histogram(item->range, outcome, &builder->cycles[outcome]);
    add_rows(builder, builder->entries.count - 1, item);
}

static void add_to_sum(struct pmu_row_builder *builder, const struct pmu_view_item *item)
{
    pmu_tuple tuple = tuple_of_item(builder, item);
    uint64_t *known = pmu_map_slot(&builder->entry_of_tuple, tuple);
    if (!*known) {
        add_entry(builder, item, tuple);
        *known = builder->entries.count;
        pmu_vec_extend_to(&builder->sums, builder->entries.count);
    }
    add_sums(&builder->sums.at[*known - 1], &item->sums);
    for (unsigned outcome = 0; item->range && outcome < PMU_OUTCOMES; outcome++) {
        pmu_range_histogram(item->range, outcome, builder->cycles);
        pmu_each (bin, builder->cycles)
            pmu_histograms_add(
                &builder->lines.histograms,
                (struct pmu_bin_key){tuple, PMU_HISTOGRAM_LATENCY + outcome, bin->value},
                bin->count);
    }
}

void pmu_set_context(struct pmu_row_builder *builder, pmu_tuple context, uint32_t variant)
{
    const struct pmu_tuples *tuples = &builder->lines.tuples;
    size_t time;
    pmu_value_id interval = 0;
    if (builder->request->sort.count > 1 && pmu_tuples_find_key(tuples, "time", &time)) {
        interval = pmu_tuple_values(tuples, context)[time];
        if (!builder->table->title.count)
            pmu_table_add_phrase(builder->table, ", with shares of each interval", false);
    }
    uint64_t *known = pmu_map_slot(&builder->total_of_whole, pmu_pair(variant, interval));
    if (!*known) {
        *known = builder->totals.count + 1;
        pmu_vec_extend_to(&builder->totals, *known);
    }
    builder->context = context;
    builder->variant = variant;
    builder->whole = (uint32_t)*known - 1;
}

void pmu_add_items(struct pmu_row_builder *builder, pmu_item_vec *items)
{
    struct pmu_selection *selection = &builder->request->selection;
    size_t kept = 0;
    pmu_each (item, items) {
        bool is_picked = pmu_selection_has(selection, builder->merged, item->ends[0]);
        if (builder->request->view->is_of_edges)
            is_picked |= pmu_selection_has(selection, builder->merged, item->ends[1]);
        if (!is_picked)
            continue;
        add_sums(&builder->totals.at[builder->whole], &item->sums);
        if (pmu_selection_starts_at(selection, builder->merged, item->ends[0]))
            items->at[kept++] = *item;
    }
    items->count = kept;
    if (!pmu_is_summing(builder))
        pmu_vec_reserve(&builder->table->cells, kept * builder->table->columns.count);
    pmu_each (item, items)
        (pmu_is_summing(builder) ? add_to_sum : add_alone)(builder, item);
}

void pmu_add_rows_of_sums(struct pmu_row_builder *builder)
{
    for (size_t entry = 0; entry < builder->sums.count; entry++) {
        for (unsigned outcome = 0; outcome < PMU_OUTCOMES; outcome++)
            pmu_histograms_read(&builder->lines.histograms, builder->entries.at[entry].tuple,
                                PMU_HISTOGRAM_LATENCY + outcome, &builder->cycles[outcome]);
        add_rows(builder, entry, &(struct pmu_view_item){.sums = builder->sums.at[entry]});
    }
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

void pmu_set_column_flags(struct pmu_row_builder *builder, size_t column, unsigned flags)
{
    if (builder->positions[column])
        builder->table->columns.at[builder->positions[column] - 1].flags = flags;
}

void pmu_find_ranges(struct pmu_row_builder *builder, pmu_item_vec *items)
{
    pmu_each (range, &builder->flow.ranges) {
        double insns = range->timed && !range->insns ? NAN : (double)range->timed * range->insns;
        pmu_vec_push(
            items, (struct pmu_view_item){{pmu_code_location_of(builder->run, range->start),
                                           pmu_code_location_of(builder->run, range->end)},
                                          {range->cycles, range->taken.count, .timed = range->timed,
                                           .saturated = range->saturated, .timed_insns = insns},
                                          .range = range});
    }
}

struct pmu_cell pmu_line_cell(struct pmu_row_builder *builder, struct pmu_code_location at)
{
    pmu_put_source_line(&builder->text, builder->run, at.scope);
    return pmu_built_text(builder);
}

void pmu_name_cells(struct pmu_row_builder *builder, struct pmu_cell *cells,
                    struct pmu_code_location at)
{
    cells[0] = pmu_table_text(builder->table, pmu_module_name(builder->run, at.module));
    pmu_put_function_at(&builder->text, builder->merged, at);
    cells[1] = pmu_built_text(builder);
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
