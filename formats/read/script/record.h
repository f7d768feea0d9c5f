// The PERF_RECORD_ lines of --show-mmap-events, --show-task-events and --show-lost-events.
#pragma once

#include "libtrace/base/span.h"

enum pmu_printed_record_kind {
    PMU_PRINTED_OTHER,
    PMU_PRINTED_MMAP,
    PMU_PRINTED_COMM,
    PMU_PRINTED_FORK,
    PMU_PRINTED_LOST,
    PMU_PRINTED_THROTTLE,
};

struct pmu_printed_record {
    enum pmu_printed_record_kind kind;
    uint32_t pid, tid; // all ones for the kernel
    uint32_t parent_pid, parent_tid;
    struct pmu_span comm;
    bool is_exec;
    uint64_t lost;

    uint64_t start, size, offset;
    uint64_t major, minor, inode, generation;
    struct pmu_span build_id, path;
    bool is_code;
};

// `text` is what follows "PERF_RECORD_". Returns false if a record of a known kind is malformed.
bool pmu_script_read_record(struct pmu_span text, struct pmu_printed_record *record);
