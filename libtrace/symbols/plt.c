// Linkers differ in the sizes, order and sections of their stubs, but every stub loads its target
// from a slot that has a relocation. So stubs are found by reading their instructions.
#include "libtrace/base/cursor.h"
#include "libtrace/base/map.h"
#include "libtrace/symbols/elf_symbols.h"

struct stubs {
    const struct pmu_elf *elf;
    uint64_t got;                                  // what 32-bit x86 code has in %ebx
    struct pmu_map name_of_slot, name_of_resolver; // positions in `names`, plus one
    PMU_VEC(const char *) names;
    size_t slots_seen; // whose relocation has been met
};

static bool take_word(struct pmu_cursor *code, uint32_t mask, uint32_t pattern, uint32_t *word)
{
    struct pmu_cursor ahead = *code;
    *word = pmu_read_u32(&ahead);
    if (ahead.overrun || (*word & mask) != pattern)
        return false;
    *code = ahead;
    return true;
}

// Each of these reads a stub that starts at `address`, and returns its slot, or 0 if it is none.

static uint64_t read_x86_stub(const struct stubs *stubs, struct pmu_cursor *code, uint64_t address)
{
    const uint32_t endbr = 0xfa1e0ff3, endbr_mask = 0xfeffffff;
    const char *start = code->at;
    uint32_t word;
    take_word(code, endbr_mask, endbr, &word);
    uint8_t byte = pmu_read_u8(code);
    if (byte == 0xb9 || (byte == 0x41 && pmu_read_u8(code) == 0xbb)) { // mold: mov $index
        pmu_read_u32(code);
        byte = pmu_read_u8(code);
    }
    if (byte == 0xf2) // bnd
        byte = pmu_read_u8(code);
    uint8_t form = pmu_read_u8(code);
    bool is_plain = form == 0x25;                    // jmp *slot
    if (byte != 0xff || (!is_plain && form != 0xa3)) // jmp *offset(%ebx)
        return 0;
    uint32_t operand = pmu_read_u32(code);
    if (stubs->elf->machine == EM_386)
        return is_plain ? operand : (uint32_t)(stubs->got + operand);
    return address + (uint64_t)(code->at - start) + (uint64_t)(int32_t)operand;
}

static uint64_t read_aarch64_stub(const struct stubs *stubs, struct pmu_cursor *code,
                                  uint64_t address)
{
    (void)stubs;
    uint32_t adrp, load;
    if (take_word(code, UINT32_MAX, 0xd503245f, &adrp)) // bti c
        address += sizeof(adrp);
    if (!take_word(code, 0x9f00001f, 0x90000010, &adrp) || // adrp x16, page
        !take_word(code, 0xffc003ff, 0xf9400211, &load))   // ldr x17, [x16, #offset]
        return 0;
    const uint64_t sign = (uint64_t)1 << 20;
    uint64_t pages = (((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3)) ^ sign) - sign;
    return (((address >> 12) + pages) << 12) + (load >> 10 & 0xfff) * sizeof(uint64_t);
}

static uint32_t arm_immediate(uint32_t word)
{
    uint32_t value = word & 0xff, rotation = (word >> 8 & 0xf) * 2;
    return value >> rotation | value << (-rotation & 31);
}

static uint64_t read_arm_stub(const struct stubs *stubs, struct pmu_cursor *code, uint64_t address)
{
    (void)stubs;
    const uint32_t opcode = 0xfffff000, pc_ahead = 8;
    uint32_t word;
    if (!take_word(code, opcode, 0xe28fc000, &word)) // add ip, pc, #offset
        return 0;
    uint32_t slot = (uint32_t)address + pc_ahead + arm_immediate(word);
    while (take_word(code, opcode, 0xe28cc000, &word)) // add ip, ip, #offset
        slot += arm_immediate(word);
    if (!take_word(code, opcode, 0xe5bcf000, &word)) // ldr pc, [ip, #offset]!
        return 0;
    return slot + (word & ~opcode);
}

static const struct layout {
    uint32_t machine;
    uint32_t alignment, max_size; // of a stub
    uint64_t (*read)(const struct stubs *, struct pmu_cursor *, uint64_t);
} layouts[] = {
    {EM_X86_64, 8, 16, read_x86_stub},
    {EM_386, 8, 16, read_x86_stub},
    {EM_AARCH64, 4, 24, read_aarch64_stub},
    {EM_ARM, 4, 16, read_arm_stub},
};

// A slot that an indirect function fills has no symbol, only the address of its resolver. It gets
// the shortest name that is there.
static void name_indirect_slots(struct stubs *stubs, const struct pmu_symbol_table *table)
{
    for (size_t i = 0; stubs->name_of_resolver.values.count && i < table->entries.count; i++) {
        const struct pmu_table_entry *entry = &table->entries.at[i];
        const uint64_t *rank = pmu_map_find(&stubs->name_of_resolver, entry->address);
        const char **name = rank ? &stubs->names.at[*rank - 1] : NULL;
        if (name && (!*name || strlen(entry->name) < strlen(*name)))
            *name = entry->name;
    }
}

