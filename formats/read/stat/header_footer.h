// The lines around perf stat's rows. A log that was quoted or time-stamped also has a margin: text
// such as "> " at the start of each line.
#pragma once

#include "libtrace/model/run.h"

// The names of the importers.
#define PMU_STAT_KIND "stat"
#define PMU_STAT_CSV_KIND "stat-csv"
#define PMU_STAT_JSON_KIND "stat-json"

#define PMU_STAT_HEADER "Performance counter stats for "
#define PMU_STAT_BANNER "# started on " // -o writes it before each run

// What follows the header's words, or NULL. `margin` is what comes before them.
struct pmu_span pmu_stat_subject(struct pmu_span line, struct pmu_span *margin);

// Sets the facts and the tag that a subject gives, which is one of
// "'./app 1' (5 runs):", "'system wide':", "'CPU(s) 0-3':" or "process id '123':"
void pmu_stat_describe(struct pmu_run *run, struct pmu_span subject);

// The fact that a line such as "1.5 +- 0.1 seconds time elapsed" gives, or NULL.
const char *pmu_stat_parse_footer(struct pmu_span line, struct pmu_span *number);

// Keeps the "( +- 5.24% )" of a footer, if it has one.
void pmu_stat_describe_spread(struct pmu_run *run, struct pmu_span footer);

// "#  time  counts unit events", or the names of --metric-only after the time.
bool pmu_stat_heads_intervals(struct pmu_span line);

// A prompt with the command, or the banner that -o writes.
bool pmu_stat_starts_command(struct pmu_span line);

// Takes off the margin, in which the digits of a time stamp may differ, a mail's quoting, and the
// terminal's echo of an interrupt.
struct pmu_span pmu_stat_without_margin(struct pmu_span line, struct pmu_span margin);

// The same for plain text, as pmu_plain_text() makes it, where no margin is known.
struct pmu_span pmu_stat_plain_line(struct pmu_span line, struct pmu_buffer *scratch);
