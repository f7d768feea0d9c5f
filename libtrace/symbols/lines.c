#include "libtrace/symbols/lines.h"

#include <dwarf.h>
#include <zstd.h>

#include "libtrace/base/search.h"
#include "libtrace/model/ranges.h"
#include "libtrace/symbols/function_names.h"
#include "libtrace/symbols/source_path.h"
#include "libtrace/symbols/units.h"

enum {
    COMPRESS_ZSTD = 2, // ELFCOMPRESS_ZSTD, which older headers lack
    MAX_NESTING = 1024,
    // Linkers point what they discarded at 0, or at 1 where 0 would end a list.
    LAST_TOMBSTONE = 1,
    // Units count down, so that of several that describe one function the first wins, as it did
    // in the linker.
    FIRST_UNIT = INT32_MAX,
};

// A function, or a call that was inlined into one.
struct body {
    Dwarf_Die die;
    uint32_t outer;                             // body, plus one
    const char *names[PMU_INLINE_NAMING_LIMIT]; // once they are known
};

struct unit {
    Dwarf_Die die;
    bool is_read;
    Dwarf_Lines *rows;
    size_t row_count;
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
    PMU_VEC(char *) inflated;
    struct pmu_function_names names;
    struct pmu_buffer scratch;
};

// Does for a section what libelf before 0.189 cannot.
static void inflate_zstd(struct pmu_lines *lines, struct pmu_elf *elf,
                         struct pmu_elf_section *section)
{
    GElf_Chdr header;
    if (!gelf_getchdr(section->handle, &header) || header.ch_type != COMPRESS_ZSTD)
        return;
    struct pmu_span packed = pmu_span_after(pmu_elf_section_bytes(elf, section),
                                            gelf_fsize(elf->handle, ELF_T_CHDR, 1, EV_CURRENT));
    PMU_AUTO_BUFFER bytes = {0};
    ZSTD_DStream *stream = ZSTD_createDStream();
    ZSTD_inBuffer in = {packed.at, packed.size, 0};
    for (bool progresses = stream; progresses && bytes.count < header.ch_size;) {
        pmu_vec_reserve(&bytes, ZSTD_DStreamOutSize());
        ZSTD_outBuffer out = {bytes.at, bytes.capacity, bytes.count};
        size_t consumed = in.pos;
        progresses = !ZSTD_isError(ZSTD_decompressStream(stream, &out, &in)) &&
                     (out.pos > bytes.count || in.pos > consumed);
        bytes.count = out.pos;
    }
    ZSTD_freeDStream(stream);
    Elf_Data *views[] = {elf_getdata(section->handle, NULL), elf_rawdata(section->handle, NULL)};
    if (bytes.count != header.ch_size || !views[0] || !views[1])
        return;
    for (size_t i = 0; i < PMU_COUNT_OF(views); i++) {
        views[i]->d_buf = bytes.at;
        views[i]->d_size = bytes.count;
    }
    section->header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    gelf_update_shdr(section->handle, &section->header);
    pmu_vec_push(&lines->inflated, PMU_TAKE(bytes.at));
}

// libdw inflates every section as it starts, so those that say nothing of lines are hidden from it.
static void prepare_sections(struct pmu_lines *lines, struct pmu_elf *elf)
{
    static const char *const unused[] = {".debug_loc", ".debug_mac", ".debug_pub", ".debug_arang"};
    for (struct pmu_elf_section section = {0}; pmu_elf_next_section(elf, &section);) {
        if (!(section.header.sh_flags & SHF_COMPRESSED))
            continue;
        for (size_t i = 0; i < PMU_COUNT_OF(unused); i++)
            if (pmu_span_starts(pmu_span_of(section.name), unused[i]))
                section.header.sh_type = SHT_NOBITS;
        if (section.header.sh_type == SHT_NOBITS)
            gelf_update_shdr(section.handle, &section.header);
        else
            inflate_zstd(lines, elf, &section);
    }
}

// Returns whether there were any.
static bool add_ranges(struct pmu_ranges *ranges, Dwarf_Die *die, size_t value)
{
    bool has_any = false;
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (start > LAST_TOMBSTONE && end > start) {
            pmu_ranges_add(ranges, 0, start, end - start, (uint32_t)value);
            has_any = true;
        }
    }
    return has_any;
}

struct pmu_lines *pmu_lines_create(struct pmu_elf *elf, bool keep_mangled)
{
    struct pmu_lines *lines = PMU_NEW(struct pmu_lines);
    prepare_sections(lines, elf);
    lines->dwarf = dwarf_begin_elf(elf->handle, DWARF_C_READ, NULL);
    if (!lines->dwarf) {
        pmu_lines_destroy(lines);
        return NULL;
    }
    lines->names = (struct pmu_function_names){lines->dwarf, keep_mangled};
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (die.addr && add_ranges(&lines->unit_ranges, &die, FIRST_UNIT - lines->units.count))
            pmu_vec_push(&lines->units, (struct unit){.die = die});
    return lines;
}

