// The PERF_RECORD_ lines of --show-mmap-events, --show-task-events and --show-lost-events.
#pragma once

#include "libtrace/base/span.h"

// The numbers of an MMAP2 record, laid out as the kernel has them.
struct pmu_printed_mmap {
    uint32_t pid, tid; // all ones for the kernel
    uint64_t start, size, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct {
            uint8_t build_id_size, reserved[3], build_id[20];
        };
    };
    uint32_t protection, flags;
};

struct pmu_printed_record {
    uint32_t type, misc; // as the kernel's. The type is 0 if we have no use for it.
    struct pmu_printed_mmap mmap;
    uint32_t pid, tid, parent_pid, parent_tid;
    struct pmu_span text; // the path, or the command name
    uint64_t lost;
};

// `text` is what follows "PERF_RECORD_". Returns false if a record of a known kind is malformed.
bool pmu_script_read_record(struct pmu_span text, struct pmu_printed_record *record);
