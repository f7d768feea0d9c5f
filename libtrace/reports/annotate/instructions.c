#include "libtrace/reports/annotate/instructions.h"

#include <inttypes.h>

#include "libtrace/aggregate/memory_columns.h"
#include "libtrace/aggregate/source_text.h"
#include "libtrace/model/names.h"
#include "libtrace/reports/annotate/branch_figures.h"
#include "libtrace/reports/annotate/functions.h"
#include "libtrace/reports/annotate/skid.h"

enum {
    MOST_BYTES_SHOWN = 16, // of one undecoded stretch
    MOST_NAMES_IN_WARNING = 3,
};

// Functions that have something in common, for one warning about them all.
struct name_list {
    struct pmu_buffer names;
    size_t count;
};

struct listing {
    struct pmu_annotation *annotation;
    const struct pmu_run *store;
    struct pmu_table *table;
    struct pmu_functions functions;
    struct pmu_memory_columns memory;
    struct pmu_buffer text;
    struct pmu_source_index sources;
    struct name_list without_code;
    PMU_VEC(struct name_list) undersampled; // by event

    // The function at hand.
    uint32_t number;
    size_t rank;
    struct pmu_cell dso, sym;
};

static void listing_deinit(struct listing *listing)
{
    pmu_functions_deinit(&listing->functions);
    pmu_memory_columns_deinit(&listing->memory);
    pmu_buffer_deinit(&listing->text);
    pmu_source_index_deinit(&listing->sources);
    pmu_buffer_deinit(&listing->without_code.names);
    pmu_each (list, &listing->undersampled)
        pmu_buffer_deinit(&list->names);
    pmu_vec_deinit(&listing->undersampled);
}

static const struct pmu_column place_columns[] = {{"dso"}, {"sym"}, {"addr"}};

enum code_column {
    LOOP_DEPTH,
    INSN,
    SRCLINE,
    SOURCE,
    FUNCTION,
    LOOP_MARK,
    TARGET,
    BYTES,
    INLINE,
    CODE_COLUMNS,
};

static const struct pmu_column code_columns[CODE_COLUMNS] = {
    [LOOP_DEPTH] = {"loop_depth", .role = PMU_COLUMN_DERIVED},
    [INSN] = {"insn"},
    [SRCLINE] = {"srcline"},
    [SOURCE] = {PMU_SOURCE_COLUMN, NULL, PMU_COLUMN_DERIVED, PMU_COLUMN_HIDDEN},
    [FUNCTION] = {"function", NULL, PMU_COLUMN_DERIVED, PMU_COLUMN_HIDDEN},
    [LOOP_MARK] = {"loop_mark", NULL, PMU_COLUMN_DERIVED, PMU_COLUMN_HIDDEN},
    [TARGET] = {"target", NULL, PMU_COLUMN_DERIVED, PMU_COLUMN_HIDDEN},
    [BYTES] = {"bytes", NULL, PMU_COLUMN_DERIVED, PMU_COLUMN_HIDDEN},
    [INLINE] = {"inline", NULL, PMU_COLUMN_DERIVED, PMU_COLUMN_HIDDEN},
};

static void add_columns(struct listing *listing)
{
    struct pmu_annotation *annotation = listing->annotation;
    struct pmu_table *table = listing->table;
    pmu_table_add_columns(table, place_columns, PMU_COUNT_OF(place_columns));
    pmu_add_cost_columns(table, &annotation->events, false);
    listing->memory = pmu_add_memory_columns(table, &annotation->events, &annotation->latencies);
    pmu_add_branch_columns(annotation, table);
    size_t first = pmu_table_add_columns(table, code_columns, CODE_COLUMNS);
    if (listing->store->catalog.sources.count > 1)
        table->columns.at[first + SOURCE].flags = 0;
    struct pmu_column share = {"sym_pct", NULL, PMU_COLUMN_DERIVED, PMU_COLUMN_HIDDEN, 2};
    pmu_each (event, &annotation->events.order)
        pmu_add_event_column(table, share, annotation->events.at[*event].name);
}

