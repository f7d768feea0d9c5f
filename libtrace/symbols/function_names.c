#include "libtrace/symbols/function_names.h"

#include <xxhash.h>

#include "libtrace/symbols/demangle.h"
#include "libtrace/symbols/source_path.h"

#define UNNAMED_TYPE "{unnamed@"

enum {
    MAX_NESTING = 64,
    MAX_REFERENCES = 16, // from a call to the declaration of its function
    // A header's function is defined again in each unit that uses it, and learning a definition's
    // file takes reading its unit's files. So only this many on one line number are looked at.
    MAX_DEFINITIONS_OF_LINE = 8,
};

void pmu_function_names_deinit(struct pmu_function_names *names)
{
    pmu_strings_deinit(&names->texts);
    pmu_map_deinit(&names->scoped_name_of_entry);
    pmu_map_deinit(&names->function_of_entry);
    pmu_vec_deinit(&names->functions);
    pmu_each (table, &names->tables)
        pmu_line_table_deinit(table);
    pmu_vec_deinit(&names->tables);
    pmu_map_deinit(&names->table_of_unit);
    pmu_vec_deinit(&names->definitions);
    pmu_map_deinit(&names->last_definition_of_name);
    pmu_map_deinit(&names->last_of_linkage_name);
    pmu_map_deinit(&names->last_of_scoped_name);
    pmu_map_deinit(&names->last_of_stem);
    pmu_map_deinit(&names->parameters_of_name);
}

// ---- Attributes ----

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
    return (uint32_t)number;
}

static const char *linkage_name(Dwarf_Die *die)
{
    const char *name = text_of(die, DW_AT_linkage_name);
    return name ? name : text_of(die, DW_AT_MIPS_linkage_name);
}

static const char *linkage_or_bare_name(Dwarf_Die *function)
{
    const char *linked = linkage_name(function);
    const char *name = linked ? linked : text_of(function, DW_AT_name);
    return name ? name : "";
}

struct pmu_source_function *pmu_source_function_of(struct pmu_function_names *names, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    if (dwarf_tag(die) == DW_TAG_inlined_subroutine &&
        dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin))
        die = &origin;
    uint64_t *rank = pmu_map_slot(&names->function_of_entry, (uintptr_t)die->addr);
    if (!*rank) {
        pmu_vec_push(&names->functions,
                     (struct pmu_source_function){*die, linkage_or_bare_name(die),
                                                  number_of(die, DW_AT_decl_line)});
        *rank = names->functions.count;
    }
    return &names->functions.at[*rank - 1];
}

bool pmu_is_c_unit(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

// NULL if it is not known. To be freed.
static char *declaring_file(struct pmu_function_names *names, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    Dwarf_Die unit;
    if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &number) != 0 ||
        !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
        return NULL;
    uint64_t *rank = pmu_map_slot(&names->table_of_unit, (uintptr_t)unit.addr);
    if (!*rank) {
        *rank = names->tables.count + 1;
        pmu_vec_extend_to(&names->tables, *rank);
        pmu_line_table_init(&names->tables.at[*rank - 1], &unit);
    }
    PMU_AUTO_BUFFER path = {0};
    pmu_put_file_path(&path, &names->tables.at[*rank - 1], number);
    return path.count ? pmu_plain_source_path(NULL, pmu_buffer_text(&path)) : NULL;
}

// Follows references of one kind to their end.
static Dwarf_Die follow(Dwarf_Die die, unsigned reference)
{
    Dwarf_Attribute attribute;
    Dwarf_Die next;
    for (int i = 0;
         i < MAX_REFERENCES && dwarf_formref_die(dwarf_attr(&die, reference, &attribute), &next);
         i++)
        die = next;
    return die;
}

// The entry that stands within the scopes of a function or type.
static Dwarf_Die declaration_of(Dwarf_Die *die)
{
    return follow(follow(*die, DW_AT_abstract_origin), DW_AT_specification);
}

// ---- Scopes ----

