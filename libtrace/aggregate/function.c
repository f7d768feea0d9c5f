#include "libtrace/aggregate/function.h"

// V8 names code "KIND:", a mark for the compiler's tier, and then the function. Older releases
// also change the kind when they compile a function again.
static const char *without_tier(const char *name, struct pmu_buffer *scratch)
{
    static const struct {
        const char *written, *lasting;
    } kinds[] = {{"JS:", "JS:"},       {"LazyCompile:", "JS:"}, {"InterpretedFunction:", "JS:"},
                 {"Function:", "JS:"}, {"Script:", "Script:"},  {"Eval:", "Eval:"}};
    for (size_t i = 0; i < PMU_COUNT_OF(kinds); i++) {
        size_t size = strlen(kinds[i].written);
        if (*name != *kinds[i].written || strncmp(name, kinds[i].written, size) != 0)
            continue;
        const char *rest = name + size;
        if (*rest == ':') // a namespace of C++
            break;
        if (*rest && strchr("~^+*", *rest))
            rest += rest[1] == '\'' ? 2 : 1; // the quote marks code for one closure
        scratch->count = 0;
        pmu_putf(scratch, "%s%s", kinds[i].lasting, rest);
        return pmu_buffer_text(scratch);
    }
    return name;
}

struct pmu_function_name pmu_function_of_symbol(const struct pmu_catalog *catalog,
                                                const struct pmu_symbol *symbol,
                                                struct pmu_buffer *scratch)
{
    return (struct pmu_function_name){without_tier(pmu_text(catalog, symbol->name), scratch),
                                      pmu_text(catalog, symbol->qualifier), ""};
}

struct pmu_function_name pmu_function_of_location(const struct pmu_run *run, pmu_id location,
                                                  struct pmu_buffer *scratch)
{
    const struct pmu_catalog *catalog = &run->catalog;
    const struct pmu_symbol *symbol = &catalog->symbols.at[pmu_naming_of(run, location).symbol];
    if (symbol->name)
        return pmu_function_of_symbol(catalog, symbol, scratch);
    scratch->count = 0;
    pmu_put_symbol_name(scratch, run, location);
    const char *name = pmu_buffer_text(scratch);
    const char *module = pmu_module_name(run, catalog->locations.at[location].module);
    bool is_known = strcmp(name, PMU_UNKNOWN_NAME) != 0 && strcmp(module, PMU_UNKNOWN_NAME) != 0;
    return (struct pmu_function_name){name, "", is_known ? module : ""};
}

// The bracket that the last character closes, or NULL.
static const char *last_bracket(const char *name)
{
    size_t depth = 0;
    for (const char *at = name + strlen(name); at-- > name;) {
        depth += *at == ')';
        if (!depth)
            return NULL;
        if (*at == '(' && !--depth)
            return at;
    }
    return NULL;
}

// The record format stores an inlined function and its qualifier as one string, "NAME (FILE)".
// Apart, they equal those of a copy that was not inlined.
struct pmu_function_name pmu_function_of_scope(const struct pmu_run *run, pmu_id location,
                                               pmu_id scope, struct pmu_buffer *scratch)
{
    const struct pmu_scope *row = &run->catalog.scopes.at[scope];
    if (!row->outer)
        return pmu_function_of_location(run, location, scratch);
    const char *name = row->function ? pmu_text(&run->catalog, row->function) : PMU_UNKNOWN_NAME;
    const char *open = last_bracket(name), *close = strrchr(name, ')');
    if (!open || close == open + 1 || open == name || open[-1] != ' ')
        return (struct pmu_function_name){name, "", ""};
    scratch->count = 0;
    pmu_put(scratch, name);
    scratch->at[open - 1 - name] = scratch->at[close - name] = '\0';
    return (struct pmu_function_name){scratch->at, scratch->at + (open + 1 - name), ""};
}

void pmu_put_function_name(struct pmu_buffer *text, struct pmu_function_name function)
{
    if (*function.module) {
        pmu_put(text, function.module);
        pmu_put_char(text, '+');
    }
    pmu_put(text, function.name);
    if (*function.qualifier)
        pmu_putf(text, " (%s)", function.qualifier);
}

bool pmu_function_answers_to(struct pmu_function_name function, const char *word)
{
    if (strcmp(function.name, word) == 0)
        return true;
    if (!*function.qualifier && !*function.module)
        return false;
    PMU_AUTO_BUFFER whole = {0};
    pmu_put_function_name(&whole, function);
    return pmu_span_is(pmu_buffer_span(&whole), word);
}
