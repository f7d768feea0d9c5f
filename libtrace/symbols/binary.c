#include "libtrace/symbols/binary.h"

#include "libtrace/base/search.h"
#include "libtrace/symbols/go_table.h"

struct pmu_binary *pmu_binary_create(struct pmu_elf *file, bool keep_mangled)
{
    struct pmu_binary *binary = PMU_NEW(struct pmu_binary);
    binary->file = file;
    binary->keep_mangled = binary->symbols.keep_mangled = keep_mangled;
    return binary;
}

void pmu_binary_destroy(struct pmu_binary *binary)
{
    if (!binary)
        return;
    if (binary->rules)
        dwarf_cfi_end(binary->rules);
    pmu_lines_destroy(binary->lines);
    pmu_symbol_table_deinit(&binary->symbols);
    pmu_frame_bounds_deinit(&binary->bounds);
    pmu_vec_deinit(&binary->marks);
    pmu_elf_destroy(binary->debug_data);
    pmu_elf_destroy(binary->file);
    free(binary);
}

static int compare_marks(const void *left, const void *right)
{
    const struct pmu_code_mark *a = left, *b = right;
    return a->address != b->address ? PMU_COMPARE(a->address, b->address)
                                    : PMU_COMPARE(b->kind, a->kind);
}

// Symbols shrink to about a tenth. The slack is for padding, which shrinks to nothing.
enum {
    DEBUGDATA_MAX_RATIO = 64,
    DEBUGDATA_SLACK = 4 * 1024 * 1024,
};

// Fedora and its kin keep the functions that .dynsym lacks in a compressed file, and Go has its own
// table.
static void add_what_stripping_left(struct pmu_binary *binary)
{
    struct pmu_elf_section section;
    if (pmu_elf_find_section(binary->file, ".gnu_debugdata", &section)) {
        struct pmu_span packed = pmu_elf_section_bytes(binary->file, &section);
        size_t limit = DEBUGDATA_SLACK + DEBUGDATA_MAX_RATIO * packed.size;
        pmu_error_destroy(pmu_elf_decompress(section.name, packed, limit, &binary->debug_data));
        if (!binary->debug_data ||
            !pmu_add_elf_symbols(&binary->symbols, &binary->marks, binary->debug_data, SHT_SYMTAB))
            binary->trouble = "its .gnu_debugdata is damaged or too large";
    }
    struct pmu_go_table go;
    if (!pmu_go_table_init(&go, binary->file))
        binary->trouble = "its .gopclntab is damaged, or of a release of Go before 1.16";
    pmu_add_go_functions(&binary->symbols, &go);
}

static struct pmu_symbol_table *symbols_of(struct pmu_binary *binary)
{
    struct pmu_symbol_table *table = &binary->symbols;
    if (binary->has_symbols_read)
        return table;
    binary->has_symbols_read = true;
    binary->is_stripped =
        !(binary->debug &&
          pmu_add_elf_symbols(table, &binary->marks, binary->debug->file, SHT_SYMTAB)) &&
        !pmu_add_elf_symbols(table, &binary->marks, binary->file, SHT_SYMTAB);
    if (binary->is_stripped)
        add_what_stripping_left(binary);
    pmu_add_elf_symbols(table, &binary->marks, binary->file, SHT_DYNSYM);
    pmu_add_plt_stubs(table, binary->file);
    pmu_symbol_table_seal(table, PMU_ALIAS_BEST);
    pmu_vec_sort(&binary->marks, compare_marks);
    return table;
}

static struct pmu_bounded_function function_before(struct pmu_binary *binary, uint64_t address)
{
    if (!binary->bounds.elf)
        pmu_frame_bounds_init(&binary->bounds, binary->file);
    return pmu_function_before(&binary->bounds, address);
}

struct pmu_extent pmu_table_extent(struct pmu_symbol_table *table, uint64_t address)
{
    struct pmu_table_entry *entry = pmu_symbol_table_find(table, address);
    if (!entry)
        return (struct pmu_extent){0};
    bool is_last = entry + 1 == table->entries.at + table->entries.count;
    return (struct pmu_extent){entry->address, entry->size, table, entry,
                               is_last || entry[1].address - entry->address >= entry->size};
}

// How far a symbol without a size goes. The next symbol is no sure bound, since those in between
// may have been stripped; then only .eh_frame can vouch for it.
static uint64_t reach_of_label(struct pmu_binary *binary, const struct pmu_table_entry *label)
{
    struct pmu_bounded_function function = function_before(binary, label->address);
    if (label->address < function.end)
        return PMU_MIN(label->size, function.end - label->address);
    return binary->is_stripped ? 0 : PMU_MIN(label->size, function.next - label->address);
}

static uint64_t reach_of(struct pmu_binary *binary, const struct pmu_table_entry *entry)
{
    return entry->is_sized ? entry->size : reach_of_label(binary, entry);
}

