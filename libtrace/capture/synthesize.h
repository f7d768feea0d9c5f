// Records for what was there before the recording began, laid out as the kernel would have.
#pragma once

#include "libtrace/capture/cgroups.h"

// The mappings of the kernel and its modules. False if their addresses are hidden from this user.
bool pmu_synthesize_kernel(struct pmu_buffer *records);

// The threads and mappings of the process that `tid` belongs to. Without `has_data`, only code is
// mapped. False if its mappings could not be read.
bool pmu_synthesize_process(struct pmu_buffer *records, uint32_t tid, bool has_data);

// The same for every process. Returns how many hid their mappings, of those in `cgroup` if that
// is not NULL.
size_t pmu_synthesize_all(struct pmu_buffer *records, bool has_data, const char *cgroup);

// The name that a process will have once it has executed the program at `path`.
void pmu_synthesize_command(struct pmu_buffer *records, uint32_t pid, const char *path);

// The path of a cgroup with its id. The context is the records.
pmu_cgroup_visitor pmu_synthesize_cgroup;

// How many records the event with this id has lost in all.
void pmu_synthesize_loss(struct pmu_buffer *records, uint64_t id, uint64_t lost);

// The parts of the above that read text: /proc/PID/maps, and /proc/modules.
void pmu_synthesize_mappings(struct pmu_buffer *records, uint32_t pid, struct pmu_span maps,
                             bool has_data);
void pmu_synthesize_modules(struct pmu_buffer *records, struct pmu_span modules);
