#include "libtrace/reports/branches/spot.h"

#include "libtrace/model/names.h"

struct pmu_spot pmu_spot_of(const struct pmu_run *run, pmu_id location)
{
    const struct pmu_location *place = &run->catalog.locations.at[location];
    struct pmu_naming naming = pmu_naming_of(run, location);
    return (struct pmu_spot){place->offset, place->module, naming.symbol, naming.scope};
}

struct pmu_spot pmu_spot_at(struct pmu_run *run, pmu_id module, uint64_t offset)
{
    pmu_id location = pmu_set_find(&run->catalog.locations, &(struct pmu_location){offset, module});
    if (location != PMU_NOT_FOUND)
        return pmu_spot_of(run, location);
    return (struct pmu_spot){offset, module, pmu_function_at(run, module, offset),
                             pmu_scope_at(run, module, offset)};
}

bool pmu_spot_has_address(const struct pmu_run *run, struct pmu_spot spot)
{
    return run->catalog.modules.at[spot.module].kind != PMU_MODULE_SYMBOLIC;
}

static void put_hex(struct pmu_buffer *text, const char *before, uint64_t number)
{
    pmu_put(text, before);
    pmu_put(text, "0x");
    pmu_put_hex(text, number);
}

void pmu_put_spot_symbol(struct pmu_buffer *text, struct pmu_merged_catalog *atlas,
                         struct pmu_spot spot)
{
    const struct pmu_run *run = atlas->run;
    const struct pmu_symbol *symbol = &run->catalog.symbols.at[spot.symbol];
    if (symbol->name) {
        pmu_put_span(text, run->catalog.strings.at[symbol->name]);
        pmu_merged_catalog_put_qualifier(text, atlas, spot.symbol);
    } else if (!pmu_spot_has_address(run, spot)) {
        pmu_put(text, PMU_UNKNOWN_NAME);
    } else {
        put_hex(text, "",
                pmu_shown_address(run, spot.module, spot.symbol ? symbol->offset : spot.offset));
    }
}

void pmu_put_spot(struct pmu_buffer *text, struct pmu_merged_catalog *atlas, struct pmu_spot spot)
{
    const struct pmu_run *run = atlas->run;
    const struct pmu_symbol *symbol = &run->catalog.symbols.at[spot.symbol];
    if (symbol->name) {
        pmu_put_spot_symbol(text, atlas, spot);
        put_hex(text, "+", spot.offset - symbol->offset);
    } else if (!pmu_spot_has_address(run, spot)) {
        pmu_put(text, PMU_UNKNOWN_NAME);
    } else {
        pmu_put(text, pmu_module_name(run, spot.module));
        put_hex(text, ":", pmu_shown_address(run, spot.module, spot.offset));
    }
}

static bool parse_offset(struct pmu_span text, uint64_t *offset)
{
    return pmu_span_starts(text, "0x") ? pmu_parse_hex(text, offset) : pmu_parse_u64(text, offset);
}

struct pmu_error *pmu_parse_start(const char *text, struct pmu_start *start)
{
    struct pmu_span whole = pmu_span_of(text);
    *start = (struct pmu_start){0};
    if (pmu_is_digit(text[0]))
        return pmu_parse_hex(whole, &start->number)
                   ? NULL
                   : pmu_misuse("'%s' is not an address such as 0x4011a0", text);
    // The plus may also be part of a name, as in operator+=.
    const char *plus = strrchr(text, '+');
    bool has_offset = plus && pmu_is_digit(plus[1]);
    start->symbol = pmu_span_head(whole, has_offset ? (size_t)(plus - text) : whole.size);
    if (!start->symbol.size || (has_offset && !parse_offset(pmu_span_of(plus + 1), &start->number)))
        return pmu_misuse("'%s' is not a place such as main+0x1c", text);
    return NULL;
}

void pmu_selection_deinit(struct pmu_selection *selection)
{
    pmu_list_deinit(&selection->modules);
    pmu_list_deinit(&selection->symbols);
    pmu_list_deinit(&selection->starts);
    pmu_strings_deinit(&selection->matched);
}

static bool matches(struct pmu_selection *selection, const struct pmu_list *list, const char *name)
{
    if (!pmu_list_has(list, name))
        return false;
    pmu_strings_intern(&selection->matched, pmu_span_of(name));
    return true;
}

// Whether `name` is the spot's symbol as it is shown, or without its qualifier.
static bool is_in_symbol(struct pmu_merged_catalog *atlas, struct pmu_spot spot,
                         struct pmu_span name)
{
    const struct pmu_catalog *catalog = &atlas->run->catalog;
    PMU_AUTO_BUFFER shown = {0};
    pmu_put_spot_symbol(&shown, atlas, spot);
    return pmu_span_equal(name, pmu_buffer_span(&shown)) ||
           pmu_span_is(name, pmu_text(catalog, catalog->symbols.at[spot.symbol].name));
}

bool pmu_selection_has(struct pmu_selection *selection, struct pmu_merged_catalog *atlas,
                       struct pmu_spot spot)
{
    const struct pmu_run *run = atlas->run;
    const struct pmu_list *modules = &selection->modules;
    const char *path = pmu_text(&run->catalog, run->catalog.modules.at[spot.module].path);
    if (modules->count && !matches(selection, modules, pmu_module_name(run, spot.module)) &&
        !matches(selection, modules, path))
        return false;
    bool is_picked = !selection->symbols.count;
    pmu_each (name, &selection->symbols)
        if (is_in_symbol(atlas, spot, pmu_span_of(*name)))
            is_picked = matches(selection, &selection->symbols, *name);
    return is_picked;
}

static bool is_at(struct pmu_merged_catalog *atlas, struct pmu_spot spot, struct pmu_start start)
{
    const struct pmu_run *run = atlas->run;
    if (!start.symbol.size)
        return pmu_spot_has_address(run, spot) &&
               pmu_shown_address(run, spot.module, spot.offset) == start.number;
    return spot.offset - run->catalog.symbols.at[spot.symbol].offset == start.number &&
           is_in_symbol(atlas, spot, start.symbol);
}

bool pmu_selection_starts_at(struct pmu_selection *selection, struct pmu_merged_catalog *atlas,
                             struct pmu_spot spot)
{
    bool is_picked = !selection->starts.count;
    pmu_each (text, &selection->starts) {
        struct pmu_start start;
        struct pmu_error *error = pmu_parse_start(*text, &start);
        if (!error && is_at(atlas, spot, start))
            is_picked = matches(selection, &selection->starts, *text);
        pmu_error_destroy(error);
    }
    return is_picked;
}

static void warn_of_unmatched(const struct pmu_selection *selection, const struct pmu_list *list,
                              const char *option, struct pmu_notes *notes)
{
    pmu_each (item, list)
        if (pmu_strings_find(&selection->matched, pmu_span_of(*item)) == PMU_NOT_FOUND)
            pmu_notes_warn(notes, "%s %s matches no row of this view", option, *item);
}

void pmu_selection_account(const struct pmu_selection *selection, struct pmu_notes *notes)
{
    warn_of_unmatched(selection, &selection->modules, "--dsos", notes);
    warn_of_unmatched(selection, &selection->symbols, "--symbols", notes);
    warn_of_unmatched(selection, &selection->starts, "--start", notes);
}
