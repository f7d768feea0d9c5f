#include "libtrace/symbols/elf_symbols.h"

#include "libtrace/model/catalog.h"

// Where a section lies, if symbols in it are of use.
struct section_range {
    uint64_t start, size;
    bool is_code, takes_labels;
};

struct reader {
    const struct pmu_elf *elf;
    Elf_Data *symbols, *wide_indexes;
    struct pmu_span names;
    PMU_VEC(struct section_range) ranges; // by section
    uint32_t file;                        // among the table's, plus one
};

static bool open_symbols(struct reader *reader, uint32_t type)
{
    struct pmu_elf_section section = {0}, names;
    while (pmu_elf_next_section(reader->elf, &section)) {
        if (section.header.sh_type == SHT_SYMTAB_SHNDX && type == SHT_SYMTAB)
            reader->wide_indexes = elf_getdata(section.handle, NULL);
        if (section.header.sh_type != type ||
            !pmu_elf_section_at(reader->elf, section.header.sh_link, &names))
            continue;
        reader->names = pmu_elf_section_bytes(reader->elf, &names);
        if (reader->names.size && !reader->names.at[reader->names.size - 1])
            reader->symbols = elf_getdata(section.handle, NULL);
    }
    return reader->symbols && reader->names.size && !reader->names.at[reader->names.size - 1];
}

static const char *name_of(const struct reader *reader, const GElf_Sym *symbol)
{
    return symbol->st_name < reader->names.size ? reader->names.at + symbol->st_name : "";
}

static void place_sections(struct reader *reader)
{
    uint64_t module_code_size = 0;
    pmu_vec_push(&reader->ranges, (struct section_range){0});
    for (struct pmu_elf_section section = {0}; pmu_elf_next_section(reader->elf, &section);) {
        const GElf_Shdr *header = &section.header;
        struct section_range range = {header->sh_addr, header->sh_size,
                                      header->sh_flags & SHF_EXECINSTR};
        range.takes_labels = range.is_code || strstr(section.name, "data");
        if (!(header->sh_flags & SHF_ALLOC) || header->sh_flags & SHF_TLS ||
            pmu_is_plt_section(section.name))
            range.size = 0;
        if (reader->elf->type == ET_REL) {
            if (!range.is_code || pmu_span_starts(pmu_span_of(section.name), ".init"))
                range.size = 0;
            if (range.size && header->sh_addralign)
                module_code_size += -module_code_size & (header->sh_addralign - 1);
            range.start = module_code_size;
            module_code_size += range.size;
        }
        pmu_vec_push(&reader->ranges, range);
    }
}

static bool is_mapping_symbol(const struct pmu_elf *elf, const char *name)
{
    return (elf->machine == EM_ARM || elf->machine == EM_AARCH64 || elf->machine == EM_RISCV) &&
           name[0] == '$' && name[1] && strchr("adtx", name[1]);
}

static enum pmu_code_kind kind_of_mapping(const char *name)
{
    return name[1] == 'd' ? PMU_CODE_DATA : name[1] == 't' ? PMU_CODE_THUMB : PMU_CODE_NATIVE;
}

static bool is_function(const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    return type == STT_FUNC || type == STT_GNU_IFUNC;
}

static bool names_an_address(const GElf_Sym *symbol, const struct section_range *range)
{
    int visibility = GELF_ST_VISIBILITY(symbol->st_other);
    if (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE)
        return range->takes_labels && visibility != STV_HIDDEN && visibility != STV_INTERNAL;
    return is_function(symbol) || GELF_ST_TYPE(symbol->st_info) == STT_OBJECT;
}

static enum pmu_binding binding_of(const GElf_Sym *symbol)
{
    int binding = GELF_ST_BIND(symbol->st_info);
    return binding == STB_WEAK     ? PMU_BINDING_WEAK
           : binding == STB_GLOBAL ? PMU_BINDING_GLOBAL
                                   : PMU_BINDING_LOCAL;
}

