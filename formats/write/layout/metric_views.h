// The ways in which people see a report. Programs get pmu_report_long_table().
#pragma once

#include "formats/write/layout/metric_figures.h"
#include "formats/write/table/render.h"

struct pmu_view_options {
    int digits; // decimals, or PMU_FITTING_DIGITS
    bool is_transposed, shows_only_changes;
    bool shows_warnings;                  // they will stand right below the notes
    struct pmu_buffer definition_options; // for the commands that are advised; each after a blank
    struct pmu_render_options render;
};

// Fills an empty table with the wide layout and its notes, for the formats for people.
void pmu_report_wide_table(const struct pmu_metric_report *report,
                           const struct pmu_view_options *options, struct pmu_table *table);

// Text forms for reports that have no keys and no variants. Each tells whether it suits a report.
// `notes` are those that a table would have.
bool pmu_suits_tree(const struct pmu_metric_report *report);
void pmu_put_tree(struct pmu_buffer *out, const struct pmu_metric_report *report,
                  const struct pmu_view_options *options, const struct pmu_notes *notes);
bool pmu_suits_flops_report(const struct pmu_metric_report *report);
void pmu_put_flops_report(struct pmu_buffer *out, const struct pmu_metric_report *report,
                          const struct pmu_view_options *options, const struct pmu_notes *notes);

// Each value's formula with the numbers put in. The report must have kept its terms.
void pmu_put_explanation(struct pmu_buffer *out, const struct pmu_metric_report *report);

// Fill empty tables with what is defined: the metrics that `names` ask for, or all, as they are on
// `cpu` if that is not NULL; and the CPU models.
PMU_MUST_CHECK struct pmu_error *pmu_list_metrics(const struct pmu_definitions *definitions,
                                                  const struct pmu_cpu_model *cpu,
                                                  const struct pmu_list *names,
                                                  struct pmu_table *table);
void pmu_list_cpu_models(const struct pmu_definitions *definitions, struct pmu_table *table);
