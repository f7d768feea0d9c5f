#include "libtrace/symbols/lines.h"

#include <dwarf.h>

#include "libtrace/base/search.h"
#include "libtrace/model/ranges.h"
#include "libtrace/symbols/function_names.h"
#include "libtrace/symbols/go_table.h"
#include "libtrace/symbols/source_path.h"

enum {
    AT_GNU_DISCRIMINATOR = 0x2136, // of an inlined call; libdw has no name for it
    MAX_NESTING = 1024,
    // Linkers point what they discarded at 0, or at 1 where 0 would end a list.
    LAST_TOMBSTONE = 1,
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
    uint32_t outer;                             // body, plus one
    const char *names[PMU_INLINE_NAMING_LIMIT]; // once they are known
    // The last scope that was made in it. The next differs only in its position, as a rule.
    struct scope_terms terms;
    struct pmu_scope scope;
    const char *path;
};

struct unit {
    Dwarf_Die die;
    bool is_read;
    bool has_first_lines; // of functions; clang's -gline-tables-only leaves them out
    Dwarf_Lines *rows;
    pmu_u64_vec row_addresses;
    uint64_t trusted_from; // below this, rows of discarded code are mixed with the real ones
    Dwarf_Files *call_files;
    const char *directory;
    PMU_VEC(struct body) bodies;
    struct pmu_ranges body_ranges;
    pmu_u64_vec body_edges; // where those ranges start and end, in order; once they are asked for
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
    struct pmu_buffer scratch;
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

// Returns whether there were any.
static bool add_ranges(struct pmu_ranges *ranges, Dwarf_Die *unit, Dwarf_Die *die, size_t value)
{
    bool has_any = false;
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t at = 0; (at = pmu_next_range(unit, die, at, &base, &start, &end)) > 0;) {
        if (start > LAST_TOMBSTONE && end > start) {
            pmu_ranges_add(ranges, 0, start, end - start, (uint32_t)value);
            has_any = true;
        }
    }
    return has_any;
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
        size_t value = FIRST_UNIT - lines->units.count;
        if (!die.addr)
            note_trouble(lines, "it has a unit of an unknown version or kind");
        else if (states_ranges(&die) ? add_ranges(&lines->unit_ranges, &die, &die, value)
                                     : dwarf_tag(&die) == DW_TAG_compile_unit &&
                                           dwarf_hasattr(&die, DW_AT_stmt_list))
            pmu_vec_push(&lines->units, (struct unit){.die = die});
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
        pmu_vec_deinit(&unit->row_addresses);
        pmu_vec_deinit(&unit->bodies);
        pmu_ranges_deinit(&unit->body_ranges);
        pmu_vec_deinit(&unit->body_edges);
    }
    pmu_split_units_deinit(&lines->split);
    dwarf_end(lines->dwarf);
    free(lines->trouble);
    pmu_vec_deinit(&lines->units);
    pmu_ranges_deinit(&lines->unit_ranges);
    pmu_function_names_deinit(&lines->names);
    pmu_buffer_deinit(&lines->scratch);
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

static void find_bodies(struct unit *unit, Dwarf_Die *parent, uint32_t outer, unsigned depth)
{
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        uint32_t inner = outer;
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
            add_ranges(&unit->body_ranges, &unit->die, &die, unit->bodies.count + 1)) {
            pmu_vec_push(&unit->bodies, (struct body){die, tag == DW_TAG_subprogram ? 0 : outer});
            inner = (uint32_t)unit->bodies.count;
            unit->has_first_lines = unit->has_first_lines || pmu_first_line(&die);
        } else if (tag == DW_TAG_inlined_subroutine) {
            continue;
        }
        find_bodies(unit, &die, inner, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static uint64_t row_address(const struct unit *unit, size_t row)
{
    return unit->row_addresses.at[row];
}

static bool ends_sequence(const struct unit *unit, size_t row)
{
    bool ends = true;
    dwarf_lineendsequence(dwarf_onesrcline(unit->rows, row), &ends);
    return ends;
}

// The rows of a function that the linker discarded count from 0, and libdw sorts them in among the
// others. Such a sequence is told by its end, which is not the end of any of the unit's code.
static uint64_t end_of_discarded_rows(struct unit *unit)
{
    if (!unit->row_addresses.count || row_address(unit, 0) > LAST_TOMBSTONE)
        return 0;
    PMU_AUTO(pmu_map_deinit) struct pmu_map real_ends = {0};
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit->die, at, &base, &start, &end)) > 0;)
        if (start > LAST_TOMBSTONE)
            pmu_map_slot(&real_ends, end);
    for (size_t row = unit->row_addresses.count; row--;)
        if (ends_sequence(unit, row) && !pmu_map_find(&real_ends, row_address(unit, row)))
            return row_address(unit, row);
    return 0;
}

