#include "libtrace/symbols/line_table.h"

#include <gelf.h>

#include "libtrace/base/sort.h"
#include "libtrace/symbols/source_path.h"

enum {
    MD5_SIZE = 16,
    USUAL_ROW_SIZE = 6, // bytes of program for each row: a guess, for reserving room
};

// ---- The header ----

struct header {
    struct pmu_cursor bytes;
    bool has_wide_offsets;
    Dwarf *dwarf;
    struct pmu_span line_strings;
};

// The bytes of .debug_NAME, which libdw has decompressed by now; or none.
static struct pmu_span debug_section(Elf *elf, const char *name)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; gelf_getshdr(section = elf_nextscn(elf, section), &header);) {
        const char *own = elf_strptr(elf, names, header.sh_name);
        struct pmu_span rest = pmu_span_of(own ? own : "");
        if (!(pmu_span_take(&rest, ".debug_") || pmu_span_take(&rest, ".zdebug_")) ||
            !pmu_span_is(rest, name) || header.sh_flags & SHF_COMPRESSED)
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf)
            return pmu_span(data->d_buf, data->d_size);
    }
    return pmu_span("", 0);
}

static uint64_t read_offset(struct header *header)
{
    return header->has_wide_offsets ? pmu_read_u64(&header->bytes) : pmu_read_u32(&header->bytes);
}

// "" unless it ends within the bytes.
static const char *read_text(struct pmu_cursor *bytes)
{
    return pmu_read_bytes(bytes, bytes->left ? strnlen(bytes->at, bytes->left) + 1 : 1).at;
}

struct field {
    uint64_t number;
    const char *text;
};

static struct field read_field(struct header *header, uint64_t form)
{
    struct pmu_cursor *bytes = &header->bytes;
    switch (form) {
    case DW_FORM_string:
        return (struct field){.text = read_text(bytes)};
    case DW_FORM_strp:
        return (struct field){.text = dwarf_getstring(header->dwarf, read_offset(header), NULL)};
    case DW_FORM_line_strp: {
        struct pmu_cursor text =
            pmu_cursor(pmu_span_after(header->line_strings, read_offset(header)), false);
        return (struct field){.text = read_text(&text)};
    }
    case DW_FORM_udata:
        return (struct field){pmu_read_varint(bytes)};
    case DW_FORM_data1:
        return (struct field){pmu_read_u8(bytes)};
    case DW_FORM_data2:
        return (struct field){pmu_read_u16(bytes)};
    case DW_FORM_data4:
        return (struct field){pmu_read_u32(bytes)};
    case DW_FORM_data8:
        return (struct field){pmu_read_u64(bytes)};
    case DW_FORM_data16:
        pmu_read_bytes(bytes, MD5_SIZE);
        break;
    case DW_FORM_block:
        pmu_read_bytes(bytes, pmu_read_varint(bytes));
        break;
    default:
        pmu_cursor_fail(bytes);
    }
    return (struct field){0};
}

static const char *folder_of(const pmu_source_files *folders, uint64_t number)
{
    return number < folders->count ? folders->at[number].name : NULL;
}

// In version 5, a list starts with the kind and the form of each field of its entries.
static void read_described_list(struct header *header, const pmu_source_files *folders,
                                pmu_source_files *list)
{
    struct pmu_cursor *bytes = &header->bytes;
    unsigned field_count = pmu_read_u8(bytes);
    const struct pmu_cursor layout = *bytes;
    for (unsigned i = 0; i < 2 * field_count; i++)
        pmu_read_varint(bytes);
    for (uint64_t left = pmu_read_varint(bytes); left && field_count && !bytes->overrun; left--) {
        struct pmu_source_file entry = {0};
        struct pmu_cursor fields = layout;
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t kind = pmu_read_varint(&fields);
            struct field field = read_field(header, pmu_read_varint(&fields));
            if (kind == DW_LNCT_path)
                entry.name = field.text;
            else if (kind == DW_LNCT_directory_index)
                entry.folder = folder_of(folders, field.number);
        }
        pmu_vec_push(list, entry);
    }
}