static uint64_t add_name(struct stubs *stubs, const char *name)
{
    pmu_vec_push(&stubs->names, name);
    return stubs->names.count;
}

static bool read_relocation(const struct pmu_elf_section *section, Elf_Data *data, int index,
                            GElf_Rela *relocation)
{
    if (section->header.sh_type == SHT_RELA)
        return gelf_getrela(data, index, relocation);
    GElf_Rel plain;
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

// Goes backwards, since a large file starts with a great many relocations of no stub.
static void name_slots(struct stubs *stubs, const struct pmu_elf_section *section)
{
    struct pmu_elf_section linked;
    Elf_Data *relocations = elf_getdata(section->handle, NULL), *symbols = NULL;
    if (pmu_elf_section_at(stubs->elf, section->header.sh_link, &linked))
        symbols = elf_getdata(linked.handle, NULL);
    size_t size =
        relocations ? gelf_fsize(stubs->elf->handle, relocations->d_type, 1, EV_CURRENT) : 0;
    GElf_Rela relocation;
    for (int i = size ? (int)(relocations->d_size / size) : 0;
         stubs->slots_seen < stubs->name_of_slot.keys.count && i > 0 &&
         read_relocation(section, relocations, --i, &relocation);) {
        uint64_t *name = pmu_map_find(&stubs->name_of_slot, relocation.r_offset);
        if (!name || *name)
            continue;
        stubs->slots_seen++;
        GElf_Sym symbol;
        int index = (int)GELF_R_SYM(relocation.r_info);
        if (!index && relocation.r_addend) {
            uint64_t *shared =
                pmu_map_slot(&stubs->name_of_resolver, (uint64_t)relocation.r_addend);
            *name = *shared = *shared ? *shared : add_name(stubs, NULL);
        } else if (index && symbols && gelf_getsym(symbols, index, &symbol)) {
            *name = add_name(stubs,
                             elf_strptr(stubs->elf->handle, linked.header.sh_link, symbol.st_name));
        }
    }
}

struct stub {
    uint64_t address, size, slot;
};

typedef PMU_VEC(struct stub) stub_vec;

static void find_stubs(struct stubs *stubs, const struct layout *layout,
                       const struct pmu_elf_section *section, stub_vec *found)
{
    struct pmu_span bytes = pmu_elf_section_bytes(stubs->elf, section);
    for (size_t at = 0; at < bytes.size; at += layout->alignment) {
        struct pmu_cursor code = pmu_cursor_little_endian(pmu_span_after(bytes, at));
        uint64_t address = section->header.sh_addr + at;
        uint64_t slot = layout->read(stubs, &code, address);
        if (!slot || code.overrun)
            continue;
        struct stub *last = found->count ? &found->at[found->count - 1] : NULL;
        if (last)
            last->size = PMU_MIN(last->size, address - last->address);
        pmu_vec_push(found,
                     (struct stub){address, PMU_MIN(layout->max_size, bytes.size - at), slot});
        pmu_map_slot(&stubs->name_of_slot, slot);
        at = (size_t)(code.at - bytes.at - 1) / layout->alignment * layout->alignment;
    }
}

static void add_stubs(struct pmu_symbol_table *table, const struct pmu_elf *elf,
                      const struct layout *layout)
{
    struct stubs stubs = {.elf = elf};
    struct pmu_elf_section section;
    if (pmu_elf_find_section(elf, ".got.plt", &section) ||
        pmu_elf_find_section(elf, ".got", &section))
        stubs.got = section.header.sh_addr;
    stub_vec found = {0};
    for (section.handle = NULL; pmu_elf_next_section(elf, &section);)
        if (pmu_is_plt_section(section.name))
            find_stubs(&stubs, layout, &section, &found);
    size_t index = 0;
    elf_getshdrnum(elf->handle, &index);
    while (index-- > 1 && pmu_elf_section_at(elf, index, &section))
        if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
            section.header.sh_flags & SHF_ALLOC)
            name_slots(&stubs, &section);
    name_indirect_slots(&stubs, table);
    pmu_each (stub, &found) {
        uint64_t name = *pmu_map_slot(&stubs.name_of_slot, stub->slot);
        if (name && stubs.names.at[name - 1])
            *pmu_new_entry(table) = (struct pmu_table_entry){
                .address = stub->address,
                .size = stub->size,
                .name = stubs.names.at[name - 1],
                .is_sized = true,
                .is_stub = true,
            };
    }
    pmu_vec_deinit(&found);
    pmu_vec_deinit(&stubs.names);
    pmu_map_deinit(&stubs.name_of_slot);
    pmu_map_deinit(&stubs.name_of_resolver);
}

void pmu_add_plt_stubs(struct pmu_symbol_table *table, const struct pmu_elf *elf)
{
    for (size_t i = 0; i < PMU_COUNT_OF(layouts); i++)
        if (layouts[i].machine == elf->machine)
            add_stubs(table, elf, &layouts[i]);
}
