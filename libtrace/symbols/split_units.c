#include "libtrace/symbols/split_units.h"

enum part {
    // From the split file.
    INFO,
    ABBREVIATIONS,
    STRING_OFFSETS,
    RANGE_LISTS,
    STRINGS,
    // From the program.
    ADDRESSES,
    RANGES,
    LINES,
    LINE_STRINGS,
    PART_LIMIT,
};

static const struct {
    const char *name;
    uint32_t column;  // its number in a package's index, or 0
    unsigned base[2]; // the skeleton's attribute for where the unit's share starts
} parts[PART_LIMIT] = {
    [INFO] = {".debug_info", 1},
    [ABBREVIATIONS] = {".debug_abbrev", 3},
    [STRING_OFFSETS] = {".debug_str_offsets", 6},
    [RANGE_LISTS] = {".debug_rnglists", 8},
    [STRINGS] = {".debug_str"},
    [ADDRESSES] = {".debug_addr", 0, {DW_AT_addr_base, DW_AT_GNU_addr_base}},
    [RANGES] = {".debug_ranges", 0, {DW_AT_GNU_ranges_base}},
    [LINES] = {".debug_line", 0, {DW_AT_stmt_list}},
    [LINE_STRINGS] = {".debug_line_str"},
};

enum {
    RANGE_LISTS_HEADER_SIZE = 12,
};

struct pmu_split_unit {
    struct pmu_elf *file; // NULL for a unit of the package
    struct pmu_elf *view; // has the unit's parts as its sections
    Dwarf *dwarf;
    Dwarf_Die die; // zeroed if it was not found
};

static void unit_deinit(struct pmu_split_unit *unit)
{
    dwarf_end(unit->dwarf);
    pmu_elf_destroy(unit->view);
    pmu_elf_destroy(unit->file);
    *unit = (struct pmu_split_unit){0};
}

void pmu_split_units_deinit(struct pmu_split_units *split)
{
    pmu_each (unit, &split->units)
        unit_deinit(unit);
    pmu_vec_deinit(&split->units);
    pmu_map_deinit(&split->unit_of_die);
    pmu_elf_destroy(split->package);
}

static uint32_t u32_at(const struct pmu_elf *elf, struct pmu_span words, uint64_t position)
{
    struct pmu_cursor cursor = pmu_elf_cursor(elf, words);
    pmu_read_array(&cursor, position, sizeof(uint32_t));
    return pmu_read_u32(&cursor);
}

// ---- The unit's parts ----

// An object file has a section of one name for each type unit too, and those are in groups.
static struct pmu_span split_section(struct pmu_elf *file, const char *name, size_t skipped)
{
    for (struct pmu_elf_section section = {0}; pmu_elf_next_section(file, &section);) {
        struct pmu_span rest = pmu_span_of(section.name);
        if (pmu_span_take(&rest, name) && pmu_span_is(rest, ".dwo") && !skipped--)
            return pmu_elf_section_contents(file, &section);
    }
    return pmu_span(NULL, 0);
}

// Narrows the sections of a package to one unit's share. The index has a header, a hash table of
// ids and one of rows, the kind of each column, and then the rows of offsets and of sizes.
static bool narrow_to_unit(struct pmu_elf *package, uint64_t id, struct pmu_span *spans)
{
    struct pmu_elf_section section;
    if (!pmu_elf_find_section(package, ".debug_cu_index", &section))
        return false;
    struct pmu_cursor index = pmu_elf_cursor(package, pmu_elf_section_contents(package, &section));
    pmu_read_u32(&index); // the version
    uint64_t columns = pmu_read_u32(&index), units = pmu_read_u32(&index);
    uint64_t slots = pmu_read_u32(&index), row = 0;
    struct pmu_span ids = pmu_read_array(&index, slots, sizeof(id));
    struct pmu_span rows = pmu_read_array(&index, slots, sizeof(uint32_t));
    struct pmu_span kinds = pmu_read_array(&index, columns, sizeof(uint32_t));
    struct pmu_span offsets = pmu_read_array(&index, units, kinds.size);
    struct pmu_span sizes = pmu_read_array(&index, units, kinds.size);
    // The id's low half gives its first slot, and its high half the step to the next.
    for (uint64_t tries = 0; !index.overrun && tries < slots; tries++) {
        uint64_t slot = (id + tries * (id >> 32 | 1)) & (slots - 1);
        row = u32_at(package, rows, slot);
        struct pmu_cursor own = pmu_cursor(pmu_span_after(ids, slot * sizeof(id)), index.swapped);
        if (!row || pmu_read_u64(&own) == id)
            break;
        row = 0;
    }
    if (index.overrun || !row || row > units)
        return false;
    for (uint64_t column = 0, cell = (row - 1) * columns; column < columns; column++, cell++)
        for (enum part part = INFO; part < STRINGS; part++)
            if (parts[part].column == u32_at(package, kinds, column))
                spans[part] =
                    pmu_span_head(pmu_span_after(spans[part], u32_at(package, offsets, cell)),
                                  u32_at(package, sizes, cell));
    return true;
}

