// Runs independent pieces of work on several threads.
#pragma once

#include <stddef.h>

typedef void pmu_work(void *context, size_t item, unsigned worker);

// Calls `work` once for each item below `count`, and returns when all are done. Items are started
// in order. `worker` is below `threads`, and no two calls at a time share it. The caller's thread
// works too, so it gets done even if no other can be started.
void pmu_in_parallel(unsigned threads, size_t count, pmu_work *work, void *context);
