// Tags from the text that a script echoes before it calls perf stat.
#pragma once

#include "libtrace/base/list.h"
#include "libtrace/model/run.h"

// Keeps a line that came between runs, unless perf or the shell printed it.
void pmu_stat_keep_title_line(struct pmu_list *lines, struct pmu_span line);

// The line at `title` becomes the tag `title`. Each "key: value" or "key=value" in the lines
// becomes a tag too; those from that line on come first.
void pmu_stat_set_title(struct pmu_run *run, const struct pmu_list *lines, size_t title);