// ---- One row ----

static struct pmu_span bytes_of(const struct pmu_code_row *row)
{
    const struct pmu_decoded_code *piece = row->piece;
    return pmu_span_head(pmu_span_after(piece->code.bytes, row->offset - piece->offset),
                         row->insn.size);
}

static void put_bytes(struct pmu_buffer *text, struct pmu_span bytes)
{
    for (size_t i = 0; i < bytes.size && i < MOST_BYTES_SHOWN; i++)
        pmu_putf(text, i ? " %02x" : "%02x", (unsigned char)bytes.at[i]);
    if (bytes.size > MOST_BYTES_SHOWN)
        pmu_putf(text, " ... (%zu bytes)", bytes.size);
}

static void put_target(struct listing *listing, pmu_id module, uint64_t address)
{
    const struct pmu_run *store = listing->store;
    uint64_t offset = pmu_offset_of_address(store, module, address);
    const struct pmu_symbol *symbol =
        &store->catalog.symbols.at[pmu_function_at(store, module, offset)];
    if (!symbol->name)
        return;
    pmu_putf(&listing->text, " <%s", pmu_text(&store->catalog, symbol->name));
    if (offset != symbol->offset)
        pmu_putf(&listing->text, "+0x%" PRIx64, offset - symbol->offset);
    pmu_put_char(&listing->text, '>');
}

static void put_instruction(struct listing *listing, const struct pmu_code_row *row)
{
    const struct pmu_decoded_code *piece = row->piece;
    struct pmu_insn insn = row->insn;
    if (insn.kind != PMU_INSN_UNDECODED)
        pmu_read_insn(&listing->annotation->code, piece->module, row->offset, &insn,
                      &listing->text);
    if (pmu_insn_has_target(&insn))
        put_target(listing, piece->module, insn.target);
    if (insn.kind != PMU_INSN_UNDECODED)
        return;
    const char *library = pmu_library_lacking_for(&insn, piece->code.isa);
    listing->text.count = 0;
    if (library)
        pmu_putf(&listing->text, "(this build lacks %s) ", library);
    else
        pmu_put(&listing->text, piece->is_data ? "(data) " : "(bad) ");
    put_bytes(&listing->text, bytes_of(row));
}

static void put_code_cells(struct listing *listing, const struct pmu_code_row *row,
                           struct pmu_cell *cells)
{
    const struct pmu_run *store = listing->store;
    struct pmu_table *table = listing->table;
    cells[FUNCTION] = pmu_cell_count(listing->rank);
    if (row->piece) {
        put_instruction(listing, row);
        cells[INSN] = pmu_take_text_cell(table, &listing->text);
        put_bytes(&listing->text, bytes_of(row));
        cells[BYTES] = pmu_take_text_cell(table, &listing->text);
        cells[LOOP_DEPTH] = pmu_cell_count(row->loop_depth);
    }
    if (row->begins_loop || row->ends_loop)
        cells[LOOP_MARK] = pmu_table_text(table, !row->ends_loop    ? PMU_LOOP_HEAD
                                                 : row->begins_loop ? PMU_LOOP_WHOLE
                                                                    : PMU_LOOP_BACK_EDGE);
    if (pmu_insn_has_target(&row->insn))
        cells[TARGET] = pmu_cell_address(row->insn.target);

    pmu_id id = pmu_scope_at(store, listing->functions.at[listing->number].module, row->offset);
    if (!id && row->is_sampled)
        id = pmu_naming_of(store, row->location).scope;
    const struct pmu_scope *scope = &store->catalog.scopes.at[id];
    pmu_put_source_line(&listing->text, store, id);
    cells[SRCLINE] = pmu_take_text_cell(table, &listing->text);
    pmu_put_span(&listing->text, pmu_source_line_text(&listing->sources, id));
    cells[SOURCE] = pmu_take_text_cell(table, &listing->text);
    if (scope->outer && scope->function)
        cells[INLINE] = pmu_table_text(table, pmu_text(&store->catalog, scope->function));
}

