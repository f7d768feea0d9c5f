// An open ELF file of either class and byte order: what it is, and where its bytes lie.
#pragma once

#include <gelf.h>

#include "libtrace/symbols/files.h"

struct pmu_elf_segment {
    uint64_t offset, size; // in the file
    uint64_t address, memory_size;
    bool is_code;
};

struct pmu_elf {
    Elf *handle;
    char *path;
    char *build_id; // lower-case hex digits; "" if it has none
    struct pmu_span bytes;
    PMU_VEC(struct pmu_elf_segment) segments; // the loadable ones
    uint32_t type, machine, bits;
    bool is_big_endian;
    bool is_debug_only; // its code was left out, and its segments' offsets mean nothing
    bool has_dwarf;     // that describes its code
    bool is_mapped;     // so it shows whatever is written over the file
    struct pmu_file_stamp stamp;
    uint64_t hash;     // XXH64 of a file that has code and no build id; else 0
    uint32_t checksum; // 0 until it is asked for
    char *copy;        // the bytes, if they came from memory
};

// Holds no descriptor afterwards. The error gives only the cause.
PMU_MUST_CHECK struct pmu_error *pmu_elf_open(const char *path, struct pmu_elf **elf);
// The same, but reads the whole file into memory, where it outlasts being overwritten.
PMU_MUST_CHECK struct pmu_error *pmu_elf_read(const char *path, struct pmu_elf **elf);
// Copies the bytes. `name` stands for the path.
PMU_MUST_CHECK struct pmu_error *pmu_elf_from_memory(const char *name, struct pmu_span bytes,
                                                     struct pmu_elf **elf);
void pmu_elf_destroy(struct pmu_elf *elf);

// The CRC-32 that a debug link gives. Ask before reading DWARF, which alters the bytes in memory.
uint32_t pmu_elf_checksum(struct pmu_elf *elf);

struct pmu_elf_section {
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name;
};

// Moves on to the next section, which is the first if `section` is zeroed. False after the last.
bool pmu_elf_next_section(const struct pmu_elf *elf, struct pmu_elf_section *section);
bool pmu_elf_section_at(const struct pmu_elf *elf, size_t index, struct pmu_elf_section *section);
// Finds a section that has contents in the file.
bool pmu_elf_find_section(const struct pmu_elf *elf, const char *name,
                          struct pmu_elf_section *section);
bool pmu_elf_has_section(const struct pmu_elf *elf, const char *name);
// As stored; empty if they lie outside the file.
struct pmu_span pmu_elf_section_bytes(const struct pmu_elf *elf,
                                      const struct pmu_elf_section *section);

// The segment that holds a file offset, or an address; NULL if there is none.
const struct pmu_elf_segment *pmu_elf_segment_of_offset(const struct pmu_elf *elf, uint64_t offset);
const struct pmu_elf_segment *pmu_elf_segment_of_address(const struct pmu_elf *elf,
                                                         uint64_t address);
const struct pmu_elf_segment *pmu_elf_first_code(const struct pmu_elf *elf);

// The bytes from an address to the end of its code segment; empty if there are none.
struct pmu_span pmu_elf_code_from(const struct pmu_elf *elf, uint64_t address);

// Whether a build id in a recording, which may be cut to 20 bytes or padded with zeros, is
// `actual`.
bool pmu_build_id_matches(const char *recorded, const char *actual);

// Whether the file has the module's build id or its hash.
bool pmu_elf_is_of_module(const struct pmu_elf *elf, const struct pmu_catalog *catalog,
                          const struct pmu_module *module);

// The bytes of a build id as lower-case hex digits. To be freed.
char *pmu_build_id_text(struct pmu_span bytes);

// The build id among ELF notes in the host's byte order, or "". To be freed.
char *pmu_build_id_in_notes(struct pmu_span notes);
