// Fills a symbol table from an ELF file.
#pragma once

#include "libtrace/symbols/elf_file.h"
#include "libtrace/symbols/symbol_table.h"

// From this address on, ARM code is of this kind.
struct pmu_code_mark {
    uint64_t address;
    uint32_t kind; // enum pmu_code_kind
};

typedef PMU_VEC(struct pmu_code_mark) pmu_code_marks;

// Adds the functions, variables and labels of the section of `type`, SHT_SYMTAB or SHT_DYNSYM, and
// the marks that they imply, in no order. Returns false if there is no such section. A kernel
// module's addresses count from the start of its code, which is laid out as the kernel does it.
bool pmu_add_elf_symbols(struct pmu_symbol_table *table, pmu_code_marks *marks,
                         const struct pmu_elf *elf, uint32_t type);

// The address of a symbol in .symtab.
bool pmu_elf_symbol_address(const struct pmu_elf *elf, const char *name, uint64_t *address);

// Whether a file may call one of the system's functions in a list of words: it imports one, or
// makes system calls by itself, as static programs and those of Go do.
bool pmu_elf_may_call(const struct pmu_elf *elf, const char *functions);

// Whether a section holds stubs that jump through the global offset table.
bool pmu_is_plt_section(const char *name);

// Adds the stubs of x86, ARM and AArch64, each named after the relocation of the slot that it
// jumps through. The file's own symbols must be in the table already, and it is not yet sealed.
void pmu_add_plt_stubs(struct pmu_symbol_table *table, const struct pmu_elf *elf);