static struct pmu_span part_of_program(struct pmu_elf *elf, Dwarf_Die *skeleton, enum part part)
{
    struct pmu_elf_section section;
    Dwarf_Attribute attribute;
    Dwarf_Word base = 0;
    for (size_t i = 0; i < PMU_COUNT_OF(parts[part].base) && parts[part].base[i]; i++)
        dwarf_formudata(dwarf_attr(skeleton, parts[part].base[i], &attribute), &base);
    return pmu_elf_find_section(elf, parts[part].name, &section)
               ? pmu_span_after(pmu_elf_section_contents(elf, &section), base)
               : pmu_span("", 0);
}

// ---- Showing them to libdw ----

// A file of headers alone, whose sections are then pointed at the parts.
static struct pmu_elf *create_view(const struct pmu_elf *like, const struct pmu_span *spans)
{
    struct {
        Elf64_Ehdr header;
        Elf64_Shdr sections[PART_LIMIT + 2];
        char names[256];
    } image = {{{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
                 like->is_big_endian ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT},
                .e_shoff = sizeof(Elf64_Ehdr),
                .e_shentsize = sizeof(Elf64_Shdr),
                .e_shnum = PART_LIMIT + 2,
                .e_shstrndx = PART_LIMIT + 1}};
    size_t names_at = sizeof(image) - sizeof(image.names);
    char *name = image.names + 1;
    for (enum part part = INFO; part < PART_LIMIT; part++) {
        image.sections[part + 1] =
            (Elf64_Shdr){(Elf64_Word)(name - image.names),
                         spans[part].size ? SHT_PROGBITS : SHT_NOBITS, .sh_size = 1};
        name = stpcpy(name, parts[part].name) + 1;
    }
    image.sections[PART_LIMIT + 1] =
        (Elf64_Shdr){0, SHT_STRTAB, .sh_offset = names_at, .sh_size = sizeof(image.names)};
    Elf_Data headers[] = {{&image.header, ELF_T_EHDR, EV_CURRENT, sizeof(image.header)},
                          {image.sections, ELF_T_SHDR, EV_CURRENT, sizeof(image.sections)}};
    for (size_t i = 0; i < PMU_COUNT_OF(headers); i++)
        elf64_xlatetof(&headers[i], &headers[i], image.header.e_ident[EI_DATA]);

    struct pmu_elf *view = NULL;
    pmu_error_destroy(pmu_elf_from_memory("", pmu_span(&image, sizeof(image)), &view));
    struct pmu_elf_section section = {0};
    for (enum part part = INFO; view && part < PART_LIMIT; part++)
        if (pmu_elf_next_section(view, &section) && spans[part].size)
            pmu_elf_replace_section(&section, spans[part]);
    return view;
}

static bool find_unit(struct pmu_split_unit *unit, uint64_t id)
{
    Dwarf_Die die;
    uint8_t type = 0;
    uint64_t own_id = 0;
    for (Dwarf_CU *at = NULL; dwarf_get_units(unit->dwarf, at, &at, NULL, &type, &die, NULL) == 0;)
        if (type == DW_UT_split_compile &&
            dwarf_cu_info(at, NULL, NULL, NULL, NULL, &own_id, NULL, NULL) == 0 && own_id == id)
            unit->die = die;
    return unit->die.addr;
}

// Only a file that has the skeleton's id will do.
static bool open_unit(struct pmu_split_units *split, Dwarf_Die *skeleton, uint64_t id,
                      struct pmu_elf *file, struct pmu_split_unit *unit)
{
    struct pmu_span spans[PART_LIMIT];
    for (enum part part = INFO; part < PART_LIMIT; part++)
        spans[part] = part <= STRINGS ? split_section(file, parts[part].name, 0)
                                      : part_of_program(split->elf, skeleton, part);
    if (file == split->package && !narrow_to_unit(file, id, spans))
        return false;
    // Type units may come first, each in a section of its own.
    for (size_t tried = 1; spans[INFO].at; tried++) {
        unit->view = create_view(file, spans);
        unit->dwarf = unit->view ? dwarf_begin_elf(unit->view->handle, DWARF_C_READ, NULL) : NULL;
        if (find_unit(unit, id))
            return true;
        unit_deinit(unit);
        spans[INFO] = split_section(file, parts[INFO].name, tried);
    }
    return false;
}

