#include "libtrace/reports/branches/line_up.h"

// What the entries of a line have in common. Equal texts of a table have one address.
struct identity {
    const char *place, *module;
    uint64_t builds[2]; // of each end; see build_of()
};

// The code of one name: a function, or a module where there is none.
struct named_code {
    uint64_t build; // in the first variant that tells
    uint32_t variant;
    bool differs; // between two variants
};

// The entries that have one source, in all variants.
struct source {
    uint32_t line, variant; // of the first, and of the last
    bool is_ambiguous;
};

struct liner {
    struct pmu_row_builder *builder;
    PMU_SET(const char *) names;
    PMU_VEC(struct named_code) of_name;
    PMU_VEC(struct identity) identities; // by entry
};

// Tells the versions of a function apart by its size, and those of other code by its module's
// build id. 0 if that is unknown.
static uint64_t build_of(const struct pmu_run *run, struct pmu_code_location at)
{
    const struct pmu_symbol *symbol = &run->catalog.symbols.at[at.symbol];
    if (!pmu_has_address(run, at))
        return 0;
    return symbol->name ? symbol->size : run->catalog.modules.at[at.module].build_id;
}

static struct named_code *code_at(struct liner *liner, struct pmu_code_location at)
{
    const char *name = liner->builder->run->catalog.symbols.at[at.symbol].name
                           ? pmu_function_text(liner->builder, at)
                           : pmu_module_text(liner->builder, at.module);
    uint32_t id = pmu_set_intern(&liner->names, &name);
    pmu_vec_extend_to(&liner->of_name, liner->names.count);
    return &liner->of_name.at[id];
}

// Returns whether any does.
static bool find_code_that_differs(struct liner *liner)
{
    const struct pmu_row_builder *builder = liner->builder;
    bool has_any = false;
    for (size_t i = 0; i < builder->ends.count; i++) {
        struct named_code *code = code_at(liner, builder->ends.at[i]);
        uint64_t build = build_of(builder->run, builder->ends.at[i]);
        uint32_t variant = builder->entries.at[i / 2].variant;
        if (build && !code->build)
            *code = (struct named_code){build, variant};
        code->differs |= build && build != code->build && variant != code->variant;
        has_any |= code->differs;
    }
    return has_any;
}

// A place's module counts only where a variant has that place twice. So a program lines up with a
// copy of another name.
static void identify_places(struct liner *liner)
{
    const struct pmu_row_builder *builder = liner->builder;
    const uint64_t twice = UINT64_MAX;
    PMU_AUTO(pmu_map_deinit) struct pmu_map seen_in = {0}; // the last variant plus one, or `twice`
    pmu_each (entry, &builder->entries) {
        uint64_t *seen = pmu_map_slot(&seen_in, (uintptr_t)entry->place);
        *seen = *seen > entry->variant ? twice : entry->variant + 1;
    }
    const struct pmu_code_location *ends = builder->ends.at;
    pmu_each (entry, &builder->entries) {
        struct identity identity = {entry->place};
        if (*pmu_map_slot(&seen_in, (uintptr_t)entry->place) == twice)
            identity.module = pmu_module_text(liner->builder, entry->module);
        for (size_t end = 0; end < 2; end++, ends++)
            identity.builds[end] =
                code_at(liner, *ends)->differs ? build_of(builder->run, *ends) : 0;
        pmu_vec_push(&liner->identities, identity);
    }
}

// What another build has of a location too: its function's start, or its line with the inlined
// calls that lead there. Lines count from their function's first, so that edits above do no harm.
static void put_source(struct pmu_row_builder *builder, struct pmu_code_location at, uint64_t build)
{
    const struct pmu_catalog *catalog = &builder->run->catalog;
    const struct pmu_symbol *symbol = &catalog->symbols.at[at.symbol];
    if (symbol->name && at.offset == symbol->offset) {
        pmu_put(&builder->text, pmu_function_text(builder, at));
    } else if (symbol->name && catalog->scopes.at[at.scope].line) {
        pmu_put(&builder->text, pmu_function_text(builder, at));
        for (const struct pmu_scope *scope = &catalog->scopes.at[at.scope];
             scope != catalog->scopes.at; scope = &catalog->scopes.at[scope->outer])
            pmu_putf(&builder->text, " %s%c%u",
                     scope->outer ? pmu_text(catalog, scope->function) : "",
                     scope->first_line ? '+' : ':', scope->line - scope->first_line);
    } else {
        pmu_put_symoff(&builder->text, builder->merged, at);
        pmu_put_char(&builder->text, ' ');
        pmu_put_decimal(&builder->text, build);
    }
    pmu_put_char(&builder->text, '\n');
}

