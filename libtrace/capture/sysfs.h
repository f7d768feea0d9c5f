// The small text files of /sys and /proc. A file that cannot be read is simply not there.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/list.h"

enum {
    PMU_MAX_CPUS = 64 * 1024
};

// The file's text without the blanks around it, to be freed; or NULL.
PMU_PRINTF(1, 2) char *pmu_sysfs_text(const char *path_format, ...);

// False unless the file holds one decimal number, which may be negative.
PMU_PRINTF(2, 3) bool pmu_sysfs_number(int64_t *value, const char *path_format, ...);

// Adds the names in a folder, sorted, or returns false with errno set. Hidden ones are left out.
PMU_PRINTF(2, 3) bool pmu_sysfs_names(struct pmu_list *names, const char *path_format, ...);

// The value of the first line of the form "KEY : VALUE", or a NULL span.
struct pmu_span pmu_keyed_value(const char *text, const char *key);

// Adds the numbers of a list such as "0-3,8", keeping `numbers` sorted and free of repeats.
// False if it is no such list, or holds a number from `limit` up.
bool pmu_parse_ranges(struct pmu_span text, uint32_t limit, pmu_u32_vec *numbers);

bool pmu_numbers_have(const pmu_u32_vec *numbers, uint32_t number);

#define PMU_AUTO_NAMES PMU_AUTO(pmu_list_deinit) struct pmu_list
