// The metric definitions, as the recorder uses them: for the vendor's event names, and for the
// events of -M. They are read only if an event name or an option calls for them.
#pragma once

#include "libtrace/metrics/definitions.h"
#include "tools/rec/settings.h"

struct pmu_rec_metric_tables {
    const struct pmu_rec_settings *settings;
    struct pmu_machine *machine;
    bool is_loaded;
    struct pmu_error *error; // of loading during a look-up, which cannot return it
    struct pmu_definitions definitions;
    const struct pmu_cpu_model *cpu; // NULL if it is unknown
};

// Gives the machine its vendor's events and, after --model, its model.
PMU_MUST_CHECK struct pmu_error *pmu_rec_metric_tables_init(struct pmu_rec_metric_tables *tables,
                                                            const struct pmu_rec_settings *settings,
                                                            struct pmu_machine *machine);
void pmu_rec_metric_tables_deinit(struct pmu_rec_metric_tables *tables);

// Appends the list of events that -M needs: all of them, and apart from that those that it names
// itself rather than through a metric.
PMU_MUST_CHECK struct pmu_error *pmu_rec_plan_metrics(struct pmu_rec_metric_tables *tables,
                                                      struct pmu_buffer *events,
                                                      struct pmu_buffer *named_events);

// Appends the metrics of -M that cannot be computed, as events of theirs have been refused.
void pmu_rec_put_lost_metrics(const struct pmu_rec_metric_tables *tables, struct pmu_buffer *names);
