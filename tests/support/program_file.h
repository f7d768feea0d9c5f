// What the simulators need to know of an ELF file. Failures end the program.
#pragma once

#include <libelf.h>

#include "libtrace/insn/insn.h"

struct program_file {
    Elf *elf;
    int fd;
    char *path;     // absolute
    char *build_id; // in hex, or NULL
    bool is_relocatable;
    // Its first executable segment.
    uint64_t code_offset, code_address, code_size;
};

void program_file_open(struct program_file *file, const char *path);
void program_file_close(struct program_file *file);

// Its bytes are NULL if the file has no such section.
struct pmu_machine_code program_section(const struct program_file *file, const char *name);

struct program_function {
    uint64_t address, size;
};

struct program_function program_function(const struct program_file *file, struct pmu_span name);
