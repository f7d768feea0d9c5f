#include "libtrace/symbols/lines.h"

#include "libtrace/base/search.h"
#include "libtrace/base/sort.h"
#include "libtrace/model/ranges.h"
#include "libtrace/symbols/function_names.h"
#include "libtrace/symbols/go_table.h"
#include "libtrace/symbols/source_path.h"

enum {
    AT_GNU_DISCRIMINATOR = 0x2136, // of an inlined call; libdw has no name for it
    MAX_NESTING = 1024,
    // Units count down, so that of several that describe one function the first wins, as it did
    // in the linker.
    FIRST_UNIT = INT32_MAX,
};

// What the ids in a scope depend on.
struct scope_terms {
    uint64_t catalog; // its serial
    pmu_id function;
    uint32_t naming;
};

// A function, or a call that was inlined into one.
struct body {
    Dwarf_Die die;
    uint32_t outer; // body, plus one
    // What all the scopes in it share, as it was last worked out.
    struct pmu_scope scope;
    struct scope_terms terms;
};

struct unit {
    Dwarf_Die die;
    bool is_read;
    // A compiler finds a count by linkage name, by line within the function and by discriminator.
    // Where the last two would be wrong, a scope gets no linkage name, and stays out of profiles.
    bool can_compiler_match;
    struct pmu_line_table table;
    pmu_line_rows rows; // each with its innermost body, plus one
    PMU_VEC(struct body) bodies;
    pmu_u32_vec path_of_file; // strings of the catalog with this serial
    uint64_t catalog;
};

struct pmu_lines {
    Dwarf *dwarf;
    PMU_VEC(struct unit) units;
    struct pmu_ranges unit_ranges; // .debug_aranges would do, but clang writes none
    bool has_all_ranges;           // those of the units that state none, too
    bool has_other_discriminators; // which do not mean what LLVM's usual ones do
    struct pmu_split_units split;
    struct pmu_go_table go;
    char *trouble;
    struct pmu_function_names names;
    // Where the last look-up ended.
    struct unit *last_unit;
    pmu_id last_function;
    size_t next_row;
};

PMU_PRINTF(2, 3) static void note_trouble(struct pmu_lines *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!lines->trouble)
        lines->trouble = pmu_vformat(format, arguments);
    va_end(arguments);
}

// libdw inflates every section as it starts, so those that say nothing of lines are hidden from it.
// So is the link to the file that dwz made, which it would follow unchecked.
static void prepare_sections(struct pmu_lines *lines, struct pmu_elf *elf)
{
    static const char unused[] = ".debug_loc* .debug_mac* .debug_pub* .debug_aranges";
    for (struct pmu_elf_section section = {0}; pmu_elf_next_section(elf, &section);) {
        bool is_compressed = section.header.sh_flags & SHF_COMPRESSED;
        if (pmu_span_is_one_of(pmu_span_of(section.name),
                               is_compressed ? unused : ".gnu_debugaltlink")) {
            section.header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section.handle, &section.header);
        } else if (is_compressed && !pmu_elf_section_contents(elf, &section).size) {
            note_trouble(lines, "its %s cannot be decompressed", section.name);
        }
    }
}

// A stretch of the code of a unit or a body.
struct stretch {
    uint64_t start, end;
    uint32_t body; // plus one
};

typedef PMU_VEC(struct stretch) stretch_vec;

// Returns whether there were any.
static bool add_stretches(stretch_vec *stretches, Dwarf_Die *unit, Dwarf_Die *die, size_t body)
{
    size_t before = stretches->count;
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t at = 0; (at = pmu_next_range(unit, die, at, &base, &start, &end)) > 0;)
        if (start > PMU_LAST_TOMBSTONE && end > start)
            pmu_vec_push(stretches, (struct stretch){start, end, (uint32_t)body});
    return stretches->count > before;
}

static void add_unit_range(struct pmu_lines *lines, size_t unit, uint64_t start, uint64_t end)
{
    pmu_ranges_add(&lines->unit_ranges, 0, start, end - start, (uint32_t)(FIRST_UNIT - unit));
}

static bool states_ranges(Dwarf_Die *unit)
{
    return dwarf_hasattr(unit, DW_AT_ranges) || dwarf_hasattr(unit, DW_AT_high_pc);
}

static void list_units(struct pmu_lines *lines)
{
    Dwarf_Die die;
    int status = 0;
    for (Dwarf_CU *unit = NULL;
         (status = dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL)) == 0;) {
        PMU_AUTO(pmu_free_at) stretch_vec code = {0};
        if (!die.addr)
            note_trouble(lines, "it has a unit of an unknown version or kind");
        else if (states_ranges(&die) ? add_stretches(&code, &die, &die, 0)
                                     : dwarf_tag(&die) == DW_TAG_compile_unit &&
                                           dwarf_hasattr(&die, DW_AT_stmt_list))
            pmu_vec_push(&lines->units, (struct unit){.die = die});
        pmu_each (stretch, &code)
            add_unit_range(lines, lines->units.count - 1, stretch->start, stretch->end);
    }
    if (status < 0)
        note_trouble(lines, "%s", dwarf_errmsg(-1));
}

