// An open ELF file of either class and byte order: what it is, and where its bytes lie.
#pragma once

#include <gelf.h>

#include "libtrace/base/cursor.h"
#include "libtrace/symbols/files.h"
#include "libtrace/symbols/mapped_file.h"

struct pmu_elf_segment {
    uint64_t offset, size; // in the file
    uint64_t address, memory_size;
    bool is_code, is_writable;
};

struct pmu_elf {
    Elf *handle;
    const struct pmu_root *root; // that its path and all the paths in it are under
    char *path;
    char *build_id; // lower-case hex digits; "" if it has none
    struct pmu_span bytes;
    PMU_VEC(struct pmu_elf_segment) segments; // the loadable ones
    uint32_t type, machine, bits;
    bool is_big_endian;
    bool is_debug_only; // its code was left out, and its segments' offsets mean nothing
    bool has_dwarf;     // that describes its code
    struct pmu_file_stamp stamp;
    uint64_t hash;     // XXH64 of a file that has code and no build id; else 0
    uint32_t checksum; // 0 until it is asked for
    char *copy;        // the bytes, if they came from memory
    // Shows whatever is written over the file. NULL if the bytes are a copy.
    struct pmu_mapped_file *mapped;
    PMU_VEC(char *) inflated;
};

// Holds no descriptor afterwards. The error gives only the cause. With `copies`, it reads the whole
// file into memory, where it outlasts being overwritten. A kernel module may be compressed.
PMU_MUST_CHECK struct pmu_error *pmu_elf_open(const struct pmu_root *root, const char *path,
                                              bool copies, struct pmu_elf **elf);
// The same for a file that is open already, and may no longer be at that path.
PMU_MUST_CHECK struct pmu_error *pmu_elf_from_fd(int fd, const struct pmu_root *root,
                                                 const char *path, bool copies,
                                                 struct pmu_elf **elf);
// An ELF file in xz, gzip or zstd, of at most `limit` bytes and at most 1 GiB.
PMU_MUST_CHECK struct pmu_error *pmu_elf_decompress(const char *name, struct pmu_span packed,
                                                    size_t limit, struct pmu_elf **elf);
// Copies the bytes. `name` stands for the path.
PMU_MUST_CHECK struct pmu_error *pmu_elf_from_memory(const char *name, struct pmu_span bytes,
                                                     struct pmu_elf **elf);
void pmu_elf_destroy(struct pmu_elf *elf);

// False if the file is only mapped, and may have been written over since.
bool pmu_elf_is_intact(const struct pmu_elf *elf);
// Whether that has been found out, so that its bytes are zeros and it must not be used.
bool pmu_elf_is_lost(const struct pmu_elf *elf);
// Looks at the file, and then tells the same.
bool pmu_elf_drop_if_rewritten(struct pmu_elf *elf);

// The CRC-32 that a debug link gives. Ask before reading DWARF, which alters the bytes in memory.
uint32_t pmu_elf_checksum(struct pmu_elf *elf);

// Reads bytes in the file's order.
static inline struct pmu_cursor pmu_elf_cursor(const struct pmu_elf *elf, struct pmu_span bytes)
{
    return pmu_cursor(bytes, elf->is_big_endian != PMU_HOST_IS_BIG_ENDIAN);
}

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
// Decompressed, for libdw as well; empty if that fails.
struct pmu_span pmu_elf_section_contents(struct pmu_elf *elf, struct pmu_elf_section *section);
// Has libelf give these bytes as the section's. They must outlive the file.
void pmu_elf_replace_section(const struct pmu_elf_section *section, struct pmu_span bytes);

// The segment that holds a file offset, or an address; NULL if there is none.
const struct pmu_elf_segment *pmu_elf_segment_of_offset(const struct pmu_elf *elf, uint64_t offset);
const struct pmu_elf_segment *pmu_elf_segment_of_address(const struct pmu_elf *elf,
                                                         uint64_t address);
const struct pmu_elf_segment *pmu_elf_first_code(const struct pmu_elf *elf);

// The bytes from an address to the end of its segment, or of its code segment; else empty.
struct pmu_span pmu_elf_bytes_from(const struct pmu_elf *elf, uint64_t address);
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