static void read_rows(struct pmu_lines *lines, struct unit *unit)
{
    size_t count = 0;
    if (dwarf_hasattr(&unit->die, DW_AT_stmt_list) &&
        dwarf_getsrclines(&unit->die, &unit->rows, &count) != 0) {
        note_trouble(lines, "a table of lines: %s", dwarf_errmsg(-1));
        return;
    }
    pmu_vec_extend_to(&unit->row_addresses, count);
    for (size_t row = 0; row < count; row++)
        dwarf_lineaddr(dwarf_onesrcline(unit->rows, row), &unit->row_addresses.at[row]);
}

static void read_unit(struct pmu_lines *lines, struct unit *unit)
{
    unit->is_read = true;
    read_rows(lines, unit);
    unit->trusted_from = end_of_discarded_rows(unit);
    unit->directory = pmu_unit_directory(&unit->die);
    dwarf_getsrcfiles(&unit->die, &unit->call_files, NULL);

    Dwarf_Die described;
    if (!pmu_described_unit(&lines->split, &unit->die, &described))
        note_trouble(lines, "inlined calls are in %s or %s.dwp, and neither is here for this build",
                     pmu_split_file_name(&unit->die), lines->split.program);
    find_bodies(unit, &described, 0, 0);
}

// A unit need not state its addresses, and then they are those of its lines.
static void add_ranges_of_rows(struct pmu_lines *lines, struct unit *unit)
{
    read_rows(lines, unit);
    for (size_t first = 0, row = 0; row < unit->row_addresses.count; row++) {
        if (!ends_sequence(unit, row))
            continue;
        uint64_t start = row_address(unit, first);
        if (start > LAST_TOMBSTONE)
            pmu_ranges_add(&lines->unit_ranges, 0, start, row_address(unit, row) - start,
                           (uint32_t)(FIRST_UNIT - (unit - lines->units.at)));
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

static struct unit *read_unit_at(struct pmu_lines *lines, uint64_t address)
{
    struct unit *unit = unit_at(lines, address);
    if (unit && !unit->is_read)
        read_unit(lines, unit);
    return unit;
}

bool pmu_lines_are_loaded(struct pmu_lines *lines, uint64_t address)
{
    const struct unit *unit = unit_at(lines, address);
    return !unit || unit->is_read;
}

void pmu_lines_load(struct pmu_lines *lines, uint64_t address)
{
    read_unit_at(lines, address);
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

void pmu_lines_function_parts(struct pmu_lines *lines, uint64_t address, pmu_u64_vec *starts)
{
    struct unit *unit = read_unit_at(lines, address);
    uint32_t rank = unit ? pmu_ranges_find(&unit->body_ranges, 0, address) : 0;
    if (!rank)
        return;
    while (unit->bodies.at[rank - 1].outer)
        rank = unit->bodies.at[rank - 1].outer;
    pmu_list_function_parts(&lines->names, &unit->die, &unit->bodies.at[rank - 1].die, starts);
}

static pmu_id intern_path(struct pmu_lines *lines, struct pmu_catalog *catalog,
                          const struct unit *unit, const char *path)
{
    if (!path)
        return 0;
    struct pmu_buffer *whole = &lines->scratch;
    whole->count = 0;
    pmu_put_source_path(whole, unit->directory, path);
    return pmu_intern(catalog, pmu_buffer_span(whole));
}

static const char *name_of_body(struct pmu_lines *lines, struct body *body,
                                enum pmu_inline_naming naming)
{
    const char **name = &body->names[naming];
    if (!*name)
        *name = naming == PMU_INLINE_NAMES_DISTINCT
                    ? pmu_distinct_function_name(&lines->names, &body->die)
                    : pmu_function_name(&lines->names, &body->die);
    return *name;
}

struct position {
    const char *path;
    uint32_t line, discriminator;
};

static struct position call_site(const struct unit *unit, struct body *body)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    struct position site = {0};
    if (dwarf_formudata(dwarf_attr(&body->die, DW_AT_call_file, &attribute), &number) == 0)
        site.path = dwarf_filesrc(unit->call_files, number, NULL, NULL);
    if (dwarf_formudata(dwarf_attr(&body->die, DW_AT_call_line, &attribute), &number) == 0)
        site.line = (uint32_t)number;
    if (dwarf_formudata(dwarf_attr(&body->die, AT_GNU_DISCRIMINATOR, &attribute), &number) == 0)
        site.discriminator = (uint32_t)number;
    return site;
}

// A compiler finds a count by linkage name, by line within the function and by discriminator. Where
// the last two would be wrong, a scope gets no linkage name, which keeps it out of profiles.
static bool can_compiler_match(const struct pmu_lines *lines, const struct unit *unit)
{
    return unit->row_addresses.count && unit->has_first_lines && !lines->has_other_discriminators;
}

static pmu_id intern_scope(struct pmu_lines *lines, struct pmu_catalog *catalog, struct unit *unit,
                           struct body *body, struct position position, struct scope_terms terms)
{
    bool is_for_compilers = terms.naming == PMU_INLINE_NAMES_DISTINCT;
    struct pmu_scope *scope = &body->scope;
    if (pmu_rows_differ(&body->terms, &terms, sizeof(terms))) {
        *scope = (struct pmu_scope){.function = terms.function};
        body->terms = terms;
        body->path = NULL;
        if (body->outer)
            scope->outer = intern_scope(lines, catalog, unit, &unit->bodies.at[body->outer - 1],
                                        call_site(unit, body), terms);
        if (body->outer || !terms.function)
            scope->function = pmu_intern_text(catalog, name_of_body(lines, body, terms.naming));
        if (is_for_compilers)
            scope->first_line = pmu_first_line(&body->die);
        if (is_for_compilers && can_compiler_match(lines, unit))
            scope->linkage_name = pmu_intern_text(catalog, pmu_linkage_name(&body->die));
    }
    if (position.path != body->path)
        scope->file = intern_path(lines, catalog, unit, body->path = position.path);
    scope->line = position.line;
    scope->discriminator = is_for_compilers ? position.discriminator : 0;
    return pmu_set_intern(&catalog->scopes, scope);
}

// How many rows lie at or before an address.
static size_t rows_up_to(const struct unit *unit, uint64_t address)
{
    return PMU_FIRST_WHERE(row, unit->row_addresses.count, row_address(unit, row) > address);
}

static struct position position_of(const struct unit *unit, uint64_t address, size_t rank)
{
    if (!rank || ends_sequence(unit, rank - 1) || address < unit->trusted_from)
        return (struct position){0};
    Dwarf_Line *row = dwarf_onesrcline(unit->rows, rank - 1);
    int line = 0;
    unsigned discriminator = 0;
    dwarf_lineno(row, &line);
    dwarf_linediscriminator(row, &discriminator);
    return (struct position){dwarf_linesrc(row, NULL, NULL), (uint32_t)line, discriminator};
}

static uint64_t next_body_edge(struct unit *unit, uint64_t address)
{
    pmu_u64_vec *edges = &unit->body_edges;
    if (!edges->count) {
        pmu_each (range, &unit->body_ranges.ranges) {
            pmu_vec_push(edges, range->start);
            pmu_vec_push(edges, range->last + 1);
        }
        pmu_vec_push(edges, UINT64_MAX);
        pmu_vec_sort(edges, pmu_compare_u64);
    }
    return edges->at[PMU_FIRST_WHERE(i, edges->count - 1, edges->at[i] > address)];
}

// An inlined call may start or end within a row.
static uint64_t scope_end(struct unit *unit, uint64_t address, size_t rank)
{
    uint64_t edge = next_body_edge(unit, address);
    return rank < unit->row_addresses.count ? PMU_MIN(edge, row_address(unit, rank)) : edge;
}

pmu_id pmu_lines_scope(struct pmu_lines *lines, struct pmu_catalog *catalog, uint64_t address,
                       pmu_id function, enum pmu_inline_naming naming, uint64_t *end)
{
    if (lines->go.count)
        return pmu_go_scope(&lines->go, catalog, address, function, end ? end : &(uint64_t){0});
    struct unit *unit = read_unit_at(lines, address);
    size_t rank = unit ? rows_up_to(unit, address) : 0;
    if (end)
        *end = unit ? scope_end(unit, address, rank) : UINT64_MAX;
    if (!unit)
        return 0;
    struct position position = position_of(unit, address, rank);
    uint32_t body = pmu_ranges_find(&unit->body_ranges, 0, address);
    if (body)
        return intern_scope(lines, catalog, unit, &unit->bodies.at[body - 1], position,
                            (struct scope_terms){catalog->serial, function, naming});
    struct pmu_scope bare = {function, intern_path(lines, catalog, unit, position.path),
                             position.line};
    return position.path ? pmu_set_intern(&catalog->scopes, &bare) : 0;
}