static void add_symbol(struct pmu_symbol_table *table, pmu_code_marks *marks,
                       const struct reader *reader, const GElf_Sym *symbol,
                       const struct section_range *range)
{
    const char *name = name_of(reader, symbol);
    uint64_t address = symbol->st_value + (reader->elf->type == ET_REL ? range->start : 0);
    bool tells_kind = reader->elf->machine == EM_ARM && is_function(symbol);
    bool is_thumb = tells_kind && address & 1;
    address -= is_thumb;
    if (!name[0] || address - range->start >= range->size)
        return;
    if (is_mapping_symbol(reader->elf, name)) {
        if (range->is_code)
            pmu_vec_push(marks, (struct pmu_code_mark){address, kind_of_mapping(name)});
        return;
    }
    if (!names_an_address(symbol, range))
        return;
    if (tells_kind)
        pmu_vec_push(marks,
                     (struct pmu_code_mark){address, is_thumb ? PMU_CODE_THUMB : PMU_CODE_NATIVE});
    bool has_file = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
    *pmu_new_entry(table) = (struct pmu_table_entry){
        .address = address,
        .size = symbol->st_size ? symbol->st_size : range->start + range->size - address,
        .name = name,
        .file = (has_file ? reader->file : 0) & ((1U << PMU_FILE_BITS) - 1),
        .binding = binding_of(symbol),
        .is_sized = symbol->st_size,
    };
}

bool pmu_add_elf_symbols(struct pmu_symbol_table *table, pmu_code_marks *marks,
                         const struct pmu_elf *elf, uint32_t type)
{
    struct reader reader = {.elf = elf};
    if (!open_symbols(&reader, type))
        return false;
    place_sections(&reader);
    pmu_vec_reserve(&table->entries,
                    reader.symbols->d_size / gelf_fsize(elf->handle, ELF_T_SYM, 1, EV_CURRENT));
    GElf_Sym symbol;
    Elf32_Word wide = 0;
    for (int i = 0; gelf_getsymshndx(reader.symbols, reader.wide_indexes, i, &symbol, &wide); i++) {
        size_t index = symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx
                       : symbol.st_shndx == SHN_XINDEX ? wide
                                                       : SHN_UNDEF;
        if (GELF_ST_TYPE(symbol.st_info) == STT_FILE) {
            pmu_vec_push(&table->files, name_of(&reader, &symbol));
            reader.file = (uint32_t)table->files.count;
        } else if (index < reader.ranges.count) {
            add_symbol(table, marks, &reader, &symbol, &reader.ranges.at[index]);
        }
    }
    pmu_vec_deinit(&reader.ranges);
    return true;
}

bool pmu_elf_symbol_address(const struct pmu_elf *elf, const char *name, uint64_t *address)
{
    struct reader reader = {.elf = elf};
    if (!open_symbols(&reader, SHT_SYMTAB))
        return false;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(reader.symbols, i, &symbol); i++) {
        if (symbol.st_shndx != SHN_UNDEF && strcmp(name_of(&reader, &symbol), name) == 0) {
            *address = symbol.st_value;
            return true;
        }
    }
    return false;
}

bool pmu_elf_may_call(const struct pmu_elf *elf, const char *functions)
{
    struct reader reader = {.elf = elf};
    if (!open_symbols(&reader, SHT_DYNSYM) || pmu_elf_has_section(elf, ".go.buildinfo"))
        return true;
    bool has_any = false;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(reader.symbols, i, &symbol); i++) {
        const char *name = name_of(&reader, &symbol);
        if (symbol.st_shndx == SHN_UNDEF && pmu_span_is_one_of(pmu_span_of(name), functions))
            return true;
        has_any |= name[0] != '\0';
    }
    return !has_any;
}

bool pmu_is_plt_section(const char *name)
{
    return strcmp(name, ".plt") == 0 || strcmp(name, ".iplt") == 0 ||
           strncmp(name, ".plt.", strlen(".plt.")) == 0;
}