// Whether clang put pseudo probes or flow-sensitive numbers in the discriminators.
static bool has_other_discriminators(struct pmu_elf *elf)
{
    struct pmu_elf_section names;
    return pmu_elf_has_section(elf, ".pseudo_probe_desc") ||
           (pmu_elf_find_section(elf, ".strtab", &names) &&
            pmu_span_contains(pmu_elf_section_bytes(elf, &names), "__llvm_fs_discriminator__"));
}

struct pmu_lines *pmu_lines_create(struct pmu_elf *elf, const char *program, bool keep_mangled)
{
    struct pmu_lines *lines = PMU_NEW(struct pmu_lines);
    prepare_sections(lines, elf);
    lines->dwarf = dwarf_begin_elf(elf->handle, DWARF_C_READ, NULL);
    lines->has_other_discriminators = has_other_discriminators(elf);
    lines->split = (struct pmu_split_units){elf, program};
    lines->names = (struct pmu_function_names){lines->dwarf, &lines->split, keep_mangled};
    if (!elf->has_dwarf)
        pmu_go_table_init(&lines->go, elf);
    else if (lines->dwarf)
        list_units(lines);
    else
        note_trouble(lines, "%s", dwarf_errmsg(-1));
    return lines;
}

void pmu_lines_destroy(struct pmu_lines *lines)
{
    if (!lines)
        return;
    pmu_each (unit, &lines->units) {
        pmu_line_table_deinit(&unit->table);
        pmu_vec_deinit(&unit->rows);
        pmu_vec_deinit(&unit->bodies);
        pmu_vec_deinit(&unit->path_of_file);
    }
    pmu_split_units_deinit(&lines->split);
    dwarf_end(lines->dwarf);
    free(lines->trouble);
    pmu_vec_deinit(&lines->units);
    pmu_ranges_deinit(&lines->unit_ranges);
    pmu_function_names_deinit(&lines->names);
    free(lines);
}

Dwarf *pmu_lines_dwarf(const struct pmu_lines *lines)
{
    return lines->dwarf;
}

struct pmu_split_units *pmu_lines_split_units(struct pmu_lines *lines)
{
    return &lines->split;
}

const char *pmu_lines_trouble(const struct pmu_lines *lines)
{
    return lines->trouble;
}

// ---- Reading a unit ----

struct walk {
    struct unit *unit;
    bool is_c;
    stretch_vec stretches;
};

// Whether a function with code may lie within an entry that has no code itself.
static bool may_hold_code(const struct walk *walk, Dwarf_Die *die, int tag)
{
    switch (tag) {
    case DW_TAG_inlined_subroutine:
    case DW_TAG_call_site:
    case DW_TAG_GNU_call_site:
    case DW_TAG_subroutine_type:
    case DW_TAG_array_type:
        return false;
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return !walk->is_c;
    case DW_TAG_subprogram:
        return !walk->is_c || !dwarf_hasattr(die, DW_AT_declaration);
    default:
        return true;
    }
}

static void find_bodies(struct walk *walk, Dwarf_Die *parent, uint32_t outer, unsigned depth)
{
    struct unit *unit = walk->unit;
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        // The calls in a function that the linker discarded keep their offsets as addresses.
        if ((tag == DW_TAG_subprogram || (tag == DW_TAG_inlined_subroutine && outer)) &&
            add_stretches(&walk->stretches, &unit->die, &die, unit->bodies.count + 1)) {
            pmu_vec_push(&unit->bodies, (struct body){die, tag == DW_TAG_subprogram ? 0 : outer});
            // clang's -gline-tables-only leaves out the first lines of functions.
            unit->can_compiler_match =
                unit->can_compiler_match || dwarf_hasattr_integrate(&die, DW_AT_decl_line);
            find_bodies(walk, &die, (uint32_t)unit->bodies.count, depth + 1);
        } else if (may_hold_code(walk, &die, tag)) {
            find_bodies(walk, &die, tag == DW_TAG_subprogram ? 0 : outer, depth + 1);
        }
    } while (dwarf_siblingof(&die, &die) == 0);
}