void pmu_lines_destroy(struct pmu_lines *lines)
{
    if (!lines)
        return;
    pmu_each (unit, &lines->units) {
        pmu_vec_deinit(&unit->bodies);
        pmu_ranges_deinit(&unit->body_ranges);
        pmu_vec_deinit(&unit->body_edges);
    }
    dwarf_end(lines->dwarf);
    pmu_each (bytes, &lines->inflated)
        free(*bytes);
    pmu_vec_deinit(&lines->inflated);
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

static void find_bodies(struct unit *unit, Dwarf_Die *parent, uint32_t outer, unsigned depth)
{
    Dwarf_Die die;
    if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        uint32_t inner = outer;
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
            add_ranges(&unit->body_ranges, &die, unit->bodies.count + 1)) {
            pmu_vec_push(&unit->bodies, (struct body){die, tag == DW_TAG_subprogram ? 0 : outer});
            inner = (uint32_t)unit->bodies.count;
        } else if (tag == DW_TAG_inlined_subroutine) {
            continue;
        }
        find_bodies(unit, &die, inner, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static uint64_t row_address(const struct unit *unit, size_t row)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(unit->rows, row), &address);
    return address;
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
    if (!unit->row_count || row_address(unit, 0) > LAST_TOMBSTONE)
        return 0;
    PMU_AUTO(pmu_map_deinit) struct pmu_map real_ends = {0};
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit->die, at, &base, &start, &end)) > 0;)
        if (start > LAST_TOMBSTONE)
            pmu_map_slot(&real_ends, end);
    for (size_t row = unit->row_count; row--;)
        if (ends_sequence(unit, row) && !pmu_map_find(&real_ends, row_address(unit, row)))
            return row_address(unit, row);
    return 0;
}

static void read_unit(struct unit *unit)
{
    unit->is_read = true;
    if (dwarf_getsrclines(&unit->die, &unit->rows, &unit->row_count) != 0)
        unit->row_count = 0;
    unit->trusted_from = end_of_discarded_rows(unit);
    unit->directory = pmu_unit_directory(&unit->die);
    dwarf_getsrcfiles(&unit->die, &unit->call_files, NULL);

    Dwarf_Die described = pmu_described_unit(&unit->die);
    find_bodies(unit, &described, 0, 0);
}

static struct unit *unit_at(struct pmu_lines *lines, uint64_t address)
{
    uint32_t rank = pmu_ranges_find(&lines->unit_ranges, 0, address);
    return rank ? &lines->units.at[FIRST_UNIT - rank] : NULL;
}

static struct unit *read_unit_at(struct pmu_lines *lines, uint64_t address)
{
    struct unit *unit = unit_at(lines, address);
    if (unit && !unit->is_read)
        read_unit(unit);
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
    Dwarf_Die described = pmu_described_unit(&unit->die);
    const char *name = dwarf_diename(&described);
    return name ? pmu_plain_source_path(pmu_unit_directory(&unit->die), name) : NULL;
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
    uint32_t line;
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
    return site;
}

static pmu_id intern_scope(struct pmu_lines *lines, struct pmu_catalog *catalog, struct unit *unit,
                           uint32_t body_rank, struct position position, pmu_id function,
                           enum pmu_inline_naming naming)
{
    struct pmu_scope scope = {.function = function, .line = position.line};
    struct body *body = body_rank ? &unit->bodies.at[body_rank - 1] : NULL;
    if (body && body->outer)
        scope.outer = intern_scope(lines, catalog, unit, body->outer, call_site(unit, body),
                                   function, naming);
    if (body && (body->outer || !function))
        scope.function = pmu_intern_text(catalog, name_of_body(lines, body, naming));
    scope.file = intern_path(lines, catalog, unit, position.path);
    return pmu_set_intern(&catalog->scopes, &scope);
}

// How many rows lie at or before an address.
static size_t rows_up_to(const struct unit *unit, uint64_t address)
{
    return PMU_FIRST_WHERE(row, unit->row_count, row_address(unit, row) > address);
}

static struct position position_of(const struct unit *unit, uint64_t address)
{
    size_t rank = rows_up_to(unit, address);
    if (!rank || ends_sequence(unit, rank - 1) || address < unit->trusted_from)
        return (struct position){0};
    Dwarf_Line *row = dwarf_onesrcline(unit->rows, rank - 1);
    int line = 0;
    dwarf_lineno(row, &line);
    return (struct position){dwarf_linesrc(row, NULL, NULL), (uint32_t)line};
}

pmu_id pmu_lines_scope(struct pmu_lines *lines, struct pmu_catalog *catalog, uint64_t address,
                       pmu_id function, enum pmu_inline_naming naming)
{
    struct unit *unit = read_unit_at(lines, address);
    if (!unit)
        return 0;
    struct position position = position_of(unit, address);
    uint32_t body = pmu_ranges_find(&unit->body_ranges, 0, address);
    return position.path || body
               ? intern_scope(lines, catalog, unit, body, position, function, naming)
               : 0;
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
uint64_t pmu_lines_scope_end(struct pmu_lines *lines, uint64_t address)
{
    struct unit *unit = read_unit_at(lines, address);
    if (!unit)
        return UINT64_MAX;
    size_t rank = rows_up_to(unit, address);
    uint64_t edge = next_body_edge(unit, address);
    return rank < unit->row_count ? PMU_MIN(edge, row_address(unit, rank)) : edge;
}