static struct pmu_cost row_cost(const struct listing *listing, const struct pmu_code_row *row,
                                uint32_t event)
{
    struct pmu_cost cost = {0};
    if (row->is_sampled)
        cost = pmu_cost_of(&listing->annotation->costs, event, row->location);
    cost.is_known = pmu_cost_of(&listing->functions.costs, event, listing->number).is_known;
    return cost;
}

static uint64_t whole_period(const struct pmu_annotation *annotation, uint32_t event)
{
    const struct pmu_event_totals *all = &annotation->all_events;
    uint32_t name = pmu_strings_find(&all->names, pmu_span_of(annotation->events.at[event].name));
    return (name == PMU_NOT_FOUND ? annotation->events.at[event] : all->at[name - 1]).cost.period;
}

static void add_row(struct listing *listing, const struct pmu_code_row *row)
{
    struct pmu_annotation *annotation = listing->annotation;
    const struct pmu_costs *costs = &listing->functions.costs;
    pmu_id module = listing->functions.at[listing->number].module;
    struct pmu_cell *cells = pmu_table_add_row(listing->table);
    *cells++ = listing->dso;
    *cells++ = listing->sym;
    if (module && listing->store->catalog.modules.at[module].kind != PMU_MODULE_SYMBOLIC)
        *cells = pmu_cell_address(row->insn.address);
    cells++;
    pmu_each (event, &annotation->events.order)
        cells = pmu_put_own_cost(cells, row_cost(listing, row, *event),
                                 pmu_cost_of(costs, *event, listing->number).period);
    cells = pmu_put_memory_cells(&listing->memory, listing->table, cells,
                                 row->is_sampled ? row->location : PMU_NOT_FOUND);
    cells = pmu_put_branch_cells(annotation, cells, module, row->offset);
    put_code_cells(listing, row, cells);
    cells += CODE_COLUMNS;
    pmu_each (event, &annotation->events.order) {
        struct pmu_cost cost = pmu_cost_of(costs, *event, listing->number);
        if (cost.is_known)
            *cells = pmu_cell_percent(cost.period, whole_period(annotation, *event));
        cells++;
    }
}

// ---- One function ----

// Returns whether its name was put, so that more can be said of it.
static bool add_name(struct name_list *list, const char *name)
{
    if (++list->count > MOST_NAMES_IN_WARNING)
        return false;
    pmu_putf(&list->names, "%s%s", list->names.count ? ", " : "", name);
    return true;
}

static const char *names_text(struct name_list *list)
{
    if (list->count > MOST_NAMES_IN_WARNING)
        pmu_putf(&list->names, " and %zu more", list->count - MOST_NAMES_IN_WARNING);
    return pmu_buffer_text(&list->names);
}

// The hot region is the hottest instruction's loop or function, without the loops inside it.
static void check_sample_size(struct listing *listing, const pmu_code_rows *rows, uint32_t event)
{
    if (pmu_event_is_exact(listing->annotation->events.at[event].name))
        return;
    const struct pmu_code_row *hottest = rows->at;
    pmu_each (row, rows) {
        if (row_cost(listing, row, event).samples > row_cost(listing, hottest, event).samples)
            hottest = row;
    }
    uint64_t samples = 0;
    size_t insns = 0;
    pmu_each (row, rows) {
        if (row->loop == hottest->loop) {
            samples += row_cost(listing, row, event).samples;
            insns++;
        }
    }
    struct name_list *list = &listing->undersampled.at[event];
    if (samples && samples / insns < PMU_ENOUGH_SAMPLES_PER_INSN &&
        add_name(list, listing->sym.text))
        pmu_putf(&list->names, " (%" PRIu64 " on %zu)", samples, insns);
}