// ---- Finding the files ----

const char *pmu_split_file_name(Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute));
    return name ? name : dwarf_formstring(dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
}

// NULL for any failure. Frees the path.
static struct pmu_elf *open_file(const struct pmu_split_units *split, char *path)
{
    struct pmu_elf *file = NULL;
    pmu_error_destroy(pmu_elf_open(split->elf->root, path, false, &file));
    free(path);
    return file;
}

static struct pmu_split_unit load_unit(struct pmu_split_units *split, Dwarf_Die *skeleton,
                                       uint64_t id)
{
    const char *programs[] = {split->program, split->elf->path};
    for (size_t i = 0; i < PMU_COUNT_OF(programs) && !split->has_looked_for_package; i++)
        if (!split->package)
            split->package = open_file(split, pmu_format("%s.dwp", programs[i]));
    split->has_looked_for_package = true;
    struct pmu_split_unit unit = {0};
    const char *name = pmu_split_file_name(skeleton), *directory = pmu_unit_directory(skeleton);
    if ((split->package && open_unit(split, skeleton, id, split->package, &unit)) || !name)
        return unit;

    struct pmu_span beside = pmu_folder_of(split->elf->path);
    struct pmu_span built = pmu_span_of(name[0] == '/' || !directory ? "" : directory);
    const struct pmu_span places[][2] = {{built, pmu_span_of(name)},
                                         {beside, pmu_span_of(name)},
                                         {beside, pmu_base_name(pmu_span_of(name))}};
    for (size_t i = 0; i < PMU_COUNT_OF(places) && !unit.file; i++) {
        struct pmu_elf *file =
            open_file(split, pmu_format("%.*s%s%.*s", PMU_SPAN_ARGS(places[i][0]),
                                        places[i][0].size ? "/" : "", PMU_SPAN_ARGS(places[i][1])));
        if (file && open_unit(split, skeleton, id, file, &unit))
            unit.file = file;
        else
            pmu_elf_destroy(file);
    }
    return unit;
}

bool pmu_described_unit(struct pmu_split_units *split, Dwarf_Die *unit, Dwarf_Die *described)
{
    uint8_t type = 0;
    uint64_t id = 0;
    *described = *unit;
    if (dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, &id, NULL, NULL) != 0 ||
        !pmu_split_file_name(unit))
        return true;
    uint64_t *rank = pmu_map_slot(&split->unit_of_die, dwarf_dieoffset(unit));
    if (!*rank) {
        pmu_vec_push(&split->units, load_unit(split, unit, id));
        *rank = split->units.count;
    }
    const Dwarf_Die *die = &split->units.at[*rank - 1].die;
    if (die->addr)
        *described = *die;
    return die->addr;
}

// A list of ranges counts from the skeleton's address, which libdw cannot know here. It takes a
// base from its caller, though only for a list that it has begun to read.
ptrdiff_t pmu_next_range(Dwarf_Die *unit, Dwarf_Die *die, ptrdiff_t at, Dwarf_Addr *base,
                         Dwarf_Addr *start, Dwarf_Addr *end)
{
    Dwarf_Attribute attribute;
    Dwarf_Word list = 0;
    Dwarf_Addr unit_base = 0;
    if (at || die->cu == unit->cu || dwarf_lowpc(unit, &unit_base) != 0 ||
        dwarf_formudata(dwarf_attr(die, DW_AT_ranges, &attribute), &list) != 0)
        return dwarf_ranges(die, at, base, start, end);
    if (dwarf_whatform(&attribute) == DW_FORM_rnglistx) {
        Elf *view = dwarf_getelf(dwarf_cu_getdwarf(die->cu));
        const Elf_Data *data = elf_getdata(elf_getscn(view, RANGE_LISTS + 1), NULL);
        bool is_big_endian = elf_getident(view, NULL)[EI_DATA] == ELFDATA2MSB;
        struct pmu_cursor offsets =
            pmu_cursor(pmu_span(data->d_buf, data->d_buf ? data->d_size : 0),
                       is_big_endian != PMU_HOST_IS_BIG_ENDIAN);
        pmu_read_bytes(&offsets, RANGE_LISTS_HEADER_SIZE);
        pmu_read_array(&offsets, list, sizeof(uint32_t));
        list = RANGE_LISTS_HEADER_SIZE + (uint64_t)pmu_read_u32(&offsets);
    }
    *base = unit_base;
    at = dwarf_ranges(die, (ptrdiff_t)list, base, start, end);
    if (!list && !*base) {
        *base = unit_base;
        *start += unit_base;
        *end += unit_base;
    }
    return at;
}
