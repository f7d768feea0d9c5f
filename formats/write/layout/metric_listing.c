// --list and --list-models.
#include "formats/write/layout/metric_views.h"

static const struct pmu_column metric_columns[] = {
    {"metric", .style = PMU_STYLE_CODE},
    {"groups", .spare = 1},
    {"unit"},
    {"about", .style = PMU_STYLE_PROSE},
    {"formula", .style = PMU_STYLE_PROSE, .spare = 2},
};

static const struct pmu_column model_columns[] = {
    {"model"},
    {"other_names", "other names", .style = PMU_STYLE_PROSE},
    {"families", .style = PMU_STYLE_PROSE},
    {"cpuid", .style = PMU_STYLE_PROSE},
};

static struct pmu_cell text_cell(struct pmu_table *table, const char *text)
{
    return pmu_table_text(table, text ? text : "");
}

static struct pmu_cell words_cell(struct pmu_table *table, const struct pmu_list *words,
                                  size_t first)
{
    PMU_AUTO_BUFFER text = {0};
    for (size_t i = first; i < words->count; i++)
        pmu_putf(&text, "%s%s", i > first ? " " : "", words->at[i]);
    return pmu_table_span(table, pmu_buffer_span(&text));
}

static void add_metric(const struct pmu_definitions *definitions, const struct pmu_cpu_model *cpu,
                       const struct pmu_metric *metric, struct pmu_table *table)
{
    const struct pmu_definition *formula = pmu_formula_named(definitions, metric->name, cpu);
    if (!formula && cpu)
        return;
    struct pmu_cell *cells = pmu_table_add_row(table);
    *cells++ = text_cell(table, metric->name);
    *cells++ = words_cell(table, &metric->groups, 0);
    *cells++ = text_cell(table, metric->unit);
    *cells++ = text_cell(table, metric->about);
    *cells = text_cell(table, formula ? formula->text : "(depends on --model)");
}

struct pmu_error *pmu_list_metrics(const struct pmu_definitions *definitions,
                                   const struct pmu_cpu_model *cpu, const struct pmu_list *names,
                                   struct pmu_table *table)
{
    pmu_table_add_columns(table, metric_columns, PMU_COUNT_OF(metric_columns));
    pmu_table_add_phrase(table, "Metrics", false);
    if (names->count) // then the formula is what was asked for
        table->columns.at[PMU_COUNT_OF(metric_columns) - 1].spare = 0;
    PMU_AUTO_FREE pmu_requests requests = {0};
    pmu_each (name, names)
        pmu_request_by_name(definitions, *name, &requests);
    pmu_each (request, &requests) {
        if (request->metric) {
            add_metric(definitions, cpu, request->metric, table);
            continue;
        }
        struct pmu_suggestion suggestion = {.typed = request->name};
        pmu_suggest_metrics(definitions, &suggestion);
        PMU_AUTO_FREE char *hint = pmu_suggestion_text(&suggestion);
        return pmu_misuse("'%s' is no metric or group%s", request->name, hint);
    }
    for (size_t i = 0; !names->count && i < definitions->metrics.count; i++)
        add_metric(definitions, cpu, definitions->metrics.at[i], table);
    return NULL;
}

void pmu_list_cpu_models(const struct pmu_definitions *definitions, struct pmu_table *table)
{
    pmu_table_add_columns(table, model_columns, PMU_COUNT_OF(model_columns));
    pmu_table_add_phrase(table, "CPU models", false);
    pmu_each (cpu, &definitions->cpus) {
        struct pmu_cell *cells = pmu_table_add_row(table);
        *cells++ = text_cell(table, pmu_cpu_model_name(*cpu));
        *cells++ = words_cell(table, &(*cpu)->names, 1);
        *cells++ = words_cell(table, &(*cpu)->families, 0);
        *cells = words_cell(table, &(*cpu)->cpuids, 0);
    }
}