static bool is_type(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

// The child that is `target` or holds it. Entries lie in the order of a walk, so it is the last
// that does not start after it.
static bool find_child_toward(Dwarf_Die *parent, Dwarf_Die *target, Dwarf_Die *child)
{
    Dwarf_Off offset = dwarf_dieoffset(target);
    if (dwarf_child(parent, child) != 0)
        return false;
    for (Dwarf_Die next; dwarf_siblingof(child, &next) == 0 && dwarf_dieoffset(&next) <= offset;)
        *child = next;
    return true;
}

// The innermost namespace, type or function around an entry, which has no link to it.
static bool find_scope(Dwarf_Die *die, Dwarf_Die *scope)
{
    Dwarf_Die parent, child;
    if (!dwarf_diecu(die, &parent, NULL, NULL) || pmu_is_c_unit(&parent))
        return false;
    bool is_found = false;
    for (; find_child_toward(&parent, die, &child); parent = child) {
        if (child.addr == die->addr)
            return is_found;
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || is_type(tag)) {
            *scope = child;
            is_found = true;
        }
    }
    return false;
}

// A type without a name is mostly that of a lambda. Only its position in the source identifies it.
static void put_own_name(struct pmu_buffer *text, struct pmu_function_names *names, Dwarf_Die *die)
{
    const char *name = text_of(die, DW_AT_name);
    int tag = dwarf_tag(die);
    if (is_type(tag) && (!name || name[0] == '<')) {
        PMU_AUTO_FREE char *file = declaring_file(names, die);
        pmu_put(text, UNNAMED_TYPE);
        pmu_put_span(text, pmu_base_name(pmu_span_of(file ? file : "?")));
        pmu_putf(text, ":%u:%u}", number_of(die, DW_AT_decl_line),
                 number_of(die, DW_AT_decl_column));
    } else {
        pmu_put(text, name ? name : tag == DW_TAG_namespace ? "(anonymous namespace)" : "");
    }
}

static void put_linkage_name(struct pmu_buffer *text, const struct pmu_function_names *names,
                             const char *name)
{
    if (names->keep_mangled)
        pmu_put(text, name);
    else
        pmu_put_demangled(text, name);
}

// Among the texts.
static uint32_t scoped_name(struct pmu_function_names *names, Dwarf_Die *die, unsigned depth)
{
    Dwarf_Die declaration = declaration_of(die), scope;
    const char *linked = is_type(dwarf_tag(die)) ? NULL : linkage_name(die);
    uintptr_t entry = (uintptr_t)(linked ? (const void *)linked : declaration.addr);
    const uint64_t *known = pmu_map_find(&names->scoped_name_of_entry, entry);
    if (known)
        return (uint32_t)*known;
    PMU_AUTO_BUFFER text = {0};
    if (linked) {
        put_linkage_name(&text, names, linked);
    } else {
        if (depth < MAX_NESTING && find_scope(&declaration, &scope)) {
            uint32_t outer = scoped_name(names, &scope, depth + 1);
            pmu_put_span(&text, pmu_strings_get(&names->texts, outer));
            pmu_put(&text, "::");
        }
        put_own_name(&text, names, &declaration);
    }
    uint32_t name = pmu_strings_intern(&names->texts, pmu_buffer_span(&text));
    *pmu_map_slot(&names->scoped_name_of_entry, entry) = name;
    return name;
}

// ---- Duplicate names ----

static uint64_t *last_definition(struct pmu_function_names *names, const char *bare_name)
{
    return pmu_map_slot(&names->last_definition_of_name, XXH3_64bits(bare_name, strlen(bare_name)));
}

