// Decides whether a file is the one that a module was mapped from.
#pragma once

#include "libtrace/symbols/file_finder.h"

struct pmu_file_check {
    enum pmu_image_status status;
    const char *reason; // says only what was seen
};

// Whether the path is one that packages are installed to. Every system has its own file there.
bool pmu_is_system_file(const char *path);

// perf reads the build ids of its header from the recorded paths when the recording ends.
// Returns why the module's may be that of a later file, or NULL.
const char *pmu_doubt_build_id(struct pmu_file_finder *finder, const struct pmu_search *search,
                               const char *recorded_path);

// A debug file has lost its offsets, but a mapping of its whole code segment gives them back.
bool pmu_restore_offsets(struct pmu_elf *file, const struct pmu_mapping *mapping);

// For a module without a build id. `is_chosen` says that the user pointed to the file.
struct pmu_file_check pmu_check_file(const struct pmu_file_finder *finder,
                                     const struct pmu_search *search, const struct pmu_elf *file,
                                     const char *path, bool is_chosen);
