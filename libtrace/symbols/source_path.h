// The paths of source files, as DWARF gives them and as they tell functions of one name apart.
#pragma once

#include "libtrace/base/buffer.h"
#include "libtrace/base/list.h"

// Puts a path after its unit's directory, which may be NULL, unless it needs none.
void pmu_put_source_path(struct pmu_buffer *text, const char *directory, const char *path);

// The same without "." and "..", so that one file has one path. To be freed.
char *pmu_plain_source_path(const char *directory, const char *path);

// The fewest last components of a path in which it differs from each of `others` that is not equal
// to it. They seldom depend on where the sources were unpacked.
const char *pmu_telling_suffix(const char *path, const struct pmu_list *others);