static void add_definitions(struct pmu_function_names *names, Dwarf_Die *unit, Dwarf_Die *parent,
                            unsigned depth)
{
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_namespace)
            add_definitions(names, unit, &die, depth + 1);
        if (tag != DW_TAG_subprogram || dwarf_hasattr(&die, DW_AT_declaration))
            continue;
        const char *name = text_of(&die, DW_AT_name);
        if (name) {
            uint64_t *last = last_definition(names, name);
            pmu_vec_push(&names->definitions,
                         (struct pmu_defined_function){die, *unit, (uint32_t)*last});
            *last = names->definitions.count;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void index_definitions(struct pmu_function_names *names)
{
    names->has_definitions = true;
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(names->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;) {
        Dwarf_Die described;
        if (die.addr && pmu_described_unit(names->split, &die, &described))
            add_definitions(names, &die, &described, 0);
    }
}

// The head of a bare name's list, plus one.
static uint64_t head_of_list(struct pmu_function_names *names, const char *bare_name)
{
    if (!names->has_definitions)
        index_definitions(names);
    return *last_definition(names, bare_name);
}

static uint64_t key_within(const char *bare_name, uint64_t part)
{
    return XXH3_64bits_withSeed(bare_name, strlen(bare_name), part);
}

static bool is_local_to_unit(Dwarf_Die *function)
{
    const char *linked = linkage_name(function);
    if (linked)
        return pmu_is_mangled_as_local(linked);
    return !dwarf_hasattr_integrate(function, DW_AT_external);
}

// Thousands of definitions may share a bare name such as "get". So its list is walked only once,
// to link those that have one scoped name.
static void link_by_scoped_name(struct pmu_function_names *names, const char *bare_name)
{
    uint64_t first = head_of_list(names, bare_name);
    if (!first || names->definitions.at[first - 1].is_linked_by_name)
        return;
    names->definitions.at[first - 1].is_linked_by_name = true;
    PMU_AUTO(pmu_map_deinit) struct pmu_map seen_of_line = {0};
    for (uint64_t rank = first; rank; rank = names->definitions.at[rank - 1].next) {
        struct pmu_defined_function *each = &names->definitions.at[rank - 1];
        if (++*pmu_map_slot(&seen_of_line, number_of(&each->die, DW_AT_decl_line)) >
            MAX_DEFINITIONS_OF_LINE)
            continue;
        uint64_t *last = pmu_map_slot(&names->last_of_scoped_name,
                                      key_within(bare_name, scoped_name(names, &each->die, 0)));
        each->next_of_name = (uint32_t)*last;
        *last = rank;
    }
}

// Puts " (FILE)" or " (FILE:LINE)" if a function of this name is defined elsewhere too.
static void put_source_position(struct pmu_buffer *text, struct pmu_function_names *names,
                                Dwarf_Die *function, uint32_t name)
{
    const char *bare_name = text_of(function, DW_AT_name);
    PMU_AUTO_FREE char *file = declaring_file(names, function);
    if (!bare_name || !file)
        return;
    link_by_scoped_name(names, bare_name);
    uint32_t line = number_of(function, DW_AT_decl_line);
    PMU_AUTO(pmu_list_deinit) struct pmu_list other_files = {0};
    bool shares_file = false;
    for (uint64_t rank = *pmu_map_slot(&names->last_of_scoped_name, key_within(bare_name, name));
         rank; rank = names->definitions.at[rank - 1].next_of_name) {
        Dwarf_Die *other = &names->definitions.at[rank - 1].die;
        PMU_AUTO_FREE char *other_file = declaring_file(names, other);
        if (other_file && strcmp(other_file, file) != 0)
            pmu_list_add(&other_files, pmu_span_of(other_file));
        else
            shares_file |= other_file && number_of(other, DW_AT_decl_line) != line;
    }
    if (shares_file)
        pmu_putf(text, " (%s:%u)", pmu_telling_suffix(file, &other_files), line);
    else if (other_files.count)
        pmu_putf(text, " (%s)", pmu_telling_suffix(file, &other_files));
}

// Links the definitions of a bare name by the stem of their linkage names, each of which is taken
// once. Only those of one stem can be overloads, so the others need not be demangled.
static void link_by_stem(struct pmu_function_names *names, const char *bare_name)
{
    uint64_t first = head_of_list(names, bare_name);
    if (!first || names->definitions.at[first - 1].is_linked_by_stem)
        return;
    names->definitions.at[first - 1].is_linked_by_stem = true;
    PMU_AUTO(pmu_map_deinit) struct pmu_map seen = {0};
    for (uint64_t rank = first; rank; rank = names->definitions.at[rank - 1].next) {
        struct pmu_defined_function *each = &names->definitions.at[rank - 1];
        const char *linked = linkage_name(&each->die);
        if (!linked || (*pmu_map_slot(&seen, XXH3_64bits(linked, strlen(linked))))++)
            continue;
        uint64_t *last =
            pmu_map_slot(&names->last_of_stem, key_within(bare_name, pmu_name_stem(linked)));
        each->next_of_stem = (uint32_t)*last;
        *last = rank;
    }
}

// Notes the parameters of each definition with this stem, and empties their list.
static void study_overloads(struct pmu_function_names *names, const char *bare_name, uint64_t stem)
{
    link_by_stem(names, bare_name);
    for (uint64_t *last = pmu_map_slot(&names->last_of_stem, key_within(bare_name, stem)); *last;) {
        struct pmu_defined_function *other = &names->definitions.at[*last - 1];
        *last = other->next_of_stem;
        PMU_AUTO_BUFFER text = {0};
        pmu_put_parameters(&text, linkage_name(&other->die));
        uint32_t parameters = pmu_strings_intern(&names->texts, pmu_buffer_span(&text));
        uint64_t *known =
            pmu_map_slot(&names->parameters_of_name, scoped_name(names, &other->die, 0));
        *known = !*known || *known == parameters ? parameters : UINT64_MAX;
    }
}

// Puts " (PARAMETERS)" if the name is also defined with others.
static bool put_overload(struct pmu_buffer *text, struct pmu_function_names *names,
                         Dwarf_Die *function, uint32_t name)
{
    const char *linked = linkage_name(function), *bare_name = text_of(function, DW_AT_name);
    PMU_AUTO_BUFFER parameters = {0};
    if (linked && bare_name && !names->keep_mangled)
        pmu_put_parameters(&parameters, linked);
    if (!parameters.count)
        return false;
    study_overloads(names, bare_name, pmu_name_stem(linked));
    if (*pmu_map_slot(&names->parameters_of_name, name) != UINT64_MAX)
        return false;
    pmu_putf(text, " (%s)", pmu_buffer_text(&parameters));
    return true;
}

// ---- The parts of a function ----

static uint64_t *last_linked(struct pmu_function_names *names, Dwarf_Die *function)
{
    const char *name = linkage_or_bare_name(function);
    return pmu_map_slot(&names->last_of_linkage_name, XXH3_64bits(name, strlen(name)));
}

static void index_linkage_names(struct pmu_function_names *names)
{
    if (!names->has_definitions)
        index_definitions(names);
    pmu_each (each, &names->definitions) {
        if (dwarf_hasattr(&each->die, DW_AT_low_pc) || dwarf_hasattr(&each->die, DW_AT_ranges)) {
            uint64_t *last = last_linked(names, &each->die);
            each->next_linked = (uint32_t)*last;
            *last = (uint64_t)(each - names->definitions.at) + 1;
        }
    }
}

static void list_starts(Dwarf_Die *unit, Dwarf_Die *function, pmu_u64_vec *starts)
{
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t at = 0; (at = pmu_next_range(unit, function, at, &base, &start, &end)) > 0;)
        pmu_vec_push(starts, start);
}

