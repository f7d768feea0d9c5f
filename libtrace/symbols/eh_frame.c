// The bounds of functions from .eh_frame, which stripping leaves in place. libdw walks the
// entries, but leaves their addresses encoded.
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "libtrace/base/cursor.h"
#include "libtrace/base/map.h"
#include "libtrace/symbols/elf_symbols.h"

enum {
    FORMAT_MASK = 0x0f,
    RELATION_MASK = 0x70,
    SHORT_ENTRY_SIZE = 32, // the average is longer
};

static struct pmu_cursor cursor_between(const struct pmu_elf *elf, const uint8_t *start,
                                        const uint8_t *end)
{
    return pmu_cursor(pmu_span(start, start < end ? (size_t)(end - start) : 0),
                      elf->is_big_endian != PMU_HOST_IS_BIG_ENDIAN);
}

static uint64_t read_encoded(struct pmu_cursor *cursor, const struct pmu_elf *elf, uint8_t encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return elf->bits == 64 ? pmu_read_u64(cursor) : pmu_read_u32(cursor);
    case DW_EH_PE_uleb128:
        return pmu_read_varint(cursor);
    case DW_EH_PE_udata4:
        return pmu_read_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)pmu_read_u32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return pmu_read_u64(cursor);
    default:
        pmu_cursor_fail(cursor);
        return 0;
    }
}

// How the entries under a CIE encode their addresses.
static uint8_t address_encoding(const struct pmu_elf *elf, const Dwarf_CIE *cie)
{
    struct pmu_cursor data = cursor_between(elf, cie->augmentation_data, cie->initial_instructions);
    for (const char *letter = cie->augmentation; *letter && cie->augmentation_data; letter++) {
        if (*letter == 'R')
            return pmu_read_u8(&data);
        if (*letter == 'L')
            pmu_read_u8(&data);
        if (*letter == 'P')
            read_encoded(&data, elf, pmu_read_u8(&data));
    }
    return DW_EH_PE_absptr;
}

static void add_function(struct pmu_symbol_table *table, const struct pmu_elf *elf,
                         const Dwarf_FDE *fde, uint8_t encoding, uint64_t field_address)
{
    struct pmu_cursor fields = cursor_between(elf, fde->start, fde->end);
    uint64_t start = read_encoded(&fields, elf, encoding);
    uint64_t size = read_encoded(&fields, elf, encoding);
    if ((encoding & RELATION_MASK) == DW_EH_PE_pcrel)
        start += field_address;
    else if (encoding & RELATION_MASK)
        return;
    if (elf->bits == 32)
        start = (uint32_t)start;
    if (!fields.overrun && size)
        pmu_vec_push(&table->entries,
                     (struct pmu_table_entry){.address = start, .size = size, .is_sized = true});
}

void pmu_add_frame_bounds(struct pmu_symbol_table *table, const struct pmu_elf *elf)
{
    struct pmu_elf_section section;
    if (elf->type == ET_REL || !pmu_elf_find_section(elf, ".eh_frame", &section))
        return;
    Elf_Data *data = elf_rawdata(section.handle, NULL);
    const unsigned char *identity = (const unsigned char *)elf_getident(elf->handle, NULL);
    if (!data || !data->d_buf)
        return;
    pmu_vec_reserve(&table->entries, data->d_size / SHORT_ENTRY_SIZE);
    PMU_AUTO(pmu_map_deinit) struct pmu_map encoding_of_cie = {0};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next = 0; at < data->d_size; at = next) {
        int status = dwarf_next_cfi(identity, data, true, at, &next, &entry);
        if (status < 0)
            return;
        // BOLT puts its own entries, with their terminator, in front of the linker's.
        if (status > 0) {
            next = at + sizeof(uint32_t);
            continue;
        }
        if (dwarf_cfi_cie_p(&entry)) {
            *pmu_map_slot(&encoding_of_cie, at) = address_encoding(elf, &entry.cie);
            continue;
        }
        const uint64_t *encoding = pmu_map_find(&encoding_of_cie, entry.fde.CIE_pointer);
        uint64_t field_offset = (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
        if (encoding)
            add_function(table, elf, &entry.fde, (uint8_t)*encoding,
                         section.header.sh_addr + field_offset);
    }
}
