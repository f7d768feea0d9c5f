// The built-in keys that samples are grouped by.
#pragma once

#include <stdbool.h>

bool pmu_is_builtin_key(const char *name);