static void add_function(struct listing *listing, uint32_t number)
{
    const struct pmu_function *function = &listing->functions.at[number];
    listing->number = number;
    listing->rank++;
    listing->dso =
        pmu_table_text(listing->table, pmu_module_name(listing->store, function->module));
    pmu_put_symbol_name(&listing->text, listing->store, function->locations.at[0]);
    pmu_merged_catalog_put_qualifier(&listing->text, &listing->annotation->branches.merged,
                                     function->symbol);
    listing->sym = pmu_table_span(listing->table, pmu_buffer_span(&listing->text));
    listing->text.count = 0;

    PMU_AUTO(pmu_free_at) pmu_code_rows rows = {0};
    pmu_list_function(listing->annotation, function, &rows);
    bool has_code = false;
    pmu_each (row, &rows) {
        add_row(listing, row);
        has_code |= row->piece != NULL;
    }
    if (!has_code)
        add_name(&listing->without_code, listing->sym.text);
    for (uint32_t event = 0; has_code && event < listing->annotation->events.count; event++)
        check_sample_size(listing, &rows, event);
}

// ---- The table ----

static bool has_name(const struct listing *listing, uint32_t number, const char *name)
{
    PMU_AUTO_BUFFER scratch = {0};
    pmu_id location = listing->functions.at[number].locations.at[0];
    return pmu_function_answers_to(pmu_function_of_location(listing->store, location, &scratch),
                                   name);
}

static bool is_wanted(struct listing *listing, const struct pmu_listing_options *options,
                      uint32_t number)
{
    if (options->symbol) {
        const char *module = pmu_module_name(listing->store, listing->functions.at[number].module);
        return strcmp(module, options->module) == 0 && has_name(listing, number, options->symbol);
    }
    double share =
        pmu_costs_top_share(&listing->functions.costs, &listing->annotation->events, number);
    return !listing->rank ||
           (listing->rank < options->most_functions && share >= options->least_share);
}

static void add_notes(struct listing *listing)
{
    struct pmu_annotation *annotation = listing->annotation;
    struct pmu_notes *notes = &listing->table->notes;
    pmu_note_skid(annotation, notes);
    pmu_notes_merge(notes, &annotation->notes);
    if (listing->rank < listing->functions.count)
        pmu_notes_add(notes, "functions_cut", listing->functions.count - listing->rank);
    if (listing->without_code.count)
        pmu_notes_warn(notes,
                       "no code for %s, so only sampled addresses are listed; run pmu-sym --embed "
                       "all where the binaries are",
                       names_text(&listing->without_code));
    pmu_each (event, &annotation->events.order) {
        struct name_list *list = &listing->undersampled.at[*event];
        if (*event < listing->undersampled.count && list->count)
            pmu_notes_warn(notes,
                           "%s has under %d samples per instruction in the hot region of %s; "
                           "record longer or faster before comparing instructions",
                           annotation->events.at[*event].name, PMU_ENOUGH_SAMPLES_PER_INSN,
                           names_text(list));
    }
    const struct pmu_catalog *catalog = &listing->store->catalog;
    pmu_each (source, &catalog->sources) {
        if (source->text.size && !pmu_source_text(listing->store, source->file).size)
            pmu_notes_warn(notes,
                           "the runs have different texts of %s, so none is shown; "
                           "annotate them one by one",
                           pmu_text(catalog, source->file));
    }
}

struct pmu_error *pmu_listing_table(struct pmu_annotation *annotation,
                                    const struct pmu_listing_options *options,
                                    struct pmu_table *table)
{
    PMU_AUTO(listing_deinit)
    struct listing listing = {annotation, annotation->store, table, pmu_functions_of(annotation),
                              .sources = {annotation->store}};
    pmu_vec_extend_to(&listing.undersampled, annotation->events.count);
    table->kind = PMU_LISTING_KIND;
    add_columns(&listing);
    PMU_TRY(pmu_dedupe_column_names(table, 0, 0));
    pmu_each (number, &listing.functions.order) {
        if (is_wanted(&listing, options, *number))
            add_function(&listing, *number);
    }
    add_notes(&listing);
    return NULL;
}