void pmu_list_function_parts(struct pmu_function_names *names, Dwarf_Die *unit, Dwarf_Die *function,
                             pmu_u64_vec *starts)
{
    if (!names->last_of_linkage_name.values.count)
        index_linkage_names(names);
    list_starts(unit, function, starts); // the index lacks a function that lies within another
    for (uint64_t rank = *last_linked(names, function); rank;) {
        struct pmu_defined_function *other = &names->definitions.at[rank - 1];
        list_starts(&other->unit, &other->die, starts);
        rank = other->next_linked;
    }
}

// ---- Names that are shown ----

const char *pmu_function_name(struct pmu_function_names *names,
                              struct pmu_source_function *function)
{
    if (function->name)
        return function->name;
    PMU_AUTO_BUFFER text = {0};
    put_linkage_name(&text, names, function->linkage_name);
    return function->name = pmu_strings_keep(&names->texts, pmu_buffer_span(&text));
}

const char *pmu_distinct_function_name(struct pmu_function_names *names,
                                       struct pmu_source_function *function)
{
    if (function->distinct_name)
        return function->distinct_name;
    Dwarf_Die *die = &function->die;
    uint32_t name = scoped_name(names, die, 0);
    bool has_position = pmu_span_contains(pmu_strings_get(&names->texts, name), UNNAMED_TYPE);
    PMU_AUTO_BUFFER text = {0};
    pmu_put_span(&text, pmu_strings_get(&names->texts, name));
    if (!put_overload(&text, names, die, name) && !has_position && is_local_to_unit(die))
        put_source_position(&text, names, die, name);
    return function->distinct_name = pmu_strings_keep(&names->texts, pmu_buffer_span(&text));
}