// The function of .eh_frame around an address, less any part of it that has a name.
static struct pmu_extent nameless_extent(struct pmu_binary *binary, uint64_t address)
{
    struct pmu_bounded_function function = function_before(binary, address);
    if (address >= function.end)
        return (struct pmu_extent){0};
    uint64_t start = function.start, end = function.end;
    const struct pmu_table_entry *named = binary->symbols.entries.at;
    size_t next = pmu_symbol_table_rank(&binary->symbols, address);
    if (next)
        start = PMU_MAX(start, named[next - 1].address + reach_of(binary, &named[next - 1]));
    if (next < binary->symbols.entries.count)
        end = PMU_MIN(end, named[next].address);
    return (struct pmu_extent){start, end - start,
                               .is_undivided = function.next >= function.end &&
                                               !(next && named[next - 1].enclosing)};
}

struct pmu_extent pmu_binary_extent(struct pmu_binary *binary, uint64_t address)
{
    struct pmu_extent extent = pmu_table_extent(symbols_of(binary), address);
    if (extent.entry)
        extent.size = reach_of(binary, extent.entry);
    return address - extent.address < extent.size ? extent : nameless_extent(binary, address);
}

struct pmu_binary *pmu_binary_with_dwarf(struct pmu_binary *binary)
{
    if (binary->file->has_dwarf)
        return binary;
    return binary->debug && binary->debug->file->has_dwarf ? binary->debug : NULL;
}

static struct pmu_lines *own_lines(struct pmu_binary *binary)
{
    if (!binary->lines) {
        const char *program = binary->program ? binary->program : binary->file->path;
        binary->lines = pmu_lines_create(binary->file, program, binary->keep_mangled);
        if (pmu_lines_dwarf(binary->lines) && binary->shared)
            dwarf_setalt(pmu_lines_dwarf(binary->lines),
                         pmu_lines_dwarf(own_lines(binary->shared)));
    }
    return binary->lines;
}

// Without DWARF, the binary itself may have Go's table.
static struct pmu_binary *holder_of_lines(struct pmu_binary *binary)
{
    struct pmu_binary *holder = pmu_binary_with_dwarf(binary);
    return holder ? holder : binary;
}

struct pmu_lines *pmu_binary_lines(struct pmu_binary *binary)
{
    // The addresses in a kernel module's DWARF would need relocating.
    return binary->file->type == ET_REL ? NULL : own_lines(holder_of_lines(binary));
}

const char *pmu_binary_trouble(struct pmu_binary *binary)
{
    const struct pmu_binary *holder = holder_of_lines(binary);
    if (binary->trouble || !holder->lines)
        return binary->trouble;
    return holder->lacks_shared ? "the file that its .gnu_debugaltlink names was not found"
                                : pmu_lines_trouble(holder->lines);
}

enum pmu_code_kind pmu_binary_code_kind(struct pmu_binary *binary, uint64_t address, uint64_t *end)
{
    symbols_of(binary);
    const struct pmu_code_mark *marks = binary->marks.at;
    size_t low = PMU_FIRST_WHERE(i, binary->marks.count, marks[i].address > address);
    *end = low < binary->marks.count ? marks[low].address : UINT64_MAX;
    return low ? marks[low - 1].kind : PMU_CODE_NATIVE;
}

// libdw overlooks an .eh_frame_hdr that comes after .eh_frame, and then stops at the first
// terminator, which in BOLT's output is not the end. If it finds no .eh_frame by name, it goes by
// the program header, which leads to that index.
static Dwarf_CFI *read_rules(const struct pmu_elf *file)
{
    struct pmu_elf_section frames, index;
    if (!pmu_elf_find_section(file, ".eh_frame", &frames) ||
        !pmu_elf_find_section(file, ".eh_frame_hdr", &index) ||
        elf_ndxscn(index.handle) < elf_ndxscn(frames.handle))
        return dwarf_getcfi_elf(file->handle);
    GElf_Shdr nameless = frames.header;
    nameless.sh_name = 0;
    gelf_update_shdr(frames.handle, &nameless);
    Dwarf_CFI *rules = dwarf_getcfi_elf(file->handle);
    gelf_update_shdr(frames.handle, &frames.header);
    return rules ? rules : dwarf_getcfi_elf(file->handle);
}

Dwarf_Frame *pmu_binary_frame(struct pmu_binary *binary, uint64_t address)
{
    if (!binary->has_rules_read) {
        binary->has_rules_read = true;
        binary->rules = read_rules(binary->file);
    }
    Dwarf_Frame *frame = NULL;
    if (dwarf_cfi_addrframe(binary->rules, address, &frame) == 0)
        return frame;
    struct pmu_binary *holder = binary->debug ? binary->debug : binary;
    if (!pmu_elf_has_section(holder->file, ".debug_frame"))
        return NULL;
    Dwarf_CFI *rules = dwarf_getcfi(pmu_lines_dwarf(own_lines(holder)));
    return dwarf_cfi_addrframe(rules, address, &frame) == 0 ? frame : NULL;
}
