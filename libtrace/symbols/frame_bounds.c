#include "libtrace/symbols/frame_bounds.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "libtrace/base/search.h"
#include "libtrace/base/sort.h"

enum {
    FORMAT_MASK = 0x0f,
    RELATION_MASK = 0x70,
    INDEX_ROW_SIZE = 8,
    MAX_EMPTY_FUNCTIONS = 16, // in a row
};

static struct pmu_cursor cursor_between(const struct pmu_elf *elf, const uint8_t *start,
                                        const uint8_t *end)
{
    return pmu_elf_cursor(elf, pmu_span(start, start < end ? (size_t)(end - start) : 0));
}

// libdw finds the fields of an entry, but leaves its addresses encoded.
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

// As dwarf_next_cfi().
static int read_entry(const struct pmu_frame_bounds *bounds, Dwarf_Off at, Dwarf_Off *next,
                      Dwarf_CFI_Entry *entry)
{
    const unsigned char *identity = (const unsigned char *)elf_getident(bounds->elf->handle, NULL);
    return at < bounds->frames->d_size
               ? dwarf_next_cfi(identity, bounds->frames, true, at, next, entry)
               : -1;
}

static uint8_t encoding_of(struct pmu_frame_bounds *bounds, const Dwarf_FDE *fde)
{
    uint64_t *known = pmu_map_slot(&bounds->encoding_of_cie, fde->CIE_pointer);
    Dwarf_CFI_Entry entry;
    if (!*known && read_entry(bounds, fde->CIE_pointer, &(Dwarf_Off){0}, &entry) == 0 &&
        dwarf_cfi_cie_p(&entry))
        *known = address_encoding(bounds->elf, &entry.cie) + 1U;
    return *known ? (uint8_t)(*known - 1) : DW_EH_PE_omit;
}

static uint64_t wrapped(const struct pmu_elf *elf, uint64_t address)
{
    return elf->bits == 32 ? (uint32_t)address : address;
}

// The size of the function whose entry is at an offset, or 0 if that is no such entry.
static uint64_t read_function(struct pmu_frame_bounds *bounds, Dwarf_Off at, uint64_t *start)
{
    Dwarf_CFI_Entry entry;
    if (read_entry(bounds, at, &(Dwarf_Off){0}, &entry) != 0 || dwarf_cfi_cie_p(&entry))
        return 0;
    uint8_t encoding = encoding_of(bounds, &entry.fde);
    struct pmu_cursor fields = cursor_between(bounds->elf, entry.fde.start, entry.fde.end);
    uint64_t field_address =
        bounds->frames_address + (uint64_t)(fields.at - (const char *)bounds->frames->d_buf);
    bool is_relative = (encoding & RELATION_MASK) == DW_EH_PE_pcrel;
    *start = wrapped(bounds->elf, read_encoded(&fields, bounds->elf, encoding) +
                                      (is_relative ? field_address : 0));
    uint64_t size = read_encoded(&fields, bounds->elf, encoding);
    return fields.overrun || (encoding & RELATION_MASK && !is_relative) ? 0 : size;
}

// ---- The index ----

// It has a version and three encodings, the address of .eh_frame, a count, and the rows.
static bool take_linkers_index(struct pmu_frame_bounds *bounds)
{
    const struct pmu_elf *elf = bounds->elf;
    struct pmu_elf_section section;
    if (!pmu_elf_find_section(elf, ".eh_frame_hdr", &section))
        return false;
    struct pmu_cursor header = pmu_elf_cursor(elf, pmu_elf_section_bytes(elf, &section));
    uint8_t version = pmu_read_u8(&header), of_address = pmu_read_u8(&header);
    uint8_t of_count = pmu_read_u8(&header), of_rows = pmu_read_u8(&header);
    read_encoded(&header, elf, of_address);
    struct pmu_span rows =
        pmu_read_array(&header, read_encoded(&header, elf, of_count), INDEX_ROW_SIZE);
    if (version != 1 || of_rows != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || !rows.size)
        return false;
    bounds->index = rows;
    bounds->index_address = section.header.sh_addr;
    bounds->count = rows.size / INDEX_ROW_SIZE;
    return true;
}

static void make_own_index(struct pmu_frame_bounds *bounds)
{
    Dwarf_CFI_Entry entry;
    int status = 0;
    for (Dwarf_Off at = 0, next = 0; (status = read_entry(bounds, at, &next, &entry)) >= 0;
         at = next) {
        uint64_t start = 0;
        // BOLT puts its own entries, with their terminator, in front of the linker's.
        if (status > 0)
            next = at + sizeof(uint32_t);
        else if (read_function(bounds, at, &start))
            pmu_vec_push(&bounds->own_index, (struct pmu_frame_entry){start, at});
    }
    pmu_vec_sort_by(&bounds->own_index, start);
    bounds->count = bounds->own_index.count;
}

static inline struct pmu_frame_entry entry_at(const struct pmu_frame_bounds *bounds,
                                              size_t position)
{
    if (!bounds->index.size)
        return bounds->own_index.at[position];
    struct pmu_cursor row = pmu_elf_cursor(
        bounds->elf, pmu_span(bounds->index.at + position * INDEX_ROW_SIZE, INDEX_ROW_SIZE));
    uint64_t start = bounds->index_address + (uint64_t)(int32_t)pmu_read_u32(&row);
    uint64_t address = bounds->index_address + (uint64_t)(int32_t)pmu_read_u32(&row);
    return (struct pmu_frame_entry){wrapped(bounds->elf, start),
                                    wrapped(bounds->elf, address - bounds->frames_address)};
}

void pmu_frame_bounds_init(struct pmu_frame_bounds *bounds, const struct pmu_elf *elf)
{
    *bounds = (struct pmu_frame_bounds){elf};
    struct pmu_elf_section section;
    if (elf->type == ET_REL || !pmu_elf_find_section(elf, ".eh_frame", &section))
        return;
    bounds->frames = elf_rawdata(section.handle, NULL);
    bounds->frames_address = section.header.sh_addr;
    if (bounds->frames && bounds->frames->d_buf && !take_linkers_index(bounds))
        make_own_index(bounds);
}

void pmu_frame_bounds_deinit(struct pmu_frame_bounds *bounds)
{
    pmu_vec_deinit(&bounds->own_index);
    pmu_map_deinit(&bounds->encoding_of_cie);
}

struct pmu_bounded_function pmu_function_before(struct pmu_frame_bounds *bounds, uint64_t address)
{
    size_t rank = PMU_FIRST_WHERE(i, bounds->count, entry_at(bounds, i).start > address);
    struct pmu_bounded_function function = {
        .next = rank < bounds->count ? entry_at(bounds, rank).start : UINT64_MAX};
    // An empty function may share its address with a real one.
    for (size_t tries = 0; rank && tries < MAX_EMPTY_FUNCTIONS && !function.end; tries++) {
        struct pmu_frame_entry entry = entry_at(bounds, --rank);
        uint64_t start = 0, size = read_function(bounds, entry.offset, &start);
        if (size && start == entry.start && start <= address)
            function = (struct pmu_bounded_function){start, start + size, function.next};
    }
    return function;
}
