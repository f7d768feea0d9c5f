// Symbols, PLT stubs, .eh_frame, lines and unwinding rules of an ELF file. The seeds are from
//   clang --target=TARGET -O1 -g -fPIC -shared -nostdlib -fuse-ld=lld -fdebug-prefix-map=$PWD=.
//         -funwind-tables -Wl,-z,max-page-size=16 tests/programs/sym/work.c
// Two also had -gdwarf-4 or -gdwarf64. Three more have .gnu_debugdata, Go's table, and the sections
// of their own .dwp: the input also serves as its package.
#include "libtrace/symbols/binary.h"
#include "libtrace/symbols/cfi.h"
#include "libtrace/symbols/split_units.h"
#include "tests/fuzz/fuzz.h"

enum {
    PROBED_BYTES = 512,
    STRIDE = 4,
};

static void probe(struct pmu_binary *binary, struct pmu_catalog *catalog, uint64_t address)
{
    struct pmu_extent extent = pmu_binary_extent(binary, address);
    if (extent.entry)
        pmu_symbol_table_name(extent.table, extent.entry);
    struct pmu_lines *lines = pmu_binary_lines(binary);
    if (lines) {
        pmu_id function = pmu_intern_text(catalog, "function");
        uint64_t next = 0;
        pmu_lines_scope(lines, catalog, address, 0, PMU_INLINE_NAMES_DISTINCT, &next);
        for (int i = 0; i < 2; i++) // the second goes on without a search
            pmu_lines_scope(lines, catalog, next, function, PMU_INLINE_NAMES_LINKED, &next);
        PMU_AUTO(pmu_free_at) pmu_u64_vec parts = {0};
        pmu_lines_function_parts(lines, address, &parts);
        free(pmu_lines_unit_path(lines, address));
    }
    uint64_t end = 0;
    pmu_binary_code_kind(binary, address, &end);
    PMU_AUTO_FREE Dwarf_Frame *rules = pmu_binary_frame(binary, address);
    struct pmu_thread_state state = {.abi = pmu_abi_of("x86_64", sizeof(uint64_t)),
                                     .known = UINT32_MAX,
                                     .stack = pmu_elf_code_from(binary->file, address)};
    if (rules)
        pmu_step_by_rules(&state, rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct pmu_elf *file = NULL;
    pmu_error_destroy(pmu_elf_from_memory("input", pmu_span(bytes, size), &file));
    if (!file)
        return 0;
    pmu_elf_may_call(file, "chroot");
    struct pmu_binary *binary = pmu_binary_create(file, false);
    if (pmu_binary_lines(binary))
        pmu_error_destroy(pmu_elf_from_memory("package", pmu_span(bytes, size),
                                              &pmu_lines_split_units(binary->lines)->package));
    struct pmu_catalog catalog;
    pmu_catalog_init(&catalog);
    const struct pmu_elf_segment *code = pmu_elf_first_code(file);
    for (uint64_t at = 0; code && at < PROBED_BYTES; at += STRIDE)
        probe(binary, &catalog, code->address + at);
    pmu_catalog_deinit(&catalog);
    pmu_binary_destroy(binary);
    return 0;
}