// Before version 5, each list counts from 1 and ends with an empty name.
static void read_plain_lists(struct pmu_cursor *bytes, struct pmu_line_table *table,
                             pmu_source_files *folders)
{
    pmu_vec_push(folders, (struct pmu_source_file){.name = table->directory});
    for (const char *name; *(name = read_text(bytes));)
        pmu_vec_push(folders, (struct pmu_source_file){.name = name});
    pmu_vec_push(&table->files, (struct pmu_source_file){0});
    for (const char *name; *(name = read_text(bytes));) {
        pmu_vec_push(&table->files,
                     (struct pmu_source_file){folder_of(folders, pmu_read_varint(bytes)), name});
        pmu_read_varint(bytes); // its time
        pmu_read_varint(bytes); // its size
    }
}

static bool read_header(struct header *header, struct pmu_line_table *table)
{
    struct pmu_cursor *bytes = &header->bytes;
    uint64_t size = pmu_read_u32(bytes);
    header->has_wide_offsets = size == DWARF3_LENGTH_64_BIT;
    if (header->has_wide_offsets)
        size = pmu_read_u64(bytes);
    *bytes = pmu_cursor(pmu_read_bytes(bytes, size), bytes->swapped);
    unsigned version = pmu_read_u16(bytes);
    if (version < 2 || version > 5)
        return false;
    pmu_read_bytes(bytes, version == 5 ? 2 : 0); // the sizes of an address and of a segment
    size = read_offset(header);
    table->program = *bytes;
    pmu_read_bytes(&table->program, size);
    table->instruction_size = pmu_read_u8(bytes);
    pmu_read_bytes(bytes, version >= 4 ? 2 : 1); // what concerns VLIW machines, and breakpoints
    table->line_base = (int8_t)pmu_read_u8(bytes);
    table->line_range = pmu_read_u8(bytes);
    table->operand_counts = pmu_read_bytes(bytes, (uint8_t)(pmu_read_u8(bytes) - 1));

    PMU_AUTO(pmu_free_at) pmu_source_files folders = {0};
    if (version == 5) {
        read_described_list(header, &folders, &folders);
        read_described_list(header, &folders, &table->files);
    } else {
        read_plain_lists(bytes, table, &folders);
    }
    return !bytes->overrun && !table->program.overrun && table->line_range;
}

bool pmu_line_table_init(struct pmu_line_table *table, Dwarf_Die *unit)
{
    *table = (struct pmu_line_table){pmu_unit_directory(unit)};
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    uint8_t type = 0;
    // A split unit is shown its skeleton's table as a whole section; see split_units.c.
    dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL);
    if (type != DW_UT_split_compile && !dwarf_hasattr(unit, DW_AT_stmt_list))
        return true;
    if (type != DW_UT_split_compile &&
        dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) != 0)
        return false;
    Dwarf *dwarf = dwarf_cu_getdwarf(unit->cu);
    Elf *elf = dwarf_getelf(dwarf);
    bool is_swapped = (elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB) != PMU_HOST_IS_BIG_ENDIAN;
    struct header header = {
        pmu_cursor(pmu_span_after(debug_section(elf, "line"), offset), is_swapped), .dwarf = dwarf,
        .line_strings = debug_section(elf, "line_str")};
    if (read_header(&header, table))
        return true;
    table->files.count = table->program.left = 0;
    return false;
}

void pmu_line_table_deinit(struct pmu_line_table *table)
{
    pmu_vec_deinit(&table->files);
}

void pmu_put_file_path(struct pmu_buffer *text, const struct pmu_line_table *table, uint64_t number)
{
    if (number >= table->files.count || !table->files.at[number].name)
        return;
    struct pmu_source_file file = table->files.at[number];
    PMU_AUTO_FREE char *joined =
        file.folder && file.name[0] != '/' ? pmu_format("%s/%s", file.folder, file.name) : NULL;
    pmu_put_source_path(text, table->directory, joined ? joined : file.name);
}

// ---- The program ----

// The rows of one stretch of code, the last of which ends it.
struct sequence {
    uint64_t start;
    size_t first, end; // among the rows
};

struct machine {
    struct pmu_line_row row; // the next
    pmu_line_rows rows;
    size_t first; // row of the sequence at hand
    PMU_VEC(struct sequence) sequences;
};

static void start_sequence(struct machine *machine)
{
    machine->row = (struct pmu_line_row){.file = 1, .line = 1};
    machine->first = machine->rows.count;
}

