// All calls of libtraceevent. They may crash, and nothing is freed, so only the child that fields.c
// starts may come here. No plugin is ever loaded.
#pragma once

#include "libtrace/model/run.h"

struct pmu_tracepoint;

// NULL if the event's format is malformed.
struct pmu_tracepoint *pmu_parse_tracepoint(const struct pmu_run *run, pmu_id event);

// Puts the value of a field, or the whole text for the name "". It has no NUL. Returns false if
// `raw` is too short for the format.
bool pmu_put_tracepoint_value(struct pmu_buffer *to, struct pmu_tracepoint *tracepoint,
                              const char *name, struct pmu_span raw);
