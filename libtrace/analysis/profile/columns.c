#include "libtrace/analysis/profile/columns.h"

struct pmu_span pmu_event_of_samples_column(const char *name)
{
    struct pmu_span rest = pmu_span_of(name);
    if (!pmu_span_take(&rest, "samples(") || !pmu_span_ends(rest, ")"))
        return pmu_span(NULL, 0);
    return pmu_span_head(rest, rest.size - 1);
}

bool pmu_is_profile_table(const struct pmu_table *table)
{
    if (table->kind)
        return strcmp(table->kind, PMU_PROFILE_KIND) == 0;
    pmu_each (column, &table->columns) {
        if (pmu_event_of_samples_column(column->name).at)
            return true;
    }
    return false;
}

bool pmu_find_event_column(const struct pmu_table *table, const char *measure,
                           struct pmu_span event, size_t *column)
{
    PMU_AUTO_FREE char *name =
        measure ? pmu_format("%s(%.*s)", measure, PMU_SPAN_ARGS(event)) : pmu_span_copy(event);
    return pmu_table_find_column(table, name, column);
}