// Joins the lines that have one source, unless any variant or any build has it at two places.
static void join_by_source(struct liner *liner)
{
    struct pmu_row_builder *builder = liner->builder;
    struct pmu_report_entry *entries = builder->entries.at;
    PMU_AUTO(pmu_strings_deinit) struct pmu_strings texts = {0};
    PMU_AUTO_VEC(struct source) sources = {0};
    PMU_AUTO_FREE uint32_t *source_of = pmu_alloc(builder->entries.count, sizeof(*source_of));
    PMU_SET(struct identity) builds = {0}; // with a source for their place
    pmu_vec_extend_to(&sources, 1);
    for (uint32_t i = 0; i < builder->entries.count; i++, builder->text.count = 0) {
        struct identity own = liner->identities.at[i];
        for (size_t end = 0; end < 2; end++)
            put_source(builder, builder->ends.at[2 * (size_t)i + end], own.builds[end]);
        uint32_t id = source_of[i] = pmu_strings_intern(&texts, pmu_buffer_span(&builder->text));
        uint32_t line = entries[i].line, variant = entries[i].variant;
        size_t known = builds.count;
        own = (struct identity){texts.at[id].at, NULL, {own.builds[0], own.builds[1]}};
        bool is_second_place = pmu_set_intern(&builds, &own) < known && line == i;
        if (id == sources.count)
            pmu_vec_push(&sources, (struct source){line, variant});
        else
            sources.at[id].is_ambiguous |= is_second_place || sources.at[id].variant == variant;
        sources.at[id].variant = variant;
        // The same code has moved to other lines, which then say nothing.
        if (source_of[line] != id)
            sources.at[id].is_ambiguous = sources.at[source_of[line]].is_ambiguous = true;
    }
    for (size_t i = 0; i < builder->entries.count; i++)
        if (!sources.at[source_of[i]].is_ambiguous)
            entries[i].line = sources.at[source_of[i]].line;
    pmu_set_deinit(&builds);
}

void pmu_line_up(struct pmu_row_builder *builder)
{
    if (pmu_is_summing(builder)) {
        pmu_each (entry, &builder->entries)
            entry->line = pmu_comparison_row(&builder->comparison, entry->tuple);
        return;
    }
    struct liner liner = {builder};
    bool code_differs = find_code_that_differs(&liner);
    if (builder->ends.count)
        identify_places(&liner);
    PMU_SET(struct identity) lines = {0};
    PMU_AUTO(pmu_free_at) pmu_u32_vec first_of_line = {0};
    for (uint32_t i = 0; i < builder->entries.count; i++) {
        struct pmu_report_entry *entry = &builder->entries.at[i];
        struct identity identity =
            builder->ends.count
                ? liner.identities.at[i]
                : (struct identity){entry->place, pmu_module_text(builder, entry->module)};
        uint32_t line = pmu_set_intern(&lines, &identity);
        if (line == first_of_line.count)
            pmu_vec_push(&first_of_line, i);
        entry->line = first_of_line.at[line];
    }
    if (code_differs) {
        join_by_source(&liner);
        pmu_notes_set(builder->notes, "lined_up",
                      "by source line where the code differs between the variants, or not at all "
                      "if that is ambiguous");
    }
    pmu_set_deinit(&lines);
    pmu_set_deinit(&liner.names);
    pmu_vec_deinit(&liner.of_name);
    pmu_vec_deinit(&liner.identities);
}
