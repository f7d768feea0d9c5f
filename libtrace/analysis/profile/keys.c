#include "libtrace/analysis/profile/keys.h"

#include <string.h>

#include "libtrace/base/memory.h"

bool pmu_is_builtin_key(const char *name)
{
    static const char *const names[] = {
        "comm",    "pid",    "tid",  "cpu",   "core",  "socket", "pmu",  "dso", "sym",   "addr",
        "srcline", "srcfile", "inline", "time", "daddr", "dline", "dpage",  "dsym", "mem", "snoop", "tlb"};
    for (size_t i = 0; i < PMU_COUNT_OF(names); i++) {
        if (strcmp(names[i], name) == 0)
            return true;
    }
    return false;
}