// Makes a row wherever a line or a body starts or ends, since an inlined call may do so within a
// line. Of the stretches that cover an address, the innermost is the last to start.
static void merge_rows(struct unit *unit, const pmu_line_rows *of_lines, stretch_vec *stretches)
{
    pmu_vec_sort_by(stretches, start);
    PMU_AUTO(pmu_free_at) stretch_vec open = {0};
    pmu_vec_push(&open, (struct stretch){0, UINT64_MAX});
    pmu_vec_push(stretches, (struct stretch){UINT64_MAX});
    const struct stretch *next = stretches->at;
    struct pmu_line_row row = {.file = PMU_NO_FILE};
    pmu_vec_reserve(&unit->rows, of_lines->count);
    for (size_t line = 0;;) {
        uint64_t address = PMU_MIN(next->start, open.at[open.count - 1].end);
        if (line < of_lines->count && of_lines->at[line].address <= address)
            address = of_lines->at[line].address;
        if (address == UINT64_MAX)
            return;
        while (line < of_lines->count && of_lines->at[line].address <= address)
            row = of_lines->at[line++];
        while (next->start <= address)
            pmu_vec_push(&open, *next++);
        while (open.at[open.count - 1].end <= address)
            open.count--;
        row.address = address;
        row.body = open.at[open.count - 1].body;
        pmu_vec_push(&unit->rows, row);
    }
}

static void read_unit(struct pmu_lines *lines, struct unit *unit)
{
    unit->is_read = true;
    PMU_AUTO(pmu_free_at) pmu_line_rows of_lines = {0};
    if (!pmu_line_table_init(&unit->table, &unit->die) ||
        !pmu_read_line_rows(&unit->table, &of_lines))
        note_trouble(lines, "a table of lines is damaged, or of an unknown version");
    Dwarf_Die described;
    if (!pmu_described_unit(&lines->split, &unit->die, &described))
        note_trouble(lines, "inlined calls are in %s or %s.dwp, and neither is here for this build",
                     pmu_split_file_name(&unit->die), lines->split.program);
    struct walk walk = {unit, pmu_is_c_unit(&described)};
    find_bodies(&walk, &described, 0, 0);
    unit->can_compiler_match &= of_lines.count && !lines->has_other_discriminators;
    merge_rows(unit, &of_lines, &walk.stretches);
    pmu_vec_deinit(&walk.stretches);
}

// ---- Looking up ----

// A unit need not state its addresses, and then they are those of its lines.
static void add_ranges_of_rows(struct pmu_lines *lines, struct unit *unit)
{
    read_unit(lines, unit);
    const struct pmu_line_row *rows = unit->rows.at;
    for (size_t first = 0, row = 0; row < unit->rows.count; row++) {
        if (rows[row].file != PMU_NO_FILE)
            continue;
        add_unit_range(lines, (size_t)(unit - lines->units.at), rows[first].address,
                       rows[row].address);
        first = row + 1;
    }
}

static struct unit *unit_at(struct pmu_lines *lines, uint64_t address)
{
    uint32_t rank = pmu_ranges_find(&lines->unit_ranges, 0, address);
    if (!rank && !lines->has_all_ranges) {
        lines->has_all_ranges = true;
        pmu_each (unit, &lines->units)
            if (!states_ranges(&unit->die))
                add_ranges_of_rows(lines, unit);
        rank = pmu_ranges_find(&lines->unit_ranges, 0, address);
    }
    return rank ? &lines->units.at[FIRST_UNIT - rank] : NULL;
}

char *pmu_lines_unit_path(struct pmu_lines *lines, uint64_t address)
{
    struct unit *unit = unit_at(lines, address);
    if (!unit)
        return NULL;
    Dwarf_Die described;
    Dwarf_Attribute attribute;
    pmu_described_unit(&lines->split, &unit->die, &described);
    const char *name = dwarf_formstring(dwarf_attr(&described, DW_AT_name, &attribute));
    return name ? pmu_plain_source_path(pmu_unit_directory(&unit->die), name) : NULL;
}

// Whether an address is that of the next row, and of the same stretch of code as the last. Several
// units may describe one function, so another function takes a search for the right one.
static bool goes_on(const struct pmu_lines *lines, uint64_t address, pmu_id function)
{
    const struct unit *unit = lines->last_unit;
    return function && function == lines->last_function && unit &&
           lines->next_row < unit->rows.count &&
           unit->rows.at[lines->next_row].address == address &&
           unit->rows.at[lines->next_row].file != PMU_NO_FILE;
}

// The row that holds an address in a function, or NULL. It lies in `last_unit`.
static const struct pmu_line_row *row_at(struct pmu_lines *lines, uint64_t address, pmu_id function)
{
    if (goes_on(lines, address, function))
        return &lines->last_unit->rows.at[lines->next_row++];
    lines->last_function = function;
    struct unit *unit = lines->last_unit = unit_at(lines, address);
    if (!unit)
        return NULL;
    if (!unit->is_read)
        read_unit(lines, unit);
    lines->next_row = PMU_FIRST_WHERE(i, unit->rows.count, unit->rows.at[i].address > address);
    return lines->next_row ? &unit->rows.at[lines->next_row - 1] : NULL;
}

