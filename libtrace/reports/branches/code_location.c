#include "libtrace/reports/branches/code_location.h"

#include "libtrace/model/names.h"

struct pmu_code_location pmu_code_location_of(const struct pmu_run *run, pmu_id location)
{
    const struct pmu_location *place = &run->catalog.locations.at[location];
    struct pmu_naming naming = pmu_naming_of(run, location);
    return (struct pmu_code_location){place->offset, place->module, naming.symbol, naming.scope};
}

struct pmu_code_location pmu_code_location_at(struct pmu_run *run, pmu_id module, uint64_t offset)
{
    pmu_id location = pmu_set_find(&run->catalog.locations, &(struct pmu_location){offset, module});
    if (location != PMU_NOT_FOUND)
        return pmu_code_location_of(run, location);
    return (struct pmu_code_location){offset, module, pmu_function_at(run, module, offset),
                                      pmu_scope_at(run, module, offset)};
}

bool pmu_has_address(const struct pmu_run *run, struct pmu_code_location at)
{
    return run->catalog.modules.at[at.module].kind != PMU_MODULE_SYMBOLIC;
}

static void put_hex(struct pmu_buffer *text, const char *before, uint64_t number)
{
    pmu_put(text, before);
    pmu_put(text, "0x");
    pmu_put_hex(text, number);
}

static void put_unnamed(struct pmu_buffer *text, const struct pmu_run *run,
                        struct pmu_code_location at)
{
    uint64_t start = at.symbol ? run->catalog.symbols.at[at.symbol].offset : at.offset;
    if (pmu_has_address(run, at))
        put_hex(text, "", pmu_shown_address(run, at.module, start));
    else
        pmu_put(text, PMU_UNKNOWN_NAME);
}

struct pmu_function_name pmu_function_shown_at(struct pmu_merged_catalog *merged,
                                               struct pmu_code_location at,
                                               struct pmu_buffer *scratch)
{
    if (merged->run->catalog.symbols.at[at.symbol].name)
        return pmu_shown_function(merged, at.symbol);
    scratch->count = 0;
    put_unnamed(scratch, merged->run, at);
    const char *module = pmu_module_name(merged->run, at.module);
    bool is_known = pmu_has_address(merged->run, at) && strcmp(module, PMU_UNKNOWN_NAME) != 0;
    return (struct pmu_function_name){pmu_buffer_text(scratch), "", is_known ? module : ""};
}

void pmu_put_function_at(struct pmu_buffer *text, struct pmu_merged_catalog *merged,
                         struct pmu_code_location at)
{
    if (merged->run->catalog.symbols.at[at.symbol].name)
        pmu_put_function_name(text, pmu_shown_function(merged, at.symbol));
    else
        put_unnamed(text, merged->run, at);
}

void pmu_put_symoff(struct pmu_buffer *text, struct pmu_merged_catalog *merged,
                    struct pmu_code_location at)
{
    const struct pmu_run *run = merged->run;
    const struct pmu_symbol *symbol = &run->catalog.symbols.at[at.symbol];
    if (symbol->name) {
        pmu_put_function_at(text, merged, at);
        put_hex(text, "+", at.offset - symbol->offset);
    } else if (!pmu_has_address(run, at)) {
        pmu_put(text, PMU_UNKNOWN_NAME);
    } else {
        pmu_put(text, pmu_module_name(run, at.module));
        put_hex(text, ":", pmu_shown_address(run, at.module, at.offset));
    }
}

// ---- Selecting ----

static bool parse_offset(struct pmu_span text, uint64_t *offset)
{
    return pmu_span_starts(text, "0x") ? pmu_parse_hex(text, offset) : pmu_parse_u64(text, offset);
}

struct pmu_error *pmu_selection_add_start(struct pmu_selection *selection, const char *text)
{
    struct pmu_start start = {0};
    // The plus may also be part of a name, as in operator+=.
    const char *plus = strrchr(text, '+');
    if (pmu_is_digit(text[0])) {
        if (!pmu_parse_hex(pmu_span_of(text), &start.number))
            return pmu_misuse("'%s' is not an address such as 0x4011a0", text);
    } else if (plus && pmu_is_digit(plus[1])) {
        if (plus == text || !parse_offset(pmu_span_of(plus + 1), &start.number))
            return pmu_misuse("'%s' is not a place such as main+0x1c", text);
        start.function = pmu_span_copy(pmu_span(text, (size_t)(plus - text)));
    } else {
        start.function = pmu_copy_string(text);
    }
    start.text = pmu_copy_string(text);
    pmu_vec_push(&selection->starts, start);
    return NULL;
}

void pmu_selection_deinit(struct pmu_selection *selection)
{
    pmu_conditions_deinit(&selection->conditions);
    pmu_each (start, &selection->starts) {
        free(start->text);
        free(start->function);
    }
    pmu_vec_deinit(&selection->starts);
}

// A user may give a qualifier that is not shown.
static struct pmu_function_name whole_function(struct pmu_merged_catalog *merged,
                                               struct pmu_code_location at,
                                               struct pmu_buffer *scratch)
{
    pmu_value_id value = pmu_merged_function(merged, at.symbol);
    return value ? pmu_value_parts(&merged->functions, value)
                 : pmu_function_shown_at(merged, at, scratch);
}

bool pmu_selection_has(struct pmu_selection *selection, struct pmu_merged_catalog *merged,
                       struct pmu_code_location at)
{
    if (!selection->conditions.count)
        return true;
    const struct pmu_catalog *catalog = &merged->run->catalog;
    struct pmu_condition *modules = &selection->conditions.at[PMU_BY_MODULE];
    if (!pmu_condition_holds(modules, pmu_module_name(merged->run, at.module)) &&
        !pmu_condition_holds(modules, pmu_text(catalog, catalog->modules.at[at.module].path)))
        return false;
    PMU_AUTO_BUFFER scratch = {0};
    return pmu_condition_holds_function(&selection->conditions.at[PMU_BY_SYMBOL],
                                        whole_function(merged, at, &scratch));
}

static bool is_at(struct pmu_merged_catalog *merged, struct pmu_code_location at,
                  const struct pmu_start *start)
{
    const struct pmu_run *run = merged->run;
    if (!start->function)
        return pmu_has_address(run, at) &&
               pmu_shown_address(run, at.module, at.offset) == start->number;
    PMU_AUTO_BUFFER scratch = {0};
    return at.offset - run->catalog.symbols.at[at.symbol].offset == start->number &&
           pmu_function_answers_to(whole_function(merged, at, &scratch), start->function);
}

bool pmu_selection_starts_at(struct pmu_selection *selection, struct pmu_merged_catalog *merged,
                             struct pmu_code_location at)
{
    bool is_picked = !selection->starts.count;
    pmu_each (start, &selection->starts)
        if (is_at(merged, at, start))
            is_picked = start->has_matched = true;
    return is_picked;
}

void pmu_selection_account(const struct pmu_selection *selection, struct pmu_notes *notes)
{
    pmu_each (condition, &selection->conditions) {
        pmu_each (choice, &condition->choices) {
            PMU_AUTO_BUFFER hint = {0};
            if (!choice->has_matched)
                pmu_notes_warn(notes, "%s %s matches no row of this view%s",
                               condition->kind == PMU_BY_MODULE ? "--dsos" : "--symbols",
                               choice->value, pmu_put_match_hint(&hint, condition, choice->value));
        }
    }
    pmu_each (start, &selection->starts)
        if (!start->has_matched)
            pmu_notes_warn(notes, "--start %s matches no row of this view", start->text);
}