// Of several rows at one address, the last holds.
static inline void add_row(struct machine *machine)
{
    pmu_line_rows *rows = &machine->rows;
    while (rows->count > machine->first &&
           rows->at[rows->count - 1].address >= machine->row.address)
        rows->count--;
    pmu_vec_push(rows, machine->row);
    machine->row.discriminator = 0;
}

static void end_sequence(struct machine *machine)
{
    machine->row = (struct pmu_line_row){machine->row.address, PMU_NO_FILE};
    add_row(machine);
    struct sequence sequence = {machine->rows.at[machine->first].address, machine->first,
                                machine->rows.count};
    if (sequence.start > PMU_LAST_TOMBSTONE && sequence.start < machine->row.address)
        pmu_vec_push(&machine->sequences, sequence);
    else
        machine->rows.count = sequence.first;
    start_sequence(machine);
}

static void run_extended(struct machine *machine, struct pmu_cursor operation)
{
    uint8_t opcode = pmu_read_u8(&operation);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine);
    else if (opcode == DW_LNE_set_discriminator)
        machine->row.discriminator = (uint32_t)pmu_read_varint(&operation);
    else if (opcode == DW_LNE_set_address)
        machine->row.address = operation.left == sizeof(uint64_t) ? pmu_read_u64(&operation)
                                                                  : pmu_read_u32(&operation);
}

static uint32_t read_signed_varint(struct pmu_cursor *bytes)
{
    size_t left = bytes->left;
    uint32_t value = (uint32_t)pmu_read_varint(bytes);
    size_t bits = 7 * (left - bytes->left);
    uint32_t sign = bits && bits < 32 ? UINT32_C(1) << (bits - 1) : 0;
    return (value ^ sign) - sign;
}

static bool run_program(struct machine *machine, const struct pmu_line_table *table)
{
    struct pmu_cursor program = table->program;
    struct pmu_line_row *row = &machine->row;
    const unsigned first_special = (unsigned)table->operand_counts.size + 1;
    const uint64_t step = table->instruction_size;
    start_sequence(machine);
    while (program.left) {
        unsigned opcode = pmu_read_u8(&program);
        if (opcode >= first_special) {
            row->address += (opcode - first_special) / table->line_range * step;
            row->line += (unsigned)table->line_base + (opcode - first_special) % table->line_range;
            add_row(machine);
            continue;
        }
        switch (opcode) {
        case 0:
            run_extended(machine, pmu_cursor(pmu_read_bytes(&program, pmu_read_varint(&program)),
                                             program.swapped));
            break;
        case DW_LNS_copy:
            add_row(machine);
            break;
        case DW_LNS_advance_pc:
            row->address += pmu_read_varint(&program) * step;
            break;
        case DW_LNS_const_add_pc:
            row->address += (UINT8_MAX - first_special) / table->line_range * step;
            break;
        case DW_LNS_fixed_advance_pc:
            row->address += pmu_read_u16(&program);
            break;
        case DW_LNS_advance_line:
            row->line += read_signed_varint(&program);
            break;
        case DW_LNS_set_file:
            row->file = (uint32_t)pmu_read_varint(&program);
            break;
        default:
            for (uint8_t left = (uint8_t)table->operand_counts.at[opcode - 1]; left; left--)
                pmu_read_varint(&program);
        }
    }
    return !program.overrun;
}

bool pmu_read_line_rows(const struct pmu_line_table *table, pmu_line_rows *rows)
{
    struct machine machine = {0};
    pmu_vec_reserve(&machine.rows, table->program.left / USUAL_ROW_SIZE);
    bool is_whole = run_program(&machine, table);
    pmu_vec_sort_by(&machine.sequences, start);
    pmu_vec_reserve(rows, machine.rows.count);
    pmu_each (sequence, &machine.sequences) {
        // Where the linker folded equal functions into one, it kept the first.
        if (!is_whole || (rows->count && sequence->start < rows->at[rows->count - 1].address))
            continue;
        for (size_t i = sequence->first; i < sequence->end; i++)
            rows->at[rows->count++] = machine.rows.at[i];
    }
    pmu_vec_deinit(&machine.rows);
    pmu_vec_deinit(&machine.sequences);
    return is_whole;
}
