// The comment lines of perf script --header.
#pragma once

#include "libtrace/model/run.h"

// The events that the header lists, with their name, period, frequency and branch filter.
typedef PMU_VEC(struct pmu_event) pmu_listed_events;

// Whether the comment is the first of a header, and so of another recording.
bool pmu_script_starts_header(struct pmu_span comment);

// Turns a comment into a fact, a tag or a listed event, if it is one of perf's.
void pmu_script_read_comment(struct pmu_span comment, struct pmu_run *run,
                             pmu_listed_events *events);