void pmu_lines_function_parts(struct pmu_lines *lines, uint64_t address, pmu_u64_vec *starts)
{
    const struct pmu_line_row *row = row_at(lines, address, 0);
    if (!row || !row->body)
        return;
    struct unit *unit = lines->last_unit;
    struct body *body = &unit->bodies.at[row->body - 1];
    while (body->outer)
        body = &unit->bodies.at[body->outer - 1];
    pmu_list_function_parts(&lines->names, &unit->die, &body->die, starts);
}

static pmu_id intern_path(struct pmu_catalog *catalog, struct unit *unit, uint32_t file)
{
    if (file >= unit->table.files.count)
        return 0;
    if (unit->catalog != catalog->serial)
        unit->path_of_file.count = 0;
    unit->catalog = catalog->serial;
    pmu_vec_extend_to(&unit->path_of_file, unit->table.files.count);
    if (!unit->path_of_file.at[file]) {
        PMU_AUTO_BUFFER path = {0};
        pmu_put_file_path(&path, &unit->table, file);
        unit->path_of_file.at[file] = pmu_intern(catalog, pmu_buffer_span(&path));
    }
    return unit->path_of_file.at[file];
}

static uint32_t number_or(Dwarf_Die *die, unsigned name, uint32_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? (uint32_t)number
                                                                            : otherwise;
}

// Where a body was inlined.
static struct pmu_line_row call_site(struct body *body)
{
    return (struct pmu_line_row){.file = number_or(&body->die, DW_AT_call_file, PMU_NO_FILE),
                                 .line = number_or(&body->die, DW_AT_call_line, 0),
                                 .discriminator = number_or(&body->die, AT_GNU_DISCRIMINATOR, 0),
                                 .body = body->outer};
}

static void name_body(struct pmu_lines *lines, struct pmu_catalog *catalog, struct body *body)
{
    struct pmu_source_function *function = pmu_source_function_of(&lines->names, &body->die);
    enum pmu_inline_naming naming = body->terms.naming;
    if (body->outer || !body->scope.function)
        body->scope.function = pmu_intern_text(
            catalog, naming == PMU_INLINE_NAMES_QUICK ? pmu_function_name(&lines->names, function)
                     : naming == PMU_INLINE_NAMES_LINKED
                         ? function->linkage_name
                         : pmu_distinct_function_name(&lines->names, function));
    if (naming == PMU_INLINE_NAMES_QUICK)
        return;
    body->scope.first_line = function->first_line;
    if (lines->last_unit->can_compiler_match)
        body->scope.linkage_name = pmu_intern_text(catalog, function->linkage_name);
}

static pmu_id intern_scope(struct pmu_lines *lines, struct pmu_catalog *catalog,
                           struct pmu_line_row row, const struct scope_terms *terms)
{
    struct body *body = &lines->last_unit->bodies.at[row.body - 1];
    if (pmu_rows_differ(&body->terms, terms, sizeof(*terms))) {
        body->terms = *terms;
        body->scope = (struct pmu_scope){.function = terms->function};
        if (body->outer)
            body->scope.outer = intern_scope(lines, catalog, call_site(body), terms);
        name_body(lines, catalog, body);
    }
    struct pmu_scope scope = body->scope;
    scope.file = intern_path(catalog, lines->last_unit, row.file);
    scope.line = row.line;
    scope.discriminator = terms->naming == PMU_INLINE_NAMES_QUICK ? 0 : row.discriminator;
    return pmu_set_intern(&catalog->scopes, &scope);
}

pmu_id pmu_lines_scope(struct pmu_lines *lines, struct pmu_catalog *catalog, uint64_t address,
                       pmu_id function, enum pmu_inline_naming naming, uint64_t *end)
{
    if (lines->go.count)
        return pmu_go_scope(&lines->go, catalog, address, function, end);
    const struct pmu_line_row *row = row_at(lines, address, function);
    struct unit *unit = lines->last_unit;
    *end = unit && lines->next_row < unit->rows.count ? unit->rows.at[lines->next_row].address
                                                      : UINT64_MAX;
    if (!row)
        return 0;
    if (row->body)
        return intern_scope(lines, catalog, *row,
                            &(struct scope_terms){catalog->serial, function, naming});
    struct pmu_scope bare = {function, intern_path(catalog, unit, row->file), row->line};
    return bare.file ? pmu_set_intern(&catalog->scopes, &bare) : 0;
}
