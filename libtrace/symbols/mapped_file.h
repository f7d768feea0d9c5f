// A file in memory that cannot end the process. Once a file has been cut short, as by a linker or
// cp that writes it anew, reading its mapping raises SIGBUS. Here all of it then reads as zeros.
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <sys/queue.h>

struct pmu_mapped_file {
    char *bytes; // writable, and private
    size_t size;
    atomic_bool is_lost; // zeros have taken the place of its bytes
    LIST_ENTRY(pmu_mapped_file) link;
};

// NULL if it cannot be mapped.
struct pmu_mapped_file *pmu_map_file(int fd, size_t size);
void pmu_unmap_file(struct pmu_mapped_file *file);

// Puts zeros in the place of a file that is known to have changed.
void pmu_lose_mapped_file(struct pmu_mapped_file *file);
